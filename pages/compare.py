"""Compare: which model, and by how much."""

from functools import partial

import pandas as pd
import streamlit as st

from engine.analysis.decisions import assessments_of, cuts_of, rankings_of, verdict_of
from engine.analysis.export import predictions_frame
from engine.evaluation.metrics import METRICS
from engine.present import summary
from engine.present.charts.confusion import confusion_chart
from engine.present.charts.curves import precision_recall_chart, roc_chart
from engine.present.reasons import verdict_reason
from ui import controls, show
from ui.models.shared import checks_of
from ui.navigation import page_file
from ui.page import fitted, page

with page("compare") as work:
    title, beside = st.columns([3, 1], vertical_alignment="bottom")
    title.title("Which model?", anchor=False)
    with beside.container(horizontal_alignment="right"):
        st.page_link(
            page_file("data"),
            label="Use your own table" if work.source.sample else "Change the data",
            icon=":material/upload:",
        )
    result = fitted(work)
    verdict = verdict_of(result)
    show.answer(verdict.headline, verdict.detail)
    why = st.container()
    show.text(summary.in_practice(result, verdict.leader or next(iter(result.scored))))
    show.caption(f"{summary.question(result)} {summary.measured_on(result)}")
    show.notes(summary.all_notes(result))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header("Right and wrong", anchor=False)
        cells = {"counts": "Counts", "rates": "Share of each true class"}
        rates = controls.choice("compare.cells", "Show", cells, buttons=True, label_visibility="collapsed") == "rates"
    figures = [confusion_chart(m, own.confusion, result.classes, rates) for m, own in assessments_of(result).items()]
    show.panels(figures, "confusion", 4 if len(result.classes) <= 3 else 2)

    st.header("The figures", anchor=False)
    headline = summary.headline_metrics(result)
    show.table(summary.metrics_table(result, headline))
    show.caption(summary.table_caption(result, headline))

    st.header("At every threshold", anchor=False)
    controls.focus_choice(result)
    if rankings := rankings_of(result):
        cuts = cuts_of(result) if result.binary else {}
        aucs = {model: scored.class_auc[result.focus] for model, scored in result.scored.items()}
        show.panels([roc_chart(rankings, cuts, aucs), precision_recall_chart(rankings, cuts)], "curves", 2)
        dots = " Dots mark the current threshold." if result.binary else ""
        label = result.classes[result.focus]
        show.caption(f"ROC and precision-recall curves for '{label}'.{dots} {summary.measured_on(result)}")
    else:
        show.caption("There are no curves, because the measured rows do not hold both this class and another.")

    with st.expander("More figures, and what each one means"):
        show.table(summary.metrics_table(result, [key for key in METRICS if key not in headline]))
        meanings = {metric.name: metric.meaning for metric in METRICS.values()}
        show.table(pd.DataFrame({"Meaning": meanings}), words=True)
    if not result.binary:
        with st.expander("Class by class"):
            show.table(summary.per_class_table(result), index=False)
    if verdict.pairs:
        with st.expander("How the verdict was reached"):
            show.table(summary.pairs_table(result), index=False)
            show.caption(
                f"Each pair is compared with {verdict.method}, and Holm's method allows for the number of pairs. "
                "A winner must beat the baseline and every other model with an adjusted p below 0.05."
            )
    show.download_rows("Download the predictions", partial(predictions_frame, result), "predictions.csv")

    # Last, so that the checks behind the reason hold up nothing else.
    if reason := verdict_reason(result, checks_of(work, result)):
        with why.container(horizontal=True, vertical_alignment="center"):
            show.text(reason)
            st.page_link(page_file("models"), label="See the evidence", icon=":material/search:")
