"""A fitted scorecard: whole points for each bin, and the scale that turns their total into a probability."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat
from scipy.special import expit

from engine.expressions.tree import Expression, by_level, constant, named, total
from engine.features.matrix import DesignMatrix, Layout
from engine.features.steps import sources_of, transformed_expressions
from engine.models.classifier import FittedClassifier, log_softmax
from engine.models.pipeline import Pipeline
from engine.models.scorecard.binning import Binning, ColumnBins
from engine.settings import Number, Settings, Stage

BASE_SCORE = Number(
    600, "Base score", "The score at the base odds.", Stage.MODEL, name="base_score", low=-10_000, high=10_000, step=10
)
BASE_ODDS = Number(
    50.0,
    "Base odds",
    "Good rows for each bad one, at the base score.",
    Stage.MODEL,
    name="base_odds",
    low=0.001,
    high=1e6,
)
POINTS_TO_DOUBLE = Number(
    20, "Points to double the odds", "Also called PDO.", Stage.MODEL, name="points_to_double", low=1, high=1000, step=5
)
# In log-odds: beyond any total, and as far as a probability still tells one total from the next.
_FARTHEST, _NEARLY_CERTAIN = 1000, 25
_Points = Annotated[int, Field(ge=-(10**9), le=10**9)]


@dataclass(frozen=True)
class Scaling:
    """points = offset + factor x ln(good : bad odds)"""

    offset: Annotated[float, Field(ge=-1e9, le=1e9)]
    factor: Annotated[float, Field(ge=1e-3, le=1e6)]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        factor = settings[POINTS_TO_DOUBLE] / float(np.log(2))
        return cls(settings[BASE_SCORE] - factor * float(np.log(settings[BASE_ODDS])), factor)

    def points(self, log_odds_of_bad: Any) -> Any:
        return self.offset - self.factor * log_odds_of_bad

    def log_odds(self, points: Any) -> Any:
        """Of the bad class."""
        return (self.offset - points) / self.factor

    def totals(self, log_odds_of_bad: np.ndarray) -> np.ndarray:
        """The whole points that any card on this scale gave."""
        return np.rint(self.points(log_odds_of_bad)).astype(int)

    def scores(self, totals: np.ndarray, bad_class: int) -> np.ndarray:
        return np.outer(np.arange(2) == bad_class, self.log_odds(totals))

    def cut_off(self, classify: Callable[[np.ndarray], np.ndarray], bad_class: int) -> int:
        """The least total that a decision rule, which takes log posteriors, does not call bad."""

        def approves(points: int) -> bool:
            return bool(classify(log_softmax(self.scores(np.array([points]), bad_class)))[0] != bad_class)

        totals = range(round(self.points(_FARTHEST)), round(self.points(-_FARTHEST)))
        return totals.start + bisect_left(totals, True, key=approves)

    def threshold_at(self, cut_off: int) -> float:
        """The roundest probability above which are the totals below a cut-off, and no others."""
        cut_off = min(max(cut_off, round(self.points(_NEARLY_CERTAIN))), round(self.points(-_NEARLY_CERTAIN)))
        approved, declined = expit(self.log_odds(np.array([cut_off, cut_off - 1]))).tolist()
        middle, room = (approved + declined) / 2, (declined - approved) / 2 * (1 - 1e-6)
        return next(short for digits in count(1) if abs((short := round(middle, digits)) - middle) < room)


@dataclass(frozen=True, eq=False)
class Scorecard(FittedClassifier):
    """Of bin numbers. A row's total is `start` plus the points of its bin in each column, and a higher one is safer."""

    bad_class: Literal[0, 1]
    scaling: Scaling
    start: _Points
    points: tuple[tuple[_Points, ...], ...]
    average_points: tuple[FiniteFloat, ...]  # of each column, over the training rows
    # A BinnedColumn for each column that was tried, the most informative first, and why some are not on the card:
    # "weak", "reversed" or "full". They count the training rows, and are never saved.
    evidence: Annotated[dict[str, Any], Field(exclude=True)] = field(default_factory=dict, kw_only=True)
    left_out: Annotated[dict[str, str], Field(exclude=True)] = field(default_factory=dict, kw_only=True)

    blank_remedy: ClassVar[str] = "A blank gets the points of its own bin."

    def earned(self, rows: DesignMatrix) -> np.ndarray:
        """(columns, rows)"""
        return np.array(
            [np.take(points, bins.astype(int)) for points, bins in zip(self.points, rows.matrix, strict=False)]
        )

    def scores(self, rows: DesignMatrix) -> np.ndarray:
        return self.scaling.scores(self.start + self.earned(rows).sum(axis=0), self.bad_class)

    def contributions(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        lost = (np.array(self.average_points)[:, None] - self.earned(rows)) / self.scaling.factor
        average = self.scaling.scores(np.array([self.start + sum(self.average_points)]), self.bad_class)[classes, 0]
        return average, np.multiply.outer(np.equal(classes, self.bad_class), lost)

    def earned_expressions(self, layout: Layout, values: Mapping[str, Expression]) -> dict[str, Expression]:
        """A bin's number serves nothing else, so each column's tests give its points directly."""
        earned = {}
        for column, points in zip(layout.columns, self.points, strict=True):
            name, bin_number = sources_of(column)[0], values[column.name]
            tests = bin_number.arguments[0] if bin_number.operator == "named" else bin_number
            earned[name] = named(f"Points for {name}", by_level(tests, points, 0))
        return earned

    def score_expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        points = named("Points", total([self.start, *self.earned_expressions(layout, values).values()]))
        log_odds = (constant(self.scaling.offset) - points) / self.scaling.factor
        return [log_odds if k == self.bad_class else constant(0) for k in range(2)]

    @property
    def stored_numbers(self) -> int:
        return 1 + sum(map(len, self.points))

    def check(self, layout: Layout) -> None:
        if len(self.intercept) != 2 or not len(self.points) == len(self.average_points) == len(layout.columns):
            raise ValueError("should have two classes, and 'points' and 'average_points' for each feature")


@dataclass(frozen=True, eq=False)
class PointsModel:
    """A fit that is a scorecard, from the user's columns to the points."""

    pipeline: Pipeline
    bins: tuple[ColumnBins, ...]
    card: Scorecard

    @classmethod
    def of(cls, fitted: FittedClassifier) -> Self | None:
        """None for any other model. Raises ValueError if the bins and the points, read from a file, do not match."""
        pipeline = Pipeline.of(fitted)
        if not isinstance(card := pipeline.final, Scorecard):
            return None
        last = pipeline.steps[-1] if pipeline.steps else None
        if not isinstance(last, Binning) or [len(it.labels) for it in last.columns] != list(map(len, card.points)):
            raise ValueError("should have 'points' for each bin of the last step")
        return cls(pipeline, last.columns, card)

    @property
    def points(self) -> dict[str, np.ndarray]:
        return {bins.column: np.array(points) for bins, points in zip(self.bins, self.card.points, strict=True)}

    def earned_expressions(self, layout: Layout, values: Mapping[str, Expression]) -> dict[str, Expression]:
        """The points of each of the user's columns, which add up with the card's `start` to the total."""
        return self.card.earned_expressions(*transformed_expressions(layout, values, self.pipeline.steps))
