"""Which rows to keep."""

from datetime import date
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from engine.present import data
from engine.tables import Table, forms
from ui import show
from ui.recipe import draft as drafts
from ui.recipe.draft import Draft
from ui.workspace import Workspace

_TYPED = ""  # no column has this name
_BLANKS = ("IS NOT NULL", "IS NULL")
_RANGES = (">=", ">", "<=", "<", "BETWEEN")
_DATE_TESTS = {">=": "is on or after", "<": "is before", "BETWEEN": "is between"}
_MOST_LISTED = 2_000


def rows_panel(work: Workspace, table: Table, draft: Draft) -> None:
    def change(old: str | None, new: str | None) -> None:
        work.change(where=drafts.replaced(work.choices.settings.where, old, new))

    def remove(condition: str) -> None:
        change(condition, None)
        drafts.start()

    for place, text in enumerate(work.choices.settings.where):
        words = f"Keep rows where {forms.in_words(text)}"
        drafts.step_row(f"where.{place}", words, partial(_edit, table, text), partial(remove, text))
    condition, action = _condition(work, table, draft), None
    if condition and (
        tried := drafts.tried(work, where=drafts.replaced(work.settings.where, draft.editing, condition))
    ):
        show.section(data.condition_preview(tried, condition), "condition")
        action = partial(change, draft.editing, condition) if tried.kept.any() else None
    drafts.finish(draft, "Add this condition", action)


def _edit(table: Table, text: str) -> None:
    form = forms.Condition.read(text)
    if form is None or form.column not in table.kinds or form.test not in _tests(table, form.column):
        drafts.start(text, column=_TYPED, formula=text)
        return
    ends = {f"end{place}.{form.column}": value for place, value in enumerate(form.values) if form.test in _RANGES}
    given: dict[str, Any] = {f"labels.{form.column}": list(form.values), **ends}
    drafts.start(text, column=form.column, test=form.test, or_blank=form.or_blank, formula=text, **given)


def _tests(table: Table, column: str) -> dict[str, str]:
    kind, values = table.kinds[column], table.frame[column]
    if kind == "date":
        return _DATE_TESTS | {test: forms.Condition.TESTS[test] for test in _BLANKS}
    listed = ("IN", "NOT IN") if values.iloc[: 10 * _MOST_LISTED].nunique() <= _MOST_LISTED else ()
    return {test: forms.Condition.TESTS[test] for test in (*_RANGES * (column in table.floats), *listed, *_BLANKS)}


def _condition(work: Workspace, table: Table, draft: Draft) -> str | None:
    left, right = st.columns(2)
    with left:
        options = {name: name for name in table.kinds} | {_TYPED: "A formula is true…"}
        column = draft.ask(st.selectbox, "column", next(iter(options)), "Keep the rows where", options=options)
    if column == _TYPED:
        return drafts.typed_formula(draft, "age >= 18 AND (region = 'North' OR income > 0)")
    with right:
        test = draft.ask(st.selectbox, "test", None, "Condition", options=_tests(table, column))
    if test in _BLANKS:
        return forms.Condition(column, test).formula()
    if test in _RANGES:
        with st.container(horizontal=True):
            labels = ["From", "To"] if test == "BETWEEN" else ["Value"]
            values: list[Any] = [_end(table, column, draft, place, label) for place, label in enumerate(labels)]
    else:
        options, hint = dict(drafts.labels_of(work, column)), "Choose one or more"
        options |= {it: f"{it} (0)" for it in draft.values.get(f"labels.{column}", ()) if it not in options}
        values = draft.ask(st.multiselect, f"labels.{column}", [], "Values", options=options, placeholder=hint)
    has_blanks = bool(table.frame[column].isna().any()) or draft.values.get("or_blank", False)
    or_blank = has_blanks and draft.ask(st.checkbox, "or_blank", False, "Also keep the rows where it is blank")
    return forms.Condition(column, test, tuple(values), or_blank).formula() if values and None not in values else None


def _end(table: Table, column: str, draft: Draft, place: int, label: str) -> float | str | None:
    """It starts at the column's least value, or for the second end at its greatest."""
    name, values = f"end{place}.{column}", table.frame[column].dropna()
    first = None if values.empty else values.max() if place else values.min()
    if table.kinds[column] != "date":
        first = None if first is None or not np.isfinite(first) else float(first)
        why = "As a fraction: 0.5 is 50%." if table.format(column).percent else None
        return draft.ask(st.number_input, name, first, label, step=1.0, format="%g", help=why)
    if isinstance(written := draft.values.get(name), str):
        draft.values[name] = date.fromisoformat(written[:10])
    limits = {"min_value": date(1, 1, 1), "max_value": date(9999, 12, 31), "format": "YYYY-MM-DD"}
    day = draft.ask(st.date_input, name, first and first.date(), label, **limits)
    has_times = place and (values != values.dt.normalize()).any()  # the last day then counts up to its end
    return day and day.isoformat() + " 23:59:59.999" * bool(has_times)
