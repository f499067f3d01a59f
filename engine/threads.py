"""Using the cores.

The matrices here are long and thin. On those BLAS's own threads gain little, and while they spin they slow every other
user of a server several times over. So BLAS is held to one thread, and whole runs of rows are shared out instead.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Output = TypeVar("Output")

_ALL_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_CORES, _PARSING_CORES = min(_ALL_CORES, 4), min(_ALL_CORES, 8)
# Below this many numbers in all, or in each item, threads cost more than they save.
_WORTH_THREADS, _WORTH_A_TURN = 200_000, 25_000
_SHARES = 4
_BEAT_SECONDS = 0.2
_WIDE = 500


class _Limit:
    """The limit is the process's, so the first thread in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self.users, self.lock, self.stack = 0, threading.Lock(), ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self.lock:
            if not self.users:
                self.stack.enter_context(_controller().limit(limits=1, user_api="blas"))
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    self.stack.close()


_controller = cache(ThreadpoolController)
_LIMIT = _Limit()
one_blas_thread = _LIMIT.held


def blas_threads_for(columns: int) -> AbstractContextManager[None]:
    """In a wide table the work is in large factorisations, which BLAS's own threads do best."""
    return one_blas_thread() if columns < _WIDE else nullcontext()


_listener: ContextVar[Callable[[], None] | None] = ContextVar("listener", default=None)
_in_pool = ContextVar("in_pool", default=False)


@contextmanager
def heartbeat(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` a few times a second while this thread works. It may raise, which stops the work."""
    last = time.monotonic()

    def when_due() -> None:
        nonlocal last
        if time.monotonic() - last > _BEAT_SECONDS:
            listener()
            last = time.monotonic()

    token = _listener.set(when_due)
    try:
        yield
    finally:
        _listener.reset(token)


def checkpoint() -> None:
    """A place in a long loop at which the work may be stopped. See `heartbeat`."""
    if listener := _listener.get():
        listener()


def _with_checkpoints(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        checkpoint()
        yield item


def in_parallel(function: Callable[[Item], Output], items: Iterable[Item], numbers: int) -> list[Output]:
    """Map in order, on several threads if the work touches enough `numbers` and the cores are not in use already."""
    items = list(items)
    is_small = numbers < max(_WORTH_THREADS, _WORTH_A_TURN * len(items))
    if min(_CORES, len(items)) < 2 or is_small or not _LIMIT.users or _in_pool.get():
        return [function(item) for item in _with_checkpoints(items)]
    with ThreadPoolExecutor(_CORES, initializer=_in_pool.set, initargs=(True,)) as pool:
        return list(_with_checkpoints(pool.map(function, items)))


def imap(function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """Map in order on several threads, with only a few items in memory. Executor.map takes them all at once."""
    waiting: deque[Future[Output]] = deque()
    with ThreadPoolExecutor(_PARSING_CORES) as pool:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > _PARSING_CORES + 1:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def shares(rows: int) -> list[slice]:
    """Runs of rows to share out. They depend on the rows alone, so that sums round alike on any number of cores."""
    count = _SHARES if rows >= 20_000 else 1
    return [slice(rows * part // count, rows * (part + 1) // count) for part in range(count)]
