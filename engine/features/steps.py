"""Preparation steps that are learned inside each training part, between the encoding and the model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Self

from engine.features.matrix import DesignMatrix, LabelledRows
from engine.settings import Setting, Settings

STEPS: dict[str, type["Step"]] = {}


class Step(ABC):
    """A frozen dataclass of what was learned, whose fields are what a saved model stores.

    Defining a subclass registers it. It then runs before any model that sees one of its `options` changed: every model
    if the option's stage is FIT, and those that list it among their own if MODEL. Steps run in rising `order`.
    """

    key: ClassVar[str]
    options: ClassVar[tuple[Setting[Any], ...]] = ()
    order: ClassVar[int] = 50

    def __init_subclass__(cls) -> None:
        STEPS[cls.key] = cls
        for option in cls.options:
            Settings.declare(option)

    @classmethod
    @abstractmethod
    def fit(cls, data: LabelledRows, settings: Settings) -> Self:
        """Learn from training rows."""

    @abstractmethod
    def transform(self, rows: DesignMatrix) -> DesignMatrix:
        """Any rows with the training rows' columns. A new column names the user's columns as its `sources`."""


def steps_wanted(settings: Settings) -> list[type[Step]]:
    wanted = (step for step in STEPS.values() if any(settings[option] != option.default for option in step.options))
    return sorted(wanted, key=lambda step: step.order)


def transformed(rows: DesignMatrix, steps: Iterable[Step]) -> DesignMatrix:
    for step in steps:
        rows = step.transform(rows)
    return rows
