"""The store's tables, and how a database is brought to this version of them.

Whatever a user wrote lives in a `document`, as ASCII JSON. So NUL characters and any script survive in any database,
whatever its encoding. Times are whole seconds since 1970, UTC.
"""

import sqlalchemy as sa

from engine.errors import FourfoldError
from engine.reviews.migrations import MIGRATIONS
from engine.version import __version__

SCHEMA_VERSION = 3

metadata = sa.MetaData()
_HASH = sa.String(64)

schema_version = sa.Table(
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
    sa.Column("secret", _HASH),  # the hash of the author's secret; an author who signed in needs none
    sa.Column("token", _HASH),  # only once it is in someone's "My reviews", which must give its link
    sa.Column("audience", sa.Text),  # a document; None for anyone with the link
    sa.Column("parent", _HASH, index=True),  # someone else's review, which its data came from
    sa.Column("expires", sa.BigInteger, index=True),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("last_version", sa.Integer, nullable=False),  # so that a deleted version's number is never used again
    sa.Column("shared_columns", sa.Text),  # a document: those of the last table added. None if none was since version 3
)

versions = sa.Table(
    "fourfold_versions",
    metadata,
    sa.Column("review", _HASH, sa.ForeignKey(reviews.c.id), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("data", sa.String(16), nullable=False),  # see Review.data
    sa.Column("table_digest", _HASH, sa.ForeignKey(tables.c.digest), index=True),
    sa.Column("test_digest", _HASH, sa.ForeignKey(tables.c.digest), index=True),
    sa.Column("size", sa.BigInteger, nullable=False),  # of its own document and those of its entries
    sa.Column("document", sa.Text, nullable=False),
)

# Comments, decisions and sign-offs. A sign-off answers the last decision before it on the same version.
entries = sa.Table(
    "fourfold_entries",
    metadata,
    sa.Column("review", _HASH, sa.ForeignKey(reviews.c.id), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("browser", _HASH),  # the key of the browser that wrote it, unless it is signed
    sa.Column("document", sa.Text, nullable=False),
)

# Whose a review is, and in whose list it stands.
members = sa.Table(
    "fourfold_members",
    metadata,
    sa.Column("review", _HASH, sa.ForeignKey(reviews.c.id), primary_key=True),
    sa.Column("role", sa.String(16), primary_key=True),  # see ListedReview.role
    sa.Column("key", _HASH, primary_key=True, index=True),  # see access.member_key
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
    sa.Column("review", _HASH),  # None for the making of a review or a version
)


def stored_version(connection: sa.Connection) -> int:
    """The database's schema version, which must be one that this code knows."""
    version = connection.execute(sa.select(schema_version.c.version)).scalar_one()
    if version > SCHEMA_VERSION:
        raise FourfoldError(
            f"The review database was set up by a newer version of Fourfold than this one ({__version__}), "
            "so it is left untouched. Whoever runs this app needs to update Fourfold."
        )
    return version


def is_set_up(connection: sa.Connection) -> bool:
    return sa.inspect(connection).has_table(schema_version.name)


def is_current(connection: sa.Connection) -> bool:
    return is_set_up(connection) and stored_version(connection) == SCHEMA_VERSION


def upgrade(connection: sa.Connection) -> None:
    """Create or migrate the tables, in one transaction. The caller holds the write lock."""
    if is_current(connection):  # another process did it while this one waited
        return
    if not is_set_up(connection):
        metadata.create_all(connection)
        connection.execute(schema_version.insert().values(version=SCHEMA_VERSION))
    for version in range(stored_version(connection), SCHEMA_VERSION):
        for statement in MIGRATIONS[version]:
            connection.exec_driver_sql(statement)
        connection.execute(schema_version.update().values(version=version + 1))
    if connection.dialect.name == "postgresql":
        # With no policy this leaves the rows to their owner alone. Supabase serves any other table to its public API.
        for name in metadata.tables:
            connection.exec_driver_sql(f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY")
