"""Steps that let two columns act together."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, product
from typing import Annotated, Any, Self

import numpy as np

from engine.errors import FourfoldError, setting
from engine.expressions.tree import Expression, by_level, coalesce, interpolated, total
from engine.features.arrays import Array, separate_lengths
from engine.features.curves import Knots, known_sorted, quantile_knots, ramps
from engine.features.matrix import Column, DesignMatrix, LabelledRows, Layout
from engine.features.steps import Step, derived, places_from, sources_of
from engine.settings import Names, Settings, Stage

PAIR = Names[tuple[str, ...]](
    (),
    "Interactions between",
    "Choose two or more columns. Each one's effect may then depend on the others, in logistic regression and LDA.",
    Stage.MODEL,
    name="pair",
    columns=True,
)
MOST_PRODUCTS = 400


def named_pairs(layout: Layout, settings: Settings) -> list[tuple[int, int]]:
    if len(settings[PAIR]) == 1:
        raise FourfoldError(f"'{settings[PAIR][0]}' needs a second column for an interaction {setting('pair')}.")
    pairs = list(combinations(sorted(places_from(layout, settings[PAIR])), 2))
    if (size := sum(layout.columns[a].width * layout.columns[b].width for a, b in pairs)) > MOST_PRODUCTS:
        raise FourfoldError(
            f"The interactions {setting('pair')} would add {size:,} terms, and the most is "
            f"{MOST_PRODUCTS}. Name fewer columns, or merge their levels {setting('merge_levels')}."
        )
    return pairs


@dataclass(frozen=True, eq=False)
class Products(Step):
    """The interaction terms of a regression: products of numbers less their `centres`, and of levels but the first."""

    key = "products"
    options = (PAIR,)
    order = 60
    pairs: tuple[tuple[str, str], ...]
    centres: dict[str, float]

    @classmethod
    def fit(cls, data: LabelledRows, settings: Settings) -> Self:
        columns, pairs = data.rows.layout.columns, named_pairs(data.rows.layout, settings)
        numbers = {j: known_sorted(data.rows.decoded(j)) for pair in pairs for j in pair if not columns[j].levels}
        centres = {columns[j].name: float(np.median(known)) if len(known) else 0.0 for j, known in numbers.items()}
        return cls(tuple((columns[a].name, columns[b].name) for a, b in pairs), centres)

    def _terms(self, layout: Layout) -> list[tuple[Column, list[tuple[Column, int]]]]:
        """Each new column, with the column and the level of both its factors."""
        terms = []
        for pair in self.pairs:
            columns = [layout.column(name) for name in pair]
            for levels in product(*(range(1, column.width) if column.levels else [0] for column in columns)):
                factors = list(zip(columns, levels, strict=True))
                name = " × ".join(
                    f"{column.name} = {column.levels[level]}" if column.levels else column.name
                    for column, level in factors
                )
                terms.append((derived(layout, name, pair, scale=columns[0].scale * columns[1].scale), factors))
        return terms

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        def factor(column: Column, level: int) -> np.ndarray:
            values = rows.decoded(rows.layout.places[column.name])
            return (
                np.where(values < 0, np.nan, values == level) if column.levels else values - self.centres[column.name]
            )

        terms = self._terms(rows.layout)
        return rows.with_columns([made for made, _ in terms], [factor(*a) * factor(*b) for _, (a, b) in terms])

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        def factor(column: Column, level: int) -> Expression:
            value = values[column.name]
            return by_level(value, np.eye(column.width)[level]) if column.levels else value - self.centres[column.name]

        return [made.capped(factor(*a) * factor(*b)) for made, (a, b) in self._terms(layout)]

    def chosen(self, layout: Layout) -> dict[str, Any]:
        return {"pairs": [[sources_of(layout.column(name))[0] for name in pair] for pair in self.pairs]}


@dataclass(frozen=True, eq=False)
class Axis:
    """A column as basis functions that average 0 in training: ramps between knots, or each level's indicator."""

    column: str
    knots: Knots | None
    means: Annotated[np.ndarray, Array(("basis",))]

    @classmethod
    def of(cls, rows: DesignMatrix, j: int, shares: np.ndarray) -> Self | None:
        """None if the column never varies."""
        column, values = rows.layout.columns[j], rows.decoded(j)
        if column.levels:
            counts = np.bincount(values[values >= 0], minlength=column.width)
            return cls(column.name, None, counts / counts.sum()) if (counts > 0).sum() > 1 else None
        known = known_sorted(values)
        knots = quantile_knots(known, shares)
        return cls(column.name, knots, ramps(known, knots).mean(axis=1)) if len(knots) > 1 else None

    def basis(self, rows: DesignMatrix) -> np.ndarray:
        """A blank is 0 in every basis function, as the average row is."""
        j = rows.layout.places[self.column]
        basis = rows.values(j).copy() if self.knots is None else ramps(rows.decoded(j), self.knots)
        basis -= self.means[:, None]
        if (blank := rows.blank(j)) is not None:
            basis[:, blank] = 0
        return basis

    def places(self, rows: DesignMatrix) -> tuple[np.ndarray, np.ndarray]:
        """Each row's level or the knot before it, and its share of the way to the next. A blank comes after all."""
        values = rows.decoded(rows.layout.places[self.column])
        if self.knots is None:
            values = np.where(values < 0, len(self.means), values)
        else:
            values = np.nan_to_num(np.interp(values, self.knots, range(len(self.knots))), nan=len(self.knots))
        return values.astype(np.int32), (values % 1).astype(np.float32)

    def corner_basis(self) -> np.ndarray:
        """The basis functions at each knot or level."""
        return (np.eye(len(self.means)) if self.knots is None else ramps(self.knots, self.knots)) - self.means[:, None]

    def expression(self, values: Mapping[str, Expression], heights: np.ndarray) -> Expression:
        """The function of the column that has these heights at its knots or levels."""
        value = values[self.column]
        return by_level(value, heights) if self.knots is None else interpolated(value, self.knots, heights)


@dataclass(frozen=True, eq=False)
class Surface:
    """The sum over the basis functions of two axes of their products times `weights`."""

    name: str
    first: Annotated[Axis, separate_lengths("n", "basis")]
    second: Annotated[Axis, separate_lengths("n", "basis")]
    weights: Annotated[np.ndarray, Array(("down", "across"))]

    def heights(self, rows: DesignMatrix) -> np.ndarray:
        return np.einsum("ij,ij->j", self.first.basis(rows), self.weights @ self.second.basis(rows))

    def corners(self) -> np.ndarray:
        """The heights where the first axis's knots or levels cross the second's."""
        return self.first.corner_basis().T @ self.weights @ self.second.corner_basis()

    def expression(self, values: Mapping[str, Expression]) -> Expression:
        """Each of the first axis's basis functions, times what the second axis makes its weight."""
        pairs = zip(self.first.corner_basis(), self.weights @ self.second.corner_basis(), strict=True)
        terms = (self.first.expression(values, own) * self.second.expression(values, other) for own, other in pairs)
        return coalesce(total(terms), 0)


@dataclass(frozen=True, eq=False)
class Surfaces(Step):
    """A column for each surface: what a pair of columns adds to their separate effects."""

    key = "surfaces"
    surfaces: tuple[Annotated[Surface, separate_lengths("down", "across")], ...]

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        columns = [derived(rows.layout, it.name, [it.first.column, it.second.column]) for it in self.surfaces]
        return rows.with_columns(columns, [surface.heights(rows) for surface in self.surfaces])

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        return [surface.expression(values) for surface in self.surfaces]
