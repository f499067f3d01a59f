"""The one registry of metrics. An entry gives a metric its place in tables, the JSON, verdicts and the report."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import logit

from engine.errors import format_number
from engine.evaluation.confusion import ClassCounts, Confusion, ratio
from engine.evaluation.intervals import Interval, interval_of_mean, rate_interval
from engine.evaluation.rules import DecisionRule, Rule
from engine.evaluation.scores import ModelScores
from engine.evaluation.summaries import AnySummary, RowValues, Sums, brier_scores, log_losses
from engine.features.sampling import Sampling
from engine.settings import VERDICT_METRICS

# A rate's numerator and denominator, for each class against the rest.
Fraction = Callable[[ClassCounts], tuple[np.ndarray, np.ndarray]]
# A metric of any number of confusion matrices, given the positive class if there is one.
OfCounts = Callable[[ClassCounts, int | None], np.ndarray]


@dataclass(frozen=True, eq=False)
class MetricInputs:
    """One model's scores, and the rule that turns them into classes."""

    scores: ModelScores
    focus: int
    threshold: float
    rule: Rule

    @property
    def sampling(self) -> Sampling:
        return self.scores.evaluated.sampling

    @cached_property
    def confusion(self) -> Confusion:
        return self.scores.confusion(self.rule)

    @cached_property
    def counts(self) -> ClassCounts:
        return self.confusion.counts

    @property
    def positive(self) -> int | None:
        return self.focus if self.scores.binary else None

    @property
    def classes(self) -> list[int]:
        """Those that a rate is given for, or averaged over."""
        return [self.focus] if self.scores.binary else np.flatnonzero(self.scores.evaluated.class_counts).tolist()


@dataclass(frozen=True, kw_only=True)
class Metric:
    """`value` and `interval` read the scores' rankings, and the total of the `summary` that the metric declares.

    `confusion_metric` and `mean_metric` fill those in for the two common kinds, either of which can decide a verdict.
    """

    key: str
    name: str
    meaning: str
    undefined: str  # when it has no value
    summary: Callable[[MetricInputs], AnySummary | None] = lambda inputs: None  # None if the rankings are enough
    value: Callable[[MetricInputs], float | np.ndarray]
    interval: Callable[[MetricInputs], Interval | None] | None = None
    higher_is_better: bool = True  # it counts only for a metric that `decides`
    is_share: bool = False
    decimals: int = 3
    decides: bool = False  # whether it is offered for the verdict
    of_counts: OfCounts | None = None
    of_rows: RowValues | None = None
    fraction: Fraction | None = None

    def format(self, value: float | None) -> str:
        if value is None or np.isnan(value):
            return "undefined"
        if not self.is_share:
            return f"{value:z.{self.decimals}f}" if abs(value) < 1e6 else format_number(value)
        return percent(value)

    @property
    def label(self) -> str:
        """The name in the middle of a sentence."""
        keeps_capital = self.name[:2].isupper() or self.key in ("brier", "gini")
        return self.name if keeps_capital else self.name[0].lower() + self.name[1:]


METRICS: dict[str, Metric] = {}


def register(*metrics: Metric) -> None:
    METRICS.update({metric.key: metric for metric in metrics})
    VERDICT_METRICS.update({metric.key: metric.name for metric in metrics if metric.decides})


def confusion_metric(of_counts: OfCounts, **about: Any) -> Metric:
    """A function of the confusion matrix."""
    return Metric(
        summary=lambda inputs: inputs.scores.confusion_summary(inputs.rule),
        value=lambda inputs: of_counts(inputs.counts, inputs.positive),
        of_counts=of_counts,
        **about,
    )


def mean_metric(of_rows: RowValues, **about: Any) -> Metric:
    """The mean of a value that each row has, such as a loss."""
    return Metric(
        summary=lambda inputs: Sums(of_rows),
        value=lambda inputs: inputs.scores.mean(of_rows),
        of_rows=of_rows,
        **about,
    )


