"""The tab on which columns matter: their importance, a smaller model, and the worth of a marker."""

import streamlit as st

from engine.analysis import Result
from engine.errors import counted
from engine.present import models as sections
from engine.settings import SETTINGS
from ui import controls, show
from ui.models.shared import with_downloads
from ui.progress import progress_bar
from ui.workspace import Workspace

# Between the names of several columns in one control, where no name will hold it.
_BETWEEN = " ␞ "


def tab(work: Workspace, result: Result) -> None:
    model, names = controls.model_choice(result), [feature.name for feature in result.prepared.design.features]
    with progress_bar() as progress:
        importance = sections.importance_section(result, model, work.memo, progress)
    with_downloads(importance, "importance", titled=False)
    if len(names) > 1:
        _smaller(work, result, model)
        _marker(work, result, model, names)


def _smaller(work: Workspace, result: Result, model: str) -> None:
    st.subheader("A smaller model", anchor=False)
    most = work.settings[SETTINGS["max_features"]]
    if most:
        show.text(f"Every model now uses at most {counted(most, 'column')}, on every page and in a saved model.")
        st.button("Use all the columns again", on_click=lambda: work.change(max_features=None))
    if not controls.toggle("models.smaller", "Measure this model with fewer columns"):
        return
    with progress_bar() as progress:
        section, size = sections.smaller_model(result, model, work.memo, progress)
    show.section(section, level=3, titled=False)
    if size and size != most:
        label = f"Use at most {counted(size, 'column')}"
        st.button(label, type="primary", on_click=lambda: work.change(max_features=size))


def _marker(work: Workspace, result: Result, model: str, names: list[str]) -> None:
    st.subheader("Does this marker add anything?", anchor=False)
    stored = work.controls.get("models.marker", "").split(_BETWEEN)
    chosen = [name for name in stored if name in names]

    def keep(picked: list[str]) -> None:
        work.controls.pop("models.marker", None)
        work.controls.update({"models.marker": _BETWEEN.join(picked)} if picked else {})

    why = "A marker that is not in this list must first be made a feature, on the Data page."
    label = "Compare the model with and without these columns"
    controls.bound(st.multiselect, "models.marker", chosen, keep, label, names, help=why, max_selections=20)
    if chosen:
        with progress_bar() as progress:
            key = model, tuple(chosen), result.focus
            section = work.derived("marker", key, lambda: sections.marker_section(result, model, chosen, progress))
        show.section(section, titled=False)
