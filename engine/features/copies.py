"""Rows that are copies of one another, told from rows that are alike by nature.

Equal rows come about by chance where their values are common, or where other rows miss them by one column. A copy is a
repeat that neither explains. The method and its error rates are in "Copied rows" in docs/methods.md.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from engine.features.design import Design

_LEAST_COPIED = 5  # different rows
_LEAST_SHARE = 0.02  # of some class's rows
# A repeat is unexplained if chance gives the row fewer twins than the first, and natural if more than the second.
_UNEXPLAINED, _NATURAL = 0.05, 0.5
# Columns depend on one another in ways that the estimate misses, so chance is allowed this many times its due.
_SLACK = 5
_ALPHA = 1e-4
_LARGEST_SHARE = 0.1  # a row that fills more of the table than this is a kind of row, such as "no activity"


def copied_rows(design: Design) -> np.ndarray | None:
    """A number for each training row, shared by its copies and counted by first appearance. None without copies."""
    truth = design.train.truth
    if design.settings.counts or design.settings.weights or design.settings.strata:  # they say what a row stands for
        return None
    keys, counts = np.zeros(len(truth), np.uint64), np.bincount(truth)
    fewest = max(_LEAST_COPIED, _LEAST_SHARE * counts[counts > 0].min())
    # One measured column usually settles it, with no hashing.
    feature = design.features[0]
    ordered = np.sort(feature.transform(design.train.table, feature.name, design.train.which)[0])
    if np.count_nonzero(~(ordered[1:] > ordered[:-1])) < fewest:
        return None
    for count, hashes in enumerate(_column_hashes(design), 1):
        keys += hashes
        if count.bit_count() == 1 and np.count_nonzero(np.diff(np.sort(keys)) == 0) < fewest:
            return None
    pattern = pd.factorize(keys)[0]
    first, sizes = np.unique(pattern, return_index=True)[1], np.bincount(pattern)
    if (repeated := sizes > 1).sum() < _LEAST_COPIED or not _is_material(truth, first, sizes - 1):
        return None
    twins = _expected_twins(design, keys[first], first, sizes)
    rare = twins < _UNEXPLAINED
    unexplained = int((rare & repeated).sum())
    if (
        unexplained < max(_LEAST_COPIED, repeated.sum() / 2)
        or pdtrc(unexplained - 1, _SLACK * twins[rare].sum() / 2) > _ALPHA
        or not _is_material(truth, first, (sizes - 1) * rare)
    ):
        return None
    copied = (twins < _NATURAL) & (sizes <= _LARGEST_SHARE * len(truth))
    return pd.factorize(np.where(copied[pattern], pattern, -1 - np.arange(len(truth))))[0] if copied.any() else None


def _column_hashes(design: Design) -> Iterator[np.ndarray]:
    """Of each feature and then the class. Their sum stands for a row, and one can be taken out of it again."""
    train = design.train
    columns = (feature.transform(train.table, feature.name, train.which)[0] for feature in design.features)
    for place, values in enumerate(columns, 1):
        bits = np.where(np.isfinite(values), values + 0.0, np.inf).view(np.uint64)
        yield pd.util.hash_array(bits ^ pd.util.hash_array(np.array([place])))
    yield pd.util.hash_array(train.truth.astype(np.uint64) + np.uint64(2**40))


def _is_material(truth: np.ndarray, first: np.ndarray, extra_rows: np.ndarray) -> bool:
    counts = np.bincount(truth)
    extra = np.bincount(truth[first], extra_rows, len(counts))
    return bool((extra >= np.maximum(_LEAST_SHARE * counts, 2)).any())


def _expected_twins(design: Design, keys: np.ndarray, first: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each different row, how many equal rows the others lead one to expect: the greatest of several estimates."""
    truth = design.train.truth[first]
    classmates = np.bincount(truth, sizes)[truth] - sizes
    if_independent, from_near_misses = classmates + 1.0, np.zeros(len(first))
    for place, hashes in enumerate(_column_hashes(design)):
        hashes = hashes[first]
        near_misses = _others_alike(keys - hashes, sizes)
        if place == len(design.features):  # equal rows of another class
            odds = np.ones(len(first))
        else:
            share = (_others_alike(hashes + truth.astype(np.uint64), sizes) + 0.5) / (classmates + 1)
            if_independent *= share
            odds = share / (1 - share)
        from_near_misses = np.maximum(from_near_misses, near_misses * odds)
    return np.maximum(if_independent, from_near_misses)


def _others_alike(keys: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """How many rows share each different row's key, without its own repeats."""
    codes = pd.factorize(keys)[0]
    return np.bincount(codes, sizes)[codes] - sizes
