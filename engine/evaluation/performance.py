"""What a decision rule achieves for the class in focus, what it costs, and which model serves a goal best."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine.evaluation.confusion import ClassCounts, confusion_matrix, counts_by, ratio
from engine.evaluation.curves import rates_at
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.goals import Goal
from engine.evaluation.intervals import Interval, by_group, interval_of_mean, quantile, rate_interval, wilson
from engine.evaluation.metrics import confusion_metrics, finite_or_none, fractions
from engine.evaluation.ranking import Ranking


@dataclass(frozen=True, eq=False)
class Performance:
    """`counts` are the measured rows'. Precision, NPV, F1, the share flagged and the cost are at the base rate."""

    counts: np.ndarray  # [[cleared, false alarms], [missed, caught]]
    values: dict[str, float | None]
    intervals: dict[str, Interval]

    def to_dict(self) -> dict[str, Any]:
        counts = dict(zip(("cleared", "false_alarms", "missed", "caught"), self.counts.ravel().tolist(), strict=True))
        return {**counts, **self.values, "intervals": {key: list(ends) for key, ends in self.intervals.items()}}


class GroupTally(NamedTuple):
    counts: ClassCounts  # in each group
    sums: Callable[[np.ndarray], np.ndarray]  # from a value for each cell of the confusion matrix to each group's sum


def against_rest(confusion: np.ndarray, k: int) -> np.ndarray:
    """Any confusion matrix as [[cleared, false alarms], [missed, caught]] for class k."""
    caught, actual, flagged = confusion[k, k], confusion[k].sum(), confusion[:, k].sum()
    return np.array([[confusion.sum() - actual - flagged + caught, flagged - caught], [actual - caught, caught]])


def _as_goal_sees(goal: Goal, evaluated: EvaluatedRows, predicted: np.ndarray) -> tuple[EvaluatedRows, np.ndarray]:
    """The rows with two classes, the rest and the one in focus, unless a cost matrix tells all classes apart."""
    if goal.by_matrix:
        return evaluated, predicted
    truth = (evaluated.truth == goal.focus).astype(np.int8)
    return replace(evaluated, truth=truth, classes=("Others", goal.label)), (predicted == goal.focus).astype(np.int8)


def of_predictions(goal: Goal, evaluated: EvaluatedRows, predicted: np.ndarray) -> Performance:
    evaluated, predicted = _as_goal_sees(goal, evaluated, predicted)
    confusion = confusion_matrix(evaluated.truth, predicted, len(evaluated.classes))
    if evaluated.groups is None:
        return of_confusion(goal, confusion)
    groups, truth = evaluated.groups, evaluated.truth
    tally = GroupTally(
        counts_by(groups, evaluated, predicted), lambda each: np.bincount(groups, each[truth, predicted])
    )
    return of_confusion(goal, confusion, tally)


def of_confusion(goal: Goal, confusion: np.ndarray, grouped: GroupTally | None = None) -> Performance:
    """Independent rows need only their confusion matrix, which keeps a moving threshold quick."""
    k, counts = goal.focus if goal.by_matrix else 1, ClassCounts.of(confusion)
    units = grouped.counts if grouped else counts
    parts = {key: (top.T[k], bottom.T[k]) for key, (top, bottom) in fractions(units).items()}
    ends = {key: rate_interval(*parts[key]) for key in ("recall", "fpr", "specificity", "fnr", "precision", "npv")}
    weighted = confusion * goal.weights(counts.actual)[:, None]
    rates = confusion_metrics(ClassCounts.of(weighted), k)
    values = {key: rates[key] for key in ("recall", "fpr", "precision", "npv", "f1")}
    values |= {"youden": rates["recall"] - rates["fpr"], "flagged": weighted[:, k].sum() / weighted.sum()}

    both = np.array([rates["recall"], rates["specificity"]])
    balanced = interval_of_mean(both, [ends["recall"], ends["specificity"]])
    ends["youden"] = balanced and (2 * balanced[0] - 1, 2 * balanced[1] - 1)
    if (rate := goal.settings.base_rate) is None:
        # F1 is 2J / (1 + J), where J is the share caught of the rows that are positive or flagged.
        caught = units.right.T[k]
        overlap = rate_interval(caught, parts["f1"][1] - caught)
        ends["f1"] = overlap and (2 * overlap[0] / (1 + overlap[0]), 2 * overlap[1] / (1 + overlap[1]))
    else:
        ends["precision"] = _predictive_interval(rate, rates, ends, "recall", "fpr")
        ends["npv"] = _predictive_interval(1 - rate, rates, ends, "specificity", "fnr")
    if goal.priced:
        values["cost"], ends["cost"] = _cost(goal, confusion, grouped)

    shown = {key: finite_or_none(value) for key, value in values.items()}
    return Performance(
        against_rest(confusion, k), shown, {key: it for key, it in ends.items() if it and shown.get(key) is not None}
    )


def _predictive_interval(
    rate: float, rates: Mapping[str, np.ndarray], ends: Mapping[str, Interval | None], right: str, wrong: str
) -> Interval | None:
    """A predictive value's odds are the base odds times right / wrong. The two intervals combine on the log scale."""
    top, bottom = ends[right], ends[wrong]
    if top is None or bottom is None:
        return None
    with np.errstate(divide="ignore", invalid="ignore"):
        tops, bottoms = np.log(top), np.log(bottom)[::-1]
        centres = np.log([rates[right], rates[wrong]])
        odds = centres[0] - centres[1] + np.array([-1, 1]) * np.hypot(tops - centres[0], bottoms - centres[1])
        odds = np.where(np.isfinite(centres).all(), odds, tops - bottoms)
    low, high = expit(logit(rate) + odds)
    return float(low), float(high)


def _cost(goal: Goal, confusion: np.ndarray, grouped: GroupTally | None) -> tuple[Any, Interval]:
    """The mean cost of a row. Its interval is Wilson's for the share of the dearest cost, at the same variance."""
    counts, rows = confusion.sum(axis=1), confusion.sum()
    costs = goal.costs * goal.weights(counts)[:, None]
    mean, dearest = (costs * confusion).sum() / rows, costs.max()
    # A base rate fixes the mix of classes, so that only the variation inside each class is left.
    by_class = np.nan_to_num(ratio((costs * confusion).sum(axis=1), counts))[:, None]
    deviations = (costs - (mean if goal.settings.base_rate is None else by_class)) / rows
    variance, groups = (confusion * deviations**2).sum(), None
    if grouped:
        sums = grouped.sums(deviations)
        sums = by_group(sums, np.arange(len(sums)))
        variance, groups = max(variance, np.square(sums).sum()), len(sums)
    if dearest == 0:
        return mean, (0.0, 0.0)
    share = min(mean / dearest, 1)
    varies = variance > (1e-12 * dearest) ** 2 and share < 1
    low, high = wilson(share, mean * (dearest - mean) / variance if varies else groups or rows, quantile(groups))
    return mean, (float(low * dearest), float(high * dearest))


def cost_curve(ranking: Ranking, goal: Goal, cuts: np.ndarray) -> pd.DataFrame:
    """The mean cost of a row at each cut."""
    counts = np.array([len(ranking.negatives), len(ranking.positives)])
    costs, rates = goal.costs * goal.weights(counts)[:, None], rates_at(ranking, cuts)
    total = costs[:, 0] @ counts + rates[["alarms", "caught"]].to_numpy() @ (costs[:, 1] - costs[:, 0])
    return pd.DataFrame({"threshold": rates["threshold"], "cost": total / counts.sum()})
