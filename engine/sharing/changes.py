"""Two snapshots side by side: what changed in the settings, and in the results."""

from collections.abc import Mapping

import pandas as pd

from engine.models.registry import MODELS
from engine.settings import MODEL_NAMES, SETTINGS
from engine.sharing.records import Snapshot
from engine.sharing.view import LAB


def settings_changes(before: Snapshot, after: Snapshot) -> pd.DataFrame:
    """One row for each difference that can move a result, with text columns Setting, Before and After.

    Besides the settings these are the data, a simulation's controls and Fourfold's version.
    """
    old, new = _inputs(before), _inputs(after)
    rows = [(label, old.get(label, "none"), new.get(label, "none")) for label in old | new]
    rows = [row for row in rows if row[1] != row[2]]
    if before.fingerprints and after.fingerprints and before.fingerprints != after.fingerprints:
        rows.append(("File contents", f"fingerprint {_short(before)}", f"fingerprint {_short(after)}"))
    for field in SETTINGS.values():
        was, now = before.view.settings[field], after.view.settings[field]
        if was != now:
            rows.append((field.label, field.describe(was), field.describe(now)))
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
