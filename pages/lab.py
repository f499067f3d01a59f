"""Lab: simulated classes, where the best possible rule is known."""

from functools import partial

import streamlit as st

from engine.lab import (
    GRADIENT_STEPS,
    MOST_EXTRA,
    PRESETS,
    REDRAWS,
    STRENGTHS,
    excess_curves,
    race,
    redraw,
    run_trial,
    study_prior,
    training_of,
)
from engine.present import Section
from engine.present.lab import headline, prior_section, race_section, redraws_section, sizes_section, truth_section
from ui import controls, lab, show
from ui.page import page
from ui.progress import with_progress

RATES = ("0.1", "0.3", "1", "3", "10", "30")
PRIORS = {f"{strength:g}": strength for strength in STRENGTHS[4::4]}


def redraw_tab() -> None:
    found = work.hold("lab redraws", (simulation,), lambda: with_progress(partial(redraw, simulation, False)))
    if found.separated:
        show.text(
            f"In {found.separated} of the {REDRAWS} samples straight lines separate a class perfectly. Plain logistic "
            "regression then has no best answer, and its line hangs on the few rows nearest the gap. "
            "LDA draws on every row."
        )
        if controls.toggle("lab.penalise", "Steady it with the light penalty that the other pages use"):
            penalised = partial(redraw, simulation, True)
            found = work.hold("lab penalised redraws", (simulation,), lambda: with_progress(penalised))
    show.section(redraws_section(found, trial.scene), "lab-redraws")


def sizes_tab() -> None:
    why = "They say nothing about the class, so the Bayes error stays as it is, but the models must estimate them too."
    usual = PRESETS[lab.preset_name(work.controls)].extra
    extra = controls.number("lab.extra", "Extra features of pure noise", (0, MOST_EXTRA), usual, help=why)
    key = (simulation.population, simulation.seed, extra)
    curves = work.hold("lab curves", key, lambda: with_progress(partial(excess_curves, *key)))
    show.section(sizes_section(curves, simulation.population, extra), "lab-sizes")


def optimisers_tab() -> None:
    left, right = st.columns(2)
    with left:
        step = controls.number("lab.step", "Show the boundaries after step", (1, GRADIENT_STEPS), 3)
    with right:
        rate = float(controls.choice("lab.rate", "Gradient descent's learning rate", RATES, "1", buttons=True))
    with st.spinner("Fitting"):
        found = work.hold("lab race", (simulation, rate), lambda: race(training_of(simulation), rate))
    show.section(race_section(found, trial.scene, step), "lab-race")


def prior_tab() -> None:
    why = "One over the prior's variance for each standardised coefficient. It is the other pages' ridge penalty."
    chosen = controls.choice("lab.strength", "Strength of the prior", list(PRIORS), "10", buttons=True, help=why)
    with st.spinner("Fitting"):
        study = work.hold("lab prior", (simulation,), lambda: study_prior(simulation))
    show.section(prior_section(study, trial.scene, PRIORS[chosen]), "lab-prior")


with page("lab", settings=False) as work:
    st.title("How close to the best possible?", anchor=False)
    with st.sidebar:
        simulation = lab.choose_simulation(work)
    trial = work.hold("lab trial", (simulation,), lambda: run_trial(simulation))
    show.section(Section("", [headline(trial)]))
    lab.toolbar(work, simulation)
    tabs = {
        "boundaries": ("Against the truth", lambda: show.section(truth_section(trial), "lab-truth")),
        "redraw": ("Redraw the sample", redraw_tab),
        "sizes": ("More rows", sizes_tab),
        "optimisers": ("Fitting step by step", optimisers_tab),
        "prior": ("Maximum likelihood or MAP", prior_tab),
    }
    controls.tabs(lab.TAB, tabs)
