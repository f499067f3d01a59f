"""What approving rows from each score upward comes to, and the money that each model's rule saves."""

import numpy as np
import pandas as pd

from engine.analysis.decisions import decision_rule, goal_of, performances_of
from engine.analysis.result import Result
from engine.evaluation.money import approval_table
from engine.evaluation.performance import Performance, performance
from engine.evaluation.rules import ConstantRule
from engine.models.scorecard import SCORECARD
from engine.models.scorecard.card import Scaling

EVERYONE, NOBODY = "approve_all", "decline_all"


def cut_off_of(result: Result) -> int | None:
    """The scorecard's decision rule in points: the least total that it approves, unless each row has its own."""
    rule = decision_rule(result, SCORECARD.key)
    return None if rule.by_row else Scaling.of(result.settings).cut_off(rule.classify, result.focus)


def cut_off_table(result: Result, scores: np.ndarray) -> pd.DataFrame:
    """What comes of approving the evaluated rows at or above each score."""
    return approval_table(goal_of(result), result.prepared.baseline.rows, scores)


def approval_curve(result: Result, model: str) -> pd.DataFrame:
    """The same for any model, with the rows in the order in which its rule would approve them."""
    rule, rows = decision_rule(result, model), result.scored[model].rows
    odds = np.nan_to_num(rows.log_odds(result.focus), posinf=1e300, neginf=-1e300)
    return cut_off_table(result, (rule.row_cuts(rows.column) if rule.by_row else 0) - odds)


def money_table(result: Result) -> pd.DataFrame:
    """A line for each model's rule, on rows that had no part in choosing it, and for the two rules that need none."""
    goal, rows = goal_of(result), result.evaluated.total
    constant = {EVERYONE: int(result.focus == 0), NOBODY: result.focus}
    found = performances_of(result) | {
        key: performance(goal, result.prepared.baseline, ConstantRule(predicted)) for key, predicted in constant.items()
    }

    def line(it: Performance) -> list[float | None]:
        good, cost = it.values["npv"], it.values["cost"] or 0.0
        return [1 - (it.values["flagged"] or 0.0), None if good is None else 1 - good, cost * rows]

    table = pd.DataFrame(map(line, found.values()), list(found), ["approval_rate", "bad_rate", "total_cost"], float)
    return table.assign(saved=table["total_cost"][EVERYONE] - table["total_cost"])
