"""The Lab's pictures: fitted boundaries under the true one, excess error, and how logistic regression is fitted."""

import numpy as np

from engine.lab.optimisers import OPTIMISERS, OptimiserComparison, RidgePath
from engine.lab.repeats import BiasVariance, ExcessErrorCurves
from engine.lab.risk import DecisionFunction
from engine.lab.simulation import axis_names
from engine.lab.trial import BayesComparison, PopulationPerformance, SamplePlot, boundary, error_densities, scores_on
from engine.present.charts.boundaries import add_points, add_regions, fit_to_grid
from engine.present.charts.style import DOTTED, Plot, Style, log_axis, model_line, new_figure, new_panel, solid
from engine.present.palette import NEUTRAL, class_colour, faded, model_colour
from engine.settings import MODEL_NAMES

BAYES, LIKELIHOOD, POSTERIOR = "Bayes classifier", "Maximum likelihood", "With a prior (MAP)"
# Both of each pair are logistic regression. Its own colour goes to the one that the other pages use.
_USUAL, _OTHER = model_colour("logistic"), "#AA4499"
COLOURS = {OPTIMISERS["newton"]: _USUAL, OPTIMISERS["gradient"]: _OTHER, LIKELIHOOD: _USUAL, POSTERIOR: _OTHER}
_GREY_BAR = solid(faded(NEUTRAL, 0.35), 5)
# An excess error below this, in percentage points, is drawn at this value: a log axis has no zero.
_LEAST_DRAWN = 1e-8


def model_chart(trial: BayesComparison, model: str) -> Plot:
    """One model's regions, or in one dimension its kinds of error, with the true boundary on top of its own."""
    scene, outcome = trial.scene, trial.models[model]
    figure = new_panel(model, "its boundary and the true one", *_titles(scene), height=280)
    _add_predictions(figure, scene, outcome)
    _add_boundary(figure, scene, outcome.boundary, MODEL_NAMES[model], solid(model_colour(model), 3))
    return _with_bayes_boundary(figure, scene)


def all_boundaries_chart(trial: BayesComparison) -> Plot:
    """In one dimension the shading is the Bayes classifier's own errors."""
    scene, alt = trial.scene, "Every model's boundary and the true one"
    figure = new_figure(alt, *_titles(scene), 460 if scene.plane else 340, legend=True)
    if scene.plane:
        _add_sample(figure, scene, 0.45)
    else:
        _add_predictions(figure, scene, trial.bayes)
    for model, outcome in trial.models.items():
        _add_boundary(figure, scene, outcome.boundary, MODEL_NAMES[model], model_line(model, 2.5))
    return _with_bayes_boundary(figure, scene)


def refitted_boundaries_chart(scene: SamplePlot, model: str, spread: BiasVariance) -> Plot:
    figure = new_panel(model, "its boundary on each new sample", *_titles(scene), height=280)
    if not scene.plane:
        _add_densities(figure, scene)
    thin = solid(faded(model_colour(model), 0.45), 1.2)
    _add_boundary(figure, scene, np.concatenate(spread.boundaries), MODEL_NAMES[model], thin)
    return _with_bayes_boundary(figure, scene)


def boundaries_chart(scene: SamplePlot, scorers: dict[str, DecisionFunction]) -> Plot:
    """The second of a pair is thinner, so that both show where they coincide."""
    figure = new_figure(f"The boundaries of {' and '.join(scorers)}", *_titles(scene), 380)
    _add_sample(figure, scene)
    for name, width in zip(sorted(scorers, key=lambda name: COLOURS[name] != _USUAL), (4.5, 2.2), strict=True):
        _add_boundary(figure, scene, boundary(scene.population, scorers[name]), name, solid(COLOURS[name], width))
    return _with_bayes_boundary(figure, scene)


def excess_chart(curves: ExcessErrorCurves) -> Plot:
    alt, sizes = "Extra error against sample size", list(curves.sizes)
    figure = new_figure(alt, "Training rows", "Extra error (percentage points)", 440, legend=True)
    for model in curves.excess:
        low, high, mean = (np.maximum(100 * share, _LEAST_DRAWN) for share in (*curves.band(model), curves.mean(model)))
        figure.band(sizes, low, high, model)
        hover = "%{y:.3~r} points with %{x:,} rows"
        figure.line(sizes, mean, model_line(model), MODEL_NAMES[model], hover, mode="lines+markers", legendgroup=model)
    figure.update_xaxes(type="log", tickvals=sizes, tickformat=",")
    return figure.update_yaxes(log_axis(np.concatenate([trace.y for trace in figure.data])))


def convergence_chart(race: OptimiserComparison, step: int) -> Plot:
    """Step 0 has no place on a log axis, so the curves begin after the first step."""
    figure = new_figure("The loss after each step", "Step", "Log loss on the training rows", 380)
    for key, path in race.paths.items():
        name, mode = OPTIMISERS[key], "lines+markers" if key == "newton" else "lines"
        steps, hover = np.arange(1, len(path.losses)), "%{y:.5~r} after step %{x}"
        figure.line(steps, path.losses[1:].tolist(), solid(COLOURS[name]), name, hover, mode=mode)
    if race.least is not None:
        figure.add_hline(race.least, line=DOTTED)
    figure.upright(step, _GREY_BAR, layer="below")
    return figure.update_xaxes(type="log", tickvals=[1, 2, 5, 10, 20, 50, 100, 200])


