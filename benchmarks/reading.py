"""Reading a CSV beside pandas, and the command's memory."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import MB, DisagreementError, Figure, table, timed, write_csv
from engine.tables.read import read_path

# The child reports its own peak: the figure that wait4 gives would include this process's, from before the exec.
_COMMAND = """
import sys
from engine.cli import main
status = main(sys.argv[1:])
print(*(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
sys.exit(status)
"""


def race(work: str, path: Path) -> Figure:
    ours, read = timed(lambda: read_path(path), 7)
    theirs, frame = timed(lambda: pd.read_csv(path), 7)
    numbers = frame.columns[:-1]
    if not np.allclose(read.frame[numbers], frame[numbers], 1e-14, 0) or (read.frame.outcome != frame.outcome).any():
        raise DisagreementError(f"{work}: the values differ")
    measured = f"{theirs / ours:.2f} times as fast ({ours:.3f} s against {theirs:.3f} s)"
    return Figure(f"Reading a {path.stat().st_size / 1e6:.0f} MB CSV, {work}", measured, "1 time", ours <= theirs)


def run(folder: Path) -> Iterator[Figure]:
    yield race("full precision", write_csv(table(255_000, 20), folder / "table.csv"))
    yield race("four decimals", write_csv(table(665_000, 20).round(4), folder / "table.csv"))
    path = write_csv(table(1_000_000, 20), folder / "table.csv")
    output = subprocess.check_output([sys.executable, "-c", _COMMAND, "compare", str(path)], text=True)
    peak = int(output.split()[-1]) * 1024 / MB
    yield Figure("Peak memory of `fourfold compare`, 1,000,000 x 20 CSV", f"{peak:,.0f} MB", "1,500 MB", peak <= 1500)
