"""A typed table: what every file and every pandas frame becomes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.errors import Note
from engine.expressions.labels import number_label
from engine.tables.recipe import NO_RECIPE, Recipe


@dataclass(frozen=True)
class Detected:
    """How a file was read. A part that its format lacks is None."""

    format: str = "frame"
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()

    def label(self, file_name: str) -> str:
        """The file's name for a reader, with the sheet that was read if there was a choice."""
        return f"{file_name}, sheet '{self.sheet}'" if len(self.sheets) > 1 and self.sheet else file_name


@dataclass(frozen=True)
class ColumnFormat:
    """How a column was written and read, beyond its kind."""

    declared: bool = False  # the user set its kind
    percent: bool = False  # it was written with %, and is held as fractions
    day_first: bool | None = None  # None unless its dates were written as 31/12/2024 or 12/31/2024
    last_year: int | None = None  # years of two digits lie in the hundred that end with this one
    minutes_first: bool = False  # a duration of 4:20 is 4 minutes, and not 4 hours
    spelled_durations: bool = False  # it was written as 1h 30m, and is held as seconds
    unit: str = ""  # the one unit or currency that its numbers were written with
    parts: tuple[str, ...] = ()  # of a cell such as 120/80; each has a column of its own, named by `answer_column`
    tick_box: bool = False  # a blank in the file means "not ticked"
    answers: tuple[str, ...] = ()  # each has a tick box of its own, named by `answer_column`
    separator: str = ""  # between the answers in a cell
    missing_codes: tuple[str, ...] = ()  # made blank at the user's word
    small_levels: bool = False  # it has so many small levels that they may be names, so it is no feature unasked
    row_weights: bool = False  # it holds the weights that the file gives its rows, so it is no feature unasked
    suspected_codes: tuple[str, ...] = ()  # those that its `missing_code` note names

    def made_from(self, column: str) -> list[str]:
        """The columns that the reader makes from this one."""
        return [answer_column(column, it) for it in (*self.answers, *self.parts)]


DEFAULT_FORMAT = ColumnFormat()


class Scale(NamedTuple):
    """The size of a column's values other than 0: the first decile, the median and the last decile, rounded."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Scale | None":
        some = values[:: len(values) // 5000 + 1]
        some = np.sort(some[np.isfinite(some) & (some != 0)])
        if not len(some):
            return None
        return cls(*(float(f"{some[round(share * (len(some) - 1))]:.4g}") for share in (0.1, 0.5, 0.9)))


@dataclass(frozen=True, eq=False)
class TableSchema:
    """How the training table was read. It settles what a second table, with fewer rows to go by, leaves open."""

    kinds: Mapping[str, str]
    formats: Mapping[str, ColumnFormat]
    decimal: str | None
    scales: Mapping[str, Scale] = field(default_factory=dict)  # of the numbers, and of the dates as days since 1970
    encoding: str | None = None
    checks_units: bool = False  # a column whose unit has plainly changed is refused


@dataclass(frozen=True, eq=False)
class Table:
    """Columns with unique names, each of one kind.

    numeric      float64, blank as NaN; may hold infinities
    categorical  pandas Categorical of strings, every category in use
    date         datetime64
    text         strings
    identifier   strings or float64
    """

    frame: pd.DataFrame  # with a RangeIndex
    kinds: Mapping[str, str]
    lines: np.ndarray  # where each row stands in its file, counted from 1
    notes: tuple[Note, ...] = ()
    detected: Detected = Detected()
    # How the file wrote the values of number columns that have few of them, where number_label would differ.
    spellings: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    formats: Mapping[str, ColumnFormat] = field(default_factory=dict)  # of the columns that are not plain
    decimal: str | None = None  # the decimal mark, if its numbers showed one or the user set it
    recipe: Recipe = NO_RECIPE  # which made its last columns, and the conditions
    # Whether each row meets each condition: 1, 0, or NaN where a blank leaves that open.
    conditions: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def kept(self) -> np.ndarray:
        """The rows that meet every condition. The others stay in the table, since a survey's variance needs them."""
        return reduce(np.logical_and, (met == 1 for met in self.conditions.values()), np.ones(len(self), bool))

    def take(self, rows: slice | np.ndarray) -> "Table":
        frame, met = self.frame.iloc[rows], {text: met[rows] for text, met in self.conditions.items()}
        return replace(self, frame=frame.reset_index(drop=True), lines=self.lines[rows], conditions=met)

    @cached_property
    def floats(self) -> dict[str, np.ndarray]:
        """The float columns by name, as views. In a wide table, asking the frame for each is most of any work."""
        return {name: values.to_numpy() for name, values in self.frame.items() if values.dtype.kind == "f"}

    @property
    def schema(self) -> TableSchema:
        read = {name: kind for name, kind in self.kinds.items() if name not in self.recipe.derived}
        return TableSchema(read, self.formats, self.decimal, self.scales(read), self.detected.encoding)

    def scales(self, columns: Iterable[str]) -> dict[str, Scale]:
        found = {}
        for name in columns:
            if self.kinds[name] == "numeric" and name in self.floats:
                found[name] = Scale.of(self.floats[name])
            elif self.kinds[name] == "date":
                found[name] = Scale.of(days_since_1970(self.frame[name].dt.tz_localize(None).to_numpy()))
        return {name: scale for name, scale in found.items() if scale}

    def format(self, column: str) -> ColumnFormat:
        return self.formats.get(column, DEFAULT_FORMAT)

    def labels(self, column: str) -> pd.Categorical:
        """Any column as labels, spelled as the user wrote them."""
        values = self.frame[column]
        if isinstance(values.dtype, pd.CategoricalDtype):
            return values.array
        codes, distinct = pd.factorize(values, sort=True)
        if values.dtype.kind == "f":
            written = self.spellings.get(column, {})
            names = [written.get(value) or number_label(value) for value in distinct.tolist()]
        else:
            names = distinct.astype(str)
        return pd.Categorical.from_codes(codes, names)


def days_since_1970(dates: np.ndarray) -> np.ndarray:
    return (dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def answer_column(question: str, answer: str) -> str:
    return f"{question}: {answer}"
