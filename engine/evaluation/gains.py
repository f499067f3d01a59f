"""Gini, the Kolmogorov-Smirnov statistic, and gains and lift by decile."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.evaluation.ranking import Ranking


@dataclass(frozen=True, eq=False)
class GainsTable:
    gini: float
    ks: float
    deciles: pd.DataFrame  # from the highest scores down: share, positives, rate, lift, gain and cumulative_lift


def gains_table(ranking: Ranking) -> GainsTable:
    """Rows with equal scores that straddle a decile's edge are shared out in proportion."""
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
    summary = ranking.summary()
    return GainsTable(2 * summary.auc - 1, summary.ks, pd.DataFrame(deciles))
