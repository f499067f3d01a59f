"""A rate and its interval in each of several sets of rows."""

from collections.abc import Callable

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
    """The `rate_table` of the rows with each code below `count`."""

    def by_group(code: int) -> np.ndarray:
        assert groups is not None
        inside = codes == code
        cells, size = 2 * groups[inside] + hits[inside], 2 * int(groups[inside].max()) + 2
        return weighted_counts(cells, None if weights is None else weights[inside], size).reshape(-1, 2)

    counts = weighted_counts(2 * codes.astype(np.intp) + hits, weights, 2 * count).reshape(count, 2)
    return rate_table(counts, None if groups is None else by_group)


def rate_table(counts: np.ndarray, by_group: Callable[[int], np.ndarray] | None = None) -> pd.DataFrame:
    """For each set of rows: rows, hits, rate, low, high, and the `effective_rows` that groups leave.

    `counts` are by [set, is a hit], and `by_group` gives one set's by [group, is a hit].
    """
    hits, rows = counts[:, 1], counts.sum(axis=1)
    low, high = wilson(rate := ratio(hits, rows), np.maximum(rows, 1))
    effective = rows.astype(float)
    if by_group:
        for index in np.flatnonzero(rows).tolist():
            grouped = by_group(index)
            ends = rate_interval(grouped[:, 1], grouped.sum(axis=1))
            assert ends is not None
            effective[index] *= min((high[index] - low[index]) / (ends[1] - ends[0]), 1) ** 2
            low[index], high[index] = ends
    columns = {"rows": rows, "hits": hits, "rate": rate, "low": low, "high": high, "effective_rows": effective}
    return pd.DataFrame(columns)
