"""A snapshot's headline figures, alone and beside another's."""

from collections.abc import Mapping

import pandas as pd

from engine.analysis.decisions import assessments_of, thresholds_of, verdict_of
from engine.analysis.result import Result
from engine.evaluation.metrics import METRICS
from engine.present.comparison.tables import headline_metrics
from engine.present.sections import Caption, Grid, Section
from engine.present.wording import threshold_text
from engine.settings import MODEL_NAMES, SETTINGS, Stage
from engine.sharing.records import Headline, Snapshot
from engine.sharing.view import LAB

_THRESHOLD = "threshold"


def headline_of(result: Result) -> Headline:
    models: dict[str, dict[str, float | None]] = {}
    for model, assessment in assessments_of(result).items():
        models[model] = {_THRESHOLD: thresholds_of(result)[model]} if result.binary else {}
        models[model] |= {key: assessment.metrics[key] for key in headline_metrics(result)}
    rows = len(result.prepared.design.train.truth)
    return {"verdict": verdict_of(result).text, "rows": rows, "target": result.target, "models": models}


def headline_section(snapshot: Snapshot, folded: bool = False) -> Section:
    cells = {
        MODEL_NAMES[model]: {_name(key): _formatted(key, figures) for key in figures}
        for model, figures in snapshot.headline["models"].items()
    }
    return Section("The snapshot's figures", [Grid(pd.DataFrame(cells))], folded)


def changes_section(before: Snapshot, after: Snapshot) -> Section:
    """What differs between two snapshots, in their settings and in their results."""
    settings = _changed_settings(before, after)
    differences = Grid(settings, index=False, words=True) if len(settings) else Caption("None.")
    results = [_caution(before, after), Grid(_changed_results(before, after))]
    return Section(
        "", [Section("Settings that differ", [differences]), Section("Results, with what they were before", results)]
    )


def _name(key: str) -> str:
    return METRICS[key].name if key in METRICS else key.capitalize()


def _formatted(key: str, figures: Mapping[str, float | None]) -> str:
    if key not in figures:
        return "not recorded"
    if (value := figures[key]) is None:
        return "undefined"
    return METRICS[key].format(value) if key in METRICS else threshold_text(value)


def _changed_results(before: Snapshot, after: Snapshot) -> pd.DataFrame:
    """The later figures, each with the earlier one under it where they differ."""
    pairs = {
        name: [snapshot.headline["models"].get(model, {}) for snapshot in (before, after)]
        for model, name in MODEL_NAMES.items()
    }
    # Cross-validation records AUC within folds, and the other validations plain AUC.
    if len({_has_folds(snapshot) for snapshot in (before, after)}) > 1:
        pairs = {name: [_with_one_auc(figures) for figures in pair] for name, pair in pairs.items()}
    keys = dict.fromkeys(key for old, new in pairs.values() for key in new | old)
    cells: dict[str, dict[str, str]] = {}
    for name, pair in pairs.items():
        for key in keys if any(pair) else ():
            was, now = (_formatted(key, figures) for figures in pair)
            cells.setdefault(name, {})[_name(key)] = now if was == now else f"{now}\nwas {was}"
    return pd.DataFrame(cells)


def _has_folds(snapshot: Snapshot) -> bool:
    return any("auc_within_folds" in figures for figures in snapshot.headline["models"].values())


def _with_one_auc(figures: Mapping[str, float | None]) -> dict[str, float | None]:
    merged = {"auc" if key == "auc_within_folds" else key: value for key, value in figures.items()}
    return merged | ({"auc": figures["auc_within_folds"]} if "auc_within_folds" in figures else {})


def _caution(before: Snapshot, after: Snapshot) -> str | None:
    if before.headline["target"] != after.headline["target"]:
        return "Caution: the two predict different columns, so their figures answer different questions."
    measured_on = [
        (each.view.settings.at(Stage.SPLIT), each.headline["rows"], each.files, each.view.sample)
        for each in (before, after)
    ]
    if measured_on[0] == measured_on[1]:
        return None
    folds = " Under cross-validation, AUC is the mean within folds." if _has_folds(before) != _has_folds(after) else ""
    return (
        "Caution: the two were not measured on the same rows in the same way, so part of any difference comes from "
        f"the validation or the data, and not from the models.{folds}"
    )


def _changed_settings(before: Snapshot, after: Snapshot) -> pd.DataFrame:
    """Each difference that can move a result: a setting, the data, a simulation's controls or Fourfold's version."""
    old, new = _inputs(before), _inputs(after)
    rows = [(label, old.get(label, "none"), new.get(label, "none")) for label in old | new]
    rows = [row for row in rows if row[1] != row[2]]
    if before.fingerprints and after.fingerprints and before.fingerprints != after.fingerprints:
        rows.append(("File contents", _fingerprints(before), _fingerprints(after)))
    for field in SETTINGS.values():
        was, now = before.view.settings[field], after.view.settings[field]
        if was != now:
            rows.append((field.label, field.describe(was), field.describe(now)))
    return pd.DataFrame(rows, columns=["Setting", "Before", "After"], dtype="str")


def _inputs(snapshot: Snapshot) -> dict[str, str]:
    sample = snapshot.view.sample
    source = "a Lab simulation" if sample == LAB else f"the sample '{sample}'" if sample else "an upload"
    inputs = {"Data": source if sample or not snapshot.files else snapshot.files[0]}
    if len(snapshot.files) > 1:
        inputs["Test file"] = snapshot.files[1]
    inputs |= {"Rows used": f"{snapshot.headline['rows']:,}", "Fourfold version": snapshot.version}
    for control, value in snapshot.view.controls if sample == LAB else ():
        if control.startswith("table."):
            inputs[f"Simulation {control.removeprefix('table.').replace('_', ' ')}"] = value
    return inputs


def _fingerprints(snapshot: Snapshot) -> str:
    return "fingerprint " + ", ".join(fingerprint[:8] for fingerprint in snapshot.fingerprints)
