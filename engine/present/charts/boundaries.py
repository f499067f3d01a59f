"""Decision boundaries in one and two dimensions. A `cut` is a threshold as log-odds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from engine.analysis.boundaries import Picture, boundary_lines, boundary_points, decision_scores, within_grid
from engine.models.classifier import softmax
from engine.present.charts.style import (
    DOTTED,
    Plot,
    Style,
    escape_plotly,
    log_axis,
    model_line,
    new_figure,
    new_panel,
    solid,
)
from engine.present.palette import MOST_CLASSES, NEUTRAL, class_colour, faded, model_colour
from engine.settings import MODEL_NAMES

_SHADES = 16


def cut_points(picture: Picture, model: str, positive: int, cut: float) -> np.ndarray:
    return boundary_points(lambda x: decision_scores(picture.along[model](x), positive, cut), picture.grid[0])


def line_chart(picture: Picture, model: str, positive: int, cut: float) -> Plot:
    """Histograms and fitted densities above, the posterior and the rows below, and each boundary through both."""
    figure = new_panel(model, f"classes and boundary along {picture.axes[0]}", picture.axes[0], "Prior × density", 400)
    ticks, (edges, heights), binary = picture.grid[0], picture.histogram, len(picture.classes) == 2
    for k, label in enumerate(picture.classes[:MOST_CLASSES]):
        figure.histogram(edges, heights[k], k, label, "Rows near %{x:,.4~r}")
        style, name = solid(class_colour(k), 2), escape_plotly(label)
        if model in picture.densities:
            figure.line(ticks, picture.densities[model][k], style, name, "Fitted density")
        if k == positive or not binary:
            figure.line(ticks, np.exp(picture.posteriors[model][k]), style, name, "%{y:.1%} at %{x:,.4~r}", yaxis="y2")
    levels = picture.truth == positive if binary else picture.truth / (len(picture.classes) - 1)
    heights_of_rows = 0.1 + 0.8 * levels + np.random.default_rng(0).uniform(-0.08, 0.08, len(levels))
    points = np.vstack([within_grid(picture.points, picture.grid), heights_of_rows])
    hover = "%{customdata[0]:,.4~r}"
    add_points(figure, points, picture.truth, picture.classes, 0.5, picture.points, hover, yaxis="y2")
    _ring_mistakes(figure, points[:, mistakes(picture, model, positive, cut)], yaxis="y2")
    if binary:
        figure.line(ticks[[0, -1]], [expit(cut)] * 2, DOTTED, "Threshold", "y+name", yaxis="y2")
    for point in cut_points(picture, model, positive, cut):
        if ticks[0] <= point <= ticks[-1]:
            figure.upright(point, solid(model_colour(model), 2))
    top = 1.08 * min(max([heights.max(), *(d.max() for d in picture.densities.values())]), 3 * heights.max())
    _add_subgroups(figure, picture, model, 0.9 * top)
    return figure.update_layout(
        xaxis={**_axis(ticks, picture.logarithmic[0]), "anchor": "y2"},
        yaxis={"domain": [0.44, 1], "range": [0, top], "showticklabels": False, "showgrid": False},
        yaxis2={"domain": [0, 0.38], "range": [-0.04, 1.04], "tickformat": ".0%", "tickvals": [0, 0.5, 1]}
        | {"title": {"text": "Probability", "standoff": 8}, "automargin": True, "zeroline": False},
    )


def plane_chart(picture: Picture, model: str, positive: int, cut: float) -> Plot:
    """Regions shaded by how sure the model is, its boundary and ellipses, and the rows with its mistakes ringed."""
    across, up = picture.axes
    figure = new_panel(model, f"decision regions over {across} and {up}", across, up, 400)
    scores = decision_scores(picture.posteriors[model], positive, cut)
    add_regions(figure, picture.grid, scores)
    for k, (mean, covariance) in enumerate(picture.gaussians.get(model, [])[:MOST_CLASSES]):
        figure.ellipse(mean, covariance, solid(class_colour(k), 1.5) | {"dash": "dot"}, "Ellipse")
    points = within_grid(picture.points, picture.grid)
    add_points(figure, points, picture.truth, picture.classes, 0.8, picture.points)
    _ring_mistakes(figure, points[:, mistakes(picture, model, positive, cut)])
    x, y = boundary_lines(picture.grid[0], picture.grid[1], scores).T
    figure.line(x, y, solid(model_colour(model), 3), "Boundary", "name")
    _add_subgroups(figure, picture, model)
    return fit_to_grid(figure, picture.grid, picture.logarithmic)


def _add_subgroups(figure: Plot, picture: Picture, model: str, height: float = 0.0) -> None:
    """Each one's ellipse, and its number at its centre. With one axis, the number stands at this height."""
    subgroups = picture.subgroups.get(model, [])
    for subgroup, outline in subgroups if len(picture.axes) == 2 else ():
        figure.line(outline[0, 1:], outline[1, 1:], solid(class_colour(subgroup.k), 1.5) | {"dash": "dot"}, "Subgroup")
    for subgroup, outline in subgroups:
        x, y = [*within_grid(outline[:, :1], picture.grid), [height]][:2]
        name = f"Subgroup {subgroup.number} of {escape_plotly(picture.classes[subgroup.k])}"
        hover = "<br>".join([name, *map(escape_plotly, subgroup.traits)])
        badge = {"size": 19, "color": "white", "line": solid(class_colour(subgroup.k), 2.5)}
        label = {"text": [str(subgroup.number)], "textfont": {"color": "#222", "size": 11}, "hovertext": [hover]}
        figure.trace(
            "scatter", "text", x=x, y=y, mode="markers+text", marker=badge, name=name, cliponaxis=False, **label
        )


