"""What a decision rule achieves for the class in focus, and what it costs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine.evaluation.confusion import ClassCounts, Confusion, ValueByCell, against_rest, ratio, whole_rows
from engine.evaluation.goals import Goal
from engine.evaluation.intervals import Interval, interval_of_mean, quantile, rate_interval, wilson
from engine.evaluation.metrics import confusion_metrics, finite_or_none, fractions
from engine.evaluation.money import CostOfDecision, class_weights_by_row, mistake_costs
from engine.evaluation.ranking import Ranking
from engine.evaluation.rules import Rule
from engine.evaluation.scores import ModelScores
from engine.evaluation.summaries import AnySummary, RowValues, ScoredRows, Sums
from engine.features.sampling import UNWEIGHTED, Sampling


@dataclass(frozen=True, eq=False)
class Performance:
    """`counts` are the measured rows'. Precision, NPV, F1, the share flagged and the cost are at the base rate."""

    counts: np.ndarray  # [[cleared, false alarms], [missed, caught]]
    values: dict[str, float | None]
    intervals: dict[str, Interval]

    def to_dict(self) -> dict[str, Any]:
        counts = dict(zip(("cleared", "false_alarms", "missed", "caught"), self.counts.ravel().tolist(), strict=True))
        return {**counts, **self.values, "intervals": {key: list(ends) for key, ends in self.intervals.items()}}


def row_costs(goal: Goal, scores: ModelScores, rule: Rule) -> RowValues:
    """What each row's decision costs, with the classes mixed as at the base rate."""
    if goal.by_row:
        return CostOfDecision(goal, rule)
    classes = np.arange(len(goal.classes))
    sides = classes if goal.by_matrix else (classes == goal.focus).astype(int)
    costs = goal.weighted_costs(np.bincount(sides, scores.evaluated.class_counts))
    return ValueByCell.of(rule, costs[np.ix_(sides, sides)])


def _group_costs(goal: Goal, scores: ModelScores, rule: Rule) -> Sums | None:
    return Sums(row_costs(goal, scores, rule), "unit") if goal.has_costs and scores.grouped else None


def performance_summaries(goal: Goal, scores: ModelScores, rule: Rule) -> list[AnySummary]:
    """All that `performance` will ask of the scores."""
    return [summary for summary in (scores.confusion_summary(rule), _group_costs(goal, scores, rule)) if summary]


def performance(goal: Goal, scores: ModelScores, rule: Rule) -> Performance:
    confusion = scores.confusion(rule) if goal.by_matrix else scores.confusion_against_rest(rule, goal.focus)
    if goal.by_row:
        found = of_confusion(goal, confusion, sampling=(sampling := scores.evaluated.sampling))
        found.values["cost"], found.intervals["cost"] = scores.total(partial(_cost_by_row, goal, rule, sampling))
        return found
    group_costs = _group_costs(goal, scores, rule)
    return of_confusion(goal, confusion, scores.total(group_costs) if group_costs else None, scores.evaluated.sampling)


def of_confusion(
    goal: Goal, confusion: Confusion, group_costs: np.ndarray | None = None, sampling: Sampling = UNWEIGHTED
) -> Performance:
    """The `confusion` is of the rest and the class in focus, unless a cost matrix tells all classes apart."""
    k, units = goal.focus if goal.by_matrix else 1, confusion.units
    parts = {key: (numerator.T[k], denominator.T[k]) for key, (numerator, denominator) in fractions(units).items()}
    intervals = {
        key: rate_interval(*parts[key], sampling) for key in ("recall", "fpr", "specificity", "fnr", "precision", "npv")
    }
    weighted = confusion.matrix * goal.class_weights(confusion.counts.actual)[:, None]
    rates = confusion_metrics(ClassCounts.of(weighted), k)
    values = {key: rates[key] for key in ("recall", "fpr", "precision", "npv", "f1")}
    values |= {"youden": rates["recall"] - rates["fpr"], "flagged": weighted[:, k].sum() / weighted.sum()}

    both = np.array([rates["recall"], rates["specificity"]])
    balanced = interval_of_mean(both, [intervals["recall"], intervals["specificity"]])
    intervals["youden"] = balanced and (2 * balanced[0] - 1, 2 * balanced[1] - 1)
    if (rate := goal.settings.base_rate) is None:
        # F1 is 2J / (1 + J), where J is the share caught of the rows that are positive or flagged.
        tp = units.tp.T[k]
        jaccard = rate_interval(tp, parts["f1"][1] - tp, sampling)
        intervals["f1"] = jaccard and (2 * jaccard[0] / (1 + jaccard[0]), 2 * jaccard[1] / (1 + jaccard[1]))
    else:
        intervals["precision"] = _predictive_interval(rate, rates, intervals, "recall", "fpr")
        intervals["npv"] = _predictive_interval(1 - rate, rates, intervals, "specificity", "fnr")
    if goal.has_costs:
        values["cost"], intervals["cost"] = _cost(goal, confusion, group_costs, sampling)

    shown = {key: finite_or_none(value) for key, value in values.items()}
    return Performance(
        whole_rows(against_rest(confusion.matrix, k)),
        shown,
        {key: it for key, it in intervals.items() if it and shown.get(key) is not None},
    )


