"""A column as numbers, if it mostly holds them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from engine.errors import phrase
from engine.expressions.labels import number_label
from engine.limits import MAX_CLASSES
from engine.tables.columns import identifiers, na_values
from engine.tables.columns.cells import EXACT_INTEGERS, UniqueStrings, to_mask
from engine.tables.columns.dates import dates_from_numbers
from engine.tables.columns.numerals import UNITS, Numerals
from engine.tables.columns.percents import on_one_scale
from engine.tables.columns.raw import FEW_VALUES, RawColumn, TypedColumn


def read_stored_numbers(column: RawColumn) -> TypedColumn | None:
    cells = column.cells
    if cells.text is not None:
        return None
    values = np.full(cells.size, np.nan) if cells.numbers is None else cells.numbers
    return _from_numbers(column, on_one_scale(column, values, None))


def read_numbers(column: RawColumn) -> TypedColumn | None:
    if (numerals := column.numerals) is None:
        return None
    words, stray, stored = column.words, column.unread, column.cells.numbers
    values = words.per_row(numerals.values, np.nan)
    if stored is not None:
        values = np.where(np.isnan(values), stored, values)
    if column.kind != "numeric" and not _mostly_numbers(column, values, numerals):
        return None

    percent = "%" in numerals.units
    signed = words.per_row(to_mask(pc.match_substring_regex(column.candidates, "[%％]")), False) if percent else None
    values = on_one_scale(column, column.without_codes(values), signed)
    if len(units := [unit for unit in numerals.units if unit]) == 1 and not percent and column.context.version > 1:
        column.format = replace(column.format, unit=units[0])
    typed = _from_numbers(column, values, _spellings(words, numerals.values))
    named = not column.kind and identifiers.is_identifier_name(column.name)
    too_long = np.any(np.isfinite(values) & (np.abs(values) >= EXACT_INTEGERS))
    padded = typed.kind == "identifier" and pc.any(pc.match_substring_regex(column.candidates, r"^0\d")).as_py()
    if (
        padded
        or (typed.kind == "identifier" and (stray.any() or too_long or column.respellings))
        or (named and too_long)
    ):
        column.kind = "identifier"  # as floats these would be lost, run together or lose their zeros
        return None
    column.notes += [note for _, note in column.respellings]
    column.note_stray_words("numbers", stray)
    _note_doubts(column, numerals)
    return typed


def _from_numbers(column: RawColumn, values: np.ndarray, spellings: dict[float, str] | None = None) -> TypedColumn:
    kind = column.kind
    if kind == "date" or (not kind and identifiers.is_date_name(column.name)):
        dates = dates_from_numbers(values)
        unread = np.flatnonzero(np.isnat(dates) & ~np.isnan(values))
        if kind or (not len(unread) and not np.isnat(dates).all()):
            column.note_strays("dates", unread, [number_label(value) for value in values[unread[:5]]])
            return column.typed("date", dates)
    if not kind:
        alone = column.context.width <= 2
        found = identifiers.is_numeric_identifier(values, column.name, is_index=column.index, alone=alone)
        kind = "identifier" if found else "numeric"
    return column.typed(kind, values, spellings)


def _mostly_numbers(column: RawColumn, values: np.ndarray, numerals: Numerals) -> bool:
    words, stray, present = column.words, column.unread, values[~np.isnan(values)]
    if not len(present) or len(UNITS.intersection(numerals.units)) > 1:
        return False
    if len(pd.unique(present[:1000])) > FEW_VALUES or len(pd.unique(present)) > FEW_VALUES:
        return bool(words.counts[stray].sum() <= len(present) * (1 if stray.sum() <= FEW_VALUES else 0.25))
    # Among a few codes, a word that keeps coming back ('4+', '>50K', 'None') is one more code.
    if column.context.missing is None:
        unread = np.flatnonzero(np.isnan(numerals.values) & ~stray)
        absent = [word.lower() in na_values.ABSENCE for word in words.clean.take(unread).to_pylist()]
        if words.counts[unread][absent].sum() > max(2, 0.15 * len(values)):
            return False
    if UNITS.intersection(numerals.units):  # '36 months' and '60 months' are labels
        return False
    odd = np.any([stray, *(changed for changed, _ in column.respellings)], axis=0)
    plain, repeats = len(present) - words.counts[odd & ~stray].sum(), words.counts[odd].max(initial=0)
    return bool(words.counts[odd].sum() <= max(plain > 2, 0.1 * plain) and repeats <= max(2, 0.01 * plain))


def _note_doubts(column: RawColumn, numerals: Numerals) -> None:
    source, word = column.context.decimal_from, numerals.guessed
    if word and (source in ("separator", "sizes") or (source == "default" and "," in word)):
        column.note(
            "ambiguous",
            "In {column}, {label} can be read in two ways. Its {mark} is taken as {role}. "
            "If that is wrong, set the decimal mark {setting:decimal}.",
            label=word,
            mark=phrase("comma" if "," in word else "point"),
            role=phrase("the decimal mark" if numerals.decimal in word else "a thousands mark"),
        )
    if numerals.mixed_marks:
        column.note("ambiguous", "{column} has both decimal points and decimal commas. Both are read as decimals.")
    units = [unit for unit in numerals.units if unit]
    if len(units) > 1:
        column.note("ambiguous", "{column} mixes {labels}. The amounts are used as written, unconverted.", labels=units)
    elif UNITS.intersection(units):
        column.note("units", "{column} is read as numbers, without the {label} that follows them.", label=units[0])


def _spellings(words: UniqueStrings, values: np.ndarray) -> dict[float, str]:
    """The commonest spelling of each number, where there are few enough to be classes."""
    read = np.flatnonzero(~np.isnan(values))
    if len(read) > 2 * MAX_CLASSES:
        return {}
    found = zip((-words.counts[read]).tolist(), words.clean.take(read).to_pylist(), values[read].tolist(), strict=True)
    commonest = {value: word for _, word, value in sorted(found, reverse=True)}
    if len(commonest) > MAX_CLASSES:
        return {}
    return {value: word for value, word in commonest.items() if word != number_label(value)}
