"""How many of a table's rows a saved model was trained on, told from a summary that holds no row.

A hash of each row would let anyone test whether a person is in the data. Instead each row adds 1 or -1 to a counter
that it shares with about ten others: a count sketch. One row is lost in that noise, but many common rows make two
tables' counters correlate, and the counters' inner product estimates their number.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import stdtrit

_MOST_FEATURES = 50
_ROWS_A_COUNTER = 10
_LEAST_COUNTERS, _MOST_COUNTERS = 8, 2048
_FALSE_ALARMS = 0.001


@dataclass(frozen=True, eq=False)
class RowSketch:
    digest: str  # of all rows and their classes, in any order
    counters: tuple[Annotated[int, Field(ge=-(10**12), le=10**12)], ...]  # of the rows whose features occur once
    chance_matches: Annotated[float, Field(ge=0, allow_inf_nan=False)]  # the share of new rows that equal one of those

    @classmethod
    def of(cls, values: Iterable[np.ndarray], truth: np.ndarray) -> Self:
        """`values` are each feature's, as `encode` takes them."""
        hashes = _hashes(values)
        distinct, counts = np.unique(hashes, return_counts=True)
        single, pairs = distinct[counts == 1], np.count_nonzero(counts == 2)
        size = min(len(single) // _ROWS_A_COUNTER, _MOST_COUNTERS)
        counters = _counters(single, size).tolist() if size >= _LEAST_COUNTERS else []
        # Good and Turing's estimate, two standard errors up.
        return cls(_digest(hashes, truth), tuple(counters), float(2 * (pairs + 2 * np.sqrt(pairs)) / len(truth)))

    def rows_in_common(self, values: Iterable[np.ndarray], truth: np.ndarray) -> int:
        """An estimate, which is 0 unless it is clearly more than chance."""
        hashes = _hashes(values)
        if _digest(hashes, truth) == self.digest:
            return len(truth)
        if (size := len(self.counters)) < _LEAST_COUNTERS:
            return 0
        ours, theirs = np.array(self.counters, float), _counters(np.unique(hashes), size).astype(float)
        common, most = ours @ theirs, np.linalg.norm(ours) * np.linalg.norm(theirs)
        t = stdtrit(size - 1, 1 - _FALSE_ALARMS)
        if common - self.chance_matches * len(truth) <= most * t / np.sqrt(size - 1 + t**2):
            return 0
        return min(int(common), len(truth))


@np.errstate(over="ignore")
def _hashes(values: Iterable[np.ndarray]) -> np.ndarray:
    """In single precision, so that a spreadsheet's rounding of the last digits makes no difference."""
    cells = np.array([column.astype(np.float32) for column in islice(values, _MOST_FEATURES)])
    cells += 0  # which turns -0 into 0
    cells[~np.isfinite(cells)] = np.inf
    return pd.util.hash_pandas_object(pd.DataFrame(cells.T, copy=False), index=False).to_numpy()


def _counters(hashes: np.ndarray, size: int) -> np.ndarray:
    signs = np.where(hashes >> np.uint64(63), 1, -1)
    return np.bincount((hashes % np.uint64(size)).astype(np.intp), signs, size).astype(int)


def _digest(hashes: np.ndarray, truth: np.ndarray) -> str:
    return sha256(np.sort(hashes + truth.astype(np.uint64)).astype("<u8").tobytes()).hexdigest()[:8]
