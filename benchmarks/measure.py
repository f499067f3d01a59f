"""Ways to time work and to report it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
MB = 2**20


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    target: str
    met: bool


class DisagreementError(Exception):
    """Fourfold and its peer gave different answers, so their times say nothing."""


def timed(work: Callable[[], T], repeats: int) -> tuple[float, T]:
    """The least of several times, which is the one least disturbed by the rest of the machine, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def memory(process: int, field: str) -> float:
    """A process's present (VmRSS) or greatest (VmHWM) resident memory in MB, on Linux."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(field))
