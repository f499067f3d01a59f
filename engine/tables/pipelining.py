"""Work on a file's blocks on every core, with only a few in memory at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 8


def in_order(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As Executor.map, which before Python 3.14 takes all the items at once."""
    threads = min(pa.cpu_count(), _MOST_THREADS)
    waiting: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > threads + 1:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
