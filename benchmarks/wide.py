"""The four models on tables with more columns than rows, beside scikit-learn's ridge logistic regression alone."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import engine
from benchmarks.measure import Figure, memory, timed
from benchmarks.tables import genes


def ours(frame: pd.DataFrame, **settings: Any) -> None:
    models = engine.compare(frame, "outcome", **settings).to_dict()["models"]
    assert all(model["status"] == "ok" for model in models.values()), models


def peer(frame: pd.DataFrame) -> None:
    ridge = make_pipeline(StandardScaler(), LogisticRegression(C=4, max_iter=1000))
    cross_val_predict(ridge, frame.drop(columns="outcome"), frame["outcome"], cv=10, method="predict_proba")


def peak_memory(columns: int) -> float:
    ours(genes(columns))
    return memory(os.getpid(), "VmHWM")


def growth(work: str, sizes: tuple[int, int], awkward: bool = False, **settings: Any) -> Figure:
    small, large = (timed(partial(ours, genes(columns, awkward), **settings), 3)[0] for columns in sizes)
    measured = f"{large / small:.1f} times the time ({small:.2f} s and {large:.2f} s)"
    work = f"{work}, 100 rows, from {sizes[0]:,} to {sizes[1]:,} columns"
    return Figure(work, measured, "at most 12 times", large / small <= 12)


def run(folder: Path) -> Iterator[Figure]:
    yield growth("Four models", (200, 2_000))
    yield growth("Four models", (2_000, 20_000))
    yield growth("With blanks and categories", (2_000, 20_000), awkward=True)
    frame = genes(20_000)
    four, one, theirs = (timed(partial(work, frame), 2)[0] for work in (ours, partial(ours, models=["logistic"]), peer))
    measured = f"{four:.2f} s for four models and {one:.2f} s for logistic regression, against {theirs:.2f} s"
    yield Figure("100 x 20,000 beside scikit-learn's ridge logistic regression", measured, "an aim", four <= theirs)
    for columns in (20_000, 49_999):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            peak = fresh.submit(peak_memory, columns).result()
        yield Figure(f"Peak memory of the process, 100 x {columns:,}", f"{peak:,.0f} MB", "690 MB", peak <= 690)
