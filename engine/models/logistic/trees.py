"""Grow a regression tree in each of several folds at once, from histograms of the log loss's derivatives."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from engine.features.sampling import Sampling
from engine.features.trees import FEWEST_ROWS, MOST_BINS
from engine.models.tuning.ridge import SINGLE, probabilities_and_losses
from engine.threads import checkpoint

# A node's value is drawn toward its parent's as if by this many average rows.
_PRIOR_ROWS = 8
# A split into two leaves must lower the deviance by about this much.
_LEAST_LAST_SPLIT = 2.0
_FARTHEST_LEAF = 4.0


class Trees(NamedTuple):
    """One for each fold, laid out as a TreeTerm's are."""

    axes: np.ndarray  # (folds, nodes)
    cuts: np.ndarray
    gains: np.ndarray  # of each split, in deviance
    leaves: np.ndarray  # (classes or 1, folds, leaves)
    reached: np.ndarray  # for each row, its place among all the folds' leaves

    def heights(self, rate: float) -> np.ndarray:
        return (rate * self.leaves).astype(SINGLE).reshape(len(self.leaves), -1).take(self.reached, axis=1)


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows of a fold that share their bins in some columns go down a tree together, so they are taken as one."""

    codes: np.ndarray  # (columns, cells); the cells that have training rows come first
    folds: np.ndarray
    counts: np.ndarray  # the observations in each of those
    of_rows: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, stack: "StackedFolds") -> Self:
        """From the bins of the stacked rows, (columns, stacked rows)."""
        if len(codes) > 3:  # few rows would share them all
            return cls(codes, stack.folds, stack.counts, np.arange(len(stack.rows)))
        keys = np.ravel_multi_index([stack.folds, *codes], [stack.folds.max() + 1, *[MOST_BINS] * len(codes)])
        of_rows = pd.factorize(keys)[0]
        rows = np.empty(of_rows.max() + 1, int)
        rows[of_rows] = np.arange(len(of_rows))
        return cls(
            codes.take(rows, axis=1), stack.folds[rows], np.bincount(of_rows[: stack.trained], stack.counts), of_rows
        )

    @cached_property
    def bins(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def _entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        columns, trained = len(self.codes), len(self.counts)
        lines = self.codes[:, :trained].astype(np.int32) * columns + np.arange(columns, dtype=np.int32)[:, None]
        return np.ones(lines.size), lines.T.ravel(), np.arange(0, lines.size + 1, columns, dtype=np.int32)

    def cumulative_histograms(self, sums: np.ndarray, node: np.ndarray, nodes: int) -> np.ndarray:
        """Of `sums`, (training cells, figures), up to each bin: shape (figures, bins times columns, nodes)."""
        (ones, lines, starts), columns = self._entries, len(self.codes)
        places = lines * nodes + node[: len(sums)].repeat(columns)
        histograms = sparse.csc_array((ones, places, starts), (self.bins * columns * nodes, len(sums))) @ sums
        by_bin = histograms.reshape(self.bins, -1)
        if by_bin.shape[1] < 256:
            by_bin.cumsum(axis=0, out=by_bin)
        else:  # several times as fast, on long lines
            for before, line in pairwise(by_bin):
                line += before
        return np.ascontiguousarray(histograms.T).reshape(sums.shape[1], -1, nodes)


@dataclass(frozen=True, eq=False)
class StackedFolds:
    """Every fold's training rows and then every fold's tested rows, each with its own fold's log-odds."""

    folds: np.ndarray
    rows: np.ndarray
    trained: int
    targets: np.ndarray  # (classes or 1, stacked rows)
    odds: np.ndarray
    weights: np.ndarray
    counts: np.ndarray  # the observations in each training row

    @classmethod
    def of(
        cls, trains: np.ndarray, tests: np.ndarray, targets: np.ndarray, odds: np.ndarray, sampling: Sampling
    ) -> Self:
        """`odds` has the shape (folds, classes or 1, rows)."""
        folds, rows = np.hstack([np.nonzero(trains), np.nonzero(tests)]).astype(np.int32)
        weights, trained = sampling[rows].weighted(np.ones(len(rows))), int(trains.sum())
        counts = weights[:trained] if sampling.is_frequency else np.ones(trained)
        stacked = np.ascontiguousarray(odds[folds, :, rows].T, SINGLE)
        return cls(folds, rows, trained, targets.take(rows, axis=1), stacked, weights, counts)

    def plus(self, heights: np.ndarray) -> Self:
        return replace(self, odds=self.odds + heights)

    @cached_property
    def _fit(self) -> tuple[np.ndarray, np.ndarray]:
        probabilities, losses = probabilities_and_losses(self.odds[None], self.targets)
        return probabilities[0], losses[0]

    @cached_property
    def loss(self) -> float:
        """Summed over the tested rows."""
        return float(self._fit[1][self.trained :] @ self.weights[self.trained :])

    @cached_property
    def residuals(self) -> np.ndarray:
        return (self.targets - self._fit[0]) * self.weights

    @property
    def curvatures(self) -> np.ndarray:
        return self._fit[0] * (1 - self._fit[0]) * self.weights

    def grow(self, cells: Cells, depth: int) -> Trees:
        """A Newton step."""
        checkpoint()
        classes, of_rows = len(self.targets), cells.of_rows[: self.trained]
        sums = np.array([np.bincount(of_rows, line[: self.trained]) for line in (*self.residuals, *self.curvatures)])
        prior = _PRIOR_ROWS * sums[classes:].sum() / cells.counts.sum() / classes + 1e-3
        figures = np.stack([*sums[:classes], sums[classes:].mean(axis=0), cells.counts], axis=1)
        axes, cuts, gains, reached = _splits(cells, figures, depth, prior)
        totals = np.array([np.bincount(reached[: len(line)], line, len(axes) << depth) for line in sums])
        leaves = _leaf_values(totals, len(axes), depth, prior)
        return Trees(axes, cuts, gains, leaves, reached.astype(np.uint16).take(cells.of_rows))


