"""One slider or one goal drives the confusion matrices, the trade-off charts and the point on each curve."""

from pathlib import Path
from typing import Any

import streamlit as st

from engine.analysis import Result, goal_of
from engine.present import Figure
from engine.present.decisions import curves_section, goal_section, matrices_section, slider_data
from ui import controls, show
from ui.callbacks import releasable
from ui.errors.goal import goal_controls
from ui.errors.rows import open_cell
from ui.workspace import Workspace

_KEY, _RECEIVED = "threshold_slider", "threshold_received"
_SLIDER = {kind: Path(__file__).with_name(f"slider.{kind}").read_text("utf-8") for kind in ("css", "js")}
_HTML = """<div class="threshold"><label for="slider"></label> <output></output>
<input id="slider" type="range" min="0" max="1" step="0.001"><div class="matrices"></div></div>"""


def threshold_tab(work: Workspace, result: Result, model: str) -> None:
    def picked(figure: Figure, points: list[dict[str, Any]]) -> None:
        open_cell(work, result, figure.layout.meta["model"], round(points[-1]["x"]), round(points[-1]["y"]))

    goal_controls(work, result)
    # Without a goal, the lists of more than two classes follow the likeliest class and not this slider.
    clickable = result.binary or work.settings.goal is not None
    if goal_of(result).by_matrix:
        show.section(matrices_section(result, clickable), "confusion", picked=picked)
    else:
        _slider(work, result, model, clickable)
    by_hand = " Moving the slider drops the goal, and gives every model one threshold." * bool(work.settings.goal)
    show.caption(
        f"Click a cell to list its rows.{by_hand * (not goal_of(result).by_matrix)}"
        if clickable
        else "With more than two classes the slider acts only here. Elsewhere the likeliest class is predicted."
    )
    show.section(goal_section(result), "goal")
    show.section(curves_section(result), "curves")


def _slider(work: Workspace, result: Result, model: str, clickable: bool) -> None:
    def released() -> None:
        threshold = st.session_state[_RECEIVED] = st.session_state[_KEY]["threshold"]
        with controls.refusals_kept():
            work.change(threshold=threshold, goal=None)

    def clicked() -> None:
        cell = st.session_state[_KEY]["cell"]
        open_cell(work, result, str(cell["model"]), bool(cell["predicted"]), bool(cell["truth"]))

    data = slider_data(result, model) | {"clickable": clickable, "received": st.session_state.get(_RECEIVED)}
    slider = st.components.v2.component(_KEY, html=_HTML, css=_SLIDER["css"], js=_SLIDER["js"])
    slider(
        key=_KEY,
        data=data,
        on_threshold_change=releasable("released", released),
        on_cell_change=releasable("cell", clicked),
    )
