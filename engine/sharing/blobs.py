"""Tables in the database, each kept once under the digest of its Parquet."""

import io

import sqlalchemy as sa

from engine.limits import check_memory
from engine.sharing.schema import pieces, tables

# Drivers copy a value several times on its way. A 50 MB table in one value cost over 300 MB of memory.
PIECE_BYTES = 2**20


def is_held(connection: sa.Connection, digest: str) -> bool:
    return connection.scalar(sa.select(tables.c.digest).where(tables.c.digest == digest)) is not None


def save(connection: sa.Connection, digest: str, parquet: bytes) -> None:
    connection.execute(tables.insert(), {"digest": digest, "size": len(parquet)})
    for number, start in enumerate(range(0, len(parquet), PIECE_BYTES)):
        piece = parquet[start : start + PIECE_BYTES]
        connection.execute(pieces.insert(), {"digest": digest, "number": number, "parquet": piece})


def load(connection: sa.Connection, digest: str) -> bytes:
    size = connection.execute(sa.select(tables.c.size).filter_by(digest=digest)).scalar_one()
    check_memory(2 * size, "Fetching the shared table", "Ask for it to be shared with fewer rows or columns.")
    query = sa.select(pieces.c.parquet).where(pieces.c.digest == digest).order_by(pieces.c.number)
    sink = io.BytesIO()
    sink.writelines(connection.scalars(query.execution_options(yield_per=2)))
    return sink.getvalue()
