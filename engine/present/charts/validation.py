"""The calibration curve and the decision curve."""

from collections.abc import Mapping

import pandas as pd

from engine.present.charts.style import NEUTRAL, Figure, faded, model_colour, model_line, new_figure, new_panel
from engine.settings import MODEL_NAMES

_SHARE = {"range": [-0.03, 1.03], "tickformat": ".0%"}


def calibration_chart(model: str, bands: pd.DataFrame, curve: pd.DataFrame) -> Figure:
    alt, colour = "how often the class occurs at each probability", model_colour(model)
    figure = new_panel(model, alt, "Probability given", "How often it happened")
    guide = {"color": NEUTRAL, "width": 1, "dash": "dot"}
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", name="Exact probabilities", line=guide, hoverinfo="name")
    given = curve["given"].tolist()
    figure.add_scatter(
        x=given + given[::-1],
        y=curve["low"].tolist() + curve["high"].tolist()[::-1],
        mode="lines",
        name="95% band",
        fill="toself",
        fillcolor=faded(colour, 0.18),
        line={"width": 0},
        hoverinfo="skip",
    )
    figure.add_scatter(
        x=given,
        y=curve["rate"].tolist(),
        mode="lines",
        name="Smoothed",
        line={"color": colour, "width": 2},
        hovertemplate="Given %{x:.1%}, about %{y:.1%} are in the class<extra></extra>",
    )
    figure.add_scatter(
        x=bands["given"].tolist(),
        y=bands["rate"].tolist(),
        customdata=bands[["rows", "low", "high"]].to_numpy().tolist(),
        mode="markers",
        name=MODEL_NAMES[model],
        marker={"color": colour, "size": 6},
        hovertemplate="%{customdata[0]:,} rows given %{x:.1%}<br>%{y:.1%} were in the class"
        "<br>95% interval %{customdata[1]:.1%} to %{customdata[2]:.1%}<extra></extra>",
    )
    return figure.update_layout(xaxis={**_SHARE, "tickvals": [0, 0.5, 1]}, yaxis=_SHARE)


def decision_curve_chart(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """The curves share their thresholds and their rows."""
    figure = new_figure("Net benefit of each model at each threshold", "Threshold", "Net benefit", 400)
    first = next(iter(curves.values()))
    lines = {
        "Treat all": (first["treat_all"], {"color": NEUTRAL, "width": 1.2, "dash": "dash"}),
        "Treat none": (0 * first["threshold"], {"color": NEUTRAL, "width": 1.2}),
    }
    lines = {MODEL_NAMES[model]: (curve["net_benefit"], model_line(model)) for model, curve in curves.items()} | lines
    for name, (benefit, line) in lines.items():
        x, hover = first["threshold"].tolist(), "%{y:.4f} at %{x:.1%}"
        figure.add_scatter(x=x, y=benefit.tolist(), mode="lines", name=name, line=line, hovertemplate=hover)
    top, last = first["treat_all"].iloc[0], first["threshold"].iloc[-1]
    return figure.update_layout(
        xaxis={"range": [0, last], "tickformat": ".0%" if last > 0.1 else ".1%"},
        yaxis={"range": [-0.2 * top, 1.05 * top]},
    )
