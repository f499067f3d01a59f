"""A column's cells as its source stored them, before the column has a kind."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import FourfoldError
from engine.expressions.labels import number_label
from engine.limits import MAX_CELL_CHARACTERS

TEXT = pa.dictionary(pa.int32(), pa.string())
EXACT_INTEGERS = 2**53  # float64 holds every whole number below this
# Terminal colour codes, control characters, soft hyphens, zero-width spaces and direction marks.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


class CellTooLongError(FourfoldError):
    def __init__(self, line: int | None) -> None:
        self.line = line  # None for a column's name

    @property
    def text(self) -> str:
        return (
            f"{'A column name' if self.line is None else f'A cell in row {self.line}'} has more than "
            f"{MAX_CELL_CHARACTERS:,} characters, which is the most that Fourfold reads. "
            "Shorten it, or save the table without that column."
        )


@dataclass(frozen=True, eq=False)
class Cells:
    """Each cell is a number, a piece of text or blank. A column stored as dates holds nothing else."""

    size: int
    numbers: np.ndarray | None = None  # float64, NaN where the cell is not stored as a number
    text: pa.ChunkedArray | None = None  # of type TEXT, null where the cell is not stored as text
    dates: np.ndarray | None = None
    declared_labels: bool = False  # the source itself says that these are categories
    value_labels: Mapping[float, str] = field(default_factory=dict)  # as SPSS and Stata name their codes
    durations: bool = False  # the numbers are seconds, stored as a time

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self.numbers, self.text, self.dates) if part is not None)

    def take(self, rows: np.ndarray) -> "Cells":
        return replace(
            self,
            size=len(rows),
            numbers=None if self.numbers is None else self.numbers[rows],
            text=None if self.text is None else _encoded(self.text.take(rows).cast(pa.string())),
            dates=None if self.dates is None else self.dates[rows],
        )

    def check_lengths(self, lines: np.ndarray) -> None:
        if self.text is not None and self.text.nbytes > MAX_CELL_CHARACTERS:
            lengths = (pc.utf8_length(chunk.dictionary).take(chunk.indices) for chunk in self.text.chunks)
            if (row := pc.index(pc.greater(pa.chunked_array(lengths), MAX_CELL_CHARACTERS), True).as_py()) >= 0:
                raise CellTooLongError(int(lines[row]))

    def first_strings(self, most: int) -> list[str]:
        """Up to `most` different pieces of text, from the top of the column."""
        found: list[str] = []
        for chunk in self.text.chunks if self.text is not None else ():
            found += chunk.dictionary[: most - len(found)].to_pylist()
            if len(found) == most:
                break
        return found


@dataclass(frozen=True, eq=False)
class UniqueStrings:
    """The text of a column, each different piece once, so that work grows with the levels and not the rows."""

    codes: np.ndarray  # for each row, a position in `written`, or -1
    written: pa.Array
    clean: pa.Array  # without padding and invisible characters
    counts: np.ndarray

    @classmethod
    def of(cls, text: pa.ChunkedArray) -> "UniqueStrings":
        whole = text.chunk(0) if text.num_chunks == 1 else text.unify_dictionaries().combine_chunks()
        codes = (whole.indices.fill_null(-1) if whole.null_count else whole.indices).to_numpy()
        written = whole.dictionary
        unusual = pc.invert(pc.ascii_is_printable(written))
        tidied = pa.array([clean_text(word) for word in written.filter(unusual).to_pylist()], pa.string())
        clean = pc.utf8_trim_whitespace(pc.replace_with_mask(written, unusual, tidied) if len(tidied) else written)
        return cls(codes, written, clean, _counts(codes, len(written)))

    def per_row(self, values: np.ndarray, blank: object) -> np.ndarray:
        """One value for each word, as one for each row."""
        return np.append(values, np.array([blank], values.dtype)).take(self.codes)


def _counts(codes: np.ndarray, levels: int) -> np.ndarray:
    if levels <= 8:  # several times as fast as bincount for a class column
        return np.array([np.count_nonzero(codes == code) for code in range(levels)], dtype=int)
    return np.bincount(codes + 1, minlength=levels + 1)[1:]


def clean_text(text: str) -> str:
    """Text as a reader sees it: accents composed, nothing invisible, no padding."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\xa0", " ").strip()


def clean_name(written: str) -> str:
    """A column's name on one line, without padding."""
    if written.isascii() and written.isprintable():
        return written.strip()
    return re.sub(r"\s*[\r\n\t]\s*", " ", clean_text(written))


