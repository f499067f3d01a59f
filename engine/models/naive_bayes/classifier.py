"""A fitted naive Bayes."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from engine.features.matrix import DesignMatrix, Layout, blocks
from engine.models.classifier import FittedClassifier
from engine.models.naive_bayes.densities import Density, Gaussian, Levels

# Multiplying out a square loses few digits to cancellation while the squared mean is under this many variances.
_SAFE_TO_EXPAND = 1e4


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

    def scores(self, rows: DesignMatrix) -> np.ndarray:
        """Most terms are polynomials of the matrix's lines, which two matrix products add up far faster than `term`."""
        layout, classes = rows.layout, len(self.intercept)
        squared, linear = np.zeros((2, classes, layout.height))
        gaussians = {column: density for column, density in self.used.items() if isinstance(density, Gaussian)}
        others = [column for column, density in self.used.items() if not isinstance(density, Gaussian | Levels)]
        for column, density in self.used.items():
            if isinstance(density, Levels):
                linear[:, layout.spans[column]] = density.log_share
        if gaussians:
            columns = np.array(list(gaussians))
            means = np.array([density.mean for density in gaussians.values()]).T
            variances = np.array([density.variance for density in gaussians.values()]).T
            safe = (means**2 < _SAFE_TO_EXPAND * variances).all(axis=0)
            others += columns[~safe].tolist()
            columns, means, variances = columns[safe], means[:, safe], variances[:, safe]
            squared[:, layout.starts[columns]], linear[:, layout.starts[columns]] = -0.5 / variances, means / variances
            constants = np.zeros((classes, len(layout.columns)))
            constants[:, columns] = -0.5 * (means**2 / variances + np.log(2 * np.pi * variances))
            linear[:, layout.width : -1], linear[:, -1] = -constants[:, list(layout.with_blanks)], constants.sum(axis=1)
        scores = np.empty((classes, len(rows)))
        for block in blocks(len(rows), layout.height):
            lines = rows.matrix[:, block]
            scores[:, block] = squared @ np.square(lines) + linear @ lines
        for column in others:
            scores += self.term(rows, column)
        return scores + self.intercept[:, None]

    def contributions(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        average, parts = self.intercept[classes], np.zeros((len(classes), len(self.densities), len(rows)))
        for column, density in self.used.items():
            at_average = density.log_density(self.fill[rows.layout.spans[column], None])[classes]
            parts[:, column] = self.term(rows, column)[classes] - at_average
            average = average + at_average[:, 0]
        return average, parts

    def check(self, layout: Layout) -> None:
        if len(self.densities) != len(layout.columns):
            raise ValueError("should have an entry in 'densities' for each feature")
        for j, density in self.used.items():
            if len(layout.columns[j].levels) != (density.log_share.shape[1] if isinstance(density, Levels) else 0):
                raise ValueError(f"should have a density that suits the feature '{layout.columns[j].name}'")
