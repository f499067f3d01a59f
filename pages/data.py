"""Data: bring a table, say what to predict, and see what it holds."""

import numpy as np
import streamlit as st

from engine.analysis.profile import column_summary, preview, spread_by_class
from engine.errors import counted
from engine.evaluation.metrics import percent
from engine.features.design import Design, build_design
from engine.present.charts.distributions import balance_chart, spread_chart
from engine.present.charts.markup import class_key
from ui import controls, loading, question, show
from ui.guard import guarded
from ui.navigation import page_file
from ui.page import page

CHARTS_AT_ONCE = 12


def current_design() -> Design:
    return work.derived("design", (), lambda: build_design(table, work.settings, work.test_table()))


def overview() -> None:
    design = current_design()
    counts = np.bincount(design.train.truth, minlength=len(design.classes))
    rarest = int(counts.argmin())
    balance = f"'{design.classes[rarest]}' is the rarest, at {percent(counts[rarest] / counts.sum())}"
    show.answer(
        f"{work.source.name}: {counted(counts.sum(), 'row')} to predict '{design.target}' "
        f"from {counted(len(design.features), 'feature')}.",
        f"There are {len(counts)} classes, {'all the same size' if np.ptp(counts) == 0 else 'and ' + balance}.",
    )
    show.notes(design.notes)
    if st.button("Compare the models", type="primary", icon=":material/arrow_forward:", icon_position="right"):
        st.switch_page(page_file("compare"))


def rows() -> None:
    shown = preview(table, np.arange(min(len(table), 100)))
    st.dataframe(shown, alt="The first rows of the table", placeholder="")
    show.caption(f"The first {len(shown):,} of {counted(len(table), 'row')}, with their lines in the file.")


def distributions() -> None:
    design = current_design()
    show.chart(balance_chart(design.classes, np.bincount(design.train.truth, minlength=len(design.classes))), "balance")
    names = [feature.name for feature in design.features]
    starts = {str(i): f"{i + 1} to {min(i + CHARTS_AT_ONCE, len(names))}" for i in range(0, len(names), CHARTS_AT_ONCE)}
    first = int(controls.choice("data.features", "Features", starts, width=200)) if len(starts) > 1 else 0
    names = names[first : first + CHARTS_AT_ONCE]
    spreads = work.derived("spreads", first, lambda: [spread_by_class(design, name) for name in names])
    show.key(class_key(design.classes))
    show.panels([spread_chart(spread, design.classes) for spread in spreads], "spread", 2 if len(names) < 5 else 3)
    show.caption(f"All {counted(len(design.train.truth), 'row')}. Each class adds up to 100%.")


def columns() -> None:
    loading.type_correction(work, table)
    summary = work.hold("columns", (work.tables_key(),), lambda: column_summary(table))
    st.dataframe(summary, hide_index=True, alt="Each column's type, blanks and values")


with page("data") as work:
    st.title("Your data", anchor=False)
    loading.choose_table(work)
    table = work.table()
    top = st.container()
    with guarded():
        question.ask(work, table)
    with top, guarded():
        overview()
    contents = {"rows": ("Preview", rows), "spread": ("By class", distributions), "columns": ("Column types", columns)}
    if work.source.is_file:
        contents["reading"] = ("How the file was read", lambda: loading.reading_options(work, table))
    controls.tabs("data.tab", contents)
