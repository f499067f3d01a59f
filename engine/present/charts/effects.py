"""A column's effect on the log-odds over its distribution, and a pair's as a heat map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from engine.analysis.learned.effects import ColumnValues, Effect, PairEffect
from engine.present.charts.learned import wrapped_label
from engine.present.charts.style import (
    NEUTRAL,
    Figure,
    class_colour,
    compact,
    faded,
    label_axis,
    literal,
    model_colour,
    model_line,
    new_figure,
)
from engine.settings import MODEL_NAMES

# The tallest bar of the distribution takes this share of the curves' height.
_BARS = 0.25


def effect_charts(columns: Sequence[Mapping[str, Effect]]) -> list[Figure]:
    """Each column in some models, all on one scale."""
    every = np.concatenate([[*one.log_odds, one.of_a_blank or 0] for effects in columns for one in effects.values()])
    return [_effect_chart(effects, float(every.min()), max(float(np.ptp(every)), 0.1)) for effects in columns]


def _effect_chart(effects: Mapping[str, Effect], low: float, height: float) -> Figure:
    values, floor = next(iter(effects.values())).values, low - 1.2 * _BARS * height
    figure = new_figure(
        f"The effect of {values.name} on the log-odds", y="Change in log-odds", height=260, legend=False
    )
    figure.update_xaxes(title_text=wrapped_label(values.name))
    middles, widths = (values.edges[1:] + values.edges[:-1]) / 2, np.diff(values.edges)
    figure.add_bar(
        x=compact(middles),
        y=compact(_BARS * height * values.shares / max(values.shares.max(), 1e-9)),
        base=floor,
        width=float(0.9 * widths[0]),
        marker_color=faded(NEUTRAL, 0.35),
        customdata=compact(values.shares),
        hovertemplate="%{customdata:.1%} of the rows<extra></extra>",
    )
    for model, one in effects.items():
        style = {"name": MODEL_NAMES[model], "marker": {"color": model_colour(model), "size": 9}}
        mode = "markers" if values.levels else "lines"
        points = {"x": compact(values.x), "y": compact(one.log_odds)}
        figure.add_scatter(**points, **style, mode=mode, line=model_line(model), hovertemplate="%{y:+.2f}")
        if one.of_a_blank is not None:
            edge = values.edges[-1] + (0.5 if values.levels else 2) * widths[0]
            blank = {"x": [float(edge)], "y": [one.of_a_blank], "hovertemplate": "A blank: %{y:+.2f}"}
            figure.add_scatter(**blank, **style, mode="markers", marker_symbol="diamond")
    figure.update_xaxes(
        **(label_axis(values.levels, 24) if values.levels else {"exponentformat": "none"}), showgrid=False
    )
    return figure.update_yaxes(zeroline=True, range=[floor, low + 1.08 * height])


def pair_chart(pair: PairEffect, k: int, against: int) -> Figure:
    """Each cell takes the colour of the class that it favours."""
    across, up = pair.across, pair.up
    figure = new_figure(f"The effect of {across.name} and {up.name} together", across.name, up.name, 340, legend=False)
    reach = max(float(np.abs(pair.log_odds).max()), 0.1)
    figure.add_heatmap(
        x=list(range(len(across.x))),
        y=list(range(len(up.x))),
        z=pair.log_odds.round(3).tolist(),
        customdata=[
            [literal(f"{across.label(a)} and {up.label(b)}") for a in range(len(across.x))] for b in range(len(up.x))
        ],
        zmin=-reach,
        zmax=reach,
        colorscale=[[0, class_colour(against)], [0.5, "#F4F4F4"], [1, class_colour(k)]],
        colorbar={"title": {"text": "Change in log-odds", "side": "right"}, "thickness": 12},
        hovertemplate="%{customdata}: %{z:+.2f}<extra></extra>",
    )
    return figure.update_xaxes(**_cells_axis(across)).update_yaxes(**_cells_axis(up))


def _cells_axis(values: ColumnValues) -> dict[str, Any]:
    axis = label_axis([values.label(place) for place in range(len(values.x))], 24)
    every = 1 if values.levels else 1 + len(values.x) // 8
    return {**axis, "tickvals": axis["tickvals"][::every], "ticktext": axis["ticktext"][::every], "showgrid": False}
