"""How much data Fourfold takes, and the memory budget that governs combinations."""

import os
from contextlib import suppress
from pathlib import Path

from engine.errors import FourfoldError

MAX_FILE_BYTES = 1024 * 2**20
MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CLASSES = 200
MEMORY_VARIABLE = "FOURFOLD_MEMORY_MB"
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_budget() -> int:
    """Bytes that one piece of work may use: FOURFOLD_MEMORY_MB, else half of what this process can have."""
    chosen = os.environ.get(MEMORY_VARIABLE, "").strip()
    if chosen:
        if not chosen.isdecimal() or int(chosen) < 1:
            raise FourfoldError(
                f"{MEMORY_VARIABLE} is '{chosen}'. Set it to a whole number of megabytes, such as 2000."
            )
        return int(chosen) * 2**20
    ceilings = []
    with suppress(AttributeError, ValueError, OSError):
        ceilings.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ImportError):
        import resource  # absent on Windows

        ceilings.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            ceilings.append(int(Path(path).read_text()))
    return min((ceiling for ceiling in ceilings if ceiling > 0), default=8 * 2**30) // 2


def check_memory(needed: float, work: str, remedy: str) -> None:
    """Refuse `work` (the subject of a sentence) before it starts if its estimated bytes pass the budget."""
    budget = memory_budget()
    if needed > budget:
        raise FourfoldError(
            f"{work} needs about {needed / 2**20:,.0f} MB of memory and the budget is {budget / 2**20:,.0f} MB. "
            f"{remedy} On a larger machine, raise the budget with {MEMORY_VARIABLE}."
        )
