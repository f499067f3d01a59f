"""Choose which rows to list."""

from collections.abc import Callable

import numpy as np
import streamlit as st

from engine.analysis import row_lists
from engine.analysis.bins import all_but
from engine.analysis.decisions import decision_key, goal_of, predicted_by
from engine.analysis.result import Result
from engine.present.charts.failures import points_chart
from engine.present.charts.markup import class_key
from engine.settings import MODEL_NAMES, model_name
from ui import controls, show
from ui.errors.listing import list_rows
from ui.workspace import Workspace

# The models to show, what identifies the list, how to find its rows, and the words that follow "12 rows".
Listing = tuple[list[str], object, Callable[[], np.ndarray], str]


def other_columns(result: Result) -> list[str]:
    """Every column but the target, the features first."""
    table = result.evaluated.table
    features = [feature.name for feature in result.prepared.design.features if feature.name in table.kinds]
    return list(dict.fromkeys([*features, *all_but(table, result.target)]))


def open_cell(work: Workspace, result: Result, model: str, predicted: int, truth: int) -> None:
    """Turn to the rows of a cell of the Threshold tab's matrices."""
    chosen = {"errors.tab": "rows", "model": model, "errors.list": "cell"}
    if goal_of(result).by_matrix:
        chosen |= {"errors.truth": result.classes[truth], "errors.predicted": result.classes[predicted]}
    else:
        positive = result.focus if result.binary else 1
        chosen["errors.list"] = [["cleared", "alarms"], ["misses", "caught"]][truth == positive][predicted == positive]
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
    choices = st.container(horizontal=True)
    with choices:
        kind = controls.choice("errors.list", "List", lists, "misses" if result.binary else "errors", width=290)
        across = (
            controls.choice("errors.across", "Across", other_columns(result), width=220) if kind == "points" else ""
        )
        listing = None if across else _listing(result, model, kind)
    if listing := listing or _points(work, result, model, across):
        models, key, choose, what = listing
        list_rows(work, result, models, (kind, key), choose, what, f"rows-{kind}")


def _listing(result: Result, model: str, kind: str) -> Listing:
    name, label, truth = model_name(model), result.classes[result.focus], result.evaluated.truth
    if kind == "errors":
        return [model], None, lambda: predicted_by(result, model) != truth, f"that {name} gets wrong"
    if kind == "all":
        what = "that every model gets wrong. Check the first few for wrong labels"
        return list(dict.fromkeys([model, *result.scored])), None, lambda: row_lists.wrong_in_all(result), what
    if kind == "disagree":
        others = {other: MODEL_NAMES[other] for other in result.scored if other != model}
        other = controls.choice("errors.other", "The other model", others, width=220)
        what = f"where {name} and {model_name(other)} disagree"
        return [model, other], other, lambda: row_lists.disagreeing(result, model, other), what
    if kind == "cell":
        actual = controls.choice("errors.truth", "True class", result.classes, label, width=220)
        guess = controls.choice("errors.predicted", "Predicted class", result.classes, width=220)
        cell = result.classes.index(actual), result.classes.index(guess)
        return (
            [model],
            cell,
            lambda: row_lists.in_cell(result, model, *cell),
            f"of '{actual}' that {name} calls '{guess}'",
        )
    positive, flagged, what = {
        "misses": (True, False, f"of '{label}' that {name} misses"),
        "alarms": (False, True, f"that {name} wrongly flags as '{label}'"),
        "caught": (True, True, f"of '{label}' that {name} catches"),
        "cleared": (False, False, f"that {name} rightly does not flag as '{label}'"),
    }[kind]
    return [model], None, lambda: row_lists.in_corner(result, model, positive, flagged), what


def _points(work: Workspace, result: Result, model: str, across: str) -> Listing | None:
    key = (decision_key(result), model, across)
    points, labels = work.derived("points", key, lambda: row_lists.points_frame(result, model, across))
    show.key(class_key(result.classes))
    figure = points_chart(points, labels, across, result.classes, result.focus)
    # A new name for each picture, so that a selection never outlives the points that it was made on.
    event = show.chart(figure, f"points.{hash((work.tables_key(), work.settings, key))}", on_select="rerun")
    rows = len(result.evaluated)
    sample = f" These are {len(points):,} of the {rows:,} rows, rich in mistakes." * (len(points) < rows)
    show.caption(f"Drag a box round some points to list them. Large, solid points are mistakes.{sample}")
    picked = tuple(sorted(point["customdata"][0] for point in event["selection"]["points"]))
    if not picked:
        return None
    return [model], picked, lambda: np.isin(result.evaluated.positions, picked), "picked on the chart"
