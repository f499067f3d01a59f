"""What every page says while a review is open: which snapshot it is, whether it has been left, and what it lacks."""

import streamlit as st

from engine.errors import FourfoldError
from engine.version import __version__
from ui import show, sources
from ui.navigation import page_file
from ui.review.opening import open_review, restore
from ui.sources import Source
from ui.uploads import forget_upload, kept_upload
from ui.workspace import Opened, Workspace


def banner(work: Workspace, opened: Opened) -> None:
    snapshot = opened.review.snapshot
    if work.on_snapshot and work.page == "review":
        return
    with st.container(horizontal=True, vertical_alignment="center", key="banner"):
        if work.on_snapshot:
            words = f"Shared snapshot: {snapshot.title}"
            if snapshot.version != __version__:
                words += f" (made with Fourfold {snapshot.version}; Review shows its figures as they were)"
            show.text(words)
        else:
            show.text("You have left the snapshot. Only you see these changes until you share them.")
            if st.button("Back to the snapshot", icon=":material/undo:"):
                restore(work, snapshot.view.replace(page=work.page, settings=opened.settings))
        if work.page != "review":
            label = f"Comments ({len(opened.review.comments)})"
            st.page_link(page_file("review"), label=label, icon=":material/forum:")


def ask_for_data(work: Workspace, opened: Opened) -> None:
    """For a review that came without its table."""
    snapshot = opened.review.snapshot
    if opened.review.data_gone:
        st.warning(show.md(opened.review.data_gone), icon=":material/delete:")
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
        open_review(work, opened.review, opened.link, found)
        st.rerun()


def without_data(work: Workspace, opened: Opened) -> None:
    """In place of any page that would need the table."""
    snapshot = opened.review.snapshot
    st.title(show.md(snapshot.title), anchor=False)
    show.verdict(snapshot.headline["verdict"])
    ask_for_data(work, opened)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.page_link(page_file("review"), label="Read the figures and comments", icon=":material/forum:")
        st.button("Close this review", type="tertiary", on_click=setattr, args=(work, "opened", None))
