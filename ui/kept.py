"""Uploads that outlast their session for a while, so that a reload loses nothing. They never reach the review store."""

import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import monotonic

from cachetools import TTLCache

from ui.choices import AppliedChoices, UserChoices
from ui.sources import Source, Upload
from ui.workspace import Workspace, forget_table

KEEP_VARIABLE = "FOURFOLD_KEEP_MINUTES"
_MOST_BYTES = 2 * 2**30  # on disk
_LEAST_BYTES = _MOST_BYTES // 256  # charged for any entry, which bounds the open files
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
        self._lock = threading.RLock()
        self._sweeper: threading.Timer | None = None

    def keep(self, browser: str, tab: str, work: KeptWork) -> None:
        with self._lock:
            self._entries[browser, tab] = work
            for oldest in list(self.of_browser(browser))[:-_TABS_A_BROWSER]:
                del self._entries[browser, oldest]
            if self._sweeper is None:
                self.sweep()

    def keep_file(self, browser: str, file: Upload) -> None:
        """One that is no table to analyse, such as a saved model."""
        with self._lock:
            self._files[browser, file.digest] = file
            for oldest in list(self.files_of(browser))[:-_TABS_A_BROWSER]:
                del self._files[browser, oldest]
            if self._sweeper is None:
                self.sweep()

    def files_of(self, browser: str) -> dict[str, Upload]:
        """By digest, with the latest last."""
        with self._lock, self._files.timer:
            return {key[1]: self._files[key] for key in list(self._files) if key[0] == browser}

    def of_browser(self, browser: str) -> dict[str, KeptWork]:
        """By tab, with the latest last."""
        with self._lock, self._entries.timer:
            return {key[1]: self._entries[key] for key in list(self._entries) if key[0] == browser}

    def forget(self, browser: str) -> None:
        with self._lock:
            for digest in self.files_of(browser):
                self._files.pop((browser, digest), None)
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
            self._sweeper = None
            if self._entries or self._files:
                self._sweeper = threading.Timer(_SWEEP_SECONDS, self.sweep)
                self._sweeper.daemon = True
                self._sweeper.start()


_chosen = os.environ.get(KEEP_VARIABLE, "")
KEPT = KeptUploads(int(_chosen) if _chosen.isdecimal() else 60)
