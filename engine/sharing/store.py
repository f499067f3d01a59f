"""The review store: snapshots, their tables, comments and decisions, each reached only by its token."""

import hashlib
import hmac
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Self

import sqlalchemy as sa

from engine.errors import FourfoldError
from engine.sharing import blobs, removal
from engine.sharing.bundle import Bundle
from engine.sharing.columns import keep_columns
from engine.sharing.database import Database
from engine.sharing.links import StoredLink
from engine.sharing.parquet import table_from_parquet, table_to_parquet
from engine.sharing.quotas import Quotas
from engine.sharing.records import Comment, Decision, Review, Snapshot, now
from engine.sharing.schema import entries, reviews
from engine.sharing.tokens import new_token, token_hash
from engine.sharing.view import View
from engine.tables.table import Table

_KINDS = {Comment: "comment", Decision: "decision"}


class Store:
    """Stored reviews, in SQLite or PostgreSQL. One Store can serve every thread of a process.

    `url` defaults to FOURFOLD_DATABASE_URL, else a file in the user's data folder. Nothing connects until the first
    call, and a Store whose database was down works again when it is back.

    Every failure is a FourfoldError fit to show. Two kinds can be told apart: removal.ReviewGoneError (deleted, expired
    or unknown) and database.DatabaseUnavailableError (down, full or misconfigured).
    """

    def __init__(
        self, url: str | None = None, quotas: Quotas | None = None, clock: Callable[[], datetime] = now
    ) -> None:
        self.database = Database(url)
        self.quotas = quotas or Quotas.from_environment()
        self._clock = clock

    def create(
        self,
        snapshot: Snapshot,
        table: Table | None = None,
        test: Table | None = None,
        *,
        columns: Iterable[str] | None = None,
        expires: datetime | None = None,
        parent: str | None = None,
    ) -> StoredLink:
        """Store a snapshot and return the author's link, which cannot be recovered later. Send others its `.public`.

        With `table` the link carries the data, cut down to `columns` if given (see columns.keep_columns). Without, the
        snapshot must be of a sample, or hold the fingerprints to check a recipient's files against.

        `parent` is the token of the review that the user opened and is now sharing anew. Always pass it unless they
        have since uploaded a file themselves: it is how that review's author can take the data back.
        """
        if table is None and snapshot.view.sample is None and not snapshot.fingerprints:
            raise FourfoldError("A review of an upload needs either its table or the fingerprint of its file.")
        if table is not None and columns is not None:
            snapshot, table, test = keep_columns(snapshot, table, test, columns)
        return self._insert(Bundle(snapshot.replace(created=self._clock()), table, test), expires, parent)

    def create_from_bundle(self, bundle: Bundle, *, expires: datetime | None = None) -> StoredLink:
        """Store an opened bundle as a new review, with its comments, decisions, times and version as they were."""
        return self._insert(bundle, expires, parent=None)

    def open(self, token: str) -> Review:
        """A review with its comments and decisions, but not its tables."""
        with self._transaction() as connection:
            return _review(connection, _find(connection, token))

    def poll(self, token: str) -> int:
        """A number that differs from Review.revision once the review has changed. Cheap enough to ask every second."""
        with self._transaction() as connection:
            return _find(connection, token).revision

    def tables(self, token: str) -> tuple[Table, Table | None]:
        """The table and test table of a review whose `data` is "stored". Cache them under Review.digest."""
        with self._transaction() as connection:
            row = _find(connection, token)
            if row.table_digest is None:
                raise FourfoldError(_review(connection, row).data_gone or "This review was shared without its data.")
            table = blobs.load(connection, row.table_digest)
            test = None if row.test_digest is None else blobs.load(connection, row.test_digest)
        return table_from_parquet(table), None if test is None else table_from_parquet(test)

    def bundle(self, token: str) -> Bundle:
        """All of a review, ready for bundle.write_bundle."""
        review = self.open(token)
        table, test = self.tables(token) if review.data == "stored" else (None, None)
        return Bundle(review.snapshot, table, test, review.comments, review.decisions)

    def comment(self, token: str, name: str, text: str, view: View, *, submission: str | None = None) -> None:
        """Add a comment.

        A failure can come after the database has committed. So give each filled-in form a random `submission`, and
        keep it until a call succeeds: the same words under the same `submission` are stored once.
        """
        self._add(token, Comment(name=name, text=text, view=view, created=self._clock()), submission)

    def decide(
        self, token: str, name: str, model: str, threshold: float | None, reason: str, *, submission: str | None = None
    ) -> None:
        """Record a decision. Earlier ones stay as its history. `submission` is as for `comment`."""
        decision = Decision(name=name, model=model, threshold=threshold, reason=reason, created=self._clock())
        self._add(token, decision, submission)

    def is_author(self, token: str, secret: str | None) -> bool:
        with self._transaction() as connection:
            return _is_author(_find(connection, token), secret)

    def set_expiry(self, token: str, secret: str, expires: datetime | None) -> None:
        """As the author, move the time at which the review is removed, or with None keep it until deleted."""
        seconds = self._expiry(expires)
        with self._transaction(write=True) as connection:
            _update(connection, _find_as_author(connection, token, secret), expires=seconds)

    def delete(self, token: str, secret: str) -> None:
        """As the author, remove the review and its data, and the data of every snapshot reshared from it."""
        with self._transaction(write=True) as connection:
            removal.remove(connection, _find_as_author(connection, token, secret).id, "deleted", self._seconds())
        self.database.scrub()

    def purge(self) -> int:
        """Remove the reviews that have expired, and say how many. Every other call does this first."""
        with self.database.transaction(write=True) as connection:
            expired = removal.overdue(connection, self._seconds())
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
        while True:
            with self.database.transaction(write=write) as connection:
                if not removal.overdue(connection, self._seconds()):
                    yield connection
                    return
            self.purge()

    def _insert(self, bundle: Bundle, expires: datetime | None, parent: str | None) -> StoredLink:
        token, secret, seconds = new_token(), new_token(), self._expiry(expires)
        # Compress before taking the lock that every other writer waits for.
        parquets = [table_to_parquet(table) for table in (bundle.table, bundle.test) if table is not None]
        for parquet in parquets:
            self.quotas.check_table(parquet)
        digests = [hashlib.sha256(parquet).hexdigest() for parquet in parquets]
        self.quotas.check_count("comment", len(bundle.comments))
        self.quotas.check_count("decision", len(bundle.decisions))
        said: list[Comment | Decision] = [*bundle.comments, *bundle.decisions]
        entry_rows = [self._entry_row(token_hash(token), number, entry) for number, entry in enumerate(said, 1)]
        document = self._document(bundle.snapshot)
        size = len(document) + sum(len(entry["document"]) for entry in entry_rows)
        row = {"id": token_hash(token), "secret": token_hash(secret), "expires": seconds, "data": _data_source(bundle)}
        row |= {"revision": len(said), "size": size, "document": document}
        row |= dict(zip(("table_digest", "test_digest"), digests, strict=False))

        with self._transaction(write=True) as connection:
            self.quotas.count_write(connection, self._seconds(), None)
            row["parent"] = _data_parent(connection, parent) if parent and parquets else None
            given = zip(digests, parquets, strict=True)
            new = {digest: parquet for digest, parquet in given if not blobs.is_held(connection, digest)}
            self.quotas.check_room(connection, size + sum(map(len, new.values())))
            for digest, parquet in new.items():
                blobs.save(connection, digest, parquet)
            connection.execute(reviews.insert(), row)
            if entry_rows:
                connection.execute(entries.insert(), entry_rows)
        return StoredLink(token, secret)

    def _add(self, token: str, entry: Comment | Decision, submission: str | None) -> None:
        # The words are part of the key, so that text which was edited before a second try is not dropped.
        words = {name: value for name, value in entry.to_dict().items() if name not in ("created", "view")}
        key = hashlib.sha256(json.dumps([submission, words]).encode()).hexdigest() if submission else None
        with self._transaction(write=True) as connection:
            review = _find(connection, token)
            count = sa.select(sa.func.count()).where(entries.c.review == review.id)
            if key and connection.scalar(count.where(entries.c.submission == key)):
                return
            row = self._entry_row(review.id, review.revision + 1, entry)
            earlier = connection.execute(count.where(entries.c.kind == row["kind"])).scalar_one()
            self.quotas.check_count(row["kind"], earlier + 1)
            self.quotas.count_write(connection, self._seconds(), review.id)
            self.quotas.check_room(connection, len(row["document"]))
            connection.execute(entries.insert(), row | {"submission": key})
            _update(connection, review, size=review.size + len(row["document"]))

    def _entry_row(self, review: str, number: int, entry: Comment | Decision) -> dict[str, Any]:
        return {"review": review, "number": number, "kind": _KINDS[type(entry)], "document": self._document(entry)}

    def _document(self, record: Snapshot | Comment | Decision) -> str:
        document = json.dumps(record.to_dict(), separators=(",", ":"))
        self.quotas.check_document(document)
        return document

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


