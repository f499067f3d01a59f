"""Gains and lift."""

from collections.abc import Mapping

from engine.evaluation.gains import GainsTable
from engine.present.charts.style import NEUTRAL, Figure, model_colour, model_line, new_figure
from engine.settings import MODEL_NAMES

_SHARE = {"range": [-0.03, 1.03], "tickformat": ".0%"}
_GUIDE = {
    "mode": "lines",
    "line": {"color": NEUTRAL, "width": 1, "dash": "dot"},
    "showlegend": False,
    "hoverinfo": "name",
}


def gains_chart(tables: Mapping[str, GainsTable]) -> Figure:
    figure = new_figure("Gains curve of each model", "Rows reviewed, highest scores first", "Caught (gain)")
    figure.add_scatter(x=[0, 1], y=[0, 1], name="Guessing", **_GUIDE)
    for model, gains in tables.items():
        figure.add_scatter(
            x=[0, *gains.deciles["share"]],
            y=[0, *gains.deciles["gain"]],
            mode="lines+markers",
            name=MODEL_NAMES[model],
            line=model_line(model),
            hovertemplate="The top %{x:.0%} hold %{y:.1%}",
        )
    return figure.update_layout(xaxis=_SHARE, yaxis=_SHARE, showlegend=False)


def lift_chart(tables: Mapping[str, GainsTable]) -> Figure:
    figure = new_figure("Lift of each model by decile", "Decile, highest scores first", "Lift over a random tenth")
    figure.add_scatter(x=[0.5, 10.5], y=[1, 1], name="Guessing", **_GUIDE)
    for model, gains in tables.items():
        figure.add_bar(
            x=list(range(1, 11)),
            y=gains.deciles["lift"].tolist(),
            name=MODEL_NAMES[model],
            marker_color=model_colour(model),
            hovertemplate="Decile %{x}: lift %{y:.2f}",
        )
    return figure.update_layout(xaxis={"dtick": 1, "showgrid": False}, showlegend=False)
