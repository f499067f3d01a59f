"""The priors, means and covariances of LDA and QDA, and LDA's projection."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from engine.analysis.fitted import FullFit
from engine.analysis.inspection.terms import RegressionTerms
from engine.models.algebra import UNEXPLAINED
from engine.models.classifier import LinearClassifier
from engine.models.lda import fitting as lda
from engine.models.registry import MODELS

_MOST_TERMS = 500


@dataclass(frozen=True, eq=False)
class Projection:
    shares: np.ndarray  # of the training rows' variance between classes, on each axis: R's proportion of trace
    weights: pd.DataFrame  # (terms, axes) in the user's units; each axis has unit variance inside a class
    constants: np.ndarray  # which put the prior-weighted mean at 0
    loadings: pd.DataFrame  # (terms, axes) each term's correlation with the axis, inside classes


def priors(fit: FullFit) -> np.ndarray:
    return np.exp(fit.options.log_priors(fit.training.count))


def class_means(fit: FullFit, terms: RegressionTerms) -> pd.DataFrame:
    """(terms, classes), with blanks filled as the models fill them. A level's mean is its share of the class."""
    training = fit.training
    seen = training.observed[np.ix_(training.present, training.layout.owner)] / training.count[training.present, None]
    means = seen * training.class_mean[training.present] + (1 - seen) * training.fill
    return pd.DataFrame(terms.values(means).T, terms.names, [fit.classes[k] for k in training.present])


def covariance(fit: FullFit, terms: RegressionTerms, k: int | None = None) -> pd.DataFrame:
    """QDA's covariance for class k, or LDA's shared one, after any shrinkage."""
    training = fit.training
    covariances = MODELS[fit.model].covariances
    assert covariances is not None
    assert "subgroups" not in fit.chosen, "a mixture has no one covariance for a class"
    among = np.flatnonzero(np.isin(training.owner, [term.column for term in terms.terms]))
    inner = covariances(training, fit.final_options, among)[training.present[0] if k is None else k]
    # A number's coordinate is its design column over its spread, and a category's contrasts are orthonormal.
    back = training.coordinates[terms.design_columns] @ (np.arange(len(training.owner))[:, None] == among)
    for place, term in enumerate(terms.terms):
        if term.reference is None:
            back[place] *= term.feature.column.scale * training.variance[term.design_column]
    return pd.DataFrame(back @ inner @ back.T, terms.names, terms.names)


def _within_classes(fit: FullFit, terms: RegressionTerms) -> np.ndarray:
    """(terms, training rows) each value less its class's mean, times the root of any weight."""
    training = fit.training
    rows, truth = training.data.rows[: training.size], training.data.truth[: training.size]
    means = class_means(fit, terms).to_numpy()[:, np.searchsorted(training.present, truth)]
    roots = np.sqrt(training.data.sampling[: training.size].weighted(np.ones(1)))
    return (terms.values(rows.filled(training.fill).T).T - means) * roots


def has_many_terms(fit: FullFit) -> bool:
    """Whether a matrix of terms by terms would be too large to build for showing."""
    return fit.training.layout.width > _MOST_TERMS or fit.training.wide


def discriminant_functions(fit: FullFit, terms: RegressionTerms) -> pd.DataFrame:
    """LDA's score for each class, as the textbook has it: a constant, then the weights S^-1 mean.

    With many terms, a part that all classes share is left out, which spares the inverse.
    """
    training, means, names = fit.training, class_means(fit, terms), ["Constant", *terms.names]
    if has_many_terms(fit):
        linear = cast(LinearClassifier, fit.classifier)
        functions = np.vstack([linear.intercept + linear.weights @ terms.origin, terms.slopes(linear.weights).T])
        return pd.DataFrame(functions[:, training.present], names, means.columns)
    shared = covariance(fit, terms)
    spread = np.sqrt(np.diag(shared))[:, None]
    correlation, scaled = shared.to_numpy() / spread / spread.T, means.to_numpy() / spread
    if training.span is None:
        weights = np.linalg.solve(correlation, scaled)
    else:
        weights = np.linalg.pinv(correlation, UNEXPLAINED, hermitian=True) @ scaled
    constants = np.log(priors(fit)[training.present]) - (weights * scaled).sum(axis=0) / 2
    return pd.DataFrame(np.vstack([constants, weights / spread]), names, means.columns)


def projection(fit: FullFit, terms: RegressionTerms) -> Projection:
    training = fit.training
    axes, shares = lda.projection(training, fit.final_options)
    names, weights = [f"Discriminant {place + 1}" for place in range(len(axes))], terms.slopes(axes).T
    constants = -priors(fit)[training.present] @ class_means(fit, terms).to_numpy().T @ weights
    if has_many_terms(fit):
        gaps = _within_classes(fit, terms)
        along = weights.T @ gaps
        lengths = np.outer(np.linalg.norm(gaps, axis=1), np.linalg.norm(along, axis=1))
        loadings = gaps @ along.T / np.where(lengths > 0, lengths, np.inf)
    else:
        shared = covariance(fit, terms).to_numpy()
        loadings = shared @ weights / np.sqrt(np.diag(shared))[:, None]
    tables = [pd.DataFrame(values, terms.names, names) for values in (weights, loadings)]
    return Projection(shares, tables[0], constants, tables[1])
