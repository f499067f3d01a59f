"""Paired tests between two classifiers, measured on the same rows.

Each classifier's metric comes with one deviation for each independent unit (a fold, a group or a row), scaled so that
their squares add up to its variance. The deviations of a difference are the differences of the deviations.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtr, stdtr

from engine.evaluation.confusion import ClassCounts, confusion_matrix, counts_by
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.intervals import by_group
from engine.evaluation.metrics import METRICS, confusion_metrics
from engine.evaluation.scored import Baseline, HeldOutScores

_METHODS = {
    "corrected": "Nadeau and Bengio's corrected resampled t-test",
    "groups": "a paired test that leaves out one group at a time",
    "auc": "DeLong's test",
    "error": "McNemar's exact test",
    "loss": "a paired t-test",
    "jackknife": "a paired jackknife test",
}


@dataclass(frozen=True, eq=False)
class MetricEstimate:
    value: float
    deviations: np.ndarray
    wrong: np.ndarray | None = None  # for McNemar's test


class PairedTest:
    def __init__(self, evaluated: EvaluatedRows, metric: str, positive: int) -> None:
        self.evaluated, self.metric, self.positive = evaluated, metric, positive
        if evaluated.scheme in ("cv", "loo"):
            self.kind = "corrected"
        elif evaluated.groups is not None:
            self.kind = "groups"
        elif metric in ("auc", "error"):
            self.kind = metric
        else:
            self.kind = "loss" if metric in METRICS and METRICS[metric].of_rows else "jackknife"

    @property
    def method(self) -> str:
        return _METHODS[self.kind]

    def _units(self) -> np.ndarray | None:
        """Each row's fold or group, or None if the rows themselves are the units."""
        bounds = self.evaluated.bounds
        if self.evaluated.scheme == "cv":
            return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        return self.evaluated.groups

    def of_model(self, scored: HeldOutScores, threshold: float, predicted: np.ndarray | None = None) -> MetricEstimate:
        """`predicted` takes the place of the threshold where a goal has decided the rows."""
        if losses := METRICS[self.metric].of_rows:
            return self.of_losses(losses(scored))
        if self.metric != "auc":
            return self.of_predictions(scored.predicted(self.positive, threshold) if predicted is None else predicted)
        if self.evaluated.scheme != "cv":
            return MetricEstimate(scored.auc, by_group(scored.auc_deviations(), self.evaluated.groups))
        aucs = scored.fold_auc[~np.isnan(scored.fold_auc)]
        return MetricEstimate(scored.auc_within_folds, (aucs - aucs.mean()) / np.sqrt(len(aucs) * (len(aucs) - 1)))

    def of_baseline(self, baseline: Baseline) -> MetricEstimate:
        if self.metric == "auc":
            return MetricEstimate(0.5, np.zeros(1))
        if self.metric == "mcc":  # undefined for a constant prediction, and 0 for any guess
            return MetricEstimate(0.0, np.zeros(1))
        if losses := METRICS[self.metric].of_rows:
            return self.of_losses(losses(baseline))
        return self.of_predictions(np.full(len(self.evaluated), baseline.commonest))

    def of_losses(self, losses: np.ndarray) -> MetricEstimate:
        return MetricEstimate(float(losses.mean()), by_group((losses - losses.mean()) / len(losses), self._units()))

    def of_predictions(self, predicted: np.ndarray, weights: np.ndarray | None = None) -> MetricEstimate:
        """The jackknife: how far the pooled metric moves when each unit is left out.

        With two classes, `weights` says how much a row of each counts.
        """
        truth, classes, units = self.evaluated.truth, len(self.evaluated.classes), self._units()
        whole = ClassCounts.of(confusion_matrix(truth, predicted, classes))
        if units is None:  # rows in one cell of the confusion matrix all move it alike
            cells, each = np.unique(truth.astype(np.intp) * classes + predicted, return_inverse=True)
            actual, guessed = np.eye(classes)[cells // classes], np.eye(classes)[cells % classes]
            parts = ClassCounts(actual * guessed, actual, guessed)
        else:
            parts, each = counts_by(units, self.evaluated, predicted), np.arange(units.max() + 1)
        if weights is not None:
            whole, parts = _weighted(whole, weights), _weighted(parts, weights)
        positive = self.positive if classes == 2 else None
        value = float(confusion_metrics(whole, positive)[self.metric])
        rest = ClassCounts(*(total - part for total, part in zip(whole, parts, strict=True)))
        without = np.nan_to_num(confusion_metrics(rest, positive)[self.metric][each])
        deviations = (without.mean() - without) * np.sqrt(1 - 1 / len(without))
        return MetricEstimate(
            float(np.nan_to_num(value)), deviations, predicted != truth if self.kind == "error" else None
        )

    def p_value(self, first: MetricEstimate, second: MetricEstimate) -> float:
        """Two-sided."""
        if first.wrong is not None and second.wrong is not None:
            only = [int((first.wrong & ~second.wrong).sum()), int((second.wrong & ~first.wrong).sum())]
            return min(1.0, 2 * float(bdtr(min(only), sum(only), 0.5))) if any(only) else 1.0
        gaps, difference = first.deviations - second.deviations, abs(first.value - second.value)
        if len(gaps) < 2 or difference < 1e-12:
            return 1.0
        variance = float(np.square(gaps).sum())
        if self.kind == "corrected":
            # Training parts overlap, so 1 / folds becomes 1 / folds + test rows / training rows.
            folds = len(self.evaluated.folds) if self.evaluated.scheme == "cv" else len(gaps)
            variance *= 1 + len(gaps) / (folds - 1)
        if variance < 1e-24:  # every unit shows the same difference, so only their number counts: a sign test
            return min(1.0, 2 * 0.5 ** len(gaps))
        statistic = -difference / np.sqrt(variance)
        return 2 * float(ndtr(statistic) if self.kind == "auc" else stdtr(len(gaps) - 1, statistic))


def _weighted(tally: ClassCounts, weights: np.ndarray) -> ClassCounts:
    """Of two classes, the rows predicted as one are its right rows and the other's wrong ones."""
    right, actual = tally.right * weights, tally.actual * weights
    return ClassCounts(right, actual, right + (actual - right)[..., ::-1])


def holm(p_values: list[float]) -> list[float]:
    """Holm's adjustment, which keeps the chance of any false finding among them at the stated level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
