"""Fit LDA from the class moments."""

import numpy as np

from engine.models.classifier import LinearClassifier
from engine.models.covariance import LEAST_REMAINDER, as_matrix, degrees_of_freedom, pooled_covariance, shrinkage_note
from engine.models.options import Options
from engine.models.training import Training
from engine.settings import Number, Stage

LDA_SHRINKAGE = Number(
    0.0,
    "LDA shrinkage",
    "Weakens the correlations between columns, which helps with few rows. At 1, LDA ignores them.",
    Stage.MODEL,
    name="lda_shrinkage",
    low=0.0,
    high=1.0,
    step=0.05,
)


def shared_covariances(training: Training, options: Options, among: np.ndarray | None = None) -> dict[int, np.ndarray]:
    covariance = pooled_covariance(training, options, options[LDA_SHRINKAGE]).covariance
    return dict.fromkeys(training.present.tolist(), as_matrix(covariance, among))


def fit(training: Training, options: Options) -> LinearClassifier:
    pooled = pooled_covariance(training, options, options[LDA_SHRINKAGE])
    notes = (shrinkage_note(training, pooled),) if pooled.singular else ()
    moments, whiten = training.moments, pooled.whitening.matrix
    gaps = (moments.mean - moments.grand_mean) @ whiten * (training.count > 0)[:, None]
    weights = gaps @ whiten.T @ training.coordinates.T
    intercept = options.log_priors(training.count) - (gaps**2).sum(axis=1) / 2 - weights @ training.fill
    return LinearClassifier(training.fill, intercept, weights, notes=notes)


def projection(training: Training, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's discriminant axes as weights on filled values, (axes, width), and each one's share of the separation.

    Each axis has unit variance within classes, and points toward the last class.
    """
    whiten = pooled_covariance(training, options, options[LDA_SHRINKAGE]).whitening.matrix
    priors = np.exp(options.log_priors(training.count))
    gaps = (training.moments.mean - priors @ training.moments.mean) @ whiten
    _, strengths, axes = np.linalg.svd(gaps * np.sqrt(priors)[:, None], full_matrices=False)
    count = min(len(training.present) - 1, len(strengths))
    axes = axes[:count] * np.where(axes[:count] @ gaps[training.present[-1]] < 0, -1, 1)[:, None]
    return axes @ whiten.T @ training.coordinates.T, strengths[:count] ** 2 / max((strengths**2).sum(), 1e-300)


def leave_one_out(training: Training, options: Options) -> tuple[np.ndarray, np.ndarray] | None:
    """Without row x of class c, with d = x - mean_c and a = n_c / (n_c - 1), the scatter is W - a dd' and x lies a d
    from its class's mean. By the Sherman-Morrison formula, e'(W - a dd')^-1 e = |e|^2 + a (e.d)^2 / (1 - a |d|^2)
    in coordinates that whiten W.
    """
    if training.wide or options[LDA_SHRINKAGE] or training.layout.with_blanks:
        return None
    if (whitening := training.whitening(training.moments.scatter.sum(axis=0))) is None:
        return None
    truth, means = training.data.truth, training.moments.mean @ whitening.matrix
    points = training.data.rows.filled(training.fill).T @ (training.coordinates @ whitening.matrix)
    deviations = points - means[truth]
    stretch = (training.count / np.maximum(training.count - 1, 1))[truth]
    remainder = 1 - stretch * np.einsum("ij,ij->i", deviations, deviations)
    gain = stretch / np.maximum(remainder, LEAST_REMAINDER)
    distances = np.empty((len(means), len(truth)))
    for k, mean in enumerate(means):
        gaps = points - mean
        distances[k] = np.einsum("ij,ij->i", gaps, gaps) + gain * np.einsum("ij,ij->i", gaps, deviations) ** 2
    distances[truth, np.arange(len(truth))] *= stretch**2
    return -0.5 * (degrees_of_freedom(training, options) - 1) * distances, remainder < LEAST_REMAINDER
