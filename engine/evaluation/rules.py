"""From probabilities to classes."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import expit, logit

from engine.evaluation.amounts import ColumnReader, RowCosts
from engine.evaluation.summaries import ScoredRows, fold_numbers, no_columns
from engine.models.classifier import likeliest, log_odds, softmax

PARTS = 10
_MOST_PARTS = 20
# Whole points and round amounts can break even exactly. Such a row is then cleared, however a system rounds.
BREAK_EVEN = 1e-7


class Rule(Protocol):
    def predict(self, rows: ScoredRows) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """The class of least expected cost if there are `costs`. Else the class in focus above `cut`, and below it the
    likeliest of the others. `by_row` gives each row a cut from its own costs. With none of these, the likeliest class.
    """

    focus: int
    cut: float | None = None  # in log-odds, because a threshold's probability may round to 0 or 1
    costs: np.ndarray | None = None
    shift: float = 0.0  # see Goal
    by_row: RowCosts | None = None

    @classmethod
    def at_threshold(cls, focus: int, threshold: float, classes: int, shift: float = 0.0) -> "DecisionRule":
        """Positive above the threshold with two classes, and else the likeliest class."""
        return cls(focus, float(logit(threshold)) if classes == 2 else None, shift=shift)

    def row_cuts(self, read: ColumnReader) -> np.ndarray:
        assert self.by_row
        return self.by_row.cuts(read) - self.shift

    def classify(self, log_posterior: np.ndarray, read: ColumnReader = no_columns) -> np.ndarray:
        if self.by_row:
            return _classify_at(log_posterior, self.focus, self.row_cuts(read) + BREAK_EVEN)
        if self.costs is not None:
            scores = log_posterior.copy()
            scores[self.focus] += self.shift
            return (self.costs.T @ softmax(scores)).argmin(axis=0)
        if self.cut is None:
            return likeliest(log_posterior)
        return _classify_at(log_posterior, self.focus, self.cut)

    def predict(self, rows: ScoredRows) -> np.ndarray:
        return self.classify(rows.log_posterior, rows.column)

    def adjusted(self, log_posterior: np.ndarray) -> np.ndarray:
        """Each row's probability of the class in focus at the base rate."""
        return expit(log_odds(log_posterior, self.focus) + self.shift)

    def __eq__(self, other: object) -> bool:
        """Whether both give every row the same class."""
        return isinstance(other, DecisionRule) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[object, ...]:
        if self.by_row:
            return self.focus, self.shift, self.by_row
        return self.focus, self.cut, None if self.costs is None else (self.shift, *self.costs.flat)


@dataclass(frozen=True)
class CrossFittedRule:
    """A cut for each of the `tuning_parts`, chosen on the others."""

    focus: int
    cuts: tuple[float, ...]

    def predict(self, rows: ScoredRows) -> np.ndarray:
        return _classify_at(rows.log_posterior, self.focus, np.take(self.cuts, tuning_parts(rows.bounds, rows.units)))


@dataclass(frozen=True)
class ConstantRule:
    predicted: int

    def predict(self, rows: ScoredRows) -> np.ndarray:
        return np.full(len(rows.truth), self.predicted)


def tuning_parts(bounds: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Each row's part: its fold, or without folds one of ten that keep groups whole or else classes in proportion."""
    if len(bounds) > 2:
        parts = fold_numbers(bounds) % _MOST_PARTS
    else:  # the rows are sorted by class, so dealing them in turn stratifies
        parts = (np.arange(bounds[-1]) if groups is None else groups) % PARTS
    return parts.astype(np.int8)


def _classify_at(log_posterior: np.ndarray, focus: int, cut: float | np.ndarray) -> np.ndarray:
    flagged = log_odds(log_posterior, focus) > cut
    if len(log_posterior) == 2:
        return np.where(flagged, focus, 1 - focus)
    other = np.delete(log_posterior, focus, axis=0).argmax(axis=0)
    return np.where(flagged, focus, other + (other >= focus))
