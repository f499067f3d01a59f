"""What the rows stand for: the question about columns that look like counts or a survey's design, and the controls."""

from collections.abc import Iterable

import streamlit as st

from engine.analysis import HINT_CODES, question
from engine.errors import Note, joined
from engine.tables import Table
from ui import show
from ui.controls import MANY_COLUMNS, change_button, setting
from ui.workspace import Workspace

_ROLES = {"counts": "counts", "weights": "survey weights", "strata": "strata", "group": "sampling units"}


def offer_sampling(work: Workspace, notes: Iterable[Note]) -> None:
    """Ask about all such columns at once. Of several that could be the weights, each has its own button."""
    hints = [(HINT_CODES[note.code], str(note.column)) for note in notes if note.code in HINT_CODES]
    if not hints:
        return
    words, buttons = st.columns([3, 1], vertical_alignment="center")
    with words:
        guesses = joined(f"'{name}' looks like {_ROLES[role]}" for role, name in hints)
        show.warning(f"{guesses}. Is that right? Until you say so, every line counts once, as in a simple sample.")
    design = dict(reversed(hints))
    weights = [(role, name) for role, name in hints if role in ("counts", "weights")][:4]
    accepted = {f"Yes, with '{name}'": design | {role: name} for role, name in weights} if len(weights) > 1 else {}
    with buttons:
        label = "Yes, use the counts" if "counts" in design else "Yes, use the survey design"
        for place, (text, changes) in enumerate((accepted or {label: design}).items()):
            change_button(show.md(text), changes, key=f"sampling-{place}", type="primary", width="stretch", wrap=True)
        features = [*question.ask(work.table(), work.settings).predictors, *(name for _, name in hints)]
        label = "No, it is a feature" if len(hints) == 1 else "No, they are features"
        change_button(label, {"features": features}, key="sampling-features", width="stretch", wrap=True)


def sampling_controls(work: Workspace, table: Table, target: str) -> None:
    settings = work.settings
    names = [name for name in table.kinds if name != target]
    if len(names) > MANY_COLUMNS:
        likely = {*question.likely_sampling_columns(table), *question.splitting_columns(settings)}
        names = [name for name in names if name in likely or table.kinds[name] != "numeric"]
    numbers = [name for name in names if name in table.floats or name in (settings.counts, settings.weights)]
    is_survey = bool(settings.weights or settings.strata)
    with st.expander("Counts, or a survey's weights", expanded=is_survey or bool(settings.counts)):
        counts, weights, strata = st.columns(3)
        with counts:
            setting(
                "counts",
                options=numbers,
                placeholder="None: each line is one row",
                disabled=is_survey and not settings.counts,
            )
        has_counts = bool(settings.counts) and not is_survey
        with weights:
            setting("weights", options=numbers, placeholder="Equal weights", disabled=has_counts)
        with strata:
            setting("strata", options=names, placeholder="No strata", disabled=has_counts)
        show.caption("A survey's sampling unit is 'Group rows by', in the sidebar.")
