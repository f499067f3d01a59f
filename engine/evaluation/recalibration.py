"""Calibration slope, intercept and observed over expected: how far the log-odds would have to be corrected."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from engine.evaluation.intervals import LEVEL, Interval, by_group, group_count, quantile
from engine.evaluation.ranking import Ranking
from engine.models.logistic import newton

# In a class with more rows than this, log-odds that share a bin of this width are taken at their mean. That moves a
# figure by about a millionth, and makes its cost almost independent of the rows.
_MANY_ROWS, _BIN = 5000, 0.005
_TOLERANCE = 1e-4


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
    """The intercept, the slope and their covariance. None if the arithmetic cannot reach them."""
    odds, positive, weights = scores
    truth, ones = positive.astype(np.int8), np.ones((1, len(odds)))
    if free_slope:
        centre = np.partition(odds, len(odds) // 2)[len(odds) // 2]
        design, uncentre = np.vstack([ones, odds - centre]), np.array([[1, -centre], [0, 1]])
        start = np.array([[centre, 1.0]])
        if (widest := np.abs(odds).max()) > 30:  # extreme scores may leave no curvature at a slope of 1
            slopes = np.geomspace(1, 1 / widest, 6)
            starts = (np.array([[logit(weights @ positive / weights.sum()), slope]]) for slope in slopes)
            start = min(starts, key=lambda start: newton.cross_entropy(start @ design, truth, weights))
        fit = newton.minimise(design, truth, start, sample_weight=weights, tolerance=_TOLERANCE)
    else:
        uncentre = np.array([[1.0], [0.0]])
        fit = newton.minimise(ones, truth, sample_weight=weights, offset=odds, tolerance=_TOLERANCE)
    # One far row keeps the slope's steps long after it has settled. An intercept's stay long only if the loss is flat.
    if not np.linalg.det(fit.information) > 1e-100 or (fit.separated_rows is not None and not free_slope):
        return None
    return uncentre @ fit.parameters[0] + [0, not free_slope], uncentre @ np.linalg.inv(fit.information) @ uncentre.T
