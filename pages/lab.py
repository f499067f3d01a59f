"""Lab: simulated classes, where the best possible rule is known."""

import streamlit as st

from engine.lab.trial import run_trial
from ui import controls
from ui.lab import fitting, repeats, setup, truth
from ui.page import page

with page("lab", settings=False) as work:
    st.title("How close to the best possible?", anchor=False)
    with st.sidebar:
        simulation = setup.choose_simulation(work)
    trial = work.hold("lab trial", (simulation,), lambda: run_trial(simulation))
    truth.answer(trial)
    setup.toolbar(work, simulation)
    controls.tabs(
        setup.TAB,
        {
            "boundaries": ("Against the truth", lambda: truth.boundaries_tab(trial)),
            "redraw": ("Redraw the sample", lambda: repeats.redraw_tab(work, simulation, trial.scene)),
            "sizes": ("More rows", lambda: repeats.sizes_tab(work, simulation)),
            "optimisers": ("Fitting step by step", lambda: fitting.optimisers_tab(work, simulation, trial.scene)),
            "prior": ("Maximum likelihood or MAP", lambda: fitting.prior_tab(work, simulation, trial.scene)),
        },
    )
