"""The report's first page, for a reader who will read no other, and the limits of these data and settings."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from engine.analysis.decisions import assessments_at_threshold, assessments_of, is_cross_fitted, verdict_of
from engine.analysis.result import Result
from engine.errors import Note, counted
from engine.evaluation.metrics import METRICS
from engine.features.sampling_hints import HINT_CODES
from engine.present.comparison.sections import error_summary, question_text
from engine.present.comparison.tables import metric_title
from engine.present.decisions.goals import goal_verdict
from engine.present.sections import Answer, Bullets, Caption, Grid, Section
from engine.present.wording import auc_key, metric_cell
from engine.settings import MODEL_NAMES, Settings, model_name

_MOST_LIMITS = 3
# A common rule of thumb for the rows of the rarer class that a validation needs.
_ENOUGH_EVENTS = 100
_GRAVE = (*HINT_CODES, "leak", "repeated_subjects", "repeated_rows", "straddling_groups")
_FINDINGS = ("miscalibrated", "population_shift", "recall_not_assured")


def summary_section(result: Result, model: str, choice: Answer, identity: str, limits: Sequence[str]) -> Section:
    """`choice` says which model the report is about, and why. `identity` has its fingerprint and its threshold."""
    return Section(
        "",
        [
            Caption(question_text(result)),
            choice,
            identity,
            Section(
                f"How well {model_name(model)} does",
                [Bullets([*_ranking(result, model), error_summary(result, model), *_probabilities(result, model)])],
            ),
            Section(
                "The models side by side",
                [f"{verdict_of(result).text} {goal_verdict(result)}".strip(), *_side_by_side(result)],
            ),
            Section("Before relying on it", [Bullets(limits[:_MOST_LIMITS])]),
        ],
    )


def _ranking(result: Result, model: str) -> list[str]:
    assessment, key = assessments_at_threshold(result)[model], auc_key(result)
    if (auc := assessment.metrics[key]) is None or result.evaluated.too_few:
        return []
    pair = "a row of some class and a row of any other, it picks out the first"
    if result.binary:
        pair = (
            f"a '{result.positive}' row and a '{result.classes[1 - result.focus]}' row, it puts them in the right order"
        )
    return [f"Given {pair} {auc:.1%} of the time ({METRICS[key].label} {auc:.3f}). Guessing gives 50%."]


def _probabilities(result: Result, model: str) -> list[str]:
    if not result.binary:
        return []
    expected = result.evaluated.sampling.weighted(np.exp(result.scored[model].log_posterior[result.focus])).sum()
    observed = round(result.evaluated.class_counts[result.focus])
    return [f"Its probabilities add up to {expected:,.0f} expected '{result.positive}', and there were {observed:,}."]


def _side_by_side(result: Result) -> tuple[Grid, Caption]:
    keys = (auc_key(result), "error", "recall", *(("specificity", "precision") if result.binary else ("log_loss",)))
    cells = {
        MODEL_NAMES[model]: {metric_title(key): metric_cell(assessment, key) for key in keys}
        for model, assessment in assessments_of(result).items()
    }
    rates = "Rates are those to expect on new rows. " * is_cross_fitted(result)
    meanings = " ".join(f"{METRICS[key].name}: {METRICS[key].meaning}" for key in keys[2:])
    return Grid(pd.DataFrame(cells)), Caption(f"{rates}Small figures are 95% intervals. {meanings}")


def limitations(result: Result, findings: Iterable[Note] = ()) -> Iterator[str]:
    """The gravest first. `findings` are the notes that the report's sections raise on its model."""
    verdict, evaluated = verdict_of(result), result.evaluated
    yield from (note.text for note in result.notes if note.code in _GRAVE)
    if verdict.outcome == "no_better_than_baseline":
        yield "No model clearly beats a guess that ignores the predictors, so these rows do not support using one."
    yield evaluated.split.limitation
    yield from (note.text for note in findings if note.code in _FINDINGS)
    counts = evaluated.class_observations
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
        yield "The verdict depends on how the rows were split: another random seed could change it."
    if len(result.scored) > 1 and evaluated.split.holds_out:
        yield (
            f"The {len(result.scored)} models were compared on the rows that also measure the chosen one. That makes "
            "the best look a little better than it is, as does any change of settings made after seeing results."
        )
    yield "A predictor's weight is an association in these rows. It does not say what changing that predictor would do."
    yield "In use, a level that training never saw counts as a blank. Scoring warns of both, and of extreme values."
