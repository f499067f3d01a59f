"""Several processes on one database, as replicas of the app are."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.reviews import schema
from tests.reviews import writer
from tests.reviews.examples import VIEW, assert_same_table, cards, count_rows, snapshot

# A fork server imports the engine once for all the writers. It never opens a database itself.
CONTEXT = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
CONTEXT.set_forkserver_preload([writer.__name__, "psycopg", "pytest", "sqlalchemy.dialects.postgresql"])


@pytest.fixture
def start(database_url):
    """Starts a writer for each job, and lets them all go at the same moment. Gives each one's process and pipe."""
    writers = []

    def start_writers(*jobs):
        for job in jobs:
            ours, theirs = CONTEXT.Pipe()
            with theirs:
                process = CONTEXT.Process(target=writer.run, args=(database_url, theirs, *job))
                process.start()
            writers.append((process, ours))
        assert [pipe.recv() for _, pipe in writers] == ["ready"] * len(jobs)
        for _, pipe in writers:
            pipe.send("go")
        return writers

    yield start_writers
    for process, pipe in writers:
        process.kill()
        process.join()
        pipe.close()


def finish(writers):
    outputs = [pipe.recv() for _, pipe in writers]
    for process, _ in writers:
        process.join()
        assert process.exitcode == 0
    return outputs


def test_several_processes_set_up_an_empty_database_at_once(store, start):
    for token in finish(start(*[[writer.share]] * 3)):
        assert_same_table(store.tables(token)[0], cards())
    assert [count_rows(store, table) for table in (schema.schema_version, schema.tables, schema.reviews)] == [1, 1, 3]


def test_simultaneous_writers_lose_nothing(store, start):
    token, names = store.create(snapshot()).token, ["Analyst", "Manager", "Auditor"]
    finish(start(*([writer.comment, token, name] for name in names)))
    comments = store.open(token).comments
    for name in names:
        assert [comment.text for comment in comments if comment.name == name] == list(map(str, range(15)))


def test_the_rate_limit_holds_across_processes(store, start):
    token = store.create(snapshot()).token
    finish(start(*[[writer.flood, token]] * 2))
    assert len(store.open(token).comments) == 10


def test_a_process_killed_mid_write_leaves_no_trace_and_no_lock(store, start):
    token = store.create(snapshot(), cards()).token
    ((process, pipe),) = start([writer.stall])
    assert pipe.recv() == "stalled"
    process.kill()
    process.join()
    store.comment(token, "Analyst", "Still works", VIEW)
    assert [count_rows(store, table) for table in (schema.reviews, schema.tables, schema.entries)] == [1, 1, 1]
    assert_same_table(store.tables(token)[0], cards())


def test_one_store_serves_a_room_of_threads(store):
    def visit(number):
        token = store.create(snapshot(), cards()).token
        store.comment(token, "Analyst", str(number), VIEW)
        return store.open(token).comments[0].text

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(visit, range(20))) == list(map(str, range(20)))
