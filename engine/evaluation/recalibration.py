"""Calibration slope, intercept and observed over expected: how far the log-odds would have to be corrected."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from engine.evaluation.intervals import LEVEL, Interval, quantile
from engine.evaluation.ranking import Ranking, SortedScores
from engine.evaluation.summaries import ScoredRows, Sums
from engine.features.sampling import Sampling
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
    log_odds: np.ndarray
    positive: np.ndarray
    weights: np.ndarray  # the rows that each stands for

    @classmethod
    def of(cls, ranking: Ranking) -> "WeightedScores":
        log_odds, weights = zip(*map(_binned, ranking.sides), strict=True)
        positive = np.repeat([True, False], [len(side) for side in log_odds])
        return cls(np.concatenate(log_odds), positive, np.concatenate(weights))


@dataclass(frozen=True)
class _Influence:
    """How far each row moves an estimate: its residual from `ratio` times a fitted line's rate, times its leverage."""

    k: int
    line: tuple[float, ...]  # this and the leverage are an intercept, and a slope in class k's log-odds
    leverage: tuple[float, ...]
    ratio: float = 1.0

    def __call__(self, rows: ScoredRows) -> np.ndarray:
        log_odds, (intercept, slope) = rows.log_odds(self.k), self.leverage
        residuals = log_odds * -self.line[1]  # in place from here, which takes a third of the time of expit
        residuals -= self.line[0]
        with np.errstate(over="ignore"):
            np.exp(residuals, out=residuals)
        residuals += 1
        np.divide(-self.ratio, residuals, out=residuals)
        residuals += rows.truth == self.k
        residuals *= intercept + slope * log_odds if slope else intercept
        return residuals


@dataclass(frozen=True)
class CalibrationFit:
    value: float = np.nan
    variance: float = np.nan  # if the rows are independent
    summary: Sums | None = None  # each unit's influence, from which groups get the sandwich variance
    log_scale: bool = False  # for the variance and the influence
    exact: Interval | None = None  # for a value that has no variance

    def with_interval(
        self, total: Callable[[Sums], np.ndarray] | None, sampling: Sampling, inflation: float = 1
    ) -> ValueAndInterval:
        """Wald's. With groups, `total` gathers the summary. `inflation` multiplies the variance."""
        if self.summary is None:
            return ValueAndInterval(self.value, self.exact)
        variance, groups = self.variance, None
        if total:
            by_unit = total(self.summary)
            variance, groups = sampling.variance(by_unit, variance), sampling.degrees_of_freedom(len(by_unit)) + 1
        margins = quantile(groups) * np.sqrt(variance * inflation) * np.array([-1, 1])
        low, high = self.value * np.exp(margins) if self.log_scale else self.value + margins
        return ValueAndInterval(self.value, (float(low), float(high)))


class CalibrationFits(NamedTuple):
    slope: CalibrationFit = CalibrationFit()
    intercept: CalibrationFit = CalibrationFit()
    observed_expected: CalibrationFit = CalibrationFit()

    def figures(
        self, total: Callable[[Sums], np.ndarray] | None, sampling: Sampling, inflation: float
    ) -> CalibrationFigures:
        """Fits that share rows add to the slope's variance alone."""
        return CalibrationFigures(
            self.slope.with_interval(total, sampling, inflation),
            *(it.with_interval(total, sampling) for it in self[1:]),
        )


def fit_calibration(ranking: Ranking, k: int) -> CalibrationFits:
    """`ranking` is class k's."""
    scores = WeightedScores.of(ranking)
    ratio = _observed_expected(scores, k)
    positives, negatives = scores.log_odds[scores.positive], scores.log_odds[~scores.positive]
    if not (ranking.defined and np.isfinite(scores.log_odds).all()):
        return CalibrationFits(observed_expected=ratio)
    # Unless the classes are mixed, the likeliest slope is infinite.
    mixed = positives.min() < negatives.max() and negatives.min() < positives.max()
    slope = _coefficient(scores, k, free_slope=True) if mixed else CalibrationFit()
    return CalibrationFits(slope, _coefficient(scores, k, free_slope=False), ratio)


def calibration_line(ranking: Ranking) -> tuple[float, float] | None:
    """The intercept and slope of the logistic regression of the class on its log-odds, if they are finite."""
    if np.isnan(fit_calibration(ranking, 0).slope.value) or not (fit := _regress(WeightedScores.of(ranking), True)):
        return None
    return float(fit[0][0]), float(fit[0][1])


def _binned(side: SortedScores) -> tuple[np.ndarray, np.ndarray]:
    values, rows = side.values, side.total
    if rows <= _MANY_ROWS or not np.isfinite(values[[0, -1]]).all():
        return values, np.ones(len(values)) if side.weights is None else side.weights.astype(float)
    spread = side.at_rank(9 * rows // 10) - side.at_rank(rows // 10)
    bins = np.floor(values * (1 / (_BIN * np.clip(spread / 3, 1e-6, 1))))
    starts = np.r_[0, np.flatnonzero(bins[1:] != bins[:-1]) + 1]
    if side.weights is None:
        sizes = np.diff(starts, append=len(values))
    else:
        sizes, values = np.add.reduceat(side.weights, starts), values * side.weights
    return np.add.reduceat(values, starts) / sizes, sizes.astype(float)


def _observed_expected(scores: WeightedScores, k: int) -> CalibrationFit:
    """With no positive row the interval is Poisson's."""
    probability = expit(scores.log_odds)
    observed, expected = float(scores.weights @ scores.positive), float(scores.weights @ probability)
    if expected < 1e-300:
        return CalibrationFit()
    if observed == 0:
        return CalibrationFit(0.0, exact=(0.0, float(-np.log((1 - LEVEL) / 2) / expected)))
    ratio = observed / expected
    variance = scores.weights @ np.square(scores.positive - ratio * probability) / observed**2
    return CalibrationFit(
        ratio, variance, Sums(_Influence(k, (0, 1), (1 / observed, 0), ratio), "unit"), log_scale=True
    )


def _coefficient(scores: WeightedScores, k: int, free_slope: bool) -> CalibrationFit:
    """The slope, or the intercept at a slope of 1."""
    if (fit := _regress(scores, free_slope)) is None:
        return CalibrationFit()
    (parameters, covariance), index = fit, int(free_slope)
    influence = _Influence(k, tuple(parameters), tuple(covariance[index]))
    return CalibrationFit(float(parameters[index]), covariance[index, index], Sums(influence, "unit"))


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
