"""Paired tests between two classifiers, measured on the same rows.

Each classifier's metric comes with one deviation for each independent unit (a fold, a group or a row), scaled so that
their squares add up to its variance. The deviations of a difference are the differences of the deviations.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtr, ndtr, ndtri, stdtr

from engine.evaluation.confusion import ClassCounts, confusion_matrix, counts_by
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.intervals import by_group, group_count, quantile
from engine.evaluation.metrics import METRICS, confusion_metrics
from engine.evaluation.scored import Baseline, HeldOutScores

ALPHA = 0.05
_METHODS = {
    "corrected": "Nadeau and Bengio's corrected resampled t-test",
    "folds": "DeLong's test within the folds",
    "groups": "a paired test that leaves out each {unit} in turn",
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


@dataclass(frozen=True)
class Difference:
    """One classifier's metric minus another's, with its 95% interval and two-sided p-value."""

    metric: str  # the key of the metric that was used
    value: float
    low: float
    high: float
    p_value: float


def paired_difference(
    first: HeldOutScores, second: HeldOutScores, metric: str = "auc", positive: int = 1, threshold: float = 0.5
) -> Difference:
    """For two sets of scores on the same rows and folds. Another metric stands in where `metric` cannot decide."""
    test = PairedTest(first.evaluated, usable_metric(metric, [first, second])[0], positive)
    return test.difference(test.of_model(first, threshold), test.of_model(second, threshold))


def usable_metric(asked: str, models: Collection[HeldOutScores]) -> tuple[str, str]:
    """The metric asked for, unless it cannot decide anything here, and then a sentence that says why."""
    any_one = next(iter(models))
    split = any_one.evaluated.split
    finite = all(np.isfinite(scored.losses["log_loss"]) for scored in models)
    if asked == "auc" and (split.auc_bias or np.isfinite(any_one.fold_auc).sum() < 1 + split.has_folds):
        why = split.auc_bias or "Too few folds hold two classes to measure AUC"
        key = "log_loss" if finite else "brier"
        return key, f"{why}, so {METRICS[key].label} decides."
    if asked == "log_loss" and not finite:
        return "brier", "Log loss is undefined here, so the Brier score decides."
    return asked, ""


class PairedTest:
    def __init__(self, evaluated: EvaluatedRows, metric: str, positive: int) -> None:
        self.evaluated, self.metric, self.positive = evaluated, metric, positive
        if evaluated.split.cross_validated:
            self.kind = "folds" if metric == "auc" else "corrected"
        elif evaluated.groups is not None:
            self.kind = "groups"
        elif metric in ("auc", "error"):
            self.kind = metric
        else:
            self.kind = "loss" if metric in METRICS and METRICS[metric].of_rows else "jackknife"

    @property
    def method(self) -> str:
        return _METHODS[self.kind].format(unit=self.evaluated.split.resampling.unit)

    @property
    def reported_metric(self) -> str:
        return "auc_within_folds" if self.kind == "folds" else self.metric

    def _units(self) -> np.ndarray | None:
        """Each row's fold or group, or None if the rows themselves are the units."""
        return self.evaluated.fold if self.evaluated.split.has_folds else self.evaluated.groups

    def of_model(self, scored: HeldOutScores, threshold: float, predicted: np.ndarray | None = None) -> MetricEstimate:
        """`predicted` takes the place of the threshold where a goal has decided the rows."""
        if losses := METRICS[self.metric].of_rows:
            return self.of_losses(losses(scored))
        if self.metric != "auc":
            return self.of_predictions(scored.predicted(self.positive, threshold) if predicted is None else predicted)
        return MetricEstimate(scored.auc_within_folds, by_group(scored.auc_terms, self.evaluated.groups))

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

    def of_predictions(self, predicted: np.ndarray) -> MetricEstimate:
        """The jackknife: how far the pooled metric moves when each unit is left out."""
        truth, classes, units = self.evaluated.truth, len(self.evaluated.classes), self._units()
        whole = ClassCounts.of(confusion_matrix(truth, predicted, classes))
        if units is None:  # rows in one cell of the confusion matrix all move it alike
            cells, each = np.unique(truth.astype(np.intp) * classes + predicted, return_inverse=True)
            actual, guessed = np.eye(classes)[cells // classes], np.eye(classes)[cells % classes]
            parts = ClassCounts(actual * guessed, actual, guessed)
        else:
            parts, each = counts_by(units, self.evaluated, predicted), np.arange(units.max() + 1)
        return replace(self.jackknife(whole, parts, each), wrong=predicted != truth if self.kind == "error" else None)

    def jackknife(self, whole: ClassCounts, parts: ClassCounts, each: np.ndarray) -> MetricEstimate:
        """`each` gives every unit's place among the `parts`."""
        positive = self.positive if len(whole.actual) == 2 else None
        value = float(confusion_metrics(whole, positive)[self.metric])
        rest = ClassCounts(*(total - part for total, part in zip(whole, parts, strict=True)))
        without = np.nan_to_num(confusion_metrics(rest, positive)[self.metric][each])
        deviations = (without.mean() - without) * np.sqrt(1 - 1 / len(without))
        return MetricEstimate(float(np.nan_to_num(value)), deviations)

    def difference(self, first: MetricEstimate, second: MetricEstimate) -> Difference:
        gaps, value = first.deviations - second.deviations, first.value - second.value
        variance, units = float(gaps @ gaps), len(gaps)
        if self.kind == "corrected":
            # Training parts overlap, so 1 / folds becomes 1 / folds + test rows / training rows.
            folds = len(self.evaluated.folds) if self.evaluated.split.has_folds else units
            variance *= 1 + units / max(folds - 1, 1)
        if first.wrong is not None and second.wrong is not None:
            only = [int((first.wrong & ~second.wrong).sum()), int((second.wrong & ~first.wrong).sum())]
            p_value = 2 * float(bdtr(min(only), sum(only), 0.5)) if any(only) else 1.0
        elif units < 2 or abs(value) < 1e-12:
            p_value = 1.0
        elif variance < 1e-24:  # every unit shows the same difference, so only their number counts: a sign test
            p_value = 2 * 0.5**units
        else:
            statistic = -abs(value) / np.sqrt(variance)
            p_value = 2 * float(ndtr(statistic) if self.kind == "auc" else stdtr(units - 1, statistic))
        reach = quantile(None if self.kind == "auc" else units) * float(np.sqrt(variance))
        return Difference(self.reported_metric, value, value - reach, value + reach, min(p_value, 1.0))

    def over_baseline(self, scored: HeldOutScores, gain: Difference, models: int) -> float:
        """By how many standard errors a model clears the bar for beating the baseline, allowing for `models` tries."""
        if self.metric != "auc":
            better = (gain.value > 0) == METRICS[self.metric].higher_is_better
            return z_score(gain.p_value) * (1 if better else -1) - z_score(ALPHA / models)
        terms, groups = scored.auc_terms, self.evaluated.groups
        clustered, variance = by_group(terms, groups), _chance_variance(self.evaluated)
        if groups is not None:  # a perfect ranking shows no design effect, so it is given the largest
            independent = terms @ terms
            variance *= (
                max(clustered @ clustered / independent, 1) if independent > 1e-24 else len(terms) / len(clustered)
            )
        # Under cross-validation each row also trains the other folds' fits, which doubles the variance in noise.
        statistic = gain.value / np.sqrt(variance * (2 if self.kind == "folds" else 1))
        if (count := group_count(groups)) is not None:
            statistic = -ndtri(stdtr(max(count - 1, 1), -statistic))
        return float(statistic) - z_score(ALPHA if self.kind == "folds" else 2 * ALPHA / max(models, 2))


def _chance_variance(evaluated: EvaluatedRows) -> float:
    """Mann and Whitney's variance of the AUC within folds, for scores that know nothing of the classes."""
    counts = evaluated.fold_counts
    rows, positives = counts.sum(axis=1, keepdims=True), counts[:, evaluated.ranked_classes]
    pairs = positives * (rows - positives)
    by_class = np.where(pairs > 0, (rows + 1) / (12 * np.maximum(pairs, 1)), 0).sum(axis=0)
    by_class /= np.maximum(np.count_nonzero(pairs, axis=0), 1) ** 2
    return float(by_class.mean() / max(len(by_class) - 1, 1))  # K classes' scores hold K - 1 free contrasts


def z_score(p_value: float) -> float:
    """The normal deviate that has this two-sided p-value."""
    return float(-ndtri(p_value / 2))


def holm(p_values: list[float]) -> list[float]:
    """Holm's adjustment, which keeps the chance of any false finding among them at the stated level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
