"""The class balance, and each feature's distribution by class."""

from collections.abc import Sequence

import numpy as np

from engine.analysis.profile import ClassHistogram
from engine.errors import counted
from engine.evaluation.confusion import ratio
from engine.evaluation.metrics import percent
from engine.present.charts.style import Figure, class_colour, compact, faded, label_axis, literal, new_figure

MOST_CLASSES = 12


def balance_chart(classes: Sequence[str], counts: np.ndarray) -> Figure:
    figure = new_figure("Rows in each class", "Rows", height=min(90 + 30 * len(classes), 900), legend=False)
    figure.add_bar(
        x=counts,
        y=np.arange(len(classes)),
        orientation="h",
        marker_color=[class_colour(k) for k in range(len(classes))],
        text=[f"{count:,} ({percent(count / counts.sum())})" for count in counts],
        customdata=[literal(label) for label in classes],
        hovertemplate="%{customdata}: %{text}<extra></extra>",
        textposition="outside",
        cliponaxis=False,
    )
    figure.update_xaxes(range=[0, 1.45 * counts.max()])
    return figure.update_yaxes(**label_axis(classes, 20), autorange="reversed", showgrid=False)


def add_histogram(figure: Figure, edges: np.ndarray, heights: np.ndarray, k: int, label: str, hover: str) -> None:
    figure.add_scatter(
        x=compact(np.repeat(edges, 2)),
        y=compact(np.concatenate([[0], np.repeat(heights, 2), [0]])),
        mode="lines",
        name=literal(label),
        fill="tozeroy",
        fillcolor=faded(class_colour(k), 0.25),
        line={"color": faded(class_colour(k), 0.8), "width": 1},
        hovertemplate=hover,
    )


def spread_chart(spread: ClassHistogram, classes: Sequence[str]) -> Figure:
    """Each class's bars add up to 100%, so that a rare class can be compared with a common one."""
    figure = new_figure(f"Distribution of {spread.name} by class", spread.name, "Share of class", 230, legend=False)
    outside = np.zeros(len(classes), int) if spread.outside is None else spread.outside
    shares = ratio(spread.counts, (spread.counts.sum(axis=1) + outside)[:, None])
    if outside.any():
        beyond = f"{counted(int(outside.sum()), 'row')} beyond this range"
        figure.add_annotation(text=beyond, xref="paper", yref="paper", x=1, y=1, showarrow=False, font_size=11)
    if spread.log_axis and spread.edges is not None:
        figure.update_xaxes(type="log", tickformat=",~r", dtick=1 if np.ptp(np.log10(spread.edges)) > 2 else "D2")
    for k, label in enumerate(classes[:MOST_CLASSES]):
        if spread.edges is not None:
            add_histogram(figure, spread.edges, shares[k], k, label, "%{y:.1%} near %{x:,.4~r}")
        else:
            levels = [literal(level) for level in spread.levels]
            hover = "%{y:.1%} are %{customdata}"
            figure.add_bar(
                y=shares[k], name=literal(label), marker_color=class_colour(k), customdata=levels, hovertemplate=hover
            )
    if spread.edges is None:
        figure.update_xaxes(**label_axis(spread.levels))
    return figure.update_yaxes(tickformat=".0%", rangemode="tozero")
