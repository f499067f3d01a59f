"""Paired tests between two classifiers, measured on the same rows.

Each classifier's metric comes with one deviation for each independent unit (a fold, a group or a row), scaled so that
their squares add up to its variance. The deviations of a difference are the differences of the deviations.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtr, ndtri, stdtr

from engine.evaluation.confusion import ClassCounts, ValueByCell
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.intervals import jackknife_scaled, quantile
from engine.evaluation.metrics import METRICS
from engine.evaluation.rules import DecisionRule, Rule
from engine.evaluation.scored import Baseline
from engine.evaluation.scores import ModelScores
from engine.evaluation.summaries import RowValues, ScoredRows, Sums

ALPHA = 0.05
_FEW_GROUPS = 12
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
    wrong: np.ndarray | None = None  # for McNemar's test: the mistakes, by `sum_by_unit`


@dataclass(frozen=True)
class Difference:
    """One classifier's metric minus another's, with its 95% interval and two-sided p-value."""

    metric: str  # the key of the metric that was used
    value: float
    low: float
    high: float
    p_value: float


def paired_difference(
    first: ModelScores, second: ModelScores, metric: str = "auc", positive: int = 1, threshold: float = 0.5
) -> Difference:
    """For two sets of scores on the same rows and folds. Another metric stands in where `metric` cannot decide."""
    test = PairedTest(first.evaluated, usable_metric(metric, [first, second])[0], positive)
    return test.difference(test.at_threshold(first, threshold), test.at_threshold(second, threshold))


def usable_metric(asked: str, models: Collection[ModelScores]) -> tuple[str, str]:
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


@dataclass(eq=False)
class DifferenceTest:
    """The part of a paired test that needs only the two estimates, and so can outlast the rows."""

    metric: str
    kind: str  # a key of _METHODS
    units: float

    @property
    def reported_metric(self) -> str:
        return "auc_within_folds" if self.kind == "folds" else self.metric

    def difference(self, first: MetricEstimate, second: MetricEstimate) -> Difference:
        gaps, value = first.deviations - second.deviations, first.value - second.value
        variance, units = float(gaps @ gaps), self.units
        if self.kind == "corrected":
            # Training parts overlap, so 1 / folds becomes 1 / folds + test rows / training rows.
            variance *= 1 + units / max(units - 1, 1)
        if first.wrong is not None and second.wrong is not None:
            both = first.wrong @ second.wrong
            only = [round(wrong @ wrong - both) for wrong in (first.wrong, second.wrong)]
            p_value = 2 * float(bdtr(min(only), sum(only), 0.5)) if any(only) else 1.0
        elif units < 2 or abs(value) < 1e-12:
            p_value = 1.0
        elif variance < 1e-24:  # every unit shows the same difference, so only their number counts: a sign test
            p_value = 2 * 0.5**units
        else:
            statistic = -abs(value) / np.sqrt(variance)
            p_value = 2 * float(ndtr(statistic) if self.kind == "auc" else stdtr(units - 1, statistic))
        half_width = quantile(None if self.kind == "auc" else units) * float(np.sqrt(variance))
        return Difference(self.reported_metric, value, value - half_width, value + half_width, min(p_value, 1.0))


class PairedTest(DifferenceTest):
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
        self.by_fold = evaluated.split.has_folds and metric != "auc"
        self.units = len(evaluated.folds) if self.by_fold else evaluated.free_units or evaluated.total

    @property
    def method(self) -> str:
        if self.kind == "groups" and not self.evaluated.sampling.is_frequency:
            return "a paired test whose variance comes from the survey's design"
        return _METHODS[self.kind].format(unit=self.evaluated.split.resampling.unit)

    def at_threshold(self, scores: ModelScores, threshold: float) -> MetricEstimate:
        return self.of_model(scores, DecisionRule.at_threshold(self.positive, threshold, len(self.evaluated.classes)))

    def of_model(self, scores: ModelScores, rule: Rule) -> MetricEstimate:
        if losses := METRICS[self.metric].of_rows:
            return self.of_losses(scores, losses)
        if self.metric != "auc":
            return self._of_decisions(scores, rule)
        return MetricEstimate(scores.auc_within_folds, scores.auc_deviations().by_unit)

    def of_baseline(self, baseline: Baseline) -> MetricEstimate:
        if self.metric == "auc":
            return MetricEstimate(0.5, np.zeros(1))
        if self.metric == "mcc":  # undefined for a constant prediction, and 0 for any guess
            return MetricEstimate(0.0, np.zeros(1))
        return self.of_model(baseline, baseline.rule)

    def of_losses(self, scores: ModelScores, losses: RowValues) -> MetricEstimate:
        if self.by_fold:
            sums, sizes = scores.fold_sums(losses), self.evaluated.fold_counts.sum(axis=1)
        else:
            sums, sizes = scores.total(Sums(losses, "unit")), scores.total(Sums(_ones, "unit"))
        mean = scores.mean(losses)
        deviations = (sums - mean * sizes) / self.evaluated.total
        if self.by_fold:
            return MetricEstimate(mean, jackknife_scaled(deviations))
        return MetricEstimate(mean, self.evaluated.sampling.deviations(deviations) if scores.grouped else deviations)

    def _of_decisions(self, scores: ModelScores, rule: Rule) -> MetricEstimate:
        """The jackknife: how far the pooled metric moves when each unit is left out."""
        by_fold, by_group = scores.total(scores.confusion_summary(rule))
        confusion, classes = by_fold.sum(axis=0), np.eye(len(self.evaluated.classes))
        if parts := ClassCounts.of(by_fold) if self.by_fold else by_group:
            return self._jackknife(confusion, parts, None)
        # Rows in one cell of the confusion matrix all move it alike.
        cells, table = np.nonzero(confusion), np.zeros(confusion.shape)
        actual, predicted = classes[cells[0]], classes[cells[1]]
        by_cell = self._jackknife(confusion, ClassCounts(actual * predicted, actual, predicted), confusion[cells])
        table[cells] = by_cell.deviations
        wrong = scores.total(Sums(ValueByCell.of(rule, 1 - classes), "unit")) if self.kind == "error" else None
        return MetricEstimate(by_cell.value, scores.total(Sums(ValueByCell.of(rule, table), "unit")), wrong)

    def _jackknife(self, confusion: np.ndarray, parts: ClassCounts, repeats: np.ndarray | None) -> MetricEstimate:
        """`repeats` counts the units that have each of the `parts`' counts."""
        whole, formula = ClassCounts.of(confusion), METRICS[self.metric].of_counts
        assert formula
        positive = self.positive if len(confusion) == 2 else None
        rest = ClassCounts(*(total - part for total, part in zip(whole, parts, strict=True)))
        without = np.nan_to_num(formula(rest, positive))
        deviations = (np.average(without, weights=repeats) - without) * np.sqrt(1 - 1 / self.units)
        if not (self.by_fold or self.evaluated.sampling.is_frequency):
            deviations = self.evaluated.sampling.deviations(without.mean() - without)
        return MetricEstimate(float(np.nan_to_num(formula(whole, positive))), deviations)

    def over_baseline(self, scored: ModelScores, gain: Difference, models: int) -> float:
        """By how many standard errors a model clears the bar for beating the baseline, allowing for `models` tries."""
        if self.metric != "auc":
            better = (gain.value > 0) == METRICS[self.metric].higher_is_better
            return z_score(gain.p_value) * (1 if better else -1) - z_score(ALPHA / models)
        (_, independent, actual), groups = scored.auc_deviations(), self.evaluated.free_units
        variance = _chance_variance(self.evaluated)
        if groups is not None:  # a perfect ranking shows no design effect, so it is given the largest
            variance *= actual / independent if independent > 1e-24 else self.evaluated.total / groups
        # Under cross-validation each row also trains the other folds' fits, which doubles the variance in noise.
        inflation = 2 if self.kind == "folds" else 1
        statistic = gain.value / np.sqrt(variance * inflation)
        if groups is not None:
            statistic = -ndtri(stdtr(max(groups - 1, 1), -statistic))
            if gain.value > 0.5 - 1e-12:  # a sign test: luck sorts a group of several classes half the time at most
                mixed = int(np.count_nonzero(self.evaluated.classes_by_group.sum(axis=1) > 1))
                statistic = max(statistic, -ndtri(0.5 ** min(mixed, 1000)) / np.sqrt(inflation))
        return float(statistic) - z_score(ALPHA if self.kind == "folds" else 2 * ALPHA / max(models, 2))

    def lacks_groups(self, gain: float) -> bool:
        """Whether the groups are few, and this gain in AUC would beat the baseline if the rows were independent."""
        groups = self.evaluated.free_units
        is_few = self.metric == "auc" and groups is not None and groups <= _FEW_GROUPS
        return is_few and gain > z_score(ALPHA) * np.sqrt(2 * _chance_variance(self.evaluated))


def _ones(rows: ScoredRows) -> np.ndarray:
    return np.ones(len(rows.truth))


def _chance_variance(evaluated: EvaluatedRows) -> float:
    """Mann and Whitney's variance of the AUC within folds, for scores that know nothing of the classes."""
    counts = evaluated.fold_counts
    rows, positives = counts.sum(axis=1, keepdims=True), counts[:, evaluated.ranked_classes]
    pairs = positives * (rows - positives)
    by_class = np.where(pairs > 0, (rows + 1) / (12.0 * np.where(pairs > 0, pairs, 1)), 0).sum(axis=0)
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
