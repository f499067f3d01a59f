"""What decisions come to when each row has its own costs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.evaluation.confusion import ratio
from engine.evaluation.goals import Goal
from engine.evaluation.rules import DecisionRule, Rule
from engine.evaluation.summaries import ScoredRows


def mistake_costs(goal: Goal, rows: ScoredRows) -> np.ndarray:
    """What each row costs if it is decided wrongly, over and above deciding it rightly."""
    positive = rows.truth == goal.focus
    if goal.by_row is None:
        return np.where(positive, goal.miss, goal.alarm)
    return goal.by_row.of_mistakes(positive, rows.column)


def class_weights_by_row(goal: Goal, rows: ScoredRows) -> np.ndarray:
    """How much each row counts for the classes to be mixed as in real use."""
    sides = (rows.truth == goal.focus).astype(np.intp)
    return goal.class_weights(rows.count(sides, (2,)))[sides]


@dataclass(frozen=True)
class CostOfDecision:
    """Each row's cost under a rule. It needs all the rows at once."""

    goal: Goal
    rule: Rule

    def __call__(self, rows: ScoredRows) -> np.ndarray:
        wrong = (self.rule.predict(rows) == self.goal.focus) != (rows.truth == self.goal.focus)
        return wrong * mistake_costs(self.goal, rows) * class_weights_by_row(self.goal, rows)


def total_costs(rule: DecisionRule, rows: ScoredRows) -> dict[str, float] | None:
    """Of a rule that has costs by row, and of approving everyone, on these rows as they are mixed."""
    if rule.by_row is None:
        return None
    bad, declined = rows.truth == rule.focus, rule.predict(rows) == rule.focus
    costs = rows.weighted(rule.by_row.of_mistakes(bad, rows.column))
    return {"total_cost": float(costs[declined != bad].sum()), "approve_all": float(costs[bad].sum())}


def approval_table(goal: Goal, rows: ScoredRows, safety: np.ndarray) -> pd.DataFrame:
    """What comes of approving the rows at or above each value of `safety`, so that the first line approves everyone.

    The classes are mixed as in real use. A row is bad if it has the class in focus.
    """
    bad, weights = rows.truth == goal.focus, rows.weighted(class_weights_by_row(goal, rows))
    cut_offs, places = np.unique(safety, return_inverse=True)

    def approved(values: np.ndarray) -> np.ndarray:
        return np.bincount(places, values * weights)[::-1].cumsum()[::-1]

    costs, everyone, bads = mistake_costs(goal, rows), approved(np.ones(len(bad))), approved(bad)
    goods_cost = approved(costs * ~bad)
    total = approved(costs * bad) + goods_cost[0] - goods_cost + np.diag(goal.costs)[bad.astype(int)] @ weights
    columns = {
        "cut_off": cut_offs,
        "approval_rate": everyone / everyone[0],
        "bad_rate": ratio(bads, everyone),
        "bads_declined": ratio(bads[0] - bads, bads[0]),
        "cost": total / everyone[0],
        "total_cost": total,
        "saved": total[0] - total,
    }
    return pd.DataFrame(columns)
