"""Logistic regression's coefficients, standard errors and odds ratios, in the user's units."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from engine.analysis.fitted import FullFit
from engine.analysis.inspection.inference import Inference, NoInference
from engine.analysis.inspection.terms import RegressionTerms
from engine.analysis.reference import Increment
from engine.errors import format_number
from engine.models.classifier import LinearClassifier
from engine.models.logistic import firth
from engine.threads import checkpoint, one_blas_thread

INTERCEPT = "Constant"
# Rows times squared parameters, over all the terms that are profiled: a few seconds' work.
_PROFILE_WORK = 2e8


class SeparatingLevel(NamedTuple):
    """A level at which some class never occurs, so that its coefficient has no finite estimate."""

    column: str
    level: str
    rows: int
    classes: list[str]  # those that do occur


@one_blas_thread()
def coefficient_table(
    fit: FullFit, inference: Inference | NoInference, terms: RegressionTerms, k: int, against: int
) -> pd.DataFrame:
    """The log-odds of class k against another: a row for the constant and for each term.

    `in_model` is the coefficient that scores rows. It differs from `estimate` where that comes from complete rows.
    `lower` and `upper` bound the estimate with 95% confidence, and are `profiled` or else Wald's. After
    multiple imputation each term has its `degrees` of freedom and its fraction of `missing_information`.
    """
    in_model = _coefficients(fit.linear, terms, k, against)
    table = pd.DataFrame({"term": [INTERCEPT, *terms.names], "estimate": in_model})
    table[["std_error", "statistic", "p_value", "lower", "upper"]] = np.nan
    table = table.assign(profiled=False, in_model=in_model)
    if isinstance(inference, NoInference):
        return table
    contrasts, known = _contrasts(inference, terms, k, against)
    estimate, error = (
        _coefficients(inference.classifier, terms, k, against),
        _standard_errors(contrasts, inference.covariance),
    )
    if inference.training.size < fit.whole.size:
        estimate[~known] = np.nan
    if inference.unidentified is not None:
        known &= _standard_errors(contrasts, inference.unidentified) <= 1e-4 * _standard_errors(
            contrasts, np.linalg.inv(inference.information)
        )
    error[~known | (error == 0)] = np.nan
    degrees: float | np.ndarray = inference.degrees
    if inference.pooled:
        degrees, missing = np.where(
            np.isnan(error), np.nan, inference.pooled.degrees_and_missing_information(contrasts)
        )
        table = table.assign(degrees=degrees, missing_information=missing)
    margin, statistic = stdtrit(degrees, 0.975) * error, estimate / error
    table = table.assign(estimate=estimate, std_error=error, statistic=statistic)
    table = table.assign(
        p_value=2 * stdtr(degrees, -np.abs(statistic)), lower=estimate - margin, upper=estimate + margin
    )
    if inference.firth:
        _profile(table, inference, inference.firth, terms, contrasts)
    return table


def _coefficients(classifier: LinearClassifier, terms: RegressionTerms, k: int, against: int) -> np.ndarray:
    weights = classifier.weights[k] - classifier.weights[against]
    constant = classifier.intercept[k] - classifier.intercept[against] + weights @ terms.origin
    return np.append(constant, terms.slopes(weights))


def _standard_errors(contrasts: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(((contrasts @ covariance) * contrasts).sum(axis=1), 0))


def _contrasts(inference: Inference, terms: RegressionTerms, k: int, against: int) -> tuple[np.ndarray, np.ndarray]:
    """Each coefficient as a combination of the raveled parameters, and whether the rows determine it."""
    training = inference.training
    contrasts = np.vstack([terms.origin @ training.coordinates, terms.slopes(training.coordinates.T).T])
    varies = training.variance > 0  # complete rows may lack a level
    references = [term.design_column if term.reference is None else term.reference for term in terms.terms]
    known = varies[terms.design_columns] & varies[references]
    known = np.append((varies | (training.fill == terms.origin))[terms.origin != 0].all(), known)
    if training.span is not None:  # terms that say the same thing share one effect in no particular way
        inside = contrasts @ training.span
        known &= (inside**2).sum(axis=1) >= (1 - 1e-8) * (contrasts**2).sum(axis=1)
        contrasts = inside
    contrasts = np.column_stack([contrasts, np.arange(len(contrasts)) == 0])
    classes = (training.present[1:] == k).astype(float) - (training.present[1:] == against)
    return np.kron(classes, contrasts), known


def _profile(
    table: pd.DataFrame, inference: Inference, best: firth.FirthEstimate, terms: RegressionTerms, contrasts: np.ndarray
) -> None:
    """Wald's intervals go wrong where the rows say least about a term, so a large table profiles those terms alone."""
    design, truth = inference.design, inference.truth
    scaled_errors = table["std_error"][1:] * [term.std if term.reference is None else 1 for term in terms.terms]
    for row in scaled_errors.dropna().nlargest(max(int(_PROFILE_WORK / design.size / max(len(design), 30)), 1)).index:
        checkpoint()
        table.loc[row, ["lower", "upper"]] = firth.profile_interval(design, truth, best, contrasts[row])
        table.loc[row, ["p_value", "profiled"]] = firth.p_value(design, truth, best, contrasts[row]), True


def with_odds_ratios(table: pd.DataFrame, terms: RegressionTerms, steps: Mapping[str, Increment]) -> pd.DataFrame:
    """An odds ratio is for `steps[column]` more of a column, or that many times as much if its logarithm is used."""
    lengths, per = [np.nan], [""]
    for term in terms.terms:
        if term.reference is None:
            step, unit = steps.get(term.feature.name) or Increment(term.default_increment)
            unit = unit or "days" * (term.feature.source == "date")
            lengths.append(np.log(step) if term.feature.log else step)
            per.append(
                f"×{format_number(step, 10)}" if term.feature.log else f"+{format_number(step, 10)} {unit}".strip()
            )
        else:
            lengths.append(1.0)
            per.append(f"against {term.reference_level}")
    ends = table[["lower", "upper"]].to_numpy().T * lengths
    with np.errstate(over="ignore"):
        ratio, low, high = np.exp([table["estimate"] * lengths, ends.min(axis=0), ends.max(axis=0)])
    return table.assign(per=per, odds_ratio=ratio, odds_ratio_lower=low, odds_ratio_upper=high)


def strongest_terms(table: pd.DataFrame, terms: RegressionTerms) -> pd.Index:
    """The terms' rows in the table, by their test statistics or else by the effect of a standard deviation."""
    strength = table["statistic"]
    if strength.isna().all():
        strength = table["estimate"] * [0, *(term.std for term in terms.terms)]
    return strength[1:].abs().sort_values(ascending=False, kind="stable").index


def separating_levels(fit: FullFit) -> list[SeparatingLevel]:
    """The smallest first."""
    training, found = fit.training, []

    def rows(j: int, place: int) -> int:
        data = training.data[: training.size]
        return int(data.sampling.observations(data.rows.values(j)[place].astype(int), 2)[1])

    for j in training.places:
        column = training.layout.columns[j]
        if column.levels:
            counts = training.level_counts(j)[training.present]
            for place in np.flatnonzero(counts.any(axis=0) & (counts == 0).any(axis=0)).tolist():
                level, classes = column.levels[place], [fit.classes[k] for k in training.present[counts[:, place] > 0]]
                found.append(SeparatingLevel(column.name, level, rows(j, place), classes))
    return sorted(found, key=lambda level: level.rows)
