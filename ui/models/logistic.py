"""Logistic regression's table, with its units, and the remedies for a level that separates the classes."""

from contextlib import suppress

import streamlit as st

from engine.analysis import Result
from engine.errors import plain
from engine.present import Grid
from engine.present.models import LogisticView, logistic_view, stability_section
from engine.settings import SETTINGS
from ui import controls, show
from ui.progress import progress_bar
from ui.workspace import Workspace

_LEAST_STEP, _MOST_STEP = 1e-300, 1e300


def coefficients(work: Workspace, result: Result, model: str, pair: tuple[int, int]) -> None:
    with st.spinner("Working out the standard errors"):
        view = logistic_view(result, model, work.memo)
        section = view.coefficients_section(pair, *_stored_units(work, view))
    if view.is_tuned:
        with progress_bar() as progress:
            steady = work.derived(
                "stability", pair, lambda: stability_section(result, model, pair, work.memo, progress)
            )
        show.section(steady, level=3)
    show.section(view.separation_section(), "separation")
    _remedies(work, view)
    show.section(section, "coefficients", 3)
    if view.columns and not view.has_curves:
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
    show.section(view.convergence_section(), "convergence")


def _remedies(work: Workspace, view: LogisticView) -> None:
    merged, firth = (work.settings[SETTINGS[name]] for name in ("merge_separating", "firth"))
    columns = [name for name in dict.fromkeys(level.column for level in view.separating_levels) if name not in merged]
    with st.container(horizontal=True):
        if columns:
            label = "Merge that level" if len(view.separating_levels) == 1 else "Merge those levels"
            st.button(label, on_click=lambda: work.change(merge_separating=(*merged, *columns)))
        if view.firth_would_help:
            st.button("Use Firth's estimates", on_click=lambda: work.change(firth=True))
        if merged:
            st.button("Keep every level apart again", on_click=lambda: work.change(merge_separating=()))
        if firth:
            st.button("Use ordinary estimates again", on_click=lambda: work.change(firth=False))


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
