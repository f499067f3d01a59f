"""The browser's address: open the link that a visitor arrives by, and keep it up to date afterwards."""

import streamlit as st

from engine.errors import FourfoldError
from engine.sharing.links import StoredLink, link_query, parse_link
from engine.sharing.view import View
from ui import show
from ui.navigation import page_file
from ui.review.opening import open_stored, open_view, refresh
from ui.workspace import Workspace

_ARRIVED = "arrived"


def arrive(work: Workspace) -> None:
    """A link that cannot be opened stops the page, so that nobody takes another analysis for the one they were sent."""
    if not st.session_state.get(_ARRIVED):
        st.session_state[_ARRIVED] = True
        try:
            link = parse_link(st.query_params.to_dict(), work.page)
            if isinstance(link, View):
                open_view(work, link)
            elif link is not None:
                open_stored(work, link)
        except FourfoldError as error:
            work.dead_end = error.text
    refresh(work)
    if work.dead_end:
        st.title("This link cannot be opened", anchor=False)
        show.error(work.dead_end)
        st.button("Go on without it", on_click=setattr, args=(work, "dead_end", None))
        st.stop()
    if page := st.session_state.pop("review.turn_to", None):
        st.switch_page(page_file(page))


def keep_current(work: Workspace) -> None:
    """The address never holds the author's secret, so that it is safe to copy."""
    opened, view = work.opened, work.view()
    link: View | StoredLink = view
    if opened and opened.link and (work.on_snapshot or view.sample is None or not opened.has_data):
        link = opened.link.public
    try:
        query = link_query(link)
    except FourfoldError:  # an upload, which no address can hold
        query = work.private_query
    if query != st.query_params.to_dict():
        st.query_params.from_dict(query)
