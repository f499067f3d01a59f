"""Models: what each one assumes and what it learned, and so why the verdict fell as it did."""

import streamlit as st

from engine.analysis.assumptions import ASSUMPTIONS, Checks
from engine.analysis.decisions import verdict_of
from engine.analysis.result import Result
from engine.errors import joined
from engine.models.naive_bayes.fitting import DENSITIES
from engine.present.reasons import verdict_reason
from engine.settings import MODEL_NAMES
from ui import controls, show
from ui.models import assumptions, learned, naive, rows
from ui.models.shared import checks_of
from ui.page import fitted, page


def without_a_reason(result: Result, checks: Checks) -> str:
    flaws = [ASSUMPTIONS[key].flaw for key, finding in checks.findings.items() if finding.flagged]
    if not flaws:
        return "The checks find no assumption clearly broken."
    if verdict_of(result).outcome == "too_close" and len(verdict_of(result).contenders) == len(result.scored):
        return f"The checks find {joined(flaws)}, but that puts no model measurably behind."
    return f"The checks find {joined(flaws)}, but nothing that clearly explains a gap between the models."


with page("models") as work:
    st.title("Why this model?", anchor=False)
    # A density that a column cannot take fails naive Bayes, and the way back must not depend on its fit.
    if work.settings[DENSITIES] and "nb" in work.comparison().failures:
        naive.reset(work)
    result = fitted(work)
    checks = checks_of(work, result)
    work.derived("findings", (), lambda: checks.findings, "Checking the assumptions")
    show.answer(verdict_of(result).headline, verdict_reason(result, checks) or without_a_reason(result, checks))
    show.notes(note.about(MODEL_NAMES[model]) for model, note in result.failures.items())
    controls.tabs(
        "models.tab",
        {
            "assumptions": ("Assumptions", lambda: assumptions.tab(result, checks)),
            "learned": ("What each learned", lambda: learned.tab(work, result)),
            "evidence": ("How evidence adds up", lambda: naive.bridge_tab(work, result)),
            "rows": ("Would more rows help?", lambda: rows.tab(work, result)),
        },
    )
