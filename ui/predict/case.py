"""Score one case typed into a form."""

import math
from datetime import date
from typing import Any

import streamlit as st

from engine.present.prediction import CaseField, case_fields, case_section, case_text, score_case
from engine.sharing.saved import SavedModel
from ui import controls, show
from ui.predict.files import show_notes

_MOST_FIELDS = 60


def case_tab(saved: SavedModel) -> str:
    """Returns the page's answer."""
    if (count := len(saved.features)) > _MOST_FIELDS:
        show.text(f"The model has {count:,} features, which is too many for a form. Score a file instead.")
        return ""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = {field.name: _entry(field) for field in case_fields(saved)}
    show.caption("The form starts at a typical training row. Clear a box if its value is unknown.")
    scores = score_case(saved, typed)
    show_notes(scores.notes)
    show.section(case_section(scores), "case")
    return case_text(scores)


def _entry(field: CaseField) -> Any:
    named, levels = (f"predict.case.{field.name}"[:200], show.md(field.name), field.typical), field.levels
    if levels:
        options: dict[str, Any] = {"options": levels, "index": None, "placeholder": "Unknown", "width": 210}
        return controls.entry(st.selectbox, *named, lambda text: levels[levels.index(text)], **options)
    options = {"value": None, "help": field.help, "width": 210}
    if isinstance(field.typical, date):
        return controls.entry(
            st.date_input, *named, date.fromisoformat, min_value=date.min, max_value=date.max, **options
        )
    return controls.entry(
        st.number_input, *named, _finite, step=field.step, format="%g", placeholder="Unknown", **options
    )


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value
