"""One slider or one goal drives the confusion matrices, the trade-off charts and the point on each curve."""

from functools import partial

import streamlit as st

from engine.analysis.decisions import (
    assessments_of,
    cuts_of,
    goal_of,
    outcomes_of,
    performances_of,
    rankings_of,
    thresholds_of,
)
from engine.analysis.result import Result
from engine.present import goal_summary, summary
from engine.present.charts.confusion import MOST_LABELLED, confusion_chart
from engine.present.charts.curves import BAYES_KEY, TRADE_OFF_KEY, cost_chart, roc_chart, trade_off_chart
from engine.settings import MODEL_NAMES
from ui import controls, show
from ui.errors.goal import goal_controls
from ui.errors.listing import clickable_chart
from ui.errors.rows import open_cell
from ui.workspace import Workspace


def threshold_tab(work: Workspace, result: Result, model: str) -> None:
    goal_controls(work, result)
    goal = goal_of(result)
    if not goal.by_matrix:
        controls.threshold_slider(result, model)
    if verdict := goal_summary.goal_verdict(result):
        show.text(verdict)
    show.notes(n.about(MODEL_NAMES[m]) for m, own in outcomes_of(result).items() for n in own.notes)
    _confusions(work, result)
    if goal.kind or goal.priced or work.settings.base_rate is not None:
        show.table(goal_summary.goal_table(result))
        show.caption(f"Small figures are 95% intervals. {goal_summary.goal_caption(result)}")
    if not goal.by_matrix:
        _curves(result)


def _confusions(work: Workspace, result: Result) -> None:
    whole = result.binary or goal_of(result).by_matrix
    # Without a goal, the lists of more than two classes follow the likeliest class and not this slider.
    clickable = whole or bool(outcomes_of(result))
    per_row = 4 if not whole or len(result.classes) <= 3 else 2
    labels = result.classes if whole else ("Others", result.classes[result.focus])
    with st.container(key="panels-confusion"):
        columns = [column for _ in range(0, len(result.scored), per_row) for column in st.columns(per_row)]
        for place, (column, model) in enumerate(zip(columns, result.scored, strict=False)):
            counts = assessments_of(result)[model].confusion if whole else performances_of(result)[model].counts
            figure = confusion_chart(model, counts, labels, clickable=clickable)
            with column:
                if clickable:
                    clickable_chart(figure, f"confusion.{place}", partial(open_cell, work, result, model))
                else:
                    show.chart(figure, f"confusion.{place}")
    if clickable:
        show.caption(
            "Click a cell to list its rows." if len(labels) <= MOST_LABELLED else "The Rows tab lists any cell."
        )
    else:
        show.caption(
            "With more than two classes the slider acts only here. Elsewhere the likeliest class is predicted."
        )


def _curves(result: Result) -> None:
    rankings, thresholds, goal = rankings_of(result), thresholds_of(result), goal_of(result)
    if not rankings:
        show.caption("There are no curves, because the measured rows do not hold both this class and another.")
        return
    bayes = goal.bayes_cut
    show.key([*TRADE_OFF_KEY, *([] if bayes is None else [BAYES_KEY])])
    show.panels([trade_off_chart(m, own, thresholds[m], bayes) for m, own in rankings.items()], "trade-off")
    aucs = {m: scored.class_auc[result.focus] for m, scored in result.scored.items()}
    roc = roc_chart(rankings, cuts_of(result), aucs, bayes)
    if goal.priced:
        show.panels([roc, cost_chart(rankings, cuts_of(result), goal)], "curves", 2)
    else:
        show.chart(roc, "roc")
    tuned = " The curves use the rows that chose it, so they flatter it a little." * bool(goal.kind)
    show.caption(f"Upright lines and dots mark each model's threshold.{tuned} {summary.measured_on(result)}")
