"""A saved model over time, and over the bins of a column."""

import numpy as np
import pandas as pd

from engine.present.charts.style import (
    DASHED,
    DOTTED,
    Plot,
    error_bars,
    escape_plotly,
    label_axis,
    new_figure,
    solid,
)
from engine.present.palette import NEUTRAL, class_colour, model_colour
from engine.scoring.stability import MUCH, SOME

_MOST_TICKS = 12
_PERCENT = "%{text}: %{y:.1%}"


def _over(labels: list[str], alt: str, x: str, y: str, percent: bool = True, every: int = 1) -> Plot:
    figure, axis = new_figure(alt, x, y, height=320, legend=True), label_axis(labels, 24)
    ticks = {key: axis[key][::every] for key in ("tickvals", "ticktext")}
    figure.update_xaxes(axis | ticks, range=[-0.5, len(labels) - 0.5], showgrid=False)
    return figure.update_yaxes(tickformat=".3~%", rangemode="tozero") if percent else figure


def _by_period(labels: pd.Index, period: str, alt: str, y: str, percent: bool = True) -> Plot:
    every = -(-len(labels) // _MOST_TICKS)
    return _over(list(labels), f"{alt} by {period}", period.capitalize(), y, percent, every)


def _series(figure: Plot, table: pd.DataFrame, key: str, name: str, colour: str, hover: str = _PERCENT) -> None:
    """With its interval, if the table has one."""
    values, more = table[key].to_numpy(), {}
    if f"{key}_low" in table:
        more["error_y"] = error_bars(values - table[f"{key}_low"], table[f"{key}_high"] - values, colour)
    marks = {"mode": "lines+markers", "text": list(map(escape_plotly, table.index)), **more}
    figure.line(np.arange(len(table)), values, solid(colour), escape_plotly(name, 24), hover, **marks)


def _level(figure: Plot, periods: int, value: float | None, name: str | None = "At development") -> None:
    if value is not None:
        style = DASHED if name else DOTTED
        figure.line([-0.5, periods - 0.5], [value, value], style, name, showlegend=bool(name))


def auc_by_period_chart(table: pd.DataFrame, period: str, model: str, development: float | None) -> Plot:
    figure = _by_period(table.index, period, "AUC", "AUC", percent=False)
    _series(figure, table, "auc", "Later rows", model_colour(model), "%{text}: %{y:.3f}")
    _level(figure, len(table), development)
    return figure


def rates_chart(table: pd.DataFrame, model: str, label: str, across: str, is_period: bool) -> Plot:
    """How often the class was expected and seen, in each period or bin."""
    alt, y = f"The expected and the observed share of '{label}'", f"Share that are '{label}'"
    figure = _by_period(table.index, across, alt, y) if is_period else _over(list(table.index), alt, across, y)
    _series(figure, table, "observed", "Observed", NEUTRAL)
    _series(figure, table, "expected", "Expected by the model", model_colour(model))
    return figure


def flagged_by_period_chart(table: pd.DataFrame, period: str, model: str, development: float | None) -> Plot:
    figure = _by_period(table.index, period, "The share of rows flagged", "Share of rows flagged")
    _series(figure, table, "flagged", "Later rows", model_colour(model))
    _level(figure, len(table), development)
    return figure


def psi_by_period_chart(psi: pd.DataFrame, period: str, model: str) -> Plot:
    """Its first column is the score's."""
    figure = _by_period(psi.index, period, "Population stability", "Population stability index (PSI)", percent=False)
    for k, name in enumerate(psi):
        colour = class_colour(k + 1) if k else model_colour(model)
        _series(figure, psi.iloc[:, [k]], name, name, colour, "%{text}: %{y:.3f}")
    for mark in (SOME, MUCH):
        _level(figure, len(psi), mark, None)
    return figure.update_yaxes(rangemode="tozero")


def bin_shares_chart(bins: pd.DataFrame, name: str, model: str) -> Plot:
    figure = _over(list(bins.index), f"The share of rows in each bin of {name}", name, "Share of rows")
    marks = {"x": list(range(len(bins))), "hovertext": list(map(escape_plotly, bins.index))}
    for key, title, colour in (
        ("development_share", "At development", NEUTRAL),
        ("share", "Later rows", model_colour(model)),
    ):
        figure.trace("bar", "%{hovertext}: %{y:.1%}", y=bins[key].to_numpy(), name=title, marker_color=colour, **marks)
    return figure.update_layout(barmode="group")
