"""Decide the kind of one column and convert its cells."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, LiteralString

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import Note, phrase
from engine.limits import MAX_CLASSES
from engine.tables.columns import checkboxes, identifiers, na_values
from engine.tables.columns.cells import EXACT_INTEGERS, Cells, UniqueStrings, as_text, to_mask
from engine.tables.columns.dates import clock_seconds, dates_from_numbers, days_since_1970, looks_like_date, parse_dates
from engine.tables.columns.levels import merge_levels
from engine.tables.columns.numerals import UNITS, Numerals, looks_like_number, parse_numbers
from engine.tables.table import DEFAULT_FORMAT, ColumnFormat, label_key, number_label

_FEW_VALUES = 12  # up to here a column of numbers may be a list of codes, with words as further codes
_DEFAULT_NA_VALUES = pa.array(sorted(na_values.DEFAULT_NA_VALUES))
_AMBIGUOUS_NA_VALUES = pa.array(sorted(na_values.AMBIGUOUS_NA_VALUES))


@dataclass(frozen=True)
class TableContext:
    """What is known of the whole table, which settles what one column leaves open."""

    lines: np.ndarray
    decimal: str = "."
    decimal_from: str = "default"  # "user", "table", "training", "separator" or "default"
    missing: tuple[str, ...] | None = None
    na_values_among_numbers: frozenset[str] = frozenset()
    width: int = 0
    day_first: bool | None = None  # as the user set it


@dataclass(frozen=True, eq=False)
class TypedColumn:
    kind: str
    values: Any
    notes: list[Note] = field(default_factory=list)
    spellings: dict[float, str] = field(default_factory=dict)
    format: ColumnFormat = DEFAULT_FORMAT


@dataclass(eq=False)
class ColumnTyper:
    """Gives one column the kind that is `forced`, or else the kind that its cells show."""

    name: str
    cells: Cells
    context: TableContext
    forced: str | None
    format: ColumnFormat  # what the user or the training table says of it
    index: bool  # whether it is stored as a frame's index, or stands where an exported one would

    def __post_init__(self) -> None:
        self.codes = (*(self.context.missing or ()), *self.format.missing_codes)
        self.notes: list[Note] = []
        if self.codes and self.cells.numbers is not None:
            self.cells = replace(self.cells, numbers=self._without_codes(self.cells.numbers))

    def column(self) -> TypedColumn:
        cells, forced = self.cells, self.forced
        if cells.dates is not None and forced in (None, "date"):
            return self._typed("date", cells.dates)
        if cells.dates is not None and forced == "numeric" and self.format.declared:
            self._note("date", "{column} holds dates, which are read as days since 1970.")
            return self._typed("numeric", days_since_1970(cells.dates))
        if cells.durations and cells.numbers is not None and forced == "date":
            return self._typed("date", np.datetime64(0, "us") + (cells.numbers * 1e6).astype("timedelta64[us]"))
        if cells.durations and forced in (None, "numeric"):
            self._note("units", "{column} holds times or durations, which are read as seconds.")
            forced = self.forced = "numeric"
        are_codes = not forced and (self._has_named_codes() or identifiers.is_postcode_name(self.name))
        if are_codes or forced in ("categorical", "text") or cells.dates is not None:
            cells = Cells(cells.size, text=as_text(cells), declared_labels=True)
        if cells.text is None:
            return self._from_numbers(np.full(cells.size, np.nan) if cells.numbers is None else cells.numbers)

        words = UniqueStrings.of(cells.text)
        filled = self._filled(words)
        if not forced and _are_durations(words, filled):
            self._note("units", "{column} holds durations, which are read as seconds with the hours first.")
            forced = self.forced = "numeric"
        column = None
        if forced == "numeric" or (forced in (None, "identifier") and not cells.declared_labels):
            column = self._numbers(cells, words, filled)
        if not column and (self.forced == "date" or (not self.forced and not cells.declared_labels)):
            column = self._dates(cells, words, filled)
        return column or self._labels(words if cells.numbers is None else UniqueStrings.of(as_text(cells)))

    def _note(self, code: str, template: LiteralString, /, **data: Any) -> None:
        self.notes.append(Note.of(code, template, column=self.name, **data))

    def _typed(self, kind: str, values: Any, spellings: dict[float, str] | None = None) -> TypedColumn:
        return TypedColumn(kind, values, self.notes, spellings or {}, self.format)

    def _filled(self, words: UniqueStrings) -> np.ndarray:
        """Which words occur, and are no mark for missing."""
        usual = _DEFAULT_NA_VALUES if self.context.missing is None else pa.array([""])
        return ~to_mask(pc.is_in(pc.utf8_lower(words.clean), usual)) & ~self._coded(words) & (words.counts > 0)

    def _coded(self, words: UniqueStrings) -> np.ndarray:
        if not self.codes:
            return np.zeros(len(words.clean), bool)
        return to_mask(pc.is_in(pc.utf8_lower(words.clean), pa.array([code.strip().lower() for code in self.codes])))

    def _without_codes(self, values: np.ndarray) -> np.ndarray:
        """With -999 among the user's marks for missing, -999.0 is missing too."""
        found = np.isin(values, _code_values(self.codes, self.context.decimal)) if self.codes else np.False_
        return np.where(found, np.nan, values) if found.any() else values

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
                "{column} is read as numbers, although the file labels {named:4}. "
                "If such a value means 'missing', list it under the marks for missing {setting:missing}.",
                named=[phrase("{value:.15g} as {label}", value=value, label=labels[value]) for value in named],
            )
        return False

    def _from_numbers(self, values: np.ndarray, spellings: dict[float, str] | None = None) -> TypedColumn:
        kind = self.forced
        if kind == "date" or (not kind and identifiers.is_date_name(self.name)):
            dates = dates_from_numbers(values)
            unread = np.flatnonzero(np.isnat(dates) & ~np.isnan(values))
            if kind or (not len(unread) and not np.isnat(dates).all()):
                self._note_strays("dates", unread, [number_label(value) for value in values[unread[:5]]])
                return self._typed("date", dates)
        if not kind:
            alone = self.context.width <= 2
            found = identifiers.is_numeric_identifier(values, self.name, is_index=self.index, alone=alone)
            kind = "identifier" if found else "numeric"
        return self._typed(kind, values, spellings)

    def _numbers(self, cells: Cells, words: UniqueStrings, filled: np.ndarray) -> TypedColumn | None:
        """The column as numbers, or None if too much of it is something else."""
        if self.forced != "numeric" and cells.numbers is None and not _some_are_numbers(words, filled):
            return None
        candidates = pc.if_else(filled, words.clean, None)
        numerals = parse_numbers(candidates, self.context.decimal, strict=self.context.decimal_from == "user")
        if self.forced == "numeric" and (unread := filled & np.isnan(numerals.values)).any():
            others = words.clean.filter(unread)
            meant = clock_seconds(others)
            numerals = replace(numerals, values=numerals.values.copy())
            numerals.values[unread] = np.fmax(meant, _truth_values(others)) if self.format.declared else meant
        if "%" in numerals.units:
            self.format = replace(self.format, percent=True)
        values = words.per_row(numerals.values, np.nan)
        if cells.numbers is not None:
            values = np.where(np.isnan(values), cells.numbers, values)
        stray = filled & np.isnan(numerals.values)
        if self.forced != "numeric" and not self._mostly_numbers(values, words, stray, numerals):
            return None

        values = self._without_codes(values)
        column = self._from_numbers(values, _spellings(words, numerals.values))
        named = not self.forced and identifiers.is_identifier_name(self.name)
        too_long = np.any(np.isfinite(values) & (np.abs(values) >= EXACT_INTEGERS))
        padded = column.kind == "identifier" and pc.any(pc.match_substring_regex(candidates, r"^0\d")).as_py()
        if padded or (column.kind == "identifier" and (stray.any() or too_long)) or (named and too_long):
            self.forced = "identifier"  # as floats these would be lost, run together or lose their zeros
            return None
        self._note_stray_words("numbers", words, stray)
        self._note_doubts(numerals)
        return column

    def _mostly_numbers(self, values: np.ndarray, words: UniqueStrings, stray: np.ndarray, numerals: Numerals) -> bool:
        present = values[~np.isnan(values)]
        strays = int(words.counts[stray].sum())
        if not len(present) or len(UNITS.intersection(numerals.units)) > 1:
            return False
        few = len(pd.unique(present[:1000])) <= _FEW_VALUES and len(pd.unique(present)) <= _FEW_VALUES
        if not few:
            return strays <= len(present) * (1 if stray.sum() <= _FEW_VALUES else 0.25)
        # Among a few codes, a word that keeps coming back ('4+', 'None') is one more code.
        if self.context.missing is None:
            unread = np.flatnonzero(np.isnan(numerals.values) & ~stray)
            absent = [word.lower() in na_values.ABSENCE for word in words.clean.take(unread).to_pylist()]
            if words.counts[unread][absent].sum() > max(2, 0.15 * len(values)):
                return False
        if UNITS.intersection(numerals.units):  # '36 months' and '60 months' are labels
            return False
        repeats = int(words.counts[stray].max(initial=0))
        return strays <= max(len(present) > 2, 0.1 * len(present)) and repeats <= max(2, 0.01 * len(present))

    def _note_doubts(self, numerals: Numerals) -> None:
        source = self.context.decimal_from
        word = numerals.guessed
        if word and (source == "separator" or (source in ("default", "training") and "," in word)):
            self._note(
                "ambiguous",
                "In {column}, {label} can be read in two ways. Its {mark} is taken as {role}{schema}. "
                "If that is wrong, set the decimal mark {setting:decimal}.",
                label=word,
                mark=phrase("comma" if "," in word else "point"),
                role=phrase("the decimal mark" if numerals.decimal in word else "a thousands mark"),
                schema=phrase(", as in the training table" if source == "training" else ""),
            )
        if numerals.mixed_marks:
            self._note("ambiguous", "{column} has both decimal points and decimal commas. Both are read as decimals.")
        units = [unit for unit in numerals.units if unit]
        if "%" in units and len(numerals.units) > 1:
            self._note("ambiguous", "Only some numbers in {column} have a percent sign. Those are divided by 100.")
        elif len(units) > 1:
            self._note(
                "ambiguous", "{column} mixes {labels}. The amounts are used as written, unconverted.", labels=units
            )
        elif UNITS.intersection(units):
            self._note("units", "{column} is read as numbers, without the {label} that follows them.", label=units[0])

    def _dates(self, cells: Cells, words: UniqueStrings, filled: np.ndarray) -> TypedColumn | None:
        if not self.forced:
            some = _sample_strings(words, filled)
            if not some or sum(looks_like_date(word) is not None for word in some) < 0.5 * len(some):
                return None
        chosen, commas = self.context.day_first, self.context.decimal == ","
        day_first = self.format.day_first if chosen is None else chosen
        candidates = pc.if_else(filled, words.clean, None)
        dates = parse_dates(candidates, day_first, strict=chosen is not None, decimal_commas=commas)
        moments = dates.values
        if np.isnat(moments[filled]).any():
            numbers = parse_numbers(pc.if_else(filled & np.isnat(moments), words.clean, None)).values
            moments = np.where(np.isnat(moments), dates_from_numbers(numbers), moments)
        values = words.per_row(moments, "NaT")
        if cells.numbers is not None:
            values = np.where(np.isnat(values), dates_from_numbers(cells.numbers), values)
        stray = filled & np.isnat(moments)
        if not self.forced and words.counts[stray].sum() > 0.25 * (~np.isnat(values)).sum():
            return None
        self._note_stray_words("dates", words, stray)
        if dates.guessed:
            self._note(
                "ambiguous",
                "In {column}, {label} can be read in two ways. The {first} is taken to come first{schema}. "
                "If that is wrong, set the date order {setting:date_order}.",
                label=dates.guessed,
                first=phrase("day" if dates.day_first else "month"),
                schema=phrase("" if day_first is None else ", as in the training table"),
            )
        self.format = replace(self.format, day_first=dates.day_first)
        return self._typed("date", values)

    def _note_stray_words(self, what: str, words: UniqueStrings, stray: np.ndarray) -> None:
        if stray.any():
            rows = np.flatnonzero(words.per_row(stray, False))
            self._note_strays(what, rows, words.clean.take(words.codes[rows[:5]]).to_pylist())

    def _note_strays(self, what: str, rows: np.ndarray, first_words: list[str]) -> None:
        if not len(rows):
            return
        lines = self.context.lines[rows[:5]]
        first = zip(first_words, lines, strict=True)
        places = [phrase("{label} in row {lines}", label=word[:40], lines=line) for word, line in first]
        places += [phrase("{more:,} more", more=len(rows) - 5)] * (len(rows) > 5)
        self._note(
            "stray_values",
            "{column} is read as {what}, so {cells:other cell} {cells:is|are} treated as blank: {places}.",
            what=phrase("dates" if what == "dates" else "numbers"),
            cells=len(rows),
            places=places,
        )

    def _labels(self, words: UniqueStrings) -> TypedColumn:
        kept = self._filled(words)
        rows = int(words.counts[kept].sum())
        kind = self.forced or identifiers.infer_text_kind(
            words.clean.filter(kept), rows, self.name, is_index=self.index
        )
        if kind != "categorical":
            shown = pc.if_else(kept, words.clean, None).take(pa.array(words.codes, mask=words.codes < 0))
            return self._typed(kind, pd.array(shown, dtype="str"))
        if self.context.missing is None:
            kept |= self._marks_that_are_levels(words, kept)
        values, notes = merge_levels(words, kept & ~self._coded(words), self.name)
        self.notes += notes
        if not self.forced and identifiers.has_small_levels(values, self.name):
            self.format = replace(self.format, small_levels=True)
        return self._typed(kind, values)

    def _marks_that_are_levels(self, words: UniqueStrings, certain: np.ndarray) -> np.ndarray:
        lower = pc.utf8_lower(words.clean)
        doubtful = to_mask(pc.is_in(lower, _AMBIGUOUS_NA_VALUES)) & (words.counts > 0)
        if self.cells.declared_labels or self.cells.value_labels or not doubtful.any():
            return doubtful
        others = Counter[str]()
        for label, count in zip(words.clean.filter(certain).to_pylist(), words.counts[certain].tolist(), strict=True):
            others[label] += count
        levels = np.zeros_like(doubtful)
        among_numbers = self.context.na_values_among_numbers
        for mark in sorted(set(lower.filter(doubtful).to_pylist())):
            same = to_mask(pc.equal(lower, mark)) & doubtful
            rows = int(words.counts[same].sum())
            label = min(words.clean.filter(same).to_pylist())
            if na_values.is_level(mark, rows, others, among_numbers):
                levels |= same
                self._note(
                    "missing_marks",
                    "{label} in {column} ({rows:row}) is read as a value of its own. "
                    "If it means 'missing', list it under the marks for missing {setting:missing}.",
                    label=label,
                    rows=rows,
                )
            elif others and mark not in among_numbers:
                self._note(
                    "missing_marks",
                    "{label} in {column} ({rows:row}) is read as missing. "
                    "If it is a value of its own, list the marks for missing without it {setting:missing}.",
                    label=label,
                    rows=rows,
                )
        return levels


