"""Confusion matrices, and the counts that metrics take from them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.evaluation.rules import Rule
from engine.evaluation.summaries import ScoredRows, fold_numbers


class ClassCounts(NamedTuple):
    """All that the metrics need of a confusion matrix. The last axis is the class; any others are carried along."""

    tp: np.ndarray  # true positives, of each class against the rest
    actual: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, confusion: np.ndarray) -> "ClassCounts":
        counts = confusion.astype(float)
        return cls(np.einsum("...ii->...i", counts), counts.sum(axis=-1), counts.sum(axis=-2))

    @property
    def total(self) -> np.ndarray:
        return self.actual.sum(axis=-1, keepdims=True)

    @property
    def fp(self) -> np.ndarray:
        return self.predicted - self.tp

    @property
    def fn(self) -> np.ndarray:
        return self.actual - self.tp

    @property
    def tn(self) -> np.ndarray:
        return np.maximum(self.total - self.actual - self.fp, 0)  # sums of weights may round to just below it

    def macro_average(self, values: np.ndarray) -> np.ndarray:
        """The mean over the classes that occur."""
        occurs = self.actual > 0
        return ratio(np.where(occurs, values, 0).sum(axis=-1), occurs.sum(axis=-1))


class Confusion(NamedTuple):
    matrix: np.ndarray  # [true class, predicted class]
    by_group: ClassCounts | None = None

    @property
    def counts(self) -> ClassCounts:
        return ClassCounts.of(self.matrix)

    @property
    def units(self) -> ClassCounts:
        """What an interval is made from: the counts in each group, or without groups those of all rows."""
        return self.by_group or self.counts

    def against_rest(self, k: int) -> "Confusion":
        """With two classes: the rest, and class k."""
        if (groups := self.by_group) is not None:
            tp, actual, predicted = (count[:, k] for count in groups)
            rows = groups.total[:, 0]
            rest = (rows - actual - predicted + tp, rows - actual, rows - predicted)
            groups = ClassCounts(*map(np.column_stack, zip(rest, (tp, actual, predicted), strict=True)))
        return Confusion(against_rest(self.matrix, k), groups)


@dataclass(frozen=True)
class ConfusionCounts:
    """The summary of a rule's decisions: a confusion matrix for each fold, and if `grouped` each group's counts."""

    rule: Rule
    grouped: bool

    def __call__(self, rows: ScoredRows) -> tuple[np.ndarray, ClassCounts | None]:
        classes, truth, predicted = len(rows.log_posterior), rows.truth, self.rule.predict(rows)
        cells = (fold_numbers(rows.bounds) * classes + truth) * classes + predicted
        by_fold = rows.count(cells, (len(rows.bounds) - 1, classes, classes))
        if not self.grouped or rows.units is None:
            return by_fold, None
        if rows.unit_count * classes**2 <= len(truth):  # then one pass is cheaper than three
            cells = (rows.units.astype(np.intp) * classes + truth) * classes + predicted
            return by_fold, ClassCounts.of(rows.count(cells, (rows.unit_count, classes, classes)))
        # Class by class in memory, since a survey may have as many units as rows, and sums over classes are then quick.
        shape = (classes, rows.unit_count)
        of_truth, of_predicted = (codes.astype(np.intp) * rows.unit_count + rows.units for codes in (truth, predicted))
        weights = rows.weighted(np.ones(len(truth)))
        counts = ((of_truth, weights * (predicted == truth)), (of_truth, weights), (of_predicted, weights))
        size = shape[0] * shape[1]
        return by_fold, ClassCounts(*(np.bincount(cell, each, size).reshape(shape).T for cell, each in counts))


@dataclass(frozen=True)
class ValueByCell:
    """Gives each row the value of its cell in the confusion matrix, such as the cost of its mistake."""

    rule: Rule
    table: tuple[tuple[float, ...], ...]

    @classmethod
    def of(cls, rule: Rule, table: np.ndarray) -> "ValueByCell":
        return cls(rule, tuple(map(tuple, table.tolist())))

    def __call__(self, rows: ScoredRows) -> np.ndarray:
        return np.array(self.table, float)[rows.truth, self.rule.predict(rows)]


def against_rest(confusion: np.ndarray, k: int) -> np.ndarray:
    """Any confusion matrix as [[true negatives, false positives], [false negatives, true positives]] for class k."""
    tp, actual, predicted = confusion[k, k], confusion[k].sum(), confusion[:, k].sum()
    tn = np.delete(np.delete(confusion, k, axis=0), k, axis=1).sum()
    return np.array([[tn, predicted - tp], [actual - tp, tp]])


def whole_rows(counts: np.ndarray) -> np.ndarray:
    """For showing. A survey's weights give fractions of a row, from which every rate is worked out first."""
    return counts if counts.dtype.kind == "i" else np.maximum(np.rint(counts), counts > 1e-6).astype(int)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Undefined is NaN, never zero."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
