"""The server's ledger, with a pretend process whose resident memory the test sets."""

import itertools
import math
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from engine import limits, memory
from engine.limits import MemoryBudgetError, check_memory
from engine.memory import Job, MemoryLedger

MB = 2**20


class Process:
    def __init__(self):
        self.blocks, self.peak = {"interpreter": 200}, 0

    def take(self, name, megabytes):
        self.blocks[name] = megabytes
        self.peak = max(self.peak, self.resident() / MB)

    def resident(self):
        return sum(list(self.blocks.values())) * MB


@pytest.fixture
def process(monkeypatch):
    process = Process()
    monkeypatch.setenv("FOURFOLD_MEMORY_MB", "690")
    monkeypatch.setattr(limits, "LEDGER", MemoryLedger(limits.LEDGER.capacity, process.resident))
    monkeypatch.setattr(memory, "POLL_SECONDS", 0.005)
    monkeypatch.setattr(memory, "return_freed_memory", lambda: None)
    monkeypatch.setattr(memory, "limit_idle_memory", lambda capacity: None)  # it would slow all later tests
    with limits.reserved(0, "", ""):
        return process


def test_jobs_that_fit_only_one_at_a_time_take_turns_and_are_told(process):
    together, told = threading.Barrier(3), []

    def visit(name):
        with limits.LEDGER.running(Job(announce=lambda waiting: told.append((name, waiting)))):
            together.wait()
            for step, size in (("Reading", 100), ("Fitting", 250)):
                check_memory(size * MB, step, "")
                threading.Event().wait(0.1)
                process.take((name, step), size)
            del process.blocks[name, "Reading"], process.blocks[name, "Fitting"]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(visit, "abc"))
    assert process.peak == 550
    assert sorted(dict(told).values()) == [False, False]


class StartAgainError(Exception):
    pass


def start_again():
    raise StartAgainError


def fit_while_holding_a_table(process, name, job, fit=250, once_held=lambda: None):
    """A table and a fit have room beside the interpreter, but not beside a second table."""
    with limits.LEDGER.running(job):
        process.take((name, "table"), 120)
        try:
            once_held()
            check_memory(fit * MB, "Fitting", "")
            process.take((name, "table"), 120 + fit)
        finally:
            del process.blocks[name, "table"]


def until(condition):
    for _ in range(2000):
        if condition():
            return
        threading.Event().wait(0.005)
    pytest.fail("it never happened")


def test_five_visitors_wait_before_they_take_up_their_tables_and_finish_in_order(process):
    served, visits, waiting = [], [], set()
    with ThreadPoolExecutor(5) as pool, limits.reserved(300 * MB, "Fitting", ""):
        for name in "abcde":
            job = Job(partial(waiting.add, name), claim=120 * MB)
            visits.append(pool.submit(fit_while_holding_a_table, process, name, job, 250, partial(served.append, name)))
            until(lambda name=name: name in waiting)
        assert not served
    assert [visit.exception() for visit in visits] == [None] * 5
    assert (served, process.peak) == (list("abcde"), 570)


@pytest.mark.parametrize(
    ("restarts", "fit", "outcomes"),
    [
        ((start_again, start_again), 250, ["fitted", "fitted alone"]),
        ((start_again, None), 250, ["fitted", "fitted alone"]),  # a download cannot start again
        ((start_again, start_again), 350, ["refused", "refused"]),  # too much even alone
    ],
)
def test_visitors_who_both_hold_a_table_do_not_shut_each_other_out(process, restarts, fit, outcomes):
    together = threading.Barrier(2)

    def both_under_way():
        together.wait()
        limits.CURRENT_JOB.get().promised = 120 * MB
        together.wait()

    def visit(name, restart):
        try:
            try:
                fit_while_holding_a_table(process, name, Job(restart=restart), fit, both_under_way)
            except StartAgainError:
                fit_while_holding_a_table(process, name, Job(restart=restart, claim=math.inf), fit)
                return "fitted alone"
        except MemoryBudgetError:
            return "refused"
        return "fitted"

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(visit, "ab", restarts)) == outcomes
    assert process.peak <= 570


def test_a_large_table_waits_for_nobody_where_there_is_room_for_all(process, monkeypatch):
    monkeypatch.setenv("FOURFOLD_MEMORY_MB", "4000")
    with limits.reserved(300 * MB, "Fitting", ""), ThreadPoolExecutor(1) as pool:
        assert pool.submit(fit_while_holding_a_table, process, "a", Job(claim=120 * MB)).exception(5) is None


def test_results_are_let_go_only_as_far_as_needed_before_anything_is_refused(process):
    process.take("cache", 100)
    process.take("tables", 150)
    limits.LEDGER.reclaimers += [lambda name=name: process.blocks.pop(name, None) for name in ("cache", "tables")]
    for size, left in ((150, ["cache", "tables"]), (250, ["tables"]), (400, [])):
        with limits.reserved(size * MB, "Fitting", ""):
            assert list(process.blocks)[1:] == left


