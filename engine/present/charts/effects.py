"""A column's effect on the log-odds over its distribution, and an interaction's as heat maps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from engine.analysis.inspection.effects import ColumnValues, JointDependence, PartialDependence
from engine.present.charts.style import Plot, Style, escape_plotly, label_axis, model_line, new_figure, wrapped_label
from engine.present.palette import NEUTRAL, class_colour, faded, model_colour
from engine.settings import MODEL_NAMES

# The tallest bar of the distribution takes this share of the curves' height.
_BARS = 0.25


def effect_charts(columns: Sequence[Mapping[str, PartialDependence]]) -> list[Plot]:
    """Each column in some models, all on one scale."""
    every = np.concatenate(
        [[*one.log_odds, one.blank_log_odds or 0] for effects in columns for one in effects.values()]
    )
    return [_effect_chart(effects, float(every.min()), max(float(np.ptp(every)), 0.1)) for effects in columns]


def _effect_chart(effects: Mapping[str, PartialDependence], low: float, height: float) -> Plot:
    values, floor = next(iter(effects.values())).values, low - 1.2 * _BARS * height
    figure = new_figure(f"The effect of {values.name} on the log-odds", y="Change in log-odds", height=260)
    width = float(values.edges[1] - values.edges[0])
    figure.trace(
        "bar",
        "%{customdata:.1%} of the rows<extra></extra>",
        x=(values.edges[1:] + values.edges[:-1]) / 2,
        y=_BARS * height * values.shares / max(values.shares.max(), 1e-9),
        base=floor,
        width=0.9 * width,
        marker_color=faded(NEUTRAL, 0.35),
        customdata=values.shares,
    )
    for model, one in effects.items():
        name, dot = MODEL_NAMES[model], {"color": model_colour(model), "size": 9}
        if values.levels:
            figure.markers(values.x, one.log_odds, dot, name, "%{y:+.2f}")
        else:
            figure.line(values.x, one.log_odds, model_line(model), name, "%{y:+.2f}")
        if one.blank_log_odds is not None:
            edge = values.edges[-1] + (0.5 if values.levels else 2) * width
            figure.markers([edge], [one.blank_log_odds], dot | {"symbol": "diamond"}, name, "A blank: %{y:+.2f}")
    ticks = label_axis(values.levels, 24) if values.levels else {"exponentformat": "none"}
    figure.update_xaxes(ticks, title_text=wrapped_label(values.name), showgrid=False)
    return figure.update_yaxes(zeroline=True, range=[floor, low + 1.08 * height])


def interaction_charts(joint: JointDependence, k: int, against: int) -> list[Plot]:
    """One for each value of a third column, on one scale. Each cell takes the colour of the class that it favours."""
    across, up, held, figures = joint.across, joint.up, joint.held, []
    reach = max(float(np.abs(joint.log_odds).max()), 0.1)
    for place, log_odds in enumerate(joint.log_odds):
        alt, more = f"The effect of {across.name} and {up.name} together", dict[str, Any]()
        if held:
            title = f"{escape_plotly(held.name, 22)} = {escape_plotly(held.label(place), 16)}"
            alt += f", where {held.name} is {held.label(place)}"
            more["title"] = {"text": title, "font": {"size": 14}}
        figure = new_figure(alt, across.name, up.name, **more)
        figure.add_heatmap(
            z=log_odds.round(3).tolist(),
            customdata=[[escape_plotly(f"{x} and {y}") for x in _labels(across)] for y in _labels(up)],
            zmin=-reach,
            zmax=reach,
            colorscale=[[0, class_colour(against)], [0.5, "#F4F4F4"], [1, class_colour(k)]],
            colorbar={"title": {"text": "Change in log-odds", "side": "right"}, "thickness": 12},
            hovertemplate="%{customdata}: %{z:+.2f}<extra></extra>",
        )
        figures.append(figure.update_layout(xaxis=_cells_axis(across), yaxis=_cells_axis(up)))
    return figures


def _labels(values: ColumnValues) -> list[str]:
    return [values.label(place) for place in range(len(values.x))]


def _cells_axis(values: ColumnValues) -> Style:
    axis, every = label_axis(_labels(values), 24), 1 + len(values.x) // (24 if values.levels else 8)
    return {**axis, "tickvals": axis["tickvals"][::every], "ticktext": axis["ticktext"][::every], "showgrid": False}
