"""Grow a regression tree in each of several folds at once, from histograms of the log loss's derivatives."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from engine.features.sampling import Sampling
from engine.features.trees import FEWEST_ROWS, MOST_BINS
from engine.models.tuning.ridge import SINGLE, probabilities_and_losses
from engine.threads import checkpoint

# A node's value is drawn toward its parent's as if by this many average rows.
_PRIOR_ROWS = 12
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

    def grow(self, codes: np.ndarray, depth: int) -> Trees:
        """A Newton step on the columns whose bins are `codes`, (columns, stacked rows)."""
        checkpoint()
        trained = slice(self.trained)
        curvatures, residuals = self.curvatures[:, trained], self.residuals[:, trained]
        prior = _PRIOR_ROWS * curvatures.sum() / self.counts.sum() / len(curvatures) + 1e-3
        sums = np.stack([*residuals, curvatures.mean(axis=0), self.counts], axis=1)
        axes, cuts, gains, reached = _splits(codes, sums, self.folds, depth, prior)
        size = len(axes) << depth
        totals = np.array([np.bincount(reached[trained], line, size) for line in (*residuals, *curvatures)])
        return Trees(axes, cuts, gains, _leaf_values(totals, len(axes), depth, prior), reached)


def _splits(codes: np.ndarray, sums: np.ndarray, node: np.ndarray, depth: int, prior: float) -> tuple[np.ndarray, ...]:
    """Level by level, from each row's root `node`. `sums` has the training rows' residuals, curvature and count.

    The residuals of a fitted model show little in any one column, so all levels but the last split whatever they
    gain, and favour even splits, which leave the most for the levels below to find.
    """
    columns, trained, bins, folds = len(codes), len(sums), int(codes.max()) + 1, int(node.max()) + 1
    cells = (codes[:, :trained].astype(np.int32) * columns + np.arange(columns, dtype=np.int32)[:, None]).T.ravel()
    ones, starts = np.ones(len(cells)), np.arange(0, len(cells) + 1, columns, dtype=np.int32)
    # Of splits that divide the training rows alike, the first wins, and not the one that rounding favours.
    preference, row, levels = 1 - 1e-10 * np.arange(bins * columns)[:, None], np.arange(len(node)), []
    for level in range(depth):
        nodes, last = folds << level, level == depth - 1
        places = cells * nodes + node[:trained].repeat(columns)
        histograms = sparse.csc_array((ones, places, starts), (bins * columns * nodes, trained)) @ sums
        below = histograms.reshape(bins, -1)
        for at in range(1, bins):  # several times as fast as cumsum along this axis
            below[at] += below[at - 1]
        below = np.ascontiguousarray(histograms.T).reshape(-1, bins * columns, nodes)
        above = below[:, -1:] - below
        gains = _scores(below, prior) + _scores(above, prior) - _scores(below[:, -1:], prior)
        allowed = np.minimum(below[-1], above[-1]) >= FEWEST_ROWS
        merits = (gains if last else (np.maximum(gains, 0) + 1e-6) * below[-1] * above[-1]) * allowed
        best, each = (merits * preference).argmax(axis=0), np.arange(nodes)
        split = merits[best, each] > _LEAST_LAST_SPLIT * last
        axis, cut = best % columns * split, np.where(split, best // columns, MOST_BINS).astype(np.uint8)
        levels.append([it.reshape(folds, -1) for it in (axis, cut, gains[best, each] * split)])
        values = codes[0] if columns == 1 else codes.take((axis * len(row)).take(node) + row)
        node = 2 * node + (values > cut.take(node))
    return *(np.hstack(parts) for parts in zip(*levels, strict=True)), node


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
