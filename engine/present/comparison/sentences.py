"""A comparison in sentences, for the terminal, the pages and the report."""

import numpy as np

from engine.analysis.decisions import (
    assessments_at_threshold,
    assessments_of,
    baseline_of,
    goal_of,
    is_cross_fitted,
    model_notes,
    outcomes_of,
)
from engine.analysis.result import Result
from engine.errors import Note, counted, joined, quoted
from engine.evaluation.metrics import METRICS, percent
from engine.models.options import prior_weights
from engine.present.decisions import catches
from engine.present.wording import measured_on
from engine.settings import MODEL_NAMES


def question(result: Result) -> str:
    features = quoted((feature.name for feature in result.prepared.design.features), 5)
    what = f"whether '{result.target}' is '{result.positive}'" if result.binary else f"'{result.target}'"
    return f"Predicting {what} from {features}."


def priors_text(result: Result) -> str:
    """Nothing, unless the user has set them."""
    weights = prior_weights(result.settings, result.classes)
    if weights is None:
        return ""
    pairs = zip(result.classes, weights / weights.sum(), result.prepared.baseline.shares, strict=True)
    shares = joined(f"'{label}' {percent(prior)} (it is {percent(seen)} of the rows)" for label, prior, seen in pairs)
    return f"The priors are set by hand, and every probability and predicted class follows them: {shares}."


def scope(result: Result) -> str:
    """What was predicted from what, and on which rows it was measured."""
    return f"{question(result)} {measured_on(result)}"


def in_practice(result: Result, model: str) -> str:
    """One model's errors in plain words, beside the baseline's."""
    own, error = assessments_at_threshold(result)[model], METRICS["error"]
    expected = error.format(assessments_of(result)[model].metrics["error"])
    against = (
        "Its error is "
        f"{error.format(own.metrics['error'])}{f' (expect {expected} on new rows)' * is_cross_fitted(result)}, against "
        f"{error.format(baseline_of(result).metrics['error'])} for always answering "
        f"'{result.classes[result.prepared.baseline.commonest]}'."
    )
    if outcomes_of(result):
        against += f" Each model's rule was chosen {goal_of(result).text}."
    if result.binary:
        return f"{catches(result, model)} {against}"
    wrong, rows = own.confusion - np.diag(np.diag(own.confusion)), own.confusion.sum()
    if not wrong.any():
        return f"{MODEL_NAMES[model]} gets all {rows:,} rows right."
    truth, guess = divmod(int(wrong.argmax()), len(wrong))
    return (
        f"{MODEL_NAMES[model]} gets {wrong.sum():,} of {rows:,} rows wrong, most often by taking "
        f"'{result.classes[truth]}' for '{result.classes[guess]}' ({counted(wrong.max(), 'row')}). {against}"
    )


def all_notes(result: Result) -> list[Note]:
    """The notes on the data, then each model's under its name. Models with the same note share it."""
    owners: dict[Note, list[str]] = {}
    for model in result.settings.models:
        for note in model_notes(result, model):
            owners.setdefault(note, []).append(MODEL_NAMES[model])
    return [*result.notes, *(note.about(joined(names)) for note, names in owners.items())]
