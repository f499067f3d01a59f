"""The tabs that study a simulation further."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from engine.lab import (
    GRADIENT_STEPS,
    MOST_EXTRA,
    REDRAWS,
    STRENGTHS,
    Scene,
    Simulation,
    excess_curves,
    race,
    redraw,
    study_prior,
    training_of,
)
from engine.present.lab import prior_section, race_section, redraws_section, sizes_section
from ui import controls, show
from ui.progress import progress_bar
from ui.workspace import Workspace

_RATES = ("0.1", "0.3", "1", "3", "10", "30")
_STRENGTHS = {f"{strength:g}": strength for strength in STRENGTHS[4::4]}


def _with_progress(study: Callable[..., Any], *arguments: Any) -> Any:
    with progress_bar() as progress:
        return study(*arguments, progress)


def redraw_tab(work: Workspace, simulation: Simulation, scene: Scene) -> None:
    found = work.hold("lab redraws", (simulation,), partial(_with_progress, redraw, simulation, False))
    if found.separated:
        show.text(
            f"In {found.separated} of the {REDRAWS} samples straight lines separate a class perfectly. Plain logistic "
            "regression then has no best answer, and its line hangs on the few rows nearest the gap. "
            "LDA draws on every row."
        )
        if controls.toggle("lab.penalise", "Steady it with the light penalty that the other pages use"):
            found = work.hold("lab penalised redraws", (simulation,), partial(_with_progress, redraw, simulation, True))
    show.section(redraws_section(found, scene), "lab-redraws")


def sizes_tab(work: Workspace, simulation: Simulation, usual_extra: int) -> None:
    why = "They say nothing about the class, so the Bayes error stays as it is, but the models must estimate them too."
    extra = controls.number("lab.extra", "Extra features of pure noise", 0, MOST_EXTRA, usual_extra, 1, help=why)
    key = (simulation.population, simulation.seed, extra)
    curves = work.hold("lab curves", key, partial(_with_progress, excess_curves, *key))
    show.section(sizes_section(curves, simulation.population, extra), "lab-sizes")


def optimisers_tab(work: Workspace, simulation: Simulation, scene: Scene) -> None:
    left, right = st.columns(2)
    with left:
        step = controls.number("lab.step", "Show the boundaries after step", 1, GRADIENT_STEPS, 3, 1)
    with right:
        rate = float(controls.choice("lab.rate", "Gradient descent's learning rate", _RATES, "1", buttons=True))
    with st.spinner("Fitting"):
        found = work.hold("lab race", (simulation, rate), lambda: race(training_of(simulation), rate))
    show.section(race_section(found, scene, step), "lab-race")


def prior_tab(work: Workspace, simulation: Simulation, scene: Scene) -> None:
    why = "One over the prior's variance for each standardised coefficient. It is the other pages' ridge penalty."
    chosen = controls.choice("lab.strength", "Strength of the prior", list(_STRENGTHS), "10", buttons=True, help=why)
    with st.spinner("Fitting"):
        study = work.hold("lab prior", (simulation,), lambda: study_prior(simulation))
    show.section(prior_section(study, scene, _STRENGTHS[chosen]), "lab-prior")
