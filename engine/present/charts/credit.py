"""Weight of evidence, cut-offs and population stability."""

import pandas as pd

from engine.analysis.credit.binning import Binning
from engine.analysis.credit.stability import MUCH, SOME
from engine.present.charts.style import NEUTRAL, Figure, class_colour, compact, label_axis, literal, new_figure

_SAFE, _RISKY = class_colour(0), class_colour(1)


def woe_chart(binning: Binning) -> Figure:
    name, used = binning.feature.name, binning.counts.sum(axis=1) > 0
    labels = [label for label, shown in zip(binning.labels(), used, strict=True) if shown]
    alt = f"Weight of evidence of each bin of {name}"
    figure = new_figure(alt, "Weight of evidence (higher is safer)", "", 90 + 30 * len(labels), legend=False)
    figure.add_bar(
        x=binning.woe[used].tolist(),
        y=list(range(len(labels))),
        orientation="h",
        marker_color=[_SAFE if value > 0 else _RISKY for value in binning.woe[used]],
        hovertext=[literal(label, 200) for label in labels],
        hovertemplate="%{hovertext}: %{x:.2f}<extra></extra>",
    )
    yaxis = {**label_axis(labels, 40), "autorange": "reversed", "showgrid": False}
    return figure.update_layout(xaxis={"zeroline": True, "zerolinecolor": NEUTRAL}, yaxis=yaxis)


def cut_off_charts(table: pd.DataFrame, label: str) -> list[Figure]:
    figures, thinned = [], table.iloc[:: len(table) // 300 + 1]
    for key, name, colour in (("approval_rate", "Approved", _SAFE), ("bad_rate", f"'{label}' among approved", _RISKY)):
        figure = new_figure(f"{name}, at each cut-off", "Cut-off score", name, 280, legend=False)
        line, hover = {"color": colour, "shape": "vh"}, "%{y:.1%} at %{x}<extra></extra>"
        figure.add_scatter(
            x=compact(thinned["cut_off"]), y=compact(thinned[key]), mode="lines", line=line, hovertemplate=hover
        )
        figures.append(figure.update_yaxes(tickformat=".3~%", rangemode="tozero"))
    return figures


def stability_chart(names: list[str], stability: pd.DataFrame) -> Figure:
    alt = "Population stability index of the score and of each column"
    figure = new_figure(alt, "Population stability index (PSI)", height=90 + 26 * len(names), legend=False)
    colours = [_RISKY if moved else NEUTRAL for moved in stability["moved"]]
    figure.add_bar(
        x=stability["psi"].tolist(),
        y=list(range(len(names))),
        orientation="h",
        marker_color=colours,
        hovertemplate="%{x:.3f}<extra></extra>",
    )
    for mark in (SOME, MUCH):
        line = {"color": NEUTRAL, "width": 1, "dash": "dot"}
        figure.add_scatter(x=[mark] * 2, y=[-0.5, len(names) - 0.5], mode="lines", line=line, hoverinfo="skip")
    return figure.update_yaxes(**label_axis(names, 40), autorange="reversed", showgrid=False)
