"""The covariance that the classes share, and its remedy when the rows cannot determine it."""

from typing import NamedTuple

import numpy as np

from engine.errors import Note, counted, quoted
from engine.features.matrix import column_names
from engine.models.algebra import NO_VARIANCE, Whitening
from engine.models.options import Options
from engine.models.training import Training

# The least shrinkage given to a singular covariance.
LEAST_SHRINKAGE = 0.01
# A column that is constant inside every class is given this share of its overall variance.
FLAT_VARIANCE = 1e-3
# A rank-one update that leaves less than this share of a determinant has lost its precision.
LEAST_REMAINDER = 1e-4


class PooledCovariance(NamedTuple):
    covariance: np.ndarray
    whitening: Whitening
    shrinkage: float
    singular: bool


def degrees_of_freedom(training: Training, options: Options) -> int:
    return max(training.size - options.ddof * len(training.present), 1)


def pooled_covariance(training: Training, options: Options, shrinkage: float = 0.0) -> PooledCovariance:
    """The within-class covariance, shrunk toward its diagonal by the amount asked, or as far as it needs."""
    if shrinkage or training.size - len(training.present) >= training.dimensions:
        covariance = _within(training, options)
        if shrinkage:
            covariance = (1 - shrinkage) * covariance + shrinkage * np.diag(_diagonal_target(training, covariance))
        if whitening := training.whitening(covariance):
            return PooledCovariance(covariance, whitening, shrinkage, False)
    return regularised_covariance(training, options, shrinkage)._replace(singular=True)


def regularised_covariance(training: Training, options: Options, at_least: float = 0.0) -> PooledCovariance:
    """The within-class covariance, shrunk toward its diagonal by as much as its sampling noise calls for."""
    covariance = _within(training, options)
    target = _diagonal_target(training, covariance)
    shrinkage = max(at_least, _needed_shrinkage(training, covariance, target))
    shrunk = (1 - shrinkage) * covariance + shrinkage * np.diag(target)
    whitening = training.whitening(shrunk)
    assert whitening is not None  # its least correlation eigenvalue is about the shrinkage
    return PooledCovariance(shrunk, whitening, shrinkage, False)


def _within(training: Training, options: Options) -> np.ndarray:
    return training.moments.scatter.sum(axis=0) / degrees_of_freedom(training, options)


def _diagonal_target(training: Training, covariance: np.ndarray) -> np.ndarray:
    """Each column's own variance. A categorical column's contrasts share theirs, so that no level is special."""
    within, between = np.diag(covariance), training.count @ (training.moments.mean - training.moments.grand_mean) ** 2
    target = np.empty(len(covariance))
    for place in training.places.values():
        variance = within[place].mean()
        target[place] = variance if variance > NO_VARIANCE else FLAT_VARIANCE * between[place].mean() / training.size
    return target


def _needed_shrinkage(training: Training, covariance: np.ndarray, target: np.ndarray) -> float:
    """The share of the squared correlations that sampling noise alone would give: each has variance about 1 / df."""
    p = len(covariance)
    spread = np.sqrt(target)
    correlation = covariance / spread / spread[:, None]
    for place in training.places.values():
        if np.trace(correlation[place, place]) > 0.5:
            correlation[place, place] -= np.eye(place.stop - place.start)
    noise = p * (p - 1) / max(training.size - len(training.present), 1)
    return float(np.clip(noise / max((correlation**2).sum(), noise, 1e-300), LEAST_SHRINKAGE, 1))


def flat_columns(training: Training, scatter: np.ndarray) -> list[str]:
    """The columns that do not vary within `scatter`."""
    squares = np.diag(scatter) / training.size
    return column_names(
        training.layout, (j for j, place in training.places.items() if squares[place].max() <= NO_VARIANCE)
    )


def shrinkage_note(training: Training, pooled: PooledCovariance) -> Note:
    p, rows = len(pooled.covariance), counted(training.size, "training row")
    if flat := flat_columns(training, training.moments.scatter.sum(axis=0)):
        cause = f"{quoted(flat)} never {'varies' if len(flat) == 1 else 'vary'} inside a class"
    elif p > training.size - len(training.present):
        cause = f"{rows} are too few for {p:,} dimensions"
    else:
        cause = "a combination of the columns never varies inside a class"
    return Note(
        "shrinkage",
        f"The shared covariance cannot be estimated as it stands, because {cause}. It was shrunk "
        f"{pooled.shrinkage:.0%} of the way toward one in which the columns are uncorrelated.",
    )


def gaussian_parameters(training: Training) -> int:
    """One Gaussian's means, variances and covariances."""
    return training.dimensions * (training.dimensions + 3) // 2
