"""Boundaries: where each model draws the line."""

import streamlit as st

from engine.analysis.boundaries import Picture, axis_choices, numeric_features, picture
from engine.analysis.decisions import cuts_of
from engine.analysis.result import Result
from engine.errors import joined, quoted
from engine.present.charts.boundaries import cut_points, line_chart, overlay_chart, plane_chart
from engine.present.charts.markup import class_key
from engine.present.charts.style import NEUTRAL
from engine.settings import MODEL_NAMES, model_name
from ui import controls, show
from ui.page import fitted, page

MODES = {"refit": "Refit on these axes", "slice": "Slice through the full models", "projection": "LDA's projection"}
NO_AXIS = ""


def choose_view(result: Result) -> tuple[str, list[str]]:
    numeric = numeric_features(result.prepared)
    modes = MODES if numeric else {"projection": MODES["projection"]}
    mode = controls.choice("boundaries.mode", "Draw", modes, buttons=True)
    if mode == "projection":
        two = not result.binary and controls.toggle("boundaries.plane", "Two discriminants", True)
        return mode, ["first", "second"][: 1 + two]
    options, (left, right) = work.derived("axes", mode, lambda: axis_choices(result, mode)), st.columns(2)
    with left:
        x = controls.choice("boundaries.x", "Across", options)
    with right:
        others = {NO_AXIS: "Nothing: one dimension"} | {name: name for name in options if name != x}
        y = controls.choice("boundaries.y", "Up", others, next((name for name in numeric if name != x), NO_AXIS))
    return mode, [x, y] if y else [x]


def what_is_shown(result: Result, drawn: Picture) -> str:
    axes = quoted(drawn.axes)
    if drawn.mode == "projection":
        return "The models are refitted on LDA's projection: the directions that best separate the classes."
    if sorted(drawn.axes) == sorted(feature.name for feature in result.prepared.design.features):
        return f"These are the models themselves, which use only {axes}."
    if drawn.mode == "slice":
        return f"This is a slice through the full models along {axes}, with the other features at their averages."
    return f"The models are refitted on {axes} alone, so they differ from those on the Compare page."


def where_they_cut(drawn: Picture, positive: int, cuts: dict[str, float]) -> str:
    said = []
    for model in drawn.posteriors:
        points = cut_points(drawn, model, positive, cuts[model])
        places = [f"{x:,.4g}" + " (off the chart)" * (not drawn.grid[0][0] <= x <= drawn.grid[0][-1]) for x in points]
        said.append(f"{model_name(model)} at {joined(places)}" if places else f"{model_name(model)} never")
    return f"The predicted class changes for {'; '.join(said)}."


with page("boundaries") as work:
    st.title("Where is the line?", anchor=False)
    result = fitted(work)
    top = st.container()
    mode, axes = choose_view(result)
    if result.binary:
        controls.threshold_slider(result)
    drawn = work.derived("picture", (mode, *axes), lambda: picture(result, mode, axes, work.rule), "Drawing")
    focus, cuts, plane = result.focus, cuts_of(result), len(drawn.axes) == 2
    with top:
        shapes = "Logistic regression and LDA cut with straight lines; QDA and naive Bayes can bend."
        show.answer(what_is_shown(result, drawn), shapes if plane else where_they_cut(drawn, focus, cuts))
    show.notes(n.about(MODEL_NAMES[m]) for m, notes in drawn.notes.items() for n in notes)

    if plane:
        ellipses = [("◌", NEUTRAL, "95% of a fitted Gaussian")] if drawn.gaussians else []
        show.key([*class_key(drawn.classes), ("○", NEUTRAL, "A mistake"), *ellipses])
        show.panels([plane_chart(drawn, m, focus, cuts[m]) for m in drawn.posteriors], "planes", 2)
        sampled = f"a sample of {len(drawn.truth):,}, rich in rare classes, of " * (len(drawn.truth) < drawn.rows)
        sliced = " Mistakes are the full model's, so some lie on their own side of the slice." * (mode == "slice")
        show.caption(f"Deeper shading is a surer model. Points are {sampled}the {drawn.rows:,} training rows.{sliced}")
        st.header("All boundaries together", anchor=False)
        show.chart(overlay_chart(drawn, focus, cuts), "overlay")
    else:
        show.key(class_key(drawn.classes))
        show.panels([line_chart(drawn, m, focus, cuts[m]) for m in drawn.posteriors], "lines", 2)
        fits = ", with the densities that LDA, QDA and naive Bayes fit (logistic regression fits none)"
        whose = f"'{result.positive}'" if result.binary else "each class"
        show.caption(
            f"Above: the {drawn.rows:,} training rows{fits * bool(drawn.densities)}. "
            f"Below: the probability of {whose}. Upright lines are the boundaries."
        )
