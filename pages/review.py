"""Review: the team's comments and decision on a shared snapshot, and ways to take an analysis away."""

import streamlit as st

from engine.errors import counted
from engine.present.review import byline, headline_section
from ui import controls, show
from ui.page import page
from ui.remedies import guarded
from ui.review import account, authoring, banner, discussion, exports, history, polling, share
from ui.review.state import OpenReview, open_review_of


def comments(opened: OpenReview) -> None:
    with st.container():
        discussion.comments(opened)
    if opened.stored:
        discussion.comment_form(work, opened, opened.stored)
    else:
        authoring.store_bundle(work, opened)


def downloads_tab() -> None:
    with guarded():
        exports.downloads_tab(work)
    exports.bundle_opener(work)


def review(opened: OpenReview) -> None:
    snapshot, stored = opened.review.snapshot, opened.stored
    st.title(show.md(snapshot.title), anchor=False)
    show.caption(f"{byline(opened.review)} {counted(len(opened.review.comments), 'comment')}.")
    show.verdict(snapshot.headline["verdict"])
    with st.container():
        if snapshot.summary:
            show.text(snapshot.summary)
        for note in opened.review.notes:
            show.warning(note.text)
        discussion.latest_decision(opened)
        history.point_to_earlier_decision(work, opened)
        if opened.source is None:
            banner.ask_for_data(work, opened)
        if stored:
            polling.watch(opened)
    show.section(headline_section(snapshot, folded=opened.source is not None))
    contents = {
        "comments": ("Comments", lambda: comments(opened)),
        "decision": ("Decision", lambda: discussion.decisions_tab(work, opened)),
        "away": ("Download", downloads_tab),
        "beside": ("Versions and access > Versions side by side", lambda: history.versions_tab(work, opened)),
    }
    if stored and (opened.review.authorship or stored.link.secret):
        label = "Readers, links and deletion" if account.sign_in_offered() else "Links and deletion"
        contents["author"] = (f"Versions and access > {label}", lambda: authoring.authors_tab(work, opened, stored))
    if account.account():
        contents["mine"] = ("Versions and access > My reviews", lambda: history.my_reviews(work))
    controls.tabs("review.tab", contents)


with page("review") as work:
    if current := open_review_of(work):
        review(current)
    else:
        st.title("Review it with your team", anchor=False)
        show.answer(
            "This analysis has not been shared yet.",
            "Share it to get one link, where colleagues see the same figures, comment, and record a decision.",
        )
        share.share_button("start", "Share this analysis")
        if account.account():
            st.header("My reviews", anchor=False)
            with guarded():
                history.my_reviews(work)
        st.header("Download", anchor=False)
        downloads_tab()
