"""A picture for each assumption check."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.analysis.diagnostics.covariances import Covariances
from engine.analysis.diagnostics.linearity import Bend
from engine.analysis.diagnostics.stability import INFLATION, Margins
from engine.present.charts.distributions import MOST_CLASSES, add_histogram
from engine.present.charts.style import (
    NEUTRAL,
    Figure,
    class_colour,
    class_marker,
    compact,
    label_axis,
    literal,
    new_figure,
)

MOST_BARS = 15
GUIDE = {"color": NEUTRAL, "width": 1.5, "dash": "dash"}
# The squared radius of the ellipse that holds 95% of a two-dimensional Gaussian.
_RADIUS_SQUARED = -2 * np.log(0.05)
_EXACT = 1e4
_LINE, _RELATED = "#1F7FC4", "#CC79A7"


def qq_chart(name: str, points: Mapping[int, tuple[np.ndarray, np.ndarray]], classes: Sequence[str]) -> Figure:
    figure = new_figure(f"Q-Q plot of {name} by class", "Expected under a bell curve", name, 300, legend=False)
    reach = max((float(expected[-1]) for expected, _ in points.values()), default=1)
    figure.add_scatter(x=[-reach, reach], y=[-reach, reach], mode="lines", line=GUIDE, hoverinfo="skip")
    for k, (expected, seen) in points.items():
        figure.add_scatter(
            x=compact(expected),
            y=compact(seen),
            mode="markers",
            name=literal(classes[k]),
            marker={"color": class_colour(k), "symbol": class_marker(k), "size": 5, "opacity": 0.8},
            hovertemplate="%{y:.2f} standard deviations; a bell curve gives %{x:.2f}",
        )
    return figure


def spread_ratio_chart(found: Covariances, classes: Sequence[str]) -> Figure:
    """The columns whose spreads differ most, each class's against the shared one."""
    ratios = np.sqrt(np.einsum("kii->ki", found.covariances) / np.diag(found.pooled))
    shown = np.argsort(-np.ptp(ratios, axis=0), kind="stable")[:MOST_BARS]
    alt, height = "Each class's standard deviation as a multiple of the shared one", max(300, 80 + 24 * len(shown))
    figure = new_figure(alt, "Standard deviation ÷ the shared one", height=height, legend=False)
    figure.add_vline(1, line=GUIDE)
    for k, own in zip(found.classes, ratios, strict=True):
        figure.add_scatter(
            x=own[shown].tolist(),
            y=list(range(len(shown))),
            mode="markers",
            name=literal(classes[k]),
            marker={"color": class_colour(k), "symbol": class_marker(k), "size": 11},
            hovertemplate="%{x:.2f} times the shared spread",
        )
    figure.update_xaxes(range=[0, max(2, 1.1 * ratios.max())])
    return figure.update_yaxes(**label_axis([found.names[j] for j in shown], 22), range=[len(shown) - 0.5, -0.5])


def ellipse_chart(found: Covariances, pair: tuple[int, int], classes: Sequence[str]) -> Figure:
    x, y = (found.names[j] for j in pair)
    figure = new_figure(f"The shape of each class in {x} and {y}, centred", x, y, 300, legend=False)
    angles = np.linspace(0, 2 * np.pi, 61)
    lines = [(literal(classes[k]), {"color": class_colour(k), "width": 2.2}) for k in found.classes]
    for covariance, (name, line) in zip([*found.covariances, found.pooled], [*lines, ("Shared", GUIDE)], strict=True):
        across, up = np.sqrt(_RADIUS_SQUARED * np.diag(covariance)[list(pair)])
        tilt = np.arccos(np.clip(_RADIUS_SQUARED * covariance[pair] / across / up, -1, 1))
        points = {"x": compact(across * np.cos(angles)), "y": compact(up * np.cos(angles - tilt))}
        figure.add_scatter(**points, mode="lines", name=name, line=line, hoverinfo="name")
    return figure


