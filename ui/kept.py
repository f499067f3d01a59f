"""Uploads and runs that outlast their session for a while, so that a reload loses nothing. No review store has them."""

import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import monotonic
from typing import TypeVar

from cachetools import TTLCache

from ui.choices import AppliedChoices, UserChoices
from ui.sources import Source, Upload
from ui.workspace import TableHistory, Workspace, forget_table

T = TypeVar("T")
KEEP_VARIABLE = "FOURFOLD_KEEP_MINUTES"
_MOST_BYTES = 2 * 2**30  # on disk
_LEAST_BYTES = _MOST_BYTES // 256  # charged for any entry, which bounds the open files
_MEMORY_WEIGHT = 64  # a byte of memory is charged as this many on disk, which bounds the histories at 32 MB
_TABS_A_BROWSER = 12
_SWEEP_SECONDS = 30


@dataclass(frozen=True)
class KeptWork:
    source: Source
    choices: UserChoices
    applied: AppliedChoices
    controls: Mapping[str, str]

    @property
    def size(self) -> int:
        return max(_LEAST_BYTES, sum(it.file.size for it in (self.source, self.choices.test) if it and it.file))

    def reopen_in(self, work: Workspace) -> None:
        """As a copy under that session's own name, so that two tabs never change each other's work."""
        work.open(self.source, self.applied.settings)
        work.resume(self.source, self.choices, self.applied)
        work.controls = dict(self.controls)


def _history_size(history: TableHistory) -> int:
    files = {test.file for test in history.tests.values() if test and test.file}
    return min(_MEMORY_WEIGHT * history.runs.nbytes + sum(max(it.size, _LEAST_BYTES) for it in files), _MOST_BYTES)


class KeptUploads:
    """Keyed on the browser's secret and the tab's name, so that the name in an address finds nothing alone."""

    def __init__(self, minutes: int, clock: Callable[[], float] = monotonic) -> None:
        self.minutes = minutes
        self._entries: TTLCache[tuple[str, str], KeptWork] = TTLCache(
            _MOST_BYTES, 60 * minutes, clock, lambda work: min(work.size, _MOST_BYTES)
        )
        self._files: TTLCache[tuple[str, str], Upload] = TTLCache(
            _MOST_BYTES, 60 * minutes, clock, lambda file: min(max(file.size, _LEAST_BYTES), _MOST_BYTES)
        )
        self._histories: TTLCache[tuple[str, str], TableHistory] = TTLCache(
            _MOST_BYTES, 60 * minutes, clock, _history_size
        )
        self._lock = threading.RLock()
        self._sweeper: threading.Timer | None = None

    def keep(self, browser: str, tab: str, work: KeptWork) -> None:
        self._put(self._entries, browser, tab, work)

    def keep_file(self, browser: str, file: Upload) -> None:
        """One that is no table to analyse, such as a saved model."""
        self._put(self._files, browser, file.digest, file)

    def keep_history(self, browser: str, history: TableHistory) -> None:
        self._put(self._histories, browser, history.digest, history)

    def of_browser(self, browser: str) -> dict[str, KeptWork]:
        """By tab."""
        return self._owned(self._entries, browser)

    def files_of(self, browser: str) -> dict[str, Upload]:
        """By digest."""
        return self._owned(self._files, browser)

    def history(self, browser: str, digest: str) -> TableHistory | None:
        with self._lock:
            return self._histories.get((browser, digest))

    def _put(self, cache: TTLCache[tuple[str, str], T], browser: str, name: str, value: T) -> None:
        with self._lock:
            cache[browser, name] = value
            for oldest in list(self._owned(cache, browser))[:-_TABS_A_BROWSER]:
                del cache[browser, oldest]
            if self._sweeper is None:
                self.sweep()

    def _owned(self, cache: TTLCache[tuple[str, str], T], browser: str) -> dict[str, T]:
        """With the latest last."""
        with self._lock, cache.timer:
            return {key[1]: cache[key] for key in list(cache) if key[0] == browser}

    def forget(self, browser: str) -> None:
        with self._lock:
            for digest in self.files_of(browser):
                self._files.pop((browser, digest), None)
            for digest in self._owned(self._histories, browser):
                self._histories.pop((browser, digest), None)
            for tab, work in self.of_browser(browser).items():
                self._entries.pop((browser, tab), None)
                forget_table(work.source.digest)

    def sweep(self) -> None:
        """The cache expires entries only when used, and a quiet server must keep to the stated time too."""
        with self._lock:
            expired = {work.source.digest for _, work in self._entries.expire()}
            for digest in expired - {work.source.digest for work in self._entries.values()}:
                forget_table(digest)
            self._files.expire()
            self._histories.expire()
            self._sweeper = None
            if self._entries or self._files or self._histories:
                self._sweeper = threading.Timer(_SWEEP_SECONDS, self.sweep)
                self._sweeper.daemon = True
                self._sweeper.start()


_chosen = os.environ.get(KEEP_VARIABLE, "")
KEPT = KeptUploads(int(_chosen) if _chosen.isdecimal() else 60)
