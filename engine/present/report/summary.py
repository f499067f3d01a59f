"""The report's first page, for a reader who will read no other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.analysis.decisions import assessments_at_threshold, assessments_of, is_cross_fitted, verdict_of
from engine.analysis.result import Result
from engine.evaluation.metrics import METRICS
from engine.present.comparison.sentences import in_practice, scope
from engine.present.comparison.tables import figure_with_interval, metric_title
from engine.present.decisions import goal_verdict
from engine.present.sections import Answer, Bullets, Caption, Grid, Section
from engine.settings import MODEL_NAMES, model_name

_MOST_LIMITS = 3


def first_page(result: Result, model: str, choice: Answer, limits: Sequence[str]) -> Section:
    """`choice` says which model the report is about, and why."""
    return Section(
        "",
        [
            Caption(scope(result)),
            choice,
            Section(
                f"How well {model_name(model)} does",
                [Bullets([*_ranking(result, model), in_practice(result, model), *_probabilities(result, model)])],
            ),
            Section(
                "The models side by side",
                [f"{verdict_of(result).text} {goal_verdict(result)}".strip(), *_side_by_side(result)],
            ),
            Section("Before relying on it", [Bullets(limits[:_MOST_LIMITS])]),
        ],
    )


def _auc_key(result: Result) -> str:
    return "auc_within_folds" if result.evaluated.scheme == "cv" else "auc"


def _ranking(result: Result, model: str) -> list[str]:
    own, key = assessments_at_threshold(result)[model], _auc_key(result)
    if (auc := own.metrics[key]) is None:
        return []
    pair = "a row of some class and a row of any other, it picks out the first"
    if result.binary:
        pair = (
            f"a '{result.positive}' row and a '{result.classes[1 - result.focus]}' row, it puts them in the right order"
        )
    return [f"Given {pair} {auc:.1%} of the time ({METRICS[key].label} {auc:.3f}). A guess manages 50%."]


def _probabilities(result: Result, model: str) -> list[str]:
    if not result.binary:
        return []
    expected = np.exp(result.scored[model].log_posterior[result.focus]).sum()
    observed = np.count_nonzero(result.evaluated.truth == result.focus)
    return [f"Its probabilities add up to {expected:,.0f} expected '{result.positive}', and there were {observed:,}."]


def _side_by_side(result: Result) -> tuple[Grid, Caption]:
    keys = (_auc_key(result), "error", "recall", *(("specificity", "precision") if result.binary else ("log_loss",)))
    cells = {
        MODEL_NAMES[model]: {metric_title(key): figure_with_interval(own, key) for key in keys}
        for model, own in assessments_of(result).items()
    }
    rates = "Rates are those to expect on new rows. " * is_cross_fitted(result)
    meanings = " ".join(f"{METRICS[key].name}: {METRICS[key].meaning}" for key in keys[2:])
    return Grid(pd.DataFrame(cells)), Caption(f"{rates}Small figures are 95% intervals. {meanings}")