def percent(share: float) -> str:
    """2.75%, 75.7% or 100%: three figures where the size allows."""
    return f"{share:.0%}" if share in (0, 1) else f"{share:.2%}" if not 0.09995 <= share < 0.999 else f"{share:.1%}"


def probability_text(probability: float) -> str:
    """A model is never certain, however its probability rounds."""
    return "under 0.01%" if probability < 1e-4 else "over 99.99%" if probability > 1 - 1e-4 else percent(probability)


def finite_or_none(value: float | np.ndarray) -> float | None:
    """A metric as JSON has it."""
    return float(value) if np.isfinite(value) else None


def fractions(counts: ClassCounts) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    return {key: metric.fraction(counts) for key, metric in METRICS.items() if metric.fraction}


def confusion_metrics(counts: ClassCounts, positive: int | None) -> dict[str, np.ndarray]:
    return {key: metric.of_counts(counts, positive) for key, metric in METRICS.items() if metric.of_counts}


def class_intervals(fraction: Fraction, inputs: MetricInputs) -> list[Interval | None]:
    hits, sizes = fraction(inputs.confusion.units)
    return [rate_interval(hits.T[k], sizes.T[k], inputs.sampling) for k in inputs.classes]


def _rate(fraction: Fraction, is_share: bool = True, **about: Any) -> Metric:
    """The positive class's rate, or with no positive class its mean over the classes. A share has an interval."""

    def of_counts(counts: ClassCounts, positive: int | None) -> np.ndarray:
        rates = ratio(*fraction(counts))
        return counts.macro_average(rates) if positive is None else rates[..., positive]

    def interval(inputs: MetricInputs) -> Interval | None:
        return interval_of_mean(ratio(*fraction(inputs.counts))[inputs.classes], class_intervals(fraction, inputs))

    return confusion_metric(
        of_counts, fraction=fraction, interval=interval if is_share else None, is_share=is_share, **about
    )


def _errors(counts: ClassCounts) -> tuple[np.ndarray, np.ndarray]:
    rows = counts.actual.sum(axis=-1)
    return rows - counts.tp.sum(axis=-1), rows


def _balanced_accuracy(counts: ClassCounts, positive: int | None) -> np.ndarray:
    return np.where((counts.actual > 0).sum(axis=-1) > 1, counts.macro_average(ratio(counts.tp, counts.actual)), np.nan)


def _matthews(counts: ClassCounts, positive: int | None) -> np.ndarray:
    (tp, actual, predicted), rows = counts, counts.actual.sum(axis=-1)
    spreads = (rows**2 - (actual**2).sum(axis=-1)) * (rows**2 - (predicted**2).sum(axis=-1))
    return ratio(tp.sum(axis=-1) * rows - (actual * predicted).sum(axis=-1), np.sqrt(spreads))


def _average_precision(inputs: MetricInputs) -> float:
    scores = inputs.scores
    classes = inputs.classes if scores.binary else scores.evaluated.ranked_classes
    return float(np.mean([scores.ranking_metrics(k).average_precision for k in classes]))


def _delong_sums(inputs: MetricInputs) -> AnySummary:
    return inputs.scores.delong_sums


def _gini_interval(inputs: MetricInputs) -> Interval | None:
    ends = inputs.scores.auc_interval
    return ends and (2 * ends[0] - 1, 2 * ends[1] - 1)


def _calibration(key: str, figure: str, **about: Any) -> Metric:
    def summary(inputs: MetricInputs) -> AnySummary | None:
        scores = inputs.scores
        return getattr(scores.calibration_fits(inputs.focus), figure).summary if scores.grouped else None

    return Metric(
        key=key,
        summary=summary,
        value=lambda inputs: getattr(inputs.scores.calibration(inputs.focus), figure).value,
        interval=lambda inputs: getattr(inputs.scores.calibration(inputs.focus), figure).interval,
        **about,
    )


def _flagging_rule(inputs: MetricInputs) -> Rule:
    """Of many classes, the one in focus is flagged above the threshold."""
    return inputs.rule if inputs.scores.binary else DecisionRule(inputs.focus, float(logit(inputs.threshold)))


