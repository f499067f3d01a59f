"""A model's metrics and intervals at one threshold, and the baseline's beside them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.evaluation.confusion import ratio, whole_rows
from engine.evaluation.intervals import Interval
from engine.evaluation.metrics import METRICS, MetricInputs, class_intervals, finite_or_none, fractions
from engine.evaluation.rules import DecisionRule, Rule
from engine.evaluation.scored import Baseline
from engine.evaluation.scores import ModelScores
from engine.evaluation.summaries import AnySummary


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


def assess(scores: ModelScores, focus: int, threshold: float, rule: Rule | None = None) -> Assessment:
    """The `rule` decides the rows, if the threshold alone does not."""
    rule = rule or DecisionRule.at_threshold(focus, threshold, len(scores.evaluated.classes))
    inputs = MetricInputs(scores, focus, threshold, rule)
    intervals = {key: ends for key, metric in METRICS.items() if metric.interval and (ends := metric.interval(inputs))}
    per_class = {} if scores.binary else _per_class(inputs)
    return Assessment(whole_rows(inputs.confusion.matrix), _values(inputs), intervals, per_class)


def metric_summaries(scores: ModelScores, focus: int, threshold: float, rule: Rule) -> list[AnySummary]:
    """All that `assess` will ask of the scores."""
    inputs = MetricInputs(scores, focus, threshold, rule)
    return [summary for metric in METRICS.values() if (summary := metric.summary(inputs))]


def assess_baseline(baseline: Baseline, focus: int, threshold: float) -> Assessment:
    inputs = MetricInputs(baseline, focus, threshold, baseline.rule)
    return Assessment(whole_rows(inputs.confusion.matrix), _values(inputs))


def _values(inputs: MetricInputs) -> dict[str, float | None]:
    return {key: finite_or_none(metric.value(inputs)) for key, metric in METRICS.items()}


def _per_class(inputs: MetricInputs) -> dict[str, dict[str, Any]]:
    scores, rates = inputs.scores, {key: ratio(*fraction) for key, fraction in fractions(inputs.counts).items()}
    intervals = {
        key: class_intervals(metric.fraction, inputs)
        for key, metric in METRICS.items()
        if metric.fraction and metric.interval
    }
    return {
        scores.evaluated.classes[k]: {
            "rows": round(inputs.counts.actual[k]),
            **{key: finite_or_none(rate[k]) for key, rate in rates.items()},
            "auc": finite_or_none(scores.ranking_metrics(k).auc),
            "average_precision": finite_or_none(scores.ranking_metrics(k).average_precision),
            "intervals": {key: list(ends) for key, each in intervals.items() if (ends := each[index])},
        }
        for index, k in enumerate(inputs.classes)
    }
