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
    edges = np.unique(np.minimum(np.ceil(np.arange(1, 11) * rows / 10), rows))  # whole rows, as a reader would count
    shares, sizes = edges / rows, np.diff(edges, prepend=0)
    gained = np.interp(edges, np.r_[0, tp + fp, rows], np.r_[0, tp, positives])
    in_decile = np.diff(gained, prepend=0)
    deciles = {
        "share": shares,
        "rows": sizes,
        "positives": in_decile,
        "rate": in_decile / sizes,
        "lift": in_decile / sizes * rows / positives,
        "gain": gained / positives,
        "cumulative_lift": gained / positives / shares,
    }
    return pd.DataFrame(deciles)
