"""Open a view, a stored review or a bundle in a visitor's workspace, and keep an open review current."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from engine.errors import FourfoldError
from engine.sharing.bundle import read_bundle
from engine.sharing.links import StoredLink
from engine.sharing.records import Review, fingerprint
from engine.sharing.view import LAB, View
from ui import sources
from ui.lab.source import simulated
from ui.navigation import page_file
from ui.review.store import store
from ui.sources import Source
from ui.workspace import Opened, Workspace, forget_table

POLL_SECONDS = 2
# While the database is down each try takes seconds, which would slow every click.
_PAUSE_SECONDS = 20


def open_view(work: Workspace, view: View, source: Source | None = None, test: Source | None = None) -> None:
    """Without a `source`, the view names its own table."""
    source = source or (simulated(dict(view.controls)) if view.sample == LAB else sources.bundled(str(view.sample)))
    work.open(source, view.settings, test)
    work.controls = dict(view.controls)
    work.last_page = work.last_page if view.page == "review" else view.page


def open_stored(work: Workspace, link: StoredLink) -> None:
    reviews = store()
    review = reviews.open(link.token)
    if link.secret and not reviews.is_author(link.token, link.secret):
        raise FourfoldError("The author's part of this link does not belong to this review. Ask for the link again.")
    count = len(review.digest.split("+")) if review.digest else 0
    open_review(
        work, review, link, _sources(review, f"stored {review.digest}", count, lambda: reviews.tables(link.token))
    )


def _sources(review: Review, digest: str, count: int, load: Callable[[], Sequence[Any]]) -> list[Source]:
    def source(place: int) -> Source:
        name = [*review.snapshot.files, "Shared table", "Shared table"][place]
        return sources.shared(name, f"{digest} {place}", lambda: load()[place])

    return [source(place) for place in range(count)]


def open_bundle(work: Workspace, data: bytes) -> None:
    bundle = read_bundle(data)
    tables = [table for table in (bundle.table, bundle.test) if table is not None]
    snapshot = bundle.snapshot
    kind = "stored" if tables else "sample" if snapshot.view.sample else "file" if snapshot.fingerprints else "absent"
    review = Review(snapshot, kind, None, None, bundle.comments, bundle.decisions, 0)
    open_review(work, review, None, _sources(review, f"bundle {fingerprint(data)}", len(tables), lambda: tables))


def open_review(work: Workspace, review: Review, link: StoredLink | None, found: list[Source]) -> None:
    """`found` holds the table and any test table, or nothing if the review names a sample or lacks its data."""
    view, has_data = review.snapshot.view, bool(found) or review.data == "sample"
    if has_data:
        open_view(work, view, *found)
    work.opened = Opened(review, link, view.settings, work.test, has_data)
    if link:
        work.visited[link.token] = review.snapshot


def restore(work: Workspace, view: View) -> None:
    """Return to a view of the open review's table."""
    assert work.opened is not None
    work.settings, work.controls, work.test = view.settings, dict(view.controls), work.opened.test
    st.switch_page(page_file(view.page))


def refresh(work: Workspace, now: bool = False) -> None:
    """Take in others' comments, and a deletion. If the database is down the analysis goes on as it was."""
    opened = work.opened
    if opened is None or opened.link is None or (not now and time.monotonic() < opened.next_poll):
        return
    from engine.sharing.removal import ReviewGoneError  # with SQLAlchemy, which most visits never need

    try:
        if store().poll(opened.link.token) != opened.review.revision:
            opened.review = store().open(opened.link.token)
        opened.next_poll = time.monotonic() + POLL_SECONDS / 2
    except ReviewGoneError as error:
        close(work)
        work.dead_end = error.text
    except FourfoldError:
        opened.next_poll = time.monotonic() + _PAUSE_SECONDS
    if work.opened and opened.review.data_gone and _borrowed(work):
        work.discard()
        work.opened = replace(opened, test=None, has_data=False)


def close(work: Workspace) -> None:
    """Leave a review that no longer exists. Its data goes too, unless the visitor brought the table themselves."""
    if work.opened and work.opened.link:
        work.visited.pop(work.opened.link.token, None)
        forget_table(f"stored {work.opened.review.digest} 0")
    if _borrowed(work):
        work.discard()
    work.opened = None


def _borrowed(work: Workspace) -> bool:
    return work.source.digest.startswith("stored ")
