"""The terms of a tuned logistic regression, as design columns to fit and afterwards as curves and surfaces to read."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain
from typing import Self

import numpy as np

from engine.features.curves import Curve, Curves, known_sorted, normal_scores, ramps
from engine.features.matrix import DesignMatrix, LabelledRows, Layout, blocks
from engine.features.pairs import Axis, Surface, Surfaces
from engine.features.steps import Step
from engine.features.trees import TreeTerms
from engine.models.classifier import LinearClassifier
from engine.models.tuning.inner import InnerFolds, Standardiser
from engine.models.tuning.ridge import SINGLE

LINEAR, SPLINE, PAIR = range(3)
_SPARE_COLUMNS = 700


@dataclass(frozen=True, eq=False)
class SmoothAxis:
    """An axis with the prior variance of each design column's weight, up to a factor.

    A ramp's is its width in normal scores, which makes a curve a random walk: ridge then smooths it.
    """

    axis: Axis
    variances: np.ndarray

    @classmethod
    def of(cls, rows: DesignMatrix, j: int, quantiles: np.ndarray) -> Self | None:
        if (axis := Axis.of(rows, j, quantiles)) is None:
            return None
        if axis.knots is None:
            return cls(axis, np.ones(len(axis.means)))
        return cls(axis, np.diff(normal_scores(known_sorted(rows.decoded(j)), axis.knots)))

    @property
    def knots(self) -> np.ndarray:
        assert self.axis.knots is not None
        return self.axis.knots


@dataclass(frozen=True, eq=False)
class AdditiveTerms:
    """The intercept, the linear terms, the ramps of each column that bends, and the products of each pair."""

    layout: Layout
    scores: Curves | None  # if the linear terms are in normal scores
    linear: Layout
    standardiser: Standardiser
    splines: tuple[SmoothAxis, ...] = ()
    pairs: tuple[tuple[SmoothAxis, SmoothAxis], ...] = ()

    @classmethod
    def of(cls, data: LabelledRows, scores: Curves | None = None) -> Self:
        linear = scores.transform(data.rows) if scores else data.rows
        return cls(data.rows.layout, scores, linear.layout, Standardiser.of(linear, data.weights))

    @cached_property
    def sizes(self) -> np.ndarray:
        """The design columns in each term, after the intercept's column."""
        splines = (len(spline.variances) for spline in self.splines)
        pairs = (len(a.variances) * len(b.variances) for a, b in self.pairs)
        return np.append(self.linear.widths, np.array([*splines, *pairs], int))

    @property
    def kinds(self) -> np.ndarray:
        return np.repeat([LINEAR, SPLINE, PAIR], [len(self.linear.columns), len(self.splines), len(self.pairs)])

    @cached_property
    def variances(self) -> np.ndarray:
        pairs = (np.outer(a.variances, b.variances).ravel() for a, b in self.pairs)
        return np.concatenate([np.ones(self.linear.width), *(spline.variances for spline in self.splines), *pairs])

    def design_columns(self, rows: DesignMatrix, known: np.ndarray | None = None) -> np.ndarray:
        """`known` holds the first of them, if they were made before. Whatever followed those is written over.

        So a search holds its columns once, however many terms it adds. Spare room takes no memory until it is used.
        """
        size = 1 + int(self.sizes.sum())
        if known is None:
            design_columns = np.empty((size, len(rows)), SINGLE)
            design_columns[0] = 1
            linear = self.standardiser.transform(self.scores.transform(rows) if self.scores else rows)
            design_columns[1 : 1 + len(linear)] = linear.clip(-1e6, 1e6, out=linear)
        elif known.base is not None and len(known.base) >= size:
            design_columns = known.base[:size]
        else:
            design_columns = np.empty((size + _SPARE_COLUMNS, len(rows)), SINGLE)[:size]
            design_columns[: len(known)] = known
        stops = 1 + np.cumsum(self.sizes)[len(self.linear.columns) :]
        for axes, stop in zip([*zip(self.splines), *self.pairs], stops.tolist(), strict=True):
            if known is None or stop > len(known):
                first, *second = (smooth.axis.basis(rows).astype(SINGLE) for smooth in axes)
                block = (first[:, None] * second[0]).reshape(-1, len(rows)) if second else first
                design_columns[stop - len(block) : stop] = block
        return design_columns

    @cached_property
    def _scored(self) -> dict[str, Curve]:
        return {curve.column: curve for curve in self.scores.curves} if self.scores else {}

    def _linear_column(self, name: str) -> int:
        """Of a number column. Normal scores come last, in their own order."""
        if name in self._scored:
            return self.linear.width - len(self._scored) + list(self._scored).index(name)
        return int(self.linear.starts[self.linear.places[name]])

    def _split_nonlinear(self, values: np.ndarray) -> list[np.ndarray]:
        """For each spline and then each pair, its design columns of `values`."""
        return np.split(values, 1 + np.cumsum(self.sizes)[len(self.linear.columns) - 1 :])[1:-1]

    def nonlinear_deviances(
        self, coefficients: np.ndarray, design_columns: np.ndarray, curvature: np.ndarray
    ) -> np.ndarray:
        """For each curve, about how much deviance the best straight line in the column's own units would add."""
        found, row_weights = [], curvature / curvature.sum(axis=1, keepdims=True)
        for spline, rises, ramped in zip(
            self.splines, *map(self._split_nonlinear, (coefficients.T, design_columns)), strict=False
        ):
            position, gaps = 1 + self._linear_column(spline.axis.column), np.diff(spline.knots)
            both = (
                rises.T @ ramped + np.outer(coefficients[:, position], design_columns[position]),
                gaps / gaps.max() @ ramped,
            )
            heights, values = (series - (series * row_weights).sum(axis=1, keepdims=True) for series in both)
            squares, cross, spread = (curvature * [heights**2, heights * values, values**2]).sum(axis=2)
            found.append((squares - cross**2 / np.maximum(spread, 1e-300)).mean())
        return np.array(found)

    def _curve(self, spline: SmoothAxis, rises: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The knots and each class's heights of a column's linear term and ramps together."""
        name, position = spline.axis.column, self._linear_column(spline.axis.column)
        if score := self._scored.get(name):
            knots = np.union1d(spline.knots, score.knots)
            linear = np.interp(knots, score.knots, score.heights)
        else:
            knots, column = spline.knots, self.layout.column(name)
            linear = (knots - column.centre) / column.scale
        curved = rises.T @ (ramps(knots, spline.knots) - spline.axis.means[:, None])
        return knots, curved + np.outer(slopes[:, position], linear - self.standardiser.fill[position])

    def fitted(
        self, coefficients: np.ndarray, folds: InnerFolds, trees: tuple[TreeTerms, np.ndarray] | None = None
    ) -> tuple[tuple[Step, ...], LinearClassifier]:
        """Each bent column becomes one curve and each pair one surface, with weight 1, for each class but the first.

        So does each step function of `trees`, which come with the means of their columns.
        """
        coefficients = (
            coefficients.astype(float) if len(coefficients) == 1 else coefficients[1:].astype(float) - coefficients[0]
        )
        slopes = self.standardiser.unscaled(coefficients[:, 1 : 1 + self.linear.width], self.linear)
        classes, rest = folds.data.classes, self._split_nonlinear(coefficients.T)
        labels = [f" for {classes[k]}" if len(coefficients) > 1 else "" for k in folds.present[1:]]
        surfaces = [
            Surface(f"{a.axis.column} × {b.axis.column}{label}", a.axis, b.axis, table.reshape(len(a.variances), -1))
            for (a, b), block in zip(self.pairs, rest[len(self.splines) :], strict=True)
            for label, table in zip(labels, block.T, strict=True)
        ]
        curves = [
            Curve(f"{spline.axis.column} (curve{label})", spline.axis.column, knots, of_class)
            for spline, rises in zip(self.splines, rest, strict=False)
            for knots, heights in [self._curve(spline, rises, slopes)]
            for label, of_class in zip(labels, heights, strict=True)
        ]
        curved = {spline.axis.column for spline in self.splines}
        scores = [curve for name, curve in self._scored.items() if name not in curved]
        # The steps leave the untouched columns first, then step functions, surfaces, curves and other normal scores.
        after = [self._linear_column(curve.column) for curve in scores]
        before = np.setdiff1d(np.arange(self.linear.width), [*map(self._linear_column, curved), *after])
        steps: list[Step] = [trees[0]] if trees else []
        stepped, means = (len(trees[0].terms), trees[1]) if trees else (0, np.zeros(0))
        units = np.tile(np.eye(len(coefficients)), stepped + len(self.pairs) + len(self.splines))
        fill = np.concatenate([self.standardiser.fill[before], np.zeros(units.shape[1]), self.standardiser.fill[after]])
        final, intercept = np.zeros((len(classes), len(fill))), folds.zero_intercept
        final[folds.present[1:]] = np.hstack([slopes[:, before], units, slopes[:, after]])
        intercept[folds.present] = [0, *coefficients[:, 0]]
        intercept -= final @ fill
        fill[len(before) : len(before) + len(means)] = means
        steps += [Surfaces(tuple(surfaces))] if surfaces else []
        steps += [Curves((*curves, *scores))] if curves or scores else []
        return tuple(steps), LinearClassifier(fill, intercept, final)


class CompactDesign:
    """Multiplies like the design columns of a long table, in a small part of their memory and time.

    A curve or a surface is a mean of its heights at the two or four corners round a row, so only those take part.
    """

    __array_ufunc__ = None

    def __init__(self, terms: AdditiveTerms, rows: DesignMatrix) -> None:
        self.shape, linear = (1 + int(terms.sizes.sum()), len(rows)), replace(terms, splines=(), pairs=())
        self.linear = np.empty((1 + terms.linear.width, len(rows)), SINGLE)
        for block in blocks(len(rows), rows.layout.height):
            self.linear[:, block] = linear.design_columns(rows[block])
        self.of_rows = lambda places: terms.design_columns(rows[places])
        self.terms = [*zip(terms.splines), *terms.pairs]
        self.places = {smooth: smooth.axis.places(rows) for smooth in {*chain(*self.terms)}}
        # A blank's place is past the last corner, where every basis function is 0.
        bases = {smooth: np.pad(smooth.axis.corner_basis(), [(0, 0), (0, 2)]) for smooth in self.places}
        self.bases = [reduce(np.kron, map(bases.__getitem__, axes)).astype(SINGLE) for axes in self.terms]

    def __len__(self) -> int:
        return self.shape[0]

    def _corners(self, axes: tuple[SmoothAxis, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each corner's place and share, for every row."""
        corners = [(np.zeros(1, int), np.ones(1, SINGLE))]
        for smooth in axes:
            before, onward = self.places[smooth]
            is_number = smooth.axis.knots is not None
            sides = [(0, 1 - onward), (1, onward)][: 1 + is_number]
            size = len(smooth.variances) + is_number + 2
            corners = [(at * size + step + before, share * own) for at, share in corners for step, own in sides]
        return corners

    def __matmul__(self, residuals: np.ndarray) -> np.ndarray:
        products = [self.linear @ residuals]
        for axes, basis in zip(self.terms, self.bases, strict=True):
            corners, size = self._corners(axes), basis.shape[1]
            sums = [[np.bincount(at, share * line, size) for line in residuals.T] for at, share in corners]
            products.append(basis @ np.sum(sums, axis=0).T)
        return np.vstack(products, dtype=SINGLE)

    def __rmatmul__(self, coefficients: np.ndarray) -> np.ndarray:
        start = len(self.linear)
        product = coefficients[:, :start] @ self.linear
        for axes, basis in zip(self.terms, self.bases, strict=True):
            heights, start = coefficients[:, start : start + len(basis)] @ basis, start + len(basis)
            for at, share in self._corners(axes):
                product += heights.take(at, axis=1) * share
        return product
