"""Logistic regression's deviance, and the test of each column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from scipy.special import chdtrc, fdtrc

from engine.analysis.compare import Progress, no_progress
from engine.analysis.fitted import FullFit
from engine.analysis.inspection.inference import Inference
from engine.models.logistic import firth, newton
from engine.models.logistic import fitting as logistic
from engine.threads import checkpoint, one_blas_thread

# Multiplications, over all the refits: under a second's work.
_QUICK = 3e9


class FitStatistics(NamedTuple):
    rows: int
    parameters: int  # without the constants
    deviance: float  # NaN for a survey or a pooled fit, which have no true likelihood
    null_deviance: float
    aic: float
    chi_squared: float  # of the likelihood-ratio test against the constants alone; penalised under Firth's method
    p_value: float  # NaN if rows are grouped, since the test takes them to be independent
    events: int  # the rows of the smallest class
    events_per_parameter: float


@one_blas_thread()
def fit_statistics(inference: Inference) -> FitStatistics:
    training, (free, size) = inference.training, inference.parameters.shape
    count, degrees = training.count[training.present], free * (size - 1)
    odds = inference.parameters @ logistic.basis(training).T @ inference.matrix
    deviance = 2 * newton.cross_entropy(odds, inference.truth, inference.sampling.weights)
    null = -2 * float(count @ np.log(count / training.total))
    if inference.pooled or not inference.sampling.is_frequency:
        deviance = null = np.nan
    gain = _deviance_increase(inference, np.eye(size)[:-1]) if inference.firth else max(null - deviance, 0.0)
    p_value = float(chdtrc(degrees, gain)) if inference.has_likelihood_tests else np.nan
    aic, events = deviance + 2 * free * size, int(training.class_observations[training.present].min())
    rows = training.observations
    return FitStatistics(rows, degrees, deviance, null, aic, gain, p_value, events, events / max(size - 1, 1))


def refits_are_quick(inference: Inference) -> bool:
    each = inference.training.size * (inference.parameters.size**2 + 5000) * (5 if inference.firth else 1)
    return len(inference.training.places) * each <= _QUICK


def drop_one_tests(fit: FullFit, inference: Inference, progress: Progress = no_progress) -> pd.DataFrame:
    """`likelihood_ratio_tests` of this fit's inference, once."""
    key = fit.options.settings
    return fit.cache.get(("drop one", fit.model), key, lambda: likelihood_ratio_tests(inference, progress))


@one_blas_thread()
def likelihood_ratio_tests(inference: Inference, progress: Progress = no_progress) -> pd.DataFrame:
    """As R's drop1: the rise in deviance when the model is refitted without each column. Else Wald's p."""
    if inference.pooled or not inference.sampling.is_frequency:
        return wald_tests(inference).assign(statistic=np.nan)
    rows, free = {}, len(inference.parameters)
    for done, (name, contrasts) in enumerate(_column_contrasts(inference)):
        checkpoint()
        progress(done / len(inference.training.places), "Refitting without each column")
        rows[name] = free * len(contrasts), _deviance_increase(inference, contrasts) if len(contrasts) else 0.0
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["df", "statistic"])
    p_values = chdtrc(table["df"].where(table["df"] > 0), table["statistic"])
    return table.assign(p_value=p_values if inference.groups is None else np.nan)


@one_blas_thread()
def wald_tests(inference: Inference) -> pd.DataFrame:
    """Each column's coefficients together, with no refit. With groups or a survey, Hotelling's F."""
    rows, model_based = {}, np.linalg.inv(inference.information)
    for name, within_class in _column_contrasts(inference):
        contrasts = np.kron(np.eye(len(inference.parameters)), within_class)
        values, df, degrees = contrasts @ inference.parameters.ravel(), len(contrasts), inference.degrees
        unidentified = (
            0.0 if inference.unidentified is None else np.trace(contrasts @ inference.unidentified @ contrasts.T)
        )
        if not 0 < df <= degrees or unidentified > 1e-8 * np.trace(contrasts @ model_based @ contrasts.T):
            rows[name] = df, np.nan, np.nan
            continue
        if inference.pooled:
            rows[name] = df, *inference.pooled.wald_test(contrasts)
            continue
        statistic = values @ np.linalg.pinv(contrasts @ inference.covariance @ contrasts.T, hermitian=True) @ values
        if inference.groups is None:
            rows[name] = df, statistic, chdtrc(df, statistic)
        else:
            rows[name] = df, statistic, fdtrc(df, degrees - df + 1, statistic * (degrees - df + 1) / (df * degrees))
    return pd.DataFrame.from_dict(rows, orient="index", columns=["df", "statistic", "p_value"])


def _column_contrasts(inference: Inference) -> Iterator[tuple[str, np.ndarray]]:
    """For each column, orthonormal combinations of one class's parameters that are 0 if the other columns suffice."""
    training, unit = inference.training, np.eye(inference.parameters.shape[1])
    for j, place in training.places.items():
        if training.span is None:
            contrasts = unit[place]
        else:
            contrasts = null_space(np.delete(training.span, place, axis=0), 1e-6).T @ unit[:-1]
        yield training.layout.columns[j].name, contrasts


def _deviance_increase(inference: Inference, contrasts: np.ndarray) -> float:
    if inference.firth:
        reduced = firth.constrained(inference.design, inference.truth, inference.firth, contrasts)
        return max(2 * (reduced.losses[-1] - inference.firth.losses[-1]), 0.0)
    parameters, kept = inference.parameters, null_space(contrasts)
    # Start from the best that the quadratic approximation at the full fit offers.
    lift = np.kron(np.eye(len(parameters)), kept)
    weighted = lift.T @ inference.information
    start = np.linalg.solve(weighted @ lift, weighted @ parameters.ravel()).reshape(len(parameters), -1)
    basis = logistic.basis(inference.training) @ kept
    matrix, truth, weights = inference.matrix, inference.truth, inference.sampling.weights
    loss = newton.minimise(matrix, truth, start, sample_weight=weights, basis=basis, record_losses=True).losses[-1]
    return max(2 * (loss - inference.losses[-1] * inference.training.total), 0.0)
