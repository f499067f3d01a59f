"""The measured rows themselves, with their own columns and their lines in the file."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from engine.analysis.bins import Bins
from engine.analysis.decisions import predicted_by
from engine.analysis.fitted import stratified_sample
from engine.analysis.profile import text_cut_short
from engine.analysis.result import Result
from engine.models.classifier import log_odds
from engine.settings import MODEL_NAMES
from engine.tables.passthrough import RowReader, renamed_if_taken

SCREEN_COLUMNS = 60


def _file_columns(frame: pd.DataFrame, taken: Collection[str]) -> dict[str, Any]:
    names = renamed_if_taken(list(frame), taken)
    return {name: values.array for name, (_, values) in zip(names, frame.items(), strict=True)}


def by_confidence(result: Result, model: str, chosen: np.ndarray) -> np.ndarray:
    """The evaluated rows where `chosen` holds: mistakes first, and the surest of its answer first among those."""
    rows = np.flatnonzero(chosen)
    posterior, truth = result.scored[model].log_posterior[:, rows], result.evaluated.truth[rows]
    predicted, sureness = predicted_by(result, model)[rows], np.empty(len(rows))
    for k in np.unique(predicted):
        sureness[predicted == k] = log_odds(posterior[:, predicted == k], k)
    return rows[np.lexsort((result.evaluated.positions[rows], -sureness, predicted == truth))]


def rows_frame(
    result: Result, rows: np.ndarray, models: Collection[str], cells: RowReader, withheld: Collection[str] = ()
) -> pd.DataFrame:
    """Evaluated rows with their lines, their own columns, and each model's answer and probability.

    With two classes that is the positive class's probability, and with more, every class's.
    """
    evaluated, added = result.evaluated, {}
    for model in models:
        added[f"{model}_predicted"] = pd.Categorical.from_codes(predicted_by(result, model)[rows], result.classes)
        for k in [result.focus] if result.binary else range(len(result.classes)):
            added[f"{model}:{result.classes[k]}"] = np.exp(result.scored[model].log_posterior[k, rows])
    positions = evaluated.positions[rows]
    originals = _file_columns(
        cells(evaluated.table, positions).drop(columns=list(withheld), errors="ignore"), ["line", *added]
    )
    return pd.DataFrame({"line": evaluated.table.lines[positions], **originals, **added}, copy=False)


def screen_frame(result: Result, rows: np.ndarray, models: Collection[str]) -> pd.DataFrame:
    """The same for reading: the answers come first, with the positive class's probability or else their own."""
    evaluated, added = result.evaluated, {}
    for model in models:
        predicted, name = predicted_by(result, model)[rows], MODEL_NAMES[model]
        added[f"{name} says"] = np.array(result.classes)[predicted]
        heading = f"{name}: probability" + (f" of '{result.positive}'" if result.binary else "")
        shown = result.scored[model].log_posterior[result.focus if result.binary else predicted, rows]
        added[heading] = np.exp(shown).round(4)
    positions = evaluated.positions[rows]
    originals = _file_columns(evaluated.table.frame.iloc[positions], ["Line", *added])
    target = {result.target: originals.pop(result.target)} if result.target in originals else {}
    frame = pd.DataFrame({"Line": evaluated.table.lines[positions], **target, **added, **originals})
    return text_cut_short(frame.iloc[:, :SCREEN_COLUMNS], 120)


def points_frame(result: Result, model: str, name: str, most: int = 2000) -> tuple[pd.DataFrame, list[str]]:
    """About `most` rows to draw against a column, rich in mistakes, and the labels if the column is not a number."""
    evaluated = result.evaluated
    wrong = predicted_by(result, model) != evaluated.truth
    rows = stratified_sample(wrong.astype(np.int8), most)
    positions, labels = evaluated.positions[rows], []
    if evaluated.table.frame[name].dtype.kind in "fM":
        across = evaluated.table.frame[name].to_numpy()[positions]
    else:
        bins = Bins.of(evaluated.table, name, evaluated.positions, np.empty(0), 12)
        used, codes = np.unique(bins.codes(positions), return_inverse=True)
        labels = [bins.labels()[place] for place in used]
        across = codes + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
    points = {
        "line": evaluated.table.lines[positions],
        "position": positions,
        "across": across,
        "probability": np.exp(result.scored[model].log_posterior[result.focus, rows]),
        "truth": evaluated.truth[rows],
        "wrong": wrong[rows],
    }
    return pd.DataFrame(points), labels
