"""The step that puts each value in its bin."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt

from engine.expressions.tree import Expression, binned, by_level
from engine.features.cut_points import bin_codes
from engine.features.matrix import Column, DesignMatrix, Layout
from engine.features.steps import Step, derived


@dataclass(frozen=True)
class ColumnBins:
    """The last bin holds the blanks, and any level that training lacked."""

    column: str
    labels: Annotated[tuple[str, ...], Field(min_length=2, max_length=1000)]
    boundaries: tuple[FiniteFloat, ...] = ()  # a number's bins end at these, inclusive, after any logarithm
    of_level: tuple[NonNegativeInt, ...] = ()  # a category's bin for each level

    def __post_init__(self) -> None:
        if self.of_level and max(self.of_level) >= len(self.labels):
            raise ValueError("should have a label for the bin of each level")
        if not self.of_level and (len(self.labels) != len(self.boundaries) + 2 or (np.diff(self.boundaries) < 0).any()):
            raise ValueError("should have rising boundaries, a label for each bin, and one for blanks")

    def codes(self, rows: DesignMatrix) -> np.ndarray:
        """Each row's bin."""
        j, last = rows.layout.places[self.column], len(self.labels) - 1
        column, values, blank = rows.layout.columns[j], rows.values(j), rows.blank(j)
        if len(column.levels) != len(self.of_level):
            raise ValueError("the bins are those of another column")
        if column.levels:
            codes = (np.array(self.of_level, float) @ values).astype(np.uint16)
        else:
            codes = bin_codes(values[0], encoded(column, np.array(self.boundaries)))
        if blank is not None:
            codes[blank] = last
        return codes

    def expression(self, value: Expression) -> Expression:
        last = len(self.labels) - 1
        return (
            by_level(value, self.of_level, last) if self.of_level else binned(value, self.boundaries, range(last), last)
        )


def encoded(column: Column, values: np.ndarray) -> np.ndarray:
    """By the arithmetic that encodes the rows, so that a row on a boundary stays on it."""
    with np.errstate(over="ignore"):
        return (values - column.centre) / column.scale


@dataclass(frozen=True, eq=False)
class Binning(Step):
    """Leaves the number of each row's bin in these columns, and no other column."""

    key = "binning"
    columns: Annotated[tuple[ColumnBins, ...], Field(min_length=1)]

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        made = tuple(derived(rows.layout, f"{bins.column} (bin)", [bins.column]) for bins in self.columns)
        matrix = np.ones((len(made) + 1, len(rows)))
        for codes, bins in zip(matrix, self.columns, strict=False):
            codes[:] = bins.codes(rows)
        return DesignMatrix(Layout(made), matrix)

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        return [bins.expression(values[bins.column]) for bins in self.columns]
