"""Why the database failed, for a visitor and for whoever runs the app.

A driver's own words can hold the host, the user and the data. So they are matched here, and never repeated.
"""

import re

from engine.reviews.failures import DatabaseUnavailableError
from engine.reviews.location import FOLDER_VARIABLE, URL_VARIABLE

_TELL_HOST = "tell whoever runs this app"
_UNREACHABLE = f"The review database cannot be reached. Try again in a moment, and if it goes on, {_TELL_HOST}."
_MISCONFIGURED = f"The review database is not set up correctly. Please {_TELL_HOST}: 'fourfold check' names the cause."
_REFUSED = f"The review database refused the user, password or name in {URL_VARIABLE}. Please {_TELL_HOST}."
_NO_FILE = (
    f"The review database's file cannot be opened. Please {_TELL_HOST} to check {FOLDER_VARIABLE}.",
    f"The SQLite file cannot be opened. Set {FOLDER_VARIABLE} to a folder that this user can write to.",
)
_BUSY = "The review database is busy. Try again in a moment."
_NO_CONNECTION_LEFT = (
    _BUSY,
    "The server has too many clients. Raise its limit on connections, or connect through a connection pooler.",
)
_DROPPED = (
    _UNREACHABLE,
    "The connection was dropped: the server stopped, restarted or went to sleep, or the network between failed.",
)

# By the start of SQLite's name for the error, or PostgreSQL's SQLSTATE.
_BY_CODE = {
    ("SQLITE_FULL", "53100"): (
        f"The review database is full. Delete a review that you no longer need, or {_TELL_HOST}.",
        "The database's disk is full. Free some room, or lower FOURFOLD_STORE_MB.",
    ),
    ("SQLITE_BUSY", "SQLITE_LOCKED", "55P03", "57014"): (
        _BUSY,
        "The database is busy: a lock or a statement took too long.",
    ),
    ("53300",): _NO_CONNECTION_LEFT,
    ("08", "57P", "25P03"): _DROPPED,
    ("SQLITE_READONLY", "25006", "42501"): (
        f"Fourfold is not allowed to write to the review database. Please {_TELL_HOST}.",
        "The database is read-only, or the user may not create tables or does not own Fourfold's.",
    ),
    ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001"): (
        f"The review database is damaged. Please {_TELL_HOST}, who can restore it from a backup.",
        "The database is damaged. Restore it from a backup.",
    ),
    ("SQLITE_CANTOPEN",): _NO_FILE,
}

# A failure to connect carries no SQLSTATE. The first pattern that matches decides; {0} is what its group matched.
_BY_WORDS = {
    r'invalid connection option "(\w+)"': (
        _MISCONFIGURED,
        f"PostgreSQL has no option '{{0}}'. Remove it from the end of {URL_VARIABLE}.",
    ),
    r'(?:invalid (?=\w+ value:)|bad value for |for connection option ")(\w+)': (
        _MISCONFIGURED,
        f"The option '{{0}}' in {URL_VARIABLE} has a value that PostgreSQL does not take. Correct it.",
    ),
    "authentication failed|no password|user not found|role .* does not exist": (
        _REFUSED,
        f"The user or password in {URL_VARIABLE} is wrong. Percent-encode any punctuation in the password.",
    ),
    "database .* does not exist": (
        _REFUSED,
        f"The server has no database of the name that ends {URL_VARIABLE}. Create it, or correct the name.",
    ),
    r"pg_hba\.conf": (
        _MISCONFIGURED,
        "The server's access rules (pg_hba.conf) refuse this machine or user, or a connection without TLS.",
    ),
    "too many (?:clients|connections)|connection slots|[Mm]ax[_ ]client|QueuePool limit": _NO_CONNECTION_LEFT,
    # Before TLS: libpq names SSL whenever an encrypted connection breaks.
    "closed .*unexpectedly|SSL SYSCALL|unexpected eof|consuming input failed|connection is (?:lost|closed)"
    "|reset by peer|system is (?:starting up|shutting down|in recovery)": _DROPPED,
    r"\bSSL\b|\bTLS\b|certificate": (
        _MISCONFIGURED,
        f"TLS failed: the server offers none, or its certificate is not trusted. Check sslmode and sslrootcert in "
        f"{URL_VARIABLE}.",
    ),
    "resolve host|translate host name": (
        _UNREACHABLE,
        f"The host in {URL_VARIABLE} was not found. Check its spelling, and this machine's name server.",
    ),
    "Connection refused": (
        _UNREACHABLE,
        f"Nothing listens at the host and port in {URL_VARIABLE}. Check them, and that the server is running.",
    ),
    "timeout|timed out|unreachable|No route": (
        _UNREACHABLE,
        "The server did not answer in time. It may be down or asleep, behind a firewall, or reachable by IPv6 only.",
    ),
}


def diagnose(cause: BaseException, in_file: bool) -> DatabaseUnavailableError:
    if in_file and isinstance(cause, OSError):
        return DatabaseUnavailableError(*_NO_FILE)
    code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", "")
    for codes, messages in _BY_CODE.items():
        if code.startswith(codes):
            return DatabaseUnavailableError(*messages)
    for pattern, (message, diagnosis) in _BY_WORDS.items():
        if not code and (found := re.search(pattern, str(cause))):
            return DatabaseUnavailableError(message, diagnosis.format(*found.groups()))
    return DatabaseUnavailableError(_UNREACHABLE, f"The driver reported {type(cause).__name__} {code}".strip() + ".")
