"""Confusion matrices, and the counts that metrics take from them."""

from typing import NamedTuple

import numpy as np

from engine.evaluation.folds import EvaluatedRows


class ClassCounts(NamedTuple):
    """All that the metrics need of a confusion matrix. The last axis is the class; any others are carried along."""

    right: np.ndarray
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
    def cleared(self) -> np.ndarray:
        """Rows that neither are a class nor are predicted to be."""
        return self.total - self.actual - self.predicted + self.right

    def averaged(self, values: np.ndarray) -> np.ndarray:
        """The mean over the classes that occur."""
        occurs = self.actual > 0
        return ratio(np.where(occurs, values, 0).sum(axis=-1), occurs.sum(axis=-1))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Undefined is NaN, never zero."""
    return top / np.where(bottom > 0, bottom, np.nan)


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(truth.astype(np.intp) * classes + predicted, minlength=classes**2).reshape(classes, classes)


def counts_by(units: np.ndarray, evaluated: EvaluatedRows, predicted: np.ndarray) -> ClassCounts:
    """The counts in each fold or group."""
    shape = (int(units.max()) + 1, len(evaluated.classes))
    actual = units.astype(np.intp) * shape[1] + evaluated.truth
    cells = (actual[predicted == evaluated.truth], actual, actual - evaluated.truth + predicted)
    return ClassCounts(
        *(np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape).astype(float) for cell in cells)
    )