def test_what_can_never_fit_is_refused_without_waiting_or_evicting(process):
    limits.LEDGER.reclaimers.append(lambda: pytest.fail("evicted"))
    with limits.reserved(300 * MB, "Fitting", ""), ThreadPoolExecutor(1) as pool:
        error = pool.submit(lambda: limits.reserved(600 * MB, "Reading", "Read less.").__enter__()).exception(5)
    assert all(part in str(error) for part in ("600 MB", "690 MB", "421 MB", "Read less."))
    assert error.share == pytest.approx(421 / 600)


def test_a_revised_estimate_counts_what_the_work_has_taken_and_other_work_does_not(process):
    with limits.reserved(300 * MB, "Reading 1,000 rows", ""):
        process.take("table", 280)
        check_memory(320 * MB, "Reading 1,100 rows", "")
        with pytest.raises(MemoryBudgetError):
            check_memory(320 * MB, "Comparing 1,100 rows", "")


def test_a_waiting_job_can_be_abandoned_and_small_work_never_waits(process):
    def abandoned():
        raise TimeoutError

    def visit(megabytes):
        with limits.LEDGER.running(Job(abandoned)):
            check_memory(megabytes * MB, "Fitting", "")

    with limits.reserved(400 * MB, "Fitting", ""), ThreadPoolExecutor(1) as pool:
        assert isinstance(pool.submit(visit, 100).exception(5), TimeoutError)
        assert pool.submit(visit, 2).exception(5) is None


def test_a_job_does_not_wait_for_one_that_waits_for_its_result(process):
    with limits.reserved(300 * MB, "Fitting", ""), limits.awaiting_another_job(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: limits.reserved(300 * MB, "Fitting", "").__enter__()).exception(5) is None


def test_outside_the_dashboard_the_budget_is_for_one_piece_of_work(process):
    check_memory(680 * MB, "Fitting", "")
    with pytest.raises(MemoryBudgetError, match="budget is 690 MB"):
        check_memory(700 * MB, "Fitting", "")


@pytest.mark.slow
def test_child_processes_are_counted():
    script = "block = b'x' * 2**27; print(flush=True); input()"
    before = memory.resident_bytes()
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        assert memory.resident_bytes() - before > 100 * MB
        child.communicate(b"\n")


THREADS_THAT_FREE_EVERYTHING = """
import threading, numpy as np
from engine import memory

def visit():
    np.ones(30 * 2**17)
    blocks = [np.ones(2**18) for _ in range(25)]
    together.wait()
    blocks.clear()

with memory.MemoryLedger(lambda: 690 * 2**20).running(memory.Job()):
    before, together = memory.resident_bytes(), threading.Barrier(5)
    threads = [threading.Thread(target=visit) for _ in range(5)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    memory.return_freed_memory()
    print(memory.resident_bytes() - before)
"""


@pytest.mark.slow
def test_memory_that_visitors_threads_have_freed_goes_back_to_the_system():
    assert int(subprocess.check_output([sys.executable, "-c", THREADS_THAT_FREE_EVERYTHING])) < 50 * MB


def test_a_second_file_is_not_taken_for_a_revised_estimate_of_the_first():
    resident, job = [0], Job()
    ledger = MemoryLedger(lambda: 100 * MB, lambda: resident[-1])
    for work, needed in (("Reading 9,000 rows", 50 * MB), ("Comparing", 40 * MB)):
        resident.append(resident[-1] + ledger.reserve(job, needed, work))
    assert ledger.reserve(job, 30 * MB, "Reading 5,000 rows") == 10 * MB


def test_a_reading_that_wavers_refuses_nothing_while_memory_can_be_reclaimed():
    resident, wavering = [60 * MB], itertools.cycle([MB, 0])
    ledger = MemoryLedger(lambda: 100 * MB, lambda: resident[-1] + next(wavering))
    ledger.reclaimers = [lambda: resident.append(10 * MB)]
    assert ledger.reserve(Job(), 40 * MB, "Reading") == 40 * MB


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": 700 * MB}),
        ("0::/pod/app", {"pod/memory.max": 700 * MB, "pod/app/memory.max": "max"}),
        ("3:cpu:/\n4:memory:/docker/1f", {"memory/memory.limit_in_bytes": 700 * MB}),
    ],
)
def test_without_a_budget_the_containers_limit_is_read(monkeypatch, tmp_path, groups, files):
    for name, text in (files | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.delenv("FOURFOLD_MEMORY_MB", raising=False)
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_OWN_CGROUPS", tmp_path / "own")
    assert (limits.server_budget(), limits.memory_budget()) == (700 * MB, 350 * MB)
