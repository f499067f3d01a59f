"""A process that writes to a store when told to: python -m tests.sharing.writer URL JOB ARGUMENT..."""

import sys
from contextlib import suppress

import sqlalchemy as sa

from engine.errors import FourfoldError
from engine.sharing.quotas import Quotas
from engine.sharing.store import Store
from tests.sharing.examples import VIEW, Clock, cards, noise, snapshot


def wait(message):
    print(message, flush=True)
    sys.stdin.readline()


def share(store):
    print(store.create(snapshot(), cards()).token)


def comment(store, token, name):
    for number in range(15):
        store.comment(token, name, str(number), VIEW)


def flood(store, token):
    store.quotas = Quotas(entries_a_minute=10)
    for number in range(8):
        with suppress(FourfoldError):
            store.comment(token, "Analyst", str(number), VIEW)


def stall(store):
    """Stop with every row written and nothing committed. The table is large enough to have reached the disk."""

    @sa.event.listens_for(store.database.engine, "after_cursor_execute")
    def after(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO fourfold_versions"):
            wait("stalled")

    store.create(snapshot(), noise(600_000))


if __name__ == "__main__":
    url, job, *arguments = sys.argv[1:]
    with Store(url, clock=Clock()) as opened:
        wait("ready")
        {"share": share, "comment": comment, "flood": flood, "stall": stall}[job](opened, *arguments)
