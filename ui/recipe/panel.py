"""The recipe's three parts, one open at a time, beside the flow of rows."""

import streamlit as st

from engine.errors import FourfoldError
from engine.present import Section, data
from engine.tables import Table
from ui import controls, show
from ui.recipe import draft as drafts
from ui.recipe.columns import columns_panel
from ui.recipe.outcome import outcome_panel
from ui.recipe.rows import rows_panel
from ui.remedies import guarded
from ui.workspace import Workspace

_PANELS = {"outcome": outcome_panel, "rows": rows_panel, "columns": columns_panel}


def recipe_panel(work: Workspace, table: Table) -> None:
    settings = work.choices.settings
    parts = {
        "outcome": "Outcome",
        "rows": "Rows" + f" ({len(settings.where)})" * bool(settings.where),
        "columns": "New columns" + f" ({len(settings.derive)})" * bool(settings.derive),
    }
    why = "Define the outcome, keep some rows and add columns. A saved model then does the same to next month's file."
    choose = {"options": parts, "help": why}
    part = controls.entry(
        st.segmented_control, drafts.PANEL, "Prepare the table", None, controls.one_of(parts), **choose
    )
    if part is None:
        return
    with st.container(border=True):
        left, right = st.columns([3, 2], gap="medium")
        with left, guarded():
            _PANELS[part](work, table, drafts.current(work))
        with right:
            try:
                flow = data.flow_diagram(work.design().flows[0])
            except FourfoldError:  # the page says why
                flow = data.flow_diagram(data.conditions_flow(table), "kept")
            show.section(Section("", [flow]), "flow")
