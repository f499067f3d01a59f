"""Lab: simulated classes, where the best possible rule is known."""

import streamlit as st

from engine.lab import PRESETS, run_trial
from engine.present import Section
from engine.present.lab import headline, truth_section
from ui import controls, show
from ui.lab import setup, tabs
from ui.page import page

with page("lab", settings=False) as work:
    st.title("How close to the best possible?", anchor=False)
    with st.sidebar:
        simulation = setup.choose_simulation(work)
    trial = work.hold("lab trial", (simulation,), lambda: run_trial(simulation))
    show.section(Section("", [headline(trial)]))
    setup.toolbar(work, simulation)
    controls.tabs(
        setup.TAB,
        {
            "boundaries": ("Against the truth", lambda: show.section(truth_section(trial), "lab-truth")),
            "redraw": ("Redraw the sample", lambda: tabs.redraw_tab(work, simulation, trial.scene)),
            "sizes": ("More rows", lambda: tabs.sizes_tab(work, simulation, PRESETS[setup.preset_name(work)].extra)),
            "optimisers": ("Fitting step by step", lambda: tabs.optimisers_tab(work, simulation, trial.scene)),
            "prior": ("Maximum likelihood or MAP", lambda: tabs.prior_tab(work, simulation, trial.scene)),
        },
    )
