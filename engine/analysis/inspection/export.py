"""What a model learned, as JSON values."""

from typing import Any

import numpy as np
import pandas as pd

from engine.analysis.fitted import full_fit
from engine.analysis.inspection.coefficients import coefficient_table, strongest_terms, with_odds_ratios
from engine.analysis.inspection.importance import importance
from engine.analysis.inspection.inference import Inference, inference_of
from engine.analysis.inspection.likelihood import drop_one_tests
from engine.analysis.inspection.odds_ratios import MOST_TERMS, odds_ratio_table
from engine.analysis.inspection.terms import RegressionTerms
from engine.analysis.reference import increments, reference_levels
from engine.analysis.result import Result
from engine.models.registry import MODELS

_BESIDE = ["estimate", "std_error", "p_value", "lower", "upper"]


def explanation_dict(result: Result, model: str) -> dict[str, Any]:
    """`importance` for any fitted model, and `coefficients` and `odds_ratios` for one that has them."""
    columns = importance(result, model).columns[["importance", "lower", "upper"]].rename_axis("column")
    if MODELS[model].description.view != "coefficients":
        return {"importance": _records(columns.reset_index())}
    fit = full_fit(result, model)
    references = reference_levels(result.prepared.design, result.settings)[0]
    steps = increments(result.prepared.design, result.settings)[0]
    inference, terms = inference_of(fit), RegressionTerms(fit, references)
    tests = drop_one_tests(fit, inference) if isinstance(inference, Inference) else pd.DataFrame()
    tests = tests.reindex(columns=["statistic", "df", "p_value"])
    columns = columns.join(tests.set_axis(["drop_deviance", "drop_df", "drop_p_value"], axis=1))
    reference, *others = [1 - result.focus, result.focus] if result.binary else fit.whole.present.tolist()
    tables, ratios = [], []
    for k in others:
        table = coefficient_table(fit, inference, terms, k, reference)
        classes = {"class": fit.classes[k], "against": fit.classes[reference]}
        if terms.terms:
            adjusted, listed = with_odds_ratios(table, terms, steps), strongest_terms(table, terms)[:MOST_TERMS]
            rows = odds_ratio_table(fit, inference, adjusted, references, steps, (k, reference), listed)
            ratios += _records(rows.replace([np.inf, -np.inf], np.nan).assign(**classes))
        if isinstance(inference, Inference) and isinstance(inference.complete_rows, Inference):
            complete = coefficient_table(fit, inference.complete_rows, terms, k, reference)
            table = table.join(complete[_BESIDE].add_prefix("complete_rows_"))
        tables.append(table.assign(**classes))
    coefficients = _records(pd.concat(tables))
    return {"coefficients": coefficients, "odds_ratios": ratios, "importance": _records(columns.reset_index())}


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
