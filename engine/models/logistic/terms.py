"""The terms of a tuned logistic regression, as lines to fit and afterwards as curves and surfaces to read."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from engine.features.curves import Curve, Curves, known_sorted, normal_scores, ramps
from engine.features.matrix import DesignMatrix, Layout, blocks
from engine.features.pairs import Axis, Surface, Surfaces
from engine.features.steps import Step
from engine.models.classifier import LinearClassifier
from engine.models.tuning.inner import InnerFolds, Standardiser
from engine.models.tuning.ridge import SINGLE

STRAIGHT, BEND, PAIR = range(3)


@dataclass(frozen=True, eq=False)
class SmoothAxis:
    """An axis with the prior variance of each line's weight, up to a factor.

    A ramp's is its width in normal scores, which makes a curve a random walk: ridge then smooths it.
    """

    axis: Axis
    variances: np.ndarray

    @classmethod
    def of(cls, rows: DesignMatrix, j: int, shares: np.ndarray) -> Self | None:
        if (axis := Axis.of(rows, j, shares)) is None:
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
    """A line of ones, the straight terms, the ramps of each column that bends, and the products of each pair."""

    layout: Layout
    scores: Curves | None  # if the straight terms are in normal scores
    straight: Layout
    standardiser: Standardiser
    bends: tuple[SmoothAxis, ...] = ()
    pairs: tuple[tuple[SmoothAxis, SmoothAxis], ...] = ()

    @classmethod
    def of(cls, rows: DesignMatrix, scores: Curves | None = None) -> Self:
        straight = scores.transform(rows) if scores else rows
        return cls(rows.layout, scores, straight.layout, Standardiser.of(straight))

    @cached_property
    def sizes(self) -> np.ndarray:
        """The lines in each term, after the line of ones."""
        bends = (len(bend.variances) for bend in self.bends)
        pairs = (len(a.variances) * len(b.variances) for a, b in self.pairs)
        return np.append(self.straight.widths, np.array([*bends, *pairs], int))

    @property
    def kinds(self) -> np.ndarray:
        return np.repeat([STRAIGHT, BEND, PAIR], [len(self.straight.columns), len(self.bends), len(self.pairs)])

    @cached_property
    def variances(self) -> np.ndarray:
        pairs = (np.outer(a.variances, b.variances).ravel() for a, b in self.pairs)
        return np.concatenate([np.ones(self.straight.width), *(bend.variances for bend in self.bends), *pairs])

    def lines(self, rows: DesignMatrix, known: np.ndarray | None = None) -> np.ndarray:
        """`known` holds the first of them, if they were made before."""
        lines = np.empty((1 + self.sizes.sum(), len(rows)), SINGLE)
        if known is None:
            lines[0] = 1
            straight = self.standardiser.lines(self.scores.transform(rows) if self.scores else rows)
            lines[1 : 1 + len(straight)] = straight.clip(-1e6, 1e6, out=straight)
        else:
            lines[: len(known)] = known
        stops = 1 + np.cumsum(self.sizes)[len(self.straight.columns) :]
        for axes, stop in zip([*zip(self.bends), *self.pairs], stops.tolist(), strict=True):
            if known is None or stop > len(known):
                first, *second = (smooth.axis.lines(rows).astype(SINGLE) for smooth in axes)
                block = (first[:, None] * second[0]).reshape(-1, len(rows)) if second else first
                lines[stop - len(block) : stop] = block
        return lines

    @cached_property
    def _scored(self) -> dict[str, Curve]:
        return {curve.column: curve for curve in self.scores.curves} if self.scores else {}

    def _straight_line(self, name: str) -> int:
        """Of a number column. Normal scores come last, in their own order."""
        if name in self._scored:
            return self.straight.width - len(self._scored) + list(self._scored).index(name)
        return int(self.straight.starts[self.straight.places[name]])

    def _after_straight(self, values: np.ndarray) -> list[np.ndarray]:
        """For each bend and then each pair, its lines of `values`."""
        return np.split(values, 1 + np.cumsum(self.sizes)[len(self.straight.columns) - 1 :])[1:-1]

    def departures(self, weights: np.ndarray, lines: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """For each curve, about how much deviance the best straight line in the column's own units would add."""
        found, shares = [], curvature / curvature.sum(axis=1, keepdims=True)
        for bend, rises, ramped in zip(self.bends, *map(self._after_straight, (weights.T, lines)), strict=False):
            line, gaps = 1 + self._straight_line(bend.axis.column), np.diff(bend.knots)
            both = rises.T @ ramped + np.outer(weights[:, line], lines[line]), gaps / gaps.max() @ ramped
            heights, values = (series - (series * shares).sum(axis=1, keepdims=True) for series in both)
            squares, cross, spread = (curvature * [heights**2, heights * values, values**2]).sum(axis=2)
            found.append((squares - cross**2 / np.maximum(spread, 1e-300)).mean())
        return np.array(found)

    def _curve(self, bend: SmoothAxis, rises: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The knots and each class's heights of a column's straight term and ramps together."""
        name, line = bend.axis.column, self._straight_line(bend.axis.column)
        if score := self._scored.get(name):
            knots = np.union1d(bend.knots, score.knots)
            straight = np.interp(knots, score.knots, score.heights)
        else:
            knots, column = bend.knots, self.layout.column(name)
            straight = (knots - column.centre) / column.scale
        bent = rises.T @ (ramps(knots, bend.knots) - bend.axis.means[:, None])
        return knots, bent + np.outer(slopes[:, line], straight - self.standardiser.fill[line])

    def fitted(self, weights: np.ndarray, folds: InnerFolds) -> tuple[tuple[Step, ...], LinearClassifier]:
        """Each bent column becomes one curve and each pair one surface, with weight 1, for each class but the first."""
        weights = weights.astype(float) if len(weights) == 1 else weights[1:].astype(float) - weights[0]
        slopes = self.standardiser.unscaled(weights[:, 1 : 1 + self.straight.width], self.straight)
        classes, rest = folds.data.classes, self._after_straight(weights.T)
        labels = [f" for {classes[k]}" if len(weights) > 1 else "" for k in folds.present[1:]]
        surfaces = [
            Surface(f"{a.axis.column} × {b.axis.column}{label}", a.axis, b.axis, table.reshape(len(a.variances), -1))
            for (a, b), block in zip(self.pairs, rest[len(self.bends) :], strict=True)
            for label, table in zip(labels, block.T, strict=True)
        ]
        curves = [
            Curve(f"{bend.axis.column} (curve{label})", bend.axis.column, knots, line)
            for bend, rises in zip(self.bends, rest, strict=False)
            for knots, heights in [self._curve(bend, rises, slopes)]
            for label, line in zip(labels, heights, strict=True)
        ]
        bent = {bend.axis.column for bend in self.bends}
        scores = [curve for name, curve in self._scored.items() if name not in bent]
        # The steps leave the untouched columns first, then the surfaces, the curves and the other normal scores.
        after = [self._straight_line(curve.column) for curve in scores]
        before = np.setdiff1d(np.arange(self.straight.width), [*map(self._straight_line, bent), *after])
        units = np.tile(np.eye(len(weights)), len(self.pairs) + len(self.bends))
        fill = np.concatenate([self.standardiser.fill[before], np.zeros(units.shape[1]), self.standardiser.fill[after]])
        final, intercept = np.zeros((len(classes), len(fill))), folds.even_intercept
        final[folds.present[1:]] = np.hstack([slopes[:, before], units, slopes[:, after]])
        intercept[folds.present] = [0, *weights[:, 0]]
        steps: list[Step] = [Surfaces(tuple(surfaces))] if surfaces else []
        steps += [Curves((*curves, *scores))] if curves or scores else []
        return tuple(steps), LinearClassifier(fill, intercept - final @ fill, final)


class StreamedLines:
    """The lines of more rows than memory should hold at once. Each product makes them again, a block at a time."""

    __array_ufunc__ = None

    def __init__(self, terms: AdditiveTerms, rows: DesignMatrix) -> None:
        self.terms, self.rows, self.shape = terms, rows, (1 + int(terms.sizes.sum()), len(rows))

    def __len__(self) -> int:
        return self.shape[0]

    def _blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        return ((block, self.terms.lines(self.rows[block])) for block in blocks(len(self.rows), len(self) // 16))

    def __matmul__(self, residuals: np.ndarray) -> np.ndarray:
        return np.sum([lines @ residuals[block] for block, lines in self._blocks()], axis=0)

    def __rmatmul__(self, weights: np.ndarray) -> np.ndarray:
        return np.hstack([weights @ lines for _, lines in self._blocks()])
