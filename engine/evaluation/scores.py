"""One model's held-out scores, as every figure reads them: rankings, and sums over the rows.

`HeldOutScores` has the rows at hand. `BinnedScores` has histograms, and a way to pass over the rows again.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any, NamedTuple, TypeVar

import numpy as np

from engine.errors import Note
from engine.evaluation.confusion import Confusion, ConfusionCounts
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.goals import Goal
from engine.evaluation.intervals import Interval, auc_interval, hanley_mcneil_variance
from engine.evaluation.ranking import Ranking, RankingMetrics, delong_terms
from engine.evaluation.recalibration import CalibrationFigures, CalibrationFits, fit_calibration
from engine.evaluation.rules import Rule
from engine.evaluation.summaries import RowValues, ScoredRows, Summary, Sums, brier_scores, fold_slices, log_losses
from engine.threads import in_parallel

T = TypeVar("T")
LOSSES = {"log_loss": log_losses, "brier": brier_scores}
# Classes ranked at a time, which bounds the memory.
_AT_ONCE = 8
# The squared distance from chance, in standard errors, at which cross-validation adds half again to an AUC's variance.
_HALF_SHARED = 25
# A class this small often lacks its hard cases, and DeLong's variance is then too low.
_FEW_ROWS = 50


class OneVsRest(NamedTuple):
    """One class's log-odds, sorted by fold: those of the rows, or of bins that each weigh as much as their rows."""

    log_odds: np.ndarray
    positive: np.ndarray
    weights: np.ndarray | None
    bounds: np.ndarray
    groups: np.ndarray | None = None

    def ranking(self) -> Ranking:
        return Ranking.of(self.log_odds, self.positive, self.weights)


@dataclass(frozen=True, eq=False)
class DeLongSums:
    """The summary of an AUC's variance: the rows' terms summed by unit, and the sum of their squares."""

    terms: RowValues

    def __call__(self, rows: ScoredRows) -> tuple[np.ndarray, float]:
        terms = self.terms(rows)
        return rows.sum_by_unit(terms), float(rows.weighted(terms) @ terms)


class AucDeviations(NamedTuple):
    by_unit: np.ndarray  # their squares add up to the variance
    independent: float  # the variance if the rows were independent
    variance: float  # with groups, from `Sampling.variance`


