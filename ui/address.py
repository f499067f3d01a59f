"""The browser's address: open the link that a visitor arrives by, and keep it up to date afterwards."""

import streamlit as st

from engine.errors import FourfoldError
from engine.sharing.links import link_query, parse_link
from engine.sharing.view import View
from ui import show, sources
from ui.workspace import Workspace

_ARRIVED = "arrived"


def arrive(work: Workspace) -> None:
    """A link that cannot be opened stops the page, so that nobody takes another analysis for the one they were sent."""
    if st.session_state.get(_ARRIVED):
        return
    try:
        link = parse_link(st.query_params.to_dict(), work.page)
        if isinstance(link, View):
            work.open(sources.addressed(link), link.settings)
            work.controls = dict(link.controls)
    except FourfoldError as error:
        st.title("This link cannot be opened", anchor=False)
        show.error(str(error))
        st.button("Start with a sample instead", on_click=st.session_state.__setitem__, args=(_ARRIVED, True))
        st.stop()
    st.session_state[_ARRIVED] = True


def keep_current(work: Workspace) -> None:
    try:
        query = link_query(work.view())
    except FourfoldError:  # an upload, which no address can hold
        query = {}
    if query != st.query_params.to_dict():
        st.query_params.from_dict(query)
