"""What the report says, in order."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.analysis import row_lists
from engine.analysis.assumptions import Checks, assumption_table
from engine.analysis.boundaries import numeric_features, picture
from engine.analysis.decisions import (
    assessments_of,
    chosen_model,
    cuts_of,
    goal_of,
    mistakes_of,
    predicted_by,
    rankings_of,
    thresholds_of,
    verdict_of,
)
from engine.analysis.result import Result
from engine.analysis.slices import find_slices
from engine.errors import FourfoldError, counted, joined
from engine.evaluation.metrics import METRICS
from engine.models.registry import MODELS
from engine.present import findings, goal_summary, summary
from engine.present.charts import curves
from engine.present.charts.boundaries import line_chart, plane_chart
from engine.present.charts.confusion import confusion_chart
from engine.present.charts.markup import class_key
from engine.present.reasons import verdict_reason
from engine.present.report.layout import Page
from engine.present.report.review import about, byline, decision_text, when
from engine.settings import MODEL_NAMES, SETTINGS, model_name
from engine.sharing.records import Review
from engine.version import __version__

MOST_ROWS = 25
_ALWAYS_SHOWN = ("models", "estimator", "priors", "metric", "seed")


def report_html(
    result: Result, table_name: str, review: Review | None = None, rows: bool = False, changed: bool = False
) -> str:
    """`rows` adds rows of the table. `changed` says that the analysis has left the review's snapshot."""
    page = Page(review.snapshot.title if review else f"Predicting '{result.target}' in {table_name}")
    page.text(f"{summary.question(result)} {summary.measured_on(result)}", "quiet")
    checks, model = Checks(result), chosen_model(result)
    page.answer(verdict_of(result).headline, verdict_of(result).detail)
    page.text(summary.in_practice(result, model))
    page.text(verdict_reason(result, checks))
    if notes := summary.all_notes(result):
        page.heading("Notes")
        page.items(note.message for note in notes)
    if review:
        _review(page, review, changed)
    _results(page, result)
    _thresholds(page, result)
    _failures(page, result, model, rows)
    page.heading("Do the models' assumptions hold?")
    page.table(assumption_table(result, checks), words=True)
    page.text(checks.scope, "quiet")
    _data(page, result, table_name)
    _methods(page, result)
    return page.html()


def _review(page: Page, review: Review, changed: bool) -> None:
    page.heading("The review")
    page.text(byline(review), "quiet")
    if changed:
        page.text(
            f"This report's settings differ from the reviewed ones, which gave: {review.snapshot.headline['verdict']}"
        )
    page.text(review.snapshot.summary)
    for place, decision in enumerate(reversed(review.decisions)):
        page.text(f"{'Earlier decision' if place else 'Decision'}: {decision.name}, {when(decision.created)}", "quiet")
        page.text(decision_text(decision), "" if place else "answer")
    for comment in review.comments:
        page.text(f"{comment.name}, {when(comment.created)}, on {about(comment.view)}", "quiet")
        page.text(comment.text)


def _results(page: Page, result: Result) -> None:
    page.heading("Right and wrong")
    page.charts(
        [confusion_chart(model, own.confusion, result.classes) for model, own in assessments_of(result).items()]
    )
    page.heading("The figures")
    page.table(summary.metrics_table(result))
    page.text(summary.table_caption(result, METRICS), "quiet")
    if not result.binary:
        page.table(summary.per_class_table(result), index=False)


