"""Boundaries: where each model draws the line."""

import streamlit as st

from engine.analysis import Result
from engine.present import Section
from engine.present.boundaries import allows_log_axis, axis_choices, headline, picture, picture_section
from ui import controls, show
from ui.page import fitted, page

MODES = {"refit": "Refit on these axes", "slice": "Slice through the full models", "projection": "LDA's projection"}
NO_AXIS = ""


def log_axis(result: Result, name: str, label: str, column: str) -> bool:
    fits = work.derived("allows log axis", column, lambda: allows_log_axis(result, column))
    why = "Spreads out a long tail. It changes the picture, not the models, and needs a column with no negative value."
    return controls.toggle(name, label, applies=fits, help=why)


def choose_view(result: Result) -> tuple[str, list[str], tuple[bool, bool]]:
    numeric = work.derived("numeric axes", (), lambda: axis_choices(result, "slice"))
    modes = MODES if numeric else {"projection": MODES["projection"]}
    mode = controls.choice("boundaries.mode", "Draw", modes, buttons=True)
    if mode == "projection":
        two = not result.binary and controls.toggle("boundaries.plane", "Two discriminants", True)
        return mode, ["first", "second"][: 1 + two], (False, False)
    options, (left, right) = work.derived("axes", mode, lambda: axis_choices(result, mode)), st.columns(2)
    with left:
        x = controls.choice("boundaries.x", "Across", options)
        log_x = log_axis(result, "boundaries.log_x", "Log axis across", x)
    with right:
        others = {NO_AXIS: "Nothing: one dimension"} | {name: name for name in options if name != x}
        y = controls.choice("boundaries.y", "Up", others, next((name for name in numeric if name != x), NO_AXIS))
        log_y = bool(y) and log_axis(result, "boundaries.log_y", "Log axis up", y)
    return mode, [x, y] if y else [x], (log_x, log_y)


with page("boundaries") as work:
    st.title("Where is the line?", anchor=False)
    result = fitted(work)
    top = st.container()
    mode, axes, log = choose_view(result)
    if result.binary:
        controls.threshold_slider(result)
    drawn = work.derived("picture", (mode, *axes, log), lambda: picture(result, mode, axes, log), "Drawing")
    with top:
        show.section(Section("", [headline(result, drawn)]))
    show.section(picture_section(result, drawn), "picture")
