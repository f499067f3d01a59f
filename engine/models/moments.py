"""Count, mean and scatter by class: all that LDA, QDA and naive Bayes need to know about the rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import pairwise, starmap
from operator import add

import numpy as np
from scipy import sparse

from engine.features.matrix import LabelledRows, blocks
from engine.models.algebra import product

# A variance that is this small a share of the terms it was computed from is rounding error.
CANCELLED = 1e-12
# Up to this many design columns a scatter matrix is small, however few the rows.
_FEW_LINES = 64


def held_as_rows(height: int, rows: int) -> bool:
    """Whether the rows themselves are the smaller way to hold their moments."""
    return height > max(rows, _FEW_LINES)


class Moments:
    """Shapes (K,), (K, p) and (K, p, p). Scatter is the sum of outer products about the class's own mean.

    A row of `sample_weight` w counts as w rows, so `count` is a sum of weights.
    """

    def __init__(self, count: np.ndarray, mean: np.ndarray, scatter: np.ndarray) -> None:
        self.count, self.mean, self.scatter = count, mean, scatter

    @staticmethod
    def of(
        matrix: np.ndarray, bounds: Sequence[int] | np.ndarray, sample_weight: np.ndarray | None = None
    ) -> "Moments":
        """Class k is matrix[:, bounds[k]:bounds[k + 1]]."""
        if sample_weight is None and held_as_rows(*matrix.shape):
            return RowMoments(matrix, np.arange(bounds[0], bounds[-1]), np.diff(bounds).astype(float))
        return Moments.summed(matrix, bounds, sample_weight)

    @staticmethod
    def summed(
        matrix: np.ndarray, bounds: Sequence[int] | np.ndarray, sample_weight: np.ndarray | None = None
    ) -> "Moments":
        """As `of`, always with scatter matrices. Centring first keeps the sums free of cancellation."""
        runs, height = list(starmap(slice, pairwise(bounds))), len(matrix)
        count = np.array(
            np.diff(bounds) if sample_weight is None else [sample_weight[run].sum() for run in runs], float
        )
        mean, scatter = np.zeros((len(count), height)), np.zeros((len(count), height, height))
        for k in np.flatnonzero(count).tolist():
            rows = matrix[:, runs[k]]
            mean[k] = rows.mean(axis=1) if sample_weight is None else rows @ sample_weight[runs[k]] / count[k]
            for block in blocks(bounds[k + 1], height, bounds[k]):
                deviations = matrix[:, block] - mean[k, :, None]
                if sample_weight is not None:
                    deviations *= np.sqrt(sample_weight[block])
                scatter[k] += deviations @ deviations.T
        return Moments(count, mean, scatter)

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows, by the pairwise update of Chan, Golub and LeVeque."""
        count = self.count + other.count
        share = other.count / np.where(count > 0, count, 1)
        gap = other.mean - self.mean
        scatter = ((self.count * share)[:, None] * gap)[:, :, None] * gap[:, None, :]
        scatter += self.scatter
        scatter += other.scatter
        return Moments(count, self.mean + share[:, None] * gap, scatter)

    @property
    def squares(self) -> np.ndarray:
        """The diagonal of each class's scatter."""
        return np.einsum("kii->ki", self.scatter)

    @property
    def grand_mean(self) -> np.ndarray:
        return self.count @ self.mean / self.count.sum()

    def total_scatter(self) -> np.ndarray:
        gaps = self.mean - self.grand_mean
        return self.scatter.sum(axis=0) + (gaps.T * self.count) @ gaps

    def without(self, row: np.ndarray, k: int) -> "Moments | None":
        """These moments less one row of class k, or None where that subtraction would cancel."""
        if self.count[k] <= 2:
            return None
        count, mean, scatter = self.count.copy(), self.mean.copy(), self.scatter.copy()
        gap = row - mean[k]
        count[k] -= 1
        mean[k] -= gap / count[k]
        scatter[k] -= np.outer(gap, gap) * (self.count[k] / count[k])
        return None if (np.diag(scatter[k]) < 1e-4 * self.squares[k]).any() else Moments(count, mean, scatter)

    def mapped(self, linear: np.ndarray) -> "Moments":
        """The moments of linear.T @ row. A variance that only rounding keeps from zero becomes zero."""
        scatter = np.empty((len(self.count), linear.shape[1], linear.shape[1]))
        for k, unmapped in enumerate(self.scatter):
            scatter[k] = product(linear.T, product(linear.T, unmapped).T)
        ceiling = (np.sqrt(self.squares) @ np.abs(linear)) ** 2
        varies = np.einsum("kii->ki", scatter) > CANCELLED * ceiling
        if not varies.all():
            scatter *= varies[:, :, None] & varies[:, None, :]
        return Moments(self.count, self.mean @ linear, scatter)


