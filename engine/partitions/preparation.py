"""From partitions and settings to the design, the folds' moments, and the sample prepared in the same way."""

from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.compare import prepare
from engine.analysis.result import PreparedData
from engine.errors import FourfoldError, Note, counted, phrase, setting
from engine.evaluation.cautions import cautions
from engine.evaluation.dependence import repeated_subjects
from engine.evaluation.folds import gather_folds
from engine.evaluation.leaks import leak_notes
from engine.evaluation.scored import Baseline
from engine.evaluation.splits import CrossValidation, PredefinedFolds
from engine.evaluation.splits.internal import check_groups_are_whole
from engine.features.design import Design, RowFlow, Selection, no_features_error
from engine.features.encoding import Feature
from engine.features.matrix import Layout, encode
from engine.features.question import Question, ask, require_classes, splitting_columns
from engine.features.resampling import Resampling
from engine.limits import MAX_CLASSES, check_memory
from engine.partitions import files
from engine.partitions.census import Census, take_census
from engine.partitions.files import BatchFormat
from engine.partitions.fitting import StreamedFolds
from engine.partitions.runners import Runner
from engine.partitions.sample import SampledTable
from engine.partitions.scan import UNITS, BatchEncoder, RowAssignment, Stream
from engine.settings import Settings
from engine.tables.assemble import unique_names
from engine.tables.columns.na_values import AMBIGUOUS_NA_VALUES
from engine.tables.derivation import recipe_notes, with_recipe
from engine.tables.new_data import keep_levels_from_na

MOST_FOLDS = 100
_FEW_ROWS = 10
_IN_SAMPLE = "In the sample"


@dataclass(frozen=True, eq=False)
class PreparedPartitions:
    rows: int  # that were read
    folds: StreamedFolds
    sample: PreparedData
    census: Census | None  # none is needed if the sample is every row
    measured_on: str
    notes: tuple[Note, ...]


def prepare_partitions(table: SampledTable, settings: Settings, runner: Runner) -> PreparedPartitions:
    table = replace(table, sample=with_recipe(table.sample, settings))
    require_classes(table.sample, settings)
    return (_of_complete_sample if table.complete else _of_census)(table, settings, runner)


def _of_complete_sample(table: SampledTable, settings: Settings, runner: Runner) -> PreparedPartitions:
    """The design and the folds are then those of one file with the same rows."""
    sample = prepare(table.sample, settings)
    design, evaluated, layout = sample.design, sample.folds.evaluated, sample.folds.whole.layout
    _check_size(design.settings, layout, len(evaluated.folds), len(design.classes))
    row_folds = np.full(table.rows, -1, np.int16)
    row_folds[evaluated.positions] = evaluated.fold
    batch_format = _batch_format(
        table, design.settings, [design.target, *(feature.name for feature in design.features)], layout.height
    )
    labels = tuple(map(str, range(len(evaluated.folds))))
    encoder = BatchEncoder(
        batch_format,
        RowAssignment(design.settings, design.target),
        design.classes,
        design.features,
        layout,
        labels,
        row_folds,
    )
    folds = StreamedFolds.gather(Stream(encoder, table.partitions, runner), sample.folds.whole.data)
    return PreparedPartitions(table.rows, folds, sample, None, evaluated.measured_on, (*table.notes, *sample.notes))


def _of_census(table: SampledTable, settings: Settings, runner: Runner) -> PreparedPartitions:
    question = ask(table.sample, settings)
    settings, assignment = question.settings, RowAssignment(question.settings, question.target)
    batch_format = _batch_format(table, settings, [question.target, *question.predictors], 0)
    census = take_census(table, batch_format, assignment, question.predictors, runner)
    features, notes = census.features(table.sample, settings)
    if settings.complete_rows and features:
        assignment = replace(assignment, complete=tuple(feature.name for feature in features))
        census = take_census(table, batch_format, assignment, assignment.complete, runner)
        features, latest = census.features(table.sample, settings)
        notes = [*(note for note in notes if note.column not in assignment.complete), *latest]
    _check_census(census, question)
    if not features:
        raise no_features_error(question.target, [*question.notes, *notes])
    blank = tuple(j for j, feature in enumerate(features) if census.columns[feature.name].blanks)
    layout = Layout(tuple(feature.column for feature in features), blank)
    _check_size(settings, layout, len(census.folds), len(census.classes))
    batch_format = _batch_format(
        table, settings, [question.target, *(feature.name for feature in features)], layout.height
    )
    encoder = BatchEncoder(batch_format, assignment, tuple(census.classes), tuple(features), layout, census.folds)
    measured_on = _split_class(settings).rows_measured(settings, len(census.folds))
    sample = _prepared_sample(table, encoder, measured_on, RowFlow(table.rows, census.left_out))

    data = sample.folds.whole.data
    if data.rows.layout != layout:  # the sample lacks some column's blanks, or found one to be an alias
        values = [feature.transform(table.sample, feature.name)[0] for feature in features]
        data = replace(data, rows=encode(layout.columns, values, sample.folds.evaluated.positions, layout))
    folds = StreamedFolds.gather(Stream(encoder, table.partitions, runner), data)
    used = {None, question.target, *question.predictors, *splitting_columns(settings), *table.sample.recipe.kinds}
    of_sample = [*leak_notes(sample.design), *repeated_subjects(sample.design, sample.folds)]
    of_moments = cautions(replace(sample.folds, whole=folds.whole, parts=folds.parts), settings.folds)
    notes = [
        *(note.about(_IN_SAMPLE) for note in of_sample),
        *(note for note in table.notes if note.column in used),
        *(note.about(_IN_SAMPLE) for note in table.sample.notes if note.column in used),
        *(note.about(_IN_SAMPLE) for note in recipe_notes(table.sample)),
        *_census_notes(census, features, settings),
        *(note for note in of_moments if note.code in ("unseen_level", "constant", "collinear")),
        *(*question.notes, *census.notes, *notes, *folds.notes),
    ]
    return PreparedPartitions(table.rows, folds, sample, census, measured_on, tuple(notes))


