"""How much data Fourfold takes, and the memory budget that governs combinations."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from engine.errors import FourfoldError
from engine.memory import CURRENT_JOB, Job, MemoryLedger

MAX_FILE_BYTES = 1024 * 2**20
MAX_ROWS = 10_000_000
MAX_COLUMNS = 50_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_CLASSES = 200
MEMORY_VARIABLE = "FOURFOLD_MEMORY_MB"
_MB = 2**20
_USABLE = 0.9  # of a server's budget; the rest is for work too small to reserve, and for estimates that fall short
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class MemoryBudgetError(FourfoldError):
    def __init__(self, message: str, share: float = 0.0, passing: bool = False) -> None:
        super().__init__(message)
        self.share = share  # how much of the work would have fitted
        self.passing = passing  # whether it depends on what else the server holds, and so must not be cached


def _chosen_budget() -> int | None:
    chosen = os.environ.get(MEMORY_VARIABLE, "").strip()
    if chosen and (not chosen.isdecimal() or int(chosen) < 1):
        raise FourfoldError(f"{MEMORY_VARIABLE} is '{chosen}'. Set it to a whole number of megabytes, such as 2000.")
    return int(chosen) * _MB if chosen else None


def _container_limits() -> list[int]:
    """Those of this process's control group and of the groups above it, in either version of Linux's layout."""
    files, found = [], []
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers in ("", "memory"):
                path, name = Path(group.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
                files += [_CGROUPS / controllers / folder / name for folder in (path, *path.parents)]
    for file in files:
        with suppress(OSError, ValueError):  # a group without a limit says "max"
            found.append(int(file.read_text()))
    return found


def _machine_limit() -> int:
    ceilings = [psutil.virtual_memory().total]
    with suppress(ImportError):
        import resource  # absent on Windows

        ceilings.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(ceiling for ceiling in ceilings if ceiling > 0)


def memory_budget() -> int:
    """Bytes that one piece of work may use: FOURFOLD_MEMORY_MB, else half of what this process can have."""
    return _chosen_budget() or min([_machine_limit(), *_container_limits()]) // 2


def server_budget() -> int:
    """Bytes that the dashboard may use in all: FOURFOLD_MEMORY_MB, else its container's limit or half the machine."""
    machine = _machine_limit()
    return _chosen_budget() or min((limit for limit in _container_limits() if limit < machine), default=machine // 2)


LEDGER = MemoryLedger(lambda: _USABLE * server_budget())


def check_memory(needed: float, work: str, remedy: str) -> None:
    """Call before `work` (the subject of a sentence) takes `needed` more bytes. Refuses what cannot fit.

    In the dashboard this also reserves them until the current job ends, and first waits for others' jobs if it must.
    """
    job = CURRENT_JOB.get()
    if job is None and needed < _MB and not _chosen_budget():  # asking the system would take longer than such work
        return
    budget = server_budget() if job else memory_budget()
    granted = budget if job is None or needed > budget else LEDGER.reserve(job, needed, work)
    if needed > granted:
        left = "" if granted == budget else f", of which {granted / _MB:,.0f} MB can be freed for it"
        raise MemoryBudgetError(
            f"{work} needs about {needed / _MB:,.0f} MB of memory and the budget is {budget / _MB:,.0f} MB{left}. "
            f"{remedy} On a larger machine, raise the budget with {MEMORY_VARIABLE}.",
            granted / needed,
            passing=job is not None,
        )


@contextmanager
def reserved(needed: float, work: str, remedy: str) -> Iterator[None]:
    """For the dashboard's work outside the run of a page, such as a download."""
    with LEDGER.running(Job()):
        check_memory(needed, work, remedy)
        yield


def prefer_room(wanted: float) -> None:
    """For work too modest or too uncertain to refuse: in the dashboard, wait for memory and reclaim it if need be."""
    if job := CURRENT_JOB.get():
        LEDGER.reserve(job, wanted, "")


def in_a_job() -> bool:
    return CURRENT_JOB.get() is not None


def has_reserved() -> bool:
    return bool((CURRENT_JOB.get() or Job()).promised)


def stop_if_stale() -> None:
    """End the dashboard's current job if its settings have since changed. `threads.checkpoint` leads here too."""
    if job := CURRENT_JOB.get():
        job.interrupt()


@contextmanager
def awaiting_another_job() -> Iterator[None]:
    """Meanwhile that job does not wait for this one's memory, which would be to wait for ever."""
    job = CURRENT_JOB.get() or Job()
    job.blocked = True
    try:
        yield
    finally:
        job.blocked = False
