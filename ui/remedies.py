"""Notes and refusals that come with their remedy as one click."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import streamlit as st

from engine.errors import Note, joined, spelled
from engine.limits import MemoryBudgetError
from engine.tables import with_missing_codes
from ui import show
from ui.controls import refusals_kept
from ui.navigation import page_file
from ui.workspace import Workspace

_MOST_BUTTONS = 12
_USUAL_SAMPLE = 50_000


def offer(work: Workspace, notes: Iterable[Note]) -> list[Note]:
    """Show the notes that one click answers, each with its button, and give back the others."""
    others, codes = [], []
    for note in dict.fromkeys(notes):
        if note.code == "repeated_subjects" and note.column:
            _warn(work, note, f"Keep each '{note.column}' together", group=note.column)
        elif note.code == "missing_code" and _can_blank(work, note):
            codes.append(note)
        else:
            others.append(note)
    with st.expander(f"{len(codes)} columns may hold a code for 'missing'", True) if len(codes) > 2 else nullcontext():
        for note in codes[:_MOST_BUTTONS]:
            column = str(note.column)
            blanked = with_missing_codes(work.choices.settings, work.table(), column).only(["missing_codes"])
            label = f"Count {joined(work.table().format(column).suspected_codes)} in '{column}' as missing"
            _warn(work, note, label, **blanked.to_dict())
    return [*others, *codes[_MOST_BUTTONS:]]


def _can_blank(work: Workspace, note: Note) -> bool:
    """Not so for a note about the test table, or a table that was typed before it was shared."""
    return work.source.can_be_reread and note in work.table().notes


def _warn(work: Workspace, note: Note, label: str, **changes: Any) -> None:
    key = f"remedy-{note.code}-{note.column}"
    words, remedy = st.columns([3, 1], vertical_alignment="center")
    words.warning(show.md(spelled(note.text, show.as_control)), icon=":material/warning:")
    remedy.button(show.md(label), key, on_click=_change, args=(work,), kwargs=changes, width="stretch", wrap=True)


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
