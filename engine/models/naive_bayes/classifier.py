"""A fitted naive Bayes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from engine.expressions.tree import Expression, apply, by_level, case, coalesce, named, total
from engine.features.arrays import Array, separate_lengths
from engine.features.matrix import DesignMatrix, Layout, blocks
from engine.models.classifier import FittedClassifier, by_column
from engine.models.naive_bayes.densities import Density, Gaussian, Levels

# Multiplying out a square loses few digits to cancellation while the squared mean is under this many variances.
_SAFE_TO_EXPAND = 1e4


class _Polynomials(NamedTuple):
    """Most terms are quadratic in the design columns, which matrix products add up far faster than `term` does."""

    squared: np.ndarray  # (K, width)
    linear: np.ndarray  # (K, width)
    constants: np.ndarray  # (K, columns)
    others: list[int]  # the columns whose terms are not


@dataclass(frozen=True, eq=False)
class Dependency:
    """What two categorical columns add to each class's score, beyond their own terms, unless either is blank."""

    column: NonNegativeInt
    parent: NonNegativeInt
    # How many neighbouring levels of each share a cell of the table.
    column_span: PositiveInt
    parent_span: PositiveInt
    table: Annotated[np.ndarray, Array(("K", "down", "across"))]

    def reversed(self) -> "Dependency":
        return Dependency(self.parent, self.column, self.parent_span, self.column_span, self.table.mT)

    def by_levels(self, layout: Layout) -> np.ndarray:
        """Of shape (K, the column's levels, the parent's levels)."""
        down, across = (np.arange(layout.widths[j]) for j in (self.column, self.parent))
        return self.table[:, down[:, None] // self.column_span, across // self.parent_span]

    def term(self, rows: DesignMatrix) -> np.ndarray:
        down, across = rows.decoded(self.column), rows.decoded(self.parent)
        return self.by_levels(rows.layout)[:, down, across] * ((down >= 0) & (across >= 0))

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        """The first class's is 0, and the others' are set against it."""

        def cell(j: int, span: int) -> Expression:
            column = layout.columns[j]
            merged = by_level(values[column.name], np.arange(column.width) // span)
            return values[column.name] if span == 1 else named(f"{column.name}, {span} at a time", merged)

        down, across = cell(self.column, self.column_span), cell(self.parent, self.parent_span)
        return [
            case(((apply("=", across, at), by_level(down, line, 0)) for at, line in enumerate(lines) if line.any()), 0)
            for lines in (self.table - self.table[0]).mT
        ]

    def check(self, layout: Layout) -> None:
        ends = (self.column, self.column_span), (self.parent, self.parent_span)
        sizes = [-(-len(layout.columns[j].levels) // span) if j < len(layout.columns) else 0 for j, span in ends]
        if list(self.table.shape[1:]) != sizes or self.column == self.parent:
            raise ValueError("should have 'dependencies' that suit the features")


@dataclass(frozen=True, eq=False)
class NaiveBayesClassifier(FittedClassifier):
    """score_k = intercept_k + the sum of the log densities of the columns that are not blank + any dependencies"""

    densities: list[Density | None]  # for each column; one that is constant in training has none
    dependencies: tuple[Annotated[Dependency, separate_lengths("down", "across")], ...] = ()

    blank_remedy: ClassVar[str] = "Naive Bayes skips a blank."

    @cached_property
    def used(self) -> dict[int, Density]:
        return {column: density for column, density in enumerate(self.densities) if density is not None}

    @property
    def stored_numbers(self) -> int:
        return super().stored_numbers + sum(dependency.table.size for dependency in self.dependencies)

    def term(self, rows: DesignMatrix, column: int) -> np.ndarray:
        """One column's part of the scores, shape (K, rows)."""
        term = self.used[column].log_density(rows.values(column))
        if (blank := rows.blank(column)) is not None:
            term[:, blank] = 0
        return term

    def _polynomials(self, layout: Layout) -> _Polynomials:
        squared, linear = np.zeros((2, len(self.intercept), layout.width))
        constants, others, gaussians = np.zeros((len(self.intercept), len(layout.columns))), [], {}
        for column, density in self.used.items():
            if isinstance(density, Gaussian):
                gaussians[column] = density
            elif isinstance(density, Levels):
                linear[:, layout.spans[column]] = density.log_share
            else:
                others.append(column)
        if gaussians:
            columns = np.array(list(gaussians))
            means = np.array([density.mean for density in gaussians.values()]).T
            variances = np.array([density.variance for density in gaussians.values()]).T
            safe = (means**2 < _SAFE_TO_EXPAND * variances).all(axis=0)
            others += columns[~safe].tolist()
            columns, means, variances = columns[safe], means[:, safe], variances[:, safe]
            squared[:, layout.starts[columns]], linear[:, layout.starts[columns]] = -0.5 / variances, means / variances
            constants[:, columns] = -0.5 * (means**2 / variances + np.log(2 * np.pi * variances))
        return _Polynomials(squared, linear, constants, others)

    def scores(self, rows: DesignMatrix) -> np.ndarray:
        layout = rows.layout
        squared, linear, constants, others = self._polynomials(layout)
        # A blank's flag takes its column's constant off again.
        linear = np.column_stack([linear, -constants[:, list(layout.with_blanks)], constants.sum(axis=1)])
        scores = np.empty((len(self.intercept), len(rows)))
        for block in blocks(len(rows), layout.height):
            design_columns = rows.matrix[:, block]
            scores[:, block] = squared @ np.square(design_columns[: layout.width]) + linear @ design_columns
        for column in others:
            scores += self.term(rows, column)
        for dependency in self.dependencies:
            scores += dependency.term(rows)
        return scores + self.intercept[:, None]

    def contributions(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        layout = rows.layout
        *coefficients, others = self._polynomials(layout)
        squared, linear, constants = (array[classes, :, None] for array in coefficients)
        values = np.column_stack([self.fill, rows.matrix[: layout.width]])  # the average row comes first
        terms = by_column((squared * values + linear) * values, layout) + constants
        terms[:, list(layout.with_blanks), 1:] *= 1 - rows.matrix[layout.width : -1]
        for column in others:
            terms[:, column, :1] = self.used[column].log_density(self.fill[layout.spans[column], None])[classes]
            terms[:, column, 1:] = self.term(rows, column)[classes]
        for link in self.dependencies:
            # Each column gets the mean of what it adds before the other is known and after, as Shapley's value does.
            table, down, across = link.by_levels(layout)[classes], layout.spans[link.column], layout.spans[link.parent]
            of_column, of_parent = table @ self.fill[across] @ values[down], self.fill[down] @ table @ values[across]
            both = np.column_stack([of_column[:, 0], link.term(rows)[classes]])
            terms[:, link.column] += (both + of_column - of_parent) / 2
            terms[:, link.parent] += (both + of_parent - of_column) / 2
        return self.intercept[classes] + terms[:, :, 0].sum(axis=1), terms[:, :, 1:] - terms[:, :, :1]

    def score_expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        columns = ((density, layout.columns[j]) for j, density in self.used.items())
        terms = [density.expressions(column, values[column.name]) for density, column in columns]
        terms += [dependency.expressions(layout, values) for dependency in self.dependencies]
        return [total([prior, *(coalesce(term[k], 0) for term in terms)]) for k, prior in enumerate(self.intercept)]

    def check(self, layout: Layout) -> None:
        if len(self.densities) != len(layout.columns):
            raise ValueError("should have an entry in 'densities' for each feature")
        for dependency in self.dependencies:
            dependency.check(layout)
        for j, density in self.used.items():
            if len(layout.columns[j].levels) != (density.log_share.shape[1] if isinstance(density, Levels) else 0):
                raise ValueError(f"should have a density that suits the feature '{layout.columns[j].name}'")