def _sample_strings(words: UniqueStrings, among: np.ndarray) -> list[str]:
    positions = np.flatnonzero(among)
    return words.clean.take(positions[:: max(len(positions) // 50, 1)]).to_pylist()


def _are_durations(words: UniqueStrings, among: np.ndarray) -> bool:
    """Whether the words are written like times, and some are too long for a time of day."""
    if not among.any() or ":" not in words.clean[int(among.argmax())].as_py():
        return False
    seconds = clock_seconds(words.clean.filter(among))
    return bool(np.isnan(seconds).mean() < 0.1 and np.fmax.reduce(seconds) > 25 * 3600)


def _some_are_numbers(words: UniqueStrings, among: np.ndarray) -> bool:
    commonest = words.clean[int(np.argmax(words.counts * among))].as_py() if among.any() else ""
    return any(map(looks_like_number, [commonest, *_sample_strings(words, among)]))


@lru_cache(maxsize=64)
def _code_values(codes: tuple[str, ...], decimal: str) -> np.ndarray:
    return parse_numbers(pa.array([code.strip() for code in codes], pa.string()), decimal).values


def _truth_values(words: pa.Array) -> np.ndarray:
    """Yes and no as 1 and 0, and other words as NaN."""
    keys = [label_key(word or "") for word in words.to_pylist()]
    return np.array(
        [1 if key in checkboxes.TICKS else 0 if key in checkboxes.UNTICKED else np.nan for key in keys], float
    )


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
