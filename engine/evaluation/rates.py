"""A rate and its interval in each of several sets of rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from engine.evaluation.confusion import ratio
from engine.evaluation.intervals import rate_interval, wilson
from engine.features.sampling import UNWEIGHTED, Sampling


def rates_by(
    codes: np.ndarray,
    count: int,
    hits: np.ndarray,
    groups: np.ndarray | None = None,
    sampling: Sampling = UNWEIGHTED,
    among: np.ndarray | None = None,
) -> pd.DataFrame:
    """The `rate_table` of the rows with each code below `count`, or of those `among` them."""
    cells = 2 * (codes.astype(np.intp) if among is None else np.where(among, codes, count)) + hits

    def by_group(code: int) -> np.ndarray:
        assert groups is not None
        inside = cells >> 1 == code
        return sampling[inside].tally(2 * groups[inside] + hits[inside], 2 * int(groups.max()) + 2).reshape(-1, 2)

    counts = sampling.tally(cells, 2 * count + 2).reshape(-1, 2)[:count]
    return rate_table(counts, None if groups is None else by_group, sampling)


def rate_table(counts: np.ndarray, by_group: Callable[[int], np.ndarray] | None, sampling: Sampling) -> pd.DataFrame:
    """For each set of rows: rows, hits, rate, low, high, and the `effective_rows` that groups leave.

    `counts` are by [set, is a hit], and `by_group` gives one set's by [group, is a hit].
    """
    hits, rows = counts[:, 1], counts.sum(axis=1)
    low, high = wilson(rate := ratio(hits, rows), np.where(rows > 0, rows, 1))
    effective = rows.astype(float)
    if by_group:
        for index in np.flatnonzero(rows).tolist():
            grouped = by_group(index)
            ends = rate_interval(grouped[:, 1], grouped.sum(axis=1), sampling)
            assert ends is not None
            narrower = (high[index] - low[index]) / (ends[1] - ends[0])
            effective[index] *= min(narrower, 1 if sampling.is_frequency else np.inf) ** 2
            low[index], high[index] = ends
    columns = {"rows": rows, "hits": hits, "rate": rate, "low": low, "high": high, "effective_rows": effective}
    return pd.DataFrame(columns)
