"""Error analysis: which threshold, and where the model fails."""

from contextlib import suppress

import streamlit as st

from engine.errors import FourfoldError
from engine.present.decisions import headline
from ui import controls, show
from ui.errors.probabilities import calibration_tab, gains_tab, stability_tab
from ui.errors.rows import columns_tab, rows_tab, slices_tab
from ui.errors.threshold import threshold_tab
from ui.page import fitted, page

TABS = {
    "threshold": ("Threshold", threshold_tab),
    "slices": ("Weak spots > Automatic search", slices_tab),
    "columns": ("Weak spots > By column", columns_tab),
    "rows": ("Rows", rows_tab),
    "calibration": ("Probabilities > Calibration and net benefit", calibration_tab),
    "gains": ("Probabilities > Gains and lift", gains_tab),
    "stability": ("Probabilities > Overfitting and drift", stability_tab),
}

with page("errors") as work:
    st.title("At what threshold, and where does it fail?", anchor=False)
    result = fitted(work)
    top = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = controls.model_choice(result)
        if not result.binary:
            with st.container(width=260):
                controls.focus_choice(result)
    # A goal that cannot be met is reported by the open tab, below the controls that correct it.
    with top, suppress(FourfoldError):
        by_slider = work.controls.get("errors.tab") not in list(TABS)[1:]
        with st.spinner("Choosing the thresholds"):
            answer = headline(result, model, likeliest=not by_slider)
        show.answer(answer.headline, answer.detail)
    controls.tabs("errors.tab", TABS, work, result, model)
