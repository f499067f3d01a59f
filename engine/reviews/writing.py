"""From a snapshot or an entry to the store's rows, within the quotas. The caller holds the write lock."""

import hashlib
import json
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from engine.errors import FourfoldError
from engine.reviews import membership
from engine.reviews.access import Visitor
from engine.reviews.bundle import Bundle
from engine.reviews.checks import Record
from engine.reviews.parquet import table_to_parquet
from engine.reviews.quotas import Quotas
from engine.reviews.reading import ENTRY_KINDS, entry_rows, is_written_by, parse_entry, parse_record
from engine.reviews.records import Comment, Entry, Snapshot
from engine.reviews.schema import entries, pieces, reviews, tables, versions
from engine.reviews.tokens import token_hash
from engine.reviews.view import View

# Drivers copy a value several times on its way. A 50 MB table in one value cost over 300 MB of memory.
_PIECE_BYTES = 2**20
_REPEATED_WITHIN = timedelta(seconds=30)
_KIND_NAMES = {kind: name for name, kind in ENTRY_KINDS.items()}


class NewVersion:
    """A version ready to insert. Its tables are compressed here, before the lock that other writers wait for."""

    def __init__(self, bundle: Bundle, quotas: Quotas) -> None:
        parquets = [table_to_parquet(table) for table in (bundle.table, bundle.test) if table is not None]
        for parquet in parquets:
            quotas.check_table(parquet)
        digests = [hashlib.sha256(parquet).hexdigest() for parquet in parquets]
        self.parquets = dict(zip(digests, parquets, strict=True))
        discussion: list[Entry] = [*bundle.comments]
        for decision in bundle.decisions:
            discussion += [decision.replace(sign_offs=()), *decision.sign_offs]
        for name, kind in ENTRY_KINDS.items():
            quotas.check_count(name, sum(isinstance(entry, kind) for entry in discussion))
        self._entries = [_entry_row(entry, quotas) for entry in discussion]
        self._row: dict[str, Any] = {"data": bundle.data, "document": _document(bundle.snapshot, quotas)}
        self._row |= dict(zip(("table_digest", "test_digest"), digests, strict=False))
        self._row["size"] = sum(len(row["document"]) for row in (self._row, *self._entries))
        self._snapshot, self._quotas = bundle.snapshot, quotas
        self._of_review = {} if bundle.table is None else {"shared_columns": json.dumps(list(bundle.table.kinds))}

    def share_tables_of(self, version: sa.Row) -> None:
        self._row |= {"data": "stored", "table_digest": version.table_digest, "test_digest": version.test_digest}

    def repeats_newest(self, connection: sa.Connection, review: sa.Row) -> bool:
        """Whether the last version added differs from this in nothing but its time, as after a double click."""
        newest = connection.execute(versions.select().filter_by(review=review.id, number=review.last_version)).first()
        if newest is None or newest.number == 1 or (earlier := parse_record(Snapshot, newest.document)) is None:
            return False
        same_tables = all(getattr(newest, name) == self._row.get(name) for name in ("table_digest", "test_digest"))
        return same_tables and self._snapshot.replace(created=earlier.created) == earlier

    def insert(self, connection: sa.Connection, review: sa.Row) -> int:
        self._quotas.check_count("version", _count(connection, versions, review=review.id) + 1)
        new = {digest: file for digest, file in self.parquets.items() if not _count(connection, tables, digest=digest)}
        self._quotas.check_room(connection, self._row["size"] + sum(map(len, new.values())))
        for digest, parquet in new.items():
            connection.execute(tables.insert(), {"digest": digest, "size": len(parquet)})
            for number, start in enumerate(range(0, len(parquet), _PIECE_BYTES)):
                piece = parquet[start : start + _PIECE_BYTES]
                connection.execute(pieces.insert(), {"digest": digest, "number": number, "parquet": piece})
        number = review.last_version + 1
        connection.execute(versions.insert(), self._row | {"review": review.id, "number": number})
        for place, row in enumerate(self._entries, review.revision + 1):
            connection.execute(entries.insert(), row | {"review": review.id, "number": place, "version": number})
        revision = review.revision + len(self._entries) + 1
        changes = {"last_version": number, "revision": revision, **self._of_review}
        connection.execute(reviews.update().filter_by(id=review.id).values(changes))
        return number


