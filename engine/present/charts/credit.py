"""Weight of evidence, cut-offs and population stability."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from engine.models.scorecard.evidence import BinnedColumn
from engine.present.charts.style import DOTTED, Plot, escape_plotly, model_line, new_figure
from engine.present.palette import NEUTRAL, class_colour, model_colour
from engine.scoring.stability import MUCH, SOME
from engine.settings import MODEL_NAMES

_SAFE, _RISKY = class_colour(0), class_colour(1)


def woe_chart(binning: BinnedColumn) -> Plot:
    used = binning.counts.sum(axis=1) > 0
    labels = [label for label, shown in zip(binning.bins.labels, used, strict=True) if shown]
    alt = f"Weight of evidence of each bin of {binning.feature.name}"
    figure = new_figure(alt, height=108 + 30 * len(labels))
    colours = [_SAFE if value > 0 else _RISKY for value in binning.woe[used]]
    texts = [escape_plotly(label, 200) for label in labels]
    figure.bars(binning.woe[used], colours, "%{hovertext}: %{x:.2f}<extra></extra>", hovertext=texts)
    title = "Weight of evidence<br>(higher is safer)"
    return figure.rows(labels, 32).update_xaxes(title_text=title, zeroline=True, zerolinecolor=NEUTRAL)


def cut_off_charts(table: pd.DataFrame, label: str, cut_off: int | None) -> list[Plot]:
    figures, thinned = [], table.iloc[:: len(table) // 300 + 1]
    for key, name, colour in (("approval_rate", "Approved", _SAFE), ("bad_rate", f"'{label}' among approved", _RISKY)):
        figure = new_figure(f"{name}, at each cut-off", "Cut-off score", name, 280)
        hover = "%{y:.1%} at %{x}<extra></extra>"
        figure.line(thinned["cut_off"], thinned[key], {"color": colour, "shape": "vh"}, hover=hover)
        if cut_off is not None:
            at, dot = table.iloc[table["cut_off"].searchsorted(cut_off) :][:1], {"color": colour, "size": 11}
            figure.markers([cut_off] * len(at), at[key], dot, "Your cut-off", "%{y:.1%} at %{x}")
        figures.append(figure.update_yaxes(tickformat=".3~%", rangemode="tozero"))
    return figures


def money_chart(curves: Mapping[str, pd.DataFrame], rules: Mapping[str, tuple[float, float]]) -> Plot:
    """`curves` are each model's `approval_table`, and `rules` the share that its rule approves, with the cost."""
    alt = "Total cost of each model against the share of rows approved"
    figure = new_figure(alt, "Share approved", "Total cost", 400, legend=True)
    everyone, hover = next(iter(curves.values()))["total_cost"].iloc[0], "%{y:,.0f} at %{x:.1%} approved"
    figure.line([0, 1], [everyone] * 2, DOTTED, "Approve everyone", "%{y:,.0f}")
    for model, curve in curves.items():
        thinned = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, 400).astype(int))]
        figure.line(thinned["approval_rate"], thinned["total_cost"], model_line(model), MODEL_NAMES[model], hover)
    for model, (share, cost) in rules.items():
        dot = {"color": model_colour(model), "size": 11}
        figure.markers([share], [cost], dot, MODEL_NAMES[model], hover, showlegend=False)
    xaxis = {"range": [-0.01, 1.01], "tickformat": ".0%"}
    return figure.update_layout(xaxis=xaxis, yaxis={"rangemode": "tozero", "tickformat": ",~r"})


def stability_chart(names: list[str], stability: pd.DataFrame) -> Plot:
    alt = "Population stability index of the score and of each column"
    figure = new_figure(alt, "Population stability index (PSI)", height=90 + 26 * len(names))
    colours = [_RISKY if moved else NEUTRAL for moved in stability["moved"]]
    figure.bars(stability["psi"], colours, "%{x:.3f}<extra></extra>")
    for mark in (SOME, MUCH):
        figure.across_rows(mark, len(names), DOTTED)
    return figure.rows(names, 40)
