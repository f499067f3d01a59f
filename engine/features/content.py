"""An order of rows that their content alone decides: not where they stand, their units, or how anything is spelled.

It is colour refinement, as in the Weisfeiler-Leman test. A value is hashed by the rows that have it and, if it is a
number, by the rows on either side of it. A row is hashed by its values, and the two steps are repeated. All sums are of
whole numbers that wrap round, so no order of adding changes them.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from engine.features.matrix import LabelledRows, blocks
from engine.threads import checkpoint

_ROUNDS = 4
# Scaled values that are closer than this differ only by rounding.
_ROUNDING = 1e-11


class _CodedColumns(NamedTuple):
    """Some columns' values, numbered in rising order from 1. A blank is 0."""

    codes: np.ndarray  # (columns, rows)
    ordered: bool

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> "_CodedColumns":
        order = np.argsort(values, axis=1)
        rising = np.take_along_axis(values, order, axis=1)
        steps, codes = np.ones(values.shape, np.int32), np.empty(values.shape, np.int32)
        steps[:, 1:] = np.diff(rising) > _ROUNDING * np.maximum(np.abs(rising[:, 1:]), 1)
        np.put_along_axis(codes, order, steps.cumsum(axis=1) * ~np.isnan(rising), axis=1)
        return cls(codes, True)

    def hashes(self, keys: np.ndarray) -> np.ndarray:
        """The sum of the hashes of each row's values."""
        sums = np.zeros((len(self.codes), int(self.codes.max()) + 1), np.uint64)
        cells = self.codes + sums.shape[1] * np.arange(len(sums))[:, None]
        np.add.at(sums.ravel(), cells.ravel(), np.tile(keys, len(sums)))
        hashes = _scrambled(sums)
        hashes[:, 0] += np.uint64(1)
        if self.ordered:  # both sides count alike, so that a column may also be reversed
            upto = sums[:, 1:].cumsum(axis=1)
            hashes[:, 1:] += _scrambled(~(upto - sums[:, 1:])) + _scrambled(~(upto[:, -1:] - upto))
        of_columns = (_scrambled(hashes) * sums).sum(axis=1, keepdims=True)
        return _scrambled(hashes + of_columns).take(cells).sum(axis=0)


def _scrambled(keys: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    keys = (keys ^ (keys >> 30)) * 0xBF58476D1CE4E5B9
    keys = (keys ^ (keys >> 27)) * 0x94D049BB133111EB
    return keys ^ (keys >> 31)


def _coded(data: LabelledRows, places: np.ndarray) -> Iterator[_CodedColumns]:
    """The features, the class, and whatever else is declared of a row."""
    rows, layout = data.rows, data.rows.layout
    numeric = np.flatnonzero(~layout.categorical)
    for block in blocks(len(numeric), 8 * len(places)):
        checkpoint()
        values = np.array([rows.matrix[start].take(places) for start in layout.starts[numeric[block]]])
        for column, j in zip(values, numeric[block].tolist(), strict=True):
            if j in layout.flags:
                column[rows.matrix[layout.flags[j]].take(places) > 0] = np.nan
        yield _CodedColumns.of_numbers(values)
    categories = np.flatnonzero(layout.categorical).tolist()
    levels = (np.arange(1.0, layout.widths[j] + 1) @ rows.values(j) for j in categories)
    labels = np.array([column[places].astype(np.int32) for column in chain(levels, [data.truth + 1])])
    yield from (_CodedColumns(labels[block], False) for block in blocks(len(labels), 8 * len(places)))
    times, weights = getattr(data.resampling, "times", None), None if data.sampling.is_frequency else data.weights
    for declared, ordered in ((data.groups, False), (times, True), (weights, True)):
        if declared is not None:
            yield _CodedColumns(1 + np.unique(declared[places], return_inverse=True)[1][None], ordered)


def content_ranks(data: LabelledRows, places: np.ndarray) -> np.ndarray:
    """The rank of each row at these places, from 0. Equal rows share one, and no other row of `data` has a say."""
    columns, keys, distinct = list(_coded(data, places)), np.ones(len(places), np.uint64), 1
    counted = data.weights is not None and data.sampling.is_frequency
    counts = data.sampling[places].weighted(keys).astype(np.uint64) if counted else keys
    for _ in range(_ROUNDS):
        checkpoint()
        keys = _scrambled(keys + sum(block.hashes(keys * counts) for block in columns))
        before, distinct = distinct, 1 + int(np.count_nonzero(np.diff(np.sort(keys))))
        # How many lines a count is spread over is no part of the content.
        if distinct == before or (distinct == len(keys) and not counted):
            break
    # In a perfectly symmetric table only spelling tells some rows apart.
    spelling = np.zeros(len(keys), np.uint64)
    for codes in (codes for block in columns for codes in block.codes) if distinct < len(keys) else ():
        spelling = _scrambled(spelling + codes.astype(np.uint64))
    order, ranks = np.lexsort((spelling, keys)), np.zeros(len(keys), np.int32)
    ranks[order[1:]] = np.cumsum((np.diff(keys[order]) | np.diff(spelling[order])) != 0)
    return ranks
