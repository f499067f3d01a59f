"""A fitted classifier gives log scores. One softmax turns any of them into probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from engine.errors import Note
from engine.expressions.tree import Expression, by_level, constant, square, total
from engine.features.arrays import Array
from engine.features.matrix import DesignMatrix, Layout, LinearForms, block_pairs, blocks
from engine.models.training import on_design_columns


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Log probabilities from log scores of shape (K, rows), exact however near to 0 or 1 they are."""
    shifted = scores - scores.max(axis=0)
    if len(scores) == 2:
        shifted -= np.log1p(np.exp(shifted.sum(axis=0)))
        return shifted
    others = np.exp(shifted)
    top = shifted == 0
    others -= top
    shifted -= np.log1p(others.sum(axis=0) + (top.sum(axis=0) - 1))
    return shifted


def softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(axis=0))
    weights /= weights.sum(axis=0)
    return weights


def likeliest(log_posterior: np.ndarray) -> np.ndarray:
    """argmax over the classes. Counting those before the greatest is several times as quick with many rows."""
    top, before, count = log_posterior.max(axis=0), np.True_, np.zeros(log_posterior.shape[1], np.int16)
    for of_class in log_posterior[:-1]:
        count += (before := before & (of_class < top))
    return count


def log_odds(log_posterior: np.ndarray, k: int) -> np.ndarray:
    """The log-odds of class k against all the others, which ranks rows whose probabilities have rounded to 0 or 1."""
    chosen = log_posterior[k]
    if len(log_posterior) == 2:
        return chosen - log_posterior[1 - k]
    with np.errstate(divide="ignore"):
        rest = np.log(1 - np.exp(chosen))
    certain = np.flatnonzero(chosen > -1e-3)  # where 1 - p has lost digits that the other classes' logs still hold
    rest[certain] = np.logaddexp.reduce(np.delete(log_posterior[:, certain], k, axis=0), axis=0)
    return chosen - rest


@dataclass(frozen=True, eq=False)
class FittedClassifier(ABC):
    """Its fields are what a saved model stores. In their shapes, K counts the classes and width the design columns."""

    fill: Annotated[np.ndarray, Array(("width",))]  # the average training row, which also stands in for blanks
    intercept: Annotated[np.ndarray, Array(("K",), logarithm=True)]  # minus infinity for a class with no training rows
    notes: Annotated[tuple[Note, ...], Field(exclude=True)] = field(default=(), kw_only=True)

    blank_remedy: ClassVar[str] = "The training average stands in."

    @abstractmethod
    def scores(self, rows: DesignMatrix) -> np.ndarray:
        """Log scores, shape (K, rows). Only their differences between classes have meaning."""

    @abstractmethod
    def contributions(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """These classes' scores of the average training row, and what each column adds: (classes, columns, rows)."""

    def score_expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        """Each class's score, give or take a part that all share. `values` are as `Step.expressions` takes them.

        The score of a class with no training rows is never used.
        """
        raise NotImplementedError

    def check(self, layout: Layout) -> None:  # noqa: B027
        """Raise ValueError if a classifier read from a file cannot belong to these columns, though its shapes fit."""

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray) and name != "fill"}

    @property
    def stored_numbers(self) -> int:
        return sum(array.size for array in self.arrays.values())


def by_column(parts: np.ndarray, layout: Layout) -> np.ndarray:
    """Add up the design columns of each column, on the middle axis."""
    return np.add.reduceat(parts, layout.starts, axis=1)


