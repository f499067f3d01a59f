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

from engine.sharing import schema
from engine.sharing.failures import DatabaseUnavailableError

URL_VARIABLE = "FOURFOLD_DATABASE_URL"
FOLDER_VARIABLE = "FOURFOLD_DATA_DIR"
LASTS_VARIABLE = "FOURFOLD_DISK_LASTS"
CONNECT_SECONDS = 3
LOCK_SECONDS = 20

_COMMUNITY_CLOUD_APPS = Path("/mount/src")
# Set by Heroku, Cloud Run and Hugging Face Spaces, whose disks are as short-lived as Community Cloud's.
_SHORT_LIVED_HOSTS = ("DYNO", "K_SERVICE", "SPACE_ID")
_WRITE_LOCK = int.from_bytes(b"fourfold")

_TELL_HOST = "tell whoever runs this app"
_UNREACHABLE = f"The review database cannot be reached. Try again in a moment, and if it goes on, {_TELL_HOST}."
_FULL = f"The review database is full. Delete a review that you no longer need, or {_TELL_HOST}."
_BUSY = "The review database is busy. Try again in a moment."
_FORBIDDEN = f"Fourfold is not allowed to write to the review database. Please {_TELL_HOST}."
_REFUSED = f"The review database refused the user, password or name in {URL_VARIABLE}. Please {_TELL_HOST}."
_DAMAGED = f"The review database is damaged. Please {_TELL_HOST}, who can restore it from a backup."
_NO_FILE = f"The review database's file cannot be opened. Please {_TELL_HOST} to check {FOLDER_VARIABLE}."
# By SQLite's name for the error, or PostgreSQL's SQLSTATE.
_MESSAGES = {
    **dict.fromkeys(["SQLITE_FULL", "53100"], _FULL),
    **dict.fromkeys(["SQLITE_BUSY", "SQLITE_LOCKED", "55P03", "57014", "53300"], _BUSY),
    **dict.fromkeys(["SQLITE_READONLY", "25006", "42501"], _FORBIDDEN),
    **dict.fromkeys(["SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001"], _DAMAGED),
    "SQLITE_CANTOPEN": _NO_FILE,
}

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
        if parsed.get_backend_name() in ("postgres", "postgresql") and "@" not in (parsed.host or ""):
            return parsed.set(drivername="postgresql+psycopg")
        if parsed.get_backend_name() == "sqlite" and parsed.database and parsed.database != ":memory:":
            return sa.URL.create("sqlite", database=str(Path(parsed.database).absolute()))
    raise DatabaseUnavailableError(
        f"{URL_VARIABLE} is not the address of a PostgreSQL database or a SQLite file. Write it as "
        "postgresql://USER:PASSWORD@HOST/NAME, with any punctuation in the password percent-encoded."
    )


def storage_lasts(url: str | None = None) -> bool:
    """Whether stored links will outlive a redeploy. FOURFOLD_DISK_LASTS (yes or no) overrides the guess."""
    if database_url(url).get_backend_name() != "sqlite":
        return True
    if told := os.environ.get(LASTS_VARIABLE, "").strip().lower():
        return told in ("yes", "true", "1")
    on_community_cloud = any(path.is_relative_to(_COMMUNITY_CLOUD_APPS) for path in (Path(__file__), Path.cwd()))
    return not on_community_cloud and not any(name in os.environ for name in _SHORT_LIVED_HOSTS)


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
        """A driver's own words can hold the host, the user and the data, so they reach neither screen nor log."""
        try:
            yield
        except (sa.exc.SQLAlchemyError, OSError, UnicodeError) as error:
            self._prepared = False
            cause = getattr(error, "orig", None) or error
            code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", "")
            logger.warning("The review database failed: %s %s", type(cause).__name__, code)
            raise DatabaseUnavailableError(self._message(cause, code)) from None

    def _message(self, cause: BaseException, code: str) -> str:
        if self._file and isinstance(cause, OSError):
            return _NO_FILE
        # A failure to connect carries no SQLSTATE.
        if not code and any(
            words in str(cause) for words in ("authentication failed", "does not exist", "no password")
        ):
            return _REFUSED
        return next((message for start, message in _MESSAGES.items() if code.startswith(start)), _UNREACHABLE)


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    # The driver's own BEGIN is turned off, since it neither takes the write lock first nor covers CREATE TABLE.
    # The default journal is kept, since a write-ahead log would hold on to deleted pages.
    options = {"timeout": LOCK_SECONDS, "isolation_level": None}
    engine = sa.create_engine(url, connect_args=options, poolclass=sa.NullPool, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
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
