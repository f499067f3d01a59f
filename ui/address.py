"""The browser's address: open the link that a visitor arrives by, and keep it up to date afterwards."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

from engine.errors import FourfoldError
from engine.reviews import AccessRefusedError, StoredLink, View, link_query, needs_any, parse_link
from ui import show
from ui.faults import callback
from ui.navigation import page_file
from ui.review import account, polling
from ui.review.discussion import COMMENT_KEY
from ui.review.opening import open_stored, open_view, refresh_open_review, restore
from ui.review.state import OpenReview, open_review_of, session
from ui.workspace import Workspace


def open_link(work: Workspace) -> None:
    """A link that cannot be opened stops the page, so that nobody takes another analysis for the one they were sent."""
    account.admit()
    polling.note_activity()
    state = session()
    try:
        link = None if state.arrived else parse_link(st.query_params.to_dict(), work.page)
        if isinstance(link, View):
            open_view(work, link)
        elif link is not None:
            open_stored(work, link)
        refresh_open_review(work)
    except FourfoldError as error:
        state.link_error = error
    state.arrived = True  # only now, since a rerun can interrupt the opening
    if state.link_error:
        _explain(state.link_error)
        st.stop()
    turn, state.to_review_page = state.to_review_page, False
    if turn and work.page != "review":
        st.switch_page(page_file("review"))
    _open_comments_view(work)


def _explain(error: FourfoldError) -> None:
    if isinstance(error, AccessRefusedError) and account.sign_in_offered():
        st.title("This link is private", anchor=False)
        account.ask_to_sign_in(error.text)
    else:
        st.title("This link cannot be opened", anchor=False)
        no_sign_in = " This app offers no sign-in: tell whoever runs it." * isinstance(error, AccessRefusedError)
        show.error(error.text + no_sign_in)
    st.button("Open a sample instead", on_click=callback(setattr), args=(session(), "link_error", None))


def _open_comments_view(work: Workspace) -> None:
    if (number := st.query_params.get(COMMENT_KEY)) and (opened := open_review_of(work)) and opened.source:
        for place, comment in enumerate(opened.review.comments, 1):
            if number == str(place):
                restore(work, opened, comment.view)


def update_address(work: Workspace) -> None:
    """The address never holds the author's secret, so that it is safe to copy."""
    opened, query = open_review_of(work), work.private_query
    for link in _links_into(opened, work) if opened and opened.stored else [work.view()]:
        with suppress(FourfoldError):  # an upload, or a view too long for an address
            query = link_query(link)
            break
    if query != st.query_params.to_dict():
        st.query_params.from_dict(query)


def _links_into(opened: OpenReview, work: Workspace) -> list[View | StoredLink]:
    """The most exact first."""
    assert opened.stored
    link = opened.stored.link
    if opened.source is None:
        return [replace(link, secret=None)]
    view = opened.for_others(work.view())
    if opened.is_on_screen(work):
        is_as_shared = view.controls == opened.review.snapshot.view.controls
        return [link.public if is_as_shared else replace(link.public, controls=view.controls), link.public]
    if work.test is opened.test and not needs_any(work.settings, opened.withheld):
        return [replace(link.public, controls=view.controls, settings=view.settings), link.public]
    return [] if work.has_upload else [link.public]  # what is on the screen needs data that the review lacks
