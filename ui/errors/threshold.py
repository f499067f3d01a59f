"""One slider or one goal drives the confusion matrices, the trade-off charts and the point on each curve."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from engine.analysis import Result, goal_of, thresholds_of
from engine.errors import FourfoldError
from engine.present import Figure
from engine.present.decisions import (
    CONFUSION_CELLS,
    confusion_matrices_section,
    curves_section,
    goal_section,
    money_section,
    slider_data,
)
from engine.settings import Settings
from ui import controls, show
from ui.callbacks import releasable
from ui.controls import bound, percentage, setter, setting
from ui.workspace import Workspace

_KEY, _RECEIVED = "threshold_slider", "threshold_received"
_SLIDER = {kind: Path(__file__).with_name(f"slider.{kind}").read_text("utf-8") for kind in ("css", "js")}
_HTML = """<div class="threshold"><label for="slider"></label> <output></output>
<input id="slider" type="range" min="0" max="1" step="any"><div class="matrices"></div></div>"""
_BY_HAND = "hand"
_MOST_IN_MATRIX = 8
_WIDTH = 190


def threshold_tab(work: Workspace, result: Result, model: str) -> None:
    def picked(figure: Figure, points: list[dict[str, Any]]) -> None:
        predicted, truth = (figure.layout.meta["order"][round(points[-1][axis])] for axis in "xy")
        _open_cell(work, result, figure.layout.meta["model"], predicted, truth)

    _goal_controls(work, result, model)
    # Without a goal, the lists of more than two classes follow the likeliest class and not this slider.
    clickable = result.binary or work.settings.goal is not None
    if goal_of(result).by_expected_cost:
        show.section(confusion_matrices_section(result), "confusion", picked=picked)
    else:
        _slider(work, result, model, clickable)
    by_hand = " Moving the slider drops the goal, and gives every model one threshold." * bool(work.settings.goal)
    show.caption(
        f"Click a cell to list its rows.{by_hand * (not goal_of(result).by_expected_cost)}"
        if clickable
        else "With more than two classes the slider acts only here. Elsewhere the likeliest class is predicted."
    )
    show.section(work.of_comparison(money_section, model), "money", level=3)
    show.section(goal_section(result), "goal")
    show.section(work.of_comparison(curves_section), "curves")


def _slider(work: Workspace, result: Result, model: str, clickable: bool) -> None:
    def released() -> None:
        threshold = st.session_state[_RECEIVED] = st.session_state[_KEY]["threshold"]
        work.change(threshold=threshold, goal=None)

    def clicked() -> None:
        cell = st.session_state[_KEY]["cell"]
        _open_cell(work, result, str(cell["model"]), bool(cell["predicted"]), bool(cell["truth"]))

    data = work.of_comparison(slider_data, model) | {
        "clickable": clickable,
        "received": st.session_state.get(_RECEIVED),
    }
    slider = st.components.v2.component(_KEY, html=_HTML, css=_SLIDER["css"], js=_SLIDER["js"])
    slider(
        key=_KEY,
        data=data,
        on_threshold_change=releasable("released", released),
        on_cell_change=releasable("cell", clicked),
    )


def _open_cell(work: Workspace, result: Result, model: str, predicted: int, truth: int) -> None:
    """Turn to the rows of a cell of a confusion matrix. Under a threshold, 1 is the class in focus."""
    chosen = {"errors.tab": "rows", "model": model, "errors.list": "cell"}
    if goal_of(result).by_expected_cost:
        chosen |= {"errors.truth": result.classes[truth], "errors.predicted": result.classes[predicted]}
    else:
        chosen["errors.list"] = CONFUSION_CELLS[truth][predicted]
    work.controls.update(chosen)


def _threshold_in_use(result: Result, model: str) -> float:
    try:
        return thresholds_of(result)[model]
    except FourfoldError:  # the goal cannot be met, so it has set none
        return result.settings.threshold


def _goal_controls(work: Workspace, result: Result, model: str) -> None:
    """These read only the settings, so that they stay on the page to correct a goal that cannot be met."""
    settings, label = work.settings, result.classes[result.focus]

    def choose(goal: str) -> None:
        count = settings.review_count
        if goal == "count" and count >= result.evaluated.observations:
            count = max(result.evaluated.observations // 10, 1)
        if goal == _BY_HAND:
            work.change(goal=None, threshold=_threshold_in_use(result, model))
        else:
            work.change(goal=goal, review_count=count)

    def assure(on: bool) -> None:
        work.change(recall_confidence=0.9 if on else None)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        goals = {_BY_HAND: "By hand, with the slider", **Settings.goal.choices}
        controls.select("setting.goal", settings.goal or _BY_HAND, choose, "Choose the threshold", goals, width=310)
        has_costs = settings.goal == "cost" or (settings.miss_cost, settings.alarm_cost) != (1, 1)
        if settings.goal is None:
            typed = {"label": "Or type it", "min_value": 0.0, "max_value": 1.0, "step": 0.01, "format": "%g"}
            bound(st.number_input, "setting.threshold", settings.threshold, setter("threshold"), width=160, **typed)
        elif settings.goal == "recall":
            why = "The share of the positive class to catch."
            percentage(Settings.min_recall, "Sensitivity of at least, %", help=why, width=_WIDTH)
            why = "A threshold that just reaches the goal here misses it on new rows about half the time."
            assured = "recall_confidence" in settings.to_dict()
            bound(st.toggle, "setting.recall_confidence", assured, assure, "Confidence in the recall: 90%", help=why)
        elif settings.goal == "fpr":
            percentage(Settings.max_fpr, "Wrongly flag at most, %", help="5% is a specificity of 95%.", width=_WIDTH)
        elif settings.goal == "count":
            why = f"Out of the {result.evaluated.observations:,} measured rows."
            setting("review_count", help=why, width=_WIDTH)
        if has_costs and (settings.costs is None or not (settings.goal == "cost" or result.binary)):
            for name in ("miss_cost", "alarm_cost"):
                setting(name, width=170)
        why = show.md(f"Set this if '{label}' is rarer or commoner in real use than here. Precision and cost adjust.")
        blank = {"value": None, "placeholder": "As in this table"}
        percentage(Settings.base_rate, "Rate in real use, %", help=why, width=_WIDTH, **blank)
    if settings.goal == "cost" and (settings.costs is not None or not result.binary):
        _cost_matrix(work, result.classes)


def _cost_matrix(work: Workspace, classes: tuple[str, ...]) -> None:
    costs, size = work.settings.costs, len(classes)

    def switch(on: bool) -> None:
        work.change(costs=(1 - np.eye(size)).tolist() if on else None)

    def set_cost(truth: int, predicted: int, cost: float) -> None:
        changed = np.array(work.settings.costs)
        changed[truth, predicted] = cost
        work.change(costs=changed.tolist())

    if size > _MOST_IN_MATRIX and costs is None:
        show.caption(f"With over {_MOST_IN_MATRIX} classes, give a full cost matrix on the command line.")
        return
    bound(st.toggle, "setting.costs", costs is not None, switch, "Give each kind of mistake its own cost")
    if costs is None or len(costs) != size or size > _MOST_IN_MATRIX:
        return
    for truth, row in enumerate(costs):
        with st.container(horizontal=True):
            for predicted, cost in enumerate(row):
                if predicted != truth or cost:
                    label = show.md(f"'{classes[truth]}' called '{classes[predicted]}'")
                    apply = partial(set_cost, truth, predicted)
                    options = {"min_value": 0.0, "step": 1.0, "format": "%g", "width": 250}
                    bound(st.number_input, f"cost.{truth}.{predicted}", cost, apply, label, **options)
