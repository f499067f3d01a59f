"""Metrics, intervals and the verdict from sums over all rows, by the formulas that serve rows in memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.analysis import decisions
from engine.analysis.result import Result
from engine.evaluation import goal_winner, performance
from engine.evaluation.assessment import Assessment, assess, per_class_figures
from engine.evaluation.confusion import ClassCounts
from engine.evaluation.decisions import GoalOutcome, goal_cautions
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.goals import Goal
from engine.evaluation.intervals import Interval, by_group, hull
from engine.evaluation.metrics import METRICS, MetricInputs
from engine.evaluation.paired import ALPHA, Difference, MetricEstimate, PairedTest, z_score
from engine.evaluation.performance import GroupTally, Performance
from engine.evaluation.ranking import RankingSummary
from engine.evaluation.recalibration import CalibrationFigures, WeightedScores, calibration_figures
from engine.evaluation.scored import Baseline, HeldOutScores
from engine.evaluation.verdict import decide
from engine.partitions.histograms import BinnedRanking
from engine.partitions.tallies import LOSSES, DecisionCounts, ModelTally

_OF_RANKINGS = ("auc", "auc_within_folds", "average_precision", "gini", "ks")
_OF_CALIBRATION = ("calibration_slope", "calibration_intercept", "observed_expected")


def from_the_sample(classes: int) -> list[str]:
    """The metrics that sums do not give."""
    summed = [*_OF_RANKINGS, *_OF_CALIBRATION, *LOSSES, *["net_benefit"] * (classes == 2)]
    return [key for key, metric in METRICS.items() if not metric.of_counts and key not in summed]


@dataclass(frozen=True, eq=False)
class TalliedRows(EvaluatedRows):
    """Its counts are those of all rows. Its arrays are the sample's."""

    counts: np.ndarray  # (folds, K)
    unit_counts: np.ndarray | None  # (UNITS, K), with groups

    @classmethod
    def of(cls, sample: EvaluatedRows, measured_on: str, counts: np.ndarray, units: np.ndarray | None) -> "TalliedRows":
        values = {field.name: getattr(sample, field.name) for field in fields(EvaluatedRows)}
        values.update(groups=None, split=replace(sample.split, measured_on=measured_on))
        return cls(**values, counts=counts, unit_counts=units)

    def __len__(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def fold_counts(self) -> np.ndarray:
        return self.counts

    @cached_property
    def rarest_units(self) -> int:
        units = self.counts if self.unit_counts is None else self.unit_counts > 0
        return int(units.sum(axis=0)[slice(None) if len(self.classes) == 2 else self.ranked_classes].min())

    def of_units(self, values: np.ndarray) -> np.ndarray:
        """Less the units that no group fell into."""
        return values if self.unit_counts is None else values[self.unit_counts.any(axis=1)]


class TalliedScores(HeldOutScores):
    """Its figures are those of all rows. Its `log_posterior`, and whatever needs that, is the sample's."""

    evaluated: TalliedRows

    def __init__(self, sample: HeldOutScores, tally: ModelTally, evaluated: TalliedRows) -> None:
        self.log_posterior, self.binary, self.notes = sample.log_posterior, sample.binary, sample.notes
        self.tally, self.evaluated = tally, evaluated
        self._summaries = {k: histogram.summary() for k, histogram in tally.histograms.items()}
        self.losses = dict(zip(LOSSES, (tally.losses.sum(axis=1) / len(evaluated)).tolist(), strict=True))
        ranked = list(tally.histograms) if self.binary else evaluated.ranked_classes
        terms = evaluated.of_units(tally.auc_terms[[0] if self.binary else ranked].mean(axis=0))
        self.auc_terms = by_group(terms, np.arange(len(terms)))
        self.auc = float(np.mean([self.summary(k).auc for k in ranked]))
        fold_aucs = np.ma.masked_invalid([tally.histograms[k].fold_aucs() for k in ranked]).mean(axis=0)
        self.fold_auc = fold_aucs.filled(np.nan)
        self.auc_within_folds = float(fold_aucs.mean()) if fold_aucs.count() else np.nan

    def summary(self, k: int) -> RankingSummary:
        return self._summaries[k]

    def calibration(self, k: int) -> CalibrationFigures:
        counts, sums = self.tally.histograms[k].counts.sum(axis=0), self.tally.summed_odds
        scores = WeightedScores(sums[counts > 0] / counts[counts > 0], np.nonzero(counts)[0] == 1, counts[counts > 0])
        return calibration_figures(scores, overlap=self._overlap(self.auc, self._variance(self.auc_terms)))

    @cached_property
    def auc_interval(self) -> Interval | None:
        pooled, within = self._interval(self.auc, self.auc_terms), self.auc_within_folds_interval
        return (pooled[0], max(pooled[1], within[1])) if pooled and within else None


class TalliedTest(PairedTest):
    evaluated: TalliedRows

    def of_model(self, scored: Any, threshold: float, predicted: np.ndarray | None = None) -> MetricEstimate:
        if self.metric in LOSSES:
            return self.of_fold_sums(scored.tally.losses[LOSSES.index(self.metric)])
        if self.metric == "auc":
            return super().of_model(scored, threshold)
        return self._of_confusions(scored.tally.cross_fitted.by_fold)

    def of_baseline(self, baseline: Baseline) -> MetricEstimate:
        if self.metric in ("auc", "mcc"):
            return super().of_baseline(baseline)
        if self.metric not in LOSSES:
            return self._of_confusions(_baseline_confusions(baseline, self.evaluated.counts))
        shares = baseline.shares
        losses = (
            -np.log(shares) if self.metric == "log_loss" else (shares @ shares - 2 * shares + 1) / (1 + baseline.binary)
        )
        return self.of_fold_sums(self.evaluated.counts @ losses)

    def of_fold_sums(self, sums: np.ndarray) -> MetricEstimate:
        rows = self.evaluated.counts.sum(axis=1)
        mean = float(sums.sum() / rows.sum())
        return MetricEstimate(mean, by_group((sums - mean * rows) / rows.sum(), np.arange(len(rows))))

    def _of_confusions(self, by_fold: np.ndarray) -> MetricEstimate:
        return self.jackknife(ClassCounts.of(by_fold.sum(axis=0)), ClassCounts.of(by_fold), np.arange(len(by_fold)))

    def over_baseline(self, scored: HeldOutScores, gain: Difference, models: int) -> float:
        """With groups the gain must also stand out among the units, whose variance cross-validation doubles."""
        margin = super().over_baseline(scored, gain, models)
        if self.metric != "auc" or self.evaluated.unit_counts is None:
            return margin
        among_units = MetricEstimate(gain.value, np.sqrt(2) * scored.auc_terms)
        return min(
            margin, z_score(self.difference(among_units, MetricEstimate(0, np.zeros(1))).p_value) - z_score(ALPHA)
        )


def _baseline_confusions(baseline: Baseline, counts: np.ndarray) -> np.ndarray:
    """The baseline's confusion matrices, from rows by class."""
    return counts[..., None] * (np.arange(len(baseline.counts)) == baseline.commonest)


def derive_from_tallies(result: Result, sample: Result, tallies: Mapping[str, ModelTally]) -> None:
    """Give a result of TalliedScores all that analysis.decisions would work out from rows, and the sample its rules."""
    goal, baseline, settings = decisions.goal_of(result), result.prepared.baseline, result.settings
    evaluated = result.evaluated
    assert isinstance(evaluated, TalliedRows)
    outcomes = {model: _outcome(tally, sample.scored[model], goal) for model, tally in tallies.items() if goal.kind}
    for each in (result, sample):
        _remember(each, decisions.outcomes_of, outcomes)
    thresholds = decisions.thresholds_of(result)

    def assessed(model: str, counts: DecisionCounts) -> Assessment:
        on_sample = assess(sample.scored[model], result.focus, thresholds[model])
        return _assessment(result.scored[model], result.focus, thresholds[model], evaluated, counts, on_sample)

    def performed(model: str, counts: DecisionCounts) -> Performance:
        return _performance(goal, evaluated, counts)

    for at_threshold, expected, measure in (
        (decisions.assessments_at_threshold, decisions.assessments_of, assessed),
        (decisions.performances_at_threshold, decisions.performances_of, performed),
    ):
        named: dict[str, Any] = {model: measure(model, tally.named) for model, tally in tallies.items()}
        _remember(result, at_threshold, named)
        if decisions.is_cross_fitted(result):
            found: dict[str, Any] = {model: measure(model, tally.cross_fitted) for model, tally in tallies.items()}
            named = {m: replace(it, intervals=hull(it.intervals, named[m].intervals)) for m, it in found.items()}
        _remember(result, expected, named)

    units = evaluated.counts.sum(axis=0, keepdims=True) if evaluated.unit_counts is None else evaluated.unit_counts
    always = DecisionCounts(_baseline_confusions(baseline, evaluated.counts), _baseline_confusions(baseline, units))
    floor = _assessment(
        baseline, result.focus, settings.threshold, evaluated, always, decisions.baseline_of(sample), False
    )
    _remember(result, decisions.baseline_of, floor)
    _remember(result, decisions.baseline_performance, _performance(goal, evaluated, always))
    _remember(result, decisions.goal_leaders, _goal_leaders(goal, evaluated, tallies) if outcomes else ())
    verdict = decide(result.scored, baseline, settings.metric, result.focus, thresholds, None, TalliedTest)
    _remember(result, decisions.verdict_of, verdict)


def _remember(result: Result, function: Callable[..., Any], value: Any) -> None:
    result.derived[(function.__name__,)] = value


def _outcome(tally: ModelTally, sample: HeldOutScores, goal: Goal) -> GoalOutcome:
    rule, ranking = tally.rule, BinnedRanking(tally.histograms[goal.focus])
    predicted = rule.classify(sample.log_posterior)
    return GoalOutcome(
        rule, predicted, predicted, () if rule.cut is None else tuple(goal_cautions(ranking, goal, rule.cut))
    )


def _assessment(
    scores: HeldOutScores,
    focus: int,
    threshold: float,
    evaluated: TalliedRows,
    counts: DecisionCounts,
    on_sample: Assessment,
    with_intervals: bool = True,
) -> Assessment:
    confusion = counts.by_fold.sum(axis=0)
    units = confusion if evaluated.unit_counts is None else evaluated.of_units(counts.by_unit)
    measured = MetricInputs(scores, focus, threshold, ClassCounts.of(confusion), ClassCounts.of(units))
    summed = {key: metric for key, metric in METRICS.items() if key not in from_the_sample(len(confusion))}
    values = on_sample.metrics | {key: metric.compute(measured) for key, metric in summed.items()}
    if not with_intervals:
        return Assessment(confusion, values)
    ends = on_sample.intervals | {key: metric.interval(measured) for key, metric in summed.items() if metric.interval}
    intervals = {key: interval for key, interval in ends.items() if interval}
    if evaluated.unit_counts is not None:  # only the sample's own intervals for these allow for groups
        intervals = hull(intervals, {key: it for key, it in on_sample.intervals.items() if key in _OF_CALIBRATION})
    return Assessment(confusion, values, intervals, {} if scores.binary else per_class_figures(measured))


def _as_goal_sees(goal: Goal, confusions: np.ndarray) -> np.ndarray:
    """With two classes, the rest and the one in focus, unless a cost matrix tells all classes apart."""
    sides = np.eye(2, dtype=int)[(np.arange(len(goal.classes)) == goal.focus).astype(int)]
    return confusions if goal.by_matrix else sides.T @ confusions @ sides


def _performance(goal: Goal, evaluated: TalliedRows, counts: DecisionCounts) -> Performance:
    units, grouped = _as_goal_sees(goal, evaluated.of_units(counts.by_unit)), None
    if evaluated.unit_counts is not None:
        grouped = GroupTally(ClassCounts.of(units), lambda values: (units * values).sum(axis=(1, 2)))
    return performance.of_confusion(goal, units.sum(axis=0), grouped)


def _goal_leaders(goal: Goal, evaluated: TalliedRows, tallies: Mapping[str, ModelTally]) -> tuple[str, ...]:
    confusions = {model: _as_goal_sees(goal, tally.cross_fitted.by_fold) for model, tally in tallies.items()}
    if goal.by_matrix:
        test, costs = (
            TalliedTest(evaluated, "cost", 1),
            goal.costs * goal.weights(evaluated.counts.sum(axis=0))[:, None],
        )
        found = {model: test.of_fold_sums((each * costs).sum(axis=(1, 2))) for model, each in confusions.items()}
        merits = {model: -estimate.value for model, estimate in found.items()}
        return goal_winner.leaders(merits, lambda first, second: test.difference(found[first], found[second]).p_value)
    totals = {model: each.sum(axis=0) for model, each in confusions.items()}
    merits = {model: float(goal.merit(it[1, 1], it[0, 1], it[1].sum(), it[0].sum())) for model, it in totals.items()}
    counts = {model: tally.by_candidate[:, tally.by_candidate.any(axis=(0, 2))] for model, tally in tallies.items()}
    return goal_winner.leaders(*goal_winner.bootstrap(goal, merits, counts))