def to_mask(mask: pa.Array) -> np.ndarray:
    """An Arrow mask as a NumPy one, with null as false."""
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def transposed(cells: pa.Array, width: int) -> pa.Array:
    """Cells that come in runs of `width`, with the first of every run first."""
    return cells.take(np.arange(len(cells), dtype=np.int32).reshape(-1, width).T.ravel())


def cell_text(value: object) -> str:
    """Any stored value as the text that a person would type for it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return number_label(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, timedelta):
        return _clock_text(value.total_seconds())
    return value.isoformat() if isinstance(value, date) else str(value)


def _clock_text(seconds: float) -> str:
    minutes, rest = divmod(round(abs(seconds), 6), 60)
    return f"{'-' * (seconds < 0)}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:09.6f}".rstrip("0").rstrip(".")


def as_written(cells: Cells) -> pa.Array:
    """The cells in the Arrow type that a download writes most like the source showed them."""
    if cells.numbers is not None and cells.text is None and not cells.value_labels and not cells.durations:
        return pa.array(cells.numbers, from_pandas=True)
    return as_text(cells).cast(pa.string()).combine_chunks()


def as_text(cells: Cells) -> pa.ChunkedArray:
    """Every cell as text, whichever way it was stored."""
    if cells.numbers is None and cells.dates is None:
        return _encoded(pa.nulls(cells.size, pa.string())) if cells.text is None else cells.text
    if cells.numbers is None:
        codes, moments = pd.factorize(pd.Series(cells.dates))
        names = list(moments.astype(str))
    else:
        codes, distinct = pd.factorize(cells.numbers)
        label = _clock_text if cells.durations else number_label
        names = [cells.value_labels.get(value) or label(value) for value in distinct.tolist()]
    written = pa.array(names, pa.string()).take(pa.array(codes, mask=codes < 0))
    return _encoded(written if cells.text is None else pc.coalesce(cells.text.cast(pa.string()), written))


def from_arrow(values: pa.Array | pa.ChunkedArray) -> Cells:
    size, kind = len(values), values.type
    if pa.types.is_dictionary(kind):
        cells = from_arrow(values.cast(kind.value_type))
        return Cells(size, text=as_text(cells), declared_labels=True)
    if pa.types.is_null(kind):
        return Cells(size)
    if pa.types.is_boolean(kind):
        codes = (values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values).cast(pa.int32())
        return Cells(size, text=pa.chunked_array([pa.DictionaryArray.from_arrays(codes, ["False", "True"])]))
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return Cells(size, text=_encoded(values))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return Cells(size, dates=values.cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False))
    if pa.types.is_duration(kind):
        return Cells(size, values.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"), durations=True)
    if pa.types.is_floating(kind):
        return Cells(size, values.cast(pa.float64()).to_numpy(zero_copy_only=False))
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        try:
            whole = values.cast(pa.float64()) if pa.types.is_integer(kind) else None
        except pa.ArrowInvalid:  # long account numbers would run together as floats
            whole = None
        return from_arrow(values.cast(pa.string()) if whole is None else whole)
    return from_objects(values.to_pylist())


def from_objects(values: Sequence[object]) -> Cells:
    """Python values of any mixture of types. None and "" are blank."""
    size, types = len(values), set(map(type, values))
    if types == {float}:
        return Cells(size, np.array(values, dtype=float))
    if types & {time, timedelta}:
        return replace(from_objects([_seconds(value) for value in values]), durations=True)
    numbers, text = None, values
    if types != {str}:
        numeric = {kind for kind in types if issubclass(kind, Real | Decimal) and kind is not bool}
        stored = [type(value) in numeric and not _is_long_integer(value) for value in values]
        if any(stored):
            numbers = np.array([v if number else np.nan for v, number in zip(values, stored, strict=True)], dtype=float)
        text = [None if number or v is None else cell_text(v) for v, number in zip(values, stored, strict=True)]
    if not any(text):
        return Cells(size, numbers)
    try:
        return Cells(size, numbers, _encoded(pa.array(text, pa.string())))
    except UnicodeEncodeError:  # half of a surrogate pair, which UTF-8 cannot hold
        whole = [None if piece is None else str(piece).encode(errors="replace").decode() for piece in text]
        return Cells(size, numbers, _encoded(pa.array(whole, pa.string())))


def _seconds(value: object) -> object:
    """A spreadsheet gives a duration under a day as a time of day, unless its format is [h]:mm."""
    if isinstance(value, time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    return value.total_seconds() if isinstance(value, timedelta) else value


def _is_long_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and abs(int(value)) >= EXACT_INTEGERS


def _encoded(text: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    encoded = pc.dictionary_encode(text if text.type == pa.large_string() else text.cast(pa.string())).cast(TEXT)
    return encoded if isinstance(encoded, pa.ChunkedArray) else pa.chunked_array([encoded], TEXT)
