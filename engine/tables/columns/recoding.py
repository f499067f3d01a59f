"""What a typed column's owner means by it: a blank as "no", a list of answers, or a number as "missing"."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.errors import Note, phrase
from engine.expressions.labels import label_key, number_label
from engine.tables.columns import checkboxes
from engine.tables.columns.cells import Cells, UniqueStrings, as_text
from engine.tables.columns.missing_codes import suspected_codes
from engine.tables.columns.na_values import DEFAULT_NA_VALUES
from engine.tables.columns.raw import TableContext, TypedColumn
from engine.tables.columns.wide import WIDE
from engine.tables.table import answer_column

_SCREENED_ROWS = 10_000
_MOST_LISTS = 20_000


def recode(
    name: str, cells: Cells, column: TypedColumn, context: TableContext, *, in_schema: bool
) -> dict[str, TypedColumn]:
    """The column, followed by any that are made from it. `in_schema`: the training table has decided what it is."""
    if column.parts:
        return {name: column, **column.parts}
    known = column.format
    listed = known.separator or (not in_schema and not known.declared and _may_hold_lists(cells, column))
    if listed and (split := _split_answers(name, cells, column)):
        return split
    if known.tick_box or (not in_schema and _is_tick_box(name, column, len(context.lines))):
        return {name: _ticked(name, column)}
    # In a wide table, such as one of gene counts, zeros are no news.
    if (
        column.kind == "numeric"
        and not in_schema
        and (codes := suspected_codes(column.values, name, zeros=context.width < WIDE))
    ):
        note = Note.of(
            "missing_code",
            "{column} has {found}, apart from its other values. That looks like a code for 'missing', but is used "
            "as a number. If it is one, add it to the column's codes for missing {setting:missing_codes}.",
            column=name,
            found=[phrase("{label!s} in {rows:row}", label=number_label(it), rows=rows) for it, rows in codes.items()],
        )
        known = replace(known, suspected_codes=tuple(map(number_label, codes)))
        column = replace(column, notes=[*column.notes, note], format=known)
    return {name: column}


def _is_tick_box(name: str, column: TypedColumn, rows: int) -> bool:
    values = column.values
    if column.kind == "categorical":
        labels = values.categories
        return len(labels) <= 4 and checkboxes.is_tick_box(
            name, list(labels), np.count_nonzero(values.codes < 0) / rows
        )
    if column.kind != "numeric" or values[0] < values[-1] or values[0] > values[-1]:
        return False
    some = values[:: max(rows // _SCREENED_ROWS, 1)]
    if np.fmin.reduce(some) < np.fmax.reduce(some) or (mark := np.fmin.reduce(values)) != np.fmax.reduce(values):
        return False
    if column.format.declared and mark != 1:
        return False
    return mark in range(-1, 100) and checkboxes.is_tick_box(name, [number_label(mark)], np.isnan(values).mean())


def _ticked(name: str, column: TypedColumn) -> TypedColumn:
    values, known = column.values, column.format
    if column.kind == "numeric":
        ticked = ~np.isnan(values) & (values != 0)
    else:
        labels = pd.Categorical(values)
        ticked = np.array([*(label_key(str(label)) not in checkboxes.UNTICKED for label in labels.categories), False])
        ticked = ticked[labels.codes]
    message = (
        "{column} holds one mark or nothing, so it is read as a tick box: ticked in {rows:row}, "
        "and not ticked where it is blank."
    )
    notes = [] if known.tick_box else [Note.of("tick_box", message, column=name, rows=ticked.sum())]
    known = replace(known, tick_box=True)
    if column.kind == "numeric" and known.declared:
        return TypedColumn("numeric", ticked.astype(float), notes, format=known)
    return TypedColumn("categorical", checkboxes.tick_box(ticked), notes, format=known)


def _may_hold_lists(cells: Cells, column: TypedColumn) -> bool:
    if cells.text is None or cells.declared_labels or column.kind == "date":
        return False
    some = "".join(cells.first_strings(200))
    return any(separator in some for separator in checkboxes.SEPARATORS)


def _split_answers(name: str, cells: Cells, column: TypedColumn) -> dict[str, TypedColumn]:
    known, words = column.format, UniqueStrings.of(as_text(cells))
    if len(words.clean) > _MOST_LISTS and not known.separator:
        return {}
    written, absent = words.clean.to_pylist(), DEFAULT_NA_VALUES.union(known.missing_codes) - {"none"}
    written = ["" if cell.lower() in absent else cell for cell in written]
    counts = pd.Series(words.counts, written).drop("", errors="ignore").groupby(level=0).sum().to_dict()
    found = (
        (known.separator, known.answers) if known.answers else checkboxes.listed_answers(counts, bool(known.separator))
    )
    if found is None:
        return {}
    separator, answers = found
    if not any(separator in cell for cell in counts):  # a later file may use another
        separator = next(
            (other for other in checkboxes.SEPARATORS[:2] if any(other in cell for cell in counts)), separator
        )
    lists = [set(map(label_key, checkboxes.answers_in(cell, separator))) for cell in written]
    keys = set(map(label_key, answers))
    others = int(words.counts[[not keys.issuperset(listed) for listed in lists]].sum())
    unlisted = " Other answers, in {rows:row}, have no tick box." if others else ""
    message = (
        "{columns} lists several answers in a cell, so each answer is a tick box of its own: {labels}. A blank cell "
        "ticks none." + unlisted + " To keep the cells whole, set the column's type {setting:types}."
    )
    if known.answers:
        message = "In {columns}:" + unlisted if others else ""
    notes = [Note.of("several_answers", message, columns=[name], labels=answers, rows=others)] if message else []
    text = pd.array(words.per_row(np.array([cell or None for cell in written], object), None), dtype="str")
    made = {name: TypedColumn("text", text, notes, format=replace(known, separator=separator, answers=answers))}
    for answer in answers:
        key = label_key(answer)
        ticked = words.per_row(np.array([key in listed for listed in lists], bool), False)
        made[answer_column(name, answer)] = TypedColumn("categorical", checkboxes.tick_box(ticked))
    return made
