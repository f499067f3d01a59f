"""The covariance that the classes share, and its remedy when the rows cannot determine it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from engine.errors import Note, phrase
from engine.features.matrix import column_names
from engine.models.algebra import NO_VARIANCE, Whitening
from engine.models.moments import RowMoments
from engine.models.options import Options
from engine.models.span import LowRankCovariance, RowSpan
from engine.models.training import Training

# The least shrinkage given to a singular covariance.
LEAST_SHRINKAGE = 0.01
# A column that is constant inside every class is given this share of its overall variance.
FLAT_VARIANCE = 1e-3
# A rank-one update that leaves less than this share of a determinant has lost its precision.
LEAST_REMAINDER = 1e-4


# A matrix, or for a wide table a LowRankCovariance. Either kind adds and scales, and Training.whitening takes both.
Covariance = Any


class CovarianceTerms(NamedTuple):
    """What every covariance of a Gaussian model is blended from."""

    within: Covariance  # pooled over the classes
    diagonal: Covariance  # its variances alone
    of_class: Callable[[int], Covariance]


class PooledCovariance(NamedTuple):
    covariance: Covariance
    whitening: Whitening
    shrinkage: float
    singular: bool


def degrees_of_freedom(training: Training, options: Options) -> float:
    ones = training.one[training.present]
    return float(max(training.total - options.ddof * ones.sum(), ones.min()))


def covariances_of(training: Training, options: Options) -> CovarianceTerms:
    moments, degrees = training.moments, degrees_of_freedom(training, options)
    variances = _column_variances(training, degrees)
    class_degrees = np.maximum(training.count - options.ddof * training.one, training.one)
    if not isinstance(moments, RowMoments):
        within = moments.scatter.sum(axis=0) / degrees
        return CovarianceTerms(within, np.diag(variances), lambda k: moments.scatter[k] / class_degrees[k])
    if degrees not in training.class_spans:
        training.class_spans[degrees] = RowSpan(moments, np.sqrt(variances), within_classes=True)
    axes = training.class_spans[degrees]

    def of_rows(points: np.ndarray, divisor: float) -> LowRankCovariance:
        return LowRankCovariance(axes, training.widths[training.widths > 0], points.T @ points / divisor)

    return CovarianceTerms(
        of_rows(axes.points, degrees),
        replace(of_rows(axes.points[:0], 1), diagonal=1.0),
        lambda k: of_rows(axes.points[moments.truth == k], class_degrees[k]),
    )


def blend(covariance: Covariance, target: Covariance, amount: float) -> Covariance:
    return (1 - amount) * covariance + amount * target


def as_matrix(covariance: Covariance, among: np.ndarray | None = None) -> np.ndarray:
    """The covariance matrix of some coordinates, or of all."""
    among = np.arange(len(covariance)) if among is None else among
    return covariance.among(among) if isinstance(covariance, LowRankCovariance) else covariance[np.ix_(among, among)]


def pooled_covariance(training: Training, options: Options, shrinkage: float = 0.0) -> PooledCovariance:
    """The within-class covariance, shrunk toward its diagonal by the amount asked, or as far as it needs."""
    if shrinkage or training.observations - len(training.present) >= training.dimensions:
        within, diagonal, _ = covariances_of(training, options)
        covariance = blend(within, diagonal, shrinkage) if shrinkage else within
        if whitening := training.whitening(covariance):
            return PooledCovariance(covariance, whitening, shrinkage, False)
    return regularised_covariance(training, options, shrinkage)._replace(singular=True)


def regularised_covariance(training: Training, options: Options, at_least: float = 0.0) -> PooledCovariance:
    """The within-class covariance, shrunk toward its diagonal by as much as its sampling noise calls for."""
    within, diagonal, _ = covariances_of(training, options)
    shrinkage = max(at_least, _needed_shrinkage(training, within, diagonal))
    shrunk = blend(within, diagonal, shrinkage)
    whitening = training.whitening(shrunk)
    assert whitening is not None  # its least correlation eigenvalue is about the shrinkage
    return PooledCovariance(shrunk, whitening, shrinkage, False)


def _column_variances(training: Training, degrees: float) -> np.ndarray:
    """Each column's own variance. A categorical column's contrasts share theirs, so that no level is special."""
    moments = training.moments
    within = training.column_means(moments.squares.sum(axis=0) / degrees)
    between = training.column_means(training.count @ (moments.mean - moments.grand_mean) ** 2)
    return np.where(within > NO_VARIANCE, within, FLAT_VARIANCE * between / training.total)


def _needed_shrinkage(training: Training, within: Covariance, diagonal: Covariance) -> float:
    """The share of the squared correlations that sampling noise alone would give: each has variance about 1 / df."""
    if isinstance(within, LowRankCovariance):
        correlation = within.inner  # a rotation of it, with the same trace and sum of squares
    else:
        spread = np.sqrt(np.diag(diagonal))
        correlation = within / spread / spread[:, None]
    noise = len(within) * (len(within) - 1) / max(training.observations - len(training.present), 1)
    squares = np.vdot(correlation, correlation) - np.trace(correlation)
    return float(np.clip(noise / max(squares, noise, 1e-300), LEAST_SHRINKAGE, 1))


def flat_columns(training: Training, squares: np.ndarray) -> list[str]:
    """The columns whose coordinates all have nothing but rounding error as their sums of `squares`."""
    owner = training.owner
    return column_names(training.layout, np.setdiff1d(owner, owner[squares / training.total > NO_VARIANCE]))


def shrinkage_note(training: Training, pooled: PooledCovariance) -> Note:
    p = len(pooled.covariance)
    if flat := flat_columns(training, training.moments.squares.sum(axis=0)):
        cause = phrase("{columns} never {columns:varies|vary} inside a class", columns=flat)
    elif p > training.observations - len(training.present):
        cause = phrase(
            "{rows:training row} are too few for {dimensions:,} dimensions", rows=training.size, dimensions=p
        )
    else:
        cause = phrase("a combination of the columns never varies inside a class")
    return Note.of(
        "shrinkage",
        "The correlations between columns cannot be estimated, because {cause}. So they were "
        + ("ignored." if pooled.shrinkage >= 0.995 else "weakened by {shrinkage:.0%} (shrinkage)."),
        cause=cause,
        shrinkage=pooled.shrinkage,
    )


def gaussian_parameters(training: Training) -> int:
    """One Gaussian's means, variances and covariances."""
    return training.dimensions * (training.dimensions + 3) // 2