def association_chart(names: Sequence[str], strength: np.ndarray, label: str) -> Figure:
    """The columns with the strongest ties, in the table's order."""
    shown = np.sort(np.argsort(-(strength - np.diag(np.diag(strength))).max(axis=0), kind="stable")[:MOST_BARS])
    labels, cells = [names[j] for j in shown], strength[np.ix_(shown, shown)]
    cells = np.where(np.tri(len(shown), k=-1), cells, np.nan)[1:, :-1]
    height = int(np.clip(130 + 36 * len(shown), 200, 560))
    figure = new_figure(f"How strongly each two columns are related inside {label}", height=height, legend=False)
    figure.add_heatmap(
        z=[[None if np.isnan(value) else round(float(value), 3) for value in row] for row in cells],
        text=[["" if np.isnan(value) else f"{value:.2f}" for value in row] for row in cells],
        customdata=[[f"{literal(row)} and {literal(column)}" for column in labels[:-1]] for row in labels[1:]],
        zmin=0,
        zmax=1,
        colorscale=[[0, "#F8F1F5"], [1, _RELATED]],  # opaque, so that one ink reads on both themes
        showscale=False,
        texttemplate="%{text}",
        textfont={"color": "#1D2330"},
        hovertemplate="%{customdata}: %{text}<extra></extra>",
        hoverongaps=False,
        xgap=2,
        ygap=2,
    )
    figure.update_xaxes(**label_axis(labels[:-1], 22), showgrid=False, autotickangles=[0, -45, -90])
    return figure.update_yaxes(**label_axis(labels[1:], 22), showgrid=False, autorange="reversed")


def bend_chart(name: str, bend: Bend) -> Figure:
    figure = new_figure(
        f"The log-odds along {name}, against a straight line", name, "Adds to the log-odds", 300, legend=False
    )
    x, line = compact(bend.x), {"color": _LINE, "width": 2.2}
    figure.add_scatter(x=x, y=compact(bend.line), mode="lines", name="Straight line", line=line, hoverinfo="name")
    figure.add_scatter(
        x=x,
        y=compact(bend.seen),
        error_y={"array": compact(bend.margin), "color": NEUTRAL, "thickness": 1.2, "width": 0},
        mode="markers",
        name="The rows",
        marker={"color": NEUTRAL, "size": 8},
        hovertemplate="%{y:.2f} near %{x:,.4~r}<extra></extra>",
    )
    return figure


def inflation_chart(factors: Mapping[str, float]) -> Figure:
    names = list(factors)[:MOST_BARS]
    values = np.minimum([factors[name] for name in names], _EXACT)
    axis = "Variance inflation factor"
    figure = new_figure(f"{axis} of each column", axis, height=100 + 26 * len(names), legend=False)
    figure.add_bar(
        x=values.tolist(),
        y=list(range(len(names))),
        orientation="h",
        marker_color=[class_colour(1) if value >= INFLATION else NEUTRAL for value in values],
        text=[f"{value:,.1f}" if value < _EXACT else f"over {_EXACT:,.0f}" for value in values],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="text",
    )
    figure.add_scatter(x=[INFLATION] * 2, y=[-0.5, len(names) - 0.5], mode="lines", line=GUIDE, hoverinfo="skip")
    figure.update_xaxes(type="log", dtick=1, range=[-0.1, np.log10(max(values.max(), INFLATION)) * 1.25])
    return figure.update_yaxes(**label_axis(names, 26), autorange="reversed", showgrid=False)


def overlap_chart(margins: Margins, classes: Sequence[str]) -> Figure:
    alt = "How far each row lies on its own side of logistic regression's boundary"
    figure = new_figure(alt, "Log-odds in favour of the row's own class", "Share of class", 300, legend=False)
    for k, label in enumerate(classes[:MOST_CLASSES]):
        add_histogram(figure, margins.edges, margins.shares[k], k, label, "%{y:.1%} near %{x:.1f}")
    figure.add_vline(0, line=GUIDE)
    return figure.update_yaxes(tickformat=".0%", rangemode="tozero")