def is_repeat(connection: sa.Connection, version: sa.Row, entry: Entry) -> bool:
    """Whether this is a double click, or a second try after a commit whose answer was lost.

    It is if it repeats the version's last entry. Others can get in between, so for a few seconds it is also if it
    repeats its writer's last, unless a decision has been recorded since.
    """
    for place, row in enumerate(connection.execute(entry_rows(version).order_by(entries.c.number.desc()).limit(20))):
        earlier = parse_entry(row)
        if earlier is None or (place and entry.created - earlier.created > _REPEATED_WITHIN):
            break
        if earlier.person == entry.person or row.kind == "decision":
            return entry.repeats(earlier)
    return False


def add_entry(
    connection: sa.Connection, review: sa.Row, version: sa.Row, entry: Entry, visitor: Visitor, quotas: Quotas
) -> None:
    row: dict[str, Any] = _entry_row(entry, quotas) | {"browser": None if entry.signature else visitor.browser_key}
    place = {"review": review.id, "version": version.number}
    quotas.check_count(row["kind"], _count(connection, entries, **place, kind=row["kind"]) + 1)
    quotas.check_room(connection, len(row["document"]))
    connection.execute(entries.insert(), row | place | {"number": review.revision + 1})
    _add_size(connection, version, len(row["document"]))


def withdraw_comment(
    connection: sa.Connection, version: sa.Row, place: int, visitor: Visitor, is_author: bool, quotas: Quotas
) -> None:
    rows = connection.execute(entry_rows(version).filter_by(kind="comment").order_by(entries.c.number))
    comments = [(row, comment) for row in rows if isinstance(comment := parse_entry(row), Comment)]
    if place not in range(len(comments)):
        raise FourfoldError("There is no such comment on this version.")
    row, comment = comments[place]
    is_writer = is_written_by(row, comment, visitor)
    if not (is_writer or is_author):
        raise FourfoldError("A comment can be withdrawn only by whoever wrote it, or by the review's author.")
    by = comment.withdrawn_by or ("writer" if is_writer else "author")
    document = _document(comment.replace(text="", view=View(), withdrawn_by=by), quotas)
    connection.execute(entries.update().filter_by(review=row.review, number=row.number).values(document=document))
    _add_size(connection, version, len(document) - len(row.document))


def _add_size(connection: sa.Connection, version: sa.Row, added: int) -> None:
    place = {"review": version.review, "number": version.number}
    connection.execute(versions.update().filter_by(**place).values(size=version.size + added))
    increment_revision(connection, version.review)


def increment_revision(connection: sa.Connection, *changed: str) -> None:
    """Let those who have these reviews open notice a change."""
    connection.execute(reviews.update().where(reviews.c.id.in_(changed)).values(revision=reviews.c.revision + 1))


def data_source(connection: sa.Connection, token: str, visitor: Visitor) -> str | None:
    """The review whose author can take a reshared table back. None if the table is the sharer's own."""
    held = set(connection.scalars(sa.select(versions.c.data).filter_by(review=token_hash(token))))
    if "stored" in held:
        source = membership.admitted_row(connection, token, visitor)
        return source.parent if membership.authorship(connection, source, visitor) else source.id
    if not held or held & {"deleted", "expired"}:
        raise FourfoldError(
            "The review that this data came from has been deleted or has expired, so the data cannot be shared again. "
            "Upload the file yourself, or share the settings only.",
            code="data_taken_back",
        )
    return None


def _count(connection: sa.Connection, table: sa.Table, **values: Any) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(table).filter_by(**values)).scalar_one()


def _entry_row(entry: Entry, quotas: Quotas) -> dict[str, Any]:
    return {"kind": _KIND_NAMES[type(entry)], "document": _document(entry, quotas)}


def _document(record: Record, quotas: Quotas) -> str:
    document = json.dumps(record.to_dict(), separators=(",", ":"))
    quotas.check_document(document)
    return document