@dataclass(frozen=True, eq=False)
class LinearClassifier(FittedClassifier):
    """score_k = intercept_k + weights_k'x"""

    weights: Annotated[np.ndarray, Array(("K", "width"))]

    def scores(self, rows: DesignMatrix) -> np.ndarray:
        return on_design_columns(self.weights.T, self.fill, rows.layout).T @ rows.matrix + self.intercept[:, None]

    def contributions(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        weights, gaps = self.weights[classes], rows.filled(self.fill) - self.fill[:, None]
        return self.intercept[classes] + weights @ self.fill, by_column(weights[:, :, None] * gaps, rows.layout)

    def score_expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        linear = LinearForms(layout, values, self.fill)
        if len(self.intercept) == 2 and np.isfinite(self.intercept).all():
            return [constant(0), linear(self.weights[1] - self.weights[0], self.intercept[1] - self.intercept[0])]
        return list(map(linear, self.weights, self.intercept))


def _shared_axes(maps: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Two classes' distances are weighted sums of the same squares (the CS decomposition), which halves the work.

    With more classes, or too few rows to repay finding those, it is every class's own axes, and no weights.
    """
    classes, rank, size = maps.shape
    stacked = maps.reshape(classes * rank, size)
    if classes != 2 or rows < 100 * size:
        return stacked, None
    orthonormal, triangle = np.linalg.qr(stacked)
    shares, turn = np.linalg.eigh(orthonormal[:rank].T @ orthonormal[:rank])
    return turn.T @ triangle, np.array([shares, 1 - shares])


@dataclass(frozen=True, eq=False)
class QuadraticClassifier(FittedClassifier):
    """score_k = intercept_k - |whitening_k x - centre_k|^2 / 2"""

    whitening: Annotated[np.ndarray, Array(("K", "rank", "width"))]
    centre: Annotated[np.ndarray, Array(("K", "rank"))]

    def scores(self, rows: DesignMatrix) -> np.ndarray:
        distances = np.empty((len(self.centre), len(rows)))
        # The intercept's column takes the centre.
        maps = np.concatenate([self.whitening, -self.centre[:, :, None]], axis=2)
        axes, weights = _shared_axes(maps, len(rows))
        for block in blocks(len(rows), 2 * (rows.layout.height + len(axes))):
            design_columns = rows.matrix[:, block]
            if rows.layout.with_blanks:
                design_columns = np.vstack([rows[block].filled(self.fill), design_columns[-1]])
            gaps = axes @ design_columns
            if weights is None:
                gaps = gaps.reshape(*maps.shape[:2], gaps.shape[1])
                np.einsum("kij,kij->kj", gaps, gaps, out=distances[:, block])
            else:
                distances[:, block] = weights @ np.square(gaps, out=gaps)
        return self.intercept[:, None] - distances / 2

    def contributions(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """A quadratic changes by the gap times its slope halfway, which gives columns half their cross term each."""
        whitening, gaps = self.whitening[classes], rows.filled(self.fill) - self.fill[:, None]
        start = whitening @ self.fill - self.centre[classes]
        slopes = -whitening.mT @ (start[:, :, None] + whitening @ gaps / 2)
        return self.intercept[classes] - np.square(start).sum(axis=1) / 2, by_column(slopes * gaps, rows.layout)

    def score_expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        """Rotating the squares to a triangle leaves their sum alone, and halves their terms."""
        linear, scores = LinearForms(layout, values, self.fill), []
        for intercept, whitening, centre in zip(self.intercept, self.whitening, self.centre, strict=True):
            triangle = np.linalg.qr(np.column_stack([whitening[:, ::-1], -centre])).R[::-1]
            scores.append(total([intercept, *(-0.5 * square(linear(row[-2::-1], row[-1])) for row in triangle)]))
        return scores


@dataclass(frozen=True, eq=False)
class LowRankQuadraticClassifier(FittedClassifier):
    """A quadratic classifier of many columns, whose size grows only in step with them.

    score_k = intercept_k - (d'u - v' correction_k v) / 2, where d = x - mean_k, u = precision_k d and v = axes u.
    A precision relates only the design columns of one column, and is held as those square blocks, one after another.
    """

    mean: Annotated[np.ndarray, Array(("K", "width"))]
    precision: Annotated[np.ndarray, Array(("K", "entries"))]
    axes: Annotated[np.ndarray, Array(("rank", "width"))]
    correction: Annotated[np.ndarray, Array(("K", "rank", "rank"))]
    kind: Literal["low_rank_quadratic"] = "low_rank_quadratic"

    def precisions(self, layout: Layout) -> list[sparse.csr_array]:
        bounds = np.append(0, np.cumsum(layout.widths[layout.owner]))
        return [sparse.csr_array((entries, block_pairs(layout.widths)[1], bounds)) for entries in self.precision]

    def scores(self, rows: DesignMatrix) -> np.ndarray:
        distances, precisions = np.empty((len(self.mean), len(rows))), self.precisions(rows.layout)
        for block in blocks(len(rows), rows.layout.height):
            values = rows[block].filled(self.fill)
            for k, precision in enumerate(precisions):
                gaps = values - self.mean[k, :, None]
                weighted = precision @ gaps
                along = self.axes @ weighted
                distances[k, block] = np.einsum("ij,ij->j", gaps, weighted)
                distances[k, block] -= np.einsum("ij,ij->j", along, self.correction[k] @ along)
        return self.intercept[:, None] - distances / 2

    def contributions(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """As a QuadraticClassifier's."""
        gaps, precisions = rows.filled(self.fill) - self.fill[:, None], self.precisions(rows.layout)

        def slopes(k: int, offsets: np.ndarray) -> np.ndarray:
            weighted = precisions[k] @ offsets
            return precisions[k] @ (self.axes.T @ (self.correction[k] @ (self.axes @ weighted))) - weighted

        starts = self.fill - self.mean
        average = self.intercept[classes] + [starts[k] @ slopes(k, starts[k]) / 2 for k in classes]
        parts = np.array([slopes(k, starts[k, :, None] + gaps / 2) * gaps for k in classes])
        return average, by_column(parts, rows.layout)

    def score_expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        """A square for each number column and each axis of the correction, and a table for each category."""
        linear, scores = LinearForms(layout, values, self.fill), []
        for k, precision in enumerate(self.precisions(layout)):
            terms, mean = [constant(self.intercept[k])], self.mean[k]
            for column, span, value in zip(layout.columns, layout.spans, linear.values, strict=True):
                block = precision[span, span].toarray()
                if column.levels:
                    gaps = np.vstack([np.eye(column.width), self.fill[span]]) - mean[span]
                    *levels, blank = -0.5 * np.einsum("ij,ij->i", gaps @ block, gaps)
                    terms.append(by_level(value, levels, blank))
                else:
                    gap = value - (column.centre - column.origin + column.scale * mean[span.start])
                    terms.append(-0.5 * block.item() * square(gap / column.scale))
            strengths, turn = np.linalg.eigh(self.correction[k])
            for strength, weights in zip(strengths, turn.T @ self.axes @ precision, strict=True):
                terms.append(0.5 * strength * square(linear(weights, -weights @ mean)))
            scores.append(total(terms))
        return scores

    def check(self, layout: Layout) -> None:
        if self.precision.shape[1] != (layout.widths**2).sum():
            raise ValueError("should have a 'precision' that suits the features")
