"""Phrases that several pages share."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from engine.analysis.result import Result
from engine.errors import Note, format_number, joined, quoted
from engine.evaluation.assessment import Assessment
from engine.evaluation.intervals import Interval
from engine.evaluation.metrics import METRICS
from engine.evaluation.scored import HeldOutScores
from engine.models.options import MAX_FEATURES
from engine.settings import MODEL_NAMES, Settings

NO_CURVES = "There are no curves, because the measured rows do not hold both this class and another."


def measured_on(result: Result | HeldOutScores) -> str:
    evaluated = result.evaluated
    weighted = "" if evaluated.sampling.is_frequency else ", weighted by the survey's design"
    return f"Measured on {evaluated.observations:,} {evaluated.measured_on}{weighted}."


def predictors_text(result: Result) -> str:
    """What the models predict from."""
    names, most = [feature.name for feature in result.prepared.design.features], result.settings[MAX_FEATURES]
    return f"at most {most:,} of the {len(names):,} columns" if most and most < len(names) else quoted(names, 5)


def auc_key(result: Result) -> str:
    """AUC within folds says something new only under cross-validation."""
    return "auc_within_folds" if result.evaluated.split.has_folds else "auc"


def legend_aucs(result: Result) -> pd.Series:
    """Each model's AUC as the tables beside a ROC curve give it, under the same name."""
    aucs = pd.Series({model: getattr(scored, auc_key(result)) for model, scored in result.scored.items()})
    if result.binary and aucs.notna().all():
        return aucs.rename(METRICS[auc_key(result)].name)
    name = "AUC" if result.binary else "AUC for this class"
    return pd.Series({model: scored.class_auc[result.focus] for model, scored in result.scored.items()}, name=name)


def with_interval(value: float | None, ends: Interval | None, write: Callable[[float], str]) -> str:
    """A table's cell, with any interval as its second line."""
    if value is None:
        return "undefined"
    return write(value) + ("\n{} to {}".format(*map(write, ends)) if ends else "")


def metric_cell(assessment: Assessment, key: str) -> str:
    return with_interval(assessment.metrics[key], assessment.intervals.get(key), METRICS[key].format)


def threshold_text(threshold: float, cut: float | None = None) -> str:
    """A threshold that would read as 0 or 1, but is neither, is given by its log-odds `cut`."""
    if cut is not None and np.isfinite(cut) and not 1e-6 <= threshold <= 1 - 1e-6:
        return f"log-odds {format_number(cut, 4)}"
    if threshold == round(threshold, 2):
        return f"{threshold:.2f}"
    return format_number(threshold, 3 if threshold < 0.99 else 6)


def cost_text(cost: float) -> str:
    return f"{cost:#.3g}".removesuffix(".") if 0.001 <= cost < 99.95 else format_number(cost)


def money_text(total: float) -> str:
    return f"{total:z,.0f}" if abs(total) >= 99.95 else format_number(round(total, 6))


def named_notes(notes: Mapping[str, Iterable[Note]]) -> list[Note]:
    """Each model's notes under its name. Models with the same note share it."""
    owners: dict[Note, list[str]] = {}
    for model, of_model in notes.items():
        for note in of_model:
            owners.setdefault(note, []).append(MODEL_NAMES[model])
    return [
        note.about("Every model" if len(names) == len(notes) >= len(Settings.models.default) else joined(names))
        for note, names in owners.items()
    ]
