"""The tabs on how logistic regression is fitted."""

import pandas as pd
import streamlit as st

from engine.errors import counted
from engine.lab.learner import training_of
from engine.lab.optimisers import GRADIENT_STEPS, OPTIMISERS, Race, race
from engine.lab.prior import STRENGTHS, Fit, PriorStudy, study_prior
from engine.lab.scene import Scene
from engine.lab.simulation import Simulation, axis_names
from engine.present.charts.lab import BAYES
from engine.present.charts.lab_fitting import (
    COLOURS,
    LIKELIHOOD,
    POSTERIOR,
    boundaries_chart,
    log_loss_chart,
    loss_chart,
    slopes_chart,
)
from engine.present.charts.markup import class_key
from ui import controls, show
from ui.lab.words import TRUE_BOUNDARY, points
from ui.workspace import Workspace

_RATES = ("0.1", "0.3", "1", "3", "10", "30")
_STRENGTHS = {f"{strength:g}": strength for strength in STRENGTHS[4::4]}


def _key(scene: Scene, *names: str) -> None:
    show.key([*class_key(scene.population.classes), *(("━", COLOURS[name], name) for name in names), TRUE_BOUNDARY])


def _who_arrives(found: Race) -> str:
    if found.least is None:
        return (
            "Straight lines separate a class perfectly, so there is no best fit to reach: steeper coefficients always "
            "lower the loss a little more, and each method goes on until it is stopped."
        )
    newton, gradient = (found.arrival(key) for key in ("newton", "gradient"))
    first = "has not reached the best fit" if newton is None else f"reaches the best fit in {counted(newton, 'step')}"
    second = f"is still short of it after {GRADIENT_STEPS}" if gradient is None else f"takes {gradient}"
    too_long = " Its steps overshoot at this rate, so its loss sometimes rises." * found.paths["gradient"].overshoots
    return f"Newton's method {first}. Gradient descent {second}.{too_long}"


def optimisers_tab(work: Workspace, simulation: Simulation, scene: Scene) -> None:
    left, right = st.columns(2)
    with left:
        step = controls.number("lab.step", "Show the boundaries after step", 1, GRADIENT_STEPS, 3, 1)
    with right:
        rate = float(controls.choice("lab.rate", "Gradient descent's learning rate", _RATES, "1", buttons=True))
    with st.spinner("Fitting"):
        found = work.hold("lab race", (simulation, rate), lambda: race(training_of(simulation), rate))
    show.text(_who_arrives(found))
    _key(scene, *OPTIMISERS.values())
    scorers = {OPTIMISERS[key]: path.at(step) for key, path in found.paths.items()}
    show.panels([loss_chart(found, step), boundaries_chart(scene, scorers)], "lab-race", 2)
    show.caption(
        f"Both fit logistic regression to the {scene.rows:,} training rows, starting with every coefficient at zero. "
        "Gradient descent steps downhill by the learning rate times the slope. Newton's method also uses the "
        "curvature, so it needs no rate. The grey bar marks the step shown"
        + ("." if found.least is None else ", and the dotted line the least possible loss.")
    )


def _figures(fit: Fit, classes: tuple[str, ...]) -> dict[str, str]:
    names = axis_names(fit.slopes.shape[1])
    slopes = {
        f"Coefficient of {name}\n'{label}' against '{classes[0]}'": f"{slope:,.3f}"
        for label, row in zip(classes[1:], fit.slopes, strict=True)
        for name, slope in zip(names, row, strict=True)
    }
    return {"Log loss": f"{fit.log_loss:.3g}", "Excess error\npoints": points(fit.excess), **slopes}


def _what_the_prior_does(study: PriorStudy) -> str:
    best = study.best_strength
    opening = (
        "Maximum likelihood fits logistic regression to the rows alone. MAP (maximum a posteriori) adds a prior belief "
        "that the coefficients are small."
    )
    if study.separated:
        opening += (
            " These rows are separated, so maximum likelihood has no finite answer and is shown where its search gives "
            "up. Any prior makes the answer finite."
        )
    if study.posterior[best].log_loss > 0.999 * study.likelihood.log_loss:
        return f"{opening} For this sample no strength makes the probabilities noticeably better."
    return f"{opening} For this sample a strength of about {best:.2g} gives the best probabilities on new rows."


def prior_tab(work: Workspace, simulation: Simulation, scene: Scene) -> None:
    why = "One over the prior's variance for each standardised coefficient. It is the other pages' ridge penalty."
    chosen = controls.choice("lab.strength", "Strength of the prior", list(_STRENGTHS), "10", buttons=True, help=why)
    strength, classes = _STRENGTHS[chosen], scene.population.classes
    with st.spinner("Fitting"):
        study = work.hold("lab prior", (simulation,), lambda: study_prior(simulation))
    fits = {LIKELIHOOD: study.likelihood, POSTERIOR: study.posterior[strength]}
    show.text(_what_the_prior_does(study))
    _key(scene, *fits)
    show.chart(boundaries_chart(scene, {name: fit.scorer for name, fit in fits.items()}), "lab-prior")
    show.panels([slopes_chart(study, classes, strength), log_loss_chart(study, strength)], "lab-strength", 2)
    show.caption(
        "A stronger prior pulls MAP's coefficients toward zero"
        + (" (solid for x1, dashed for x2)" if scene.plane else "")
        + ", which makes its probabilities less sure. The grey bar marks the strength chosen."
    )
    rows = {name: _figures(fit, classes) for name, fit in fits.items()}
    rows[BAYES] = {"Log loss": f"{study.bayes_log_loss:.3g}"}
    show.table(pd.DataFrame.from_dict(rows, orient="index"))
    show.caption(f"Fitted to the {scene.rows:,} training rows. Log loss and excess error are for the whole population.")
