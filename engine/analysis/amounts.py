"""Find and check the columns that the settings name as costs."""

import numpy as np

from engine.analysis.result import PreparedData
from engine.errors import FourfoldError, Note, counted, joined, setting
from engine.evaluation.amounts import LARGEST, Amount, RowCosts, is_usable
from engine.features.design import Selection
from engine.features.question import outcome_columns
from engine.settings import Settings
from engine.tables.lookup import column_named, match_columns, numbers

_SETTINGS = ("miss_cost", "alarm_cost")
# A cost that is nil for nearly all of one class, and for at most half of the other, was filled in afterwards.
_NEARLY_ALL, _HALF, _FEWEST_ROWS = 0.9, 0.5, 10


def row_costs_of(prepared: PreparedData, settings: Settings, focus: int) -> RowCosts | None:
    """None if both costs are numbers."""
    if not settings.cost_columns:
        return None
    return RowCosts(*(_amount(prepared, settings, name, focus) for name in _SETTINGS))


def cost_notes(prepared: PreparedData, settings: Settings, focus: int) -> list[Note]:
    try:
        costs = row_costs_of(prepared, settings, focus)
    except FourfoldError:  # whoever asks for a decision gets the error
        return []
    return costs.notes(prepared.folds.evaluated.column) if costs else []


def _amount(prepared: PreparedData, settings: Settings, name: str, focus: int) -> Amount:
    if not isinstance(given := getattr(settings, name), str):
        return Amount(given)
    design, evaluated = prepared.design, prepared.folds.evaluated
    train, column = design.train, column_named(design.train.table, given)
    if column not in train.table.floats:
        raise FourfoldError(
            f"'{column}' does not hold numbers, so it cannot be a cost {setting(name)}. Choose a column of amounts, "
            "or set this column's type to numeric.",
            code="bad_cost",
        )
    for rows, subject in zip(design.selections, ("The table", "The test table"), strict=False):
        _check_amounts(rows, match_columns(rows.table, [column], subject)[column], subject, name)
    values = numbers(train.table, column)[train.positions]
    if settings.goal == "cost":
        _check_known_beforehand(prepared, column, values, focus, name)
    learned_from = is_usable(values)
    if evaluated.split.single and design.test is None:
        learned_from &= ~np.isin(train.positions, evaluated.positions)
    if not (values[learned_from] > 0).any():
        raise FourfoldError(
            f"'{column}' is blank or 0 in every training row, so it cannot be a cost {setting(name)}. "
            "Choose another column, or give a number.",
            code="bad_cost",
        )
    mean = np.average(values[learned_from], weights=train.sampling[learned_from].weights)
    return Amount(float(f"{mean:.3g}"), column)


def _check_amounts(rows: Selection, column: str, subject: str, name: str) -> None:
    """A negative amount may be a sign convention, a refund or a code for missing, and each needs another remedy."""
    values = numbers(rows.table, column)[rows.positions]
    if len(lines := np.unique(rows.table.lines[rows.positions[(values < 0) | (values > LARGEST)]])):
        what = "negative" if (values < 0).any() else "too large"
        raise FourfoldError(
            f"{subject} has {counted(len(lines), 'row')} where the cost '{column}' {setting(name)} is {what}, on "
            f"line{'s' * (len(lines) > 1)} {joined(map(str, lines), 5)}. Correct the amounts, leave those rows out "
            f"{setting('where')}, or make a new column with ABS or GREATEST {setting('derive')}.",
            code="bad_cost",
        )


def _check_known_beforehand(prepared: PreparedData, column: str, values: np.ndarray, focus: int, name: str) -> None:
    """The rule reads the cost, so one that tells the class would make any model look perfect."""
    design, nil = prepared.design, ~(values > 0)
    positive, why = design.train.truth == focus, ""
    if column in outcome_columns(design.train.table, design.target):
        why = "is part of the outcome"
    for side, words in ((positive, "are"), (~positive, "are not")):
        if (
            side.sum() >= _FEWEST_ROWS
            and not side.all()
            and nil[side].mean() >= _NEARLY_ALL
            and nil[~side].mean() <= _HALF
        ):
            why = f"is blank or 0 in {nil[side].mean():.0%} of the rows that {words} '{design.classes[focus]}'"
    if why:
        raise FourfoldError(
            f"'{column}' {why}, so it is known only afterwards and cannot help to decide a row. As the cost "
            f"{setting(name)}, choose what is at stake beforehand, such as the amount lent.",
            code="leaking_cost",
        )
