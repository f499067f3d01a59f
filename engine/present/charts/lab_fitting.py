"""How logistic regression is fitted: two optimisers step by step, and maximum likelihood beside MAP."""

import numpy as np

from engine.lab.optimisers import OPTIMISERS, Race
from engine.lab.prior import PriorStudy
from engine.lab.risk import Scorer
from engine.lab.scene import Scene, boundary
from engine.lab.simulation import axis_names
from engine.present.charts.lab import add_lines, add_sample, add_truth, axis_titles, log_axis
from engine.present.charts.style import NEUTRAL, Figure, faded, model_colour, new_figure

LIKELIHOOD, POSTERIOR = "Maximum likelihood", "With a prior (MAP)"
# Both of each pair are logistic regression. Its own colour goes to the one that the other pages use.
_USUAL, _OTHER = model_colour("logistic"), "#AA4499"
COLOURS = {OPTIMISERS["newton"]: _USUAL, OPTIMISERS["gradient"]: _OTHER, LIKELIHOOD: _USUAL, POSTERIOR: _OTHER}
_STRENGTH = "Strength of the prior"
_HEIGHT = 380


def _line(name: str) -> dict[str, object]:
    """The second of a pair is thinner, so that both show where they coincide."""
    return {"color": COLOURS[name], "width": 4.5 if COLOURS[name] == _USUAL else 2.2}


def _mark(figure: Figure, x: float) -> None:
    line = {"color": faded(NEUTRAL, 0.35), "width": 5}
    figure.add_shape(type="line", x0=x, x1=x, y0=0, y1=1, yref="paper", line=line, layer="below")


def boundaries_chart(scene: Scene, scorers: dict[str, Scorer]) -> Figure:
    figure = new_figure(f"The boundaries of {' and '.join(scorers)}", *axis_titles(scene), _HEIGHT, legend=False)
    add_sample(figure, scene)
    for name in sorted(scorers, key=lambda name: COLOURS[name] != _USUAL):
        add_lines(figure, scene, boundary(scene.population, scorers[name]), name, _line(name))
    return add_truth(figure, scene)


def loss_chart(race: Race, step: int) -> Figure:
    """Step 0 has no place on a log axis, so the curves begin after the first step."""
    figure = new_figure("The loss after each step", "Step", "Cross-entropy per training row", _HEIGHT, legend=False)
    for key, path in race.paths.items():
        name = OPTIMISERS[key]
        figure.add_scatter(
            x=np.arange(1, len(path.losses)),
            y=path.losses[1:],
            mode="lines+markers" if key == "newton" else "lines",
            line={"color": COLOURS[name], "width": 2.2},
            name=name,
            hovertemplate="%{y:.5~r} after step %{x}",
        )
    if race.least is not None:
        figure.add_hline(race.least, line={"color": NEUTRAL, "width": 1, "dash": "dot"})
    _mark(figure, step)
    return figure.update_xaxes(type="log", tickvals=[1, 2, 5, 10, 20, 50, 100, 200])


def slopes_chart(study: PriorStudy, classes: tuple[str, ...], strength: float) -> Figure:
    """Each coefficient by MAP. The maximum likelihood ones, where they exist, are level lines."""
    figure = new_figure("Coefficients as the prior grows stronger", _STRENGTH, "Coefficient", 300, legend=False)
    slopes = np.array([fit.slopes for fit in study.posterior.values()])
    for k, axis in np.ndindex(slopes.shape[1:]):
        name = f"{axis_names(2)[axis]}, '{classes[k + 1]}' against '{classes[0]}'"
        line = {"color": COLOURS[POSTERIOR], "width": 2.2, "dash": ("solid", "dash")[axis]}
        figure.add_scatter(
            x=list(study.posterior), y=slopes[:, k, axis], mode="lines", line=line, name=name, hovertemplate="%{y:.3f}"
        )
        if not study.separated:
            figure.add_hline(study.likelihood.slopes[k, axis], line=line | {"color": COLOURS[LIKELIHOOD], "width": 1.5})
    return _along_strength(figure, strength)


def log_loss_chart(study: PriorStudy, strength: float) -> Figure:
    alt = "Log loss on new rows as the prior grows stronger"
    figure = new_figure(alt, _STRENGTH, "Log loss on new rows", 300, legend=False)
    strengths = list(study.posterior)
    curves = {
        LIKELIHOOD: [study.likelihood.log_loss] * len(strengths),
        POSTERIOR: [fit.log_loss for fit in study.posterior.values()],
    }
    for name, losses in curves.items():
        line = {"color": COLOURS[name], "width": 2.2}
        figure.add_scatter(x=strengths, y=losses, mode="lines", line=line, name=name, hovertemplate="%{y:.4~r}")
    drawn = np.concatenate(list(curves.values()))
    if drawn.max() > 10 * drawn.min() > 0:
        figure.update_yaxes(log_axis(drawn))
    return _along_strength(figure, strength)


def _along_strength(figure: Figure, strength: float) -> Figure:
    _mark(figure, strength)
    return figure.update_xaxes(type="log", dtick=1, tickformat="~g")
