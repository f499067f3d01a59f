"""Metrics with their intervals as a table, and how well the models rank."""

from collections.abc import Iterable, Mapping

import pandas as pd

from engine.analysis.decisions import assessments_at_threshold, rankings_of
from engine.analysis.result import Result
from engine.evaluation.assessment import Assessment
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.metrics import METRICS
from engine.present.sections import Caption, Grid, Section
from engine.settings import MODEL_NAMES

ONE_SIDED = "The measured rows do not hold both this class and another."


def metrics_grid(assessments: Mapping[str, Assessment], keys: Iterable[str]) -> Grid:
    """A row for each metric and a column for each model."""
    cells: dict[str, dict[str, str]] = {}
    values: dict[str, dict[str, float | None]] = {}
    for metric in (METRICS[key] for key in keys):
        for model, assessment in assessments.items():
            name, value, ends = MODEL_NAMES[model], assessment.metrics[metric.key], assessment.intervals.get(metric.key)
            interval = "\n{} to {}".format(*map(metric.format, ends)) if ends else ""
            cells.setdefault(metric.name, {})[name] = metric.format(value) + interval
            numbers = zip((name, f"{name}, low", f"{name}, high"), (value, *(ends or (None, None))), strict=True)
            values.setdefault(metric.name, {}).update(numbers)
    return Grid(pd.DataFrame(cells).T, values=pd.DataFrame(values, dtype=float).T)


def metrics_caption(assessments: Mapping[str, Assessment], keys: Iterable[str], evaluated: EvaluatedRows) -> Caption:
    """What each metric means, and why one is undefined."""
    sentences = []
    for metric in (METRICS[key] for key in keys):
        sentences.append(f"{metric.name}: {metric.meaning}")
        if any(assessment.metrics[metric.key] is None for assessment in assessments.values()):
            sentences.append(f"It is undefined where {metric.undefined}.")
    return Caption(f"{' '.join(sentences)} Small figures are 95% intervals. {rows_measured(evaluated)}")


def rows_measured(evaluated: EvaluatedRows) -> str:
    return f"Measured on {len(evaluated):,} {evaluated.measured_on}."


def discrimination_section(result: Result) -> Section:
    title, assessments = "Discrimination", assessments_at_threshold(result)
    if not rankings_of(result):
        return Section.not_applicable(title, ONE_SIDED)
    keys = ["auc", *(["auc_within_folds"] if result.evaluated.scheme == "cv" else []), "gini", "ks"]
    label = result.classes[result.focus]
    many = "" if result.binary else f"AUC and Gini are means over the classes. KS sets '{label}' against the rest."
    return Section(title, [many, metrics_grid(assessments, keys), metrics_caption(assessments, keys, result.evaluated)])
