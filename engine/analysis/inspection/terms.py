"""The models' design columns, restated as the user's columns and levels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from engine.analysis.fitted import FullFit
from engine.errors import format_number
from engine.features.encoding import Feature
from engine.features.matrix import Column
from engine.features.sampling_columns import sampling_columns


def axis_name(feature: Feature) -> str:
    """What the models see of a column."""
    if feature.source == "date" and feature.kind == "numeric":
        return f"{feature.name} (days since 1970)"
    return {"log": f"ln({feature.name})", "log1p": f"ln(1 + {feature.name})"}.get(feature.log or "", feature.name)


def figure_text(value: float, digits: int = 5) -> str:
    """A number for a table's cell, which is empty if the number is undefined."""
    return "" if np.isnan(value) else format_number(value, digits)


@dataclass(frozen=True)
class Term:
    """A number column, or one level of a categorical column against its reference level."""

    feature: Feature
    column: int
    design_column: int
    reference: int | None  # the reference level's design column
    name: str
    std: float  # the standard deviation over the training rows, in the user's units
    reference_level: str = ""

    @property
    def default_increment(self) -> float:
        """For an odds ratio: a power of ten near the column's spread, or a doubling if its logarithm is used."""
        return 2.0 if self.feature.log else float(10.0 ** np.round(np.log10(self.std) - 0.2))


def reference_place(column: Column, references: Mapping[str, str]) -> int:
    """A level that was merged with others passes its role to them all."""
    if (named := references.get(column.name)) in column.levels:
        return column.levels.index(named)
    if (merged := references.get(column.name.removesuffix(" (merged)"))) is None:
        return 0
    return next((place for place, level in enumerate(column.levels) if f" + {merged} + " in f" + {level} + "), 0)


class RegressionTerms:
    """The terms of logistic regression, LDA and QDA. The reference is a column's first level unless one is named."""

    def __init__(
        self, fit: FullFit, references: Mapping[str, str] | None = None, columns: Iterable[int] | None = None
    ) -> None:
        training = fit.training
        self.terms: list[Term] = []
        self.origin = np.zeros(training.layout.width)  # the encoded row with numbers at 0 and levels at their reference
        for j in training.places if columns is None else columns:
            feature, first = fit.features[j], training.layout.spans[j].start
            column, stds = feature.column, np.sqrt(training.variance[training.layout.spans[j]]).tolist()
            if not column.levels:
                self.terms.append(Term(feature, j, first, None, axis_name(feature), stds[0] * column.scale))
                self.origin[first] = -column.centre / column.scale
                continue
            reference = reference_place(column, references or {})
            self.origin[first + reference] = 1
            # As R names it. Programs read the longer name from the analyses that earlier releases could make.
            is_indicator = column.levels == ("0", "1") and bool(sampling_columns(fit.options.settings))
            for place, level in enumerate(column.levels):
                if place != reference:
                    name = feature.name if is_indicator and level == "1" else f"{feature.name} = {level}"
                    self.terms.append(
                        Term(feature, j, first + place, first + reference, name, stds[place], column.levels[reference])
                    )
        self.names = [term.name for term in self.terms]
        self.design_columns = [term.design_column for term in self.terms]
        self.scales = np.array([term.feature.column.scale for term in self.terms])

    def slopes(self, weights: np.ndarray) -> np.ndarray:
        """Weights on design columns, (..., width), as weights on the terms. The constant gains weights @ origin."""
        slopes = weights[..., self.design_columns] / self.scales
        for place, term in enumerate(self.terms):
            if term.reference is not None:
                slopes[..., place] -= weights[..., term.reference]
        return slopes

    def values(self, encoded: np.ndarray) -> np.ndarray:
        """Encoded rows, (..., width), as values of the terms."""
        return encoded[..., self.design_columns] * self.scales + [term.feature.column.centre for term in self.terms]
