"""From the store's rows to a Review. One damaged document costs only itself."""

import io
import json
from collections import Counter
from datetime import UTC, datetime
from typing import TypeVar

import sqlalchemy as sa

from engine.errors import FourfoldError, Note
from engine.limits import check_memory
from engine.reviews import membership, removal
from engine.reviews.access import Visitor
from engine.reviews.checks import Record
from engine.reviews.failures import VersionGoneError
from engine.reviews.links import StoredLink
from engine.reviews.records import Comment, Decision, Entry, ListedReview, Review, SignOff, Snapshot
from engine.reviews.schema import entries, pieces, tables, versions

R = TypeVar("R", bound=Record)
ENTRY_KINDS: dict[str, type[Entry]] = {"comment": Comment, "decision": Decision, "sign-off": SignOff}
_UNREADABLE = "damaged, or made by a newer version of Fourfold"


def version_row(connection: sa.Connection, review: sa.Row, number: int | None) -> sa.Row:
    """A version without its document. None stands for the earliest that is left."""
    columns = [column for column in versions.c if column is not versions.c.document]
    rows = connection.execute(sa.select(*columns).filter_by(review=review.id).order_by(versions.c.number)).all()
    for row in rows:
        if number in (None, row.number):
            return row
    what = "was deleted by the review's author" if number in range(1, review.last_version + 1) else "does not exist"
    raise VersionGoneError(f"Version {number} {what}.", rows[-1].number)


def data_of(connection: sa.Connection, review: sa.Row, version: sa.Row, visitor: Visitor) -> str:
    restricted = version.data == "stored" and not membership.sources_admit(connection, review, visitor)
    return "restricted" if restricted else version.data


def read_parquet(connection: sa.Connection, digest: str) -> bytes:
    size = connection.execute(sa.select(tables.c.size).filter_by(digest=digest)).scalar_one()
    check_memory(2 * size, "Fetching the shared table", "Ask for it to be shared with fewer rows or columns.")
    query = sa.select(pieces.c.parquet).where(pieces.c.digest == digest).order_by(pieces.c.number)
    sink = io.BytesIO()
    sink.writelines(connection.scalars(query.execution_options(yield_per=2)))
    return sink.getvalue()


def read_review(connection: sa.Connection, review: sa.Row, number: int | None, visitor: Visitor) -> Review:
    version = version_row(connection, review, number)
    query = sa.select(versions.c.number, versions.c.document).filter_by(review=review.id).order_by(versions.c.number)
    snapshots = {row.number: _parsed(Snapshot, row.document) for row in connection.execute(query)}
    if (snapshot := snapshots[version.number]) is None:
        raise FourfoldError(f"This review cannot be read: it is {_UNREADABLE} than this one.")
    history = {number: each for number, each in snapshots.items() if each}
    comments, decisions, unreadable = _read_entries(connection, version)
    unreadable["version"] = len(snapshots) - len(history)
    data, authorship = data_of(connection, review, version, visitor), membership.authorship(connection, review, visitor)
    audience = membership.audience_of(review)
    return Review(
        snapshot,
        data,
        "+".join(filter(None, [version.table_digest, version.test_digest])) if data == "stored" else None,
        None if review.expires is None else datetime.fromtimestamp(review.expires, UTC),
        comments,
        decisions,
        review.revision,
        version.number,
        history,
        tuple(_unreadable_note(kind, count) for kind, count in unreadable.items() if count),
        audience if authorship else audience.replace(invited=()),
        authorship,
        len(removal.descendants(connection, review.id)) if authorship else 0,
    )


def _read_entries(
    connection: sa.Connection, version: sa.Row
) -> tuple[tuple[Comment, ...], tuple[Decision, ...], Counter[str]]:
    """A version's comments and decisions, and how many entries of each kind could not be read."""
    comments: list[Comment] = []
    decisions: list[Decision | None] = [None]  # None where one is unreadable, so that its sign-offs go to no other
    unreadable: Counter[str] = Counter()
    query = entries.select().filter_by(review=version.review, version=version.number).order_by(entries.c.number)
    for row in connection.execute(query):
        match _parsed(ENTRY_KINDS.get(row.kind, Comment), row.document):
            case Comment() as comment:
                comments.append(comment)
            case Decision() as decision:
                decisions.append(decision)
            case SignOff() as sign_off if latest := decisions[-1]:
                decisions[-1] = latest.replace(sign_offs=(*latest.sign_offs, sign_off))
            case None:
                unreadable[row.kind if row.kind in ENTRY_KINDS else "comment"] += 1
                decisions += [None] * (row.kind == "decision")
    return tuple(comments), tuple(filter(None, decisions)), unreadable


def latest_decision(connection: sa.Connection, version: sa.Row) -> Decision | None:
    """The one that a sign-off added now would answer, without its sign-offs."""
    query = sa.select(entries.c.document).filter_by(review=version.review, version=version.number, kind="decision")
    document = connection.scalar(query.order_by(entries.c.number.desc()).limit(1))
    return None if document is None else _parsed(Decision, document)


def list_reviews(connection: sa.Connection, visitor: Visitor) -> list[ListedReview]:
    listed = []
    for review, role in membership.roles_of(connection, visitor).items():
        row = membership.row_by_id(connection, review)
        if row is not None and membership.admits(connection, row, visitor):
            query = versions.select().filter_by(review=review).order_by(versions.c.number.desc()).limit(1)
            newest = connection.execute(query).one()
            if snapshot := _parsed(Snapshot, newest.document):
                listed.append(ListedReview(StoredLink(row.token, version=newest.number), snapshot, role))
    return sorted(listed, key=lambda each: each.snapshot.created, reverse=True)


def _parsed(kind: type[R], document: str) -> R | None:
    try:
        return kind.from_dict(json.loads(document))
    except (ValueError, RecursionError):
        return None


def _unreadable_note(kind: str, count: int) -> Note:
    caution = " The decision shown may not stand as it seems." if kind in ("decision", "sign-off") else ""
    message = "{entries:,} {kind!s}{entries:|s} could not be read ({why!s})." + caution
    return Note.of("unreadable_entries", message, entries=count, kind=kind, why=_UNREADABLE)
