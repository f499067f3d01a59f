"""The report beside the comparison that it is made from, with no bootstrap. Each starts with nothing remembered."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.fitting import ours
from benchmarks.measure import Figure, table, timed
from engine.present.report import Report

MOST_TIMES = 10


def mixed(rows: int, columns: int) -> pd.DataFrame:
    """Four of the columns are categories, and four have blanks."""
    frame, random = table(rows, columns), np.random.default_rng(1)
    for name in frame.columns[:4]:
        frame[name] = pd.qcut(frame[name], 4, labels=["a", "b", "c", "d"])
    for name in frame.columns[4:8]:
        frame.loc[random.random(rows) < 0.05, name] = np.nan
    return frame


def beside_comparison(name: str, frame: pd.DataFrame, folder: Path) -> Iterator[Figure]:
    comparing, result = timed(lambda: ours(frame), 2)
    for suffix in ("html", "docx", "xlsx"):
        path = folder / f"report.{suffix}"
        seconds, _ = timed(lambda: Report(replace(result)).save(path), 2)  # noqa: B023
        measured = f"{seconds / comparing:.1f} times ({seconds:.2f} s against {comparing:.2f} s)"
        yield Figure(f"Report as .{suffix}, {name}", measured, f"{MOST_TIMES} times", seconds <= MOST_TIMES * comparing)


def run(folder: Path) -> Iterator[Figure]:
    yield from beside_comparison("200,000 x 30 numbers", table(200_000, 30), folder)
    yield from beside_comparison("200,000 x 30 with categories and blanks", mixed(200_000, 30), folder)