def _find(connection: sa.Connection, token: str) -> sa.Row:
    """A review's row, without its document."""
    review = token_hash(token)
    columns = [column for column in reviews.c if column is not reviews.c.document]
    row = connection.execute(sa.select(*columns).where(reviews.c.id == review)).first()
    if row is None:
        raise removal.gone(connection, review)
    return row


def _is_author(row: sa.Row, secret: str | None) -> bool:
    return secret is not None and hmac.compare_digest(row.secret, token_hash(secret))


def _find_as_author(connection: sa.Connection, token: str, secret: str) -> sa.Row:
    row = _find(connection, token)
    if not _is_author(row, secret):
        raise FourfoldError("Only the author's own link can delete this review or change when it expires.")
    return row


def _update(connection: sa.Connection, row: sa.Row, **values: Any) -> None:
    connection.execute(reviews.update().where(reviews.c.id == row.id).values(revision=row.revision + 1, **values))


def _review(connection: sa.Connection, row: sa.Row) -> Review:
    document = connection.execute(sa.select(reviews.c.document).where(reviews.c.id == row.id)).scalar_one()
    said = connection.execute(entries.select().where(entries.c.review == row.id).order_by(entries.c.number)).all()
    try:
        snapshot = Snapshot.from_dict(json.loads(document))
        comments = tuple(Comment.from_dict(json.loads(item.document)) for item in said if item.kind == "comment")
        decisions = tuple(Decision.from_dict(json.loads(item.document)) for item in said if item.kind == "decision")
    except FourfoldError as error:
        raise FourfoldError(
            f"This review was made by a newer version of Fourfold than this one. {error.text}"
        ) from error
    digest = "+".join(filter(None, [row.table_digest, row.test_digest])) or None
    expires = None if row.expires is None else datetime.fromtimestamp(row.expires, UTC)
    return Review(snapshot, row.data, digest, expires, comments, decisions, row.revision)


def _data_source(bundle: Bundle) -> str:
    if bundle.table is not None:
        return "stored"
    if bundle.snapshot.view.sample is not None:
        return "sample"
    return "file" if bundle.snapshot.fingerprints else "absent"


def _data_parent(connection: sa.Connection, token: str) -> str | None:
    """The review that a reshared table came from. None if it never held one: the table is then the sharer's own."""
    row = connection.execute(sa.select(reviews.c.id, reviews.c.data).where(reviews.c.id == token_hash(token))).first()
    if row is None or row.data in ("deleted", "expired"):
        raise FourfoldError(
            "The review that this data came from has been deleted or has expired, so the data cannot be shared again. "
            "Upload the file yourself, or share the settings only."
        )
    return row.id if row.data == "stored" else None
