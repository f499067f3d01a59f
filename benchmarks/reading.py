"""Reading a CSV beside pandas, and the command's memory."""

import io
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv

from benchmarks.measure import MB, DisagreementError, Figure, timed
from benchmarks.tables import table, write_csv
from engine.tables.read import read_path, read_table
from engine.tables.table import Table

# The child reports its own peak: the figure that wait4 gives would include this process's, from before the exec.
_COMMAND = """
import sys
from engine.cli import main
status = main(sys.argv[1:])
print(*(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
sys.exit(status)
"""


def race(work: str, ours: Callable[[], Table], theirs: Callable[[], pd.DataFrame], repeats: int = 9) -> Figure:
    (seconds, read), (peer_seconds, frame) = timed(ours, repeats), timed(theirs, repeats)
    numbers = frame.columns[:-1]
    if not np.allclose(read.frame[numbers], frame[numbers], 1e-14, 0) or (read.frame.outcome != frame.outcome).any():
        raise DisagreementError(f"{work}: the values differ")
    measured = f"{peer_seconds / seconds:.2f} times as fast ({seconds:.3f} s against {peer_seconds:.3f} s)"
    return Figure(work, measured, "as fast", seconds <= peer_seconds)


def races(digits: str, path: Path) -> Iterator[Figure]:
    """pandas parses a path on all cores, and bytes in memory on one."""
    data = path.read_bytes()
    work = f"Reading a {len(data) / 1e6:.0f} MB CSV, {digits}"
    yield race(f"{work}, from bytes in memory", lambda: read_table(data), lambda: pd.read_csv(io.BytesIO(data)))
    figure = race(f"{work}, from a path", lambda: read_path(path), lambda: pd.read_csv(path))
    floor = timed(lambda: csv.read_csv(path), 9)[0]
    yield replace(figure, measured=f"{figure.measured}; pyarrow alone takes {floor:.3f} s")


def wide() -> Figure:
    genes = pd.DataFrame(np.random.default_rng(0).normal(8, 2, (100, 20_000)).round(4)).add_prefix("gene")
    data = genes.assign(outcome=["a", "b"] * 50).to_csv(index=False).encode()
    return race(
        "Reading and typing a 100 x 20,000 CSV", lambda: read_table(data), lambda: pd.read_csv(io.BytesIO(data)), 3
    )


def command_peak(*arguments: object) -> float:
    """The greatest resident memory of one fourfold command, in MB."""
    output = subprocess.check_output([sys.executable, "-c", _COMMAND, *map(str, arguments)], stderr=subprocess.DEVNULL)
    return int(output.split()[-1]) * 1024 / MB


def run(folder: Path) -> Iterator[Figure]:
    yield from races("full precision", write_csv(table(255_000, 20), folder / "table.csv"))
    yield from races("four decimals", write_csv(table(635_000, 20).round(4), folder / "table.csv"))
    yield wide()
    path = write_csv(table(1_000_000, 20), folder / "table.csv")
    peak = command_peak("compare", path)
    yield Figure("Peak memory of `fourfold compare`, 1,000,000 x 20 CSV", f"{peak:,.0f} MB", "1,500 MB", peak <= 1500)
