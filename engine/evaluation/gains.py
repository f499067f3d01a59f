"""Gains and lift by decile."""

import numpy as np
import pandas as pd

from engine.evaluation.ranking import Ranking


def gains_table(ranking: Ranking) -> pd.DataFrame:
    """A row for each decile, from the highest scores down. Rows with equal scores across an edge are shared out."""
    positives, rows = ranking.positives.total, ranking.total
    # Both ends of each positive score's step. Between steps only negatives are added, so lines join them exactly.
    steps = np.unique(ranking.positives.values)[::-1]
    tp, fp = np.stack([ranking.flagged(steps), ranking.flagged(steps, inclusive=True)], axis=-1).reshape(2, -1)
    shares = np.arange(1, 11) / 10
    gained = np.interp(shares * rows, np.r_[0, tp + fp, rows], np.r_[0, tp, positives])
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
