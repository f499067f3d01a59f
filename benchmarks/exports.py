"""Rows a second of the exported SQL, beside the model's own `predict` on a frame of the same rows."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import engine
from benchmarks.measure import DisagreementError, Figure, timed
from benchmarks.tables import table
from engine.scoring import DIALECTS, export_sql

_ROWS = {"duckdb": 1_000_000, "sqlite": 100_000}


def _speed(model: engine.FittedModel, dialect: str, frame: pd.DataFrame) -> float:
    """The query's whole result is stored in a table, so that no column goes uncalculated."""
    query, column = export_sql(model.contents, dialect).decode(), f"{model.contents.model}:class 1"
    with closing(duckdb.connect() if dialect == "duckdb" else sqlite3.connect(":memory:")) as connection:
        if isinstance(connection, sqlite3.Connection):
            frame.to_sql("new_rows", connection, index=False)
        else:
            connection.from_df(frame).create("new_rows")
        seconds = timed(lambda: connection.execute(f"CREATE TABLE scored AS {query}"), 1)[0]
        found = connection.execute(f'SELECT "{column}" FROM scored LIMIT 999').fetchall()
    if not np.allclose(np.ravel(found), model.predict(frame[:999])[column], 0, 1e-9):
        raise DisagreementError(f"{dialect}: the scores differ")
    return len(frame) / seconds


def run(folder: Path) -> Iterator[Figure]:
    frame = table(max(_ROWS.values()), 20).round(4)
    for key, tune in (("logistic", False), ("logistic", True), ("qda", False), ("scorecard", False)):
        result = engine.compare(frame[:5_000], "outcome", models=[key], validation="train", tune=tune)
        model = engine.FittedModel.from_comparison(result)
        speeds = {name: _speed(model, it, frame[: _ROWS[it]]) for it, name in DIALECTS.items() if it in _ROWS}
        speeds["`predict`"] = len(frame) / timed(partial(model.predict, frame), 1)[0]
        measured = ", ".join(f"{name} {round(speed, -3):,.0f}" for name, speed in speeds.items())
        yield Figure(f"Rows a second of 20 numbers, {key}{', tuned' * tune}", measured, "", True)
