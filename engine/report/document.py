"""What the report says, in order."""

from contextlib import suppress
from dataclasses import fields, replace

import numpy as np
import pandas as pd

from engine.charts import curves
from engine.charts.boundaries import line_chart, plane_chart
from engine.charts.confusion import confusion_chart
from engine.charts.markup import class_key
from engine.errors import FourfoldError, counted, joined
from engine.evaluation.metrics import METRICS
from engine.evaluation.slices import find_slices
from engine.report.layout import Page
from engine.report.review import about, byline, decision_text, when
from engine.run import findings, goal_summary, row_lists, summary
from engine.run.assumptions import Checks, assumption_table
from engine.run.boundaries import numeric_features, picture
from engine.run.comparison import Comparison
from engine.run.fitted import fit_all_rows
from engine.run.reasons import verdict_reason
from engine.settings import MODEL_NAMES, Settings, model_name
from engine.sharing.changes import setting_label, setting_text
from engine.sharing.records import Review
from engine.version import __version__

MOST_ROWS = 25
_ALWAYS_SHOWN = ("models", "estimator", "priors", "metric", "seed")
_MODELS = {
    "logistic": "models the log-odds of the classes as a weighted sum of the columns, fitted by maximum likelihood",
    "lda": "takes each class to be Gaussian, with one covariance for all",
    "qda": "takes each class to be Gaussian, with a covariance of its own",
    "nb": "takes the columns to be independent within each class, with add-one smoothing for categories",
}


def report_html(
    result: Comparison, table_name: str, review: Review | None = None, rows: bool = False, changed: bool = False
) -> str:
    """`rows` adds rows of the table. `changed` says that the analysis has left the review's snapshot."""
    page = Page(review.snapshot.title if review else f"Predicting '{result.target}' in {table_name}")
    page.text(f"{summary.question(result)} {summary.measured_on(result)}", "quiet")
    checks, model = Checks(result), result.fitted_model(None)
    page.answer(result.verdict.headline, result.verdict.detail)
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


def _results(page: Page, result: Comparison) -> None:
    page.heading("Right and wrong")
    page.charts([confusion_chart(model, own.confusion, result.classes) for model, own in result.assessments.items()])
    page.heading("The figures")
    page.table(summary.metrics_table(result))
    page.text(summary.table_caption(result, METRICS), "quiet")
    if not result.binary:
        page.table(summary.per_class_table(result), index=False)


def _thresholds(page: Page, result: Comparison) -> None:
    page.heading("At every threshold")
    if result.goal.kind or result.goal.priced:
        page.text(goal_summary.goal_verdict(result))
        page.table(goal_summary.goal_table(result))
        page.text(goal_summary.goal_caption(result), "quiet")
    if rankings := result.rankings():
        marked = result.cuts if result.binary else {}
        aucs = {model: scored.class_auc[result.focus] for model, scored in result.scored.items()}
        page.charts(
            [curves.roc_chart(rankings, marked, aucs), curves.precision_recall_chart(rankings, marked)], height=340
        )
        page.key(curves.TRADE_OFF_KEY)
        page.charts([curves.trade_off_chart(m, own, result.thresholds[m]) for m, own in rankings.items()], height=230)
    page.text(
        f"The curves set '{result.classes[result.focus]}' against the rest. {summary.measured_on(result)}", "quiet"
    )


def _failures(page: Page, result: Comparison, model: str, rows: bool) -> None:
    page.heading(f"Where {model_name(model)} fails")
    found = find_slices(result.evaluated, result.target, result.mistakes(model))
    page.text(findings.slices_text(found, model, "errors"))
    if found:
        page.table(findings.slices_table(found, "errors"))
    if rows:
        worst = row_lists.surest_first(result, model, result.predicted(model) != result.evaluated.truth)[:MOST_ROWS]
        page.text(f"Its {counted(len(worst), 'surest mistake')}:")
        page.table(row_lists.screen_frame(result, worst, [model]).round(4), index=False)
    with suppress(FourfoldError):  # the columns cannot be drawn, which leaves the rest of the report whole
        _boundaries(page, result, rows)


def _boundaries(page: Page, result: Comparison, rows: bool) -> None:
    axes = numeric_features(result.prepared)[:2]
    if not axes:
        return
    drawn = picture(result, "refit", axes, lambda model: fit_all_rows(result.prepared, result.settings, model))
    if not rows:
        none = {model: own[:, :0] for model, own in drawn.point_posteriors.items()}
        drawn = replace(drawn, points=drawn.points[:, :0], truth=drawn.truth[:0], point_posteriors=none)
    chart = plane_chart if len(axes) == 2 else line_chart
    page.heading("Where the models draw the line")
    page.key(class_key(result.classes))
    page.charts([chart(drawn, model, result.focus, result.cuts[model]) for model in drawn.posteriors], height=320)
    page.text(f"Each model is refitted on {joined(drawn.axes)} alone, with all {drawn.rows:,} training rows.", "quiet")


def _data(page: Page, result: Comparison, table_name: str) -> None:
    design = result.prepared.design
    page.heading("The data")
    page.text(f"{table_name}: {counted(len(design.train.table), 'row')} read, and {len(design.train.truth):,} used.")
    counts = np.bincount(design.train.truth, minlength=len(result.classes))
    shares = {"Rows": [f"{count:,}" for count in counts], "Share": [f"{count / counts.sum():.1%}" for count in counts]}
    page.table(pd.DataFrame(shares, index=list(result.classes)))
    for kind in ("numeric", "categorical"):
        if names := [feature.name for feature in design.features if feature.kind == kind]:
            page.text(f"{kind.capitalize()} features: {joined(names, 200)}.")


def _methods(page: Page, result: Comparison) -> None:
    page.heading("Methods")
    page.items(f"{MODEL_NAMES[model]} {_MODELS[model]}." for model in result.scored)
    rates = "Korn and Graubard's, from leaving out one group at a time" if result.settings.group else "Wilson's"
    page.text(
        f"{summary.measured_on(result)} Every model had the same rows. Intervals for rates are {rates}; "
        "those for AUC are DeLong's."
    )
    if result.verdict.pairs:
        page.text(
            f"Pairs of models were compared with {result.verdict.method}, and Holm's adjustment, at the 5% level."
        )
        page.table(summary.pairs_table(result), index=False)
    page.heading("Settings")
    names = [field.name for field in fields(Settings) if field.name in (*_ALWAYS_SHOWN, *result.settings.to_dict())]
    values = {setting_label(name): setting_text(result.settings, name) for name in names}
    page.table(pd.DataFrame({"Value": values}), words=True)
    page.text(f"Any other setting is at its default. Made with Fourfold {__version__}.", "quiet")
