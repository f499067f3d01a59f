"""Review: the team's comments and decision on a shared snapshot, and ways to take an analysis away."""

import streamlit as st

from engine.present.review import byline, headline_section
from ui import controls, show
from ui.page import page
from ui.review import banner, discussion, share, tools
from ui.workspace import Opened


def comments(opened: Opened) -> None:
    discussion.comments()
    if opened.link:
        discussion.comment_form(work, opened, opened.link.token)
    else:
        tools.store_bundle(work, opened)


def decision(opened: Opened) -> None:
    if opened.link:
        discussion.decision_form(work, opened, opened.link.token)
    elif not opened.review.decisions:
        show.caption("No decision was recorded.")
    discussion.decision_history(opened)


def take_away() -> None:
    if work.opened is None or work.opened.has_data:
        tools.take_away(work)
    tools.bundle_opener(work)


def review(opened: Opened) -> None:
    snapshot, link = opened.review.snapshot, opened.link
    st.title(show.md(snapshot.title), anchor=False)
    show.caption(byline(opened.review))
    show.verdict(snapshot.headline["verdict"])
    if snapshot.summary:
        show.text(snapshot.summary)
    with st.container():
        discussion.decision_in_force()
        if not opened.has_data:
            banner.ask_for_data(work, opened)
    show.section(headline_section(snapshot, folded=opened.has_data))
    contents = {
        "comments": ("Comments", lambda: comments(opened)),
        "decision": ("Decision", lambda: decision(opened)),
        "beside": ("Side by side", lambda: tools.side_by_side(work, opened)),
        "away": ("Take it away", take_away),
    }
    if link and link.secret:
        contents["author"] = ("Links and deletion", lambda: tools.as_author(work, opened, link))
    controls.tabs("review.tab", contents)


with page("review") as work:
    if work.opened:
        review(work.opened)
    else:
        st.title("Review it with your team", anchor=False)
        if st.session_state.pop("deleted", False):
            st.success("The review and its stored data were deleted.")
        show.answer(
            "This analysis has not been shared yet.",
            "Share it to get one link, where colleagues see the same figures, comment, and record a decision.",
        )
        share.share_button("start", "Share this analysis")
        st.header("Take it away", anchor=False)
        take_away()
