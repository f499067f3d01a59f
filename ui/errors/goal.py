"""Ask how the threshold is to be chosen."""

from functools import partial

import numpy as np
import streamlit as st

from engine.analysis import Result
from engine.settings import Settings
from ui import controls, show
from ui.controls import bound, setting
from ui.workspace import Workspace

_BY_HAND = "hand"
_MOST_IN_MATRIX = 8
_WIDTH = 190


def goal_controls(work: Workspace, result: Result) -> None:
    """These read only the settings, so that they stay on the page to correct a goal that cannot be met."""
    settings, label = work.settings, result.classes[result.focus]

    def choose(goal: str) -> None:
        count = settings.review_count
        if goal == "count" and count >= len(result.evaluated):
            count = max(len(result.evaluated) // 10, 1)
        work.change(goal=None if goal == _BY_HAND else goal, review_count=count)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        goals = {_BY_HAND: "By hand, with the slider", **Settings.goal.choices}
        options = {"format_func": goals.get, "width": 310}
        bound(
            st.selectbox,
            "setting.goal",
            settings.goal or _BY_HAND,
            choose,
            "Choose the threshold",
            list(goals),
            **options,
        )
        priced = settings.goal == "cost" or (settings.miss_cost, settings.alarm_cost) != (1, 1)
        if settings.goal is None:
            typed = {"min_value": 0.0, "max_value": 1.0, "step": 0.01, "format": "%g", "width": 160}
            bound(
                st.number_input,
                "setting.threshold",
                settings.threshold,
                lambda new: work.change(threshold=new),
                "Or type it",
                **typed,
            )
        elif settings.goal == "recall":
            controls.percentage(
                "min_recall",
                "Sensitivity of at least, %",
                help="The share of the positive class to catch.",
                width=_WIDTH,
            )
            why = "A threshold that just reaches the goal here misses it on new rows about half the time."
            sure = lambda on: work.change(recall_confidence=0.9 if on else None)  # noqa: E731
            bound(
                st.toggle,
                "setting.recall_confidence",
                "recall_confidence" in settings.to_dict(),
                sure,
                "With 90% confidence",
                help=why,
            )
        elif settings.goal == "fpr":
            controls.percentage("max_fpr", "Wrongly flag at most, %", help="5% is a specificity of 95%.", width=_WIDTH)
        elif settings.goal == "count":
            why = f"Out of the {len(result.evaluated):,} measured rows."
            setting("review_count", help=why, width=_WIDTH)
        if priced and (settings.costs is None or not (settings.goal == "cost" or result.binary)):
            for name in ("miss_cost", "alarm_cost"):
                setting(name, width=160)
        why = show.md(f"Set this if '{label}' is rarer or commoner in real use than here. Precision and cost adjust.")
        blank = {"value": None, "placeholder": "As in this table"}
        controls.percentage("base_rate", "Rate in real use, %", help=why, width=_WIDTH, **blank)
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
