"""Models: what each one assumes and what it learned, and so why the verdict fell as it did."""

import streamlit as st

from engine.present.models import checks_of, why_section
from ui import controls, show
from ui.models import assumptions, columns, learned, naive, rows
from ui.models.scorecard import scorecard_tab
from ui.page import fitted, page

with page("models") as work:
    st.title("Why this model?", anchor=False)
    # A density that a column cannot take fails its model, and the way back must not depend on that fit.
    if work.settings[naive.DENSITIES] and work.comparison().failures:
        naive.reset(work)
    result = fitted(work)
    checks = checks_of(result, work.memo)
    with st.spinner("Checking the assumptions"):
        why = why_section(result, checks)
    show.section(why, "why")
    controls.tabs(
        "models.tab",
        {
            "assumptions": ("Assumptions", lambda: assumptions.tab(result, checks)),
            "learned": ("What each learned", lambda: learned.tab(work, result)),
            "columns": ("Which columns matter", lambda: columns.tab(work, result)),
            "evidence": ("How evidence adds up", lambda: naive.evidence_tab(work, result)),
            "rows": ("Would more rows help?", lambda: rows.tab(work, result)),
            "scorecard": ("Scorecard", lambda: scorecard_tab(work, result)),
        },
    )
