"""A comparison in sentences, for the terminal, the pages and the report."""

import numpy as np

from engine.analysis.decisions import (
    assessments_at_threshold,
    baseline_of,
    goal_of,
    is_cross_fitted,
    model_notes,
    outcomes_of,
)
from engine.analysis.result import Result
from engine.errors import Note, counted, quoted
from engine.evaluation.metrics import METRICS
from engine.models.options import TUNE
from engine.present.decisions import catches
from engine.present.decisions.threshold import expected_rates
from engine.present.wording import measured_on, named_notes
from engine.settings import MODEL_NAMES


def question(result: Result) -> str:
    features = quoted((feature.name for feature in result.prepared.design.features), 5)
    what = f"whether '{result.target}' is '{result.positive}'" if result.binary else f"'{result.target}'"
    return f"Predicting {what} from {features}."


def scope(result: Result) -> str:
    """What was predicted from what, and on which rows it was measured."""
    tuned = " The models are tuned." * result.settings[TUNE]
    return f"{question(result)}{tuned} {measured_on(result)}"


def in_practice(result: Result, model: str) -> str:
    """One model's errors in plain words, beside the baseline's."""
    own, error = assessments_at_threshold(result)[model], METRICS["error"]
    own_error, floor = (error.format(each.metrics["error"]) for each in (own, baseline_of(result)))
    commonest = result.classes[result.prepared.baseline.commonest]
    against = f"Its error is {own_error}, against {floor} for always answering '{commonest}'."
    if outcomes_of(result):
        against += f" Each model's rule was chosen {goal_of(result).text}."
    if is_cross_fitted(result):
        against += f" On new rows, expect this one to {expected_rates(result, model)}."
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
    return [*result.notes, *named_notes({model: model_notes(result, model) for model in result.settings.models})]
