"""The tabs of the Compare page."""

import streamlit as st

from ui import controls, runs, show
from ui.compare.boundaries import boundaries_tab
from ui.compare.overview import figures_tab, overview_tab
from ui.navigation import page_file
from ui.page import fitted
from ui.remedies import guarded
from ui.workspace import Workspace

_TABS = {
    "overview": ("Overview", overview_tab),
    "boundaries": ("Boundaries", boundaries_tab),
    "figures": ("All figures", figures_tab),
    "history": ("History", runs.history_tab),
}


def compare_tabs(work: Workspace, first: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(show.md(f"Which model predicts '{work.target()}'?"), anchor=False)
        label = "Use your own table" if work.source.sample else "Change the data"
        st.page_link(page_file("data"), label=label, icon=":material/upload:")
    result = None
    with guarded():
        result = fitted(work)
    if result is None:
        runs.way_back(work)
    else:
        controls.tabs(f"{work.page}.tab", _TABS, work, result, first=first)
