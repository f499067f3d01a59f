"""What the models learned: odds ratios, the fall of the loss, LDA's projection and naive Bayes's densities."""

from collections.abc import Sequence
from textwrap import wrap

import numpy as np
import pandas as pd

from engine.analysis.learned.gaussians import Projection
from engine.analysis.learned.naive import FittedDensity
from engine.present.charts.assumptions import GUIDE, MOST_BARS
from engine.present.charts.distributions import MOST_CLASSES, add_histogram
from engine.present.charts.style import (
    Figure,
    class_colour,
    class_marker,
    compact,
    label_axis,
    literal,
    model_colour,
    model_line,
    new_figure,
)

_FARTHEST = 1e6
_LABEL_WIDTH = 28


def wrapped_label(text: str) -> str:
    lines = wrap(text.replace("_", "_ "), _LABEL_WIDTH)  # so that a line may end after an underscore
    return "<br>".join(literal(line.replace("_ ", "_")) for line in lines)


def interval_chart(alt: str, axis: str, labels: Sequence[str], ends: pd.DataFrame, none: float, model: str) -> Figure:
    """A forest plot of each row's value, lower end and upper end. A long label wraps, and is never cut."""
    middle, low, high = ends.to_numpy(float).T
    wrapped = [wrapped_label(label) for label in labels]
    height = 90 + len(labels) * max(26, 25 + 15 * max(label.count("<br>") for label in wrapped))
    figure, colour = new_figure(alt, axis, height=height, legend=False), model_colour(model)
    figure.add_scatter(
        x=middle.tolist(),
        y=list(range(len(labels))),
        error_x={"array": (high - middle).tolist(), "arrayminus": (middle - low).tolist(), "color": colour, "width": 0},
        mode="markers",
        marker={"color": colour, "size": 10},
        customdata=[literal(label, len(label)) for label in labels],
        hovertemplate="%{customdata}: %{x:,.3~r}<extra></extra>",
    )
    figure.add_scatter(x=[none, none], y=[-0.5, len(labels) - 0.5], mode="lines", line=GUIDE, hoverinfo="skip")
    ticks = label_axis(labels) | {"ticktext": wrapped}
    return figure.update_yaxes(**ticks, range=[len(labels) - 0.5, -0.5], showgrid=False)


def odds_ratio_chart(table: pd.DataFrame, model: str) -> Figure:
    ends = table[["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]].clip(1 / _FARTHEST, _FARTHEST)
    labels = [
        f"{term} ({per})" if per[0] in "+×" else term for term, per in zip(table["term"], table["per"], strict=True)
    ]
    figure = interval_chart("Odds ratios with their intervals", "Odds ratio (1 is no effect)", labels, ends, 1, model)
    return figure.update_xaxes(type="log", tickformat=",.3~r", minorloglabels="complete")


def loss_chart(losses: np.ndarray, model: str) -> Figure:
    figure = new_figure("Log loss after each step of the fit", "Step of the fit", "Log loss", 260, legend=False)
    figure.add_scatter(
        x=list(range(len(losses))),
        y=losses.tolist(),
        mode="lines+markers",
        line=model_line(model),
        hovertemplate="%{y:.6f} after step %{x}<extra></extra>",
    )
    return figure.update_xaxes(dtick=1 + len(losses) // 10)


def projection_chart(found: Projection, classes: Sequence[str]) -> Figure:
    """With one axis, the classes lie in strips one above the other."""
    titles = [f"Axis {n}: {share:.2%} of the separation" for n, share in enumerate(found.shares[:2], 1)]
    figure = new_figure("The rows on LDA's axes", titles[0], "".join(titles[1:]), 340, legend=False)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(found.truth))
    heights = found.points[1] if len(titles) > 1 else found.truth + jitter
    for k in np.unique(found.truth).tolist():
        figure.add_scatter(
            x=compact(found.points[0, found.truth == k]),
            y=compact(heights[found.truth == k]),
            mode="markers",
            name=literal(classes[k]),
            marker={"color": class_colour(k), "symbol": class_marker(k), "size": 5, "opacity": 0.7},
            hovertemplate="%{x:.2f} on axis 1",
        )
    return figure if len(titles) > 1 else figure.update_yaxes(**label_axis(classes[:MOST_CLASSES]), showgrid=False)


def loading_chart(found: Projection, model: str) -> Figure:
    loadings = found.loadings.iloc[:, :2]
    shown = loadings.iloc[np.argsort(-np.abs(loadings.to_numpy()) @ found.shares[:2], kind="stable")[:MOST_BARS]]
    figure = new_figure(
        "Each column's correlation with LDA's axes",
        "Loading (correlation with the axis)",
        height=340,
        legend=shown.shape[1] > 1,
    )
    for (axis, values), colour in zip(shown.items(), (model_colour(model), GUIDE["color"]), strict=False):
        bars = {"x": values.tolist(), "y": list(range(len(shown))), "orientation": "h"}
        figure.add_bar(**bars, name=axis, marker_color=colour, hovertemplate="%{x:.2f}")
    figure.update_xaxes(range=[-1, 1], zeroline=True)
    return figure.update_yaxes(**label_axis(list(shown.index), 22), autorange="reversed", showgrid=False)


def density_chart(fitted: FittedDensity, classes: Sequence[str], present: Sequence[int]) -> Figure:
    y = "Share of class" if fitted.discrete else "Density"
    figure = new_figure(f"Naive Bayes's densities for {fitted.name}", fitted.name, y, 240, legend=False)
    for k in present[:MOST_CLASSES]:
        name, heights, colour = literal(classes[k]), compact(np.exp(fitted.log_density[k])), class_colour(k)
        if fitted.edges is None or fitted.seen is None:
            figure.add_bar(x=compact(fitted.x), y=heights, name=name, marker_color=colour, hovertemplate="%{y:.1%}")
            continue
        add_histogram(figure, fitted.edges, fitted.seen[k], k, classes[k], "Rows: %{y:.3~r}")
        figure.add_scatter(
            x=compact(fitted.x),
            y=heights,
            mode="lines+markers" if fitted.discrete else "lines",
            name=name,
            line={"color": colour, "width": 2.4},
            hovertemplate="%{y:.3~r} at %{x:,.4~r}",
        )
    if fitted.levels:
        figure.update_xaxes(**label_axis(fitted.levels))
    return figure.update_yaxes(rangemode="tozero", tickformat=".0%" if fitted.discrete else ".2~r")
