"""Data: bring a table, say what to predict, and see what it holds."""

from functools import partial

import numpy as np
import streamlit as st

from engine.errors import counted
from engine.present import data
from engine.present.data import CHARTS_AT_ONCE
from engine.present.report import characteristics_section, cohort_section, row_flow_section
from engine.settings import SETTINGS
from engine.tables import without_recipe
from ui import controls, loading, question, recovery, remedies, reuse, sampling, show
from ui.navigation import page_file
from ui.page import page
from ui.recipe.panel import recipe_panel
from ui.remedies import guarded

MOST_CHARTS = 240
IMPUTE = SETTINGS["impute"]


def overview() -> None:
    design = work.design()
    show.section(data.overview_section(design, work.source.name))
    reuse.changes_notice(work)
    sampling.offer_sampling(work, design.notes)
    notes = [note for note in design.notes if not remedies.is_offered_above(note)]
    show.notes(remedies.offer_roles(work, remedies.offer_missing_codes(work, notes)))
    if st.button("Compare the models", type="primary", icon=":material/arrow_forward:", icon_position="right"):
        st.switch_page(page_file("compare"))


def rows() -> None:
    shown = data.preview(table, np.arange(min(len(table), 100)))
    st.dataframe(shown, alt="The first rows of the table", placeholder="")
    narrowed = f" and {shown.shape[1]:,} of {len(table.kinds):,} columns" * (shown.shape[1] < len(table.kinds))
    show.caption(f"The first {len(shown):,} of {counted(len(table), 'row')}{narrowed}, with their lines in the file.")


def distributions() -> None:
    design = work.design()
    show.section(data.balance_section(design), titled=False)
    names = [feature.name for feature in design.features]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(names) > CHARTS_AT_ONCE:
            ranked = work.derived("by separation", (), lambda: data.features_by_separation(design))
            starts = range(0, min(len(names), MOST_CHARTS), CHARTS_AT_ONCE)
            spans = {str(i): f"{i + 1} to {min(i + CHARTS_AT_ONCE, len(names))}" for i in starts}
            first = int(controls.choice("data.features", "Those that differ most by class", spans, width=230))
            options = {"options": names, "index": None, "placeholder": "Type to search", "width": 230}
            found = controls.entry(st.selectbox, "data.find", "Or search", None, controls.one_of(names), **options)
            names = [found] if found else ranked[first : first + CHARTS_AT_ONCE]
        log_axes = controls.toggle("data.log_axes", "Logarithmic axes", help="For columns that are always above zero.")
    section = work.derived("spreads", (*names, log_axes), lambda: data.distributions_section(design, names, log_axes))
    show.section(section, titled=False)


def characteristics() -> None:
    result = work.comparison()
    for make in (row_flow_section, characteristics_section, cohort_section):
        show.section(work.derived(make.__name__, (), partial(make, result)))


def blanks() -> None:
    show.section(section := work.derived("blanks", (), lambda: data.blanks_section(work.design())), titled=False)
    if work.settings[IMPUTE]:
        st.page_link(page_file("models"), label="The pooled odds ratios are on Models", icon=":material/arrow_forward:")
        controls.change_button("Turn off multiple imputation", {"impute": None})
    elif len(section.blocks) > 1:
        controls.change_button("Use multiple imputation", {"impute": 20}, help=IMPUTE.help)


def columns() -> None:
    loading.type_correction(work, without_recipe(table))
    summary = work.about_table("columns", data.column_summary)
    st.dataframe(summary, hide_index=True, alt="Each column's type, blanks and values")
    loading.column_readings(work)


with page("data") as work:
    st.title("Your data", anchor=False)
    loading.choose_table(work)
    recovery.kept_notice(work)
    table = work.table()
    top = st.container()
    recipe_panel(work, table)
    with guarded():
        question.question_controls(work, table)
        sampling.sampling_controls(work, table, work.target())
    with top, guarded():
        overview()
    contents = {
        "rows": ("Preview", rows),
        "columns": ("Columns > Column types", columns),
        "blanks": ("Columns > Blanks", blanks),
        "spread": ("By class > Charts", distributions),
        "cohort": ("By class > Characteristics", characteristics),
    }
    if work.source.is_file:
        contents["reading"] = ("How the file was read", lambda: loading.reading_options(work, table))
    controls.tabs("data.tab", contents)
