"""The report beside the comparison that it is made from, with no bootstrap, and the claim that tuning helped."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.fitting import ours
from benchmarks.measure import Figure
from benchmarks.tables import table, with_categories
from engine.present.comparison import tuning_outcome
from engine.present.report import Report

MOST_TIMES = 10


def beside_comparison(name: str, frame: pd.DataFrame, folder: Path) -> Iterator[Figure]:
    for suffix in ("html", "docx", "xlsx"):
        times = []
        for _ in range(2):
            start = time.process_time()
            result = ours(frame)
            compared = time.process_time()
            Report(result).save(folder / f"report.{suffix}")
            times.append((compared - start, time.process_time() - compared))
        comparing, seconds = np.min(times, axis=0).tolist()
        measured = f"{seconds / comparing:.1f} times ({seconds:.2f} s against {comparing:.2f} s of CPU)"
        yield Figure(f"Report as .{suffix}, {name}", measured, f"{MOST_TIMES} times", seconds <= MOST_TIMES * comparing)


def claims(runs: int = 100) -> Iterator[Figure]:
    """How often tuning is said to have helped."""

    def helped(seed: int, bend: float) -> bool:
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.uniform(-2, 2, (500, 3))).add_prefix("x")
        odds = frame.x0 + 0.5 * frame.x1 + bend * np.cos(3 * frame.x2)
        return tuning_outcome(ours(frame.assign(outcome=random.logistic(size=500) < odds), tune=True)).helped

    wrong, found = (
        float(np.mean([helped(seed, bend) for seed in range(n)])) for n, bend in ((runs, 0), (runs // 4, 1.5))
    )
    yield Figure("A gain from tuning is claimed, with straight log-odds", f"{wrong:.0%}", "5% at most", wrong <= 0.05)
    yield Figure("A gain from tuning is claimed, with a bend", f"{found:.0%}", "80% at least", found >= 0.8)


def run(folder: Path) -> Iterator[Figure]:
    yield from beside_comparison("200,000 x 30 numbers", table(200_000, 30), folder)
    yield from beside_comparison("200,000 x 30 with categories and blanks", with_categories(200_000, 30), folder)
    yield from claims()
