"""Why one row got its score: what each feature adds to the log-odds, relative to the average training row."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.analysis.fitted import fit_part
from engine.analysis.result import Result
from engine.errors import FourfoldError, format_value
from engine.features.matrix import DesignMatrix
from engine.models.classifier import FittedClassifier
from engine.settings import MODEL_NAMES
from engine.tables.lookup import column_named
from engine.tables.table import Table

_MOST_PARTS = 12


@dataclass(frozen=True, eq=False)
class Explanation:
    """The log-odds of one class against another are `average` plus all the `contributions`."""

    average: float
    contributions: np.ndarray  # one for each feature

    @property
    def total(self) -> float:
        return self.average + float(self.contributions.sum())


def explain(fitted: FittedClassifier, row: DesignMatrix, first: int, second: int) -> Explanation:
    """One row's log-odds of class `first` against class `second`."""
    if not np.isfinite(fitted.intercept[[first, second]]).all():
        raise FourfoldError("This row was scored by a fit that never saw one of its classes, so its odds are infinite.")
    average, contributions = fitted.contributions(row, [first, second])
    return Explanation(float(average[0] - average[1]), contributions[0, :, 0] - contributions[1, :, 0])


def contrast(log_posterior: np.ndarray, focus: int, truth: int | None = None) -> tuple[int, int]:
    """The two classes to set against each other for one row: with more than two, the likeliest and its rival."""
    if len(log_posterior) == 2:
        return focus, 1 - focus
    likeliest, next_likeliest = np.argsort(-log_posterior, kind="stable")[:2].tolist()
    return likeliest, next_likeliest if truth is None or truth == likeliest else truth


def explain_row(result: Result, row: int, first: int, second: int) -> dict[str, Explanation]:
    """An evaluated row under each model, by the very fit that scored it."""
    folds = result.prepared.folds
    part, encoded = folds.part_for(row), folds.whole.data.rows[folds.first + row : folds.first + row + 1]
    return {model: explain(fit_part(result, model, part), encoded, first, second) for model in result.scored}


def feature_labels(table: Table, names: list[str], position: int) -> list[str]:
    """Each feature with its value in one row, such as "balance = 1,486"."""

    def written(value: object) -> str:
        if pd.isna(value):
            return "blank"
        if isinstance(value, float):
            return format_value(value)
        return str(value).removesuffix(" 00:00:00")

    return [f"{name} = {written(table.frame[column_named(table, name)].iloc[position])}" for name in names]


def contribution_table(found: Mapping[str, Explanation], labels: list[str]) -> pd.DataFrame:
    """A row for each feature, the weightiest first and the lightest pooled, and a column for each model."""
    contributions = pd.DataFrame({model: it.contributions for model, it in found.items()}, index=labels)
    contributions = contributions.iloc[np.argsort(-contributions.abs().sum(axis=1).to_numpy(), kind="stable")]
    if len(contributions) <= _MOST_PARTS:
        return contributions
    rest = contributions.iloc[_MOST_PARTS - 1 :]
    return pd.concat([contributions.iloc[: _MOST_PARTS - 1], rest.sum().to_frame(f"{len(rest):,} other features").T])


def sum_table(found: Mapping[str, Explanation], labels: list[str]) -> pd.DataFrame:
    """The same as text, from the average row down to this one."""
    ends = pd.DataFrame({model: [it.average, it.total] for model, it in found.items()})
    ends.index = ["The average training row", "Sum: this row's log-odds"]
    table = pd.concat([ends.iloc[:1], contribution_table(found, labels), ends.iloc[1:]])
    return table.map("{:+z,.2f}".format).rename(columns=MODEL_NAMES)
