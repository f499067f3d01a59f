"""A review in words and tables, for the Review page and the report."""

from datetime import datetime

import numpy as np
import pandas as pd

from engine.errors import counted
from engine.evaluation.metrics import METRICS
from engine.present.goal_summary import threshold_text
from engine.settings import MODEL_NAMES, Settings, model_name
from engine.sharing.changes import result_changes
from engine.sharing.records import Decision, Review, Snapshot
from engine.sharing.view import PAGE_TITLES, View


def when(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def byline(review: Review) -> str:
    snapshot = review.snapshot
    author = f" by {snapshot.author}" if snapshot.author.strip() else ""
    expires = f" It expires on {when(review.expires)}." if review.expires else ""
    rows = counted(snapshot.headline["rows"], "row")
    return f"Shared{author} on {when(snapshot.created)}: {rows}, with Fourfold {snapshot.version}.{expires}"


def about(view: View) -> str:
    """'Error analysis, LDA, threshold 0.20'"""
    model, settings = MODEL_NAMES.get(dict(view.controls).get("model", "")), view.settings
    rule = (
        f"threshold by goal: {Settings.goal.describe(settings.goal)}"
        if settings.goal
        else f"threshold {threshold_text(settings.threshold)}"
    )
    telling = view.page == "errors" or settings.goal or settings.threshold != Settings.threshold.default
    return ", ".join(filter(None, [PAGE_TITLES[view.page], model, rule if telling else None]))


def decision_text(decision: Decision) -> str:
    threshold = "" if decision.threshold is None else f" at threshold {threshold_text(decision.threshold)}"
    return f"Use {model_name(decision.model)}{threshold}. {decision.reason}"


def _name(key: str) -> str:
    return METRICS[key].name if key in METRICS else key.capitalize()


def _value(key: str, value: float | None) -> str:
    if value is None or np.isnan(value):
        return "undefined"
    return METRICS[key].format(value) if key in METRICS else threshold_text(value)


def headline_table(snapshot: Snapshot) -> pd.DataFrame:
    return pd.DataFrame(
        {
            MODEL_NAMES[model]: {_name(key): _value(key, value) for key, value in figures.items()}
            for model, figures in snapshot.headline["models"].items()
        }
    )


def changed_results(before: Snapshot, after: Snapshot) -> pd.DataFrame:
    """The later figures, each with the earlier one under it where they differ."""
    cells: dict[str, dict[str, str]] = {}
    for model, key, old, new, _ in result_changes(before, after).itertuples(index=False):
        was, now = _value(key, old), _value(key, new)
        cells.setdefault(model, {})[_name(key)] = now if was == now else f"{now}\nwas {was}"
    return pd.DataFrame(cells)
