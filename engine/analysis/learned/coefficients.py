"""Logistic regression's coefficients, standard errors and odds ratios."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from engine.analysis.fitted import FullFit
from engine.analysis.learned.terms import Term, Terms
from engine.features.matrix import blocks
from engine.models.classifier import LinearClassifier
from engine.models.logistic import fitting as logistic
from engine.models.logistic import newton
from engine.models.training import Training
from engine.threads import one_blas_thread

INTERCEPT = "Constant"
# Errors that allow for groups are too small when there are few groups.
LEAST_GROUPS = 10


@dataclass(frozen=True, eq=False)
class LogisticFit:
    rule: LinearClassifier
    losses: np.ndarray  # the mean cross-entropy, with any penalty, at the start and after each Newton step
    covariance: np.ndarray | None  # (K - 1, d, K - 1, d); None where standard errors would mislead
    errors: str  # how the standard errors were found, or why there are none


@one_blas_thread()
def fit_logistic(fit: FullFit) -> LogisticFit:
    training, options = fit.training, fit.options
    found = logistic.estimate(training, options)
    rule = logistic.as_classifier(training, options, found.parameters, found.ridge)
    losses, none = np.array(found.losses) / training.size, "There are no standard errors or p-values, because"
    if found.ridge:
        cause = (
            "a ridge penalty pulls"
            if options[logistic.RIDGE]
            else "the classes are separated, and a light penalty holds"
        )
        return LogisticFit(rule, losses, None, f"{none} {cause} the weights toward zero.")

    # The training rows always come first in the matrix.
    matrix, basis = training.data.rows.matrix[:, : training.size], logistic.basis(training)
    truth = np.searchsorted(training.present, training.data.truth[: training.size])
    odds = found.parameters @ basis.T @ matrix
    covariance = np.linalg.inv(newton.in_basis(newton.derivatives(matrix, truth, odds)[1], basis))
    errors = "Intervals (95%) and p-values are Wald's."
    if training.data.groups is not None:
        groups = np.unique(training.data.groups[: training.size], return_inverse=True)[1]
        count = int(groups.max()) + 1
        if count < LEAST_GROUPS:
            return LogisticFit(rule, losses, None, f"{none} the rows come from only {count} groups.")
        residuals = newton.probabilities(odds) - (truth == np.arange(1, len(odds) + 1)[:, None])
        covariance = covariance @ _between_groups(matrix, residuals, groups, basis) @ covariance * count / (count - 1)
        errors += f" They allow for rows that share a '{options.settings.group}' (cluster-robust)."
    return LogisticFit(rule, losses, covariance.reshape(found.parameters.shape * 2), errors)


def _between_groups(matrix: np.ndarray, residuals: np.ndarray, groups: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The sum of outer products of each group's gradient, a run of groups at a time."""
    order, size = np.argsort(groups, kind="stable"), len(residuals) * basis.shape[1]
    starts, total = np.searchsorted(groups[order], np.arange(groups.max() + 2)), np.zeros((size, size))
    for run in blocks(len(starts) - 1, size):
        rows, cuts = order[starts[run.start] : starts[run.stop]], starts[run] - starts[run.start]
        sums = np.array([[np.add.reduceat(line[rows] * own, cuts) for line in matrix] for own in residuals[:, rows]])
        gradients = (basis.T @ sums).reshape(size, -1)
        total += gradients @ gradients.T
    return total


def usual_step(term: Term) -> float:
    """A power of ten near the column's spread, or a doubling if its logarithm is used."""
    return 2.0 if term.feature.log else float(10.0 ** np.round(np.log10(term.spread) - 0.2))


def coefficient_table(
    fit: LogisticFit, training: Training, terms: Terms, k: int, against: int, steps: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """The log-odds of class k against another: a row for the constant and for each term.

    An odds ratio is for `steps[column]` more of a column, or that many times as much if its logarithm is used.
    """
    weights = fit.rule.weights[k] - fit.rule.weights[against]
    constant = fit.rule.intercept[k] - fit.rule.intercept[against] + weights @ terms.origin
    estimate = np.append(constant, terms.slopes(weights))
    error = np.full(len(estimate), np.nan)
    if fit.covariance is not None:
        error = _standard_errors(fit.covariance, training, terms, k, against)
    lengths, per = [np.nan], [""]
    for term in terms.terms:
        if term.reference is None:
            step = (steps or {}).get(term.feature.name) or usual_step(term)
            lengths.append(np.log(step) if term.feature.log else step)
            per.append(f"×{step:,.6g}" if term.feature.log else f"+{step:,.10g}")
        else:
            lengths.append(1.0)
            per.append(
                f"against {term.feature.column.levels[term.reference - training.layout.spans[term.column].start]}"
            )
    log_ratio, margin = estimate * lengths, ndtri(0.975) * error * np.abs(lengths)
    with np.errstate(over="ignore"):
        ratios = {
            "odds_ratio": np.exp(log_ratio),
            "low": np.exp(log_ratio - margin),
            "high": np.exp(log_ratio + margin),
        }
    tests = {"standard_error": error, "z": estimate / error, "p": 2 * ndtr(-np.abs(estimate / error))}
    return pd.DataFrame({"term": [INTERCEPT, *terms.names], "coefficient": estimate, **tests, "per": per, **ratios})


def _standard_errors(covariance: np.ndarray, training: Training, terms: Terms, k: int, against: int) -> np.ndarray:
    classes = (training.present[1:] == k).astype(float) - (training.present[1:] == against)
    own = np.tensordot(np.tensordot(classes, covariance, (0, 0)), classes, (1, 0))
    contrasts = np.vstack([terms.origin @ training.coordinates, terms.slopes(training.coordinates.T).T])
    known = np.ones(len(contrasts), bool)
    if training.span is not None:  # terms that say the same thing share one effect in no particular way
        inside = contrasts @ training.span
        known, contrasts = (inside**2).sum(axis=1) >= (1 - 1e-8) * (contrasts**2).sum(axis=1), inside
    contrasts = np.column_stack([contrasts, np.arange(len(contrasts)) == 0])
    return np.where(known, np.sqrt(((contrasts @ own) * contrasts).sum(axis=1)), np.nan)
