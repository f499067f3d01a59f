"""One cache for the whole server: keyed on content, bounded in bytes, and computing each value once."""

import math
import os
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any, ClassVar, TypeVar
from weakref import WeakSet, WeakValueDictionary

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached

from engine.analysis import Cache
from engine.limits import awaiting_another_job, prefer_room, server_budget, stop_if_stale

T = TypeVar("T")
CACHE_VARIABLE = "FOURFOLD_CACHE_MB"
_DEFAULT_BYTES = 160 * 2**20
_WORKING_BYTES_A_ROW = 160  # for an analysis or a fit that reserves nothing itself
_ENTRY_BYTES = 2**17  # charged for any entry: about what the Python objects of a section of charts take


def buffers(value: Any, found: dict[int, int], seen: set[int]) -> dict[int, int]:
    """The large blocks of memory that a value keeps alive, by identity, so that entries which share one pay once."""
    if id(value) in seen or isinstance(value, int | float | str | type | None):
        return found
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        owner = value.base if isinstance(value.base, np.ndarray) else value
        found[id(owner)] = owner.nbytes
    elif isinstance(value, pd.DataFrame):
        found[id(value)] = int(value.memory_usage().sum()) if value.shape[1] < 500 else 8 * value.size
    elif isinstance(value, bytes):
        found[id(value)] = len(value)
    elif isinstance(value, Mapping | list | tuple):
        for part in list(value.values() if isinstance(value, Mapping) else value):
            buffers(part, found, seen)
    else:
        cells = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        for part in [*getattr(value, "__dict__", {}).values(), *cells]:
            buffers(part, found, seen)
    return found


class InterruptibleCondition(threading.Condition):
    """A visitor who is waiting for another's result can still change their mind."""

    def wait(self, timeout: float | None = None) -> bool:
        stop_if_stale()
        with awaiting_another_job():
            return super().wait(0.2)


class SharedBufferLRU(LRUCache[Hashable, Any]):
    """Results share their tables and matrices, so a size for each entry would count the same bytes many times."""

    def __init__(self, most_bytes: int) -> None:
        super().__init__(math.inf)
        self.most_bytes, self.bytes = most_bytes, 0
        self._blocks: dict[Hashable, dict[int, int]] = {}
        self._users: Counter[int] = Counter()

    def __setitem__(self, key: Hashable, value: Any) -> None:
        self.pop(key, None)
        super().__setitem__(key, value)
        blocks = self._blocks[key] = buffers(value, {}, set())
        self.bytes += _ENTRY_BYTES + sum(size for block, size in blocks.items() if block not in self._users)
        self._users.update(blocks.keys())
        # An entry larger than the whole bound still stays until the next, for the threads that wait on it.
        while self.bytes > self.most_bytes and len(self) > 1:
            self.popitem()

    def __delitem__(self, key: Hashable) -> None:
        super().__delitem__(key)
        blocks = self._blocks.pop(key)
        self._users -= Counter(blocks.keys())
        self.bytes -= _ENTRY_BYTES + sum(size for block, size in blocks.items() if block not in self._users)


class ResultCache:
    def __init__(self, most_bytes: int) -> None:
        self.entries, self._condition = SharedBufferLRU(most_bytes), InterruptibleCondition()
        # An evicted value that somebody still uses is found here, so that it is never in memory twice.
        self._in_use: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._get = cached(self.entries, lambda key, compute: key, condition=self._condition)(self._find_or_compute)

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """If another thread is computing this value, wait for it. If that thread gives up, take over."""
        return self._get(key, compute)

    def _find_or_compute(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if (value := self._in_use.get(key)) is None:
            value = compute()
            with self._condition, suppress(TypeError):  # a list or a tuple takes no weak reference
                self._in_use[key] = value
        return value

    def evict_all(self) -> None:
        with self._condition:
            for key in list(self.entries):
                del self.entries[key]

    def forget(self, unwanted: Callable[[Any], bool]) -> None:
        with self._condition:
            for mapping in (self.entries, self._in_use):
                for key in list(filter(unwanted, mapping)):
                    mapping.pop(key, None)


def _bound() -> int:
    chosen = os.environ.get(CACHE_VARIABLE, "")
    return int(chosen) * 2**20 if chosen.isdecimal() else min(_DEFAULT_BYTES, server_budget() // 8)


CACHE = ResultCache(_bound())


class ReleasableCache(Cache):
    """Holds values that the server's cache may have evicted, until the server is short of memory."""

    _instances: ClassVar[WeakSet["ReleasableCache"]] = WeakSet()
    _lock: ClassVar = threading.Lock()

    def __init__(self) -> None:
        super().__init__()
        with self._lock:
            self._instances.add(self)

    @classmethod
    def release_all(cls) -> None:
        """Emptied and not replaced, since a computation under way refers to the cache that asked for it."""
        with cls._lock:
            for cache in cls._instances:
                cache.latest = {}


class SharedCache(ReleasableCache):
    """The values of prepared rows, which the server's cache shares among visitors. It refers to none of them."""

    def __init__(self, key: tuple[Hashable, ...], rows: int) -> None:
        super().__init__()
        self._key, self._rows = key, rows

    def fetch(self, kind: Hashable, key: Hashable, compute: Callable[[], T]) -> T:
        return CACHE.get(((*self._key, key), kind), with_room(self._rows, compute))


def with_room(rows: int, compute: Callable[[], T]) -> Callable[[], T]:
    def when_there_is_room() -> T:
        stop_if_stale()
        prefer_room(_WORKING_BYTES_A_ROW * rows)
        return compute()

    return when_there_is_room
