"""The one registry of metrics, and those that follow from a confusion matrix."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class Metric:
    key: str
    name: str
    higher_is_better: bool
    meaning: str
    undefined: str  # when it has no value
    is_share: bool = True

    def format(self, value: float | None) -> str:
        if value is None or np.isnan(value):
            return "undefined"
        if not self.is_share:
            return f"{value:.3f}" if abs(value) < 1e6 else f"{value:.2e}"
        return percent(value)

    @property
    def label(self) -> str:
        """The name in the middle of a sentence."""
        return self.name if self.name[:2].isupper() or self.key == "brier" else self.name.lower()


def percent(share: float) -> str:
    """2.75%, 75.7% or 100%: three figures where the size allows."""
    return f"{share:.0%}" if share in (0, 1) else f"{share:.2%}" if not 0.09995 <= share < 0.999 else f"{share:.1%}"


_ONE_CLASS = "the measured rows hold only one class"
_NO_POSITIVE, _NO_NEGATIVE = "no measured row is positive", "no measured row is negative"
METRICS = {
    metric.key: metric
    for metric in (
        Metric(
            "auc",
            "AUC",
            True,
            "How often a positive row is ranked above a negative one. 0.5 is chance.",
            _ONE_CLASS,
            False,
        ),
        Metric(
            "auc_within_folds",
            "AUC within folds",
            True,
            "AUC measured inside each fold and averaged, which avoids the downward bias of pooling.",
            "no fold holds two classes",
            False,
        ),
        Metric("error", "Error", False, "The share of rows given the wrong class.", "no rows were measured"),
        Metric(
            "recall",
            "Recall",
            True,
            "The share of positive rows that are caught; also called sensitivity.",
            _NO_POSITIVE,
        ),
        Metric("specificity", "Specificity", True, "The share of negative rows that are left alone.", _NO_NEGATIVE),
        Metric(
            "precision",
            "Precision",
            True,
            "The share of flagged rows that really are positive: the positive predictive value.",
            "a class is never predicted",
        ),
        Metric(
            "npv",
            "Negative predictive value",
            True,
            "The share of unflagged rows that really are negative.",
            "every row is flagged",
        ),
        Metric("fnr", "False negative rate", False, "The share of positive rows that are missed.", _NO_POSITIVE),
        Metric(
            "fpr", "False positive rate", False, "The share of negative rows that are wrongly flagged.", _NO_NEGATIVE
        ),
        Metric("f1", "F1", True, "The harmonic mean of precision and recall.", "no row is positive or flagged", False),
        Metric("balanced_accuracy", "Balanced accuracy", True, "The share right in each class, averaged.", _ONE_CLASS),
        Metric(
            "mcc",
            "MCC",
            True,
            "The correlation between true and predicted class. 0 is chance and 1 is perfect.",
            "only one class occurs or is predicted",
            False,
        ),
        Metric(
            "average_precision",
            "Average precision",
            True,
            "The area under the precision-recall curve.",
            _ONE_CLASS,
            False,
        ),
        Metric(
            "log_loss",
            "Log loss",
            False,
            "How surprised the model is by the true classes. Confident mistakes cost the most.",
            "some row's true class was given a probability of exactly 0",
            False,
        ),
        Metric(
            "brier",
            "Brier score",
            False,
            "The mean squared error of the probabilities.",
            "no rows were measured",
            False,
        ),
    )
}


class Tally(NamedTuple):
    """All that the metrics need of a confusion matrix. The last axis is the class; any others are carried along."""

    right: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, confusion: np.ndarray) -> "Tally":
        counts = confusion.astype(float)
        return cls(np.einsum("...ii->...i", counts), counts.sum(axis=-1), counts.sum(axis=-2))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Undefined is NaN, never zero."""
    return top / np.where(bottom > 0, bottom, np.nan)


def fractions(tally: Tally) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The numerator and denominator of each rate, for each class against the rest."""
    right, actual, predicted = tally
    total = actual.sum(axis=-1, keepdims=True)
    cleared = total - actual - predicted + right
    return {
        "recall": (right, actual),
        "specificity": (cleared, total - actual),
        "precision": (right, predicted),
        "npv": (cleared, total - predicted),
        "fnr": (actual - right, actual),
        "fpr": (predicted - right, total - actual),
        "f1": (2 * right, actual + predicted),
    }


def confusion_metrics(tally: Tally, positive: int | None) -> dict[str, np.ndarray]:
    """Rates are the positive class's, or with no positive class their mean over the classes that occur."""
    right, actual, predicted = tally
    total, occurs = actual.sum(axis=-1), actual > 0
    rates = {key: ratio(*fraction) for key, fraction in fractions(tally).items()}

    def mean(values: np.ndarray) -> np.ndarray:
        return ratio(np.where(occurs, values, 0).sum(axis=-1), occurs.sum(axis=-1))

    spreads = (total**2 - (actual**2).sum(axis=-1)) * (total**2 - (predicted**2).sum(axis=-1))
    return {
        "error": ratio(total - right.sum(axis=-1), total),
        **{key: mean(rate) if positive is None else rate[..., positive] for key, rate in rates.items()},
        "balanced_accuracy": np.where(occurs.sum(axis=-1) > 1, mean(rates["recall"]), np.nan),
        "mcc": ratio(right.sum(axis=-1) * total - (actual * predicted).sum(axis=-1), np.sqrt(spreads)),
    }


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(truth.astype(np.intp) * classes + predicted, minlength=classes**2).reshape(classes, classes)


def plain(value: float | np.ndarray) -> float | None:
    """A metric as JSON has it."""
    return float(value) if np.isfinite(value) else None
