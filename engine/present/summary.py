"""A comparison in words and readable tables, shared by the terminal, the pages and the report."""

import textwrap
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from engine.analysis.decisions import (
    assessments_of,
    baseline_of,
    baseline_performance,
    cuts_of,
    goal_of,
    is_priced,
    model_notes,
    outcomes_of,
    performances_of,
    thresholds_of,
    verdict_of,
)
from engine.analysis.result import Result
from engine.errors import Note, Spelling, as_keyword, counted, joined, quoted, spelled
from engine.evaluation.decisions import how_measured
from engine.evaluation.metrics import METRICS, percent
from engine.evaluation.performance import against_rest
from engine.present import goal_summary
from engine.present.goal_summary import cost_text, threshold_text, with_interval
from engine.settings import MODEL_NAMES, model_name


def question(result: Result) -> str:
    features = quoted((feature.name for feature in result.prepared.design.features), 5)
    what = f"whether '{result.target}' is '{result.positive}'" if result.binary else f"'{result.target}'"
    return f"Predicting {what} from {features}."


def measured_on(result: Result) -> str:
    return f"Measured on {len(result.evaluated):,} {result.evaluated.measured_on}."


def catches(result: Result, model: str, likeliest: bool = False) -> str:
    """What one model does at its threshold, for the positive class against the rest.

    With more than two classes and no goal, `likeliest` describes the predicted classes, which ignore the threshold.
    """
    label, threshold = (
        result.classes[result.focus],
        threshold_text(thresholds_of(result)[model], cuts_of(result)[model]),
    )
    rule = "At the least expected cost" if goal_of(result).by_matrix else f"At {threshold}"
    (cleared, alarms), (missed, caught) = performances_of(result)[model].counts
    if likeliest and not result.binary and not outcomes_of(result):
        rule, confusion = "Picking the likeliest class", assessments_of(result)[model].confusion
        (cleared, alarms), (missed, caught) = against_rest(confusion, result.focus)
    others = f"'{result.classes[1 - result.focus]}'" if result.binary else "others"
    text = (
        f"{rule}, {model_name(model)} catches {caught:,} of {caught + missed:,} '{label}' "
        f"and wrongly flags {alarms:,} of {alarms + cleared:,} {others}."
    )
    return f"{text} It misses {percent(missed / (missed + caught))} of '{label}'." if missed else text


def in_practice(result: Result, model: str) -> str:
    """One model's errors in plain words, beside the baseline's."""
    confusion, error = assessments_of(result)[model].confusion, assessments_of(result)[model].metrics["error"]
    commonest = result.classes[result.prepared.baseline.commonest]
    errors = (
        f"{METRICS['error'].format(error)}, against {METRICS['error'].format(baseline_of(result).metrics['error'])}"
    )
    against = f"Its error is {errors} for always answering '{commonest}'."
    if outcomes_of(result):
        against += f" Each model's rule was chosen {goal_of(result).text}."
    if result.binary:
        return f"{catches(result, model)} {against}"
    wrong = confusion - np.diag(np.diag(confusion))
    truth, guess = divmod(int(wrong.argmax()), len(wrong))
    name = MODEL_NAMES[model]
    if not wrong.any():
        return f"{name} gets all {confusion.sum():,} rows right."
    return (
        f"{name} gets {wrong.sum():,} of {confusion.sum():,} rows wrong, most often by taking "
        f"'{result.classes[truth]}' for '{result.classes[guess]}' ({counted(wrong.max(), 'row')}). {against}"
    )


def headline_metrics(result: Result) -> list[str]:
    """The verdict's metric, then those that most readers want."""
    auc = "auc_within_folds" if result.evaluated.scheme == "cv" else "auc"
    return list(
        dict.fromkeys(
            [verdict_of(result).metric, auc, "error", "recall", "specificity", "precision", "npv", "log_loss"]
        )
    )


def table_caption(result: Result, keys: Iterable[str]) -> str:
    rates = f"Rates are for '{result.positive}'" if result.binary else "Rates are averaged over the classes"
    commonest = result.classes[result.prepared.baseline.commonest]
    undefined = {
        key
        for own in (*assessments_of(result).values(), baseline_of(result))
        for key, value in own.metrics.items()
        if value is None
    }
    reasons = "".join(
        f" {METRICS[key].name} is undefined where {METRICS[key].undefined}."
        for key in shown_metrics(result, keys)
        if key in undefined
    )
    tuned = f" {how_measured(goal_of(result), result.evaluated)}" if outcomes_of(result) else ""
    return f"Small figures are 95% intervals. {rates}. The baseline always answers '{commonest}'.{reasons}{tuned}"


