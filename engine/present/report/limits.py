"""What the reader should not conclude: the limits that follow from these data and these settings."""

from collections.abc import Iterable, Iterator

import numpy as np

from engine.analysis.decisions import verdict_of
from engine.analysis.result import Result
from engine.errors import Note, counted
from engine.settings import Settings

# A common rule of thumb for the rows of the rarer class that a validation needs.
_ENOUGH_EVENTS = 100
_GRAVE = ("leak", "repeated_subjects", "repeated_rows", "straddling_groups")
_FINDINGS = ("miscalibrated", "population_shift", "recall_not_assured")
_VALIDATION = {
    "train": "Every figure was measured on the rows that the models learned from, and flatters them. Validate before "
    "use.",
    "test": "The figures hold for rows like those of the test table. Other places and later times may differ.",
    "time": "The figures come from one later period of the same source. Other places and periods may differ.",
}
_INTERNAL = (
    "The model was validated only on held-out rows of the same table. Measure it on rows from another time or place "
    "before relying on it there."
)


def limits_of(result: Result, findings: Iterable[Note] = ()) -> Iterator[str]:
    """The gravest first. `findings` are the notes that the report's sections raise on its model."""
    verdict, evaluated = verdict_of(result), result.evaluated
    yield from (note.text for note in result.notes if note.code in _GRAVE)
    if verdict.outcome == "no_better_than_baseline":
        yield "No model clearly beats a guess that ignores the predictors, so these rows do not support using one."
    yield _VALIDATION.get(evaluated.scheme, _INTERNAL)
    yield from (note.text for note in findings if note.code in _FINDINGS)
    counts = np.bincount(evaluated.truth, minlength=len(result.classes))
    if counts.min() < _ENOUGH_EVENTS:
        yield (
            f"'{result.classes[counts.argmin()]}' has only {counted(int(counts.min()), 'measured row')}. With under "
            f"{_ENOUGH_EVENTS} the figures are imprecise, and calibration most of all: go by the intervals."
        )
    yield from (note.text for note in result.notes if note.code == "priors")
    if result.settings.base_rate is None and result.settings.priors == Settings.priors.default:
        yield "Probabilities, precision and costs assume that the classes are as common in use as in these rows."
    if any(note.code == "incomplete_rows" for note in result.notes):
        yield "Rows with a blank were left out, so the figures may not hold for such rows."
    elif any(note.code == "missing_values" for note in result.notes):
        yield "Some predictors have blanks. The figures hold only while values go missing for the same reasons as here."
    if verdict.hangs_on_seed:
        yield "The verdict hangs on how the rows were dealt: another random seed could change it."
    if len(result.scored) > 1 and evaluated.scheme != "train":
        yield (
            f"The {len(result.scored)} models were compared on the rows that also measure the chosen one. That "
            "flatters the best a little, as does any change of settings made after seeing results."
        )
    yield "A predictor's weight is an association in these rows. It does not say what changing that predictor would do."
    yield "In use, a level that training never saw counts as a blank. Scoring warns of both, and of extreme values."
