"""The tabs on whether the assumptions hold, which columns matter, and whether more rows would help."""

from functools import partial

import streamlit as st

from engine.analysis import METRICS, Result
from engine.errors import counted
from engine.present import models as sections
from engine.settings import SETTINGS
from ui import controls, show
from ui.models.learned import with_downloads
from ui.progress import with_progress
from ui.workspace import Workspace

_CHECK_CONTROLS = {
    "normality": ("models.shape", "Another column to plot"),
    "linearity": ("models.bend", "Another column to plot"),
    "independence": ("models.inside", "Inside the class"),
}


def assumptions_tab(work: Workspace, result: Result) -> None:
    checks = sections.checks_of(result)
    show.section(sections.assumptions_section(result, checks), titled=False)
    names = {key: assumption.name for key, assumption in sections.ASSUMPTIONS.items()}
    first = next((key for key, finding in checks.findings.items() if finding.flagged), None)
    key = controls.choice("models.check", "Assumption", names, first, buttons=True)
    options = sections.check_choices(result, checks, key)
    choice = controls.choice(*_CHECK_CONTROLS[key], options, width=300) if len(options) > 1 else None
    show.section(sections.check_section(result, checks, key, choice), level=3)


def columns_tab(work: Workspace, result: Result) -> None:
    model, names = controls.model_choice(result), [feature.name for feature in result.prepared.design.features]
    if len(names) > 1:
        _smaller(work, result, model)
    importance = with_progress(partial(sections.importance_section, result, model))
    with_downloads(importance, "importance", titled=False)
    if len(names) > 1:
        _marker(work, result, model, names)


def _smaller(work: Workspace, result: Result, model: str) -> None:
    most = work.settings[SETTINGS["max_features"]]
    if most:
        show.text(f"Every model now uses at most {counted(most, 'column')}, on every page and in a saved model.")
        controls.change_button("Use all the columns again", {"max_features": None})
    if not controls.toggle("models.smaller", "Try fewer columns"):
        return
    section, size = with_progress(partial(sections.smaller_model, result, model))
    if size and size != most:
        controls.change_button(f"Use at most {counted(size, 'column')}", {"max_features": size}, type="primary")
    show.section(section, level=3, titled=False)


def _marker(work: Workspace, result: Result, model: str, names: list[str]) -> None:
    st.subheader("Does this marker add anything?", anchor=False)
    chosen = sections.markers_asked(result, work.controls)

    def keep(picked: list[str]) -> None:
        work.controls.pop(sections.MARKER_CONTROL, None)
        work.change(marker=picked)

    why = "The report holds the answer. A marker that is not listed must first be made a feature, on the Data page."
    label = "Compare the model with and without these columns"
    controls.bound(st.multiselect, "models.marker", chosen, keep, label, options=names, help=why, max_selections=20)
    if chosen:
        measure = partial(with_progress, partial(sections.marker_section, result, model, chosen))
        show.section(work.derived("marker", (model, tuple(chosen), result.focus), measure), titled=False)


def rows_tab(work: Workspace, result: Result) -> None:
    names = {key: METRICS[key].name for key in sections.CURVE_METRICS}
    default = work.settings.metric if work.settings.metric in names else "error"
    metric = controls.choice("models.metric", "Measure", names, default, buttons=True)
    show.section(with_progress(partial(sections.learning_curves_section, result, metric)), titled=False)
    show.section(work.derived("sizes", (), lambda: sections.parameter_counts_section(result)), level=3)
    above = st.container()
    columns = controls.number("models.binary", "Number of yes-or-no columns", (1, 40), 20)
    with above:
        show.section(sections.independence_section(result, columns), level=3)
