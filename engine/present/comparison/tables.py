"""A comparison's figures as readable tables."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from engine.analysis.decisions import (
    assessments_at_threshold,
    assessments_of,
    baseline_of,
    baseline_performance,
    goal_of,
    is_cross_fitted,
    is_priced,
    outcomes_of,
    verdict_of,
)
from engine.analysis.result import Result
from engine.errors import format_p_value
from engine.evaluation.assessment import Assessment
from engine.evaluation.decisions import how_measured
from engine.evaluation.metrics import METRICS, percent
from engine.present.decisions.goals import EXPECTED, base_rate_suffix, performance_cells, threshold_cells
from engine.present.sections import Caption, Grid
from engine.present.wording import auc_key, cost_text, metric_cell, with_interval
from engine.settings import MODEL_NAMES, model_name
from engine.tables.ordering import in_natural_order

_ALSO_CALLED = {"recall": "sensitivity", "precision": "positive predictive value"}
_HEADLINES, _RARE = 6, 0.1
Cells = dict[str, str]


def headline_metrics(result: Result) -> list[str]:
    """The verdict's metric, then those that suit the question, to make six."""
    if not result.binary:
        usual = ["error", "recall", "precision", "f1"]
    elif goal_of(result).kind in ("recall", "fpr"):  # a screening test, which is also judged by whom it clears
        usual = ["recall", "specificity", "precision", "npv"]
    elif result.prepared.baseline.shares[result.focus] < _RARE:  # where answering no to all has a low error too
        usual = ["recall", "specificity", "precision", "average_precision"]
    else:
        usual = ["error", "recall", "specificity", "precision"]
    return list(dict.fromkeys([verdict_of(result).metric, auc_key(result), *usual, "log_loss"]))[:_HEADLINES]


def metric_title(key: str) -> str:
    name, other = METRICS[key].name, _ALSO_CALLED.get(key)
    return f"{name} ({other})" if other and "(" not in name else name


def _shown(result: Result, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if key != "auc_within_folds" or key == auc_key(result)]


def metrics_table(result: Result, keys: Iterable[str] = METRICS) -> pd.DataFrame:
    """A row for each metric, and a column for each model and the baseline.

    A threshold that was chosen on the measured rows gets two rows: what it gives there, and what to expect of it.
    """
    here, expected, rows = assessments_at_threshold(result), assessments_of(result), {}

    def cells(assessments: dict[str, Assessment], key: str, shown: bool) -> Cells:
        columns = {MODEL_NAMES[model]: found for model, found in assessments.items()} | {
            "Baseline": baseline_of(result)
        }
        return {
            name: metric_cell(it, key) if shown else METRICS[key].format(it.metrics[key])
            for name, it in columns.items()
        }

    for key in _shown(result, keys):
        differs = any(here[model].metrics[key] != found.metrics[key] for model, found in expected.items())
        twice = is_cross_fitted(result) and (METRICS[key].of_counts is not None or differs)
        rows[metric_title(key)] = cells(here, key, not twice)
        if twice:
            rows[f"{METRICS[key].name}\n{EXPECTED}"] = cells(expected, key, True)
        if key == "precision":
            rows |= _decision_rows(result)
    return pd.DataFrame.from_dict(rows, orient="index")


def _decision_rows(result: Result) -> dict[str, Cells]:
    """The rows that join the rates once the user has set costs, a goal or a base rate."""
    rows, real = {}, base_rate_suffix(result)

    def add(name: str, key: str, write: Callable[[float], str]) -> None:
        baseline = with_interval(baseline_performance(result).values[key], None, write)
        for title, cells in performance_cells(result, name, key, write).items():
            rows[title] = cells | {"Baseline": baseline}

    if is_priced(result):
        add(f"Cost per row{real}", "cost", cost_text)
    if real and result.binary:
        add(f"Precision{real}", "precision", percent)
    if outcomes_of(result) and not goal_of(result).by_expected_cost:
        rows["Threshold"] = threshold_cells(result) | {"Baseline": ""}
    return rows


def metrics_blocks(result: Result, keys: Sequence[str]) -> tuple[Grid, Caption]:
    rates = f"Rates are for '{result.positive}'" if result.binary else "Rates are averaged over the classes"
    assessments = (*assessments_at_threshold(result).values(), *assessments_of(result).values())
    undefined = [key for key in _shown(result, keys) if any(found.metrics[key] is None for found in assessments)]
    parts = [
        f"Small figures are 95% intervals. {rates}.",
        f"The baseline always answers '{result.classes[result.prepared.baseline.commonest]}'.",
        *(f"{METRICS[key].name} is undefined where {METRICS[key].undefined}." for key in undefined),
        *([how_measured(goal_of(result), result.evaluated)] if outcomes_of(result) else []),
    ]
    return Grid(metrics_table(result, keys)), Caption(" ".join(parts))


def per_class_table(result: Result) -> pd.DataFrame:
    rows = []
    for label in in_natural_order(result.classes):
        for model, assessment in assessments_at_threshold(result).items():
            if figures := assessment.per_class.get(label):
                row = {"Class": label, "Model": MODEL_NAMES[model], "Rows": figures["rows"]}
                for key in ("recall", "precision", "specificity", "f1", "auc", "average_precision"):
                    row[METRICS[key].name] = with_interval(
                        figures[key], figures["intervals"].get(key), METRICS[key].format
                    )
                rows.append(row)
    return pd.DataFrame(rows)


def pairs_table(result: Result) -> pd.DataFrame:
    metric = METRICS[verdict_of(result).metric]
    return pd.DataFrame(
        {
            "Models": f"{MODEL_NAMES[pair.first]} minus {model_name(pair.second)}",
            f"Difference in {metric.label}": f"{pair.difference:+z.4f}",
            "p": format_p_value(pair.p_value),
            "Adjusted p": format_p_value(pair.adjusted),
        }
        for pair in verdict_of(result).pairs
    )
