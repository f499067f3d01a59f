"""Watch an open review for others' comments: often while someone is there, then seldom, then not at all.

A page that polled for ever would keep a serverless database awake.
"""

import time

import streamlit as st

from ui import show
from ui.remedies import guarded
from ui.review.state import OpenReview, session

# Until so many seconds have passed with no click and no news, ask every so many.
SCHEDULE = ((120, 2), (600, 15), (1800, 60))


def note_activity() -> None:
    """Once in each run of the whole page."""
    state = session()
    if not state.rerun_by_polling:
        state.active_at = time.monotonic()
    state.rerun_by_polling = False


def _interval() -> int | None:
    idle = time.monotonic() - session().active_at
    return next((seconds for until, seconds in SCHEDULE if idle < until), None)


def watch(opened: OpenReview) -> None:
    seconds = _interval()
    with st.container(horizontal=True, vertical_alignment="center", key=None if seconds is None else "browser-polling"):
        if seconds is None:
            show.caption("This page has stopped looking for new comments, since nothing has happened for a while.")
            st.button("Check for new comments", icon=":material/refresh:")
        else:
            _poll_every(seconds, opened)


def _poll_every(seconds: int, opened: OpenReview) -> None:
    revision, drawn = opened.review.revision, False

    @st.fragment(run_every=seconds)
    @guarded()
    def poll() -> None:
        if drawn:
            opened.refresh()
            has_news = opened.review.revision != revision or bool(opened.stored and opened.stored.access_error)
            if has_news or _interval() != seconds:  # only a run of the whole page can change a fragment's pace
                session().rerun_by_polling = not has_news
                st.rerun()

    poll()
    drawn = True
