"""Calibration slope, intercept and observed over expected: how far the log-odds would have to be corrected."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from engine.evaluation.intervals import LEVEL, Interval, by_group, group_count, quantile
from engine.evaluation.ranking import Ranking

_MOST_STEPS = 100
# In a class with more rows than this, log-odds that share a bin of this width are taken at their mean. That moves a
# figure by about a millionth, and makes its cost almost independent of the rows.
_MANY_ROWS, _BIN = 5000, 0.005


class ValueAndInterval(NamedTuple):
    value: float = np.nan
    interval: Interval | None = None


class CalibrationFigures(NamedTuple):
    slope: ValueAndInterval = ValueAndInterval()
    intercept: ValueAndInterval = ValueAndInterval()  # with the slope held at 1
    observed_expected: ValueAndInterval = ValueAndInterval()


class WeightedScores(NamedTuple):
    odds: np.ndarray
    positive: np.ndarray
    weights: np.ndarray  # the rows that each stands for

    @classmethod
    def of(cls, ranking: Ranking) -> "WeightedScores":
        odds, weights = zip(_binned(ranking.positives), _binned(ranking.negatives), strict=True)
        return cls(
            np.concatenate(odds), np.repeat([True, False], [len(side) for side in odds]), np.concatenate(weights)
        )


class GroupedScores(NamedTuple):
    odds: np.ndarray
    positive: np.ndarray
    groups: np.ndarray


def calibration_figures(
    scores: WeightedScores, grouped: GroupedScores | None = None, overlap: float = 1
) -> CalibrationFigures:
    """`grouped` are the same rows one by one. `overlap` multiplies the slope's variance, for fits that share rows."""
    ratio = _observed_expected(scores, grouped)
    positives, negatives = scores.odds[scores.positive], scores.odds[~scores.positive]
    if not (len(positives) and len(negatives) and np.isfinite(scores.odds).all()):
        return CalibrationFigures(observed_expected=ratio)
    # Unless the classes are mixed, the likeliest slope is infinite.
    mixed = positives.min() < negatives.max() and negatives.min() < positives.max()
    slope = _coefficient(scores, grouped, overlap, free_slope=True) if mixed else ValueAndInterval()
    return CalibrationFigures(slope, _coefficient(scores, grouped, 1, free_slope=False), ratio)


def _binned(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(ordered) <= _MANY_ROWS or not np.isfinite(ordered[[0, -1]]).all():
        return ordered, np.ones(len(ordered))
    spread = ordered[-len(ordered) // 10] - ordered[len(ordered) // 10]
    bins = np.floor(ordered * (1 / (_BIN * np.clip(spread / 3, 1e-6, 1))))
    starts = np.r_[0, np.flatnonzero(bins[1:] != bins[:-1]) + 1]
    sizes = np.diff(starts, append=len(ordered)).astype(float)
    return np.add.reduceat(ordered, starts) / sizes, sizes


def _observed_expected(scores: WeightedScores, grouped: GroupedScores | None) -> ValueAndInterval:
    """The interval is symmetric on the log scale. With no positive row it is Poisson's."""
    probability = expit(scores.odds)
    observed, expected = float(scores.weights @ scores.positive), float(scores.weights @ probability)
    if expected < 1e-300:
        return ValueAndInterval()
    if observed == 0:
        return ValueAndInterval(0.0, (0.0, float(-np.log((1 - LEVEL) / 2) / expected)))
    ratio = observed / expected
    variance = scores.weights @ np.square(scores.positive - ratio * probability)
    if grouped:
        variance = max(variance, _clustered(grouped.positive - ratio * expit(grouped.odds), grouped))
    reach = _quantile(grouped) * np.sqrt(variance) / observed
    return ValueAndInterval(ratio, (float(ratio * np.exp(-reach)), float(ratio * np.exp(reach))))


def _coefficient(
    scores: WeightedScores, grouped: GroupedScores | None, overlap: float, free_slope: bool
) -> ValueAndInterval:
    """The slope, or the intercept at a slope of 1, with Wald's interval. Groups widen it by the sandwich variance."""
    if (fit := _regress(scores, free_slope)) is None:
        return ValueAndInterval()
    (parameters, covariance), place = fit, int(free_slope)
    value, variance = float(parameters[place]), covariance[place, place]
    if grouped:
        residuals = grouped.positive - expit(parameters[0] + parameters[1] * grouped.odds)
        influence = residuals * (covariance[place, 0] + covariance[place, 1] * grouped.odds)
        variance = max(variance, _clustered(influence, grouped))
    reach = float(_quantile(grouped) * np.sqrt(variance * overlap))
    return ValueAndInterval(value, (value - reach, value + reach))


def _clustered(deviations: np.ndarray, grouped: GroupedScores) -> float:
    return float(np.square(by_group(deviations, grouped.groups)).sum())


def _quantile(grouped: GroupedScores | None) -> float:
    return quantile(group_count(grouped.groups) if grouped else None)


def _regress(scores: WeightedScores, free_slope: bool) -> tuple[np.ndarray, np.ndarray] | None:
    """The intercept, the slope and their covariance, by Newton's method. None if the arithmetic cannot reach them."""
    odds, positive, weights = scores

    def loss(at: np.ndarray) -> float:
        linear = at[0] + at[1] * odds
        return float(weights @ np.logaddexp(0, np.where(positive, -linear, linear)))

    widest = np.abs(odds).max()
    # Extreme scores leave no curvature at a slope of 1, so for those the search starts from a flat line.
    flat = free_slope and widest > 30
    parameters = np.array([logit(weights @ positive / weights.sum()), 0.0] if flat else [0.0, 1.0])
    for _ in range(_MOST_STEPS):
        probability = expit(parameters[0] + parameters[1] * odds)
        residuals, curvature = weights * (positive - probability), weights * probability * (1 - probability)
        if not (total := curvature.sum()) > 1e-100:
            return None
        covariance = np.diag([1 / total, 0])
        if free_slope:
            centre = curvature @ odds / total
            if not (spread := curvature @ np.square(odds - centre)) > 1e-100:
                return None
            covariance += np.outer([-centre, 1], [-centre, 1]) / spread
        step = covariance @ [residuals.sum(), residuals @ odds]
        # No row's log-odds move by more than `move`. Below 1 a step is safe, and leaves an error of its square.
        move = abs(step[0]) + abs(step[1]) * widest
        if move < 1e-4 or (np.abs(step) <= 1e-7 * np.abs(parameters)).all():
            return parameters + step, covariance
        if move > 1:
            before = loss(parameters)
            while move > 1 and loss(parameters + step) > before:
                step, move = step / 2, move / 2
        parameters = parameters + step
    return None
