"""A column on its way to a kind: its cells, all that is known about it, and the notes so far."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, LiteralString

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import Note, phrase
from engine.settings import Settings
from engine.tables.columns import na_values
from engine.tables.columns.cells import Cells, UniqueStrings, as_text, to_mask
from engine.tables.columns.magnitudes import plain_amount
from engine.tables.columns.numerals import Numerals, looks_like_number, parse_numbers
from engine.tables.table import DEFAULT_FORMAT, ColumnFormat, Scale

FEW_VALUES = 12  # up to here a column of numbers may be a list of codes, with words as further codes
_DEFAULT_NA_VALUES = pa.array(sorted(na_values.DEFAULT_NA_VALUES))


@dataclass(frozen=True)
class TableContext:
    """What is known of the whole table, which settles what one column leaves open."""

    lines: np.ndarray
    decimal: str = "."
    decimal_from: str = "default"  # "user", "table", "sizes", "training", "separator" or "default"
    missing: tuple[str, ...] | None = None
    na_values_among_numbers: frozenset[str] = frozenset()
    width: int = 0
    day_first: bool | None = None  # as the user set it
    version: int = Settings.defaults_version.default
    # Which of these values, on these lines, a workbook shows in percent. None for a format that cannot tell.
    shows_percent: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


@dataclass(frozen=True, eq=False)
class TypedColumn:
    kind: str
    values: Any
    notes: list[Note] = field(default_factory=list)
    spellings: dict[float, str] = field(default_factory=dict)
    format: ColumnFormat = DEFAULT_FORMAT
    parts: dict[str, "TypedColumn"] = field(default_factory=dict)  # the columns that its cells were split into


@dataclass(eq=False)
class RawColumn:
    name: str
    cells: Cells
    context: TableContext
    kind: str | None = None  # once the user, the training table or a kind of cell has settled it
    format: ColumnFormat = DEFAULT_FORMAT  # what the user or the training table says of it
    index: bool = False  # whether it is stored as a frame's index, or stands where an exported one would
    in_schema: bool = False  # the training table has decided what it is
    scale: Scale | None = None  # of its training values

    def __post_init__(self) -> None:
        self.codes = (*(self.context.missing or ()), *self.format.missing_codes)
        self.notes: list[Note] = []
        self.respellings: list[tuple[np.ndarray, Note]] = []  # which words, and what to say if they become numbers
        if self.codes and self.cells.numbers is not None:
            self.cells = replace(self.cells, numbers=self.without_codes(self.cells.numbers))

    def note(self, code: str, template: LiteralString, /, **data: Any) -> None:
        self.notes.append(Note.of(code, template, column=self.name, **data))

    def typed(self, kind: str, values: Any, spellings: dict[float, str] | None = None) -> TypedColumn:
        return TypedColumn(kind, values, self.notes, spellings or {}, self.format)

    @property
    def is_open(self) -> bool:
        """Whether nothing but its cells has a say in its kind."""
        return not self.kind and not self.cells.declared_labels

    @cached_property
    def words(self) -> UniqueStrings:
        """Of the cells that are stored as text."""
        return UniqueStrings.of(as_text(Cells(self.cells.size, text=self.cells.text)))

    @cached_property
    def all_words(self) -> UniqueStrings:
        """Of every cell, however it is stored."""
        is_text = self.cells.numbers is None and self.cells.dates is None
        return self.words if is_text else UniqueStrings.of(as_text(self.cells))

    @cached_property
    def filled(self) -> np.ndarray:
        return self.filled_among(self.words)

    @cached_property
    def sample(self) -> list[str]:
        """Some fifty of the filled words, from all over the column."""
        positions = np.flatnonzero(self.filled)
        return self.words.clean.take(positions[:: max(len(positions) // 50, 1)]).to_pylist()

    @cached_property
    def candidates(self) -> pa.Array:
        """The filled words, as respelled so far, and null for the others."""
        return pc.if_else(self.filled, self.words.clean, None)

    @cached_property
    def numerals(self) -> Numerals | None:
        """The candidates as numbers, or None if this is clearly no column of numbers."""
        if self.kind != "numeric" and (self.kind not in (None, "identifier") or self.cells.declared_labels):
            return None
        if self.kind != "numeric" and self.cells.numbers is None:
            if not self.filled.any():
                return None
            some = [self.words.clean[int(np.argmax(self.words.counts * self.filled))].as_py(), *self.sample]
            if not any(looks_like_number(it) or plain_amount(it) for it in some):
                return None
        return parse_numbers(self.candidates, self.context.decimal, strict=self.context.decimal_from == "user")

    @property
    def unread(self) -> np.ndarray:
        """In a column that may hold numbers, which filled words are none yet."""
        return np.zeros_like(self.filled) if self.numerals is None else self.filled & np.isnan(self.numerals.values)

    def respell(self, among: np.ndarray, plain: pa.Array, code: str, template: LiteralString) -> None:
        """Give the words `among` their `plain` spellings, where those are numbers. The note has {rows} and {labels}."""
        fits = ~np.isnan(parse_numbers(plain, self.context.decimal).values)
        if not fits.any():
            return
        changed = np.zeros_like(among)
        changed[among] = fits
        self.candidates = pc.replace_with_mask(self.candidates, pa.array(changed), plain.filter(fits))
        self.numerals = parse_numbers(self.candidates, self.context.decimal, strict=self.context.decimal_from == "user")
        counts = self.words.counts * changed
        commonest = np.argsort(-counts, kind="stable")[: min(int(changed.sum()), 2)]
        labels = self.words.clean.take(commonest).to_pylist()
        self.respellings.append((changed, Note.of(code, template, column=self.name, rows=counts.sum(), labels=labels)))

    def filled_among(self, words: UniqueStrings) -> np.ndarray:
        """Which words occur, and are no mark for missing."""
        usual = _DEFAULT_NA_VALUES if self.context.missing is None else pa.array([""])
        return ~to_mask(pc.is_in(pc.utf8_lower(words.clean), usual)) & ~self.coded(words) & (words.counts > 0)

    def coded(self, words: UniqueStrings) -> np.ndarray:
        if not self.codes:
            return np.zeros(len(words.clean), bool)
        return to_mask(pc.is_in(pc.utf8_lower(words.clean), pa.array([code.strip().lower() for code in self.codes])))

    def without_codes(self, values: np.ndarray) -> np.ndarray:
        """With -999 among the user's marks for missing, -999.0 is missing too."""
        found = np.isin(values, _code_values(self.codes, self.context.decimal)) if self.codes else np.False_
        return np.where(found, np.nan, values) if found.any() else values

    def note_stray_words(self, what: str, stray: np.ndarray) -> None:
        if stray.any():
            rows = np.flatnonzero(self.words.per_row(stray, False))
            self.note_strays(what, rows, self.words.clean.take(self.words.codes[rows[:5]]).to_pylist())

    def note_strays(self, what: str, rows: np.ndarray, first_words: list[str]) -> None:
        if not len(rows):
            return
        lines = self.context.lines[rows[:5]]
        first = zip(first_words, lines, strict=True)
        places = [phrase("{label} in row {lines}", label=word[:40], lines=line) for word, line in first]
        places += [phrase("{more:,} more", more=len(rows) - 5)] * (len(rows) > 5)
        self.note(
            "stray_values",
            "{column} is read as {what}, so {cells:other cell} {cells:is|are} treated as blank: {places}.",
            what=phrase("dates" if what == "dates" else "numbers"),
            cells=len(rows),
            places=places,
        )


@lru_cache(maxsize=64)
def _code_values(codes: tuple[str, ...], decimal: str) -> np.ndarray:
    return parse_numbers(pa.array([code.strip() for code in codes], pa.string()), decimal).values
