"""Removing a review or a version, and taking data back from the reviews that were reshared from it."""

from datetime import UTC, datetime

import sqlalchemy as sa

from engine.errors import FourfoldError
from engine.reviews.failures import ReviewGoneError
from engine.reviews.schema import entries, members, removals, reviews, tables, versions


def gone_error(connection: sa.Connection, review: str) -> ReviewGoneError:
    """The explanation for a review that is not in the store."""
    removal = connection.execute(removals.select().where(removals.c.id == review)).first()
    if removal is None:
        return ReviewGoneError(
            "This app has no review for that link. It was made on another installation, or this one has lost its "
            "stored reviews in a restart. Ask the author for a new link or a bundle.",
            code="unknown",
        )
    what = "expired" if removal.reason == "expired" else "was deleted by its author"
    day = datetime.fromtimestamp(removal.time, UTC)
    return ReviewGoneError(
        f"This review {what} on {day.day} {day:%B %Y}, and its data is gone. Ask the author for a new link.",
        code=removal.reason,
    )


def descendants(connection: sa.Connection, review: str) -> list[str]:
    """The reviews that were reshared from this one's data, at any remove."""
    family = sa.select(reviews.c.id).where(reviews.c.parent == review).cte(recursive=True)
    family = family.union(sa.select(reviews.c.id).where(reviews.c.parent == family.c.id))
    return list(connection.scalars(sa.select(family.c.id)))


def remove(connection: sa.Connection, review: str, reason: str, time: int) -> None:
    """Remove a review. Its descendants lose their tables and keep the rest."""
    reshared = descendants(connection, review)
    emptied = versions.update().where(versions.c.review.in_(reshared)).filter_by(data="stored")
    connection.execute(emptied.values(table_digest=None, test_digest=None, data=reason))
    connection.execute(
        reviews.update().where(reviews.c.id.in_(reshared)).values(parent=None, revision=reviews.c.revision + 1)
    )
    for table in (entries, versions, members):
        connection.execute(table.delete().filter_by(review=review))
    connection.execute(reviews.delete().filter_by(id=review))
    connection.execute(removals.insert().values(id=review, reason=reason, time=time))
    _remove_unused_tables(connection)


def remove_version(connection: sa.Connection, review: str, number: int) -> None:
    connection.execute(entries.delete().filter_by(review=review, version=number))
    connection.execute(versions.delete().filter_by(review=review, number=number))
    if connection.scalar(sa.select(versions.c.number).filter_by(review=review).limit(1)) is None:
        raise FourfoldError("This is the review's only version. Delete the whole review instead.")
    _remove_unused_tables(connection)


def _remove_unused_tables(connection: sa.Connection) -> None:
    """A table stays while another version holds it, or another review, whose author uploaded it too."""
    columns = (versions.c.table_digest, versions.c.test_digest)
    connection.execute(
        tables.delete().where(~sa.or_(*(sa.exists().where(each == tables.c.digest) for each in columns)))
    )


def expired_reviews(connection: sa.Connection, time: int) -> list[tuple[str, int]]:
    """The reviews whose time is up, each with its expiry."""
    query = sa.select(reviews.c.id, reviews.c.expires).where(reviews.c.expires <= time)
    return [(row.id, row.expires) for row in connection.execute(query)]
