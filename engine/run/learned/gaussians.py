"""The priors, means and covariances of LDA and QDA, and LDA's projection."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.models import lda, qda
from engine.models.algebra import UNEXPLAINED
from engine.run.compare import model_options
from engine.run.comparison import Comparison
from engine.run.fitted import points_to_draw
from engine.run.learned.terms import Terms

_POINTS = 1500


@dataclass(frozen=True, eq=False)
class Projection:
    shares: np.ndarray  # of the separation, on each axis
    weights: pd.DataFrame  # (terms, axes) in the user's units; each axis has unit variance inside a class
    constants: np.ndarray  # which put the prior-weighted mean at 0
    loadings: pd.DataFrame  # (terms, axes) each term's correlation with the axis, inside classes
    points: np.ndarray  # (one or two axes, drawn rows)
    truth: np.ndarray


def priors(result: Comparison) -> np.ndarray:
    options = model_options(result.prepared.design, result.settings, "lda")
    return np.exp(options.log_priors(result.prepared.folds.whole.count))


def class_means(result: Comparison, terms: Terms) -> pd.DataFrame:
    """(terms, classes), with blanks filled as the models fill them. A level's mean is its share of the class."""
    training = result.prepared.folds.whole
    seen = training.observed[np.ix_(training.present, training.layout.owner)] / training.count[training.present, None]
    means = seen * training.class_mean[training.present] + (1 - seen) * training.fill
    return pd.DataFrame(terms.values(means).T, terms.names, [result.classes[k] for k in training.present])


def covariance(result: Comparison, terms: Terms, k: int | None = None) -> pd.DataFrame:
    """QDA's covariance for class k, or LDA's shared one, after any shrinkage."""
    training = result.prepared.folds.whole
    options = model_options(result.prepared.design, result.settings, "lda" if k is None else "qda")
    if k is None:
        inner = lda.pooled_covariance(training, options, options.shrinkage).covariance
    else:
        inner = qda.class_covariances(training, options).covariances[k]
    # A number's coordinate is its line over its spread, and a category's contrasts are orthonormal.
    back = training.coordinates[terms.lines]
    for place, term in enumerate(terms.terms):
        if term.reference is None:
            back[place] *= term.feature.column.scale * training.variance[term.line]
    return pd.DataFrame(back @ inner @ back.T, terms.names, terms.names)


def discriminant_functions(result: Comparison, terms: Terms) -> pd.DataFrame:
    """LDA's score for each class, as the textbook has it: a constant, then the weights S^-1 mean."""
    training, means, shared = result.prepared.folds.whole, class_means(result, terms), covariance(result, terms)
    spread = np.sqrt(np.diag(shared))[:, None]
    correlation, scaled = shared.to_numpy() / spread / spread.T, means.to_numpy() / spread
    if training.span is None or training.wide:
        weights = np.linalg.solve(correlation, scaled)
    else:
        weights = np.linalg.pinv(correlation, UNEXPLAINED, hermitian=True) @ scaled
    constants = np.log(priors(result)[training.present]) - (weights * scaled).sum(axis=0) / 2
    return pd.DataFrame(np.vstack([constants, weights / spread]), ["Constant", *terms.names], means.columns)


def projection(result: Comparison, terms: Terms) -> Projection:
    training = result.prepared.folds.whole
    axes, shares = lda.projection(training, model_options(result.prepared.design, result.settings, "lda"))
    names, weights = [f"Axis {place + 1}" for place in range(len(axes))], terms.slopes(axes).T
    constants = -priors(result)[training.present] @ class_means(result, terms).to_numpy().T @ weights
    shared = covariance(result, terms).to_numpy()
    loadings = shared @ weights / np.sqrt(np.diag(shared))[:, None]
    drawn = points_to_draw(training.data.truth[: training.size], _POINTS)
    points = axes[:2] @ (training.data.rows[drawn].filled(training.fill) - terms.origin[:, None]) + constants[:2, None]
    tables = [pd.DataFrame(values, terms.names, names) for values in (weights, loadings)]
    return Projection(shares, tables[0], constants, tables[1], points, training.data.truth[drawn])
