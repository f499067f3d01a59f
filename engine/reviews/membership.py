"""The one way to a review's row, which refuses whoever may not open it, and the record of who its members are."""

import hmac
import json

import sqlalchemy as sa

from engine.errors import FourfoldError
from engine.reviews import removal
from engine.reviews.access import Audience, Visitor, member_key
from engine.reviews.schema import members, reviews
from engine.reviews.tokens import token_hash


def admitted_row(connection: sa.Connection, token: str, visitor: Visitor) -> sa.Row:
    row = row_by_id(connection, token_hash(token))
    if row is None:
        raise removal.gone_error(connection, token_hash(token))
    if not admits(connection, row, visitor):
        audience_of(row).require(visitor.account)
    return row


def authors_row(connection: sa.Connection, token: str, visitor: Visitor, secret: str | None) -> sa.Row:
    row = admitted_row(connection, token, visitor)
    if not is_author(connection, row, visitor, secret):
        raise FourfoldError(
            "Only the author can delete this review, add data to it, or change its readers or expiry.",
            code="not_author",
        )
    return row


def row_by_id(connection: sa.Connection, review: str) -> sa.Row | None:
    return connection.execute(reviews.select().where(reviews.c.id == review)).first()


def audience_of(row: sa.Row) -> Audience:
    try:
        return Audience() if row.audience is None else Audience.from_dict(json.loads(row.audience))
    except ValueError:  # if damaged, it is left to its author to set again
        return Audience(kind="invited")


def admits(connection: sa.Connection, row: sa.Row, visitor: Visitor) -> bool:
    """Neither the author's link nor their browser opens a private review: only an account does."""
    return audience_of(row).admits(visitor.account) or authorship(connection, row, visitor) == "account"


def sources_admit(connection: sa.Connection, row: sa.Row, visitor: Visitor) -> bool:
    """Reshared data is open only to those who can open every review that it came through."""
    source = row_by_id(connection, row.parent) if row.parent else None
    return source is None or (admits(connection, source, visitor) and sources_admit(connection, source, visitor))


def authorship(connection: sa.Connection, row: sa.Row, visitor: Visitor) -> str | None:
    query = sa.select(members.c.key).filter_by(review=row.id, role="author").where(members.c.key.in_(visitor.keys))
    keys = set(connection.scalars(query))
    return "account" if visitor.account and visitor.account.key in keys else "browser" if keys else None


def is_author(connection: sa.Connection, row: sa.Row, visitor: Visitor, secret: str | None) -> bool:
    if secret is not None and row.secret is not None and hmac.compare_digest(row.secret, token_hash(secret)):
        return True
    return authorship(connection, row, visitor) is not None


def enrol(connection: sa.Connection, token: str, visitor: Visitor, role: str) -> None:
    """An account takes the place of the browser, so that signing out leaves no author's controls behind."""
    review = token_hash(token)
    if visitor.account:
        connection.execute(reviews.update().filter_by(id=review).values(token=token))
    connection.execute(members.delete().filter_by(review=review, role=role).where(members.c.key.in_(visitor.keys)))
    if visitor.keys:
        connection.execute(members.insert().values(review=review, role=role, key=visitor.keys[0]))


def set_audience(connection: sa.Connection, token: str, visitor: Visitor, audience: Audience) -> None:
    if audience.kind != "link" and visitor.account is None:
        raise FourfoldError(
            "Sign in before you limit who can open a review, or you could not open it yourself.", code="not_signed_in"
        )
    review = token_hash(token)
    audience = audience if audience.kind == "invited" else audience.replace(invited=())
    document = None if audience.kind == "link" else json.dumps(audience.to_dict())
    connection.execute(reviews.update().filter_by(id=review).values(audience=document))
    connection.execute(members.delete().filter_by(review=review, role="invited"))
    if invited := [member_key("invited", each) for each in audience.invited]:
        connection.execute(members.insert(), [{"review": review, "role": "invited", "key": key} for key in invited])
    enrol(connection, token, visitor, "author")


def roles_of(connection: sa.Connection, visitor: Visitor) -> dict[str, str]:
    """The reviews in an account's list, by id, each with the foremost of its roles there."""
    if visitor.account is None:
        return {}
    keys = [visitor.account.key, *(member_key("invited", each) for each in visitor.account.invitable_as)]
    found = connection.execute(members.select().where(members.c.key.in_(keys))).all()
    return {row.review: role for role in ("contributor", "invited", "author") for row in found if row.role == role}
