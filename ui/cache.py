"""One cache for the whole server: keyed on content, bounded in bytes, and computing each value once."""

import os
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from engine.limits import memory_budget

T = TypeVar("T")
CACHE_VARIABLE = "FOURFOLD_CACHE_MB"
_DEFAULT_BYTES = 160 * 2**20
_ENTRY_BYTES = 2**14  # charged for any entry, so that small ones cannot pile up


def buffers(value: Any, found: dict[int, int], seen: set[int]) -> dict[int, int]:
    """The large blocks of memory that a value keeps alive, by identity, so that entries which share one pay once."""
    if id(value) in seen or isinstance(value, int | float | str | type | None):
        return found
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        owner = value.base if isinstance(value.base, np.ndarray) else value
        found[id(owner)] = owner.nbytes
    elif isinstance(value, pd.DataFrame):
        found[id(value)] = int(value.memory_usage().sum())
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


class Cache:
    """The least recently used entries go first."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.bytes = 0
        self._entries: OrderedDict[Hashable, tuple[Any, dict[int, int]]] = OrderedDict()
        self._users: Counter[int] = Counter()
        self._computing: dict[Hashable, threading.Event] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """If another thread is computing this value, wait for it. If that thread gives up, take over."""
        while True:
            with self._lock:
                if key in self._entries:
                    self._entries.move_to_end(key)
                    return self._entries[key][0]
                done = self._computing.get(key)
                if done is None:
                    done = self._computing[key] = threading.Event()
                    break
            done.wait()
        try:
            value = compute()
            self._keep(key, value, buffers(value, {}, set()))
            return value
        finally:
            with self._lock:
                del self._computing[key]
            done.set()

    def _keep(self, key: Hashable, value: Any, blocks: dict[int, int]) -> None:
        with self._lock:
            self._entries[key] = (value, blocks)
            self.bytes += _ENTRY_BYTES + sum(size for block, size in blocks.items() if block not in self._users)
            self._users.update(blocks.keys())
            # An entry larger than the whole budget still stays until the next, for the threads that wait on it.
            while self.bytes > self.most_bytes and len(self._entries) > 1:
                self._drop(next(iter(self._entries)))

    def _drop(self, key: Hashable) -> None:
        self.bytes -= _ENTRY_BYTES
        for block, size in self._entries.pop(key)[1].items():
            self._users[block] -= 1
            if not self._users[block]:
                del self._users[block]
                self.bytes -= size

    def forget(self, unwanted: Callable[[Any], bool]) -> None:
        with self._lock:
            for key in [key for key in self._entries if unwanted(key)]:
                self._drop(key)


def _budget() -> int:
    chosen = os.environ.get(CACHE_VARIABLE, "")
    return int(chosen) * 2**20 if chosen.isdecimal() else min(_DEFAULT_BYTES, memory_budget() // 2)


CACHE = Cache(_budget())
