"""What approving rows from each score upward comes to."""

import numpy as np
import pandas as pd

from engine.analysis.decisions import decision_rule, goal_of
from engine.analysis.result import Result
from engine.evaluation.confusion import ratio
from engine.models.scorecard import SCORECARD
from engine.models.scorecard.card import Scaling


def cut_off_of(result: Result) -> int:
    """The scorecard's decision rule in points: the least total that it approves."""
    return Scaling.of(result.settings).cut_off(decision_rule(result, SCORECARD.key).classify, result.focus)


def cut_off_table(result: Result, scores: np.ndarray) -> pd.DataFrame:
    """What comes of approving the evaluated rows at or above each score, with the classes mixed as in real use."""
    goal, bad = goal_of(result), result.evaluated.truth == result.focus
    cut_offs, places = np.unique(scores, return_inverse=True)
    counts = result.evaluated.sampling.tally(2 * places + bad, 2 * len(cut_offs)).reshape(-1, 2)
    shares = counts * goal.class_weights(counts.sum(axis=0)) / counts.sum()
    approved = shares[::-1].cumsum(axis=0)[::-1]
    declined = approved[0] - approved
    columns = {
        "cut_off": cut_offs,
        "approval_rate": approved.sum(axis=1) / approved[0].sum(),
        "bad_rate": ratio(approved[:, 1], approved.sum(axis=1)),
        "bads_declined": ratio(declined[:, 1], approved[0, 1]),
        "cost": approved @ goal.costs[:, 0] + declined @ goal.costs[:, 1],
    }
    return pd.DataFrame(columns)