class ModelScores(ABC):
    population: "ModelScores | None" = None  # if these rows are a sample: all rows, on which a threshold is chosen

    def __init__(self, evaluated: EvaluatedRows, notes: tuple[Note, ...], auc_classes: Sequence[int]) -> None:
        """The AUC is the mean of the `auc_classes`' own, each against the rest."""
        self.evaluated, self.notes, self._auc_classes = evaluated, notes, auc_classes
        self.binary, self.grouped = len(evaluated.classes) == 2, evaluated.groups is not None
        self._rankings: dict[int, Ranking] = {}
        self._ranking_metrics: dict[int, RankingMetrics] = {}
        self._calibration_fits: dict[int, CalibrationFits] = {}
        self._calibrations: dict[int, CalibrationFigures] = {}
        self._fold_sums: dict[RowValues, np.ndarray] = {}
        self._auc_deviations: dict[bool, AucDeviations] = {}
        fold_aucs, self.delong_sums = self._delong(pooled=False)
        self.fold_auc = _mean_of_defined(fold_aucs)
        self.auc = float(_mean_of_defined([self.ranking_metrics(k).auc for k in auc_classes]))
        self.auc_within_folds = np.nan if evaluated.split.auc_bias else float(_mean_of_defined(self.fold_auc))

    @abstractmethod
    def total(self, summary: Summary[T]) -> T:
        """The summary of all rows."""

    @abstractmethod
    def one_vs_rest(self, k: int) -> OneVsRest: ...

    @abstractmethod
    def _delong(self, pooled: bool) -> tuple[Sequence[np.ndarray], DeLongSums]:
        """From `_delong_by_class`: each class's AUC in each fold, and the summary of the mean of their terms."""

    @property
    @abstractmethod
    def unit_count(self) -> int:
        """As in ScoredRows."""

    def one_vs_rest_for(self, goal: Goal) -> OneVsRest:
        """Of the class in focus, and exact wherever the goal's threshold may lie."""
        return self.one_vs_rest(goal.focus)

    def ranking_for(self, goal: Goal) -> Ranking:
        return self.ranking(goal.focus)

    def ranking(self, k: int) -> Ranking:
        if k not in self._rankings:
            mirror = self._rankings.get(1 - k) if self.binary else None
            self._rankings[k] = mirror.mirrored() if mirror else self.one_vs_rest(k).ranking()
        return self._rankings[k]

    def ranking_metrics(self, k: int) -> RankingMetrics:
        if k not in self._ranking_metrics:
            self._ranking_metrics[k] = self.ranking(k).metrics()
        return self._ranking_metrics[k]

    @property
    def class_auc(self) -> list[float]:
        """Each class's pooled AUC against the rest."""
        return [self.auc if self.binary else self.ranking_metrics(k).auc for k in range(len(self.evaluated.classes))]

    def fold_sums(self, values: RowValues) -> np.ndarray:
        if values not in self._fold_sums:
            self._fold_sums[values] = self.total(Sums(values))
        return self._fold_sums[values]

    def mean(self, values: RowValues) -> float:
        return float(self.fold_sums(values).sum() / self.evaluated.total)

    @property
    def losses(self) -> dict[str, float]:
        return {key: self.mean(loss) for key, loss in LOSSES.items()}

    def confusion_summary(self, rule: Rule) -> ConfusionCounts:
        return ConfusionCounts(rule, self.grouped)

    def confusion(self, rule: Rule) -> Confusion:
        by_fold, by_group = self.total(self.confusion_summary(rule))
        return Confusion(by_fold.sum(axis=0), by_group)

    def confusion_against_rest(self, rule: Rule, k: int) -> Confusion:
        return self.confusion(rule).against_rest(k)

    def _ranking_to_calibrate(self, k: int) -> Ranking:
        return self.ranking(k)

    def calibration_fits(self, k: int) -> CalibrationFits:
        if k not in self._calibration_fits:
            self._calibration_fits[k] = fit_calibration(self._ranking_to_calibrate(k), k)
        return self._calibration_fits[k]

    def calibration(self, k: int) -> CalibrationFigures:
        if k not in self._calibrations:
            inflation = self.variance_inflation
            total = self.total if self.grouped else None
            self._calibrations[k] = self.calibration_fits(k).figures(total, self.evaluated.sampling, inflation)
        return self._calibrations[k]

    def _delong_by_class(self, pooled: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each class's `delong_terms` within folds, or with all rows as one fold. It is ranked on the way."""
        size = len(self.evaluated) * len(self.evaluated.classes)

        def of_class(k: int) -> tuple[np.ndarray, np.ndarray]:
            scores = self.one_vs_rest(k)

            def rank() -> None:
                self._rankings[k] = self._rankings.get(k) or scores.ranking()
                self.ranking_metrics(k)

            folds = [slice(None)] if pooled else fold_slices(scores.bounds)
            jobs: list[Any] = [rank, partial(delong_terms, scores.log_odds, scores.positive, folds, scores.weights)]
            return in_parallel(call, jobs, size)[1]

        for first in range(0, len(self._auc_classes), _AT_ONCE):
            yield from in_parallel(of_class, self._auc_classes[first : first + _AT_ONCE], size)

    def auc_deviations(self, pooled: bool = False) -> AucDeviations:
        """Those of the AUC within folds, unless `pooled`. Without cross-validation all rows are one fold."""
        if pooled not in self._auc_deviations:
            by_unit, independent = self.total(self._delong(pooled)[1] if pooled else self.delong_sums)
            variance, sampling = independent, self.evaluated.sampling
            if self.grouped:
                by_unit, variance = sampling.deviations(by_unit), sampling.variance(by_unit, independent)
            self._auc_deviations[pooled] = AucDeviations(by_unit, independent, variance)
        return self._auc_deviations[pooled]

    @property
    def auc_within_folds_interval(self) -> Interval | None:
        return self._auc_interval(self.auc_within_folds)

    @property
    def auc_interval(self) -> Interval | None:
        """Pooling biases the AUC down, so the upper end is at least that of the AUC within folds."""
        if np.isnan(self.fold_auc).any():
            return self._auc_interval(self.auc, pooled=True)
        pooled, within = self._auc_interval(self.auc), self.auc_within_folds_interval
        return (pooled[0], max(pooled[1], within[1])) if pooled and within else pooled

    def _auc_interval(self, auc: float, pooled: bool = False) -> Interval | None:
        if np.isnan(auc):
            return None
        variance, counts = self.auc_deviations(pooled).variance, self.evaluated.class_observations
        if self.binary and counts.min() < _FEW_ROWS:
            variance = max(variance, hanley_mcneil_variance(auc, *counts))
        return auc_interval(auc, variance * self._variance_inflation(auc, variance), self.evaluated.minority_units)

    @property
    def variance_inflation(self) -> float:
        return self._variance_inflation(self.auc, self.auc_deviations().variance)

    def _variance_inflation(self, auc: float, variance: float) -> float:
        """Under cross-validation each row also trains the other fits. That doubles a variance in noise, and fades."""
        if not self.evaluated.split.cross_validated or not variance > 0:
            return 1.0
        return 1 + _HALF_SHARED / (_HALF_SHARED + max(auc - 0.5, 0) ** 2 / variance)


def _mean_of_defined(values: Any) -> np.ndarray:
    defined = ~np.isnan(values)
    return np.where(defined, values, 0).sum(axis=0) / np.where(defined.any(axis=0), defined.sum(axis=0), np.nan)