def _thresholds(page: Page, result: Result) -> None:
    page.heading("At every threshold")
    if goal_of(result).kind or goal_of(result).priced:
        page.text(goal_summary.goal_verdict(result))
        page.table(goal_summary.goal_table(result))
        page.text(goal_summary.goal_caption(result), "quiet")
    if rankings := rankings_of(result):
        marked = cuts_of(result) if result.binary else {}
        aucs = {model: scored.class_auc[result.focus] for model, scored in result.scored.items()}
        page.charts(
            [curves.roc_chart(rankings, marked, aucs), curves.precision_recall_chart(rankings, marked)], height=340
        )
        page.key(curves.TRADE_OFF_KEY)
        page.charts(
            [curves.trade_off_chart(m, own, thresholds_of(result)[m]) for m, own in rankings.items()], height=230
        )
    page.text(
        f"The curves set '{result.classes[result.focus]}' against the rest. {summary.measured_on(result)}", "quiet"
    )


def _failures(page: Page, result: Result, model: str, rows: bool) -> None:
    page.heading(f"Where {model_name(model)} fails")
    found = find_slices(result.evaluated, result.target, mistakes_of(result, model))
    page.text(findings.slices_text(found, model, "errors"))
    if found:
        page.table(findings.slices_table(found, "errors"))
    if rows:
        worst = row_lists.surest_first(result, model, predicted_by(result, model) != result.evaluated.truth)[:MOST_ROWS]
        page.text(f"Its {counted(len(worst), 'surest mistake')}:")
        page.table(row_lists.screen_frame(result, worst, [model]).round(4), index=False)
    with suppress(FourfoldError):  # the columns cannot be drawn, which leaves the rest of the report whole
        _boundaries(page, result, rows)


def _boundaries(page: Page, result: Result, rows: bool) -> None:
    axes = numeric_features(result.prepared)[:2]
    if not axes:
        return
    drawn = picture(result, "refit", axes)
    if not rows:
        none = {model: own[:, :0] for model, own in drawn.point_posteriors.items()}
        drawn = replace(drawn, points=drawn.points[:, :0], truth=drawn.truth[:0], point_posteriors=none)
    chart = plane_chart if len(axes) == 2 else line_chart
    page.heading("Where the models draw the line")
    page.key(class_key(result.classes))
    page.charts([chart(drawn, model, result.focus, cuts_of(result)[model]) for model in drawn.posteriors], height=320)
    page.text(f"Each model is refitted on {joined(drawn.axes)} alone, with all {drawn.rows:,} training rows.", "quiet")


def _data(page: Page, result: Result, table_name: str) -> None:
    design = result.prepared.design
    page.heading("The data")
    page.text(f"{table_name}: {counted(len(design.train.table), 'row')} read, and {len(design.train.truth):,} used.")
    counts = np.bincount(design.train.truth, minlength=len(result.classes))
    shares = {"Rows": [f"{count:,}" for count in counts], "Share": [f"{count / counts.sum():.1%}" for count in counts]}
    page.table(pd.DataFrame(shares, index=list(result.classes)))
    for kind in ("numeric", "categorical"):
        if names := [feature.name for feature in design.features if feature.kind == kind]:
            page.text(f"{kind.capitalize()} features: {joined(names, 200)}.")


def _methods(page: Page, result: Result) -> None:
    page.heading("Methods")
    page.items(f"{MODEL_NAMES[model]} {MODELS[model].description.method}." for model in result.scored)
    rates = "Korn and Graubard's, from leaving out one group at a time" if result.settings.group else "Wilson's"
    page.text(
        f"{summary.measured_on(result)} Every model had the same rows. Intervals for rates are {rates}; "
        "those for AUC are DeLong's."
    )
    if verdict_of(result).pairs:
        page.text(
            f"Pairs of models were compared with {verdict_of(result).method}, and Holm's adjustment, at the 5% level."
        )
        page.table(summary.pairs_table(result), index=False)
    page.heading("Settings")
    shown = (field for name, field in SETTINGS.items() if name in (*_ALWAYS_SHOWN, *result.settings.to_dict()))
    values = {field.label: field.describe(result.settings[field]) for field in shown}
    page.table(pd.DataFrame({"Value": values}), words=True)
    page.text(f"Any other setting is at its default. Made with Fourfold {__version__}.", "quiet")
