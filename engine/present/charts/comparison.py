"""The models on one scale, with what they were before tuning and the lines to judge them against."""

from collections.abc import Mapping

from engine.evaluation.intervals import Interval
from engine.present.charts.style import NEUTRAL, Figure, label_axis, model_colour, new_figure
from engine.settings import MODEL_NAMES


def standing_chart(
    metric: str,
    values: Mapping[str, float],
    intervals: Mapping[str, Interval | None],
    before: Mapping[str, float],
    references: Mapping[str, float],
) -> Figure:
    """A dot for each model, joined to a ring at its value `before`, and an upright line for each of `references`."""
    figure = new_figure(f"{metric} of each model", metric, height=110 + 34 * len(values), legend=bool(references))
    for (name, value), dash in zip(references.items(), ("dash", "dot"), strict=False):
        line = {"color": NEUTRAL, "dash": dash, "width": 1.5}
        figure.add_scatter(
            x=[value] * 2,
            y=[-0.5, len(values) - 0.5],
            mode="lines",
            line=line,
            name=f"{name}, {value:.3f}",
            hoverinfo="name",
        )
    for place, (model, value) in enumerate(values.items()):
        colour, shared = model_colour(model), {"showlegend": False, "hovertemplate": "%{x:.3f}"}
        if model in before:
            line = {"color": colour, "width": 2}
            figure.add_scatter(
                x=[before[model], value], y=[place] * 2, mode="lines", line=line, showlegend=False, hoverinfo="skip"
            )
            ring = {"color": colour, "size": 11, "symbol": "circle-open", "line_width": 2}
            figure.add_scatter(x=[before[model]], y=[place], mode="markers", marker=ring, name="Textbook", **shared)
        if ends := intervals.get(model):
            shared["error_x"] = {
                "array": [ends[1] - value],
                "arrayminus": [value - ends[0]],
                "color": colour,
                "width": 0,
            }
        dot = {"color": colour, "size": 11}
        figure.add_scatter(x=[value], y=[place], mode="markers", marker=dot, name=MODEL_NAMES[model], **shared)
    names = label_axis([MODEL_NAMES[model] for model in values], 24)
    return figure.update_yaxes(**names, range=[len(values) - 0.5, -0.5], showgrid=False)
