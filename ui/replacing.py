"""Nothing replaces a visitor's own table without asking."""

from collections.abc import Callable

import streamlit as st

from ui import show
from ui.faults import callback
from ui.remedies import guarded
from ui.workspace import Workspace, workspace

_PENDING = "pending_replacement"


def replace_table(work: Workspace, replacement: str, action: Callable[[], object]) -> None:
    """Do `action`, which opens `replacement` (a phrase such as "the simulation"). If an upload would go, ask first."""
    action = callback(action)
    if work.has_upload:
        st.session_state[_PENDING] = replacement, action
    else:
        action()


def ask_if_pending() -> bool:
    if pending := st.session_state.get(_PENDING):
        _ask(*pending)
    return pending is not None


def _drop() -> None:
    st.session_state.pop(_PENDING, None)


@st.dialog("Replace your table?", on_dismiss=callback(_drop))
@guarded()
def _ask(replacement: str, action: Callable[[], object]) -> None:
    show.text(f"You are working on {workspace().source.name}. Opening {replacement} closes it.")
    with st.container(horizontal=True):
        keep = st.button("Keep my table", "keep_table", type="primary")
        agreed = st.button("Replace it", "replace_table")
    if keep or agreed:
        _drop()
        if agreed:
            action()
        st.rerun()
