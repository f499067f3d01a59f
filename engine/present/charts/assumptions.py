"""A picture for each assumption check."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.analysis.diagnostics.covariances import Covariances
from engine.analysis.diagnostics.linearity import BinnedLogOdds
from engine.analysis.diagnostics.stability import INFLATION, Margins
from engine.present.charts.style import (
    DASHED,
    MOST_BARS,
    Plot,
    error_bars,
    escape_plotly,
    label_axis,
    new_figure,
    solid,
)
from engine.present.palette import MOST_CLASSES, NEUTRAL, class_colour

_EXACT = 1e4
_LINE, _RELATED = "#1F7FC4", "#CC79A7"


def qq_chart(name: str, points: Mapping[int, tuple[np.ndarray, np.ndarray]], classes: Sequence[str]) -> Plot:
    figure = new_figure(f"Q-Q plot of {name} by class", "Expected under a bell curve", name, 300)
    reach = max((float(expected[-1]) for expected, _ in points.values()), default=1)
    figure.line([-reach, reach], [-reach, reach], DASHED)
    hover = "%{y:.2f} standard deviations; a bell curve gives %{x:.2f}"
    for k, (expected, observed) in points.items():
        figure.class_markers(expected, observed, k, classes[k], hover, size=5, opacity=0.8)
    return figure


def spread_ratio_chart(found: Covariances, classes: Sequence[str]) -> Plot:
    """The columns whose spreads differ most, each class's against the shared one."""
    ratios = np.sqrt(np.einsum("kii->ki", found.covariances) / np.diag(found.pooled))
    shown = np.argsort(-np.ptp(ratios, axis=0), kind="stable")[:MOST_BARS]
    alt, height = "Each class's standard deviation as a multiple of the shared one", max(300, 80 + 24 * len(shown))
    figure = new_figure(alt, "Standard deviation ÷ the shared one", height=height)
    figure.upright(1, DASHED)
    hover = "%{x:.2f} times the shared spread"
    for k, of_class in zip(found.classes, ratios, strict=True):
        figure.class_markers(of_class[shown], np.arange(len(shown)), k, classes[k], hover, size=11, opacity=1)
    figure.update_xaxes(range=[0, max(2, 1.1 * ratios.max())])
    return figure.rows([found.names[j] for j in shown], 22).update_yaxes(showgrid=True)


def ellipse_chart(found: Covariances, pair: tuple[int, int], classes: Sequence[str]) -> Plot:
    x, y = (found.names[j] for j in pair)
    figure, plane = new_figure(f"The shape of each class in {x} and {y}, centred", x, y, 300), np.ix_(pair, pair)
    for k, covariance in zip(found.classes, found.covariances, strict=True):
        figure.ellipse(np.zeros(2), covariance[plane], solid(class_colour(k)), escape_plotly(classes[k]), "name")
    figure.ellipse(np.zeros(2), found.pooled[plane], DASHED, "Shared", "name")
    return figure


def association_chart(names: Sequence[str], strength: np.ndarray, label: str) -> Plot:
    """The columns with the strongest ties, in the table's order."""
    shown = np.sort(np.argsort(-(strength - np.diag(np.diag(strength))).max(axis=0), kind="stable")[:MOST_BARS])
    labels, cells = [names[j] for j in shown], strength[np.ix_(shown, shown)]
    cells = np.where(np.tri(len(shown), k=-1), cells, np.nan)[1:, :-1]
    height = int(np.clip(130 + 36 * len(shown), 200, 560))
    figure = new_figure(f"How strongly each two columns are related inside {label}", height=height)
    figure.add_heatmap(
        z=cells.round(3).tolist(),
        text=[["" if np.isnan(value) else f"{value:z.2f}" for value in row] for row in cells],
        customdata=[
            [f"{escape_plotly(row)} and {escape_plotly(column)}" for column in labels[:-1]] for row in labels[1:]
        ],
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
    figure.update_xaxes(label_axis(labels[:-1], 22), showgrid=False)
    return figure.rows(labels[1:], 22)


def linearity_chart(name: str, bend: BinnedLogOdds) -> Plot:
    figure = new_figure(f"The log-odds along {name}, against a straight line", name, "Adds to the log-odds", 300)
    figure.line(bend.x, bend.line, solid(_LINE), "Straight line", "name")
    hover, margins = "%{y:.2f} near %{x:,.4~r}<extra></extra>", error_bars(bend.margin, bend.margin, NEUTRAL)
    figure.markers(bend.x, bend.observed, {"color": NEUTRAL, "size": 8}, "The rows", hover, error_y=margins)
    return figure


def vif_chart(factors: Mapping[str, float]) -> Plot:
    names = list(factors)[:MOST_BARS]
    values = np.minimum([factors[name] for name in names], _EXACT)
    axis = "Variance inflation factor"
    figure = new_figure(f"{axis} of each column", axis, height=100 + 26 * len(names))
    colours = [class_colour(1) if value >= INFLATION else NEUTRAL for value in values]
    texts = [f"{value:,.1f}" if value < _EXACT else f"over {_EXACT:,.0f}" for value in values]
    figure.bars(values, colours, "text", text=texts, textposition="outside", cliponaxis=False)
    figure.across_rows(INFLATION, len(names), DASHED)
    figure.update_xaxes(type="log", dtick=1, range=[-0.1, np.log10(max(values.max(), INFLATION)) * 1.25])
    return figure.rows(names, 26)


def margins_chart(margins: Margins, classes: Sequence[str]) -> Plot:
    alt = "How far each row lies on its own side of logistic regression's boundary"
    figure = new_figure(alt, "Log-odds in favour of the row's own class", "Share of class", 300)
    for k, label in enumerate(classes[:MOST_CLASSES]):
        figure.histogram(margins.edges, margins.shares[k], k, label, "%{y:.1%} near %{x:.1f}")
    figure.upright(0, DASHED)
    return figure.update_yaxes(tickformat=".0%", rangemode="tozero")
