"""fourfold compare on a folder of Parquet files: streamed by one process, and on one Dask worker against two."""

import json
import select
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from distributed import LocalCluster

from benchmarks.measure import DisagreementError, Figure, memory

FILE_ROWS = 1_000_000


def write_history(folder: Path, files: int) -> Path:
    """Twenty features: eighteen correlated numbers, of which two have blanks, and two categories."""
    folder.mkdir()
    weights = np.random.default_rng(0).normal(0, 0.25, 18)
    for part in range(files):
        random = np.random.default_rng([1, part])
        values = random.standard_normal((18, FILE_ROWS), np.float32) + random.standard_normal(FILE_ROWS, np.float32) / 2
        grade = random.integers(0, 7, FILE_ROWS)
        defaults = weights @ values + 0.2 * grade + random.logistic(size=FILE_ROWS) > 3.2
        values[:2][random.random((2, FILE_ROWS)) < 0.05] = np.nan
        frame = pd.DataFrame(values.T.astype(float).round(4)).add_prefix("x")
        frame["grade"] = pd.Categorical.from_codes(grade, list("ABCDEFG"))
        frame["home"] = pd.Categorical.from_codes(random.integers(0, 3, FILE_ROWS), ["own", "rent", "mortgage"])
        frame["default"] = pd.Categorical.from_codes(defaults.astype(int), ["no", "yes"])
        frame.to_parquet(
            folder / f"part-{part:02}.parquet", row_group_size=250_000, use_dictionary=["grade", "home", "default"]
        )
    return folder


def compared(folder: Path, *flags: str) -> tuple[dict, float, float]:
    """The command's result, its seconds, and its peak memory in MB."""
    command = [sys.executable, "-m", "engine", "compare", str(folder), "--target", "default", "--json", *flags]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output, peak = process.stdout, 0.0
        while process.poll() is None and not select.select([output], [], [], 0.2)[0]:
            peak = memory(process.pid, "VmHWM")
        return json.load(output), time.perf_counter() - start, peak


def streaming(folder: Path) -> Figure:
    result, seconds, peak = compared(write_history(folder / "history", 20))
    shutil.rmtree(folder / "history")
    work = f"Four models, 10-fold, {result['rows']['used']:,} x 20 in a folder"
    return Figure(work, f"{peak:,.0f} MB, {seconds:,.0f} s", "1 GB", peak <= 1000)


def workers(folder: Path) -> Figure:
    history = write_history(folder / "shorter history", 2)
    expected, alone, _ = compared(history)
    times = []
    for count in (1, 2):
        with LocalCluster(
            n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster:
            result, seconds, _ = compared(history, "--cluster", cluster.scheduler_address)
        if result != expected:
            raise DisagreementError(f"{count} workers gave another result than one process")
        times.append(seconds)
    shutil.rmtree(history)
    measured = f"{times[0]:.0f} s on one worker and {times[1]:.0f} s on two; {alone:.0f} s without Dask"
    return Figure(f"The same on Dask, {2 * FILE_ROWS:,} x 20", measured, "two faster than one", times[1] < times[0])


def run(folder: Path) -> Iterator[Figure]:
    yield streaming(folder)
    yield workers(folder)
