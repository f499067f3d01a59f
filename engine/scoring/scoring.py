"""Apply a saved model to a table. Every row is kept, and a row whose score deserves less trust says why."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.errors import Note, format_value
from engine.evaluation.amounts import is_usable
from engine.features.columns import BlankFlags
from engine.features.encoding import Feature
from engine.features.imputation import Imputation
from engine.features.matrix import encode
from engine.models.classifier import log_odds, log_softmax
from engine.models.pipeline import Pipeline
from engine.scoring.format import damaged
from engine.scoring.model import SavedModel, TrainingRange
from engine.scoring.reasons import main_reasons
from engine.scoring.stability import shift_notes
from engine.tables.derivation import apply_recipe
from engine.tables.lookup import blanks, codes_among, column_named, match_columns, numbers
from engine.tables.outline import ColumnOutline
from engine.tables.table import Table
from engine.threads import in_parallel, one_blas_thread

_CELLS_AT_ONCE = 2**19
_MOST_WARNINGS = 4
UNUSABLE_COST = "{} is blank or negative, so the average cost is used"


@dataclass(frozen=True, eq=False)
class Scores:
    saved: SavedModel
    table: Table
    values: list[np.ndarray]  # each feature's, as `encode` takes them
    log_posterior: np.ndarray  # (K, rows)
    predicted: np.ndarray
    warnings: pd.Categorical  # each row's, or blank
    notes: tuple[Note, ...]
    band_counts: np.ndarray | None  # the rows in each band of the model's profile, if it has one

    def under(self, saved: SavedModel) -> "Scores":
        """The same probabilities under the same fit's other decision rule, which must read the same columns."""
        predicted = saved.policy.classify(self.log_posterior, partial(_amounts, self.table))
        return replace(self, saved=saved, predicted=predicted)

    def frame(self, rows: slice = slice(None), reasons: int = 0) -> pd.DataFrame:
        """Each row's class, any warnings, its main reasons, and a MODEL:CLASS probability for each class."""
        saved, posterior, predicted = self.saved, self.log_posterior[:, rows], self.predicted[rows]
        added = {
            f"{saved.model}_predicted": pd.Categorical.from_codes(predicted, saved.classes),
            "warnings": self.warnings[rows],
        }
        if points := saved.scorecard:
            added[f"{saved.model}_points"] = points.card.scaling.totals(log_odds(posterior, points.card.bad_class))
        if saved.policy.by_row:
            cuts = saved.policy.row_cuts(lambda name: _amounts(self.table, name)[rows])
            added[f"{saved.model}_threshold"] = expit(cuts)
        if reasons:
            added |= main_reasons(saved, [feature[rows] for feature in self.values], posterior, predicted, reasons)
        if saved.base_rate is not None:
            added[f"{saved.model}_adjusted"] = saved.policy.adjusted(posterior)
        added |= {f"{saved.model}:{label}": np.exp(line) for label, line in zip(saved.classes, posterior, strict=True)}
        return pd.DataFrame(added, copy=False)


def _amounts(table: Table, name: str) -> np.ndarray:
    return numbers(table, column_named(table, name))


def stability(saved: SavedModel, band_counts: np.ndarray | None, looks: int = 1) -> pd.DataFrame | None:
    """The PSI of the score and of each column, or None for a model that was saved without its profile."""
    if saved.profile is None or band_counts is None:
        return None
    found = saved.profile.stability(band_counts, looks)
    return found.assign(moved=False) if saved.rough_score_bands and not found["moved"][1:].any() else found


def file_notes(scores: Scores) -> list[Note]:
    """A warning that the population has moved comes first."""
    shifts = stability(scores.saved, scores.band_counts)
    return [*([] if shifts is None else shift_notes(shifts)), *scores.notes]


def score(saved: SavedModel, table: Table) -> Scores:
    features, table = saved.features, apply_recipe(saved.scoring_recipe, table)
    names = match_columns(table, [*(feature.name for feature in features), *saved.cost_columns], "The table")
    used = {None, *names.values(), *match_columns(table, table.recipe.kinds, "The table").values()}
    notes, values, warnings = [note for note in table.notes if note.column in used], [], _Warnings(len(table))
    with_blanks, blank_rows = [], np.zeros(len(table), bool)
    for feature, known in zip(features, saved.ranges, strict=True):
        column, more = feature.transform(table, names[feature.name])
        values.append(column)
        notes += more
        blank = blanks(table, names[feature.name])
        if blank.any():
            with_blanks.append(feature.name)
            blank_rows |= blank
            warnings.add(blank, f"{feature.name} is blank")
        if known is None:
            warnings.add((column < 0) & ~blank, f"{feature.name} has a new level")
            if feature.has_other:
                warnings.add(column == feature.column.width - 1, f"{feature.name} has a rare or new level")
        elif (far := known.far(column, feature.log) | (~np.isfinite(column) & ~blank)).any():
            warnings.add(far, f"{feature.name} is far outside the training range")
            notes.append(_far_note(feature, known, int(far.sum())))
    for name, column_outline in saved.recipe_levels.items():
        found = column_named(table, name)
        unknown = codes_among(table.labels(found), column_outline.levels) < 0
        warnings.add(unknown & ~blanks(table, found), new_level_text(name, column_outline))
    for name in saved.cost_columns:
        warnings.add(~is_usable(_amounts(table, name)), UNUSABLE_COST.format(name))
    notes += saved.policy.by_row.notes(partial(_amounts, table)) if saved.policy.by_row else []
    if with_blanks:
        message = "The table has {rows:row} with a blank in {columns}. {remedy!s}"
        rows = blank_rows.sum()
        notes.append(Note.of("missing_values", message, rows=rows, columns=with_blanks, remedy=_blank_remedy(saved)))
    if skipped := int(table.lines[-1] - table.lines[0]) + 1 - len(table):
        message = "The scores skip {lines:empty or unusable line}, so match them to the file by 'line'."
        notes.append(Note.of("skipped_lines", message, lines=skipped))
    posterior, counts = _log_posterior(saved, values)
    predicted = saved.policy.classify(posterior, partial(_amounts, table))
    return Scores(saved, table, values, posterior, predicted, warnings.by_row(), tuple(notes), counts)


