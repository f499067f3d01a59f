"""Gains and lift by decile."""

import numpy as np
import pandas as pd

from engine.evaluation.ranking import Ranking


def gains_table(ranking: Ranking) -> pd.DataFrame:
    """A row for each decile, from the highest scores down. Rows with equal scores across an edge are shared out."""
    sides = (ranking.positives, ranking.negatives)
    positives, negatives = map(len, sides)
    # Both ends of each positive score's step. Between steps only negatives are added, so lines join them exactly.
    steps = np.unique(ranking.positives)[::-1]
    caught, alarms = (
        np.column_stack([len(side) - np.searchsorted(side, steps, end) for end in ("right", "left")]).ravel()
        for side in sides
    )
    shares = np.arange(1, 11) / 10
    rows = positives + negatives
    gained = np.interp(shares * rows, np.r_[0, caught + alarms, rows], np.r_[0, caught, positives])
    in_decile = np.diff(gained, prepend=0)
    deciles = {
        "share": shares,
        "positives": in_decile,
        "rate": in_decile / (rows / 10),
        "lift": 10 * in_decile / positives,
        "gain": gained / positives,
        "cumulative_lift": gained / positives / shares,
    }
    return pd.DataFrame(deciles)
