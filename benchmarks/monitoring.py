"""Seeded simulations of how often a validation raises a false alarm, and how often it finds a decayed model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import engine
from benchmarks.claims import Random, shares
from benchmarks.measure import Figure
from engine.scoring import score_labelled, validated
from engine.settings import Settings

RUNS = 300
_WEIGHTS = np.array([0.9, 0.7, -0.5, 0.4, 0.0])  # an AUC of about 0.8, with 16% positive


def population(random: Random, rows: int, level: float = 0, strength: float = 1, moved: float = 0) -> pd.DataFrame:
    """`level` is added to the true log-odds, `strength` multiplies the weights, and `moved` shifts a column."""
    x = random.normal(size=(rows, len(_WEIGHTS)))
    x[:, 0] += moved
    is_bad = random.random(rows) < expit(-2.1 + level + strength * x @ _WEIGHTS)
    return pd.DataFrame(x, columns=list("abcde")).assign(bad=np.where(is_bad, "yes", "no"))


def later_standing(random: Random, trained: int, rows: int, model: str = "logistic", **change: float) -> dict[str, Any]:
    result = engine.compare(population(random, trained), "bad", models=[model], positive="yes")
    saved = engine.FittedModel.from_comparison(result).contents
    status = validated(score_labelled(saved, population(random, rows, **change), Settings()), "").standing.status
    found = {name: status == name for name in ("holds", "miscalibrated", "ranks_worse", "inconclusive")}
    return found | {"alarm": status not in ("holds", "inconclusive")}


def _cases() -> Iterator[tuple[dict[str, Any], str, tuple[float, float]]]:
    for trained, rows in ((300, 300), (300, 5000), (5000, 300), (5000, 5000)):
        yield {"trained": trained, "rows": rows}, "alarm", (0, 0.06)
    usual = {"trained": 5000, "rows": 2000}
    yield usual | {"model": "nb"}, "alarm", (0, 0.06)
    yield usual | {"moved": 0.5}, "alarm", (0, 0.06)
    yield usual | {"level": 0.4}, "miscalibrated", (0.8, 1)
    yield usual | {"strength": 0.72}, "ranks_worse", (0.8, 1)


def run(folder: Path) -> Iterator[Figure]:
    for case, judged, (low, high) in _cases():
        found = shares(later_standing, RUNS, **case)
        work = f"later_standing: {', '.join(f'{name} {value}' for name, value in case.items())}"
        measured = ", ".join(f"{name} {share:.1%}" for name, share in found.items())
        yield Figure(work, measured, f"{judged} from {low:.0%} to {high:.0%}", low <= found[judged] <= high)
