"""Two snapshots side by side: what changed in the settings, and in the results."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import pandas as pd

from engine.settings import MODEL_NAMES, MODELS, Settings
from engine.sharing.records import Snapshot
from engine.sharing.view import LAB

# Where a setting's own name is not plain enough.
_LABELS = {
    "decimal": "Decimal mark",
    "missing": "Marks for missing values",
    "types": "Column types",
    "columns": "Columns read",
    "sample": "Rows sampled",
    "target": "Class column",
    "positive": "Positive class",
    "log": "Columns on a log scale",
    "complete_rows": "Complete rows only",
    "estimator": "Variance estimator",
    "ridge": "Logistic regression's penalty",
    "lda_shrinkage": "LDA shrinkage",
    "qda_shrinkage": "QDA shrinkage",
    "densities": "Naive Bayes densities",
    "holdout": "Share held out",
    "group": "Group column",
    "metric": "Metric for the verdict",
    "goal": "Goal for the threshold",
    "miss_cost": "Cost of a miss",
    "alarm_cost": "Cost of a false alarm",
    "costs": "Cost matrix",
    "min_recall": "Least recall",
    "max_fpr": "Greatest false positive rate",
    "review_count": "Rows that can be reviewed",
}
_CHOICES = {
    "models": MODEL_NAMES,
    "estimator": {"mle": "maximum likelihood"},
    "validation": {"cv": "cross-validation", "holdout": "hold-out", "loo": "leave-one-out", "train": "training rows"},
    "metric": {
        "auc": "AUC",
        "f1": "F1",
        "mcc": "MCC",
        "log_loss": "log loss",
        "balanced_accuracy": "balanced accuracy",
    },
    "goal": {"fpr": "false positive rate", "f1": "F1", "youden": "Youden's J"},
}
_DETECTED = ("encoding", "separator", "header_row", "decimal", "sheet", "missing", "target", "features", "positive")
_UNSET = {**dict.fromkeys(_DETECTED, "automatic"), "columns": "all", "sample": "all"}


def setting_label(name: str) -> str:
    """A setting's name for people."""
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def setting_text(settings: Settings, name: str) -> str:
    """A setting's value for people. It can hold users' column names, so escape it as their text."""
    value = getattr(settings, name)
    return _UNSET.get(name, "none") if value is None else _text(value, _CHOICES.get(name, {}))


def settings_changes(before: Snapshot, after: Snapshot) -> pd.DataFrame:
    """One row for each difference that can move a result, with text columns Setting, Before and After.

    Besides the settings these are the data, a simulation's controls and Fourfold's version.
    """
    old, new = _inputs(before), _inputs(after)
    rows = [(label, old.get(label, "none"), new.get(label, "none")) for label in old | new]
    rows = [row for row in rows if row[1] != row[2]]
    if before.fingerprints and after.fingerprints and before.fingerprints != after.fingerprints:
        rows.append(("File contents", f"fingerprint {_short(before)}", f"fingerprint {_short(after)}"))
    for name in (item.name for item in fields(Settings)):
        pair = before.view.settings, after.view.settings
        if getattr(pair[0], name) != getattr(pair[1], name):
            rows.append((setting_label(name), setting_text(pair[0], name), setting_text(pair[1], name)))
    return pd.DataFrame(rows, columns=["Setting", "Before", "After"], dtype="str")


def result_changes(before: Snapshot, after: Snapshot, metric_names: Mapping[str, str] | None = None) -> pd.DataFrame:
    """One row for each model and metric in either headline, with columns Model, Metric, Before, After and Change.

    What is undefined, or absent from a snapshot, is NaN. `metric_names` turns the metrics' keys into labels.
    """
    rows = []
    for model in MODELS:
        old, new = (snapshot.headline["models"].get(model, {}) for snapshot in (before, after))
        rows += [
            (MODEL_NAMES[model], (metric_names or {}).get(key, key), old.get(key), new.get(key)) for key in old | new
        ]
    frame = pd.DataFrame(rows, columns=["Model", "Metric", "Before", "After"]).astype({"Before": float, "After": float})
    return frame.assign(Change=frame["After"] - frame["Before"])


def _inputs(snapshot: Snapshot) -> dict[str, str]:
    sample = snapshot.view.sample
    source = "a Lab simulation" if sample == LAB else f"the sample '{sample}'" if sample else "an upload"
    inputs = {"Data": source if sample or not snapshot.files else snapshot.files[0]}
    if len(snapshot.files) > 1:
        inputs["Test file"] = snapshot.files[1]
    inputs |= {"Rows used": f"{snapshot.headline['rows']:,}", "Fourfold version": snapshot.version}
    if sample == LAB:
        controls = ((name.partition("."), value) for name, value in snapshot.view.controls)
        inputs |= {
            f"Simulation {name.replace('_', ' ')}": value for (page, _, name), value in controls if page == "table"
        }
    return inputs


def _short(snapshot: Snapshot) -> str:
    return ", ".join(fingerprint[:8] for fingerprint in snapshot.fingerprints)


def _text(value: Any, words: Mapping[str, str]) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.12g}"
        case ((str(), _), *_):
            return ", ".join(f"{name}: {_text(item, words)}" for name, item in value)
        case (tuple(), *_):
            return "; ".join(_text(row, words) for row in value)
        case tuple():
            return ", ".join(_text(item, words) for item in value) or "none"
    return {"\t": "tab", " ": "space", "": "blank", **words}.get(value, str(value))
