"""Calibration slope, intercept and observed over expected: how far the log-odds would have to be corrected."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from engine.evaluation.intervals import LEVEL, Interval, by_group, group_count, quantile
from engine.evaluation.ranking import Ranking

_MOST_STEPS = 100
# A fit to evenly spaced quantiles of each class, about this many of the rarer one, starts the fit to all rows.
_QUANTILES = 500


class ValueAndInterval(NamedTuple):
    value: float = np.nan
    interval: Interval | None = None


class CalibrationFigures(NamedTuple):
    slope: ValueAndInterval = ValueAndInterval()
    intercept: ValueAndInterval = ValueAndInterval()  # with the slope held at 1
    observed_expected: ValueAndInterval = ValueAndInterval()


class _Line(NamedTuple):
    """A logistic regression of the class on the log-odds, with the residuals and covariance before its last step."""

    parameters: np.ndarray  # intercept and slope
    residuals: np.ndarray
    covariance: np.ndarray


def calibration_figures(
    odds: np.ndarray, positive: np.ndarray, ranking: Ranking, groups: np.ndarray | None, overlap: float
) -> CalibrationFigures:
    """`overlap` multiplies the slope's variance, for fits that share their training rows."""
    ratio = _observed_expected(odds, positive, groups)
    if not ranking.defined:
        return CalibrationFigures(observed_expected=ratio)
    ends = np.array([side[[0, -1]] for side in (ranking.positives, ranking.negatives)])
    if not np.isfinite(ends).all():
        return CalibrationFigures(observed_expected=ratio)
    # Unless the classes overlap, the likeliest slope is infinite.
    mixed = ends[0, 0] < ends[1, 1] and ends[1, 0] < ends[0, 1]
    slope = _coefficient(odds, positive, ranking, groups, free_slope=True) if mixed else ValueAndInterval()
    if slope.interval:
        reach = (slope.interval[1] - slope.value) * overlap**0.5
        slope = ValueAndInterval(slope.value, (slope.value - reach, slope.value + reach))
    return CalibrationFigures(slope, _coefficient(odds, positive, ranking, groups, free_slope=False), ratio)


def _observed_expected(odds: np.ndarray, positive: np.ndarray, groups: np.ndarray | None) -> ValueAndInterval:
    """The interval is symmetric on the log scale. With no positive row it is Poisson's."""
    probability = _probability(odds.copy())
    observed, expected = np.count_nonzero(positive), float(probability.sum())
    if expected < 1e-300:
        return ValueAndInterval()
    if observed == 0:
        return ValueAndInterval(0.0, (0.0, float(-np.log((1 - LEVEL) / 2) / expected)))
    ratio = observed / expected
    residuals = positive - ratio * probability
    clustered = by_group(residuals, groups)
    reach = quantile(group_count(groups)) * np.sqrt(max(residuals @ residuals, clustered @ clustered)) / observed
    return ValueAndInterval(ratio, (float(ratio * np.exp(-reach)), float(ratio * np.exp(reach))))


def _coefficient(
    odds: np.ndarray, positive: np.ndarray, ranking: Ranking, groups: np.ndarray | None, free_slope: bool
) -> ValueAndInterval:
    """The slope, or the intercept at a slope of 1, with Wald's interval. Groups widen it by the sandwich variance."""
    start = np.array([logit(len(ranking.positives) / len(odds)), 0.0] if free_slope else [0.0, 1.0])
    every = min(len(ranking.positives), len(ranking.negatives)) // _QUANTILES
    if every > 1:
        sides = [side[every // 2 :: every] for side in (ranking.positives, ranking.negatives)]
        few = np.concatenate(sides)
        rough = _newton(few, np.arange(len(few)) < len(sides[0]), start, free_slope)
        start = start if rough is None else rough.parameters
    if (line := _newton(odds, positive, start, free_slope)) is None:
        return ValueAndInterval()
    place = int(free_slope)
    value, variance = float(line.parameters[place]), line.covariance[place, place]
    if groups is not None:
        influence = line.residuals * (line.covariance[place, 0] + line.covariance[place, 1] * odds)
        variance = max(variance, np.square(by_group(influence, groups)).sum())
    reach = float(quantile(group_count(groups)) * np.sqrt(variance))
    return ValueAndInterval(value, (value - reach, value + reach))


def _newton(odds: np.ndarray, positive: np.ndarray, parameters: np.ndarray, free_slope: bool) -> _Line | None:
    """None if there is no finite answer that the arithmetic can reach."""

    def loss(at: np.ndarray) -> float:
        linear = at[0] + at[1] * odds
        return float(np.logaddexp(0, np.where(positive, -linear, linear)).sum())

    widest = max(odds.max(), -odds.min())
    for _ in range(_MOST_STEPS):
        probability = _probability(parameters[0] + parameters[1] * odds)
        residuals, weights = positive - probability, probability * (1 - probability)
        total, covariance = weights.sum(), np.zeros((2, 2))
        if not total > 1e-200:
            return None
        covariance[0, 0] = 1 / total
        if free_slope:
            centre = weights @ odds / total
            if not (spread := weights @ np.square(odds - centre)) > 1e-200:
                return None
            covariance += np.outer([-centre, 1], [-centre, 1]) / spread
        step = covariance @ [residuals.sum(), residuals @ odds if free_slope else 0.0]
        # No row's log-odds move by more than `move`. Below 1 a step is safe, and leaves an error of its square.
        move = abs(step[0]) + abs(step[1]) * widest
        if move < 1e-6 or (np.abs(step) <= 1e-4 * np.abs(parameters)).all():
            return _Line(parameters + step, residuals, covariance)
        if move > 1:
            before = loss(parameters)
            while move > 1 and loss(parameters + step) > before:
                step, move = step / 2, move / 2
        parameters = parameters + step
    return None


def _probability(linear: np.ndarray) -> np.ndarray:
    """expit in place, which takes a third of SciPy's time."""
    with np.errstate(over="ignore"):
        np.exp(np.negative(linear, out=linear), out=linear)
    linear += 1
    return np.reciprocal(linear, out=linear)
