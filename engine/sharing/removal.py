"""Removing a review, and taking its data back from the snapshots that were reshared from it."""

from datetime import UTC, datetime

import sqlalchemy as sa

from engine.sharing.failures import ReviewGoneError
from engine.sharing.schema import entries, removals, reviews, tables


def gone(connection: sa.Connection, review: str) -> ReviewGoneError:
    """The explanation for a review that is not in the store."""
    removal = connection.execute(removals.select().where(removals.c.id == review)).first()
    if removal is None:
        return ReviewGoneError(
            "This app has no review for that link. It was made on another installation, or this one has lost its "
            "stored reviews in a restart. Ask the author for a new link or a bundle."
        )
    what = "expired" if removal.reason == "expired" else "was deleted by its author"
    day = datetime.fromtimestamp(removal.time, UTC)
    message = f"This review {what} on {day.day} {day:%B %Y}, and its data is gone. Ask the author for a new link."
    return ReviewGoneError(message, removal.reason)


def remove(connection: sa.Connection, review: str, reason: str, time: int) -> None:
    """Remove a review. Its descendants lose their tables and keep the rest."""
    family = sa.select(reviews.c.id).where(reviews.c.parent == review).cte(recursive=True, nesting=True)
    family = family.union(sa.select(reviews.c.id).where(reviews.c.parent == family.c.id))
    connection.execute(
        reviews.update()
        .where(reviews.c.id.in_(sa.select(family.c.id)))
        .values(parent=None, table_digest=None, test_digest=None, data=reason, revision=reviews.c.revision + 1)
    )
    connection.execute(entries.delete().where(entries.c.review == review))
    connection.execute(reviews.delete().where(reviews.c.id == review))
    connection.execute(removals.insert().values(id=review, reason=reason, time=time))
    # A table stays while any other review holds it: that one's author uploaded it too.
    held = (sa.exists().where(column == tables.c.digest) for column in (reviews.c.table_digest, reviews.c.test_digest))
    connection.execute(tables.delete().where(~sa.or_(*held)))


def overdue(connection: sa.Connection, time: int) -> list[tuple[str, int]]:
    """The reviews whose time is up, each with its expiry."""
    query = sa.select(reviews.c.id, reviews.c.expires).where(reviews.c.expires <= time)
    return [(row.id, row.expires) for row in connection.execute(query)]
