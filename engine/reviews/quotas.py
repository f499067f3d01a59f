"""How much the store takes, and how fast. Counts are made in the database, under its write lock."""

import os
from dataclasses import dataclass

import sqlalchemy as sa

from engine.errors import FourfoldError, counted
from engine.reviews.schema import tables, versions, writes

_MB = 2**20
_VARIABLES = {"table_bytes": "FOURFOLD_SHARED_TABLE_MB", "total_bytes": "FOURFOLD_STORE_MB"}


@dataclass(frozen=True)
class Quotas:
    """The limits of one store. Those on the length of text are in records.py, since bundles obey them too."""

    table_bytes: int = 100 * _MB  # one table, as compressed Parquet
    total_bytes: int = 1_000 * _MB
    document_bytes: int = _MB  # one snapshot or comment with its settings
    comments: int = 1_000  # on one version
    decisions: int = 200  # on one version, and as many sign-offs
    versions: int = 100  # of one review
    reviews_a_minute: int = 20
    entries_a_minute: int = 60  # comments and decisions on one review
    writes_a_minute: int = 300  # of every kind, on the whole store

    @classmethod
    def from_environment(cls) -> "Quotas":
        sizes = {}
        for name, variable in _VARIABLES.items():
            if chosen := os.environ.get(variable, "").strip():
                if not chosen.isdecimal():
                    raise FourfoldError(
                        f"{variable} is '{chosen}'. Set it to a whole number of megabytes, such as 500."
                    )
                sizes[name] = int(chosen) * _MB
        return cls(**sizes)

    def check_table(self, parquet: bytes) -> None:
        if len(parquet) > self.table_bytes:
            raise FourfoldError(
                f"The table takes {len(parquet) / _MB:,.1f} MB when stored, and the limit is "
                f"{self.table_bytes / _MB:,.1f} MB. Share fewer columns, or share the settings only.",
                code="table_too_large",
            )

    def check_document(self, document: str) -> None:
        if len(document) > self.document_bytes:
            raise FourfoldError(
                f"The settings and text take {len(document):,} bytes, and the limit is {self.document_bytes:,}. "
                "Name fewer columns in the settings."
            )

    def check_count(self, kind: str, count: int) -> None:
        most = {"comment": self.comments, "version": self.versions}.get(kind, self.decisions)
        if count > most:
            holder, remedy = (
                ("review", "Delete an earlier one") if kind == "version" else ("version", "Share a new one")
            )
            raise FourfoldError(f"A {holder} holds at most {counted(most, kind)}. {remedy} to go on.")

    def check_room(self, connection: sa.Connection, added: int) -> None:
        used = sum(int(connection.scalar(sa.select(sa.func.sum(table.c.size))) or 0) for table in (tables, versions))
        if used + added > self.total_bytes:
            raise FourfoldError(
                f"The review store is full: this would pass its limit of {self.total_bytes / _MB:,.0f} MB. "
                "Delete a review that you no longer need, or download a bundle instead.",
                code="store_full",
            )

    def count_write(self, connection: sa.Connection, time: int, review: str | None) -> None:
        """Record an entry on `review`, or with None a new review, unless the last minute has had its share."""
        connection.execute(writes.delete().where(writes.c.time <= time - 60))
        recent = list(connection.scalars(sa.select(writes.c.review)))
        most = self.reviews_a_minute if review is None else self.entries_a_minute
        if recent.count(review) >= most or len(recent) >= self.writes_a_minute:
            raise FourfoldError(
                "Too much has been shared or posted in the last minute. Wait a minute and try again.",
                code="too_frequent",
            )
        connection.execute(writes.insert().values(time=time, review=review))
