"""A rate and its interval in each of several sets of rows."""

import numpy as np
import pandas as pd

from engine.evaluation.confusion import ratio
from engine.evaluation.intervals import rate_interval, wilson


def rates_by(codes: np.ndarray, count: int, hits: np.ndarray, groups: np.ndarray | None = None) -> pd.DataFrame:
    """For each code below `count`: rows, hits, rate, low, high, and the independent rows that they are `worth`."""
    rows, total = np.bincount(codes, minlength=count), np.bincount(codes[hits], minlength=count)
    rate = ratio(total, rows)
    low, high = wilson(rate, np.maximum(rows, 1))
    worth = rows.astype(float)
    if groups is not None:
        for code in np.flatnonzero(rows):
            inside = codes == code
            ends = rate_interval(np.bincount(groups[inside], hits[inside]), np.bincount(groups[inside]))
            assert ends is not None
            worth[code] *= min((high[code] - low[code]) / (ends[1] - ends[0]), 1) ** 2
            low[code], high[code] = ends
    return pd.DataFrame({"rows": rows, "hits": total, "rate": rate, "low": low, "high": high, "worth": worth})