def _predictive_interval(
    rate: float, rates: Mapping[str, np.ndarray], intervals: Mapping[str, Interval | None], right: str, wrong: str
) -> Interval | None:
    """A predictive value's odds are the base odds times right / wrong. The two intervals combine on the log scale."""
    numerator, denominator = intervals[right], intervals[wrong]
    if numerator is None or denominator is None:
        return None
    with np.errstate(divide="ignore", invalid="ignore"):
        log_numerators, log_denominators = np.log(numerator), np.log(denominator)[::-1]
        centres = np.log([rates[right], rates[wrong]])
        margins = np.hypot(log_numerators - centres[0], log_denominators - centres[1])
        odds = centres[0] - centres[1] + np.array([-1, 1]) * margins
        odds = np.where(np.isfinite(centres).all(), odds, log_numerators - log_denominators)
    low, high = expit(logit(rate) + odds)
    return float(low), float(high)


def _cost(goal: Goal, confusion: Confusion, group_costs: np.ndarray | None, sampling: Sampling) -> tuple[Any, Interval]:
    """The mean cost of a row. Its interval is Wilson's for the share of the dearest cost, at the same variance."""
    matrix, counts, rows = confusion.matrix, confusion.matrix.sum(axis=1), confusion.matrix.sum()
    costs = goal.weighted_costs(counts)
    mean, max_cost = (costs * matrix).sum() / rows, costs.max()
    # A base rate fixes the mix of classes, so that only the variation inside each class is left.
    by_class = np.nan_to_num(ratio((costs * matrix).sum(axis=1), counts))
    centres = np.full(len(counts), mean) if goal.settings.base_rate is None else by_class
    variance, groups = (matrix * ((costs - centres[:, None]) / rows) ** 2).sum(), None
    if group_costs is not None:
        variance = sampling.variance((group_costs - confusion.units.actual @ centres) / rows, variance)
        groups = sampling.degrees_of_freedom(len(group_costs)) + 1
    return mean, _cost_interval(mean, variance, max_cost, rows, groups)


def _cost_by_row(goal: Goal, rule: Rule, sampling: Sampling, rows: ScoredRows) -> tuple[float, Interval]:
    """As `_cost`, where each row has its own."""
    costs, sides = CostOfDecision(goal, rule)(rows), (rows.truth == goal.focus).astype(np.intp)
    counts, sums = rows.count(sides, (2,)), np.bincount(sides, rows.weighted(costs), 2)
    mean, total = float(sums.sum() / counts.sum()), counts.sum()
    errors = (costs - (mean if goal.settings.base_rate is None else ratio(sums, counts)[sides])) / total
    variance, groups = rows.weighted(errors**2).sum(), None
    if rows.units is not None:
        variance = sampling.variance(rows.sum_by_unit(errors), variance)
        groups = sampling.degrees_of_freedom(rows.unit_count) + 1
    dearest = (mistake_costs(goal, rows) * class_weights_by_row(goal, rows)).max()
    return mean, _cost_interval(mean, variance, dearest, total, groups)


def _cost_interval(mean: float, variance: float, max_cost: float, rows: float, groups: int | None) -> Interval:
    if max_cost == 0:
        return 0.0, 0.0
    share = min(mean / max_cost, 1)
    varies = variance > (1e-12 * max_cost) ** 2 and share < 1
    low, high = wilson(share, mean * (max_cost - mean) / variance if varies else groups or rows, quantile(groups))
    return float(low * max_cost), float(high * max_cost)


def cost_curve(ranking: Ranking, goal: Goal, cuts: np.ndarray) -> pd.DataFrame:
    """The mean cost of a row at each cut."""
    counts = np.array([ranking.negatives.total, ranking.positives.total])
    costs, (tp, fp) = goal.weighted_costs(counts), ranking.flagged(cuts)
    total = costs[:, 0] @ counts + np.column_stack([fp, tp]) @ (costs[:, 1] - costs[:, 0])
    return pd.DataFrame({"threshold": expit(cuts), "cost": total / counts.sum()})
