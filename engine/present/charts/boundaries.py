"""Decision boundaries in one and two dimensions. A `cut` is a threshold as log-odds."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from engine.analysis.boundaries import Picture, boundary_lines, boundary_points, leads
from engine.models.classifier import softmax
from engine.present.charts.distributions import MOST_CLASSES, add_histogram
from engine.present.charts.style import (
    NEUTRAL,
    Figure,
    class_colour,
    class_marker,
    compact,
    faded,
    literal,
    model_colour,
    model_line,
    new_figure,
    new_panel,
)
from engine.settings import MODEL_NAMES

_SHADES = 16
# The radius, in standard deviations, of the ellipse that holds 95% of a two-dimensional Gaussian.
_RADIUS = float(np.sqrt(-2 * np.log(0.05)))


def cut_points(picture: Picture, model: str, positive: int, cut: float) -> np.ndarray:
    return boundary_points(lambda x: leads(picture.along[model](x), positive, cut), picture.grid[0])


def line_chart(picture: Picture, model: str, positive: int, cut: float) -> Figure:
    """Histograms and fitted densities above, the posterior below, and each boundary point through both."""
    figure = new_panel(model, f"classes and boundary along {picture.axes[0]}", picture.axes[0], "Prior × density", 400)
    ticks, (edges, heights), binary = compact(picture.grid[0]), picture.histogram, len(picture.classes) == 2
    for k, label in enumerate(picture.classes[:MOST_CLASSES]):
        add_histogram(figure, edges, heights[k], k, label, "Rows near %{x:,.4~r}")
        curve = {"x": ticks, "mode": "lines", "name": literal(label), "line": {"color": class_colour(k), "width": 2}}
        if model in picture.densities:
            figure.add_scatter(y=compact(picture.densities[model][k]), hovertemplate="Fitted density", **curve)
        if k == positive or not binary:
            posterior = compact(np.exp(picture.posteriors[model][k]))
            figure.add_scatter(y=posterior, yaxis="y2", hovertemplate="%{y:.1%} at %{x:,.4~r}", **curve)
    if binary:
        line = {"color": NEUTRAL, "width": 1, "dash": "dot"}
        figure.add_scatter(x=ticks[[0, -1]], y=[expit(cut)] * 2, yaxis="y2", mode="lines", line=line, name="Threshold")
    for point in cut_points(picture, model, positive, cut):
        if ticks[0] <= point <= ticks[-1]:
            line = {"color": model_colour(model), "width": 2}
            figure.add_shape(type="line", x0=point, x1=point, y0=0, y1=1, yref="paper", line=line)
    top = 1.08 * min(max([heights.max(), *(d.max() for d in picture.densities.values())]), 3 * heights.max())
    return figure.update_layout(
        xaxis={**_axis(picture.grid[0], picture.logarithmic[0]), "anchor": "y2"},
        yaxis={"domain": [0.44, 1], "range": [0, top], "showticklabels": False, "showgrid": False},
        yaxis2={"domain": [0, 0.38], "range": [-0.04, 1.04], "tickformat": ".0%", "tickvals": [0, 0.5, 1]}
        | {"title": {"text": "Probability", "standoff": 8}, "automargin": True, "zeroline": False},
    )


def plane_chart(picture: Picture, model: str, positive: int, cut: float) -> Figure:
    """Regions shaded by how sure the model is, its boundary and ellipses, and the rows with its mistakes ringed."""
    figure = new_panel(
        model, f"decision regions over {' and '.join(picture.axes)}", picture.axes[0], picture.axes[1], height=400
    )
    scores = leads(picture.posteriors[model], positive, cut)
    add_regions(figure, picture.grid, scores)
    for k, (mean, covariance) in enumerate(picture.gaussians.get(model, [])[:MOST_CLASSES]):
        add_ellipse(figure, mean, covariance, k)
    add_points(figure, picture.points, picture.truth, picture.classes)
    wrong = leads(picture.point_posteriors[model], positive, cut).argmax(axis=0) != picture.truth
    x, y = map(compact, picture.points[:, wrong])
    marker = {"symbol": "circle-open", "size": 11, "color": NEUTRAL, "line": {"width": 1.2}}
    figure.add_scatter(x=x, y=y, mode="markers", marker=marker, name="Mistakes", hoverinfo="skip")
    add_boundary(figure, picture.grid, scores, "Boundary", {"color": model_colour(model), "width": 3})
    return fit_to_grid(figure, picture.grid, picture.logarithmic)


def overlay_chart(picture: Picture, positive: int, cuts: Mapping[str, float]) -> Figure:
    figure = new_figure("The models' boundaries overlaid", picture.axes[0], picture.axes[1], height=480)
    add_points(figure, picture.points, picture.truth, picture.classes, opacity=0.45)
    for model, posterior in picture.posteriors.items():
        add_boundary(
            figure, picture.grid, leads(posterior, positive, cuts[model]), MODEL_NAMES[model], model_line(model, 3)
        )
    return fit_to_grid(figure, picture.grid, picture.logarithmic)


def add_regions(figure: Figure, grid: Sequence[np.ndarray], scores: np.ndarray) -> None:
    """One heat map holds every class: a cell's value is its class's band of the colour scale, plus its shade."""
    classes = len(scores)
    ordered = np.sort(softmax(scores), axis=0)
    cells = scores.argmax(axis=0) * _SHADES + np.rint((ordered[-1] - ordered[-2]) * (_SHADES - 1))
    top = classes * _SHADES - 1
    scale = [
        [(k * _SHADES + shade) / top, faded(class_colour(k), opacity)]
        for k in range(classes)
        for shade, opacity in ((0, 0.02), (_SHADES - 1, 0.24))
    ]
    (x, y), kind = grid, np.uint8 if top < 256 else np.uint16
    place = {"x": compact(x), "y": compact(y)}
    figure.add_heatmap(
        z=cells.astype(kind), zmin=0, zmax=top, colorscale=scale, showscale=False, hoverinfo="skip", **place
    )


def add_ellipse(figure: Figure, mean: np.ndarray, covariance: np.ndarray, k: int) -> None:
    angles, spread = np.linspace(0, 2 * np.pi, 61), np.sqrt(np.diag(covariance))
    lag = np.arccos(np.clip(covariance[0, 1] / spread.prod(), -1, 1))
    x, y = mean[:, None] + _RADIUS * spread[:, None] * np.cos([angles, angles - lag])
    line = {"color": class_colour(k), "width": 1.5, "dash": "dot"}
    figure.add_scatter(x=compact(x), y=compact(y), mode="lines", line=line, name="Ellipse", hoverinfo="skip")


def add_points(
    figure: Figure, points: np.ndarray, truth: np.ndarray, classes: Sequence[str], opacity: float = 0.8
) -> None:
    for k in np.argsort(-np.bincount(truth, minlength=len(classes)), kind="stable").tolist():  # rare classes on top
        x, y = map(compact, points[:, truth == k])
        marker = {"color": class_colour(k), "symbol": class_marker(k), "size": 5.5, "opacity": opacity}
        hover = "%{x:,.4~r}, %{y:,.4~r}"
        figure.add_scatter(
            x=x, y=y, mode="markers", marker=marker, name=literal(classes[k]), hovertemplate=hover, showlegend=False
        )


def add_boundary(figure: Figure, grid: Sequence[np.ndarray], scores: np.ndarray, name: str, line: dict) -> None:
    x, y = map(compact, boundary_lines(grid[0], grid[1], scores).T)
    figure.add_scatter(x=x, y=y, mode="lines", line=line, name=name, hoverinfo="name")


def _axis(ticks: np.ndarray, logarithmic: bool) -> dict[str, object]:
    if logarithmic:
        return {
            "type": "log",
            "range": np.log10(ticks[[0, -1]]),
            "exponentformat": "none",
            "minorloglabels": "complete",
        }
    return {"range": ticks[[0, -1]]}


def fit_to_grid(figure: Figure, grid: Sequence[np.ndarray], logarithmic: Sequence[bool] = (False, False)) -> Figure:
    figure.update_xaxes(_axis(grid[0], logarithmic[0]), showgrid=False)
    return figure.update_yaxes(_axis(grid[1], logarithmic[1]), showgrid=False)
