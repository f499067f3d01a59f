"""Steps that bend a number column: into curves, normal scores, straight pieces or bins."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from math import ceil, copysign, isfinite, log2
from typing import Annotated, Any, Self

import numpy as np
from scipy.special import ndtri

from engine.expressions.tree import Expression, apply, binned, interpolated
from engine.features.arrays import Array, separate_lengths
from engine.features.matrix import Column, DesignMatrix, LabelledRows, Layout, encode
from engine.features.steps import Step, derived, places_from
from engine.settings import Names, Settings, Stage

CURVES = Names[tuple[str, ...]](
    (),
    "Fit a curve to",
    "Lets these numeric columns have a curved effect, in logistic regression and LDA.",
    Stage.MODEL,
    name="curves",
    columns=True,
)
Knots = Annotated[np.ndarray, Array(("n",), ascending=True)]


def known_sorted(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return ordered[: np.searchsorted(ordered, np.nan)]


@lru_cache(maxsize=64)
def shares_with_tails(pieces: int) -> np.ndarray:
    """Even shares from 0 to 1, and more in the tails, where a skewed column's values spread out."""
    tails = np.array([0.15, 0.5]) / pieces
    return np.sort([*np.linspace(0, 1, pieces + 1), *tails, *(1 - tails)])


def quantile_knots(ordered: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The sorted values at these shares, less those that differ only by rounding."""
    if not len(ordered):
        return ordered
    knots = ordered[np.rint(shares * (len(ordered) - 1)).astype(int)]
    knots = knots[np.concatenate([[True], knots[1:] - knots[:-1] > 1e-13 * np.abs(knots[1:])])]
    return ends_moved_outward(knots, ordered)


def ends_moved_outward(knots: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Knots are saved and printed, so none may be an extreme value that only a few people have.

    Such an end's distance from the next knot is rounded up, by at most a fifth. It is measured in interquartile ranges
    of the distinct values and not in decimals, so that units change no fit.
    """
    distinct = ordered[1:][ordered[1:] > ordered[:-1]]
    if len(knots) < 2 or len(distinct) < 4:
        return knots
    unit, moved = distinct.item(3 * len(distinct) // 4) / 2 - distinct.item(len(distinct) // 4) / 2, knots.copy()
    for end, inner, fifth in ((0, 1, 4), (-1, -2, -5)):
        if knots.item(end) == ordered.item(end) != ordered.item(fifth):
            gap = knots.item(end) - knots.item(inner)
            with suppress(ArithmeticError, ValueError):  # at the limits of floating point
                outer = knots.item(inner) + copysign(unit * 2 ** (ceil(4 * log2(abs(gap) / unit) + 0.1) / 4), gap)
                moved[end] = outer if isfinite(outer) else knots[end]
    return moved


def normal_scores(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The normal quantile of each value's middle rank among the sorted values."""
    return ndtri((ordered.searchsorted(values) + ordered.searchsorted(values, "right") + 1) / (2 * len(ordered) + 2))


def ramps(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A design column for each gap between knots, which rises from 0 to 1 across it. A blank stays NaN."""
    basis = values - knots[:-1, None]
    with np.errstate(over="ignore"):
        basis /= (knots[1:] - knots[:-1])[:, None]
    return basis.clip(0, 1, out=basis)


@dataclass(frozen=True, eq=False)
class Curve:
    """Straight between its knots and level beyond them. It makes the column `name` of the column `column`."""

    name: str
    column: str
    knots: Knots
    heights: Annotated[np.ndarray, Array(("n",))]


def _interpolate(lines: Sequence[np.ndarray], curves: Sequence[Curve]) -> None:
    """In place, for equal lines and curves with the same knots, which are then searched once."""
    knots = curves[0].knots
    if len(curves) == 1 or len(knots) == 1:
        for line, curve in zip(lines, curves, strict=True):
            line[:] = np.interp(line, knots, curve.heights)
        return
    places = np.interp(lines[0], knots, np.arange(len(knots)))
    before = np.fmin(places, len(knots) - 2).astype(int)
    onward = places - before
    for line, curve in zip(lines, curves, strict=True):
        line[:] = curve.heights.take(before) + np.diff(curve.heights).take(before) * onward


@dataclass(frozen=True, eq=False)
class Curves(Step):
    """The curves take the place of the columns that they are curves of."""

    key = "curves"
    curves: tuple[Annotated[Curve, separate_lengths("n")], ...]

    @classmethod
    def to_normal_scores(cls, rows: DesignMatrix, pieces: int) -> Self:
        curves = []
        for j, column in enumerate(rows.layout.columns):
            if not column.levels:
                ordered = known_sorted(rows.decoded(j))
                if len(knots := quantile_knots(ordered, shares_with_tails(pieces))) > 1:
                    name = f"{column.name} (normal score)"
                    curves.append(Curve(name, column.name, knots, normal_scores(ordered, knots)))
        return cls(tuple(curves))

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        places = [rows.layout.places[curve.column] for curve in self.curves]
        values = list(rows.decoded_numbers(places))
        for _, run in groupby(zip(values, self.curves, strict=True), lambda it: (it[1].column, it[1].knots.tobytes())):
            _interpolate(*zip(*run, strict=True))
        columns = [derived(rows.layout, curve.name, [curve.column]) for curve in self.curves]
        return rows.with_columns(columns, values, set(places))

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        return [interpolated(values[curve.column], curve.knots, curve.heights) for curve in self.curves]


@dataclass(frozen=True, eq=False)
class Splines(Step):
    """A linear spline: beside a column, how far it lies above each of its quartiles, so that its slope can change."""

    key = "splines"
    options = (CURVES,)
    order = 70
    knots: dict[str, Annotated[Knots, separate_lengths("n")]]

    @classmethod
    def fit(cls, data: LabelledRows, settings: Settings) -> Self:
        layout, knots = data.rows.layout, dict[str, np.ndarray]()
        for j in places_from(layout, settings[CURVES]):
            if not layout.columns[j].levels:
                inside = quantile_knots(known_sorted(data.rows.decoded(j)), np.linspace(0, 1, 5))[1:-1]
                knots |= {layout.columns[j].name: inside} if len(inside) else {}
        return cls(knots)

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        layout, columns, values = rows.layout, list[Column](), list[np.ndarray]()
        for name, knots in self.knots.items():
            scale = layout.column(name).scale
            columns += [derived(layout, f"{name} above {label}", [name], scale=scale) for label in _labels(knots)]
            values.extend(np.maximum(rows.decoded(layout.places[name]) - knots[:, None], 0))
        return rows.with_columns(columns, values)

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        return [apply("greatest", values[name] - knot, 0) for name, knots in self.knots.items() for knot in knots]

    def chosen(self, layout: Layout) -> dict[str, Any]:
        return {"curves": list(self.knots)}


@dataclass(frozen=True, eq=False)
class QuantileBins(Step):
    """Number columns as categories. A value at an edge falls in the bin above."""

    key = "quantile_bins"
    edges: dict[str, Annotated[Knots, separate_lengths("n")]]

    @classmethod
    def of(cls, rows: DesignMatrix, places: list[int], bins: int) -> Self:
        """Edges lie halfway between training values, so that rounding moves no row. A common value gets its own bin."""
        edges = {}
        for j in places:
            ordered = known_sorted(rows.decoded(j))
            gaps = np.flatnonzero(ordered[1:] - ordered[:-1] > 1e-13 * np.abs(ordered[1:]))
            if len(gaps):
                wanted = np.arange(1, bins) * len(ordered) / bins - 0.5
                after = gaps.searchsorted(wanted - 0.5).clip(max=len(gaps) - 1)
                before = (after - 1).clip(min=0)
                common = gaps[after] - gaps[before] > len(ordered) / bins
                cuts = gaps[np.union1d(after, before[common])]
                edges[rows.layout.columns[j].name] = ordered[cuts] / 2 + ordered[cuts + 1] / 2
        return cls(edges)

    @cached_property
    def _levels(self) -> dict[str, tuple[str, ...]]:
        return {
            name: (f"below {labels[0]}", *(f"{low} to {high}" for low, high in pairwise(labels)), f"from {labels[-1]}")
            for name, labels in zip(self.edges, map(_labels, self.edges.values()), strict=True)
        }

    def codes(self, rows: DesignMatrix, name: str) -> np.ndarray:
        values = rows.decoded(rows.layout.places[name])
        return np.where(np.isnan(values), -1, self.edges[name].searchsorted(values, "right"))

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        columns = [derived(rows.layout, f"{name} (binned)", [name], levels) for name, levels in self._levels.items()]
        places = {rows.layout.places[name] for name in self.edges}
        return rows.with_columns(columns, [self.codes(rows, name) for name in self.edges], places)

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        """An edge is written without the last digits' noise, and a value right on it goes where `codes` sends it."""
        made = []
        for name, edges in self.edges.items():
            column = layout.column(name)
            decimals = 14 - np.log10(np.abs(edges) + abs(column.centre) + column.scale).astype(int)
            cuts = np.array(list(map(round, edges.tolist(), decimals.tolist())))
            below = encode([column], [cuts]).decoded(0) < edges
            made.append(binned(values[name], cuts, range(len(cuts) + 1), right=below))
        return made


def _labels(cuts: np.ndarray) -> list[str]:
    """With the fewest digits, from three, that tell them apart, and no exponent."""
    for digits in range(3, 18):
        labels = [np.format_float_positional(cut, digits, fractional=False, trim="-") for cut in cuts.tolist()]
        if len(set(labels)) == len(labels):
            break
    return labels
