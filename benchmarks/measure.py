"""Tables to measure on, and ways to time work and to report it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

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


def table(rows: int, columns: int, classes: int = 2, seed: int = 0) -> pd.DataFrame:
    """Correlated columns in assorted units, and unequal classes that overlap and differ in spread."""
    random = np.random.default_rng(seed)
    shares = np.linspace(2, 1, classes)
    truth = random.choice(classes, rows, p=shares / shares.sum())
    values = random.normal(size=(rows, columns)) * np.linspace(1, 1.15, classes)[truth, None]
    values += random.normal(size=(classes, columns))[truth] * (1.2 / np.sqrt(columns))
    lags = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
    values = values @ np.linalg.cholesky(0.6**lags).T * random.uniform(0.5, 3, columns) + random.normal(size=columns)
    frame = pd.DataFrame(values, columns=[f"x{place + 1}" for place in range(columns)])
    return frame.assign(outcome=np.array([f"class {k}" for k in range(classes)])[truth])


def write_csv(frame: pd.DataFrame, path: Path) -> Path:
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path, csv.WriteOptions(quoting_style="none"))
    return path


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
