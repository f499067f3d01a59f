"""Lab: simulated classes, where the best possible rule is known."""

from functools import partial

import streamlit as st

from engine.lab import (
    GRADIENT_STEPS,
    MAX_NOISE_FEATURES,
    N_REPEATS,
    PRESETS,
    RIDGE_PENALTIES,
    compare_optimisers,
    compare_with_bayes,
    excess_error_curves,
    repeat_sampling,
    ridge_path,
    training_of,
)
from engine.present import Section
from engine.present.lab import (
    bayes_comparison_section,
    bias_variance_section,
    headline,
    optimisers_section,
    prior_section,
    sample_size_section,
)
from ui import controls, lab, show
from ui.page import page
from ui.progress import with_progress

RATES = ("0.1", "0.3", "1", "3", "10", "30")
PRIORS = {f"{strength:g}": strength for strength in RIDGE_PENALTIES[4::4]}


def redraw_tab() -> None:
    found = work.hold("lab redraws", (simulation,), lambda: with_progress(partial(repeat_sampling, simulation, False)))
    if found.separated:
        show.text(
            f"In {found.separated} of the {N_REPEATS} samples a straight line separates a class perfectly. Plain "
            "logistic regression then has no best answer, and its line depends on the few rows nearest the gap. "
            "LDA uses every row."
        )
        if controls.toggle("lab.penalise", "Add a light ridge penalty to logistic regression, as the other pages do"):
            penalised = partial(repeat_sampling, simulation, True)
            found = work.hold("lab penalised redraws", (simulation,), lambda: with_progress(penalised))
    show.section(bias_variance_section(found, trial.scene), "lab-redraws")


def sizes_tab() -> None:
    why = "They say nothing about the class, so the Bayes error stays as it is, but the models must estimate them too."
    usual = PRESETS[lab.preset_name(work.controls)].extra
    extra = controls.number("lab.extra", "Extra features of pure noise", (0, MAX_NOISE_FEATURES), usual, help=why)
    key = (simulation.population, simulation.seed, extra)
    curves = work.hold("lab curves", key, lambda: with_progress(partial(excess_error_curves, *key)))
    show.section(sample_size_section(curves, simulation.population, extra), "lab-sizes")


def optimisers_tab() -> None:
    left, right = st.columns(2)
    with left:
        step = controls.number("lab.step", "Show the boundaries after step", (1, GRADIENT_STEPS), 3)
    with right:
        rate = float(controls.choice("lab.rate", "Gradient descent's learning rate", RATES, "1", buttons=True))
    with st.spinner("Fitting"):
        found = work.hold("lab race", (simulation, rate), lambda: compare_optimisers(training_of(simulation), rate))
    show.section(optimisers_section(found, trial.scene, step), "lab-race")


def prior_tab() -> None:
    why = "A stronger prior pulls the coefficients harder toward zero. It is the ridge penalty of the other pages."
    chosen = controls.choice("lab.strength", "Strength of the prior", list(PRIORS), "10", buttons=True, help=why)
    with st.spinner("Fitting"):
        study = work.hold("lab prior", (simulation,), lambda: ridge_path(simulation))
    show.section(prior_section(study, trial.scene, PRIORS[chosen]), "lab-prior")


with page("lab", settings=False) as work:
    st.title("How close to the best possible?", anchor=False)
    with st.sidebar:
        simulation = lab.choose_simulation(work)
    trial = work.hold("lab trial", (simulation,), lambda: compare_with_bayes(simulation))
    show.section(Section("", [headline(trial, with_models=work.controls.get(lab.TAB) != "sizes")]))
    lab.toolbar(work, simulation)
    tabs = {
        "boundaries": (
            "True and fitted boundaries",
            lambda: show.section(bayes_comparison_section(trial), "lab-truth"),
        ),
        "redraw": ("New samples", redraw_tab),
        "sizes": ("More rows", sizes_tab),
        "optimisers": ("How it is fitted > Step by step", optimisers_tab),
        "prior": ("How it is fitted > With a prior (MAP)", prior_tab),
    }
    controls.tabs(lab.TAB, tabs)
