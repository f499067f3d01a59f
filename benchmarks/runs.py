"""Two runs of one table: how often a difference is named where there is none, and where there is one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measure import Figure
from engine.analysis.compare import compare_tables
from engine.analysis.runs import RunFigures, compare_runs
from engine.settings import Settings
from engine.tables import table_from_frame

_TABLES, _ROWS = 400, 400
# How far apart the classes lie, in standard deviations: in a column that both runs use, and in each run's own.
NO_DIFFERENCE = {"only noise": (0, 0, 0), "a column of noise each": (1, 0, 0), "equally good columns": (1, 0.5, 0.5)}
BETTER_COLUMN = (1, 0, 0.8)  # it raises the true AUC from 0.760 to 0.817


def outcomes(shifts: tuple[float, ...], rows: int, seed: int, **settings: Any) -> list[str]:
    random = np.random.default_rng(seed)
    truth = random.random(rows) < 0.3
    frame = pd.DataFrame(random.normal(size=(rows, 3)) + np.outer(truth, shifts), columns=["both", "first", "second"])
    table = table_from_frame(frame.assign(y=np.where(truth, "yes", "no")))
    asked = Settings(target="y", **settings)
    runs = (RunFigures.of(compare_tables(table, asked.replace(features=["both", it]))) for it in ("first", "second"))
    return [gap.outcome for gap in compare_runs(next(runs), next(runs), asked.metric).gaps]


def run(folder: Path) -> Iterator[Figure]:
    for settings in ({}, {"metric": "log_loss"}, {"validation": "holdout"}):
        how = f"{_TABLES} tables of {_ROWS} rows, {Settings(**settings)!r}"
        for name, shifts in NO_DIFFERENCE.items():
            share = np.mean([set(outcomes(shifts, _ROWS, seed, **settings)) != {"unclear"} for seed in range(_TABLES)])
            yield Figure(
                f"Any false difference between two runs: {name}, {how}", f"{share:.1%}", "5%", bool(share <= 0.05)
            )
        share = np.mean([outcomes(BETTER_COLUMN, _ROWS, seed, **settings)[0] == "better" for seed in range(_TABLES)])
        yield Figure(f"A gain in AUC of 0.057 is found, {how}", f"{share:.1%}", "", True)
