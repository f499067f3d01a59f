"""The rows along LDA's discriminant axes, each placed by a fit that never saw it.

Axes that are chosen to separate the rows will separate them: with more columns than rows, even noise falls apart.
"""

from typing import NamedTuple

import numpy as np

from engine.analysis.fitted import FullFit, full_fit, stratified_sample
from engine.analysis.inspection.refits import fold_fits
from engine.analysis.result import Result
from engine.features.matrix import DesignMatrix
from engine.features.steps import transformed
from engine.models.lda import fitting as lda

_ALIGNING_ROWS = 2000


class DiscriminantScores(NamedTuple):
    scores: np.ndarray  # (one or two axes, training rows)
    truth: np.ndarray
    fold: np.ndarray
    measured_on: str


def held_out_discriminants(result: Result, model: str = "lda") -> DiscriminantScores:
    """A fold's class scores span its own discriminant axes, but with another origin, sign and rotation.

    So they are mapped onto the axes of the fit to all rows, by least squares on that fold's training rows.
    """
    fit, refits = full_fit(result, model), fold_fits(result, model)
    rows, truth = fit.whole.data.rows, fit.whole.data.truth[: fit.whole.size]
    aligning = stratified_sample(truth, _ALIGNING_ROWS)
    aligning_rows = rows[aligning]
    reference = _fitted_discriminants(fit, aligning_rows)
    scores, fold = np.empty((len(reference), len(truth))), np.empty(len(truth), int)
    for number, (classifier, held_out) in enumerate(zip(refits.classifiers, refits.held_out, strict=True)):
        trained, present = ~np.isin(aligning, held_out), np.isfinite(classifier.intercept)
        x, y = classifier.scores(aligning_rows)[present][:, trained], reference[:, trained]
        x_mean, y_mean = x.mean(axis=1, keepdims=True), y.mean(axis=1, keepdims=True)
        slopes = np.linalg.lstsq((x - x_mean).T, (y - y_mean).T, rcond=1e-9)[0]
        scores[:, held_out] = y_mean + slopes.T @ (classifier.scores(rows[held_out])[present] - x_mean)
        fold[held_out] = number
    return DiscriminantScores(scores, truth, fold, refits.measured_on)


def _fitted_discriminants(fit: FullFit, rows: DesignMatrix) -> np.ndarray:
    """The rows on the first two axes of this fit, with the prior-weighted mean of the classes at 0."""
    training = fit.training
    axes = lda.projection(training, fit.final_options)[0][:2]
    class_means = training.sums / np.maximum(training.count, 1e-300)[:, None] @ training.from_matrix(axes.T)
    centre = np.exp(fit.options.log_priors(training.count)) @ class_means
    return axes @ transformed(rows, fit.steps).filled(training.fill) - centre[:, None]
