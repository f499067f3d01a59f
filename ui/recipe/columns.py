"""New columns."""

import re
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import streamlit as st

from engine.present import data
from engine.tables import Table, forms
from ui import controls, show
from ui.recipe import draft as drafts
from ui.recipe.draft import Draft
from ui.workspace import Workspace

_WAYS = {
    "/": "Ratio",
    "-": "Difference",
    "*": "Product",
    "bands": "Bands",
    "elapsed": "Time between dates",
    "merged": "Merged levels",
    "typed": "Formula",
}
_OPERANDS = {"/": ("Divide", "By", "per"), "-": ("From", "Subtract", "minus"), "*": ("Multiply", "By", "times")}
Filled = tuple[str, str]  # a formula, which is empty until it is complete, and a name to suggest for its column


def columns_panel(work: Workspace, table: Table, draft: Draft) -> None:
    for place, (each, text) in enumerate(drafts.derived(work.choices.settings).items()):
        edit, remove = partial(_edit, table, each, text), partial(change_column, work, each, None)
        drafts.step_row(f"derive.{place}", f"{each} = {text}", edit, remove)
    if draft.follows_step:  # a new form starts complete, and would look like the one that was just added
        drafts.button("Add another column", "another", drafts.start, icon=":material/add:")
    else:
        _column_form(work, table, draft)
    controls.setting("exclude", placeholder="Such as a column that a new one replaces")


def _column_form(work: Workspace, table: Table, draft: Draft) -> None:
    way = draft.ask(st.pills, "way", "/", "Kind of column", options=_WAYS, required=True, wrap=True)
    usable = _before(table, draft.editing)
    if way == "typed":
        formula, suggested = drafts.typed_formula(draft, "LN(1 + income)"), "new"
    elif way == "merged":
        formula, suggested = _merged(work, usable, draft)
    elif way in _OPERANDS:
        formula, suggested = _arithmetic(way, usable, draft)
    else:
        formula, suggested = (_bands if way == "bands" else _elapsed)(usable, draft)
    suggested, action = drafts.free_name(table, suggested, draft.editing), None
    name = " ".join(draft.ask(st.text_input, "name", "", "Name", placeholder=suggested).split()) or suggested
    if formula and (
        tried := drafts.tried(work, derive=drafts.with_column(work.settings, draft.editing, name, formula))
    ):
        show.section(data.column_preview(tried, name), "new column")
        action = partial(change_column, work, draft.editing, name, formula)
    drafts.finish(draft, "Add this column", action)


def change_column(work: Workspace, old: str | None, name: str | None, formula: str = "") -> None:
    """Add, replace or remove a new column. The other choices follow a new name, and forget one that is gone."""
    settings = work.choices.settings
    changed = settings.replace(derive=drafts.with_column(settings, old, name, formula))
    if old is not None and old != name:
        drafts.require_unused(work, old)
        changed = changed.with_columns(lambda it: name if it == old else it)
    elif old is None and settings.features:
        changed = changed.replace(features=[*settings.features, name])
    choices = replace(work.choices, settings=changed.replace(features=changed.features or None))
    if settings.target == old and changed.target is None:  # back to the latest target that is left
        left = work.table().kinds.keys() - {old}
        earlier = [value for setting, value in choices.earlier if setting == "target" and value in left]
        choices = choices.with_target(old, earlier[-1]) if earlier else choices.changed(positive=None)
    work.choose(choices)
    drafts.start()


def _before(table: Table, editing: str | None) -> Table:
    """With the kinds of only those columns that a step may use."""
    names = list(table.kinds)
    return (
        replace(table, kinds={it: table.kinds[it] for it in names[: names.index(editing)]})
        if editing in names
        else table
    )


