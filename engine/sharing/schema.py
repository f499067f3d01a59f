"""The store's tables, and how a database is brought to this version of them.

Whatever a user wrote lives in a `document`, as ASCII JSON. So NUL characters and any script survive in any database,
whatever its encoding. Times are whole seconds since 1970, UTC.
"""

from collections.abc import Callable

import sqlalchemy as sa

from engine.errors import FourfoldError
from engine.version import __version__

SCHEMA_VERSION = 1
# MIGRATIONS[n] turns version n into n + 1. The steps run in one transaction, under the write lock.
MIGRATIONS: dict[int, Callable[[sa.Connection], None]] = {}

metadata = sa.MetaData()
_HASH = sa.String(64)

versions = sa.Table(
    "fourfold_schema", metadata, sa.Column("version", sa.Integer, primary_key=True, autoincrement=False)
)

tables = sa.Table(
    "fourfold_tables",
    metadata,
    sa.Column("digest", _HASH, primary_key=True),
    sa.Column("size", sa.BigInteger, nullable=False),
)

pieces = sa.Table(
    "fourfold_pieces",
    metadata,
    sa.Column("digest", _HASH, sa.ForeignKey(tables.c.digest, ondelete="CASCADE"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("parquet", sa.LargeBinary, nullable=False),
)

reviews = sa.Table(
    "fourfold_reviews",
    metadata,
    sa.Column("id", _HASH, primary_key=True),  # the hash of its token
    sa.Column("secret", _HASH, nullable=False),  # the hash of the author's secret
    sa.Column("parent", _HASH, index=True),  # the review that its data came from
    sa.Column("expires", sa.BigInteger, index=True),
    sa.Column("data", sa.String(16), nullable=False),  # see Review.data
    sa.Column("table_digest", _HASH, sa.ForeignKey(tables.c.digest), index=True),
    sa.Column("test_digest", _HASH, sa.ForeignKey(tables.c.digest), index=True),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),  # of its own document and those of its entries
    sa.Column("document", sa.Text, nullable=False),
)

# Comments and decisions.
entries = sa.Table(
    "fourfold_entries",
    metadata,
    sa.Column("review", _HASH, sa.ForeignKey(reviews.c.id), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("submission", _HASH),
    sa.Column("document", sa.Text, nullable=False),
)

# All that is left of a review, so that its link can say what became of it.
removals = sa.Table(
    "fourfold_removals",
    metadata,
    sa.Column("id", _HASH, primary_key=True),
    sa.Column("reason", sa.String(16), nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
)

# The last minute's writes. Counting them here makes the rate limits hold across processes.
writes = sa.Table(
    "fourfold_writes",
    metadata,
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("review", _HASH),  # None for the making of a review
)


def stored_version(connection: sa.Connection) -> int:
    """The database's schema version, which must be one that this code knows."""
    version = connection.execute(sa.select(versions.c.version)).scalar_one()
    if version > SCHEMA_VERSION:
        raise FourfoldError(
            f"The review database was set up by a newer version of Fourfold than this one ({__version__}), "
            "so it is left untouched. Whoever runs this app needs to update Fourfold."
        )
    return version


def is_current(connection: sa.Connection) -> bool:
    return sa.inspect(connection).has_table(versions.name) and stored_version(connection) == SCHEMA_VERSION


def upgrade(connection: sa.Connection) -> None:
    """Create or migrate the tables. The caller holds the write lock."""
    if not sa.inspect(connection).has_table(versions.name):
        metadata.create_all(connection)
        connection.execute(versions.insert().values(version=SCHEMA_VERSION))
    for version in range(stored_version(connection), SCHEMA_VERSION):
        MIGRATIONS[version](connection)
        connection.execute(versions.update().values(version=version + 1))