class RowMoments(Moments):
    """The moments of a wide table, held as references to its rows. Only `scatter` forms anything p by p.

    They describe linear.T @ matrix[:, rows], where `rows` are sorted by class and `linear` is sparse.
    """

    def __init__(
        self, matrix: np.ndarray, rows: np.ndarray, count: np.ndarray, linear: sparse.sparray | None = None
    ) -> None:
        self.matrix, self.rows, self.count, self.linear = matrix, rows, count, linear

    @property
    def truth(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.count)), self.count.astype(int))

    def values(self) -> np.ndarray:
        values = self.matrix.take(self.rows, axis=1)
        return values if self.linear is None else self.linear.T @ values

    @cached_property
    def _mean_and_squares(self) -> tuple[np.ndarray, np.ndarray]:
        deviations, mean = centred(self.values(), self.count)
        return mean, np.eye(len(self.count))[:, self.truth] @ np.square(deviations, out=deviations).T

    @cached_property
    def mean(self) -> np.ndarray:  # type: ignore[override]
        return self._mean_and_squares[0]

    @property
    def squares(self) -> np.ndarray:
        return self._mean_and_squares[1]

    @cached_property
    def scatter(self) -> np.ndarray:  # type: ignore[override]
        return self._summed(self.values()).scatter

    def _summed(self, values: np.ndarray) -> Moments:
        return Moments.summed(values, np.cumsum([0, *self.count], dtype=int))

    def __add__(self, other: Moments) -> Moments:
        if not isinstance(other, RowMoments) or other.matrix is not self.matrix:
            return super().__add__(other)
        order = np.argsort(np.concatenate([self.truth, other.truth]), kind="stable")
        return RowMoments(self.matrix, np.concatenate([self.rows, other.rows])[order], self.count + other.count)

    def without(self, row: np.ndarray, k: int) -> Moments | None:
        same = np.flatnonzero((self.matrix == row[:, None]).all(axis=0)[self.rows] & (self.truth == k))
        return RowMoments(self.matrix, np.delete(self.rows, same[0]), self.count - np.eye(len(self.count))[k])

    def mapped(self, linear: np.ndarray) -> Moments:
        if sparse.issparse(linear):
            return RowMoments(self.matrix, self.rows, self.count, linear)
        return self._summed(product(linear.T, self.values()))


def centred(values: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Subtract from each run of rows, in place, its mean. `runs` are their lengths; the means are returned too."""
    members = np.repeat(np.eye(len(runs)), runs.astype(int), axis=1)
    mean = members @ values.T / np.maximum(runs, 1)[:, None]
    for block in blocks(len(values), 8 * values.shape[1]):
        values[block] -= mean[:, block].T @ members
    return values, mean


def complements(parts: Sequence[Moments], outside: Moments | None = None) -> Iterator[Moments]:
    """For each of two or more parts, the merge of all the others. Halving takes F log F merges, and no subtraction."""
    if len(parts) == 1 and outside is not None:
        yield outside
        return
    first, second = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    for inside, others in ((first, second), (second, first)):
        yield from complements(inside, reduce(add, others) if outside is None else reduce(add, others, outside))


def class_moments(data: LabelledRows) -> Moments:
    """Of rows that are sorted by class."""
    return Moments.of(data.rows.matrix, np.searchsorted(data.truth, np.arange(len(data.classes) + 1)), data.weights)
