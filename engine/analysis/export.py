"""A result as frames and as JSON values."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.analysis.characteristics import row_flows
from engine.analysis.cut_offs import money_table
from engine.analysis.decisions import (
    assessments_at_threshold,
    assessments_of,
    baseline_of,
    baseline_performance,
    cuts_of,
    decision_rule,
    goal_leaders,
    goal_of,
    is_priced,
    meets_goal,
    model_notes,
    performances_of,
    predicted_by,
    recommended_model,
    single_threshold,
    verdict_of,
)
from engine.analysis.inspection.export import explanation_dict
from engine.analysis.marker import marker_dict, markers_of
from engine.analysis.result import Result
from engine.analysis.tuning import boosted_tree_scores, selected_columns, tuned_parameters
from engine.errors import FourfoldError, Note
from engine.evaluation.assessment import assess
from engine.evaluation.decisions import how_measured
from engine.evaluation.metrics import METRICS, finite_or_none
from engine.features.arrays import to_json_values
from engine.features.earlier import EarlierAnalysis, used_outline
from engine.models.boosted_trees import CEILING
from engine.settings import as_flag

FORMAT = 1


def metrics_frame(result: Result) -> pd.DataFrame:
    rows = {model: assessment.metrics for model, assessment in assessments_of(result).items()}
    frame = pd.DataFrame({**rows, "baseline": baseline_of(result).metrics}, dtype=float).T
    if is_priced(result):
        frame["cost"] = [it.values["cost"] for it in (*performances_of(result).values(), baseline_performance(result))]
    return frame


def predictions_frame(result: Result) -> pd.DataFrame:
    evaluated, order = result.evaluated, np.argsort(result.evaluated.positions)
    columns = {
        "line": evaluated.table.lines[evaluated.positions[order]],
        "truth": pd.Categorical.from_codes(evaluated.truth[order], result.classes),
    }
    if evaluated.weights is not None:
        columns["count" if evaluated.sampling.is_frequency else "weight"] = evaluated.weights[order]
    for model in result.scored:
        columns[f"{model}_predicted"] = pd.Categorical.from_codes(predicted_by(result, model)[order], result.classes)
        if result.settings.base_rate is not None:
            adjusted = decision_rule(result, model).adjusted(result.scored[model].log_posterior)
            columns[f"{model}_adjusted"] = adjusted[order]
    for model, scored in result.scored.items():
        for label, log_probability in zip(result.classes, scored.log_posterior, strict=True):
            columns[f"{model}:{label}"] = np.exp(log_probability[order])
    return pd.DataFrame(columns, copy=False)


def result_dict(result: Result, explain: bool = False) -> dict[str, Any]:
    """`explain` adds what each model learned, which takes a fit to all rows and more."""
    design = result.prepared.design
    return {
        "format": FORMAT,
        "target": result.target,
        "classes": list(result.classes),
        "positive": result.positive,
        "positive_reason": result.positive_reason,
        "rows": {
            "read": len(design.train.table),
            "used": design.train.observations,
            "evaluated": result.evaluated.observations,
            **({} if design.train.sampling.is_frequency else {"effective": design.train.sampling.effective_size}),
        },
        "flow": dict(zip(("table", "test"), (flow.to_dict() for flow in row_flows(result)), strict=False)),
        "features": [{"name": feature.name, "kind": feature.kind} for feature in design.features],
        "columns": {name: to_json_values(column) for name, column in used_outline(design).items()},
        "settings": result.settings.to_stored(),
        "validation": {"scheme": result.evaluated.split.scheme, "measured_on": result.evaluated.measured_on},
        "notes": [note.to_dict(as_flag) for note in result.notes],
        "verdict": verdict_of(result).to_dict(),
        **({"goal": _goal_dict(result)} if _has_goal(result) else {}),
        "baseline": {"predicts": result.classes[result.prepared.baseline.commonest], **baseline_of(result).to_dict()},
        "models": {model: _model_dict(result, model, explain) for model in result.settings.models},
        **({"ceiling": _ceiling_dict(result)} if result.settings[CEILING] else {}),
        **({"marker": marker_dict(result, recommended_model(result))} if result.scored and markers_of(result) else {}),
        **({"earlier": _earlier_dict(result.earlier)} if result.earlier else {}),
    }


def _earlier_dict(earlier: EarlierAnalysis) -> dict[str, Any]:
    models = {model: {"metrics": dict(metrics)} for model, metrics in earlier.metrics.items()}
    return {"name": earlier.name, "rows": earlier.rows, "models": models}


def _ceiling_dict(result: Result) -> dict[str, Any]:
    """No goal applies to the boosted trees, so their rates are at the threshold that is set by hand."""
    try:
        scores = boosted_tree_scores(result)
    except FourfoldError as error:
        return _failure_dict(result, Note.of("failed", "{error!s}", error=error.text))
    notes, threshold = [note.to_dict(as_flag) for note in scores.notes], result.settings.threshold
    found = {"status": "ok", "notes": notes, "threshold": threshold if result.binary else None}
    return found | assess(scores, result.focus, threshold).to_dict()


def _failure_dict(result: Result, note: Note) -> dict[str, Any]:
    metrics = dict.fromkeys(baseline_of(result).metrics)
    return {"status": "failed", "notes": [note.to_dict(as_flag)], "confusion": None, "metrics": metrics}


def _has_goal(result: Result) -> bool:
    return result.settings.goal is not None or result.settings.base_rate is not None or goal_of(result).has_costs


def _goal_dict(result: Result) -> dict[str, Any]:
    goal, bayes = goal_of(result), goal_of(result).bayes_cut
    return {
        "kind": goal.kind,
        "class": goal.label,
        "text": f"Chosen {goal.text}.",
        "method": how_measured(goal, result.evaluated) if goal.kind else None,
        "base_rate": result.settings.base_rate,
        "bayes_threshold": None if bayes is None else float(expit(bayes)),
        "baseline_cost": baseline_performance(result).values.get("cost"),
        **({"money": money_table(result).pipe(_json_rows)} if goal.by_row else {}),
        "best": list(goal_leaders(result)),
        "met_by": [model for model in result.scored if meets_goal(result, model)],
    }


def _json_rows(table: pd.DataFrame) -> dict[Any, Any]:
    return table.astype(object).where(table.notna(), None).to_dict("index")


def _model_dict(result: Result, model: str, explain: bool) -> dict[str, Any]:
    if model in result.failures:
        return _failure_dict(result, result.failures[model])
    notes = [note.to_dict(as_flag) for note in model_notes(result, model)]
    threshold = single_threshold(result, model)
    found = {"status": "ok", "notes": notes, "threshold": threshold, **assessments_of(result)[model].to_dict()}
    found |= {"columns": selected_columns(result, model), "chosen": tuned_parameters(result, model)}
    named = assessments_at_threshold(result)[model]
    rates = {key: value for key, value in named.metrics.items() if METRICS[key].of_counts or key == "net_benefit"}
    found["at_threshold"] = {"confusion": named.confusion.tolist(), "metrics": rates}
    if _has_goal(result):
        cut = None if goal_of(result).by_expected_cost else finite_or_none(cuts_of(result)[model])
        found["decision"] = {"log_odds": cut, **performances_of(result)[model].to_dict()}
    return found | (explanation_dict(result, model) if explain else {})
