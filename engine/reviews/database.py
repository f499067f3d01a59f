"""Reaching the review database. All that differs between SQLite and PostgreSQL is in this file."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs
import sqlalchemy as sa

from engine.reviews import schema
from engine.reviews.diagnosis import diagnose
from engine.reviews.failures import DatabaseUnavailableError
from engine.reviews.location import FOLDER_VARIABLE, URL_VARIABLE

CONNECT_SECONDS = 3
LOCK_SECONDS = 20

_WRITE_LOCK = int.from_bytes(b"fourfold")

logger = logging.getLogger(__name__)


def database_url(url: str | None = None) -> sa.URL:
    """`url`, else FOURFOLD_DATABASE_URL, else a SQLite file in FOURFOLD_DATA_DIR or the user's data folder."""
    text = (url or os.environ.get(URL_VARIABLE, "")).strip()
    if not text:
        folder = os.environ.get(FOLDER_VARIABLE) or platformdirs.user_data_dir("fourfold", appauthor=False)
        return sa.URL.create("sqlite", database=str(Path(folder).expanduser().absolute() / "reviews.sqlite"))
    with suppress(sa.exc.ArgumentError, ValueError):
        parsed = sa.make_url(text)
        # A bare @ in a password would make the rest of it the host's name, and send it to a name server.
        rest = f"{parsed.host}{parsed.database}{parsed.difference_update_query(['user', 'password']).query}"
        if parsed.get_backend_name() in ("postgres", "postgresql") and "@" not in rest:
            return parsed.set(drivername="postgresql+psycopg")
        if parsed.get_backend_name() == "sqlite" and parsed.database and parsed.database != ":memory:":
            return sa.URL.create("sqlite", database=str(Path(parsed.database).absolute()))
    message = (
        f"{URL_VARIABLE} is not the address of a PostgreSQL database or a SQLite file. Write it as "
        "postgresql://USER:PASSWORD@HOST/NAME, with any punctuation in the password percent-encoded."
    )
    logger.warning(message)
    raise DatabaseUnavailableError(message)


class Database:
    """Transactions on a database whose schema is current. Nothing is opened or created until the first one."""

    def __init__(self, url: str | None = None) -> None:
        address = database_url(url)
        self._file = Path(str(address.database)) if address.get_backend_name() == "sqlite" else None
        self._prepared = False
        with self._explained():
            self.engine = _sqlite_engine(address) if self._file else _postgres_engine(address)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sa.Connection]:
        """A reader sees one moment throughout. Writers take turns, across processes, so a check holds until commit."""
        with self._explained():
            if not self._prepared or (self._file and not self._file.exists()):
                self._prepare()
            with self._begin(write=write) as connection:
                schema.stored_version(connection)  # a newer replica may have migrated it meanwhile
                yield connection

    def describe(self) -> str:
        """What it is and what state it is in, found without changing anything. A fault is raised."""
        name = f"SQLite, in {self._file}" if self._file else "PostgreSQL"
        with self._explained():
            if self._file and not os.access(next(filter(Path.exists, (self._file, *self._file.parents))), os.W_OK):
                raise PermissionError
            if self._file and not self._file.exists():
                if not next(filter(Path.exists, self._file.parents)).is_dir():
                    raise NotADirectoryError
                return f"{name}. It will be made at the first share."
            with self._begin(write=False) as connection:
                version = schema.stored_version(connection) if schema.is_set_up(connection) else None
                if not self._file:
                    _check_privileges(connection, current=version == schema.SCHEMA_VERSION)
        if version == schema.SCHEMA_VERSION:
            return f"{name}. Its tables are up to date."
        return f"{name}. Its tables will be {'migrated' if version else 'made'} at first use."

    def scrub(self) -> None:
        """Rewrite a SQLite file after a deletion. PostgreSQL's autovacuum reclaims deleted rows by itself."""
        if self._file:
            # secure_delete has zeroed the rows, but not the copies left behind when rows moved between pages.
            # The deletion stands even if there is no room or turn for this now: the next one makes up for it.
            with suppress(DatabaseUnavailableError), self._explained(), self.engine.connect() as connection:
                connection.exec_driver_sql("VACUUM")

    def close(self) -> None:
        self.engine.dispose()

    def _prepare(self) -> None:
        if self._file and not self._file.exists():
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.touch(mode=0o600)
        with self._begin(write=False) as connection:
            current = schema.is_current(connection)
        if not current:
            with self._begin(write=True) as connection:
                schema.upgrade(connection)
        self._prepared = True

    @contextmanager
    def _begin(self, *, write: bool) -> Iterator[sa.Connection]:
        with self.engine.begin() as connection:
            if self._file:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            else:
                # A writer must see what was committed while it waited for the lock. Every setting ends with the
                # transaction, as a connection pooler requires. The last frees the lock of a writer that hangs.
                connection.exec_driver_sql(
                    f"SET TRANSACTION ISOLATION LEVEL {'READ COMMITTED' if write else 'REPEATABLE READ'};"
                    f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'; SET LOCAL statement_timeout = '120s';"
                    "SET LOCAL idle_in_transaction_session_timeout = '60s'"
                )
                if write:
                    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
            yield connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.SQLAlchemyError, OSError, UnicodeError) as error:
            self._prepared = False
            failure = diagnose(getattr(error, "orig", None) or error, in_file=self._file is not None)
            logger.warning("The review database failed. %s", failure.diagnosis)
            raise failure from None


def _check_privileges(connection: sa.Connection, current: bool) -> None:
    if not current and not connection.scalar(sa.text("SELECT has_schema_privilege(current_schema(), 'CREATE')")):
        raise DatabaseUnavailableError("The user may not create tables. Make it the database's owner.")
    query = sa.text(
        "SELECT relname, relrowsecurity, pg_has_role(relowner, 'USAGE') FROM pg_class "
        "WHERE relname = ANY(:names) AND pg_table_is_visible(oid) ORDER BY relname"
    )
    for name, secured, owned in connection.execute(query, {"names": list(schema.metadata.tables)}):
        if not owned:
            raise DatabaseUnavailableError(f"The user does not own {name}. Connect as the owner of Fourfold's tables.")
        if current and not secured:
            raise DatabaseUnavailableError(
                f"Row-level security was turned off. Run: ALTER TABLE {name} ENABLE ROW LEVEL SECURITY"
            )


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    # The driver's own BEGIN is turned off, since it neither takes the write lock first nor covers CREATE TABLE.
    # The default journal is kept, since a write-ahead log would hold on to deleted pages.
    options = {"timeout": LOCK_SECONDS, "isolation_level": None}
    engine = sa.create_engine(url, connect_args=options, poolclass=sa.NullPool, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.text_factory = lambda stored: stored.decode(errors="replace")  # damage then costs one row only
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    # Without these, a server that vanishes is waited for as long as the operating system likes.
    waits = {"connect_timeout": CONNECT_SECONDS, "keepalives_idle": 30, "tcp_user_timeout": 10_000}
    options: dict[str, Any] = {name: value for name, value in waits.items() if name not in url.query}
    options["prepare_threshold"] = None  # prepared statements do not survive a connection pooler
    return sa.create_engine(
        url, connect_args=options, pool_pre_ping=True, pool_timeout=LOCK_SECONDS, hide_parameters=True
    )
