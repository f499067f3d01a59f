"""What the models learned: odds ratios, importance, LDA's projection, and naive Bayes's densities and sum."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.analysis.inspection.gaussians import Projection
from engine.analysis.inspection.naive import FittedDensity, LogOddsTerms
from engine.present.charts.style import (
    DASHED,
    MOST_BARS,
    Plot,
    Style,
    error_bars,
    escape_plotly,
    label_axis,
    model_line,
    new_figure,
    solid,
    wrapped_label,
)
from engine.present.palette import MOST_CLASSES, NEUTRAL, class_colour, model_colour

_FARTHEST_RATIO, _FARTHEST_LOG_ODDS = 1e6, 12


def _rows_figure(alt: str, axis: str, labels: Sequence[str]) -> Plot:
    """A long label wraps, and is never cut."""
    height = 90 + len(labels) * max(26, 25 + 15 * max(wrapped_label(label).count("<br>") for label in labels))
    return new_figure(alt, axis, height=height).rows(labels)


def _intervals(
    figure: Plot, ends: pd.DataFrame, places: np.ndarray, labels: Sequence[str], marker: Style, name: str | None = None
) -> None:
    """Each row's value, lower end and upper end."""
    middle, low, high = ends.to_numpy(float).T
    figure.markers(
        middle.tolist(),  # exactly, since the bars are measured from it and may reach a millionth of it
        places,
        marker,
        name,
        hover=f"%{{customdata}}: %{{x:,.3~r}}<extra>{name or ''}</extra>",
        customdata=[escape_plotly(label, len(label)) for label in labels],
        error_x=error_bars(middle - low, high - middle, marker["color"]),
    )


def _forest_plot(alt: str, axis: str, labels: Sequence[str], ends: pd.DataFrame, none: float, model: str) -> Plot:
    figure = _rows_figure(alt, axis, labels)
    _intervals(figure, ends, np.arange(len(labels)), labels, {"color": model_colour(model), "size": 10})
    figure.across_rows(none, len(labels), DASHED)
    return figure


def odds_ratio_chart(rows: pd.DataFrame, labels: Sequence[str], model: str) -> Plot:
    """Rows of the table of odds ratios: each adjusted one, with the crude one above it, and the reference levels."""
    figure = _rows_figure("Odds ratios with their intervals", "Odds ratio (1 is no effect)", labels)
    has_crude = bool(rows["crude_odds_ratio"].notna().any())
    marks = {
        "adjusted": (0.15, {"color": model_colour(model), "size": 10}),
        "crude": (-0.2, {"color": NEUTRAL, "size": 8, "symbol": "circle-open"}),
    }
    for kind, (shift, marker) in marks.items():
        ends = rows[[f"{kind}_{name}" for name in ("odds_ratio", "lower", "upper")]].set_axis(range(len(rows)))
        ends = ends[ends.iloc[:, 0].notna()].clip(1 / _FARTHEST_RATIO, _FARTHEST_RATIO)
        if len(ends):
            named = [labels[place] for place in ends.index]
            _intervals(figure, ends, ends.index.to_numpy() + shift * has_crude, named, marker, kind.capitalize())
    if len(places := np.flatnonzero(rows["is_reference"])):
        figure.markers([1] * len(places), places, {"color": NEUTRAL, "size": 8, "symbol": "square"}, "Reference")
    figure.across_rows(1, len(labels), DASHED)
    figure.data[-1].showlegend = False
    figure.update_layout(showlegend=True, height=figure.layout.height + 30)
    return figure.update_xaxes(type="log", tickformat=",.3~r", minorloglabels="complete")


def importance_chart(columns: pd.DataFrame, model: str) -> Plot:
    alt, axis = "Each column's importance on held-out rows", "Rise in log loss when shuffled"
    figure = _forest_plot(alt, axis, list(columns.index), columns[["importance", "lower", "upper"]], 0, model)
    return figure.update_xaxes(exponentformat="none")


