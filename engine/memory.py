"""The server's ledger of memory: what is resident now, and what each running job has been promised beyond that.

What is resident is measured and never added up, so it counts the interpreter, the caches, the visitors' tables, uploads
in transit and child processes alike.

A job that waits keeps whatever its variables refer to, and no reclaiming frees that. So that such jobs cannot shut each
other out, one that comes with a large table waits for its turn before it touches it. One that runs short while others
wait part-way is not refused: it starts again, empty-handed, and goes on when it can have the server to itself.
"""

import ctypes
import gc
import platform
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn

import psutil
import pyarrow as pa

from engine.threads import heartbeat

SMALL_BYTES = 8 * 2**20  # less than this never waits, so that a sample stays quick beside a large table
POLL_SECONDS = 0.2
_QUIET_POLLS = 3  # a visitor's new run often waits this long for their stale one to stop
# A first reservation is mostly for reading a table, and fitting it follows. Jobs start side by side only if each can
# grow by this factor: otherwise they would all read, and then none could go on.
_GROWTH = 3
_SMALL_SERVER_BYTES = 2**30
_GLIBC = platform.libc_ver()[0] == "glibc"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


@dataclass(eq=False)
class Job:
    """One run of a page, or one download."""

    interrupt: Callable[[], Any] = lambda: None  # raises if nobody wants the result any more
    announce: Callable[[bool], None] = lambda waiting: None
    restart: Callable[[], NoReturn] | None = (
        None  # raises, and has the work begun again by a job that claims everything
    )
    claim: float = 0  # the bytes that it will hold even if it computes nothing
    admitted: bool = False
    promised: float = 0
    queued: bool = False  # waiting for memory part-way
    blocked: bool = False  # waiting for another job's result
    # Its latest piece of work, the bytes that were resident when that began, and the estimate for it.
    latest: tuple[str, int, float] = ("", 0, 0)


CURRENT_JOB: ContextVar[Job | None] = ContextVar("job", default=None)


class _CrowdedOutError(Exception):
    """The memory that a job lacks may be held by others that wait."""


def resident_bytes() -> int:
    """Of this process and its children."""
    process = psutil.Process()
    total = process.memory_info().rss
    for child in process.children(recursive=True):
        with suppress(psutil.Error):  # it has just ended
            total += child.memory_info().rss
    return total


def limit_idle_memory(capacity: float) -> None:
    """Bound the freed memory that glibc keeps where `malloc_trim` cannot reach it.

    It gives threads separate heaps, and leaves up to 64 MB unused at the top of each. Every run of a page has a new
    thread, so a few large fits would fill a small server for good. Some heaps exist by now, so a small server also
    keeps large arrays out of them, though mapping each one afresh adds about half to the time of a fit.
    """
    if _GLIBC:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
        if capacity < _SMALL_SERVER_BYTES:
            ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2**20)
            ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, SMALL_BYTES)


def return_freed_memory() -> None:
    """The allocators keep freed memory for reuse, where it still counts against a container's limit."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


class MemoryLedger:
    def __init__(self, capacity: Callable[[], float], resident: Callable[[], int] = resident_bytes) -> None:
        self.capacity, self.resident = capacity, resident
        # Each lets go of values that can be computed again. They are called in turn until there is room.
        self.reclaimers: list[Callable[[], None]] = []
        self._jobs: list[Job] = []
        self._interpreter = 0
        self._lock = threading.Lock()

    @contextmanager
    def running(self, job: Job) -> Iterator[None]:
        """Reservations made inside are the job's until it ends. Inside another job, they are that job's."""
        if CURRENT_JOB.get() is not None:
            yield
            return
        if not self._interpreter:
            limit_idle_memory(self.capacity())
            self._interpreter = self.resident()
        token = CURRENT_JOB.set(job)
        self.keep_free(0)  # results too small to reserve add up
        with self._lock:
            self._jobs.append(job)
        try:
            _wait_for(job, lambda: self._admit(job))
            with heartbeat(job.interrupt):
                yield
        finally:
            CURRENT_JOB.reset(token)
            with self._lock:
                self._jobs.remove(job)

    def _admit(self, job: Job) -> float | None:
        """First come, first served, unless there is room for all."""
        claim = job.claim if job.claim >= SMALL_BYTES else 0
        with self._lock:
            earlier = self._jobs[: self._jobs.index(job)]
            ahead = [other.claim for other in earlier if not other.admitted]
            ahead += [other.promised for other in self._jobs if other.promised or other.queued]
            if claim and ahead and self.resident() + _GROWTH * (claim + sum(ahead)) > self.capacity():
                return None
            job.admitted, job.promised = True, claim
            return claim

    def keep_free(self, wanted: float) -> None:
        """Reclaim memory, without waiting or reserving, for what arrives unannounced."""
        if self._interpreter < self.capacity() - wanted < psutil.Process().memory_info().rss:
            with self._lock:
                self._make_room(wanted)

    def _make_room(self, wanted: float) -> float:
        """Reclaim memory until `wanted` bytes are free, if that can be done. Gives the bytes that are free."""
        for reclaim in [lambda: None, *self.reclaimers]:
            if (free := self.capacity() - self.resident()) >= wanted:
                return free  # a second reading could fall just short, and refuse work with memory still to reclaim
            reclaim()
            return_freed_memory()
        return self.capacity() - self.resident()

    def reserve(self, job: Job, needed: float, work: str) -> float:
        """Wait until `needed` more bytes are the job's. Gives `needed`, or the most that ever could be."""
        if needed < SMALL_BYTES:
            return needed
        if needed > (most := self.capacity() - self._interpreter):
            return max(most, 0)
        try:
            return _wait_for(job, lambda: self._grant(job, needed, re.sub(r"[\d,]+", "", work)))
        except _CrowdedOutError:
            assert job.restart
            job.restart()
        finally:
            job.queued = False

    def _grant(self, job: Job, needed: float, work: str) -> float | None:
        with self._lock:
            resident, job.queued = self.resident(), False
            # A revised estimate includes what the work has taken so far. Like work after other work is a new piece.
            began, earlier = job.latest[1:] if work and work == job.latest[0] else (resident, 0)
            taken = min(max(resident - began, 0), earlier)
            running = sum(it.promised for it in self._jobs if it is not job and not (it.blocked or it.queued))
            if running:
                if resident + (1 if job.promised else _GROWTH) * (needed - taken + running) > self.capacity():
                    job.queued = True
                    return None
            elif resident + needed - taken > self.capacity():
                if (free := self._make_room(needed - taken)) < needed - taken:
                    waiting = [other for other in self._jobs if other.queued]
                    if waiting and job.restart:
                        raise _CrowdedOutError
                    job.queued = any(other.restart for other in waiting)  # each of those will finish or give way
                    return None if job.queued else max(free + taken, 0)
                resident = self.resident()
            job.latest = work, min(began, resident), needed
            job.promised = max(job.promised, needed)
            return needed


def _wait_for(job: Job, attempt: Callable[[], float | None]) -> float:
    polls = 0
    while (granted := attempt()) is None:
        if (polls := polls + 1) == _QUIET_POLLS:
            job.announce(True)
        job.interrupt()
        time.sleep(POLL_SECONDS)
    if polls >= _QUIET_POLLS:
        job.announce(False)
    return granted
