"""The threshold, set by hand or by a goal, and what it gives."""

from functools import partial

import numpy as np
import streamlit as st

from engine.analysis import Result, goal_of, thresholds_of
from engine.errors import FourfoldError
from engine.present.decisions import (
    goal_section,
    money_section,
)
from engine.settings import Settings
from ui import controls, show
from ui.controls import bound, percentage, setter, setting
from ui.linked import show_linked_views
from ui.workspace import Workspace

_BY_HAND = "hand"
_MOST_IN_MATRIX = 8
_WIDTH = 190


def threshold_tab(work: Workspace, result: Result, model: str) -> None:
    _goal_controls(work, result, model)
    show_linked_views(work, result)
    if not (result.binary or work.settings.goal):
        show.caption("Among many classes the slider acts only here. Elsewhere the likeliest class is predicted.")
    elif work.settings.goal and not goal_of(result).by_expected_cost:
        show.caption("Moving the threshold drops the goal, and gives every model one threshold.")
    show.section(work.of_comparison(money_section, model), "money", level=3)
    show.section(goal_section(result), "goal")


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
        if settings.goal is None:
            typed = {"label": "Exact threshold", "min_value": 0.0, "max_value": 1.0, "step": 0.01, "format": "%g"}
            bound(st.number_input, "setting.threshold", settings.threshold, setter("threshold"), width=160, **typed)
        elif settings.goal == "recall":
            why = "The share of the positive class to catch."
            percentage(Settings.min_recall, "Sensitivity of at least, %", help=why, width=_WIDTH)
            why = "A threshold that just reaches the goal here misses it on new rows about half the time."
            assured = "recall_confidence" in settings.to_dict()
            bound(st.toggle, "setting.recall_confidence", assured, assure, "Be 90% sure of this sensitivity", help=why)
        elif settings.goal == "fpr":
            percentage(Settings.max_fpr, "Wrongly flag at most, %", help="5% is a specificity of 95%.", width=_WIDTH)
        elif settings.goal == "count":
            why = f"Out of the {result.evaluated.observations:,} measured rows."
            setting("review_count", help=why, width=_WIDTH)
        why = show.md(f"Set this if '{label}' is rarer or commoner in real use than here. Precision and cost adjust.")
        blank = {"value": None, "placeholder": "As in this table"}
        percentage(Settings.base_rate, "Rate in real use, %", help=why, width=_WIDTH, **blank)
    has_costs = settings.goal == "cost" or (settings.miss_cost, settings.alarm_cost) != (1, 1)
    if has_costs and (settings.costs is None or not (settings.goal == "cost" or result.binary)):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for name in ("miss_cost", "alarm_cost"):
                setting(name, width=170)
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