def _has_net_benefit(inputs: MetricInputs) -> bool:
    return inputs.threshold < 1 and not (isinstance(inputs.rule, DecisionRule) and inputs.rule.by_row)


def _flagging(inputs: MetricInputs) -> Confusion:
    scores = inputs.scores
    return inputs.confusion if scores.binary else scores.confusion_against_rest(_flagging_rule(inputs), inputs.focus)


def _flagged(counts: ClassCounts, inputs: MetricInputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """True positives, false positives and rows, in all or by group."""
    tp, _, predicted = (count.T[inputs.focus if inputs.scores.binary else 1] for count in counts)
    return tp, predicted - tp, counts.actual.sum(axis=-1)


def _net_benefit(inputs: MetricInputs) -> float:
    """Vickers and Elkin's: (TP - FP t / (1 - t)) / n at the threshold t."""
    (tp, fp, rows), threshold = _flagged(_flagging(inputs).counts, inputs), inputs.threshold
    return float((tp - fp * threshold / (1 - threshold)) / rows) if _has_net_benefit(inputs) else np.nan


def _net_benefit_interval(inputs: MetricInputs) -> Interval | None:
    """Recovered from the intervals of the two shares, which exclude each other and so vary in opposite ways."""
    if not _has_net_benefit(inputs):
        return None
    *counts, rows = _flagged(_flagging(inputs).units, inputs)
    shares = np.array([np.sum(count) for count in counts]) / np.sum(rows)
    weights = np.array([1, inputs.threshold / (1 - inputs.threshold)])
    ends = np.array([rate_interval(count, rows, inputs.sampling) for count in counts])
    margins = np.abs(ends - shares[:, None]) * weights[:, None]
    correlation = np.sqrt(shares.prod() / max((1 - shares).prod(), 1e-300))
    gained, lost = margins[0], margins[1, ::-1]
    below, above = np.sqrt(gained**2 + lost**2 + 2 * correlation * gained * lost)
    value = shares[0] - shares[1] * weights[1]
    return float(value - below), float(value + above)


_loss = partial(mean_metric, higher_is_better=False, decides=True)
_ONE_CLASS, _NO_ROWS = "the measured rows hold only one class", "no rows were measured"
_NO_POSITIVE, _NO_NEGATIVE = "no measured row is positive", "no measured row is negative"
register(
    Metric(
        key="auc",
        name="AUC",
        meaning="How often a positive row is ranked above a negative one (the C-statistic). 0.5 is chance, 1 perfect.",
        undefined=_ONE_CLASS,
        decides=True,
        summary=_delong_sums,
        value=lambda inputs: inputs.scores.auc,
        interval=lambda inputs: inputs.scores.auc_interval,
    ),
    Metric(
        key="auc_within_folds",
        name="Cross-validated AUC",
        meaning="The AUC of each held-out fold, averaged. The AUC of all folds' rows together runs a little low.",
        undefined="no fold holds two classes",
        summary=_delong_sums,
        value=lambda inputs: inputs.scores.auc_within_folds,
        interval=lambda inputs: inputs.scores.auc_within_folds_interval,
    ),
    confusion_metric(
        lambda counts, positive: ratio(*_errors(counts)),
        key="error",
        name="Error",
        meaning="The share of rows given the wrong class.",
        undefined=_NO_ROWS,
        higher_is_better=False,
        is_share=True,
        decides=True,
        interval=lambda inputs: rate_interval(*_errors(inputs.confusion.units), inputs.sampling),
    ),
    _rate(
        lambda counts: (counts.tp, counts.actual),
        key="recall",
        name="Recall",
        meaning="The share of positive rows that are caught; also called sensitivity.",
        undefined=_NO_POSITIVE,
    ),
    _rate(
        lambda counts: (counts.tn, counts.total - counts.actual),
        key="specificity",
        name="Specificity",
        meaning="The share of negative rows that are correctly not flagged.",
        undefined=_NO_NEGATIVE,
    ),
    _rate(
        lambda counts: (counts.tp, counts.predicted),
        key="precision",
        name="Precision",
        meaning="The share of flagged rows that really are positive: the positive predictive value.",
        undefined="a class is never predicted",
    ),
    _rate(
        lambda counts: (counts.tn, counts.total - counts.predicted),
        key="npv",
        name="Negative predictive value",
        meaning="The share of unflagged rows that really are negative.",
        undefined="every row is flagged",
    ),
    _rate(
        lambda counts: (counts.fn, counts.actual),
        key="fnr",
        name="False negative rate",
        meaning="The share of positive rows that are missed.",
        undefined=_NO_POSITIVE,
        higher_is_better=False,
    ),
    _rate(
        lambda counts: (counts.fp, counts.total - counts.actual),
        key="fpr",
        name="False positive rate",
        meaning="The share of negative rows that are wrongly flagged.",
        undefined=_NO_NEGATIVE,
        higher_is_better=False,
    ),
    _rate(
        lambda counts: (2 * counts.tp, counts.actual + counts.predicted),
        key="f1",
        name="F1",
        meaning="Precision and recall in one figure, which is high only if both are. 1 is perfect.",
        undefined="no row is positive or flagged",
        is_share=False,
        decides=True,
    ),
    confusion_metric(
        _balanced_accuracy,
        key="balanced_accuracy",
        name="Balanced accuracy",
        meaning="The share right in each class, averaged.",
        undefined=_ONE_CLASS,
        is_share=True,
        decides=True,
    ),
    confusion_metric(
        _matthews,
        key="mcc",
        name="MCC",
        meaning="The correlation between true and predicted class. 0 is chance and 1 is perfect.",
        undefined="only one class occurs or is predicted",
        decides=True,
    ),
    Metric(
        key="average_precision",
        name="Average precision",
        meaning="The area under the precision-recall curve.",
        undefined=_ONE_CLASS,
        value=_average_precision,
    ),
    _loss(
        log_losses,
        key="log_loss",
        name="Log loss",
        meaning="How far off the probabilities are. Lower is better, and confident mistakes cost the most.",
        undefined="some row's true class was given a probability of exactly 0",
    ),
    _loss(
        brier_scores,
        key="brier",
        name="Brier score",
        meaning="The mean squared error of the probabilities. Lower is better.",
        undefined=_NO_ROWS,
    ),
    Metric(
        key="gini",
        name="Gini",
        meaning="2 × AUC − 1. 0 is chance and 1 is perfect.",
        undefined=_ONE_CLASS,
        summary=_delong_sums,
        value=lambda inputs: 2 * inputs.scores.auc - 1,
        interval=_gini_interval,
    ),
    Metric(
        key="ks",
        name="KS",
        meaning="The widest gap between the share of positive rows caught and the share of others wrongly flagged.",
        undefined=_ONE_CLASS,
        value=lambda inputs: inputs.scores.ranking_metrics(inputs.focus).ks,
    ),
    _calibration(
        "calibration_slope",
        "slope",
        name="Calibration slope",
        meaning="1 is ideal. Below 1 the positive class's probabilities are too extreme, and above 1 too cautious.",
        undefined="the two classes' scores do not overlap, or some probability is exactly 0 or 1",
    ),
    _calibration(
        "calibration_intercept",
        "intercept",
        name="Calibration intercept",
        meaning="0 is ideal. Below 0 the positive class's probabilities run too high, and above 0 too low.",
        undefined="the measured rows hold only one class, or some probability is exactly 0 or 1",
    ),
    _calibration(
        "observed_expected",
        "observed_expected",
        name="Observed over expected",
        meaning="How many positive rows there are, divided by how many the model expects. 1 is ideal.",
        undefined="no positive row is expected",
    ),
    Metric(
        key="net_benefit",
        name="Net benefit",
        meaning="Positive rows caught per row, less a penalty for each false alarm. Higher is better.",
        undefined="the threshold is 1, or differs from row to row",
        decimals=4,
        summary=lambda inputs: inputs.scores.confusion_summary(_flagging_rule(inputs)),
        value=_net_benefit,
        interval=_net_benefit_interval,
    ),
)