def new_level_text(name: str, column: ColumnOutline) -> str:
    return f"{name} has a {'rare or ' * column.has_rare_levels}new level"


def _blank_remedy(saved: SavedModel) -> str:
    fitted = Pipeline.of(saved.classifier)
    flagged = any(isinstance(step, BlankFlags) and step.flags for step in fitted.steps)
    remedy = fitted.final.blank_remedy
    if any(isinstance(step, Imputation) for step in fitted.steps):
        remedy = f"Where training had blanks too, the row's other columns fill one in. Otherwise: {remedy}"
    return remedy + " Where training had blanks too, being blank has its own effect." * flagged


@one_blas_thread()
def _log_posterior(saved: SavedModel, values: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray | None]:
    """A block of rows at a time, so that a long file needs no design matrix of its own."""
    columns, size, width = [feature.column for feature in saved.features], len(values[0]), len(saved.classifier.fill)
    posterior, step = np.empty((len(saved.classes), size)), max(_CELLS_AT_ONCE // width, 200)

    @np.errstate(all="ignore")
    def score_block(start: int) -> np.ndarray | None:
        rows = encode(columns, [column[start : start + step] for column in values])
        posterior[:, start : start + step] = block = log_softmax(saved.classifier.scores(rows))
        return saved.profile.count(rows, log_odds(block, saved.policy.focus)) if saved.profile else None

    counts = in_parallel(score_block, range(0, size, step), size * width)
    if np.isnan(posterior).any():
        raise damaged("its numbers are too large to compute with")
    return posterior, np.sum(np.array(counts), axis=0) if saved.profile else None


def range_text(feature: Feature, known: TrainingRange) -> str:
    return f"{value_text(feature, known.low)} to {value_text(feature, known.high)}"


def value_text(feature: Feature, value: float) -> str:
    if feature.source == "date" and abs(value) < 1e6:
        return str(np.datetime64(int(value), "D"))
    return format_value(value)


def _far_note(feature: Feature, known: TrainingRange, rows: int) -> Note:
    message = (
        "In {rows:row}, {columns} is far outside its training range, {label!s}. "
        "The model has seen nothing like it, so check the value and its units."
    )
    return Note.of("far_outside", message, rows=rows, columns=[feature.name], label=range_text(feature, known))


class _Warnings:
    """Rows with the same warnings share one text."""

    def __init__(self, rows: int) -> None:
        self.codes, self.texts = np.zeros(rows, np.int32), [tuple[str, ...]()]

    def add(self, rows: np.ndarray, text: str) -> None:
        before, places = np.unique(self.codes[rows], return_inverse=True)
        after = before.copy()
        for place, code in enumerate(before):
            if len(held := self.texts[code]) <= _MOST_WARNINGS:
                after[place] = len(self.texts)
                self.texts.append((*held, text if len(held) < _MOST_WARNINGS else "and more"))
        self.codes[rows] = after[places]

    def by_row(self) -> pd.Categorical:
        texts = pd.Series(["; ".join(texts) or None for texts in self.texts], dtype="str")
        codes, distinct = pd.factorize(texts.where(np.bincount(self.codes, minlength=len(texts)) > 0))
        return pd.Categorical.from_codes(codes[self.codes], distinct)


def case_kinds(saved: SavedModel) -> dict[str, str]:
    """The columns that one case needs: no derived ones, but those that they are made from."""
    kinds = {
        it.name: "categorical" if it.column.levels else "date" if it.source == "date" else "numeric"
        for it in saved.features
    }
    recipe = saved.scoring_recipe
    kinds |= {name: kind if kind in ("numeric", "date") else "categorical" for name, kind in recipe.kinds.items()}
    kinds |= dict.fromkeys(saved.cost_columns, "numeric")
    return {name: kind for name, kind in kinds.items() if name not in recipe.derived}


def one_case(saved: SavedModel, typed: Mapping[str, object]) -> Table:
    """A table of one row, from a label, number, date or None for each of the `case_kinds`."""
    kinds, values = case_kinds(saved), dict(typed)
    for feature in saved.features:
        if feature.column.levels and kinds.get(feature.name) == "numeric":  # an amount with only two values
            amounts = dict[object, object](zip(feature.column.levels, feature.level_values(saved.decimal), strict=True))
            values[feature.name] = amounts.get(typed.get(feature.name))
    dtypes = {"categorical": "category", "date": "datetime64[s]", "numeric": "float64"}
    columns = {name: pd.Series([values.get(name)], dtype=dtypes[kind]) for name, kind in kinds.items()}
    return Table(pd.DataFrame(columns), kinds, np.array([1]))
