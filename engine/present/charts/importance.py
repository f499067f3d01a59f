"""Each column's importance with its interval, and performance against the number of columns."""

import pandas as pd

from engine.analysis.selection import SizeCurve
from engine.evaluation.metrics import METRICS
from engine.present.charts.assumptions import GUIDE
from engine.present.charts.learned import interval_chart
from engine.present.charts.style import Figure, model_colour, model_line, new_figure


def importance_chart(columns: pd.DataFrame, model: str) -> Figure:
    alt, axis = "Each column's importance on held-out rows", "Rise in log loss when shuffled"
    figure = interval_chart(alt, axis, list(columns.index), columns[["importance", "lower", "upper"]], 0, model)
    return figure.update_xaxes(exponentformat="none")


def size_chart(curve: SizeCurve, model: str) -> Figure:
    """The dashed line is one standard error from the best, and the ring marks the smallest model that reaches it."""
    metric, points, colour = METRICS[curve.metric], curve.points.set_index("columns"), model_colour(model)
    better, sizes = 1 if metric.higher_is_better else -1, points.index.tolist()
    axis = f"{metric.name} ({'higher' if better > 0 else 'lower'} is better)"
    figure = new_figure(f"The {metric.label} against the number of columns", "Columns used", axis, legend=False)
    bar = points["value"][curve.best] - better * points["standard_error"][curve.best]
    figure.add_scatter(x=[sizes[0], sizes[-1]], y=[bar, bar], mode="lines", line=GUIDE, hoverinfo="skip")
    figure.add_scatter(
        x=sizes,
        y=points["value"].tolist(),
        error_y={"array": points["standard_error"].tolist(), "color": colour, "width": 0, "thickness": 1.2},
        mode="lines+markers",
        line=model_line(model),
        hovertemplate="%{y:.3f} with %{x:,} columns<extra></extra>",
    )
    ring = {"symbol": "circle-open", "size": 20, "color": colour, "line": {"width": 2}}
    figure.add_scatter(x=[curve.smallest], y=[points["value"][curve.smallest]], marker=ring, hoverinfo="skip")
    ticks = (
        sizes
        if len(sizes) <= 8
        else [size for size in sizes[:-1] if size in (1, 2, 3, 5, 10, 20, 50) and size < 0.75 * sizes[-1]] + sizes[-1:]
    )
    return figure.update_xaxes(type="log", tickvals=ticks, tickformat=",")
