"""What every way of splitting the rows can say for itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from engine.errors import Note
from engine.features.design import Design, Selection
from engine.features.resampling import Resampling
from engine.models.moments import Moments
from engine.models.training import Training
from engine.settings import Settings


@dataclass(frozen=True, eq=False)
class Split(ABC):
    """A fold for each row of a design: the training table's rows, and then the test table's."""

    fold: np.ndarray
    measured_on: str  # such as "held-out rows (10-fold cross-validation)"
    resampling: Resampling = field(default_factory=Resampling)  # its inner folds, and the unit of its intervals
    notes: tuple[Note, ...] = ()
    counts: np.ndarray | None = None  # if the design's rows are lines that each count many

    key: ClassVar[str]
    label: ClassVar[str]
    scheme: ClassVar[str]  # its name in a result's JSON
    # What asks for it: a setting that names a column, or "test" for a test table. If None, `validation` is its key.
    needs: ClassVar[str | None] = None
    options: ClassVar[tuple[str, ...]] = ()  # the other settings that it reads

    # Whether a row is measured by a fit that never saw it.
    holds_out: ClassVar[bool] = True
    # Whether the measured rows also train one another's fits, which widens intervals.
    cross_validated: ClassVar[bool] = False
    # Whether those fits each measure a fold of many rows, so that a metric has a value in each.
    has_folds: ClassVar[bool] = False
    # Whether the measured rows stand for later use, so that not even a threshold is chosen on them.
    external: ClassVar[bool] = False
    # How far, in standard errors, another seed can readily move a test. See "The verdict" in docs/methods.md.
    seed_reach: ClassVar[float] = 0.0

    auc_bias: ClassVar[str] = ""  # why the AUC cannot judge the models, if it cannot
    cautions: ClassVar[tuple[Note, ...]] = ()
    limitation: ClassVar[str] = (
        "The model was validated only on held-out rows of the same table. Measure it on rows from another time or "
        "place before relying on it there."
    )

    @classmethod
    def asked_by(cls, design: Design) -> str | None:
        """The words for what asks for this split, if anything does."""
        return f"validation '{cls.key}'" if design.settings.validation == cls.key else None

    @classmethod
    @abstractmethod
    def of(cls, design: Design) -> "Split": ...

    @abstractmethod
    def parts(self, whole: Training, moments: list[Moments], folds: list[slice]) -> list[Training]:
        """The training part that scores each measured fold, given every fold's moments and its run of rows."""

    @abstractmethod
    def describe(self, settings: Settings) -> str:
        """For a methods section."""

    @property
    def rows(self) -> int:
        return len(self.fold) if self.counts is None else int(self.counts.sum())

    @property
    def single(self) -> bool:
        """Whether there is one fit, on the first fold, and only the last fold is measured."""
        return self.holds_out and not self.cross_validated

    def cohorts(self, design: Design) -> list[Selection]:
        """The development rows, and then the test rows if any are kept apart for good."""
        return [design.train]


class SingleSplit(Split):
    def parts(self, whole: Training, moments: list[Moments], folds: list[slice]) -> list[Training]:
        return [Training(whole.data, moments[0], slice(folds[0].stop, folds[-1].stop))]

    def cohorts(self, design: Design) -> list[Selection]:
        return [design.train[self.fold == 0], design.train[self.fold == self.fold.max()]]

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of training rows and of measured rows."""
        counts = np.bincount(self.fold, self.counts)
        return int(counts[0]), int(counts[-1])


def group_numbers(labels: pd.Categorical) -> np.ndarray:
    """Numbered by first appearance. A row with a blank is a group of its own."""
    codes = labels.codes.astype(np.int64)
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def declared_groups(design: Design) -> np.ndarray | None:
    """Of the training table's rows."""
    if design.settings.group is None:
        return None
    return pd.factorize(
        design.train.sampling.independent_units(group_numbers(design.train.labels(design.settings.group)))
    )[0]
