"""Models: what each one assumes and what it learned, and so why the verdict fell as it did."""

import streamlit as st

from engine.present.models import checks_of, why_section
from ui import controls, show
from ui.models.diagnostics import assumptions_tab, columns_tab, rows_tab
from ui.models.learned import DENSITIES, evidence_tab, learned_tab, reset_densities
from ui.models.scorecard import scorecard_tab
from ui.page import fitted, page

TABS = {
    "assumptions": ("Why this one > Assumptions", assumptions_tab),
    "rows": ("Why this one > Would more rows help?", rows_tab),
    "learned": ("What each learned > Coefficients and means", learned_tab),
    "evidence": ("What each learned > Naive Bayes, step by step", evidence_tab),
    "columns": ("Which columns matter", columns_tab),
    "scorecard": ("Scorecard", scorecard_tab),
}

with page("models") as work:
    st.title("Why this model?", anchor=False)
    # A density that a column cannot take fails its model, and the way back must not depend on that fit.
    if work.settings[DENSITIES] and work.comparison().failures:
        reset_densities()
    result = fitted(work)
    with st.spinner("Checking the assumptions"):
        why = why_section(result, checks_of(result))
    show.section(why, "why")
    controls.tabs("models.tab", TABS, work, result)
