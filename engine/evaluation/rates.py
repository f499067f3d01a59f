"""A rate and its interval in each of several sets of rows."""

import numpy as np
import pandas as pd

from engine.evaluation.confusion import ratio
from engine.evaluation.intervals import rate_interval, wilson
from engine.evaluation.summaries import weighted_counts


def rates_by(
    codes: np.ndarray,
    count: int,
    hits: np.ndarray,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> pd.DataFrame:
    """For each code below `count`: rows, hits, rate, low, high, and the `effective_rows` that groups leave."""
    misses, total = weighted_counts(hits * count + codes, weights, 2 * count).reshape(2, count)
    rate = ratio(total, rows := misses + total)
    low, high = wilson(rate, np.maximum(rows, 1))
    effective = rows.astype(float)
    if groups is not None:
        for code in np.flatnonzero(rows):
            inside = codes == code
            each = np.ones(np.count_nonzero(inside)) if weights is None else weights[inside]
            ends = rate_interval(np.bincount(groups[inside], each * hits[inside]), np.bincount(groups[inside], each))
            assert ends is not None
            effective[code] *= min((high[code] - low[code]) / (ends[1] - ends[0]), 1) ** 2
            low[code], high[code] = ends
    columns = {"rows": rows, "hits": total, "rate": rate, "low": low, "high": high, "effective_rows": effective}
    return pd.DataFrame(columns)
