"""Firth's bias-reduced logistic regression for two classes, whose estimate is finite even if they are separated.

It maximises the log likelihood plus half the log determinant of the information X'WX. Rows are the columns of `design`,
whose design columns must be linearly independent, and `truth` is 0 or 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space, solve_triangular
from scipy.special import chdtrc, expit, ndtri

from engine.models.logistic.newton import cholesky, cross_entropy

_MOST_STEPS = 300
_NO_GAIN = 1e-15
# The farthest that one step may move a row's log-odds.
_LONGEST_STEP = 5.0


@dataclass(frozen=True, eq=False)
class FirthEstimate:
    parameters: np.ndarray  # (d,)
    losses: list[float]  # minus the penalised log likelihood, at the start and after each step
    gradient: np.ndarray  # of that loss; zero in every direction that was free
    covariance: np.ndarray  # the inverse information


def estimate(
    design: np.ndarray, truth: np.ndarray, start: np.ndarray | None = None, free: np.ndarray | None = None
) -> FirthEstimate:
    """The best parameters that can be reached from `start` along the columns of `free`: by default, the best of all.

    The penalty acts as if a row of leverage h gained h / 2 of a row of each class. Steps are Newton's for those rows.
    """
    parameters = np.zeros(len(design)) if start is None else start
    free = np.eye(len(design)) if free is None else free
    loss, factor = _loss(design, truth, parameters)
    losses = [loss]
    for _ in range(_MOST_STEPS):
        if factor is None:
            raise FloatingPointError("the likelihood has no usable curvature")
        odds, inverse = parameters @ design, solve_triangular(factor, np.eye(len(factor)), lower=True)
        fitted, weights = expit(odds), expit(odds) * expit(-odds)
        leverage = np.square(inverse @ design).sum(axis=0) * weights
        gradient = design @ (fitted - truth + leverage * (fitted - 0.5))
        curvature = free.T @ ((design * (weights * (1 + leverage))) @ design.T) @ free
        step = -free @ np.linalg.solve(curvature, gradient @ free)
        if -step @ gradient < _NO_GAIN * (1 + abs(loss)):
            break
        step /= max(1.0, np.abs(step @ design).max() / _LONGEST_STEP)
        while (trial := _loss(design, truth, parameters + step))[0] > loss + 1e-12 * (1 + abs(loss)):
            step /= 2
        parameters, (loss, factor) = parameters + step, trial
        losses.append(loss)
    return FirthEstimate(parameters, losses, gradient, inverse.T @ inverse)


def _loss(design: np.ndarray, truth: np.ndarray, parameters: np.ndarray) -> tuple[float, np.ndarray | None]:
    """The penalised loss, and the Cholesky factor of the information."""
    odds = parameters @ design
    weighted = design * np.sqrt(expit(odds) * expit(-odds))
    factor = cholesky(weighted @ weighted.T)
    if factor is None:
        return np.inf, None
    return cross_entropy(odds[None], truth) - float(np.log(np.diag(factor)).sum()), factor


def constrained(
    design: np.ndarray, truth: np.ndarray, near: FirthEstimate, contrasts: np.ndarray, values: np.ndarray | float = 0.0
) -> FirthEstimate:
    """The estimate among those with contrasts @ parameters = values. The penalty stays that of the whole model."""
    along = near.covariance @ contrasts.T
    guided = near.parameters + along @ np.linalg.solve(contrasts @ along, values - contrasts @ near.parameters)
    least = np.linalg.pinv(contrasts) @ np.broadcast_to(values, len(contrasts))
    start = min(guided, least, key=lambda parameters: _loss(design, truth, parameters)[0])
    return estimate(design, truth, start, null_space(contrasts))


def p_value(design: np.ndarray, truth: np.ndarray, best: FirthEstimate, contrast: np.ndarray) -> float:
    """The penalised likelihood-ratio test that contrast @ parameters is 0."""
    rise = constrained(design, truth, best, contrast[None]).losses[-1] - best.losses[-1]
    return float(chdtrc(1, max(2 * rise, 0)))


def profile_interval(
    design: np.ndarray, truth: np.ndarray, best: FirthEstimate, contrast: np.ndarray, level: float = 0.95
) -> tuple[float, float]:
    """The values of contrast @ parameters that the penalised likelihood-ratio test does not reject.

    The root of the test's statistic is nearly linear in the value, so Newton's method finds each end in a few fits.
    """
    middle, error = contrast @ best.parameters, np.sqrt(contrast @ best.covariance @ contrast)
    critical, ends = ndtri((1 + level) / 2), []
    for side in (-1, 1):
        distance, near = critical * error, best
        for _ in range(50):
            near = constrained(design, truth, near, contrast[None], middle + side * distance)
            root = np.sqrt(max(2 * (near.losses[-1] - best.losses[-1]), 1e-12))
            slope = max(side * (near.gradient @ contrast) / (contrast @ contrast) / root, 1e-12 / error)
            distance = np.clip(distance + (critical - root) / slope, distance / 2, 2 * distance)
            if abs(critical - root) < 1e-3:
                break
        ends.append(float(middle + side * distance))
    return ends[0], ends[1]
