"""What names a model wherever it goes, so that the one that was approved can be told from any other."""

import hashlib
import json

import pandas as pd

from engine.analysis.result import Result
from engine.errors import FourfoldError
from engine.scoring.format import to_json
from engine.scoring.model import SavedModel, model_of
from engine.settings import MODEL_NAMES

# The parts of a model's file that can change a row's score or class.
_READING = ("missing", "decimal", "formats", "recipe", "defaults_version", "scales", "encoding")
_DECIDING = (*_READING, "model", "classes", "features", "fill", "steps", "rule", "decision")
_DIGITS = 8


def fingerprint(saved: SavedModel) -> str:
    """The same for a model however often it is saved and opened, and another if a weight or the threshold changes."""
    document = json.loads(to_json(saved))
    decision = document["decision"]
    del decision["chosen"], decision["log_odds"]
    if saved.policy.cut is not None:  # a goal's threshold and the same one typed in differ in their last digits
        decision["threshold"] = f"{saved.policy.cut:z.9f}"
    deciding = {key: document[key] for key in _DECIDING if document.get(key)}
    return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()[:_DIGITS]


def identity_text(saved: SavedModel) -> str:
    """The model's name, fingerprint and decision rule."""
    if saved.cut_off is not None:
        rule = f"A row is '{saved.classes[saved.policy.focus]}' below {saved.cut_off:,} points."
    elif saved.policy.by_row:
        rule = f"Each row gets the class of least expected cost, with {saved.policy.by_row.text}."
    elif saved.policy.costs is not None:
        rule = "Each row gets the class of least expected cost."
    elif saved.threshold is None:
        rule = "Each row gets its likeliest class."
    else:
        rule = f"A row is '{saved.classes[saved.policy.focus]}' above the threshold {saved.threshold:.6g}."
    return f"{MODEL_NAMES[saved.model]}, {version_text(saved)}. {rule}"


def version_text(saved: SavedModel) -> str:
    parent = f", recalibrated from {saved.parent.fingerprint}" if saved.parent else ""
    return f"fingerprint {fingerprint(saved)}{parent}"


def with_model_names(rows: pd.DataFrame, result: Result) -> pd.DataFrame:
    """Rows that a comparison has scored, with a column MODEL_model that holds each model's `file_stem`."""
    names = pd.DataFrame({f"{model}_model": stem_in(result, model) for model in result.scored}, rows.index)
    return pd.concat([rows, names], axis=1)


def stem_in(result: Result, model: str) -> str:
    """Only the model's key if it cannot be saved, as under a goal that cannot be met."""
    try:
        return file_stem(model_of(result, model))
    except FourfoldError:
        return model


def file_stem(saved: SavedModel) -> str:
    """Such as lda-at-0.2-1f0c93ab, for a download's name."""
    threshold = "" if saved.threshold is None else f"-at-{saved.threshold:.3g}"
    threshold = threshold if saved.cut_off is None else f"-at-{saved.cut_off}"
    threshold = "-by-row-costs" if saved.policy.by_row else threshold
    return f"{saved.model}{threshold}-{fingerprint(saved)}"
