"""Weight of evidence, cut-offs and population stability."""

import pandas as pd

from engine.models.scorecard.evidence import BinnedColumn
from engine.present.charts.style import DOTTED, Plot, escape_plotly, new_figure
from engine.present.palette import NEUTRAL, class_colour
from engine.scoring.stability import MUCH, SOME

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


def cut_off_charts(table: pd.DataFrame, label: str, cut_off: int) -> list[Plot]:
    figures, thinned = [], table.iloc[:: len(table) // 300 + 1]
    for key, name, colour in (("approval_rate", "Approved", _SAFE), ("bad_rate", f"'{label}' among approved", _RISKY)):
        figure = new_figure(f"{name}, at each cut-off", "Cut-off score", name, 280)
        hover = "%{y:.1%} at %{x}<extra></extra>"
        figure.line(thinned["cut_off"], thinned[key], {"color": colour, "shape": "vh"}, hover=hover)
        at = table.iloc[table["cut_off"].searchsorted(cut_off) :][:1]
        figure.markers([cut_off] * len(at), at[key], {"color": colour, "size": 11}, "Your cut-off", "%{y:.1%} at %{x}")
        figures.append(figure.update_yaxes(tickformat=".3~%", rangemode="tozero"))
    return figures


def stability_chart(names: list[str], stability: pd.DataFrame) -> Plot:
    alt = "Population stability index of the score and of each column"
    figure = new_figure(alt, "Population stability index (PSI)", height=90 + 26 * len(names))
    colours = [_RISKY if moved else NEUTRAL for moved in stability["moved"]]
    figure.bars(stability["psi"], colours, "%{x:.3f}<extra></extra>")
    for mark in (SOME, MUCH):
        figure.across_rows(mark, len(names), DOTTED)
    return figure.rows(names, 40)
