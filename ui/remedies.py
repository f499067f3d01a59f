"""A calm end to any error, and the notes and refusals that come with their remedy as one click."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import streamlit as st

from engine.analysis import HINT_CODES, question
from engine.errors import Note, joined
from engine.limits import MemoryBudgetError
from engine.tables import with_missing_codes
from ui import show
from ui.controls import change_button
from ui.faults import error_message
from ui.navigation import page_file
from ui.progress import server_job
from ui.workspace import Workspace, workspace

_MOST_BUTTONS = 12
_USUAL_SAMPLE = 50_000


@contextmanager
def guarded() -> Iterator[None]:
    """Shows any error in its place. A fragment or dialog runs without its page, so each has its own guard."""
    try:
        with server_job():
            yield
    except MemoryBudgetError as error:
        show.error(error.text)
        _offer_less(workspace(), error)
    except Exception as error:
        show.error(error_message(error))


def names_subjects(note: Note) -> bool:
    return note.code == "repeated_subjects" and note.column is not None


def is_offered_above(note: Note) -> bool:
    return names_subjects(note) or note.code in HINT_CODES


def offer_grouping(notes: Iterable[Note]) -> None:
    for note in filter(names_subjects, notes):
        _warn(note, {f"Keep each '{note.column}' together": {"group": note.column}})


def offer_roles(work: Workspace, notes: Sequence[Note]) -> list[Note]:
    """Show each column that was set aside for its many small levels, with its two uses. Give back the other notes."""
    offered = [note for note in notes if note.code == "small_levels"][:_MOST_BUTTONS]
    for note in offered:
        features = [*question.ask(work.table(), work.settings).predictors, note.column]
        _warn(
            note,
            {
                f"Keep each '{note.column}' together": {"group": note.column},
                "Use it as a feature": {"features": features},
            },
        )
    return [note for note in notes if note not in offered]


def offer_leaving_out(work: Workspace, notes: Sequence[Note]) -> list[Note]:
    """Show each column that may be known only after the outcome, with its button. Give back the other notes."""
    for note in notes:
        if note.code == "leak":
            names = [note.column] if note.column else note.columns
            label = f"Leave {'it' if len(names) == 1 else 'them'} out"
            _warn(note, {label: {"exclude": [*work.choices.settings.exclude, *names]}})
    return [note for note in notes if note.code != "leak"]


def offer_missing_codes(work: Workspace, notes: Sequence[Note]) -> list[Note]:
    """Show the notes on codes for 'missing', each with its button, and give back the others."""
    # A table that was typed before it was shared cannot be read again, and the test table has no such setting.
    of_table = work.table().notes if work.source.can_be_reread else ()
    codes = [note for note in dict.fromkeys(notes) if note.code == "missing_code" and note in of_table]
    with st.expander(f"{len(codes)} columns may hold a code for 'missing'", True) if len(codes) > 2 else nullcontext():
        for note in codes[:_MOST_BUTTONS]:
            column = str(note.column)
            blanked = with_missing_codes(work.choices.settings, work.table(), column).only(["missing_codes"])
            label = f"Count {joined(work.table().format(column).suspected_codes)} in '{column}' as missing"
            _warn(note, {label: blanked.to_dict()})
    return [note for note in notes if note not in codes[:_MOST_BUTTONS]]


def _warn(note: Note, remedies: Mapping[str, Mapping[str, Any]]) -> None:
    """`remedies` are the settings that each button changes, by its label."""
    words, remedy = st.columns([3, 1], vertical_alignment="center")
    with words:
        show.warning(note.text)
    with remedy:
        for place, (label, changes) in enumerate(remedies.items()):
            key = f"remedy-{note.code}-{note.column}" + f"-{place}" * bool(place)
            change_button(show.md(label), changes, key=key, width="stretch", wrap=True)


def rows_that_fit(error: MemoryBudgetError, rows: int | None) -> int:
    """A round number of the `rows` that were refused, with room to spare for the later pages."""
    fitting = max(int(rows * error.share / 2), 10) if rows else _USUAL_SAMPLE
    return round(fitting, 1 - len(str(fitting)))


def _offer_less(work: Workspace, error: MemoryBudgetError) -> None:
    """Below the refusal of work on the current table. A page's first refusal alone has the offer."""
    if work.less_offered:
        return
    work.less_offered = True
    with st.container(horizontal=True, vertical_alignment="center"):
        if work.source.is_file:
            rows = rows_that_fit(error, work.rows)
            change_button(f"Use a sample of {rows:,} rows", {"sample": rows}, key="less")
        if work.page != "data":
            st.page_link(page_file("data"), label="Choose fewer columns", icon=":material/view_column:")
