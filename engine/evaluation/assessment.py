"""A model's metrics and intervals at one threshold, and the baseline's beside them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import logit

from engine.evaluation.confusion import ClassCounts, confusion_matrix, counts_by, ratio
from engine.evaluation.intervals import Interval
from engine.evaluation.metrics import METRICS, MetricInputs, class_intervals, finite_or_none, fractions
from engine.evaluation.scored import Baseline, HeldOutScores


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


def assess(scores: HeldOutScores, focus: int, threshold: float, predicted: np.ndarray | None = None) -> Assessment:
    """`predicted` takes the place of the threshold where a goal has decided the rows."""
    evaluated, units = scores.evaluated, None
    if scores.binary and evaluated.groups is None and predicted is None:  # the fast path of a moving threshold
        confusion = scores.ranking(focus).confusion(logit(threshold))[:: 2 * focus - 1, :: 2 * focus - 1]
    else:
        predicted = scores.predicted(focus, threshold) if predicted is None else predicted
        confusion = confusion_matrix(evaluated.truth, predicted, len(evaluated.classes))
        units = None if evaluated.groups is None else counts_by(evaluated.groups, evaluated, predicted)
    counts = ClassCounts.of(confusion)
    measured = MetricInputs(scores, focus, threshold, counts, units or counts)
    intervals = {
        key: ends for key, metric in METRICS.items() if metric.interval and (ends := metric.interval(measured))
    }
    return Assessment(confusion, _values(measured), intervals, {} if scores.binary else per_class_figures(measured))


def assess_baseline(baseline: Baseline, focus: int, threshold: float) -> Assessment:
    confusion = np.outer(baseline.counts, np.arange(len(baseline.counts)) == baseline.commonest)
    counts = ClassCounts.of(confusion)
    return Assessment(confusion, _values(MetricInputs(baseline, focus, threshold, counts, counts)))


def _values(measured: MetricInputs) -> dict[str, float | None]:
    return {key: metric.compute(measured) for key, metric in METRICS.items()}


def per_class_figures(measured: MetricInputs) -> dict[str, dict[str, Any]]:
    scores, rates = measured.scores, {key: ratio(*fraction) for key, fraction in fractions(measured.counts).items()}
    intervals = {
        key: class_intervals(metric.fraction, measured)
        for key, metric in METRICS.items()
        if metric.fraction and metric.interval
    }
    return {
        scores.evaluated.classes[k]: {
            "rows": int(measured.counts.actual[k]),
            **{key: finite_or_none(rate[k]) for key, rate in rates.items()},
            "auc": finite_or_none(scores.summary(k).auc),
            "average_precision": finite_or_none(scores.summary(k).average_precision),
            "intervals": {key: list(ends) for key, each in intervals.items() if (ends := each[place])},
        }
        for place, k in enumerate(measured.classes)
    }