def shown_metrics(result: Result, keys: Iterable[str]) -> list[str]:
    """AUC within folds says something new only under cross-validation."""
    return [key for key in keys if key != "auc_within_folds" or result.evaluated.scheme == "cv"]


def metrics_table(result: Result, keys: Iterable[str] = METRICS, intervals: bool = True) -> pd.DataFrame:
    """Formatted values: a row for each metric, and a column for each model and the baseline."""
    columns = {MODEL_NAMES[model]: assessment for model, assessment in assessments_of(result).items()}
    rows = {}
    for key in shown_metrics(result, keys):
        metric, cells = METRICS[key], {}
        for name, assessment in {**columns, "Baseline": baseline_of(result)}.items():
            cells[name] = metric.format(assessment.metrics[key])
            if intervals and key in assessment.intervals:
                cells[name] += "\n{} to {}".format(*map(metric.format, assessment.intervals[key]))
        rows[metric.name] = cells
        if key == "error":
            rows |= _decision_rows(result, intervals)
    return pd.DataFrame.from_dict(rows, orient="index")


def _decision_rows(result: Result, intervals: bool) -> dict[str, dict[str, str]]:
    """The rows that go with the error once the user has set costs, a goal or a base rate."""

    def row(key: str, write: Callable[[float], str]) -> dict[str, str]:
        cells = {
            MODEL_NAMES[m]: with_interval(own, key, write, intervals) for m, own in performances_of(result).items()
        }
        return cells | {"Baseline": with_interval(baseline_performance(result), key, write, shown=False)}

    rows, real = {}, goal_summary.in_real_use(result)
    if is_priced(result):
        rows[f"Cost per row{real}"] = row("cost", cost_text)
    if real and result.binary:
        rows[f"Precision{real}"] = row("precision", percent)
    if outcomes_of(result) and not goal_of(result).by_matrix:
        cells = {MODEL_NAMES[m]: threshold_text(thresholds_of(result)[m], cuts_of(result)[m]) for m in result.scored}
        rows["Threshold"] = cells | {"Baseline": ""}
    return rows


def per_class_table(result: Result) -> pd.DataFrame:
    rows = []
    for label in result.classes:
        for model, assessment in assessments_of(result).items():
            if own := assessment.per_class.get(label):
                row = {"Class": label, "Model": MODEL_NAMES[model], "Rows": own["rows"]}
                for key in ("recall", "precision", "specificity", "f1", "auc", "average_precision"):
                    ends = own["intervals"].get(key)
                    interval = "\n{} to {}".format(*map(METRICS[key].format, ends)) if ends else ""
                    row[METRICS[key].name] = METRICS[key].format(own[key]) + interval
                rows.append(row)
    return pd.DataFrame(rows)


def pairs_table(result: Result) -> pd.DataFrame:
    metric = METRICS[verdict_of(result).metric]
    return pd.DataFrame(
        {
            "Models": f"{MODEL_NAMES[pair.first]} minus {model_name(pair.second)}",
            f"Difference in {metric.label}": f"{pair.difference:+.4f}",
            "p": p_text(pair.p_value),
            "p, adjusted for all pairs": p_text(pair.adjusted),
        }
        for pair in verdict_of(result).pairs
    )


def p_text(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def all_notes(result: Result) -> list[Note]:
    """The notes on the data, then each model's under its name. Models with the same note share it."""
    owners: dict[Note, list[str]] = {}
    for model in result.settings.models:
        for note in model_notes(result, model):
            owners.setdefault(note, []).append(MODEL_NAMES[model])
    return [*result.notes, *(note.about(joined(names)) for note, names in owners.items())]


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 100, initial_indent=indent, subsequent_indent=" " * len(indent))


def comparison_text(result: Result, reason: str | None = None, spelling: Spelling = as_keyword) -> str:
    parts = [wrapped(f"{question(result)} {measured_on(result)}"), wrapped(f"{verdict_of(result).text} {reason or ''}")]
    if result.scored:
        parts.append(wrapped(in_practice(result, verdict_of(result).leader or next(iter(result.scored)))))
        parts.append(metrics_table(result, intervals=False).to_string())
    if result.scored and (outcomes_of(result) or result.settings.base_rate is not None):
        parts.append(wrapped(f"{goal_summary.goal_verdict(result)} {goal_summary.goal_caption(result)}".strip()))
        parts.append(goal_summary.goal_table(result).map(lambda cell: cell.partition("\n")[0]).to_string())
    if notes := all_notes(result):
        parts.append("\n".join(["Notes", *(wrapped(spelled(note.text, spelling), "- ") for note in notes)]))
    return "\n\n".join(parts)
