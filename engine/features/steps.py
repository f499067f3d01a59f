"""Preparation steps that are learned inside each training part, between the encoding and the model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, FiniteFloat

from engine.expressions.tree import Expression, named
from engine.features.arrays import Array
from engine.features.matrix import Column, DesignMatrix, LabelledRows, Layout, blocks
from engine.settings import Setting, Settings
from engine.threads import checkpoint

STEPS: dict[str, type["Step"]] = {}


class Step(ABC):
    """A frozen dataclass of what was learned, whose fields are what a saved model stores.

    Defining a subclass registers it. It then runs before any model that sees one of its `options` changed: every model
    if the option's stage is FIT, and those that list it among their own if MODEL. Steps run in rising `order`.
    A step with no options is made by a model's tuning.
    """

    key: ClassVar[str]
    options: ClassVar[tuple[Setting[Any], ...]] = ()
    order: ClassVar[int] = 50

    def __init_subclass__(cls) -> None:
        STEPS[cls.key] = cls
        for option in cls.options:
            Settings.declare(option)

    @classmethod
    def wanted(cls, settings: Settings) -> bool:
        return any(settings[option] != option.default for option in cls.options)

    @classmethod
    def fit(cls, data: LabelledRows, settings: Settings) -> Self:
        """Learn from training rows."""
        raise NotImplementedError

    @abstractmethod
    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        """Any rows with the training rows' columns. A new column names the user's columns as its `sources`."""

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        """An expression for each column that `transform` adds after those of `layout`, in their order.

        `values` has one for each of the layout's columns, by name. Like those returned, each gives what
        `DesignMatrix.decoded` does: a number in the user's units, or a level's number, or a blank.
        """
        raise NotImplementedError

    def chosen(self, layout: Layout) -> dict[str, Any]:
        """What the step does to `layout`, as JSON values."""
        return {}


@dataclass(frozen=True, eq=False)
class Recalibration(Step):
    """The last step. It changes no column: score_k = temperature * the classifier's score_k + offsets_k."""

    key = "recalibration"
    temperature: Annotated[FiniteFloat, Field(gt=0)]
    offsets: Annotated[np.ndarray, Array(("K",))]

    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        return rows

    def expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        return []

    def chosen(self, layout: Layout) -> dict[str, Any]:
        return {"temperature": self.temperature}


def steps_wanted(settings: Settings) -> list[type[Step]]:
    return sorted((step for step in STEPS.values() if step.wanted(settings)), key=lambda step: step.order)


def transformed(rows: DesignMatrix, steps: Iterable[Step]) -> DesignMatrix:
    for step in steps:
        rows = step.transform(rows)
    return rows


def transformed_blocks(rows: DesignMatrix, steps: Sequence[Step]) -> Iterator[tuple[slice, DesignMatrix]]:
    """A few thousand rows at a time. A row of blanks goes along, so that every block has the same layout."""
    blank = (np.arange(rows.layout.height) >= rows.layout.width)[:, None]
    for block in blocks(len(rows), max(rows.layout.height // 2, 64)):
        checkpoint()
        yield block, transformed(DesignMatrix(rows.layout, np.hstack([blank, rows.matrix[:, block]])), steps)[1:]


def transformed_expressions(
    layout: Layout, values: Mapping[str, Expression], steps: Iterable[Step]
) -> tuple[Layout, dict[str, Expression]]:
    """The columns that the steps leave, and their expressions."""
    rows, values = DesignMatrix(layout, np.zeros((layout.height, 1))), dict(values)
    for step in steps:
        made, rows = step.expressions(rows.layout, values), step.transform(rows)
        added = rows.layout.columns[len(rows.layout.columns) - len(made) :]
        values |= {column.name: named(column.name, value) for column, value in zip(added, made, strict=True)}
    return rows.layout, values


def sources_of(column: Column) -> tuple[str, ...]:
    """The user's columns that a column is, or was made from."""
    return column.sources or (column.name,)


def derived(
    layout: Layout, name: str, parents: Iterable[str], levels: tuple[str, ...] = (), scale: float = 1.0
) -> Column:
    """A new column made from some of the layout's, under a name that none of them has."""
    while name in layout.places:
        name += "′"
    sources = (source for parent in parents for source in sources_of(layout.column(parent)))
    return Column(name, levels, scale=scale, sources=tuple(dict.fromkeys(sources)))


def places_from(layout: Layout, names: Iterable[str]) -> list[int]:
    """Where these of the user's columns are, or what has taken their place. Those that were left out are skipped."""
    places = {sources_of(column): j for j, column in reversed(list(enumerate(layout.columns)))}
    return [places[name,] for name in names if (name,) in places]
