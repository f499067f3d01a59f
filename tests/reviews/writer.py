"""What a process of its own writes to a store. It talks to the test through `pipe`."""

import os
from contextlib import suppress

import sqlalchemy as sa

from engine.errors import FourfoldError
from engine.reviews.quotas import Quotas
from engine.reviews.store import Store
from tests.reviews.examples import VIEW, Clock, cards, noise, snapshot


def run(url, pipe, job, *arguments):
    def wait(message):
        pipe.send(message)
        pipe.recv()

    with Store(url, clock=Clock()) as store:
        wait("ready")
        pipe.send(job(store, wait) if job is stall else job(store, *arguments))


def share(store):
    return store.create(snapshot(), cards()).token


def comment(store, token, name):
    for number in range(15):
        store.comment(token, name, str(number), VIEW)


def flood(store, token):
    store.quotas = Quotas(entries_a_minute=10)
    for number in range(8):
        with suppress(FourfoldError):
            store.comment(token, "Analyst", f"{os.getpid()} {number}", VIEW)


def stall(store, wait):
    """Stop with every row written and nothing committed. The table is large enough to have reached the disk."""

    @sa.event.listens_for(store.database.engine, "after_cursor_execute")
    def after(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO fourfold_versions"):
            wait("stalled")

    store.create(snapshot(), noise(600_000))
