"""A comparison in sections and sentences, for the Compare page, the terminal and the report."""

import numpy as np
import pandas as pd

from engine.analysis.decisions import (
    assessments_at_threshold,
    baseline_of,
    cuts_of,
    goal_of,
    is_cross_fitted,
    model_notes,
    outcomes_of,
    rankings_of,
    verdict_of,
)
from engine.analysis.result import Result
from engine.errors import Note, counted
from engine.evaluation.metrics import METRICS
from engine.models.options import TUNE
from engine.present.charts.curves import precision_recall_chart, roc_chart
from engine.present.charts.failures import confusion_chart
from engine.present.comparison.inference import inference_methods
from engine.present.comparison.tables import headline_metrics, metrics_blocks, pairs_table, per_class_table
from engine.present.decisions.goals import shortfall_text
from engine.present.decisions.threshold import confusion_text, expected_rates
from engine.present.sections import Answer, Caption, Grid, Method, Panels, Section
from engine.present.wording import NO_CURVES, legend_aucs, measured_on, named_notes, predictors_text
from engine.settings import MODEL_NAMES, model_name


def verdict_section(result: Result) -> Section:
    verdict = verdict_of(result)
    return Section("", [Answer(verdict.headline, verdict.detail), verdict.reason])


def verdict_sentence(result: Result) -> str:
    verdict = verdict_of(result)
    if verdict.outcome != "too_close" or verdict.recommended is None:
        return verdict.headline
    return f"{verdict.headline.removesuffix('.')}; {model_name(verdict.recommended)} is recommended."


def reasons_section(result: Result, model: str) -> Section:
    verdict = verdict_of(result)
    return Section("Why", [f"{verdict.text} {verdict.reason}".strip(), error_summary_section(result, model)])


def error_summary_section(result: Result, model: str) -> Section:
    return Section("", [error_summary(result, model), Caption(question_text(result))])


def confusion_section(result: Result) -> Section:
    figures = [
        confusion_chart(model, assessment.confusion, result.classes, result.focus)
        for model, assessment in assessments_at_threshold(result).items()
    ]
    flattering = "Each model's threshold was chosen on these rows, so expect a little worse on new ones."
    panels = Panels(figures, 4 if len(result.classes) <= 3 else 2)
    return Section("Confusion matrices", [panels, Caption(flattering) if is_cross_fitted(result) else None])


def metrics_section(result: Result) -> Section:
    return Section("Metrics", metrics_blocks(result, headline_metrics(result)))


def roc_section(result: Result) -> Section:
    title, rankings = "ROC and precision-recall curves", rankings_of(result)
    if not rankings:
        return Section.not_applicable(title, NO_CURVES)
    cuts = cuts_of(result) if result.binary and not goal_of(result).decides_by_row else {}
    dots = " Dots mark the current threshold." * bool(cuts)
    caption = f"ROC and precision-recall curves for '{result.classes[result.focus]}'.{dots} {measured_on(result)}"
    panels = Panels([roc_chart(rankings, cuts, legend_aucs(result)), precision_recall_chart(rankings, cuts)], 2)
    return Section(title, [panels, Caption(caption)])


def more_metrics_section(result: Result) -> Section:
    return _metrics_with_meanings(
        "More metrics", result, [key for key in METRICS if key not in headline_metrics(result)]
    )


def all_metrics_section(result: Result) -> Section:
    return _metrics_with_meanings("All metrics", result, list(dict.fromkeys([*headline_metrics(result), *METRICS])))


def _metrics_with_meanings(title: str, result: Result, keys: list[str]) -> Section:
    meanings = Grid(pd.DataFrame({"Meaning": {metric.name: metric.meaning for metric in METRICS.values()}}), words=True)
    return Section(title, [*metrics_blocks(result, keys), Section("What each one means", [meanings], folded=True)])


def per_class_and_tests_section(result: Result) -> Section:
    """The figures class by class and the tests behind the verdict, where there are any."""
    verdict, parts = verdict_of(result), []
    if not result.binary:
        parts.append(Section("Class by class", [Grid(per_class_table(result), index=False)], folded=True))
    if verdict.pairs:
        pairs = Grid(pairs_table(result), index=False)
        parts.append(Section("How the verdict was reached", [pairs, Method(inference_methods(result))], folded=True))
    return Section("", parts)


def question_text(result: Result) -> str:
    """What was predicted from what, and on which rows it was measured."""
    features = predictors_text(result)
    what = f"whether '{result.target}' is '{result.positive}'" if result.binary else f"'{result.target}'"
    tuned = " The models are tuned." * result.settings[TUNE]
    why = f" '{result.positive}' is the positive class, because {result.positive_reason}." * result.binary
    return f"Predicting {what} from {features}.{why}{tuned} {measured_on(result)}"


def error_summary(result: Result, model: str) -> str:
    """One model's errors in plain words, beside the baseline's."""
    assessment, error = assessments_at_threshold(result)[model], METRICS["error"]
    rate, floor = (error.format(each.metrics["error"]) for each in (assessment, baseline_of(result)))
    commonest = result.classes[result.prepared.baseline.commonest]
    against = f"Its error is {rate}, against {floor} for always answering '{commonest}'."
    if outcomes_of(result):
        against += f" Each model's threshold was chosen {goal_of(result).text}."
    if is_cross_fitted(result):
        against += f" On new rows, expect this one to {expected_rates(result, model)}."
    against = f"{against} {shortfall_text(result, model)}".strip()
    if result.binary:
        return f"{confusion_text(result, model)} {against}"
    wrong, rows = assessment.confusion - np.diag(np.diag(assessment.confusion)), assessment.confusion.sum()
    if not wrong.any():
        return f"{MODEL_NAMES[model]} gets all {rows:,} rows right."
    truth, guess = divmod(int(wrong.argmax()), len(wrong))
    return (
        f"{MODEL_NAMES[model]} gets {wrong.sum():,} of {rows:,} rows wrong, most often by taking "
        f"'{result.classes[truth]}' for '{result.classes[guess]}' ({counted(wrong.max(), 'row')}). {against}"
    )


def all_notes(result: Result) -> list[Note]:
    """The notes on the data, then each model's under its name. Models with the same note share it."""
    return [*result.notes, *named_notes({model: model_notes(result, model) for model in result.settings.models})]
