"""The Lab's pictures: fitted boundaries under the true one, and excess error against sample size."""

from collections.abc import Mapping

import numpy as np

from engine.lab.repeats import ExcessCurves, RefitSpread
from engine.lab.scene import Scene, scores_on
from engine.lab.simulation import axis_names
from engine.lab.trial import Outcome, Trial, mistakes_along
from engine.present.charts.boundaries import add_points, add_regions, fit_to_grid
from engine.present.charts.style import (
    NEUTRAL,
    Figure,
    class_colour,
    class_marker,
    compact,
    faded,
    model_colour,
    model_line,
    new_figure,
    new_panel,
)
from engine.settings import MODEL_NAMES

BAYES = "Bayes classifier"
BAYES_LINE = {"color": NEUTRAL, "width": 2.5, "dash": "6px,4px"}
# An excess error below this, in percentage points, is drawn at this value: a log axis has no zero.
LEAST_DRAWN = 1e-8


def axis_titles(scene: Scene) -> tuple[str, str]:
    x, y = axis_names(2)
    return x, y if scene.plane else "Prior × true density"


def model_chart(trial: Trial, model: str) -> Figure:
    """One model's regions, or in one dimension its kinds of error, with the true boundary on top of its own."""
    scene, outcome = trial.scene, trial.models[model]
    figure = new_panel(model, "its boundary and the true one", *axis_titles(scene), height=360 if scene.plane else 280)
    _add_verdicts(figure, scene, outcome)
    add_lines(figure, scene, outcome.boundary, MODEL_NAMES[model], {"color": model_colour(model), "width": 3})
    return add_truth(figure, scene)


def overlay_chart(trial: Trial) -> Figure:
    """In one dimension the shading is the Bayes classifier's own errors."""
    scene = trial.scene
    figure = new_figure("Every model's boundary and the true one", *axis_titles(scene), 460 if scene.plane else 340)
    if scene.plane:
        add_sample(figure, scene, 0.45)
    else:
        _add_verdicts(figure, scene, trial.bayes)
    for model, outcome in trial.models.items():
        add_lines(figure, scene, outcome.boundary, MODEL_NAMES[model], model_line(model, 2.5))
    return add_truth(figure, scene)


def spread_chart(scene: Scene, model: str, spread: RefitSpread) -> Figure:
    figure = new_panel(model, "its boundary on each redrawn sample", *axis_titles(scene), height=320)
    if not scene.plane:
        _add_densities(figure, scene)
    line = {"color": faded(model_colour(model), 0.45), "width": 1.2}
    add_lines(figure, scene, np.concatenate(spread.boundaries), MODEL_NAMES[model], line)
    return add_truth(figure, scene)


def excess_chart(curves: ExcessCurves) -> Figure:
    figure = new_figure("Excess error against sample size", "Training rows", "Excess error (percentage points)", 440)
    sizes = np.array(curves.sizes)
    for model in curves.excess:
        low, high, mean = (np.maximum(100 * share, LEAST_DRAWN) for share in (*curves.band(model), curves.mean(model)))
        name = MODEL_NAMES[model]
        figure.add_scatter(
            x=np.append(sizes, sizes[::-1]),
            y=np.append(low, high[::-1]),
            mode="none",
            fill="toself",
            fillcolor=faded(model_colour(model), 0.14),
            legendgroup=name,
            showlegend=False,
            hoverinfo="skip",
        )
        hover = "%{y:.3~r} points with %{x:,} rows"
        figure.add_scatter(x=sizes, y=mean, name=name, legendgroup=name, line=model_line(model), hovertemplate=hover)
    figure.update_xaxes(type="log", tickvals=sizes, tickformat=",")
    return figure.update_yaxes(log_axis(np.concatenate([trace.y for trace in figure.data])))


def log_axis(values: np.ndarray) -> dict[str, object]:
    """Ticks at 1, 2 and 5 written in full, or at each power of ten alone if there are many of those."""
    return {"type": "log", "tickformat": "~g", "dtick": 1 if values.max() > 1000 * values.min() else "D2"}


def add_sample(figure: Figure, scene: Scene, opacity: float = 0.8) -> None:
    """The rows. In one dimension they lie in a strip for each class, under the true densities."""
    if scene.plane:
        add_points(figure, scene.points, scene.truth, scene.population.classes, opacity)
        return
    _add_densities(figure, scene)
    for k, label in enumerate(scene.population.classes):
        x = scene.points[0, scene.truth == k]
        marker = {"color": class_colour(k), "symbol": class_marker(k), "size": 5.5, "opacity": opacity}
        y = np.full(len(x), -0.05 * (k + 1) * _peak(scene))
        figure.add_scatter(
            x=compact(x), y=compact(y), mode="markers", marker=marker, name=label, hoverinfo="x+name", showlegend=False
        )


def add_lines(figure: Figure, scene: Scene, boundary: np.ndarray, name: str, line: Mapping[str, object]) -> None:
    """A boundary as engine.lab.scene gives it. Cuts become upright lines."""
    if scene.plane:
        x, y = map(compact, boundary.T)
    else:
        x, y = np.repeat(boundary, 3), np.tile([*_heights(scene), np.nan], len(boundary))
    hover = {"hoverinfo": "name"} if scene.plane else {"hovertemplate": "Cuts at %{x:.3f}"}
    figure.add_scatter(x=x, y=y, mode="lines", line=line, name=name, **hover)


def add_truth(figure: Figure, scene: Scene) -> Figure:
    """Finish a picture: the true boundary goes over all else, and every picture gets the same window."""
    add_lines(figure, scene, scene.bayes, BAYES, BAYES_LINE)
    if scene.plane:
        return fit_to_grid(figure, scene.grid)
    return fit_to_grid(figure, (scene.grid[0], np.array(_heights(scene)))).update_yaxes(showticklabels=False)


def _add_verdicts(figure: Figure, scene: Scene, outcome: Outcome) -> None:
    if scene.plane:
        add_regions(figure, scene.grid, scores_on(scene.grid, outcome.scorer))
    else:
        places, heights = mistakes_along(scene.population, outcome, scene.grid[0])
        for k, label in enumerate(scene.population.classes):
            figure.add_scatter(
                x=compact(places),
                y=compact(heights[k]),
                mode="none",
                fill="tozeroy",
                fillcolor=faded(class_colour(k), 0.5),
                name=f"'{label}' given another class: {outcome.missed[k]:.1%} of it",
                hoveron="fills",
                hoverinfo="name",
                showlegend=False,
            )
    add_sample(figure, scene)


def _densities(scene: Scene) -> np.ndarray:
    return np.exp(scores_on(scene.grid, scene.population.log_joint))


def _peak(scene: Scene) -> float:
    return float(_densities(scene).max())


def _heights(scene: Scene) -> tuple[float, float]:
    peak = _peak(scene)
    return -0.05 * (len(scene.population.groups) + 1) * peak, 1.08 * peak


def _add_densities(figure: Figure, scene: Scene) -> None:
    ticks = scene.grid[0]
    place = {"x0": ticks[0], "dx": ticks[1] - ticks[0]}
    for k, (label, density) in enumerate(zip(scene.population.classes, _densities(scene), strict=True)):
        line = {"color": class_colour(k), "width": 2}
        figure.add_scatter(
            y=compact(density), mode="lines", line=line, name=label, hoverinfo="name", showlegend=False, **place
        )
