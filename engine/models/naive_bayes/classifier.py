"""A fitted naive Bayes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from engine.expressions.tree import Expression, coalesce, total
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
class NaiveBayesClassifier(FittedClassifier):
    """score_k = intercept_k + the sum of the log densities of the columns that are not blank"""

    densities: list[Density | None]  # for each column; one that is constant in training has none

    blank_remedy: ClassVar[str] = "Naive Bayes skips a blank."

    @cached_property
    def used(self) -> dict[int, Density]:
        return {column: density for column, density in enumerate(self.densities) if density is not None}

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
        return self.intercept[classes] + terms[:, :, 0].sum(axis=1), terms[:, :, 1:] - terms[:, :, :1]

    def score_expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        columns = ((density, layout.columns[j]) for j, density in self.used.items())
        terms = [density.expressions(column, values[column.name]) for density, column in columns]
        return [total([prior, *(coalesce(term[k], 0) for term in terms)]) for k, prior in enumerate(self.intercept)]

    def check(self, layout: Layout) -> None:
        if len(self.densities) != len(layout.columns):
            raise ValueError("should have an entry in 'densities' for each feature")
        for j, density in self.used.items():
            if len(layout.columns[j].levels) != (density.log_share.shape[1] if isinstance(density, Levels) else 0):
                raise ValueError(f"should have a density that suits the feature '{layout.columns[j].name}'")
