"""Decide the kind of one column and convert its cells."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import Note, counted, joined, quoted
from engine.limits import MAX_CLASSES
from engine.tables.columns import identifiers, marks
from engine.tables.columns.cells import EXACT_INTEGERS, Cells, Words, as_text, flags
from engine.tables.columns.dates import dates_from_numbers, looks_like_date, parse_dates
from engine.tables.columns.labels import merge_labels
from engine.tables.columns.numerals import UNITS, Numerals, looks_like_number, parse_numbers
from engine.tables.table import number_label

_FEW_VALUES = 12  # up to here a column of numbers may be a list of codes, with words as further codes
_USUAL_MARKS = pa.array(sorted(marks.USUAL_MARKS))
_DOUBTFUL_MARKS = pa.array(sorted(marks.DOUBTFUL_MARKS))


@dataclass(frozen=True)
class Habits:
    """What is known of the whole table, which settles what one column leaves open."""

    lines: np.ndarray
    decimal: str = "."
    decimal_from: str = "default"  # "user", "table", "separator" or "default"
    missing: tuple[str, ...] | None = None
    marks_among_numbers: frozenset[str] = frozenset()
    width: int = 0


@dataclass(frozen=True, eq=False)
class Column:
    kind: str
    values: Any
    notes: list[Note] = field(default_factory=list)
    spellings: dict[float, str] = field(default_factory=dict)


def type_column(name: str, cells: Cells, habits: Habits, kind: str | None = None, *, index: bool = False) -> Column:
    """The column as `kind`, or as the kind that its cells show. `index`: it stands where an exported index would."""
    return _Typist(name, cells, habits, kind, index).column()


class _Typist:
    def __init__(self, name: str, cells: Cells, habits: Habits, forced: str | None, index: bool) -> None:
        self.name, self.habits, self.forced, self.index = name, habits, forced, index
        self.cells = _without_missing_codes(cells, habits)
        self.notes: list[Note] = []

    def column(self) -> Column:
        cells, forced = self.cells, self.forced
        if cells.dates is not None and forced in (None, "date"):
            return Column("date", cells.dates)
        are_codes = not forced and (self._has_named_codes() or identifiers.names_a_postcode(self.name))
        if are_codes or forced in ("categorical", "text") or cells.dates is not None:
            cells = Cells(cells.size, text=as_text(cells), declared_labels=True)
        if cells.text is None:
            return self._from_numbers(np.full(cells.size, np.nan) if cells.numbers is None else cells.numbers)

        words = Words.of(cells.text)
        filled = ~self._marks(words) & (words.counts > 0)
        if forced == "numeric" or (forced in (None, "identifier") and not cells.declared_labels):
            column = self._numbers(cells, words, filled)
            if column is not None:
                return column
        if self.forced == "date" or (not self.forced and not cells.declared_labels):
            column = self._dates(cells, words, filled)
            if column is not None:
                return column
        return self._labels(words if cells.numbers is None else Words.of(as_text(cells)))

    def _note(self, code: str, message: str) -> None:
        self.notes.append(Note(code, message, self.name))

    def _marks(self, words: Words) -> np.ndarray:
        if self.habits.missing is None:
            return flags(pc.is_in(pc.utf8_lower(words.clean), _USUAL_MARKS))
        chosen = pa.array(["", *(mark.strip().lower() for mark in self.habits.missing)])
        return flags(pc.is_in(pc.utf8_lower(words.clean), chosen))

    def _has_named_codes(self) -> bool:
        """Whether value labels make this a category. On a measurement they name only a few special values."""
        labels, numbers = self.cells.value_labels, self.cells.numbers
        if not labels or numbers is None:
            return False
        distinct = pd.unique(numbers[~np.isnan(numbers)]).tolist()
        named = sorted(value for value in distinct if value in labels)
        if 2 * len(named) >= len(distinct) > 0:
            return True
        if named:
            self._note(
                "value_labels",
                f"'{self.name}' is read as numbers, although the file labels "
                f"{joined([f'{number_label(value)} as {labels[value]!r}' for value in named], 4)}. "
                "If such a value means 'missing', list it under the marks for missing (--missing).",
            )
        return False

    def _from_numbers(self, values: np.ndarray, spellings: dict[float, str] | None = None) -> Column:
        kind = self.forced
        if kind == "date" or (not kind and identifiers.names_a_date(self.name)):
            dates = dates_from_numbers(values)
            unread = np.flatnonzero(np.isnat(dates) & ~np.isnan(values))
            if kind or (not len(unread) and not np.isnat(dates).all()):
                self._note_strays("dates", unread, [number_label(value) for value in values[unread[:5]]])
                return Column("date", dates, self.notes)
        if not kind:
            alone = self.habits.width <= 2
            found = identifiers.numbers_identify(values, self.name, unnamed_first=self.index, alone=alone)
            kind = "identifier" if found else "numeric"
        return Column(kind, values, self.notes, spellings or {})

    def _numbers(self, cells: Cells, words: Words, filled: np.ndarray) -> Column | None:
        """The column as numbers, or None if too much of it is something else."""
        if self.forced != "numeric" and cells.numbers is None and not _some_are_numbers(words, filled):
            return None
        candidates = pc.if_else(filled, words.clean, None)
        numerals = parse_numbers(candidates, self.habits.decimal, strict=self.habits.decimal_from == "user")
        values = words.spread(numerals.values, np.nan)
        if cells.numbers is not None:
            values = np.where(np.isnan(values), cells.numbers, values)
        stray = filled & np.isnan(numerals.values)
        if self.forced != "numeric" and not self._mostly_numbers(values, words, stray, numerals):
            return None

        values = _blank_codes(values, self.habits)
        column = self._from_numbers(values, _spellings(words, numerals.values))
        named = not self.forced and identifiers.names_an_identifier(self.name)
        too_long = np.any(np.isfinite(values) & (np.abs(values) >= EXACT_INTEGERS))
        padded = column.kind == "identifier" and pc.any(pc.match_substring_regex(candidates, r"^0\d")).as_py()
        if padded or (column.kind == "identifier" and (stray.any() or too_long)) or (named and too_long):
            self.forced = "identifier"  # as floats these would be lost, run together or lose their zeros
            return None
        self._note_stray_words("numbers", words, stray)
        self._note_doubts(numerals)
        return column

    def _mostly_numbers(self, values: np.ndarray, words: Words, stray: np.ndarray, numerals: Numerals) -> bool:
        present = values[~np.isnan(values)]
        strays = int(words.counts[stray].sum())
        if not len(present) or len(UNITS.intersection(numerals.units)) > 1:
            return False
        few = len(pd.unique(present[:1000])) <= _FEW_VALUES and len(pd.unique(present)) <= _FEW_VALUES
        if not few:
            return strays <= len(present) * (1 if stray.sum() <= _FEW_VALUES else 0.25)
        # Among a few codes, a word that keeps coming back ('4+', 'None') is one more code.
        if self.habits.missing is None:
            unread = np.flatnonzero(np.isnan(numerals.values) & ~stray)
            absent = [marks.is_absence(word.lower()) for word in words.clean.take(unread).to_pylist()]
            if words.counts[unread][absent].sum() > max(2, 0.15 * len(values)):
                return False
        if UNITS.intersection(numerals.units):  # '36 months' and '60 months' are labels
            return False
        repeats = int(words.counts[stray].max(initial=0))
        return strays <= max(len(present) > 2, 0.1 * len(present)) and repeats <= max(2, 0.01 * len(present))

    def _note_doubts(self, numerals: Numerals) -> None:
        name, source = self.name, self.habits.decimal_from
        word = numerals.guessed
        if word and (source == "separator" or (source == "default" and "," in word)):
            mark = "comma" if "," in word else "point"
            role = "the decimal mark" if numerals.decimal in word else "a thousands mark"
            self._note(
                "ambiguous",
                f"In '{name}', '{word}' can be read in two ways. Its {mark} is taken as {role}. "
                "If that is wrong, set the decimal mark (--decimal).",
            )
        if numerals.mixed_marks:
            self._note("ambiguous", f"'{name}' has both decimal points and decimal commas. Both are read as decimals.")
        units = [unit for unit in numerals.units if unit]
        if "%" in units and len(numerals.units) > 1:
            self._note("ambiguous", f"Only some numbers in '{name}' have a percent sign. Those are divided by 100.")
        elif len(units) > 1:
            self._note("ambiguous", f"'{name}' mixes {quoted(units)}. The amounts are used as written, unconverted.")
        elif UNITS.intersection(units):
            self._note("units", f"'{name}' is read as numbers, without the '{units[0]}' that follows them.")

    def _dates(self, cells: Cells, words: Words, filled: np.ndarray) -> Column | None:
        if not self.forced:
            some = _spaced_words(words, filled)
            if not some or sum(looks_like_date(word) is not None for word in some) < 0.5 * len(some):
                return None
        dates = parse_dates(pc.if_else(filled, words.clean, None), prefer_day_first=self.habits.decimal == ",")
        moments = dates.values
        if np.isnat(moments[filled]).any():
            numbers = parse_numbers(pc.if_else(filled & np.isnat(moments), words.clean, None)).values
            moments = np.where(np.isnat(moments), dates_from_numbers(numbers), moments)
        values = words.spread(moments, "NaT")
        if cells.numbers is not None:
            values = np.where(np.isnat(values), dates_from_numbers(cells.numbers), values)
        stray = filled & np.isnat(moments)
        if not self.forced and words.counts[stray].sum() > 0.25 * (~np.isnat(values)).sum():
            return None
        self._note_stray_words("dates", words, stray)
        if dates.guessed:
            self._note(
                "ambiguous",
                f"In '{self.name}', '{dates.guessed}' can be read in two ways. The "
                f"{'day' if dates.day_first else 'month'} is taken to come first. "
                "If that is wrong, write the dates with the year first, as in 2024-01-31.",
            )
        return Column("date", values, self.notes)

    def _note_stray_words(self, what: str, words: Words, stray: np.ndarray) -> None:
        if stray.any():
            rows = np.flatnonzero(words.spread(stray, False))
            self._note_strays(what, rows, words.clean.take(words.codes[rows[:5]]).to_pylist())

    def _note_strays(self, what: str, rows: np.ndarray, first_words: list[str]) -> None:
        if not len(rows):
            return
        lines = self.habits.lines[rows[:5]]
        places = [f"'{word[:40]}' in row {line}" for word, line in zip(first_words, lines, strict=True)]
        places += [f"{len(rows) - 5:,} more"] * (len(rows) > 5)
        self._note(
            "stray_values",
            f"'{self.name}' is read as {what}, so {counted(len(rows), 'other cell')} "
            f"{'is' if len(rows) == 1 else 'are'} treated as blank: {joined(places)}.",
        )

    def _labels(self, words: Words) -> Column:
        kept = ~self._marks(words) & (words.counts > 0)
        rows = int(words.counts[kept].sum())
        kind = self.forced or identifiers.kind_of_words(
            words.clean.filter(kept), rows, self.name, unnamed_first=self.index
        )
        if kind != "categorical":
            shown = pc.if_else(kept, words.clean, None).take(pa.array(words.codes, mask=words.codes < 0))
            return Column(kind, pd.array(shown, dtype="str"), self.notes)
        if self.habits.missing is None:
            kept |= self._marks_that_are_levels(words, kept)
        values, notes = merge_labels(words, kept, self.name)
        return Column(kind, values, self.notes + notes)

    def _marks_that_are_levels(self, words: Words, certain: np.ndarray) -> np.ndarray:
        lower = pc.utf8_lower(words.clean)
        doubtful = flags(pc.is_in(lower, _DOUBTFUL_MARKS)) & (words.counts > 0)
        if self.cells.declared_labels or self.cells.value_labels or not doubtful.any():
            return doubtful
        others: dict[str, int] = {}
        for label, count in zip(words.clean.filter(certain).to_pylist(), words.counts[certain].tolist(), strict=True):
            others[label] = others.get(label, 0) + count
        levels = np.zeros_like(doubtful)
        among_numbers = self.habits.marks_among_numbers
        for mark in sorted(set(lower.filter(doubtful).to_pylist())):
            same = flags(pc.equal(lower, mark)) & doubtful
            rows = int(words.counts[same].sum())
            where = f"'{min(words.clean.filter(same).to_pylist())}' in '{self.name}' ({counted(rows, 'row')})"
            if marks.is_level(mark, rows, others, among_numbers):
                levels |= same
                self._note(
                    "missing_marks",
                    f"{where} is read as a value of its own. "
                    "If it means 'missing', list it under the marks for missing (--missing).",
                )
            elif others and mark not in among_numbers:
                self._note(
                    "missing_marks",
                    f"{where} is read as missing. "
                    "If it is a value of its own, list the marks for missing without it (--missing).",
                )
        return levels


def _spaced_words(words: Words, among: np.ndarray) -> list[str]:
    positions = np.flatnonzero(among)
    return words.clean.take(positions[:: max(len(positions) // 50, 1)]).to_pylist()


def _some_are_numbers(words: Words, among: np.ndarray) -> bool:
    commonest = words.clean[int(np.argmax(words.counts * among))].as_py() if among.any() else ""
    return any(map(looks_like_number, [commonest, *_spaced_words(words, among)]))


def _blank_codes(values: np.ndarray, habits: Habits) -> np.ndarray:
    """With -999 among the user's marks for missing, -999.0 is missing too."""
    if not habits.missing:
        return values
    codes = parse_numbers(pa.array([mark.strip() for mark in habits.missing], pa.string()), habits.decimal).values
    found = np.isin(values, codes)
    return np.where(found, np.nan, values) if found.any() else values


def _without_missing_codes(cells: Cells, habits: Habits) -> Cells:
    return cells if cells.numbers is None else replace(cells, numbers=_blank_codes(cells.numbers, habits))


def _spellings(words: Words, values: np.ndarray) -> dict[float, str]:
    """The commonest spelling of each number, where there are few enough to be classes."""
    read = np.flatnonzero(~np.isnan(values))
    if len(read) > 2 * MAX_CLASSES:
        return {}
    found = zip((-words.counts[read]).tolist(), words.clean.take(read).to_pylist(), values[read].tolist(), strict=True)
    commonest = {value: word for _, word, value in sorted(found, reverse=True)}
    if len(commonest) > MAX_CLASSES:
        return {}
    return {value: word for value, word in commonest.items() if word != number_label(value)}
