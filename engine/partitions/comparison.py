"""Compare the textbook models over partitions: a few passes, each of which keeps only sums."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from engine.analysis.compare import model_options, setting_notes
from engine.analysis.decisions import outcomes_of, summaries_needed
from engine.analysis.result import PreparedData
from engine.api import Comparison, FittedModel
from engine.errors import Note
from engine.evaluation.goals import Goal
from engine.evaluation.held_out import merged_notes
from engine.evaluation.metrics import METRICS
from engine.evaluation.scored import Baseline, HeldOutScores
from engine.features.positive import positive_class
from engine.models.classifier import FittedClassifier
from engine.models.registry import MODELS
from engine.partitions.held_out import BROKE_DOWN, ScoreStream, held_out_log_posterior
from engine.partitions.preparation import PreparedPartitions, prepare_partitions
from engine.partitions.runners import Runner
from engine.partitions.sample import SampledTable
from engine.scoring import saved_model
from engine.settings import SETTINGS, Settings, Stage
from engine.threads import one_blas_thread

_STREAMED_MODELS = ("logistic", "lda", "qda", "nb")
_STREAMED_SETTINGS = (
    *("target", "features", "log", "complete_rows", "pool_rare_levels", "folds", "seed", "fold_column", "group"),
    *("where", "derive", "exclude"),
    *("priors", "estimator", "ridge", "lda_shrinkage", "qda_shrinkage"),
)


def needing_all_rows(settings: Settings) -> list[str]:
    """The names of the chosen settings that sums over partitions cannot serve."""
    served = [*_STREAMED_SETTINGS, *["models"] * set(settings.models).issubset(_STREAMED_MODELS)]
    free = (Stage.READ, Stage.VERDICT, Stage.DECIDE)
    by_row = [name for name in ("miss_cost", "alarm_cost") if isinstance(getattr(settings, name), str)]
    others = [name for name in settings.to_dict() if name not in served and SETTINGS[name].stage not in free]
    return others + by_row + ["marker"] * bool(settings.marker)


@dataclass(frozen=True, eq=False, repr=False)
class StreamedComparison(Comparison):
    """Its scores are BinnedScores, which give every figure of all rows but hold no row. Its `sample` has rows."""

    source: PreparedPartitions

    def to_dict(self, explain: bool = False) -> dict[str, Any]:
        found, sampled = super().to_dict(explain), self.source.sample.folds.evaluated.total
        found["rows"] |= {"read": self.source.rows, "used": self.evaluated.total, "sampled": sampled}
        return found

    def fitted(self, model: str) -> FittedModel:
        """One model fitted on all rows, which for logistic regression takes a few more passes."""
        design, census = self.prepared.design, self.source.census
        with one_blas_thread():
            classifier = self.source.folds.fit_whole(MODELS[model], model_options(design, self.settings, model))
        assert census
        assert self.sample
        range_points = {name: column.range_points.tolist() for name, column in census.columns.items()}
        # A number column may be blank throughout the sample, and a saved model needs a typical value of it.
        frame = design.train.table.frame
        unsampled = {name: ends[0] for name, ends in range_points.items() if ends and frame[name].isna().all()}
        train = replace(design.train, table=replace(design.train.table, frame=frame.fillna(unsampled)))
        prepared = replace(self.prepared, design=replace(design, train=train))
        contents = saved_model(replace(self.sample, prepared=prepared), model, classifier)
        ranges = tuple(
            sampled and replace(sampled, low=range_points[feature.name][0], high=range_points[feature.name][-1])
            for feature, sampled in zip(contents.features, contents.ranges, strict=True)
        )
        return FittedModel(replace(contents, rows=round(self.evaluated.total), ranges=ranges))


@one_blas_thread()  # as on the workers, so that sums round alike on any number of cores
def compare_partitions(table: SampledTable, settings: Settings, runner: Runner) -> Comparison:
    """A StreamedComparison, unless the sample is every row, whose scores then give every figure directly."""
    source = prepare_partitions(table, settings, runner)
    design, counts, data = source.sample.design, source.folds.whole.count, source.sample.folds
    focus = positive_class(design.classes, counts, settings).place
    goal = Goal.of(settings, design.classes, focus, shares := counts / counts.sum())
    fits, scored, failures = {}, {}, {}
    for model in settings.models:
        try:
            fits[model] = list(source.folds.fit_parts(MODELS[model], model_options(design, settings, model)))
            log_posterior = held_out_log_posterior(fits[model], data.whole.data.rows, data.evaluated.folds)
        except (ArithmeticError, np.linalg.LinAlgError):
            failures[model] = Note.of("failed", BROKE_DOWN)
        else:
            scored[model] = HeldOutScores(log_posterior, data.evaluated, _notes(fits[model], source))
    notes = (*source.notes, *setting_notes(design, settings, shares))
    sample = Comparison(settings, source.sample, scored, failures, focus, notes)
    if table.complete or not scored:
        outcomes_of(sample)  # a goal that these data cannot meet is refused here
        return sample

    stream = ScoreStream(source.folds.stream, {model: fits[model] for model in scored})
    binned = stream.binned(scored, focus, source.measured_on)
    for model, population in binned.items():
        scored[model].population = population
    evaluated = next(iter(binned.values())).evaluated
    folds = replace(data, whole=source.folds.whole, evaluated=evaluated)
    prepared = PreparedData(design, folds, Baseline(shares, evaluated), source.notes)
    notes = (*notes, _sample_note(data.evaluated.total, evaluated.total))
    as_scored = cast(dict[str, HeldOutScores], binned)
    result = StreamedComparison(settings, prepared, as_scored, failures, focus, notes, source, sample=sample)
    if goal.has_threshold:
        stream.gather({model: [it.threshold_summary(goal)] for model, it in binned.items()}, "Placing the thresholds")
    stream.gather(summaries_needed(result), "Measuring the models")
    return result


def _notes(classifiers: Sequence[FittedClassifier], source: PreparedPartitions) -> tuple[Note, ...]:
    notes = merged_notes([fitted.notes for fitted in classifiers], len(classifiers))
    if any(len(part.present) < len(part.count) for part in source.folds.parts):
        notes.append(Note.of("undefined_metric", "Log loss is undefined: {why!s}.", why=METRICS["log_loss"].undefined))
    return tuple(notes)


def _sample_note(sampled: float, rows: float) -> Note:
    return Note.of(
        "streamed",
        "The models were fitted and measured on all {rows:,} rows, a batch at a time. A random sample of {sampled:,} "
        "of them gave the columns' types, the checks for leaks and any slices.",
        rows=rows,
        sampled=sampled,
    )
