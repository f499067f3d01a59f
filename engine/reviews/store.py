"""The review store: each review's versions, their tables, comments and decisions, reached only by its token."""

import copy
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Self

import sqlalchemy as sa

from engine.errors import FourfoldError
from engine.reviews import membership, reading, removal, writing
from engine.reviews.access import Audience, Visitor
from engine.reviews.bundle import Bundle, zipped_bundle
from engine.reviews.columns import keep_columns
from engine.reviews.database import Database
from engine.reviews.links import StoredLink
from engine.reviews.parquet import table_from_parquet
from engine.reviews.quotas import Quotas
from engine.reviews.records import Comment, Decision, Entry, ListedReview, Review, SignOff, Snapshot, now
from engine.reviews.schema import entries, members, reviews
from engine.reviews.tokens import new_token, token_hash
from engine.reviews.view import View
from engine.tables.table import Table


class Store:
    """Stored reviews, in SQLite or PostgreSQL. One Store can serve every thread of a process.

    `url` defaults to FOURFOLD_DATABASE_URL, else a file in the user's data folder. Nothing connects until the first
    call, and a Store whose database was down works again when it is back. It acts for someone who has not signed in,
    unless it came from `used_by`, and every call checks that they may open the review. A `version` of None stands for
    the earliest that is left. An author is known by `secret`, or else by their account or browser.

    Every failure is a FourfoldError fit to show. Those that can be told apart are in failures.py.
    """

    def __init__(
        self, url: str | None = None, quotas: Quotas | None = None, clock: Callable[[], datetime] = now
    ) -> None:
        self.database = Database(url)
        self.quotas = quotas or Quotas.from_environment()
        self.visitor, self._app_audience, self._clock = Visitor(), Audience(), clock

    def used_by(self, visitor: Visitor, app_audience: Audience | None = None) -> Self:
        """The same store, acting for this visitor. `app_audience` is who the host lets use the app at all."""
        store = copy.copy(self)
        store.visitor, store._app_audience = visitor, app_audience or self._app_audience
        return store

    def create(
        self,
        snapshot: Snapshot,
        table: Table | None = None,
        test: Table | None = None,
        *,
        columns: Iterable[str] | None = None,
        expires: datetime | None = None,
        parent: str | None = None,
        audience: Audience | None = None,
    ) -> StoredLink:
        """Store a snapshot as a new review. Send others the link's `.public`: unless the author has signed in, the
        link holds their secret, which cannot be recovered later.

        With `table` the link carries the data, cut down to `columns` if given (see columns.keep_columns). Without, the
        snapshot must be of a sample, or hold the fingerprints to check a recipient's files against.

        `parent` is the token of the review that the table came from. It is how that review's author can take the data
        back, and keep it from those whom they have not invited.
        """
        return self._create(self._bundled(snapshot, table, test, columns), expires, parent, audience)

    def create_from_bundle(self, bundle: Bundle, *, audience: Audience | None = None) -> StoredLink:
        """Store an opened bundle as a new review, with its comments, decisions, times and version as they were."""
        return self._create(bundle.as_copied(), None, None, audience)

    def add_version(
        self,
        token: str,
        snapshot: Snapshot,
        table: Table | None = None,
        test: Table | None = None,
        *,
        columns: Iterable[str] | None = None,
        data_from: int | None = None,
        secret: str | None = None,
    ) -> int:
        """Add a snapshot to a review's history, and give its number. `data_from` is a version whose tables it shares.

        Anyone who can open the review may add a version, but only an author may add a table, since only an author
        could delete it again.
        """
        bundle = self._bundled(snapshot, table, test, columns) if data_from is None else Bundle(self._signed(snapshot))
        version = writing.NewVersion(bundle, self.quotas)
        with self._transaction(write=True) as connection:
            if version.parquets:
                review = membership.authors_row(connection, token, self.visitor, secret)
            else:
                review = membership.admitted_row(connection, token, self.visitor)
            if data_from is not None:
                version.share_tables_of(self._version_with_data(connection, review, data_from))
            if version.repeats_newest(connection, review):
                return review.last_version
            self.quotas.count_write(connection, self._seconds(), None)
            self._enrol_contributor(connection, token)
            return version.insert(connection, review)

    def open(self, token: str, version: int | None = None) -> Review:
        """A version with its comments and decisions, but not its tables."""
        with self._review(token) as (connection, review):
            return reading.read_review(connection, review, version, self.visitor)

    def poll(self, token: str) -> int:
        """A number that differs from Review.revision once the review has changed. Cheap enough to ask every second."""
        with self._review(token) as (_, review):
            return review.revision

    def tables(self, token: str, version: int | None = None) -> tuple[Table, Table | None]:
        """The table and test table of a version whose `data` is "stored". Cache them under Review.digest."""
        table, *test = map(table_from_parquet, self._parquets(token, version))
        return table, next(iter(test), None)

    def bundle_file(self, token: str, version: int | None = None) -> bytes:
        """All of a version as it now stands, as a .fourfold file, for which no table is unpacked."""
        review = self.open(token, version)
        parquets = self._parquets(token, review.number) if review.data == "stored" else []
        return zipped_bundle(Bundle(review.snapshot, None, None, review.comments, review.decisions), parquets)

    def my_reviews(self) -> list[ListedReview]:
        """Those that the account wrote, wrote in or is invited to, and can still open. The newest comes first."""
        with self._transaction() as connection:
            return reading.list_reviews(connection, self.visitor)

    def comment(self, token: str, name: str, text: str, view: View, *, version: int | None = None) -> None:
        """Add a comment. The name of someone who has signed in takes the place of `name`.

        Like a decision, a sign-off and a version, it is stored once however often the call is repeated.
        """
        self._add(token, version, Comment(text=text, view=view, **self._signer(name)))

    def withdraw_comment(self, token: str, secret: str | None, place: int, *, version: int | None = None) -> None:
        """As its writer or the review's author, erase the words and the view of Review.comments[place]."""
        with self._review(token, write=True) as (connection, review):
            is_author = membership.is_author(connection, review, self.visitor, secret)
            row = reading.version_row(connection, review, version)
            writing.withdraw_comment(connection, row, place, self.visitor, is_author, self.quotas)
        self.database.scrub()

    def decide(
        self,
        token: str,
        name: str,
        model: str,
        threshold: float | None,
        reason: str,
        *,
        fingerprint: str | None = None,
        version: int | None = None,
    ) -> None:
        """Record a decision. Earlier ones stay as its history. `name` is as for `comment`."""
        signer = self._signer(name)
        decision = Decision(model=model, threshold=threshold, fingerprint=fingerprint, reason=reason, **signer)
        self._add(token, version, decision)

    def sign_off(
        self, token: str, name: str, decision: Decision, approved: bool, note: str = "", *, version: int | None = None
    ) -> None:
        """Approve someone else's decision, or send it back. It must still be the latest."""
        sign_off = SignOff(approved=approved, note=note, **self._signer(name))
        decision.check_sign_off(sign_off)
        self._add(token, version, sign_off, answering=decision)

    def is_author(self, token: str, secret: str | None = None) -> bool:
        with self._review(token) as (connection, review):
            return membership.is_author(connection, review, self.visitor, secret)

    def remember_author(self, token: str, secret: str | None = None) -> None:
        """As the author, be known from now on by one's account, or without one by this browser."""
        with self._authors_review(token, secret) as (connection, _):
            membership.enrol(connection, token, self.visitor, "author")

    def forget_browser(self, token: str) -> None:
        with self._review(token, write=True) as (connection, review):
            connection.execute(members.delete().filter_by(review=review.id, key=self.visitor.browser_key))
            written_here = entries.update().filter_by(review=review.id, browser=self.visitor.browser_key)
            connection.execute(written_here.values(browser=None))
            writing.increment_revision(connection, review.id)

    def set_audience(self, token: str, secret: str | None, audience: Audience) -> None:
        """As the author, change who can open the review, and with it the data of any that were reshared from it."""
        with self._authors_review(token, secret) as (connection, review):
            membership.set_audience(connection, token, self.visitor, audience)
            writing.increment_revision(connection, *removal.descendants(connection, review.id))

    def set_expiry(self, token: str, secret: str | None, expires: datetime | None) -> None:
        """As the author, move the time at which the review is removed, or with None keep it until deleted."""
        seconds = self._expiry(expires)
        with self._authors_review(token, secret) as (connection, review):
            connection.execute(reviews.update().filter_by(id=review.id).values(expires=seconds))

    def delete_version(self, token: str, secret: str | None, version: int) -> None:
        """As the author, remove a version, if it is there, and what was said on it. The others keep their data."""
        with self._authors_review(token, secret) as (connection, review):
            removal.remove_version(connection, review.id, version)
        self.database.scrub()

    def delete(self, token: str, secret: str | None = None, *, take_back: bool = True) -> None:
        """As the author, remove every version. With `take_back`, reviews reshared from it lose the data too."""
        with self._authors_review(token, secret) as (connection, review):
            if not take_back:
                connection.execute(reviews.update().filter_by(parent=review.id).values(parent=review.parent))
            removal.remove(connection, review.id, "deleted", self._seconds())
        self.database.scrub()

    def purge(self) -> int:
        """Remove the reviews that have expired, and say how many. Every other call does this first."""
        with self.database.transaction(write=True) as connection:
            expired = removal.expired_reviews(connection, self._seconds())
            for review, time in expired:
                removal.remove(connection, review, "expired", time)
        if expired:
            self.database.scrub()
        return len(expired)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sa.Connection]:
        """A transaction that sees nothing expired. A purge commits apart, so that a refusal cannot undo it."""
        self._app_audience.require(self.visitor.account, "app")
        while True:
            with self.database.transaction(write=write) as connection:
                if not removal.expired_reviews(connection, self._seconds()):
                    yield connection
                    return
            self.purge()

    @contextmanager
    def _review(self, token: str, *, write: bool = False) -> Iterator[tuple[sa.Connection, sa.Row]]:
        with self._transaction(write=write) as connection:
            yield connection, membership.admitted_row(connection, token, self.visitor)

    @contextmanager
    def _authors_review(self, token: str, secret: str | None) -> Iterator[tuple[sa.Connection, sa.Row]]:
        with self._transaction(write=True) as connection:
            review = membership.authors_row(connection, token, self.visitor, secret)
            writing.increment_revision(connection, review.id)
            yield connection, review

    def _parquets(self, token: str, version: int | None) -> list[bytes]:
        with self._review(token) as (connection, review):
            row = self._version_with_data(connection, review, version)
            return [reading.read_parquet(connection, each) for each in (row.table_digest, row.test_digest) if each]

    def _version_with_data(self, connection: sa.Connection, review: sa.Row, number: int | None) -> sa.Row:
        version = reading.version_row(connection, review, number)
        if (data := reading.data_of(connection, review, version, self.visitor)) != "stored":
            why = reading.read_review(connection, review, number, self.visitor).data_gone
            raise FourfoldError(why or "This review was shared without its data.", code=f"data_{data}")
        return version

    def _signer(self, typed_name: str) -> dict[str, Any]:
        account = self.visitor.account
        signature = account.signature if account else None
        return {"name": account.name if account else typed_name, "signature": signature, "created": self._clock()}

    def _signed(self, snapshot: Snapshot) -> Snapshot:
        signer = self._signer(snapshot.author)
        return snapshot.replace(author=signer.pop("name"), **signer)

    def _bundled(
        self, snapshot: Snapshot, table: Table | None, test: Table | None, columns: Iterable[str] | None
    ) -> Bundle:
        if table is None and snapshot.view.sample is None and not snapshot.fingerprints:
            raise FourfoldError(
                "A review of an upload needs either its table or the fingerprint of its file.", code="no_table"
            )
        if table is not None and columns is not None:
            snapshot, table, test = keep_columns(snapshot, table, test, columns)
        return Bundle(self._signed(snapshot), table, test)

    def _create(
        self, bundle: Bundle, expires: datetime | None, parent: str | None, audience: Audience | None
    ) -> StoredLink:
        link = StoredLink(new_token(), None if self.visitor.account else new_token())
        row = {"id": token_hash(link.token), "secret": link.secret and token_hash(link.secret)}
        values = row | {"expires": self._expiry(expires), "revision": 0, "last_version": 0}
        version = writing.NewVersion(bundle, self.quotas)
        with self._transaction(write=True) as connection:
            self.quotas.count_write(connection, self._seconds(), None)
            source = writing.data_source(connection, parent, self.visitor) if parent and version.parquets else None
            connection.execute(reviews.insert(), values | {"parent": source})
            membership.set_audience(connection, link.token, self.visitor, audience or Audience())
            version.insert(connection, membership.admitted_row(connection, link.token, self.visitor))
        return link

    def _add(self, token: str, number: int | None, entry: Entry, answering: Decision | None = None) -> None:
        with self._review(token, write=True) as (connection, review):
            version = reading.version_row(connection, review, number)
            if writing.is_repeat(connection, version, entry):
                return
            if answering and reading.latest_decision(connection, version) != answering.replace(sign_offs=()):
                raise FourfoldError("A newer decision has been recorded since. Read that one, then answer it.")
            self.quotas.count_write(connection, self._seconds(), review.id)
            writing.add_entry(connection, review, version, entry, self.visitor, self.quotas)
            self._enrol_contributor(connection, token)

    def _enrol_contributor(self, connection: sa.Connection, token: str) -> None:
        if self.visitor.account:
            membership.enrol(connection, token, self.visitor, "contributor")

    def _seconds(self) -> int:
        return int(self._clock().timestamp())

    def _expiry(self, expires: datetime | None) -> int | None:
        if expires is None:
            return None
        if expires.tzinfo is None:
            raise FourfoldError("The expiry needs a time zone, since those who open the link may be in another.")
        if int(expires.timestamp()) <= self._seconds():
            raise FourfoldError("The expiry is in the past. Choose a later time.")
        return int(min(expires, datetime(9999, 1, 1, tzinfo=UTC)).timestamp())
