"""A model's metrics and intervals at one threshold, and the baseline's beside them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import logit

from engine.evaluation.folds import Evaluated
from engine.evaluation.intervals import Interval, interval_of_mean, rate_interval
from engine.evaluation.metrics import METRICS, Tally, confusion_matrix, confusion_metrics, fractions, plain, ratio
from engine.evaluation.scored import Scored

_WITH_INTERVALS = ("recall", "specificity", "precision", "npv", "fnr", "fpr")


@dataclass(frozen=True, eq=False)
class Assessment:
    confusion: np.ndarray  # [true class, predicted class]
    metrics: dict[str, float | None]
    intervals: dict[str, Interval] = field(default_factory=dict)
    per_class: dict[str, dict[str, Any]] = field(default_factory=dict)  # with more than two classes

    def to_dict(self) -> dict[str, Any]:
        return {
            "confusion": self.confusion.tolist(),
            "metrics": dict(self.metrics),
            "intervals": {key: list(interval) for key, interval in self.intervals.items()},
            "undefined": {key: METRICS[key].undefined for key, value in self.metrics.items() if value is None},
            **({"per_class": self.per_class} if self.per_class else {}),
        }


@dataclass(frozen=True, eq=False)
class Baseline:
    """Predicts the commonest training class, and gives every row the training shares as its probabilities."""

    shares: np.ndarray
    evaluated: Evaluated

    @property
    def commonest(self) -> int:
        return int(self.shares.argmax())

    def class_losses(self, metric: str) -> np.ndarray:
        if metric == "log_loss":
            with np.errstate(divide="ignore"):
                return -np.log(self.shares)
        return ((self.shares**2).sum() - 2 * self.shares + 1) / (2 if len(self.shares) == 2 else 1)

    def assess(self, positive: int) -> Assessment:
        classes, binary = len(self.shares), len(self.shares) == 2
        counts = np.bincount(self.evaluated.truth, minlength=classes)
        confusion = np.zeros((classes, classes), int)
        confusion[:, self.commonest] = counts
        occurs = counts > 0
        chance = 0.5 if occurs.sum() > 1 else np.nan
        values = {
            **confusion_metrics(Tally.of(confusion), positive if binary else None),
            **{key: counts[occurs] @ self.class_losses(key)[occurs] / counts.sum() for key in ("log_loss", "brier")},
            "auc": chance,
            "auc_within_folds": np.nan if self.evaluated.scheme == "loo" else chance,
            "average_precision": 2 * chance * (counts[positive] / counts.sum() if binary else 1 / occurs.sum()),
        }
        return Assessment(confusion, {key: plain(values[key]) for key in METRICS})


def assess(scored: Scored, positive: int, threshold: float, predicted: np.ndarray | None = None) -> Assessment:
    """`predicted` takes the place of the threshold where a goal has decided the rows."""
    evaluated, classes = scored.evaluated, len(scored.log_posterior)
    if scored.binary and evaluated.groups is None and predicted is None:  # the fast path of a moving threshold
        confusion = scored.ranking(positive).confusion(logit(threshold))[:: 2 * positive - 1, :: 2 * positive - 1]
        units = Tally.of(confusion)
    else:
        predicted = scored.predicted(positive, threshold) if predicted is None else predicted
        confusion = confusion_matrix(evaluated.truth, predicted, classes)
        units = Tally.of(confusion) if evaluated.groups is None else tally_by(evaluated.groups, evaluated, predicted)
    tally = Tally.of(confusion)
    shown = [positive] if scored.binary else np.flatnonzero(tally.actual).tolist()
    rates = {key: ratio(*fraction) for key, fraction in fractions(tally).items()}
    counts = fractions(units)
    class_intervals = {
        key: [rate_interval(counts[key][0].T[k], counts[key][1].T[k]) for k in shown] for key in _WITH_INTERVALS
    }
    values: dict[str, Any] = {
        **confusion_metrics(tally, positive if scored.binary else None),
        **scored.losses,
        "auc": scored.auc,
        "auc_within_folds": scored.auc_within_folds,
        "average_precision": np.mean([scored.average_precision(k) for k in shown]),
    }
    sizes = units.actual.sum(axis=-1)
    intervals = {
        "auc": scored.auc_interval(scored.auc),
        "auc_within_folds": scored.auc_interval(scored.auc_within_folds),
        "error": rate_interval(sizes - units.right.sum(axis=-1), sizes),
        **{key: interval_of_mean(rates[key][shown], class_intervals[key]) for key in _WITH_INTERVALS},
    }
    per_class = {
        evaluated.classes[k]: {
            "rows": int(tally.actual[k]),
            **{key: plain(rate[k]) for key, rate in rates.items()},
            "auc": plain(scored.class_auc[k]),
            "average_precision": plain(scored.average_precision(k)),
            "intervals": {key: list(ends) for key, each in class_intervals.items() if (ends := each[place])},
        }
        for place, k in enumerate([] if scored.binary else shown)
    }
    metrics = {key: plain(values[key]) for key in METRICS}
    return Assessment(confusion, metrics, {key: ends for key, ends in intervals.items() if ends}, per_class)


def tally_by(units: np.ndarray, evaluated: Evaluated, predicted: np.ndarray) -> Tally:
    """A tally for each fold or group."""
    shape = (int(units.max()) + 1, len(evaluated.classes))
    actual = units.astype(np.intp) * shape[1] + evaluated.truth
    cells = (actual[predicted == evaluated.truth], actual, actual - evaluated.truth + predicted)
    return Tally(*(np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape).astype(float) for cell in cells))
