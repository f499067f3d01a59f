"""Comments, each with the view that it was made on."""

import streamlit as st

from engine.present.review import about
from engine.sharing import link_query
from ui import show
from ui.navigation import page_file
from ui.review import forms
from ui.review.state import OpenReview, StoredReview
from ui.workspace import Workspace

COMMENT_KEY = "comment"  # in an address: the comment whose view to open
_LATEST = 50


def comments(opened: OpenReview) -> None:
    found = list(enumerate(opened.review.comments, 1))
    if not found:
        show.caption("No comments yet.")
    if len(found) > _LATEST and not st.toggle("Show the earlier comments too"):
        found = found[-_LATEST:]
    query = link_query(opened.stored.link.public) if opened.stored else {}
    for place, comment in found:
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                forms.signed_line(comment.name, comment.signature, comment.created, about(comment.view))
                if opened.source:
                    # A link, since a change of page by the server can cross a poll on its way and draw nothing.
                    st.page_link(
                        page_file(comment.view.page),
                        label="Open this view",
                        icon=":material/visibility:",
                        query_params=query | {COMMENT_KEY: str(place)},
                    )
            show.text(comment.text)


def comment_form(work: Workspace, opened: OpenReview, stored: StoredReview) -> None:
    view = opened.for_others(work.view()) if opened.source else opened.review.snapshot.view

    def send(name: str, text: str, submission: str) -> None:
        stored.store.comment(stored.link.token, name, text, view, version=stored.link.version, submission=submission)

    with st.form("comment", enter_to_submit=False):
        forms.text_box("comment", "Your comment")
        show.caption(f"It will point to the view that you last had open: {about(view)}.")
        forms.finish(opened, "comment", {"Post the comment": send})
