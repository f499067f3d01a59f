"""The passes that score every row with the fit that left it out, and add up whatever summaries are asked for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from engine.errors import FourfoldError
from engine.evaluation.binned import BinnedScores, histograms_from_sample
from engine.evaluation.scored import HeldOutScores
from engine.evaluation.summaries import AnySummary, ScoredRows, fold_numbers
from engine.features.matrix import DesignMatrix
from engine.models.classifier import FittedClassifier, log_softmax
from engine.partitions.scan import UNITS, Batch, Stream

BROKE_DOWN = "The arithmetic broke down. Look for extreme values, such as 1e99 for 'unknown'."
Fits = Mapping[str, Sequence[FittedClassifier]]  # each model's fit for each fold


def held_out_log_posterior(
    classifiers: Sequence[FittedClassifier], rows: DesignMatrix, folds: Sequence[slice]
) -> np.ndarray:
    scores = [fitted.scores(rows[run]) for fitted, run in zip(classifiers, folds, strict=False) if run.stop > run.start]
    if np.isnan(log_posterior := log_softmax(np.hstack(scores))).any():
        raise FloatingPointError("some scores are undefined")
    return log_posterior


class ScoreStream:
    def __init__(self, stream: Stream, fits: Fits) -> None:
        self.stream, self.fits = stream, fits
        self._totals: dict[str, dict[AnySummary, Any]] = {model: {} for model in fits}
        self._unit_numbers = np.arange(UNITS)

    def gather(self, wanted: Mapping[str, Iterable[AnySummary]], message: str) -> None:
        """One pass, for those of each model's summaries that no earlier pass has gathered."""
        new = {model: [it for it in dict.fromkeys(wanted[model]) if it not in self._totals[model]] for model in wanted}
        try:
            totals = self.stream.total(partial(_summarise, self.fits, self._unit_numbers, new), message)
        except ArithmeticError as error:
            raise FourfoldError(BROKE_DOWN) from error
        for model, summaries in new.items():
            self._totals[model].update(zip(summaries, totals[model], strict=True))

    def total(self, model: str, summary: AnySummary) -> Any:
        if summary not in self._totals[model]:
            self.gather({model: [summary]}, "Measuring the models")
        return self._totals[model][summary]

    def binned(self, samples: Mapping[str, HeldOutScores], focus: int, measured_on: str) -> dict[str, BinnedScores]:
        """The first pass: each model's histograms, and the rows by fold, unit and class."""
        histograms = {model: histograms_from_sample(sample, focus) for model, sample in samples.items()}
        first, sampled = next((model, sample.evaluated) for model, sample in samples.items())
        grouped = sampled.groups is not None
        count_rows = partial(_count_rows, grouped)
        self.gather({**histograms, first: [*histograms[first], count_rows]}, "Ranking the rows")
        counts, split = self.total(first, count_rows), replace(sampled.split, measured_on=measured_on)
        evaluated = replace(sampled, split=split).from_counts(counts, grouped)
        if grouped:  # as `from_counts` numbers them, without the units that no group fell into
            self._unit_numbers = counts.any(axis=(0, 2)).cumsum() - 1
        units = evaluated.group_count or UNITS
        return {
            model: BinnedScores(partial(self.total, model), units, histograms[model], evaluated, sample.notes)
            for model, sample in samples.items()
        }


def _count_rows(grouped: bool, rows: ScoredRows) -> np.ndarray:
    (groups, group_count), classes = rows.groups(grouped), len(rows.log_posterior)
    cells = (fold_numbers(rows.bounds) * group_count + groups) * classes + rows.truth
    return rows.count(cells, (len(rows.bounds) - 1, group_count, classes))


def _summarise(
    fits: Fits, unit_numbers: np.ndarray, wanted: Mapping[str, Sequence[AnySummary]], batch: Batch
) -> dict[str, tuple[Any, ...]]:
    bounds = np.array([0, *(fold.stop for fold in batch.folds)])
    units, unit_count, totals = unit_numbers[batch.units], int(unit_numbers[-1]) + 1, {}
    for model, summaries in wanted.items():
        log_posterior = held_out_log_posterior(fits[model], batch.rows, batch.folds)
        rows = ScoredRows(log_posterior, batch.truth, bounds, units, unit_count)
        totals[model] = tuple(summary(rows) for summary in summaries)
    return totals
