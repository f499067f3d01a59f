"""Several processes on one database, as replicas of the app are."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from engine.sharing import schema
from tests.sharing.examples import VIEW, assert_same_table, cards, count_rows, snapshot


@pytest.fixture
def start(database_url, pytestconfig):
    """Starts a writer for each job, and lets them all go at the same moment."""

    def start_writers(*jobs):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": pytestconfig.rootpath}
        command = [sys.executable, "-m", "tests.sharing.writer", database_url]
        writers = [stack.enter_context(subprocess.Popen([*command, *job], **options)) for job in jobs]
        for writer in writers:
            stack.callback(writer.kill)
            assert writer.stdout.readline() == "ready\n"
        for writer in writers:
            print(file=writer.stdin, flush=True)
        return writers

    with ExitStack() as stack:
        yield start_writers


def finish(writers):
    outputs = [writer.communicate()[0].strip() for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * len(writers)
    return outputs


def test_several_processes_set_up_an_empty_database_at_once(store, start):
    for token in finish(start(*[["share"]] * 3)):
        assert_same_table(store.tables(token)[0], cards())
    assert [count_rows(store, table) for table in (schema.schema_version, schema.tables, schema.reviews)] == [1, 1, 3]


def test_simultaneous_writers_lose_nothing(store, start):
    token, names = store.create(snapshot()).token, ["Analyst", "Manager", "Auditor"]
    finish(start(*(["comment", token, name] for name in names)))
    comments = store.open(token).comments
    for name in names:
        assert [comment.text for comment in comments if comment.name == name] == list(map(str, range(15)))


def test_the_rate_limit_holds_across_processes(store, start):
    token = store.create(snapshot()).token
    finish(start(*[["flood", token]] * 2))
    assert len(store.open(token).comments) == 10


def test_a_process_killed_mid_write_leaves_no_trace_and_no_lock(store, start):
    token = store.create(snapshot(), cards()).token
    (writer,) = start(["stall"])
    assert writer.stdout.readline() == "stalled\n"
    writer.kill()
    writer.wait()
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