def overlay_chart(picture: Picture, positive: int, cuts: Mapping[str, float]) -> Plot:
    figure = new_figure("The models' boundaries overlaid", picture.axes[0], picture.axes[1], 480, legend=True)
    add_points(figure, within_grid(picture.points, picture.grid), picture.truth, picture.classes, 0.45, picture.points)
    for model, posterior in picture.posteriors.items():
        x, y = boundary_lines(picture.grid[0], picture.grid[1], decision_scores(posterior, positive, cuts[model])).T
        figure.line(x, y, model_line(model, 3), MODEL_NAMES[model], "name")
    return fit_to_grid(figure, picture.grid, picture.logarithmic)


def add_regions(figure: Plot, grid: Sequence[np.ndarray], scores: np.ndarray) -> None:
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
    z = cells.astype(np.min_scalar_type(top))
    figure.trace("heatmap", x=grid[0], y=grid[1], z=z, zmin=0, zmax=top, colorscale=scale, showscale=False)


def add_points(
    figure: Plot,
    points: np.ndarray,
    truth: np.ndarray,
    classes: Sequence[str],
    opacity: float,
    values: np.ndarray | None = None,
    hover: str = "%{customdata[0]:,.4~r}, %{customdata[1]:,.4~r}",
    **more: Any,
) -> None:
    """The hover gives a row's `values`, which differ from its place if it was moved to the edge."""
    for k in np.argsort(-np.bincount(truth, minlength=len(classes)), kind="stable").tolist():  # rare classes on top
        (x, y), shown = points[:, truth == k], (points if values is None else values)[:, truth == k].T
        figure.class_markers(
            x, y, k, classes[k], hover, 5.5, opacity, customdata=shown, cliponaxis=values is None, **more
        )


def mistakes(picture: Picture, model: str, positive: int, cut: float) -> np.ndarray:
    """Which of the drawn rows validation got wrong."""
    return decision_scores(picture.point_posteriors[model], positive, cut).argmax(axis=0) != picture.truth


def _ring_mistakes(figure: Plot, points: np.ndarray, **more: Any) -> None:
    ring = {"symbol": "circle-open", "size": 11, "color": NEUTRAL, "line_width": 1.2}
    figure.markers(points[0], points[1], ring, "Mistakes", cliponaxis=False, **more)


def _axis(ticks: np.ndarray, logarithmic: bool) -> Style:
    ends = ticks[[0, -1]]
    return log_axis(ends) | {"range": np.log10(ends)} if logarithmic else {"range": ends}


def fit_to_grid(figure: Plot, grid: Sequence[np.ndarray], logarithmic: Sequence[bool] = (False, False)) -> Plot:
    figure.update_xaxes(_axis(grid[0], logarithmic[0]), showgrid=False)
    return figure.update_yaxes(_axis(grid[1], logarithmic[1]), showgrid=False)
