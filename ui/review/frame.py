"""What sharing and sign-in add around every page."""

import streamlit as st

from ui.review import banner, share
from ui.review.opening import open_bundle
from ui.workspace import Workspace


def above_page(work: Workspace) -> None:
    if work.opened and work.opened.has_data:
        banner.banner(work, work.opened)


def lacks_data(work: Workspace) -> bool:
    """Whether the open review came without its table, so that there is nothing to analyse."""
    return work.opened is not None and not work.opened.has_data


def in_sidebar(work: Workspace) -> None:
    if not lacks_data(work):
        share.share_button("share")


def stop_without_data(work: Workspace) -> None:
    if work.opened and lacks_data(work) and work.page != "review":
        banner.without_data(work, work.opened)
        st.stop()


def below_page(work: Workspace) -> None:
    share.share_dialog_if_open()


def open_as_review(work: Workspace, data: bytes) -> None:
    """Open a bundle, and turn to the Review page."""
    open_bundle(work, data)
    st.session_state["review.turn_to"] = "review"
