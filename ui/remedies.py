"""Notes and refusals that come with their remedy as one click."""

from collections.abc import Iterable
from typing import Any

import streamlit as st

from engine.errors import Note, spelled
from engine.limits import MemoryBudgetError
from ui import show
from ui.controls import refusals_kept
from ui.navigation import page_file
from ui.workspace import Workspace

_USUAL_SAMPLE = 50_000


def offer(work: Workspace, notes: Iterable[Note]) -> list[Note]:
    """Show the notes that one click answers, each with its button, and give back the others."""
    others = []
    for note in dict.fromkeys(notes):
        if note.code == "repeated_subjects" and note.column:
            _warn(work, note, f"Keep each '{note.column}' together", group=note.column)
        else:
            others.append(note)
    return others


def _warn(work: Workspace, note: Note, label: str, **changes: Any) -> None:
    key = f"remedy-{note.code}-{note.column}"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning(show.md(spelled(note.text, show.as_control)), icon=":material/warning:")
        st.button(show.md(label), key, on_click=_change, args=(work,), kwargs=changes)


def _change(work: Workspace, **changes: Any) -> None:
    with refusals_kept():
        work.change(**changes)


def rows_that_fit(error: MemoryBudgetError, rows: int | None) -> int:
    """A round number of the `rows` that were refused, with room to spare for the later pages."""
    fitting = max(int(rows * error.share / 2), 10) if rows else _USUAL_SAMPLE
    return round(fitting, 1 - len(str(fitting)))


def offer_less(work: Workspace, error: MemoryBudgetError) -> None:
    """Below the refusal of work on the current table. A page's first refusal alone has the offer."""
    if work.less_offered:
        return
    work.less_offered = True
    with st.container(horizontal=True, vertical_alignment="center"):
        if work.source.is_file:
            rows = rows_that_fit(error, work.rows)
            st.button(f"Use a sample of {rows:,} rows", "less", on_click=_change, args=(work,), kwargs={"sample": rows})
        if work.page != "data":
            st.page_link(page_file("data"), label="Choose fewer columns", icon=":material/view_column:")