def _splits(cells: Cells, figures: np.ndarray, depth: int, prior: float) -> tuple[np.ndarray, ...]:
    """Level by level. `figures` has the training cells' residuals, curvature and count.

    The residuals of a fitted model show little in any one column, so all levels but the last split whatever they
    gain, and favour even splits, which leave the most for the levels below to find.
    """
    codes, node, columns, folds = cells.codes, cells.folds, len(cells.codes), int(cells.folds.max()) + 1
    # Of splits that divide the training rows alike, the first wins, and not the one that rounding favours.
    preference, cell = 1 - 1e-10 * np.arange(cells.bins * columns)[:, None], np.arange(len(node))
    shape = folds, 2**depth - 1
    axes, cuts, gained = np.zeros(shape, int), np.full(shape, MOST_BINS, np.uint8), np.zeros(shape)
    for level in range(depth):
        nodes, last = folds << level, level == depth - 1
        below = cells.cumulative_histograms(figures, node, nodes)
        above = below[:, -1:] - below
        gains = _scores(below, prior) + _scores(above, prior) - _scores(below[:, -1:], prior)
        allowed = np.minimum(below[-1], above[-1]) >= FEWEST_ROWS
        merits = (gains if last else (np.maximum(gains, 0) + 1e-6) * below[-1] * above[-1]) * allowed
        best, each = (merits * preference).argmax(axis=0), np.arange(nodes)
        if not (split := merits[best, each] > _LEAST_LAST_SPLIT * last).any():
            return axes, cuts, gained, node << (depth - level)
        axis, cut = best % columns * split, np.where(split, best // columns, MOST_BINS).astype(np.uint8)
        for table, found in ((axes, axis), (cuts, cut), (gained, gains[best, each] * split)):
            table[:, 2**level - 1 : 2 ** (level + 1) - 1] = found.reshape(folds, -1)
        node = 2 * node + (codes.take((axis * len(cell)).take(node) + cell) > cut.take(node))
    return axes, cuts, gained, node


def _scores(sums: np.ndarray, prior: float) -> np.ndarray:
    return np.einsum("cij,cij->ij", sums[:-2], sums[:-2]) / (sums[-2] + prior)


def _leaf_values(totals: np.ndarray, folds: int, depth: int, prior: float) -> np.ndarray:
    """From each class's residuals and then its curvatures, summed by leaf. A node starts from its parent's value."""
    classes = len(totals) // 2
    values: np.ndarray = np.zeros((classes, folds))
    for level in range(1, depth + 1):
        sums, values = totals.reshape(len(totals), folds << level, -1).sum(axis=2), values.repeat(2, axis=1)
        values += (sums[:classes] - sums[classes:] * values) / (sums[classes:] + prior)
    values = values.clip(-_FARTHEST_LEAF, _FARTHEST_LEAF).reshape(classes, folds, -1)
    return (values - values.mean(axis=0)) * (classes - 1) / classes if classes > 1 else values
