"""A yes or no to predict, from a column's labels or from a cut in its numbers."""

from functools import partial
from typing import Any

import streamlit as st

from engine.analysis import question
from engine.present import data
from engine.tables import Table, forms
from ui import show
from ui.recipe import draft as drafts
from ui.recipe.columns import change_column
from ui.recipe.draft import PANEL, Draft
from ui.workspace import Workspace

_EVENT, _OTHER, _OUT = "Event", "Not the event", "Leave out"
_CUTS = (">=", ">", "<=", "<")
_MOST_LABELS = 40
_MOST_TICKED_NUMBERS = 10


def ask_for_cut(work: Workspace, column: str) -> None:
    work.controls[PANEL] = "outcome"
    drafts.start(source=column)


def outcome_panel(work: Workspace, table: Table, draft: Draft) -> None:
    target, made = _made_outcome(work, table)
    raw = [name for name in table.kinds if name != target or not made]
    sources = [name for name in raw if table.kinds[name] == "numeric" or _has_few_labels(table, name)]
    if not sources:
        show.caption(f"An outcome is made from a number, or from a column with up to {_MOST_LABELS} labels.")
        return
    source = draft.ask(st.selectbox, "source", made.column if made else target, "Based on column", options=sources)
    same = made if made and made.column == source else None
    old_condition = _leaving_out(work, made)
    form: forms.Event | forms.Condition | None
    if table.kinds[source] == "numeric" and table.frame[source].nunique() > _MOST_TICKED_NUMBERS:
        form, condition = _cut(table, draft, source, same), None
    else:
        form, condition = _ticks(work, draft, source, same, old_condition)
    old = target if made else None
    suggested, action = old or drafts.free_name(table, "outcome", None), None
    counts = st.container()
    name = " ".join(draft.ask(st.text_input, "name", "", "Name", placeholder=suggested).split()) or suggested
    derive = drafts.with_column(work.settings, old, name, form.formula()) if form else None
    where = drafts.replaced(work.settings.where, old_condition, condition)
    if form and (tried := drafts.tried(work, derive=derive, where=where)):
        with counts:
            if isinstance(form, forms.Condition):
                histogram = data.cut_section(tried, source, name, float(form.values[0]))
                show.section(histogram, "cut", picked=lambda _, points: _move_cut(draft, source, points))
            show.section(data.column_preview(tried, name), "outcome")
        is_new = (tuple(derive or ()), tuple(where)) != (work.settings.derive, work.settings.where)
        if is_new and len(data.label_counts(tried, name, tried.kept)) == 2:
            action = partial(_use, work, old, name, form.formula(), old_condition, condition)
    with st.container(horizontal=True):
        drafts.finish(draft, "Predict this outcome", action)
        if made:
            drafts.button("Remove this outcome", "remove.outcome", partial(_remove, work, target, old_condition))


def _has_few_labels(table: Table, name: str) -> bool:
    return table.kinds[name] == "categorical" and 2 <= len(table.labels(name).categories) <= _MOST_LABELS


def _made_outcome(work: Workspace, table: Table) -> tuple[str, forms.Event | forms.Condition | None]:
    """The target, and its form if these controls could have made it."""
    text = drafts.derived(work.settings).get(target := work.settings.target or "", "")
    cut = forms.Condition.read(text)
    is_cut = cut and cut.test in _CUTS and table.kinds.get(cut.column) == "numeric" and not cut.or_blank
    return target, cut if is_cut else forms.Event.read(text)


def _leaving_out(work: Workspace, made: forms.Event | forms.Condition | None) -> str | None:
    """The condition that goes with an outcome's ticks."""
    for text in work.settings.where if isinstance(made, forms.Event) else ():
        form = forms.Condition.read(text)
        if made and form and (form.column, form.test) == (made.column, "NOT IN"):
            return text
    return None


def _ticks(
    work: Workspace, draft: Draft, source: str, made: Any, old_condition: str | None
) -> tuple[forms.Event | None, str | None]:
    roles: dict[str, list[Any]] = {_EVENT: [], _OTHER: [], _OUT: []}
    before = {}
    if isinstance(made, forms.Event):  # labels that this file lacks keep their part
        left_out = forms.Condition.read(old_condition or "")
        before = dict.fromkeys(made.event, _EVENT) | dict.fromkeys(made.others, _OTHER)
        before |= dict.fromkeys(left_out.values if left_out else (), _OUT)
    labels = dict(drafts.labels_of(work, source))
    labels |= {label: f"{label} (0)" for label in before if label not in labels}
    for place, (label, words) in enumerate(labels.items()):
        with st.container(horizontal=True, vertical_alignment="center"):
            show.text(words)
            more = {"options": list(roles), "required": True, "label_visibility": "collapsed"}
            usual = before.get(label, _OUT if before else _OTHER)
            roles[draft.ask(st.segmented_control, f"role{place}.{source}", usual, show.md(words), **more)].append(label)
    if not roles[_EVENT] or not roles[_OTHER]:
        show.caption(f"Tick at least one label as '{_OTHER if roles[_EVENT] else _EVENT}'.")
        return None, None
    condition = forms.Condition(source, "NOT IN", tuple(roles[_OUT])).formula() if roles[_OUT] else None
    return forms.Event(source, tuple(roles[_EVENT]), tuple(roles[_OTHER])), condition


def _cut(table: Table, draft: Draft, source: str, made: Any) -> forms.Condition | None:
    usual = made if isinstance(made, forms.Condition) else question.usual_cut(table, source)
    with st.container(horizontal=True):
        tests = {test: forms.Condition.TESTS[test] for test in _CUTS}
        test = draft.ask(st.selectbox, "test", usual.test, "It is an event when the value", options=tests)
        value = draft.ask(st.number_input, f"cut.{source}", usual.values[0], "Cut", step=1.0, format="%g")
    return None if value is None else forms.Condition(source, test, (value,))


def _move_cut(draft: Draft, source: str, points: list[dict[str, Any]]) -> None:
    draft.values[f"cut.{source}"] = float(points[0]["x"])


def _use(work: Workspace, old: str | None, name: str, formula: str, was: str | None, condition: str | None) -> None:
    if old not in (None, name):
        drafts.require_unused(work, str(old))
    settings = work.choices.settings
    steps = {"derive": drafts.with_column(settings, old, name, formula)}
    steps["where"] = drafts.replaced(settings.where, was, condition)
    work.choose(work.choices.with_target(work.settings.target, name).changed(**steps))


def _remove(work: Workspace, name: str, condition: str | None) -> None:
    change_column(work, name, None)
    work.change(where=drafts.replaced(work.choices.settings.where, condition, None))
