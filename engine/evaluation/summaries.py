"""What figures are computed from: sums over scored rows, which can be gathered at once or a batch at a time.

Row weights enter every sum here, and every ranking through `SortedScores`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from engine.evaluation.amounts import ColumnReader
from engine.features.sampling import weighted_counts
from engine.models.classifier import log_odds

T = TypeVar("T")


def fold_slices(bounds: np.ndarray) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(bounds.tolist())]


def fold_numbers(bounds: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def no_columns(name: str) -> np.ndarray:
    raise LookupError(f"These scores have no table to read '{name}' from.")


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """One model's scores for all the evaluated rows, or for a batch of them, sorted by fold."""

    log_posterior: np.ndarray  # (K, rows)
    truth: np.ndarray
    bounds: np.ndarray  # fold f is rows bounds[f]:bounds[f + 1]
    units: np.ndarray | None  # each row's independent unit, such as its group; None if each row is its own
    unit_count: int  # over all batches
    weights: np.ndarray | None = None  # as in EvaluatedRows
    column: ColumnReader = field(default=no_columns, kw_only=True)

    def log_odds(self, k: int) -> np.ndarray:
        return log_odds(self.log_posterior, k)

    def weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.weights is None else values * self.weights

    def groups(self, grouped: bool) -> tuple[np.ndarray | int, int]:
        """Each row's unit and the number of units, or unless `grouped` one for all rows."""
        return (self.units, self.unit_count) if grouped and self.units is not None else (0, 1)

    def count(self, cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """A contingency table, from each row's flat index in it."""
        return weighted_counts(cells, self.weights, int(np.prod(shape))).reshape(shape)

    def sum_by_fold(self, values: np.ndarray) -> np.ndarray:
        values = self.weighted(values)
        return np.array([values[fold].sum() for fold in fold_slices(self.bounds)])

    def sum_by_unit(self, values: np.ndarray) -> np.ndarray:
        """For variances. Without units a row's repeats are independent, and add up as the root of their number."""
        if self.units is not None:
            return np.bincount(self.units, self.weighted(values), self.unit_count)
        return values if self.weights is None else values * np.sqrt(self.weights)


# A function of a batch whose values add up over batches: arrays as numbers, tuples item by item, and lists end to end.
# Equal summaries are gathered once, so one with parameters is a frozen dataclass.
Summary: TypeAlias = Callable[[ScoredRows], T]
AnySummary: TypeAlias = Summary[Any]
RowValues: TypeAlias = Callable[[ScoredRows], np.ndarray]


@dataclass(frozen=True)
class Sums:
    """The summary of any figure that each row has a value of."""

    values: RowValues
    by: Literal["fold", "unit"] = "fold"

    def __call__(self, rows: ScoredRows) -> np.ndarray:
        return (rows.sum_by_fold if self.by == "fold" else rows.sum_by_unit)(self.values(rows))


def log_losses(rows: ScoredRows) -> np.ndarray:
    if len(rows.log_posterior) == 2:
        return -np.where(rows.truth == 1, rows.log_posterior[1], rows.log_posterior[0])
    return -rows.log_posterior[rows.truth, np.arange(len(rows.truth))]


def brier_scores(rows: ScoredRows) -> np.ndarray:
    """(p - y)^2 with two classes, and the sum of those over more."""
    of_truth = np.exp(-log_losses(rows))
    if len(rows.log_posterior) == 2:
        return np.square(1 - of_truth)
    return np.maximum(sum(np.exp(2 * of_class) for of_class in rows.log_posterior) - 2 * of_truth + 1, 0)
