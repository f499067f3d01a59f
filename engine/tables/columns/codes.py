"""Digits that name something, and are no amount."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from engine.errors import phrase
from engine.tables.columns import identifiers
from engine.tables.columns.cells import Cells, as_text
from engine.tables.columns.levels import read_labels
from engine.tables.columns.raw import RawColumn, TypedColumn

_MOST_CODES = 100


def read_named_codes(column: RawColumn) -> None:
    """Labels by the word of the user, the training table, the file's value labels or the column's name."""
    are_codes = not column.kind and (_has_named_codes(column) or identifiers.is_postcode_name(column.name))
    if are_codes or column.kind in ("categorical", "text") or column.cells.dates is not None:
        column.cells = Cells(column.cells.size, text=as_text(column.cells), declared_labels=True)


def read_account_numbers(column: RawColumn) -> None:
    """By its name, or by numbers that no amount resembles, a column is then judged as an exported index is."""
    if not column.is_open or column.index:
        return
    values = column.cells.numbers
    if values is None and column.sample and all(len(word) > 8 and word.isdecimal() for word in column.sample):
        values = None if column.numerals is None else column.words.per_row(column.numerals.values, np.nan)
    column.index = identifiers.is_account_name(column.name)
    if values is not None and column.context.width > 2 and np.fmin.reduce(values[:32]) >= identifiers.LONG_NUMBER:
        column.index |= not identifiers.is_amount_or_date_name(column.name) and identifiers.are_account_numbers(values)


def read_padded_codes(column: RawColumn) -> TypedColumn | None:
    """Nobody writes an amount as 0115, but for the old systems that pad every number to a fixed width."""
    some = column.sample if column.is_open and column.cells.numbers is None else []
    if not some or sum(map(str.isdecimal, some)) < 0.8 * len(some) or identifiers.is_amount_or_date_name(column.name):
        return None
    words, counts = column.words.clean.filter(column.filled), column.words.counts[column.filled]
    padded = pc.and_(pc.starts_with(words, "0"), pc.utf8_is_decimal(words)).to_numpy(zero_copy_only=False)
    if not padded.any():
        return None
    widths = pc.utf8_length(words).to_numpy()
    padded = padded & (widths > 1)
    # A 07 among many 7s is a slip of the hand.
    if len(words) < 3 or not padded.any() or counts[widths < widths[padded].min()].sum() > counts[padded].sum():
        return None
    example = words[int(padded.argmax())].as_py()
    if padded.all() and len(words) > _MOST_CODES and not identifiers.is_code_name(column.name):
        message = "{column} is padded with zeros, as in {label}, and is read as amounts. If it holds codes, "
        column.note("ambiguous", message + "set the column's type {setting:types}.", label=example)
        return None
    if (typed := read_labels(column)).kind != "categorical":
        return typed
    message = "{column} has leading zeros, as in {label}, so it is read as codes. If it holds amounts, "
    column.note("codes", message + "set the column's type {setting:types}.", label=example)
    return typed


def _has_named_codes(column: RawColumn) -> bool:
    """Whether value labels make this a category. On a measurement they name only a few special values."""
    labels, numbers = column.cells.value_labels, column.cells.numbers
    if not labels or numbers is None:
        return False
    distinct = pd.unique(numbers[~np.isnan(numbers)]).tolist()
    named = sorted(value for value in distinct if value in labels)
    if 2 * len(named) >= len(distinct) > 0:
        return True
    if named:
        column.note(
            "value_labels",
            "{column} is read as numbers, although the file labels {named:4}. "
            "If such a value means 'missing', list it under the marks for missing {setting:missing}.",
            named=[phrase("{value:.15g} as {label}", value=value, label=labels[value]) for value in named],
        )
    return False