def loss_chart(losses: np.ndarray, model: str) -> Plot:
    figure = new_figure("Log loss after each step of the fit", "Step of the fit", "Log loss", 260)
    hover = "%{y:.6f} after step %{x}<extra></extra>"
    figure.line(np.arange(len(losses)), losses.tolist(), model_line(model), hover=hover, mode="lines+markers")
    return figure.update_xaxes(dtick=1 + len(losses) // 10)


def projection_chart(points: np.ndarray, truth: np.ndarray, classes: Sequence[str]) -> Plot:
    """With one axis, the classes lie in strips one above the other."""
    strips = len(points) == 1
    figure = new_figure("The rows on LDA's axes", "Discriminant 1", "" if strips else "Discriminant 2")
    heights = truth + np.random.default_rng(0).uniform(-0.3, 0.3, len(truth)) if strips else points[1]
    for k in np.unique(truth).tolist():
        x, y = points[0, truth == k], heights[truth == k]
        figure.class_markers(x, y, k, classes[k], "%{x:.2f} on discriminant 1", size=5, opacity=0.7)
    return figure.update_yaxes(label_axis(classes[:MOST_CLASSES]), showgrid=False) if strips else figure


def loading_chart(found: Projection, model: str) -> Plot:
    loadings, alt = found.loadings.iloc[:, :2], "Each column's correlation with LDA's axes"
    shown = loadings.iloc[np.argsort(-np.abs(loadings.to_numpy()) @ found.shares[:2], kind="stable")[:MOST_BARS]]
    figure = new_figure(alt, "Loading (correlation with the axis)", legend=shown.shape[1] > 1)
    for (axis, values), colour in zip(shown.items(), (model_colour(model), NEUTRAL), strict=False):
        figure.bars(values, colour, "%{x:.2f}", name=axis)
    return figure.rows(list(shown.index), 22).update_xaxes(range=[-1, 1], zeroline=True)


def density_chart(fitted: FittedDensity, classes: Sequence[str], present: Sequence[int]) -> Plot:
    y, mode = ("Share of class", "lines+markers") if fitted.discrete else ("Density", "lines")
    figure = new_figure(f"Naive Bayes's densities for {fitted.name}", fitted.name, y, 240)
    for k in present[:MOST_CLASSES]:
        name, heights, colour = escape_plotly(classes[k]), np.exp(fitted.log_density[k]), class_colour(k)
        if fitted.edges is None or fitted.histogram is None:
            figure.trace("bar", "%{y:.1%}", x=fitted.x, y=heights, name=name, marker_color=colour)
        else:
            figure.histogram(fitted.edges, fitted.histogram[k], k, classes[k], "Rows: %{y:.3~r}")
            figure.line(fitted.x, heights, solid(colour, 2.4), name, "%{y:.3~r} at %{x:,.4~r}", mode=mode)
    if fitted.levels:
        figure.update_xaxes(label_axis(fitted.levels))
    return figure.update_yaxes(rangemode="tozero", tickformat=".0%" if fitted.discrete else ".2~r")


def dependency_chart(links: Sequence[Mapping[str, Any]], model: str) -> Plot:
    """An indented tree: each column hangs from the one that it depends on, by a line as thick as the link is useful."""
    places: dict[str, tuple[int, int]] = {}

    def place(name: str, depth: int) -> None:
        places[name] = depth, len(places)
        for link in links:
            if link["on"] == name:
                place(link["column"], depth + 1)

    for root in dict.fromkeys(link["on"] for link in links):
        if all(link["column"] != root for link in links):
            place(root, 0)
    figure = new_figure("Which column depends on which, as a tree", height=30 + 30 * len(places))
    most, colour = max(link["gain"] for link in links), model_colour(model)
    for link in links:
        (left, top), (right, bottom) = places[link["on"]], places[link["column"]]
        figure.line([left, left], [top, bottom], solid(NEUTRAL, 1))
        figure.line([left, right], [bottom, bottom], solid(colour, 1.5 + 6 * link["gain"] / most))
    depths, lines = np.array([*places.values()]).T
    labels: dict[str, Any] = {
        "text": [f" {escape_plotly(name, 32)}" for name in places],
        "textposition": "middle right",
    }
    dots = {"color": colour, "size": 11}
    figure.trace("scatter", x=depths, y=lines, mode="markers+text", marker=dots, cliponaxis=False, **labels)
    hidden = {"visible": False, "fixedrange": True}
    across = hidden | {"range": [-0.4, max(2.6 * depths.max(), 12)]}
    return figure.update_layout(xaxis=across, yaxis=hidden | {"range": [len(places) - 0.5, -0.5]})


def waterfall_chart(steps: pd.Series, k: int, against: int, model: str) -> Plot:
    """One row's log-odds built up term by term. A bar takes the colour of the class that it favours."""
    figure = new_figure("One row's log-odds, term by term", "Log-odds", height=380)
    values, ends = [*steps, steps.sum()], np.append(steps.cumsum(), 0)
    colours = [NEUTRAL, *(class_colour(k if value > 0 else against) for value in values[1:-1]), model_colour(model)]
    texts = [f"{value:+z,.2f}" for value in values]
    level = {"textposition": "auto", "textangle": 0, "constraintext": "none", "cliponaxis": False}
    figure.bars(values, colours, "text", base=[0, *ends[:-2], 0], text=texts, **level)
    figure.update_xaxes(zeroline=True, range=[ends.min() - 0.25 * np.ptp(ends), ends.max() + 0.25 * np.ptp(ends)])
    return figure.rows([*steps.index, "Total"])


def sigmoid_chart(
    sums: LogOddsTerms, row: int, marks: Mapping[int, np.ndarray], k: int, classes: Sequence[str], model: str
) -> Plot:
    """`marks` are each class's log-odds: class k's along the top, and the other's below. Far ones lie at the edge."""
    reach = float(np.clip(np.abs(sums.odds).max(), 5, _FARTHEST_LOG_ODDS))
    x, odds = np.linspace(-reach, reach, 97), np.clip(sums.odds, -reach, reach)
    alt = "The sigmoid that turns log-odds into a probability"
    figure = new_figure(alt, "Log-odds", f"Probability of {classes[k]}", 380)
    figure.line(x, expit(x), solid(model_colour(model), 2.4), "Sigmoid")
    for other, values in marks.items():
        among = values.clip(-reach, reach)
        heights = np.full(len(among), 1.06 if other == k else -0.06)
        figure.class_markers(among, heights, other, classes[other], "name", size=6, opacity=0.45)
    figure.add_vline(sums.prior, line=DASHED, annotation={"text": sums.start, "font": {"color": NEUTRAL}, "y": 0.6})
    dot = {"color": model_colour(model), "size": 14, "line": solid("white", 2)}
    figure.markers([odds[row]], [expit(sums.odds[row])], dot, "This row", "%{y:.1%}")
    return figure.update_yaxes(tickformat=".0%", tickvals=[0, 0.25, 0.5, 0.75, 1])
