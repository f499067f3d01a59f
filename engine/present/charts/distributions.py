"""The class balance, and each feature's distribution by class."""

from collections.abc import Sequence

import numpy as np

from engine.analysis.profile import ClassHistogram
from engine.errors import counted
from engine.evaluation.confusion import ratio
from engine.evaluation.metrics import percent
from engine.present.charts.style import Plot, escape_plotly, label_axis, log_axis, new_figure
from engine.present.palette import MOST_CLASSES, class_colour
from engine.tables.ordering import natural_places


def class_balance_chart(classes: Sequence[str], counts: np.ndarray) -> Plot:
    figure = new_figure("Rows in each class", "Rows", height=min(90 + 30 * len(classes), 900))
    order = natural_places(classes)
    classes, counts = [classes[k] for k in order], counts[order]
    figure.bars(
        counts,
        [class_colour(k) for k in order],
        "%{customdata}: %{text}<extra></extra>",
        text=[f"{count:,} ({percent(count / counts.sum())})" for count in counts],
        customdata=[escape_plotly(label) for label in classes],
        textposition="outside",
        cliponaxis=False,
    )
    return figure.rows(classes, 20).update_xaxes(range=[0, 1.45 * counts.max()])


def class_histogram_chart(spread: ClassHistogram, classes: Sequence[str]) -> Plot:
    """Each class's bars add up to 100%, so that a rare class can be compared with a common one."""
    figure = new_figure(f"Distribution of {spread.name} by class", spread.name, "Share of class", 230)
    outside = np.zeros(len(classes), int) if spread.outside is None else spread.outside
    shares = ratio(spread.counts, (spread.counts.sum(axis=1) + outside)[:, None])
    if outside.any():
        beyond = f"{counted(int(outside.sum()), 'row')} beyond this range"
        figure.add_annotation(text=beyond, xref="paper", yref="paper", x=1, y=1, showarrow=False, font_size=11)
    if spread.edges is None:
        figure.update_xaxes(label_axis(spread.levels))
    elif spread.log_axis:
        figure.update_xaxes(log_axis(spread.edges))
    for k, label in enumerate(classes[:MOST_CLASSES]):
        if spread.edges is None:
            hover, levels = "%{y:.1%} are %{customdata}", [escape_plotly(level) for level in spread.levels]
            figure.trace(
                "bar", hover, y=shares[k], name=escape_plotly(label), marker_color=class_colour(k), customdata=levels
            )
        else:
            figure.histogram(spread.edges, shares[k], k, label, "%{y:.1%} near %{x:,.4~r}")
    return figure.update_yaxes(tickformat=".0%", rangemode="tozero")
