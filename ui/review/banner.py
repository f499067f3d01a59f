"""What every page says while a review is open: which snapshot it is, whether it has been left, and what it lacks."""

from contextlib import suppress
from functools import partial

import streamlit as st

from engine.errors import FourfoldError
from engine.present.review import newer_version
from ui import show, sources, withholding
from ui.faults import callback
from ui.navigation import page_file
from ui.review import history
from ui.review.opening import close, restore, show_review
from ui.review.state import OpenReview, open_review_of, session
from ui.sources import Source, forget_upload, kept_upload
from ui.workspace import Workspace


def above_page(work: Workspace) -> None:
    state, opened = session(), open_review_of(work)
    check = partial(opened.require_data, now=True) if opened and opened.has_shared_table else None
    st.session_state[show.DOWNLOAD_CHECK] = check
    _match_withholding(work, opened)
    if state.notice:
        with st.container(horizontal=True, vertical_alignment="center"):
            show.info(state.notice)
            st.button("Dismiss", on_click=callback(setattr), args=(state, "notice", None), type="tertiary")
    if opened and opened.source:
        _banner(work, opened)
    if opened and (words := newer_version(opened.review)):
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            show.text(words)
            history.version_buttons(work, opened, opened.review.newest, "newer")


def _match_withholding(work: Workspace, opened: OpenReview | None) -> None:
    """The review and the browser each know of columns that are withheld."""
    if (earlier := opened or session().previous) and earlier.review.shared_columns is not None:
        withholding.learn_from_review(earlier.review.shared_columns)
    if opened and opened.source:
        with suppress(FourfoldError):  # the page says why
            lacking = opened.withheld if opened.review.data == "stored" else frozenset()
            opened.withheld = lacking | withholding.withheld(work)


def _banner(work: Workspace, opened: OpenReview) -> None:
    review, snapshot = opened.review, opened.review.snapshot
    if opened.is_on_screen(work) and work.page == "review":
        return
    with st.container(horizontal=True, vertical_alignment="center", key="banner"):
        if opened.is_on_screen(work):
            words = f"Shared version: {snapshot.title}" + f", version {review.number}" * (review.newest > 1)
            if not snapshot.is_from_this_release:
                words += f" (made with Fourfold {snapshot.version}; Review shows its figures as they were)"
            show.text(words)
        else:
            show.text("You have changed the shared analysis. Only you see your changes until you share them.")
            tab = {name: value for name, value in work.controls.items() if name == "review.tab"}
            view = snapshot.view.replace(controls=dict(snapshot.view.controls) | tab)
            st.button(
                "Back to the shared version",
                on_click=callback(restore),
                args=(work, opened, view),
                icon=":material/undo:",
            )
        if work.page != "review":
            st.page_link(page_file("review"), label=f"Comments ({len(review.comments)})", icon=":material/forum:")


def ask_for_data(work: Workspace, opened: OpenReview) -> None:
    """For a review that came without its table."""
    snapshot = opened.review.snapshot
    if opened.review.data_gone:
        st.warning(show.md(opened.review.data_gone), icon=":material/block:")
        return
    show.text("This link holds the settings but not the data. Upload your copy of the file to see the analysis.")
    found: list[Source] = []
    for place in range(len(snapshot.fingerprints)):
        name = [*snapshot.files, "The file", "The file"][place]
        if file := kept_upload(f"asked.{place}", show.md(name)):
            try:
                snapshot.check_file(file.digest, test=bool(place))
                found.append(sources.uploaded(file))
                show.caption(f"{file.name} is the right file.")
            except FourfoldError as error:
                show.error(error.text)
    if len(found) == len(snapshot.fingerprints):
        for place in range(len(found)):
            forget_upload(f"asked.{place}")
        show_review(work, opened, found)
        st.rerun()


def without_data(work: Workspace, opened: OpenReview) -> None:
    """In place of any page that would need the table."""
    snapshot = opened.review.snapshot
    st.title(show.md(snapshot.title), anchor=False)
    show.verdict(snapshot.headline["verdict"])
    ask_for_data(work, opened)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.page_link(page_file("review"), label="Read the figures and comments", icon=":material/forum:")
        st.button("Close this review", type="tertiary", on_click=callback(close), args=(work,))
