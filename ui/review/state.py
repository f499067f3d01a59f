"""The review that a visitor has open, and what else sharing remembers of their visit."""

import time
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import streamlit as st

from engine.errors import FourfoldError
from engine.reviews import (
    AccessRefusedError,
    Bundle,
    Review,
    ReviewGoneError,
    StoredLink,
    VersionGoneError,
    View,
    needs_any,
    view_without,
)
from engine.settings import Settings
from ui.review.share_form import ShareForm
from ui.sources import Source
from ui.workspace import Workspace

if TYPE_CHECKING:
    from engine.reviews.store import Store

_FRESH_SECONDS = 1
# While the database is down each try takes seconds, which would slow every click.
_PAUSE_SECONDS = 20


@dataclass(eq=False)
class StoredReview:
    """A stored review's link, and the store as this visitor may use it."""

    link: StoredLink
    store: "Store"
    next_poll: float = 0.0
    access_error: FourfoldError | None = None  # why the visitor can no longer have it

    def read(self) -> Review:
        return self.store.open(self.link.token, self.link.version)


@dataclass(eq=False)
class OpenReview:
    """Its methods touch nothing of Streamlit's, so a download's thread can call them."""

    review: Review
    stored: StoredReview | None  # None for a bundle, which is in no store
    settings: Settings  # the snapshot's, as they apply to this visitor's copy of the table
    source: Source | None = None  # None while the review lacks its data
    test: Source | None = None
    withheld: frozenset[str] = frozenset()  # the columns of the author's own copy that they did not share
    bundle: Bundle | None = None  # as it came, if the review is one

    @property
    def has_shared_table(self) -> bool:
        """Whether the table came from the store, and not from this visitor."""
        return self.source is not None and self.source.check is not None

    def is_on_screen(self, work: Workspace) -> bool:
        """Whether the analysis is still the snapshot's. Turning a page or a tab does not leave it."""
        return self.source is None or (work.settings == self.settings and work.test is self.test)

    def for_others(self, view: View) -> View:
        """A view of this visitor's copy of the table, as it applies to the shared one."""
        snapshot = self.review.snapshot
        if needs_any(view.settings, self.withheld):  # other settings then hold its values
            return snapshot.view.replace(page=view.page)
        settings = view.settings.replace(target=view.settings.target or snapshot.headline["target"])
        features = snapshot.view.settings.features if self.review.data == "file" else None
        return view_without(view.replace(settings=settings), self.withheld, features)

    def for_own_copy(self, settings: Settings) -> Settings:
        if settings == self.review.snapshot.view.settings:
            return self.settings
        types = {column: kind for column, kind in self.settings.types if column in self.withheld}
        return settings.replace(types=types | dict(settings.types))

    def refresh(self, now: bool = False) -> None:
        """Take in what has changed in the store. If the database is down, the analysis goes on as it was."""
        stored = self.stored
        if stored is None or stored.access_error or (not now and time.monotonic() < stored.next_poll):
            return
        try:
            if now or stored.store.poll(stored.link.token) != self.review.revision:
                self.review = stored.read()
            stored.next_poll = time.monotonic() + _FRESH_SECONDS
        except (AccessRefusedError, ReviewGoneError, VersionGoneError) as error:
            stored.access_error = error
        except FourfoldError:
            stored.next_poll = time.monotonic() + _PAUSE_SECONDS

    def require_data(self, now: bool = False) -> None:
        """Before any use of the borrowed table, or of a result that was cached from it."""
        self.refresh(now)
        if why := (self.stored and self.stored.access_error and self.stored.access_error.text) or self.review.data_gone:
            raise FourfoldError(why)


@dataclass(eq=False)
class ReviewSession:
    opened: OpenReview | None = None
    previous: OpenReview | None = None  # the author's last one, without its tables: a new file may be its next version
    arrived: bool = False  # whether the address that began the visit has been followed
    link_error: FourfoldError | None = None  # why the link that led here shows nothing
    notice: str | None = None  # shown until it is dismissed, or another review is opened
    to_review_page: bool = False  # whether the next run turns to it
    typed_name: str = ""
    sharing: bool = False  # whether the dialog is open
    form: ShareForm = field(default_factory=ShareForm)
    form_resumed: bool = False  # whether any that waited in the tab has been taken up
    made: StoredLink | None = None  # what it has just stored
    active_at: float = field(default_factory=time.monotonic)
    rerun_by_polling: bool = False  # whether this run was begun by the polling, and not by anyone


def session() -> ReviewSession:
    if "reviews" not in st.session_state:
        st.session_state.reviews = ReviewSession()
    return st.session_state.reviews


def open_review_of(work: Workspace) -> OpenReview | None:
    """Turning to another table leaves the review."""
    state = session()
    if (opened := state.opened) and opened.source is not None and opened.source is not work.source:
        state.opened = None
        state.previous = replace(opened, source=None, test=None) if opened.review.authorship else None
    return state.opened
