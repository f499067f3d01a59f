"""Two numbers in a cell, such as a blood pressure of 120/80, as two columns."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.tables.columns import identifiers
from engine.tables.columns.raw import FEW_VALUES, RawColumn, TypedColumn
from engine.tables.table import answer_column

_PART = r"(?:[1-9]\d{0,2}|0)(?:[.,]\d\d?)?"
_PAIR = rf"(?i)^(?P<first>{_PART}) ?[/／] ?(?P<second>{_PART})(?: ?mm ?hg)?$"
_IS_PAIR = re.compile(_PAIR).match


def read_pairs(column: RawColumn) -> TypedColumn | None:
    names = column.format.parts
    if not names:
        some = column.sample if column.is_open else []
        if len(some) <= FEW_VALUES or np.mean([bool(_IS_PAIR(word)) for word in some]) < 0.8:
            return None
    first, second = (
        pc.replace_substring(part, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
        for part in pc.extract_regex(column.candidates, _PAIR).flatten()
    )
    read = ~np.isnan(first)
    if not names:
        if identifiers.is_code_name(column.name) or _may_be_dates(first[read], second[read]):
            return None
        is_pressure = np.mean(first[read] > second[read]) > 0.95 and 40 < np.median(second[read]) < 120
        names = ("systolic", "diastolic") if is_pressure and np.ptp(second[read]) else ("first", "second")
        column.format = replace(column.format, parts=names)
        column.note(
            "pairs",
            "{column} holds two numbers in a cell, such as {label}, so each is a column of its own: {columns}. "
            "To keep the cells whole, set the column's type {setting:types}.",
            label=column.words.clean[int(read.argmax())].as_py(),
            columns=[answer_column(column.name, name) for name in names],
        )
    words, made = column.words, column.format.made_from(column.name)
    column.note_stray_words("numbers", column.filled & ~read)
    # The parts are the features, so it is their notes that are shown.
    notes = [replace(note, column=made[0]) for note in column.notes]
    parts = [TypedColumn("numeric", words.per_row(it, np.nan)) for it in (first, second)]
    text = pd.array(column.candidates.take(pa.array(words.codes, mask=words.codes < 0)), dtype="str")
    return TypedColumn("text", text, notes, format=column.format, parts=dict(zip(made, parts, strict=True)))


def _may_be_dates(first: np.ndarray, second: np.ndarray) -> bool:
    """3/14 and 5/23 have a month in them, and 19/20 is a season. A mark of 7/10 is out of one number."""
    return bool(np.ptp(second) and (min(first.max(), second.max()) <= 12 or np.all(second == first + 1)))
