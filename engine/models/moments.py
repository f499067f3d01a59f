"""Count, mean and scatter by class: all that LDA, QDA and naive Bayes need to know about the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from engine.features.matrix import LabelledRows, blocks
from engine.models.algebra import product

# A variance that is this small a share of the terms it was computed from is rounding error.
CANCELLED = 1e-12


@dataclass(frozen=True, eq=False)
class Moments:
    """Shapes (K,), (K, p) and (K, p, p). Scatter is the sum of outer products about the class's own mean."""

    count: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, bounds: Sequence[int] | np.ndarray) -> "Moments":
        """Class k is matrix[:, bounds[k]:bounds[k + 1]]. Centring first keeps the sums free of cancellation."""
        count = np.diff(bounds).astype(float)
        height = len(matrix)
        mean, scatter = np.zeros((len(count), height)), np.zeros((len(count), height, height))
        for k in np.flatnonzero(count).tolist():
            mean[k] = matrix[:, bounds[k] : bounds[k + 1]].mean(axis=1)
            for block in blocks(bounds[k + 1], height, bounds[k]):
                centred = matrix[:, block] - mean[k, :, None]
                scatter[k] += centred @ centred.T
        return cls(count, mean, scatter)

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows, by the pairwise update of Chan, Golub and LeVeque."""
        count = self.count + other.count
        share = other.count / np.maximum(count, 1)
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
        for k, own in enumerate(self.scatter):
            scatter[k] = product(linear.T, product(linear.T, own).T)
        ceiling = (np.sqrt(self.squares) @ np.abs(linear)) ** 2
        varies = np.einsum("kii->ki", scatter) > CANCELLED * ceiling
        if not varies.all():
            scatter *= varies[:, :, None] & varies[:, None, :]
        return Moments(self.count, self.mean @ linear, scatter)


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
    return Moments.of(data.rows.matrix, np.searchsorted(data.truth, np.arange(len(data.classes) + 1)))
