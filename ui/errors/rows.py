"""Choose which rows to list."""

from typing import Any

import streamlit as st

from engine.analysis import Result, decision_key, goal_of
from engine.present import Figure
from engine.present.decisions import CORNERS, RowList, points_section
from engine.settings import MODEL_NAMES
from ui import controls, show
from ui.errors.listing import list_rows, other_columns
from ui.workspace import Workspace

_PICKED = "picked_rows"


def open_cell(work: Workspace, result: Result, model: str, predicted: int, truth: int) -> None:
    """Turn to the rows of a cell of the Threshold tab's matrices. Under a threshold, 1 is the class in focus."""
    chosen = {"errors.tab": "rows", "model": model, "errors.list": "cell"}
    if goal_of(result).by_matrix:
        chosen |= {"errors.truth": result.classes[truth], "errors.predicted": result.classes[predicted]}
    else:
        chosen["errors.list"] = CORNERS[truth][predicted]
    work.controls.update(chosen)


def rows_tab(work: Workspace, result: Result, model: str) -> None:
    label = result.classes[result.focus]
    lists = {
        "misses": f"Missed '{label}'",
        "alarms": "False alarms",
        "caught": f"Caught '{label}'",
        "cleared": "Rightly left alone",
        "errors": "Most confident mistakes",
        "cell": "One cell of the confusion matrix",
        **({"all": "Wrong in every model", "disagree": "Where two models disagree"} if len(result.scored) > 1 else {}),
        "points": "Points picked on a chart",
    }
    with st.container(horizontal=True):
        kind = controls.choice("errors.list", "List", lists, "misses" if result.binary else "errors", width=290)
        if kind == "points":
            across = controls.choice("errors.across", "Across", other_columns(result), width=220)
        elif kind == "disagree":
            others = {other: MODEL_NAMES[other] for other in result.scored if other != model}
            listed = RowList.disagreeing(
                result, model, controls.choice("errors.other", "The other model", others, width=220)
            )
        elif kind == "cell":
            actual = controls.choice("errors.truth", "True class", result.classes, label, width=220)
            guess = controls.choice("errors.predicted", "Predicted class", result.classes, width=220)
            listed = RowList.in_cell(result, model, actual, guess)
        else:
            listed = RowList.of_kind(result, model, kind)
    if kind == "points":
        _points(work, result, model, across)
    else:
        list_rows(work, listed, f"rows-{kind}")


def _points(work: Workspace, result: Result, model: str, across: str) -> None:
    key = (decision_key(result), model, across)
    picture = (work.tables_key(), work.settings, key)  # a pick never outlives the points that it was made on

    def picked(figure: Figure, points: list[dict[str, Any]]) -> None:
        st.session_state[_PICKED] = picture, tuple(sorted(point["customdata"][0] for point in points))

    show.text("Drag a box round some points to list them.")
    show.section(work.derived("points", key, lambda: points_section(result, model, across)), "points", picked=picked)
    picked_on, positions = st.session_state.get(_PICKED, (None, ()))
    if picked_on == picture:
        list_rows(work, RowList.picked(result, model, positions), "rows-points", positions)
