"""Linear discriminant analysis: Gaussian classes that share one covariance."""

from typing import NamedTuple

import numpy as np

from engine.errors import Note, counted, quoted
from engine.models.algebra import NO_VARIANCE, Whitening
from engine.models.rows import names
from engine.models.rule import LinearRule
from engine.models.training import Options, Training

# The least shrinkage given to a singular covariance.
LEAST_SHRINKAGE = 0.01
# A column that is constant inside every class is given this share of its overall variance.
FLAT_VARIANCE = 1e-3
# A rank-one update that leaves less than this share of a determinant has lost its precision.
LEAST_REMAINDER = 1e-4


class Pooled(NamedTuple):
    covariance: np.ndarray
    whitening: Whitening
    shrinkage: float
    singular: bool


def degrees_of_freedom(training: Training, options: Options) -> int:
    return max(training.size - options.lost * len(training.present), 1)


def pooled_covariance(training: Training, options: Options, shrinkage: float = 0.0) -> Pooled:
    """The within-class covariance, shrunk toward its diagonal by the amount asked, or as far as it needs."""
    if shrinkage or training.size - len(training.present) >= training.dimensions:
        covariance = _within(training, options)
        if shrinkage:
            covariance = (1 - shrinkage) * covariance + shrinkage * np.diag(_diagonal_target(training, covariance))
        if whitening := training.whitening(covariance):
            return Pooled(covariance, whitening, shrinkage, False)
    return steadied(training, options, shrinkage)._replace(singular=True)


def steadied(training: Training, options: Options, at_least: float = 0.0) -> Pooled:
    """The within-class covariance, shrunk toward its diagonal by as much as its sampling noise calls for."""
    covariance = _within(training, options)
    target = _diagonal_target(training, covariance)
    shrinkage = max(at_least, _needed_shrinkage(training, covariance, target))
    shrunk = (1 - shrinkage) * covariance + shrinkage * np.diag(target)
    whitening = training.whitening(shrunk)
    assert whitening is not None  # its least correlation eigenvalue is about the shrinkage
    return Pooled(shrunk, whitening, shrinkage, False)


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
    return names(training.layout, (j for j, place in training.places.items() if squares[place].max() <= NO_VARIANCE))


def shrinkage_note(training: Training, pooled: Pooled) -> Note:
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


def fit(training: Training, options: Options) -> LinearRule:
    pooled = pooled_covariance(training, options, options.shrinkage)
    moments, whiten = training.moments, pooled.whitening.matrix
    gaps = (moments.mean - moments.grand_mean) @ whiten * (training.count > 0)[:, None]
    weights = gaps @ whiten.T @ training.coordinates.T
    intercept = options.log_priors(training.count) - (gaps**2).sum(axis=1) / 2 - weights @ training.fill
    notes = (shrinkage_note(training, pooled),) if pooled.singular else ()
    return LinearRule(training.fill, intercept, weights, notes=notes)


def projection(training: Training, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's discriminant axes as weights on filled values, (axes, width), and each one's share of the separation.

    Each axis has unit variance within classes, and points toward the last class.
    """
    whiten = pooled_covariance(training, options, options.shrinkage).whitening.matrix
    priors = np.exp(options.log_priors(training.count))
    gaps = (training.moments.mean - priors @ training.moments.mean) @ whiten
    _, strengths, axes = np.linalg.svd(gaps * np.sqrt(priors)[:, None], full_matrices=False)
    count = min(len(training.present) - 1, len(strengths))
    axes = axes[:count] * np.where(axes[:count] @ gaps[training.present[-1]] < 0, -1, 1)[:, None]
    return axes @ whiten.T @ training.coordinates.T, strengths[:count] ** 2 / max((strengths**2).sum(), 1e-300)


def leave_one_out(training: Training, options: Options) -> tuple[np.ndarray, np.ndarray] | None:
    """Each row's scores without its prior, from a fit to all other rows, and the rows for which these are not exact.

    Without row x of class c, with d = x - mean_c and a = n_c / (n_c - 1), the scatter is W - a dd' and x lies a d
    from its class's mean. By the Sherman-Morrison formula, e'(W - a dd')^-1 e = |e|^2 + a (e.d)^2 / (1 - a |d|^2)
    in coordinates that whiten W.
    """
    whitening = training.whitening(training.moments.scatter.sum(axis=0))
    if whitening is None or options.shrinkage or training.layout.with_blanks:
        return None
    truth, means = training.data.truth, training.moments.mean @ whitening.matrix
    points = training.data.rows.filled(training.fill).T @ (training.coordinates @ whitening.matrix)
    own = points - means[truth]
    stretch = (training.count / np.maximum(training.count - 1, 1))[truth]
    remainder = 1 - stretch * np.einsum("ij,ij->i", own, own)
    gain = stretch / np.maximum(remainder, LEAST_REMAINDER)
    distances = np.empty((len(means), len(truth)))
    for k, mean in enumerate(means):
        gaps = points - mean
        distances[k] = np.einsum("ij,ij->i", gaps, gaps) + gain * np.einsum("ij,ij->i", gaps, own) ** 2
    distances[truth, np.arange(len(truth))] *= stretch**2
    return -0.5 * (degrees_of_freedom(training, options) - 1) * distances, remainder < LEAST_REMAINDER
