"""The sections of the Compare page."""

import pandas as pd

from engine.analysis.decisions import assessments_at_threshold, cuts_of, is_cross_fitted, rankings_of, verdict_of
from engine.analysis.result import Result
from engine.evaluation.metrics import METRICS
from engine.present.charts.confusion import confusion_chart
from engine.present.charts.curves import precision_recall_chart, roc_chart
from engine.present.comparison.sentences import in_practice, scope
from engine.present.comparison.tables import headline_metrics, metrics_blocks, pairs_table, per_class_table
from engine.present.sections import Answer, Caption, Grid, Panels, Section
from engine.present.validation import inference_methods
from engine.present.wording import measured_on


def verdict_section(result: Result) -> Section:
    verdict = verdict_of(result)
    return Section("", [Answer(verdict.headline, verdict.detail), verdict.reason])


def practice_section(result: Result, model: str) -> Section:
    return Section("", [in_practice(result, model), Caption(scope(result))])


def confusion_section(result: Result, rates: bool = False) -> Section:
    figures = [
        confusion_chart(model, own.confusion, result.classes, rates)
        for model, own in assessments_at_threshold(result).items()
    ]
    flattering = "Each model's threshold was chosen on these rows, so expect a little worse on new ones."
    panels = Panels(figures, 4 if len(result.classes) <= 3 else 2)
    return Section("Right and wrong", [panels, Caption(flattering) if is_cross_fitted(result) else None])


def figures_section(result: Result) -> Section:
    return Section("The figures", metrics_blocks(result, headline_metrics(result)))


def curves_section(result: Result) -> Section:
    title, rankings = "At every threshold", rankings_of(result)
    if not rankings:
        why = "There are no curves, because the measured rows do not hold both this class and another."
        return Section.not_applicable(title, why)
    cuts = cuts_of(result) if result.binary else {}
    aucs = {model: scored.class_auc[result.focus] for model, scored in result.scored.items()}
    dots = " Dots mark the current threshold." * result.binary
    caption = f"ROC and precision-recall curves for '{result.classes[result.focus]}'.{dots} {measured_on(result)}"
    panels = Panels([roc_chart(rankings, cuts, aucs), precision_recall_chart(rankings, cuts)], 2)
    return Section(title, [panels, Caption(caption)])


def more_figures_section(result: Result) -> Section:
    others = metrics_blocks(result, [key for key in METRICS if key not in headline_metrics(result)])
    meanings = pd.DataFrame({"Meaning": {metric.name: metric.meaning for metric in METRICS.values()}})
    return Section("More figures, and what each one means", [*others, Grid(meanings, words=True)], folded=True)


def evidence_section(result: Result) -> Section:
    """The figures class by class and the tests behind the verdict, where there are any."""
    verdict, parts = verdict_of(result), []
    if not result.binary:
        parts.append(Section("Class by class", [Grid(per_class_table(result), index=False)], folded=True))
    if verdict.pairs:
        parts.append(
            Section(
                "How the verdict was reached",
                [Grid(pairs_table(result), index=False), Caption(inference_methods(result))],
                folded=True,
            )
        )
    return Section("", parts)
