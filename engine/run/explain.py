"""Why one row got its score: what each feature adds to the log-odds, relative to the average training row."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from engine.errors import FourfoldError
from engine.evaluation.folds import Folds
from engine.models.families import FAMILIES
from engine.models.naive_bayes import NaiveRule
from engine.models.rows import Rows
from engine.models.rule import LinearRule, QuadraticRule, Rule
from engine.models.training import Options, Training
from engine.run.compare import MODEL_OPTIONS, PREPARATION, Memo, model_options, no_memo
from engine.run.comparison import Comparison
from engine.settings import MODEL_NAMES
from engine.tables.table import Table
from engine.tables.target import column_named

_MOST_PARTS = 12


@dataclass(frozen=True, eq=False)
class Explanation:
    """The log-odds of one class against another are `average` plus all the `parts`."""

    average: float
    parts: np.ndarray  # one for each feature

    @property
    def total(self) -> float:
        return self.average + float(self.parts.sum())


def explain(rule: Rule, row: Rows, first: int, second: int) -> Explanation:
    """One row's log-odds of class `first` against class `second`."""
    pair, layout = [first, second], row.layout
    average, gap = rule.intercept[pair], row.filled(rule.fill)[:, 0] - rule.fill
    if not np.isfinite(average).all():
        raise FourfoldError("This row was scored by a fit that never saw one of its classes, so its odds are infinite.")
    if isinstance(rule, NaiveRule):
        parts = np.zeros((2, len(layout.columns)))
        for column, density in rule.densities.items():
            at_average = density.log_density(rule.fill[layout.spans[column], None])[pair, 0]
            parts[:, column] = rule.term(row, column)[pair, 0] - at_average
            average = average + at_average
        return Explanation(float(average[0] - average[1]), parts[0] - parts[1])
    if isinstance(rule, LinearRule):
        average, slopes = average + rule.weights[pair] @ rule.fill, rule.weights[pair]
    else:
        # A quadratic changes by the gap times its slope halfway, which gives features half their cross term each.
        assert isinstance(rule, QuadraticRule)
        whitening = rule.whitening[pair]
        start = whitening @ rule.fill - rule.centre[pair]
        average = average - np.square(start).sum(axis=1) / 2
        slopes = -np.einsum("kr,krw->kw", start + whitening @ gap / 2, whitening)
    return Explanation(float(average[0] - average[1]), np.bincount(layout.owner, (slopes[0] - slopes[1]) * gap))


def contrast(log_posterior: np.ndarray, focus: int, truth: int | None = None) -> tuple[int, int]:
    """The two classes to set against each other for one row: with more than two, the likeliest and its rival."""
    if len(log_posterior) == 2:
        return focus, 1 - focus
    likeliest, next_likeliest = np.argsort(-log_posterior, kind="stable")[:2].tolist()
    return likeliest, next_likeliest if truth is None or truth == likeliest else truth


def explain_row(result: Comparison, row: int, first: int, second: int, memo: Memo = no_memo) -> dict[str, Explanation]:
    """An evaluated row under each model, by the very fit that scored it."""
    folds, settings = result.prepared.folds, result.settings
    part, place, found = folds.part_for(row), folds.first + row, {}
    for model in result.scored:
        options = model_options(result.prepared.design, settings, model)
        key = ("part rule", model, (part.held_out.start, settings.only(PREPARATION + MODEL_OPTIONS[model])))
        rule = memo(key, partial(_refit, folds, part, model, options))
        found[model] = explain(rule, folds.whole.data.rows[place : place + 1], first, second)
    return found


def _refit(folds: Folds, part: Training, model: str, options: Options) -> Rule:
    """By the route that scored the row, which for folds needs no copy of the training rows."""
    if folds.evaluated.scheme in ("cv", "loo"):
        return next(FAMILIES[model].fit_parts(folds.whole, [part], options))
    return FAMILIES[model].fit(part, options)


def feature_labels(table: Table, names: list[str], position: int) -> list[str]:
    """Each feature with its value in one row, such as "balance = 1,486"."""

    def written(value: object) -> str:
        if pd.isna(value):
            return "blank"
        if isinstance(value, float):
            return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"
        return str(value).removesuffix(" 00:00:00")

    return [f"{name} = {written(table.frame[column_named(table, name)].iloc[position])}" for name in names]


def parts_table(found: Mapping[str, Explanation], labels: list[str]) -> pd.DataFrame:
    """A row for each feature, the weightiest first and the lightest pooled, and a column for each model."""
    parts = pd.DataFrame({model: own.parts for model, own in found.items()}, index=labels)
    parts = parts.iloc[np.argsort(-parts.abs().sum(axis=1).to_numpy(), kind="stable")]
    if len(parts) <= _MOST_PARTS:
        return parts
    rest = parts.iloc[_MOST_PARTS - 1 :]
    return pd.concat([parts.iloc[: _MOST_PARTS - 1], rest.sum().to_frame(f"{len(rest):,} other features").T])


def sum_table(found: Mapping[str, Explanation], labels: list[str]) -> pd.DataFrame:
    """The same as text, from the average row down to this one."""
    ends = pd.DataFrame({model: [own.average, own.total] for model, own in found.items()})
    ends.index = ["The average training row", "Sum: this row's log-odds"]
    table = pd.concat([ends.iloc[:1], parts_table(found, labels), ends.iloc[1:]])
    return table.map("{:+,.2f}".format).rename(columns=MODEL_NAMES)
