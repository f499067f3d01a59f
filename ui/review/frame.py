"""What sharing and sign-in add around every page."""

from functools import partial

import streamlit as st

from ui import show
from ui.review import account, banner, share
from ui.review.opening import open_bundle
from ui.review.state import open_review_of, session
from ui.workspace import Workspace


def above_page(work: Workspace) -> None:
    state, opened = session(), open_review_of(work)
    st.session_state[show.DOWNLOAD_CHECK] = (
        partial(opened.require_data, now=True) if opened and opened.borrowed else None
    )
    if state.notice:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(show.md(state.notice), icon=":material/info:")
            st.button("Dismiss", on_click=setattr, args=(state, "notice", None), type="tertiary")
    if opened and opened.source:
        banner.banner(work, opened)
    if opened:
        banner.newer_version_notice(work, opened)


def is_reviewing(work: Workspace) -> bool:
    return open_review_of(work) is not None


def lacks_data(work: Workspace) -> bool:
    """Whether the open review came without its table, so that there is nothing to analyse."""
    opened = open_review_of(work)
    return opened is not None and opened.source is None


def in_sidebar(work: Workspace) -> None:
    if not lacks_data(work):
        share.share_button("share")
    account.in_sidebar()


def stop_without_data(work: Workspace) -> None:
    if (opened := open_review_of(work)) and opened.source is None and work.page != "review":
        banner.without_data(work, opened)
        st.stop()


def below_page(work: Workspace) -> None:
    share.share_dialog_if_open()


def open_as_review(work: Workspace, data: bytes) -> None:
    """Open a bundle, and turn to the Review page."""
    open_bundle(work, data)
    session().turn_to = "review"
