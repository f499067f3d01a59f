"""The two questions to ask of a marker: does it improve predictions, and is it associated with the outcome?"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from engine.analysis.fitted import full_fit
from engine.analysis.inspection import likelihood
from engine.analysis.inspection.added_value import added_value
from engine.analysis.inspection.inference import NoInference, inference_of
from engine.analysis.result import Result
from engine.errors import FourfoldError
from engine.features.steps import sources_of
from engine.tables.lookup import column_named

LOGISTIC = "logistic"


@dataclass(frozen=True, eq=False)
class Association:
    method: str
    tests: pd.DataFrame  # by term: df, statistic and p_value
    rows: int


def markers_of(result: Result) -> list[str]:
    """Those of the setting that are features. The comparison has a note on any other."""
    design = result.prepared.design
    named = {column_named(design.train.table, name) for name in result.settings.marker}
    return [feature.name for feature in design.features if feature.name in named]


def association(result: Result, columns: Collection[str]) -> Association | NoInference:
    """These columns' lines in logistic regression's table 'Does each column add to the others?'."""
    if LOGISTIC not in result.scored:
        return NoInference("logistic regression is not among the fitted models")
    fit = full_fit(result, LOGISTIC)
    found = inference_of(fit)
    if isinstance(found, NoInference):
        return found
    terms = [column for column in found.training.layout.columns if set(sources_of(column)) & set(columns)]
    sources = [name for term in terms for name in sources_of(term)]
    if len(set(sources)) < len(sources):
        return NoInference("a marker enters logistic regression as several terms, and no one of them tests it")
    if found.has_likelihood_tests and likelihood.refits_are_quick(found):
        method = f"the {'penalised ' * bool(found.firth)}likelihood-ratio test"
        tests = likelihood.drop_one_tests(fit, found)
    else:
        method = "Wald's test" + " pooled over the imputations" * bool(found.pooled)
        tests = likelihood.wald_tests(found)
    tests = tests[tests.index.isin([term.name for term in terms])]
    if tests["p_value"].isna().all():
        return NoInference("these rows cannot tell its effect from that of the other columns")
    return Association(method, tests, found.training.observations)


def marker_dict(result: Result, model: str) -> dict[str, Any]:
    """Both tests, each with the reason if it cannot be made."""
    columns = markers_of(result)
    try:
        prediction: dict[str, Any] = {
            gain.difference.metric: {
                "with": gain.with_marker,
                "without": gain.without,
                "difference": gain.difference.value,
                "interval": [gain.difference.low, gain.difference.high],
                "p_value": gain.difference.p_value,
            }
            for gain in added_value(result, model, columns)
        }
    except FourfoldError as error:
        prediction = {"undefined": error.text}
    found = association(result, columns)
    if isinstance(found, NoInference):
        associated: dict[str, Any] = {"undefined": found.reason}
    else:
        p_values = {name: None if pd.isna(p) else float(p) for name, p in found.tests["p_value"].items()}
        associated = {"method": found.method, "p_values": p_values}
    return {"columns": columns, "model": model, "prediction": prediction, "association": associated}
