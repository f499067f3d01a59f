"""From the store's rows to a Review. One damaged document costs only itself."""

import io
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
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
from engine.reviews.parquet import column_names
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
    snapshots = {row.number: parse_record(Snapshot, row.document) for row in connection.execute(query)}
    if (snapshot := snapshots[version.number]) is None:
        raise FourfoldError(
            f"This review cannot be read: it is {_UNREADABLE} than this one.", code="unreadable_version"
        )
    history = {number: each for number, each in snapshots.items() if each}
    discussions = _discussions(connection, version, visitor)
    discussion = discussions[version.number]
    discussion.unreadable["version"] = len(snapshots) - len(history)
    data, authorship = data_of(connection, review, version, visitor), membership.authorship(connection, review, visitor)
    audience = membership.audience_of(review)
    return Review(
        snapshot,
        data,
        "+".join(filter(None, [version.table_digest, version.test_digest])) if data == "stored" else None,
        None if review.expires is None else datetime.fromtimestamp(review.expires, UTC),
        tuple(discussion.comments),
        tuple(filter(None, discussion.decisions)),
        review.revision,
        version.number,
        history,
        tuple(_unreadable_note(kind, count) for kind, count in discussion.unreadable.items() if count),
        audience if authorship else audience.replace(invited=()),
        authorship,
        len(removal.descendants(connection, review.id)) if authorship else 0,
        frozenset(discussion.own_comments),
        {number: latest for number, each in discussions.items() if (latest := each.decisions[-1])},
        _shared_columns(connection, review) if authorship else None,
        not membership.sources_admit(connection, review, Visitor()),
    )


def _shared_columns(connection: sa.Connection, review: sa.Row) -> frozenset[str] | None:
    """Earlier releases did not record them. Then a column that any version lacks counts as withheld."""
    if review.shared_columns is not None:
        return frozenset(json.loads(review.shared_columns))
    digests = set(connection.scalars(sa.select(versions.c.table_digest).filter_by(review=review.id))) - {None}
    return frozenset.intersection(*(_columns_of(connection, digest) for digest in digests)) if digests else None


def _columns_of(connection: sa.Connection, digest: str) -> frozenset[str]:
    query = sa.select(pieces.c.parquet).where(pieces.c.digest == digest).order_by(pieces.c.number.desc()).limit(1)
    end, read = b"", 0
    while not (names := column_names(end)) and (piece := connection.scalar(query.offset(read))):
        end, read = piece + end, read + 1
    return frozenset(names)


@dataclass
class _Discussion:
    """What was said on one version, and how many entries of each kind could not be read."""

    comments: list[Comment] = field(default_factory=list)
    own_comments: set[int] = field(default_factory=set)
    # None where one is unreadable, so that its sign-offs go to no other.
    decisions: list[Decision | None] = field(default_factory=lambda: [None])
    unreadable: Counter[str] = field(default_factory=Counter)

    def add(self, row: sa.Row, visitor: Visitor) -> None:
        match parse_entry(row):
            case Comment() as comment:
                self.own_comments |= {len(self.comments)} if is_written_by(row, comment, visitor) else set()
                self.comments.append(comment)
            case Decision() as decision:
                self.decisions.append(decision)
            case SignOff() as sign_off if latest := self.decisions[-1]:
                self.decisions[-1] = latest.replace(sign_offs=(*latest.sign_offs, sign_off))
            case None:
                self.unreadable[row.kind if row.kind in ENTRY_KINDS else "comment"] += 1
                self.decisions += [None] * (row.kind == "decision")


def _discussions(connection: sa.Connection, version: sa.Row, visitor: Visitor) -> dict[int, _Discussion]:
    """By version. Of the other versions only the decisions are read."""
    found: dict[int, _Discussion] = defaultdict(_Discussion)
    wanted = (entries.c.version == version.number) | (entries.c.kind != "comment")
    query = entries.select().filter_by(review=version.review).where(wanted).order_by(entries.c.number)
    for row in connection.execute(query):
        found[row.version].add(row, visitor)
    return found


def entry_rows(version: sa.Row) -> sa.Select:
    return entries.select().filter_by(review=version.review, version=version.number)


def parse_entry(row: sa.Row) -> Entry | None:
    return parse_record(ENTRY_KINDS.get(row.kind, Comment), row.document)


def is_written_by(row: sa.Row, entry: Entry, visitor: Visitor) -> bool:
    return (entry.signature.account if entry.signature else row.browser) in visitor.keys


def latest_decision(connection: sa.Connection, version: sa.Row) -> Entry | None:
    """The one that a sign-off added now would answer, without its sign-offs."""
    query = entry_rows(version).filter_by(kind="decision").order_by(entries.c.number.desc())
    return next(map(parse_entry, connection.execute(query.limit(1))), None)


def list_reviews(connection: sa.Connection, visitor: Visitor) -> list[ListedReview]:
    listed = []
    for review, role in membership.roles_of(connection, visitor).items():
        row = membership.row_by_id(connection, review)
        if row is not None and membership.admits(connection, row, visitor):
            query = versions.select().filter_by(review=review).order_by(versions.c.number.desc()).limit(1)
            newest = connection.execute(query).one()
            if snapshot := parse_record(Snapshot, newest.document):
                listed.append(ListedReview(StoredLink(row.token, version=newest.number), snapshot, role))
    return sorted(listed, key=lambda each: each.snapshot.created, reverse=True)


def parse_record(kind: type[R], document: str) -> R | None:
    try:
        return kind.from_dict(json.loads(document))
    except (ValueError, RecursionError):
        return None


def _unreadable_note(kind: str, count: int) -> Note:
    caution = " The decision shown may not stand as it seems." if kind in ("decision", "sign-off") else ""
    message = "{entries:,} {kind!s}{entries:|s} could not be read ({why!s})." + caution
    return Note.of("unreadable_entries", message, entries=count, kind=kind, why=_UNREADABLE)
