"""Logistic regression's table, with its units, and the remedies for a level that separates the classes."""

from contextlib import suppress

import streamlit as st

from engine.analysis import Result
from engine.errors import plain
from engine.present import Grid
from engine.present.models import LogisticView, logistic_view
from ui import controls, show
from ui.progress import progress_bar
from ui.workspace import Workspace

_LEAST_STEP, _MOST_STEP = 1e-300, 1e300


def coefficients(work: Workspace, result: Result, model: str, pair: tuple[int, int]) -> None:
    with st.spinner("Working out the standard errors"):
        view = logistic_view(result, model, work.memo)
        section = view.coefficients_section(pair, *_stored_units(work, view))
    show.section(view.separation_section(), "separation")
    show.section(section, "coefficients", 3)
    if view.columns:
        with st.expander("Change a unit or a reference level"):
            _unit_controls(view)
    table = next(block.values for block in section.blocks if isinstance(block, Grid))
    show.download_rows("Download the coefficients", lambda: table, "coefficients.csv")
    above = st.container()
    refit = view.refits_are_slow and controls.toggle("models.refit", "Refit without each column, which takes a while")
    with above:
        with progress_bar() as progress:
            tests = view.fit_section(refit, progress)
        show.section(tests, "fit", 3)


def _control(view: LogisticView, name: str) -> str:
    return f"models.{'step' if view.columns[name].reference is None else 'reference'}.{name[:150]}"


def _stored_units(work: Workspace, view: LogisticView) -> tuple[dict[str, str], dict[str, float]]:
    """Every column's choice counts, though only one column's widget is on the page."""
    references, steps = {}, {}
    for name, term in view.columns.items():
        text = work.controls.get(_control(view, name))
        if text is not None and term.reference is not None:
            references[name] = text
        elif text is not None:
            with suppress(ValueError):
                if _LEAST_STEP <= float(text) <= _MOST_STEP:
                    steps[name] = float(text)
    return references, steps


def _unit_controls(view: LogisticView) -> None:
    left, right = st.columns(2)
    with left:
        name = controls.choice("models.unit", "Column", list(view.columns))
    with right:
        term, control = view.columns[name], _control(view, name)
        if term.reference is not None:
            controls.choice(control, "Compare its levels with", term.feature.column.levels)
            return
        label = "Odds ratio for this many times as much" if term.feature.log else "Odds ratio for this much more"
        why, usual = (
            None if term.feature.log else f"Its standard deviation is {plain(term.spread, 4)}.",
            term.usual_step,
        )
        controls.number(control, label, _LEAST_STEP, _MOST_STEP, usual, usual, False, format="%g", help=why)