def _edit(table: Table, name: str, text: str) -> None:
    def holds(kind: str, *columns: str) -> bool:
        return all(table.kinds.get(column) == kind for column in columns)

    values: dict[str, object] = {"way": "typed"}
    if (sum_ := forms.Arithmetic.read(text)) and holds("numeric", sum_.left, sum_.right):
        values = {"way": sum_.operator, "left": sum_.left, "right": sum_.right}
    elif (bands := forms.Bands.read(text)) and holds("numeric", bands.column):
        values = {"way": "bands", "left": bands.column, f"cuts.{bands.column}": _spaced(bands.cuts)}
    elif (elapsed := forms.Elapsed.read(text)) and holds("date", elapsed.start, elapsed.end):
        values = {"way": "elapsed", **vars(elapsed)}
    elif (merged := forms.Merged.read(text)) and holds("categorical", merged.column):
        values = {"way": "merged", "category": merged.column}
        for place, (labels, new) in enumerate(merged.groups):
            values |= {f"group{place}.{merged.column}": list(labels), f"as{place}.{merged.column}": str(new)}
    drafts.start(name, name=name, formula=text, **values)


def _lacking(what: str) -> Filled:
    show.caption(f"This needs {what}. If the table has that under another type, correct it in the Columns tab.")
    return "", "new"


def _arithmetic(operator: str, table: Table, draft: Draft) -> Filled:
    if len(numeric := drafts.columns_of(table, ["numeric"])) < 2:
        return _lacking("two columns of numbers")
    first, second, word = _OPERANDS[operator]
    with st.container(horizontal=True):
        left = draft.ask(st.selectbox, "left", numeric[0], first, options=numeric)
        right = draft.ask(st.selectbox, "right", numeric[1], second, options=numeric)
    return forms.Arithmetic(left, operator, right).formula(), f"{left} {word} {right}"


def _spaced(cuts: tuple[float, ...]) -> str:
    return " ".join(f"{cut:.15g}" for cut in cuts)


def _bands(table: Table, draft: Draft) -> Filled:
    if not (numeric := drafts.columns_of(table, ["numeric"])):
        return _lacking("a column of numbers")
    with st.container(horizontal=True):
        column = draft.ask(st.selectbox, "left", numeric[0], "Band", options=numeric)
        quartiles = table.frame[column][table.kept].quantile([0.25, 0.5, 0.75]).dropna()
        usual = _spaced(tuple(dict.fromkeys(float(f"{it:.2g}") for it in quartiles)))
        why = "With spaces between them. It starts with round numbers near the quartiles."
        written = draft.ask(st.text_input, f"cuts.{column}", usual, "A new band starts at", help=why)
    pieces = [piece.rstrip(",;") for piece in written.split()]
    if odd := [piece for piece in pieces if not re.fullmatch(r"-?\d*\.?\d+(e[+-]?\d\d?)?", piece)]:
        show.error(f"'{odd[0]}' is not a plain number. Write the cuts with spaces between them, as in 18 40.5 1000.")
    cuts = () if odd else tuple(np.unique(np.array(pieces, float)).tolist())
    return forms.Bands(column, cuts).formula() if cuts else "", f"{column} band"


def _elapsed(table: Table, draft: Draft) -> Filled:
    if len(dates := drafts.columns_of(table, ["date"])) < 2:
        return _lacking("two columns of dates")
    with st.container(horizontal=True):
        start = draft.ask(st.selectbox, "start", dates[0], "From", options=dates)
        end = draft.ask(st.selectbox, "end", dates[1], "To", options=dates)
        unit = draft.ask(st.selectbox, "unit", "years", "In", options=forms.Elapsed.UNITS)
    return forms.Elapsed(unit, start, end).formula(), f"{unit} from {start} to {end}"


def _merged(work: Workspace, table: Table, draft: Draft) -> Filled:
    if not (categories := drafts.columns_of(table, ["categorical"])):
        return _lacking("a column of categories")
    column = draft.ask(st.selectbox, "category", categories[0], "Levels of", options=categories)
    free, groups = dict(drafts.labels_of(work, column)), list[tuple[tuple[str, ...], str]]()
    for place in count():
        if not free or (place > len(groups) and not draft.values.get(f"group{place}.{column}")):
            break
        with st.container(horizontal=True):
            label, hint = "And merge" if place else "Merge", "Choose levels"
            labels = draft.ask(st.multiselect, f"group{place}.{column}", [], label, options=free, placeholder=hint)
            usual = " or ".join(labels)[:60]
            new = draft.ask(st.text_input, f"as{place}.{column}", "", "Into", placeholder=usual, width=180)
        groups += [(tuple(labels), new.strip() or usual)] if labels else []
        free = {label: words for label, words in free.items() if label not in labels}
    return forms.Merged(column, groups).formula() if groups else "", f"{column} merged"