def _batch_format(table: SampledTable, settings: Settings, names: list[str], design_columns: int) -> BatchFormat:
    """Only the columns that these names and the split need are read."""
    sample, wanted = table.sample, {*names, *splitting_columns(settings)}
    recipe = sample.recipe.narrowed(wanted, conditions=True)
    wanted |= recipe.kinds.keys()
    columns = [
        stored
        for stored, name in zip(table.columns, unique_names(table.columns)[0], strict=True)
        if wanted.intersection([name, *sample.format(name).made_from(name)])
    ]
    labels = {
        name: {label.lower() for label in sample.labels(name).categories}
        for name, kind in sample.kinds.items()
        if kind == "categorical" and name not in sample.recipe.derived
    }
    options = keep_levels_from_na(set().union(*labels.values()), table.reading.only(["missing", "decimal"]))
    blank_words = {name: AMBIGUOUS_NA_VALUES - found for name, found in labels.items() if table.reading.missing is None}
    rows = max(files.BATCH_CELLS // max(len(columns), design_columns), 1)
    return BatchFormat(columns, options, sample.schema, rows, blank_words, recipe)


def _prepared_sample(table: SampledTable, encoder: BatchEncoder, measured_on: str, flow: RowFlow) -> PreparedData:
    """The sample under the design and folds of all rows."""
    sample, settings = table.sample, encoder.assignment.settings
    hashes = encoder.assignment.hashes(sample, table.positions)
    fold = encoder.folds(sample, table.positions, hashes)
    kept = np.flatnonzero(fold >= 0)
    if len(np.unique(fold[kept])) < 2:
        raise FourfoldError("Too few of the sampled rows are usable. Write the usable rows to a folder of their own.")
    rows = Selection(sample, kept, encoder.truth(sample)[kept], {name: name for name in sample.kinds})
    design = Design(settings, encoder.assignment.target, encoder.classes, encoder.features, rows, None, (), (flow,))
    groups = np.unique(hashes[kept], return_inverse=True)[1] if settings.group else None
    check_groups_are_whole(fold[kept], groups, settings)
    split = _split_class(settings)(fold[kept], f"randomly sampled {measured_on}", Resampling(groups))
    folds = gather_folds(design, split)
    shares = folds.whole.count / folds.whole.size
    return PreparedData(design, folds, Baseline(shares, folds.evaluated), ())


def _split_class(settings: Settings) -> type[CrossValidation]:
    return PredefinedFolds if settings.fold_column else CrossValidation


def _check_census(census: Census, question: Question) -> None:
    if not 2 <= len(census.classes) <= MAX_CLASSES:
        raise FourfoldError(
            f"The target '{question.target}' has {counted(len(census.classes), 'class', 'classes')} in the usable "
            f"rows, and a comparison needs from 2 to {MAX_CLASSES}. Choose another target."
        )


def _check_size(settings: Settings, layout: Layout, folds: int, classes: int) -> None:
    if not 2 <= folds <= MOST_FOLDS:
        raise FourfoldError(
            f"'{settings.fold_column or settings.group}' makes {counted(folds, 'fold')}, and partitions are compared "
            f"in 2 to {MOST_FOLDS}. Choose another column."
        )
    fits = (folds + 1) * layout.height**2 * (8 * classes + 3 * classes**2)
    summaries = 30_000 * folds * max(classes, 8) + 32 * UNITS * classes**2 * bool(settings.group)
    work = f"Comparing partitions with {layout.width:,} model columns, {classes} classes and {folds} folds"
    check_memory(8 * (fits + summaries), work, f"Choose fewer columns or folds, or a sample {setting('sample')}.")


def _census_notes(census: Census, features: list[Feature], settings: Settings) -> list[Note]:
    notes = [
        Note.of(
            "small_class", "{label} has {rows:row} to learn from, too few to measure it by.", label=label, rows=rows
        )
        for label, rows in census.classes.items()
        if rows < _FEW_ROWS
    ]
    if blank := [column for feature in features if (column := census.columns[feature.name]).blanks]:
        each = [phrase("{blanks:,} in {column}", blanks=it.blanks, column=it.name) for it in blank]
        message = (
            "There are blank or infinite values: {each}. The rows were kept. Blanks were filled with the training "
            "rows' average, except in naive Bayes, which skips them."
        )
        notes.append(Note.of("missing_values", message, each=each))
    if not settings.fold_column and len(census.folds) < settings.folds:
        message = "There are so few groups that they fell into {folds} folds."
        notes.append(Note.of("fewer_folds", message, folds=len(census.folds)))
    return notes
