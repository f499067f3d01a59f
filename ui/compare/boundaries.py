"""Where each model draws the line, at full size, and the choice of that picture."""

from functools import partial

import streamlit as st

from engine.analysis import Result
from engine.present import Section
from engine.present.boundaries import allows_log_axis, axis_choices, headline, picture_section
from engine.present.linked import NO_AXIS, BoundaryView
from ui import controls, show
from ui.workspace import Workspace

_MODES = {"refit": "These columns only", "slice": "All columns, others at average", "projection": "Best view of all"}
_MODES_HELP = (
    "**These columns only** fits the models again on the axes. **All columns** shows the compared models, with every "
    "other column held at its average. **Best view** uses LDA's discriminant axes."
)
_ACROSS, _UP = "boundaries.x", "boundaries.y"


def chosen_view(work: Workspace, result: Result) -> BoundaryView:
    asked = {name: value for name, value in work.controls.items() if name.startswith("boundaries.")}
    return work.derived("boundary view", tuple(sorted(asked.items())), partial(BoundaryView.of, result, asked))


def boundaries_tab(work: Workspace, result: Result) -> None:
    top, view = st.container(), chosen_view(work, result)
    numeric = work.derived("numeric axes", (), lambda: axis_choices(result, "slice"))
    modes = _MODES if numeric else {"projection": _MODES["projection"]}
    controls.choice("boundaries.mode", "View", modes, buttons=True, help=_MODES_HELP)
    if view.mode != "projection":
        _axes(work, result, view)
    elif not result.binary:
        controls.toggle("boundaries.plane", "Two axes", True)
    if result.binary:
        controls.threshold_slider(result)
    drawn = work.derived("picture", view, partial(view.draw, result), "Drawing")
    with top:
        show.section(Section("", [headline(result, drawn)]))
    show.section(picture_section(result, drawn), "picture")


def _axes(work: Workspace, result: Result, view: BoundaryView) -> None:
    x, y = (*view.axes, NO_AXIS)[:2]

    def move_across(new: str) -> None:
        """The other axis stays, unless the two change places."""
        work.controls |= {_ACROSS: new, _UP: x if new == y else y}

    options, (left, right) = work.derived("axes", view.mode, lambda: axis_choices(result, view.mode)), st.columns(2)
    with left:
        controls.select(_ACROSS, x, move_across, "Across", options)
        _log_axis(work, result, "boundaries.log_x", "Log axis across", x)
    with right:
        others = {NO_AXIS: "None"} | {name: name for name in options if name != x}
        controls.select(_UP, y, lambda new: work.controls.update({_UP: new}), "Up", others)
        if y:
            _log_axis(work, result, "boundaries.log_y", "Log axis up", y)


def _log_axis(work: Workspace, result: Result, name: str, label: str, column: str) -> None:
    fits = work.derived("allows log axis", column, lambda: allows_log_axis(result, column))
    why = "Spreads out a long tail. It changes the picture, not the models, and needs a column with no negative value."
    controls.toggle(name, label, applies=fits, help=why)
