"""Scoring a long file beside scikit-learn, and beside pyarrow's reading and writing of it; and its peak memory."""

import io
import os
import pickle
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import engine
from benchmarks.measure import DisagreementError, Figure, timed
from benchmarks.reading import command_peak
from benchmarks.tables import mixed, table, write_csv
from engine.scoring import score_file
from engine.settings import Settings

_ROWS = 1_000_000
_PYARROW = "import sys; from pyarrow import csv; csv.write_csv(csv.read_csv(sys.argv[1]), sys.argv[2])"
_SCIKIT_LEARN = """
import pickle, sys
import pandas as pd
pipeline, rows = pickle.load(open(sys.argv[1], "rb")), pd.read_csv(sys.argv[2])
shares = pipeline.predict_proba(rows[pipeline.feature_names_in_])
rows["predicted"], rows[list(pipeline.classes_)] = pipeline.classes_[shares.argmax(axis=1)], shares
rows.to_csv(sys.argv[3], index=False)
"""


def _run(*arguments: object) -> tuple[float, float]:
    """A Python program's wall and CPU seconds, with its start."""
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    start = time.perf_counter()
    child = os.posix_spawn(sys.executable, [sys.executable, *map(str, arguments)], os.environ, file_actions=quiet)
    _, status, used = os.wait4(child, 0)
    if status:
        raise DisagreementError(f"{arguments} failed")
    return time.perf_counter() - start, used.ru_utime + used.ru_stime


def _saved(frame: pd.DataFrame, path: Path, **settings: Any) -> engine.FittedModel:
    result = engine.compare(frame[:5_000], "outcome", test=None, models=["logistic"], validation="train", **settings)
    model = engine.FittedModel.from_comparison(result)
    model.save(path)
    return model


def race(work: str, frame: pd.DataFrame, folder: Path, **settings: object) -> Figure:
    model, rows = _saved(frame, folder / "model.json", **settings), write_csv(frame, folder / "rows.csv")
    command = ("-m", "engine", "predict", folder / "model.json", rows, "--output", folder / "scored.csv")
    (wall, cpu), (peer_wall, peer_cpu) = (
        min(_run(*arguments) for _ in range(2)) for arguments in (command, ("-c", _PYARROW, rows, folder / "copy.csv"))
    )
    found = pd.read_csv(folder / "scored.csv", usecols=["logistic:class 1"]).iloc[:, 0]
    if len(found) != len(frame) or not np.allclose(found[-999:], model.predict(frame[-999:])["logistic:class 1"]):
        raise DisagreementError(f"{work}: the scores differ")
    measured = (
        f"{wall / peer_wall:.1f} times pyarrow's read and write ({wall:.1f} s against {peer_wall:.1f} s; "
        f"CPU {cpu:.1f} s against {peer_cpu:.1f} s)"
    )
    return Figure(f"`fourfold predict`, {work}", measured, "2 times", wall <= 2 * peer_wall)


def beside_scikit_learn(frame: pd.DataFrame, folder: Path) -> Figure:
    """Both are whole programs that open a stored model, and write every row with its class and probabilities."""
    _saved(frame, folder / "model.json")
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(C=1e12, tol=1e-10))
    pipeline.fit(frame[:5_000].drop(columns="outcome"), frame["outcome"][:5_000])
    (folder / "model.pickle").write_bytes(pickle.dumps(pipeline))
    rows, ours, theirs = write_csv(frame, folder / "rows.csv"), folder / "scored.csv", folder / "peer.csv"
    wall, cpu = _run("-m", "engine", "predict", folder / "model.json", rows, "--output", ours)
    peer_wall, peer_cpu = _run("-c", _SCIKIT_LEARN, folder / "model.pickle", rows, theirs)
    found, wanted = pd.read_csv(ours, usecols=["logistic:class 1"]), pd.read_csv(theirs, usecols=["class 1"])
    if len(found) != len(wanted) or not np.allclose(found, wanted, 0, 1e-5):
        raise DisagreementError("scikit-learn's scores differ")
    measured = (
        f"{wall / peer_wall:.2f} times pandas and scikit-learn ({wall:.1f} s against {peer_wall:.1f} s; "
        f"CPU {cpu:.1f} s against {peer_cpu:.1f} s)"
    )
    return Figure("`fourfold predict`, 1,000,000 x 20 numbers, CSV to CSV", measured, "1 times", wall <= peer_wall)


def csv_peaks(frame: pd.DataFrame, folder: Path) -> Figure:
    _saved(frame, folder / "model.json")
    rows = write_csv(frame, folder / "rows.csv")
    command = ("predict", folder / "model.json", rows, "--output", os.devnull)
    one, body = command_peak(*command), rows.read_bytes().partition(b"\n")[2]
    with rows.open("ab") as file:
        file.writelines([body] * 3)
    four = command_peak(*command)
    measured = f"{four:,.0f} MB for 4,000,000 x 20, and {one:,.0f} MB for 1,000,000"
    return Figure("Peak memory of `fourfold predict` on a CSV file", measured, "1.1 times", four <= 1.1 * one)


def download(frame: pd.DataFrame, folder: Path) -> Figure:
    saved, data = _saved(frame, folder / "model.json").contents, write_csv(frame, folder / "rows.csv").read_bytes()
    comparing = timed(lambda: engine.compare(folder / "rows.csv", "outcome"), 3)[0]
    scoring, scored = timed(lambda: score_file(saved, io.BytesIO(data), "rows.csv", Settings()), 3)
    writing = timed(scored.csv, 3)[0]
    measured = (
        f"scoring {scoring / comparing:.2f} and its download {writing / comparing:.2f} times the comparison "
        f"({scoring:.2f} s and {writing:.2f} s against {comparing:.2f} s)"
    )
    return Figure("Predict, 300,000 mixed rows", measured, "1.5 times", max(scoring, writing) <= 1.5 * comparing)


def folder_peaks(frame: pd.DataFrame, folder: Path) -> Figure:
    _saved(frame, folder / "model.json")
    (parts := folder / "parts").mkdir()
    frame.to_parquet(parts / "0.parquet", row_group_size=250_000)
    command = ("predict", folder / "model.json", parts, "--output", os.devnull)
    one = command_peak(*command)
    for number in range(1, 4):
        (parts / f"{number}.parquet").hardlink_to(parts / "0.parquet")
    four = command_peak(*command)
    work = "Peak memory of `fourfold predict` on a Parquet folder"
    return Figure(work, f"{four:,.0f} MB for 4,000,000 x 20, and {one:,.0f} MB for 1,000,000", "1,000 MB", four <= 1000)


def run(folder: Path) -> Iterator[Figure]:
    numbers = table(_ROWS, 20).round(4)
    yield race("1,000,000 x 20 numbers", numbers, folder)
    yield beside_scikit_learn(numbers, folder)
    yield csv_peaks(numbers, folder)
    yield folder_peaks(numbers, folder)
    frame = mixed(_ROWS)
    yield race("1,000,000 mixed rows", frame, folder)
    yield race("1,000,000 mixed rows, tuned", frame, folder, tune=True)
    yield download(frame[:300_000], folder)