def coefficient_path_chart(study: RidgePath, classes: tuple[str, ...], strength: float) -> Plot:
    """Each coefficient by MAP. The maximum likelihood ones, where they exist, are level lines."""
    figure = _along_strength("Coefficients", "Coefficient", strength)
    slopes = np.array([fit.slopes for fit in study.posterior.values()])
    for k, axis in np.ndindex(slopes.shape[1:]):
        name, dash = f"{axis_names(2)[axis]}, '{classes[k + 1]}' against '{classes[0]}'", ("solid", "dash")[axis]
        figure.line(list(study.posterior), slopes[:, k, axis], solid(_OTHER) | {"dash": dash}, name, "%{y:.3f}")
        if not study.separated:
            figure.add_hline(study.likelihood.slopes[k, axis], line=solid(_USUAL, 1.5) | {"dash": dash})
    return figure


def log_loss_chart(study: RidgePath, strength: float) -> Plot:
    figure = _along_strength("Log loss on new rows", "Log loss on new rows", strength)
    curves = {
        LIKELIHOOD: [study.likelihood.log_loss] * len(study.posterior),
        POSTERIOR: [fit.log_loss for fit in study.posterior.values()],
    }
    for name, losses in curves.items():
        figure.line(list(study.posterior), losses, solid(COLOURS[name]), name, "%{y:.4~r}")
    drawn = np.concatenate(list(curves.values()))
    return figure.update_yaxes(log_axis(drawn)) if drawn.max() > 10 * drawn.min() > 0 else figure


def _along_strength(what: str, y: str, strength: float) -> Plot:
    figure = new_figure(f"{what} as the prior grows stronger", "Strength of the prior", y, 300)
    figure.upright(strength, _GREY_BAR, layer="below")
    return figure.update_xaxes(type="log", dtick=1, tickformat="~g")


def _titles(scene: SamplePlot) -> tuple[str, str]:
    x, y = axis_names(2)
    return x, y if scene.plane else "Prior × true density"


def _add_sample(figure: Plot, scene: SamplePlot, opacity: float = 0.8) -> None:
    """The rows. In one dimension they lie in a strip for each class, under the true densities."""
    if scene.plane:
        add_points(figure, scene.points, scene.truth, scene.population.classes, opacity)
        return
    _add_densities(figure, scene)
    for k, label in enumerate(scene.population.classes):
        x = scene.points[0, scene.truth == k]
        y = np.full(len(x), -0.05 * (k + 1) * _densities(scene).max(), np.float32)
        figure.class_markers(x, y, k, label, "x+name", size=5.5, opacity=opacity)


def _add_boundary(figure: Plot, scene: SamplePlot, places: np.ndarray, name: str, style: Style) -> None:
    """`places` come from `boundary`. Cuts become upright lines."""
    if scene.plane:
        figure.line(places[:, 0], places[:, 1], style, name, "name")
    else:
        heights = [*_heights(scene), np.nan] * len(places)
        figure.line(np.repeat(places, 3).tolist(), heights, style, name, "Boundary at %{x:.3f}")


def _with_bayes_boundary(figure: Plot, scene: SamplePlot) -> Plot:
    """The true boundary goes over all else, and every picture gets the same window."""
    _add_boundary(figure, scene, scene.bayes, BAYES, solid(NEUTRAL, 2.5) | {"dash": "6px,4px"})
    if scene.plane:
        return fit_to_grid(figure, scene.grid)
    return fit_to_grid(figure, (scene.grid[0], np.array(_heights(scene)))).update_yaxes(showticklabels=False)


def _add_predictions(figure: Plot, scene: SamplePlot, outcome: PopulationPerformance) -> None:
    if scene.plane:
        add_regions(figure, scene.grid, scores_on(scene.grid, outcome.scorer))
    else:
        places, heights = error_densities(scene.population, outcome, scene.grid[0])
        for k, label in enumerate(scene.population.classes):
            name = f"'{label}' given another class: {outcome.missed[k]:.1%} of it"
            shade = {"mode": "none", "fill": "tozeroy", "fillcolor": faded(class_colour(k), 0.5), "hoveron": "fills"}
            figure.trace("scatter", "name", x=places, y=heights[k], name=name, showlegend=False, **shade)
    _add_sample(figure, scene)


def _densities(scene: SamplePlot) -> np.ndarray:
    return np.exp(scores_on(scene.grid, scene.population.log_joint))


def _heights(scene: SamplePlot) -> tuple[float, float]:
    peak = _densities(scene).max()
    return -0.05 * (len(scene.population.groups) + 1) * peak, 1.08 * peak


def _add_densities(figure: Plot, scene: SamplePlot) -> None:
    for k, (label, density) in enumerate(zip(scene.population.classes, _densities(scene), strict=True)):
        figure.line(scene.grid[0], density, solid(class_colour(k), 2), label, "name", showlegend=False)
