"""CSV for downloads: a spreadsheet opens it with the right characters, and runs nothing in it."""

import codecs
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine import limits
from engine.tables.columns.cells import EXACT_INTEGERS, cell_text, to_mask, transposed
from engine.tables.columns.wide import WIDE

_CELLS_AT_ONCE = 200_000
# Spreadsheets skip leading spaces before they look for a formula.
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@])"
_FIRST_BYTES = np.isin(np.arange(256), list(b"=+-@ \t\r\n\f"))
# A sign before an amount, as in -1,50 or -$3 or +12%, starts no formula, and nor does a dash alone.
_AMOUNT = r"^ *(?:[+-] ?\p{Sc}? ?[\d.,' \x{a0}]*\d\.?(?:[eE][+-]?\d+)?[ \x{a0}]?[%\p{Sc}]?|-+|\+) *$"
# Semicolons and tabs too: where they are the local separator, a formula could start after one.
_NEED_QUOTES = '",;\t\r\n'
# A cell as it stands in a file, which needs nothing done: blank, a number, plain text, or text in quotes.
_SAFE_CELL = r"""(?:|[+-]\d*\.?\d+(?:[eE][+-]?\d+)?|[^=+\-@\s",;][^",;\t\r]*|"(?:[^=+\-@\s"](?:[^"]|"")*)?")"""


def to_csv_bytes(frame: pd.DataFrame) -> bytes:
    """The frame, without its index, as UTF-8 CSV with a byte-order mark."""
    return join_chunks(csv_chunks(frame), -(-len(frame) // _rows_at_once(frame)))


def join_chunks(pieces: Iterable[bytes], count: int) -> bytes:
    """A header and then `count` pieces of about one size."""
    whole, allowed = io.BytesIO(), 0.0  # where bytes.join would hold everything twice
    for done, piece in enumerate(pieces):
        whole.write(piece)
        if done and (expected := whole.tell() * count / done) > 1.1 * allowed:
            allowed = expected
            limits.check_memory(1.15 * expected + 3 * len(piece), "This download", "Use the command line for it.")
    return whole.getvalue()


def csv_header(names: Sequence[str]) -> bytes:
    return codecs.BOM_UTF8 + (",".join(_escaped(pa.array(names, pa.string())).to_pylist()) + "\n").encode()


def csv_lines(columns: Sequence[pa.Array]) -> pa.Array:
    """Each row's cells as CSV, without a line end."""
    if len(columns) <= WIDE:
        return pc.binary_join_element_wise(*map(_csv_cells, columns), ",", null_handling="replace")
    # A call for each column would cost more than its cells.
    text = [values if values.type == pa.string() else as_strings(values) for values in columns]
    flat = transposed(_escaped(pa.concat_arrays(text)), len(text[0])).fill_null("")
    return pc.binary_join(pa.ListArray.from_arrays(np.arange(0, len(flat) + 1, len(text), dtype=np.int32), flat), ",")


def clean_csv_lines(data: bytearray, width: int) -> pa.Array | None:
    """The lines of comma-separated text, if each has `width` cells and none of those needs escaping."""
    if width > WIDE:
        return None
    lines = pc.split_pattern(pa.array([data], pa.binary()), "\n").values[:-1]
    if not pc.all(pc.match_substring_regex(lines, rf"^{_SAFE_CELL}(?:,{_SAFE_CELL}){{{width - 1}}}\r?$")).as_py():
        return None
    return pc.ascii_rtrim(lines.view(pa.string()), "\r") if b"\r" in data else lines.view(pa.string())


def csv_rows(*parts: pa.Array) -> bytes:
    """Sets of lines side by side. A lone blank cell is quoted, because readers skip an empty line."""
    last = parts[-1] if len(parts) > 1 else pc.if_else(pc.equal(parts[0], ""), '""', parts[0])
    return _text_bytes(pc.binary_join_element_wise(*parts[:-1], pc.binary_join_element_wise(last, "", "\n"), ","))


def _rows_at_once(frame: pd.DataFrame) -> int:
    return max(_CELLS_AT_ONCE // max(frame.shape[1], 1), 200)


def csv_chunks(frame: pd.DataFrame) -> Iterator[bytes]:
    """What `to_csv_bytes` gives, a block of rows at a time."""
    if not frame.shape[1]:
        return iter([codecs.BOM_UTF8])
    step = _rows_at_once(frame)
    parts = (frame.iloc[start : start + step] for start in range(0, len(frame), step))
    rows = (csv_rows(frame_lines(part)) for part in parts)
    return chain([csv_header([str(name) for name in frame.columns])], rows)


def frame_lines(frame: pd.DataFrame) -> pa.Array:
    return csv_lines([_as_arrow(values) for _, values in frame.items()])


def _as_arrow(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = values.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(
            pa.array(codes, mask=codes < 0), _as_arrow(values.cat.categories.to_series())
        )
    cells = pa.array(values if values.dtype.kind in "iuf" else values.astype("str"), from_pandas=True)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def as_strings(values: pa.Array) -> pa.Array:
    """Stored values as a person would write them: whole numbers in full, and no time of day where there is none."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return as_strings(values.dictionary).take(values.indices)
    if pa.types.is_float64(kind) and (pc.max(pc.abs(values)).as_py() or 0) >= 1e10:
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), float(EXACT_INTEGERS)))
        return pc.coalesce(pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.string()), values.cast(pa.string()))
    if pa.types.is_timestamp(kind) and kind.tz is None:
        return pc.replace_substring_regex(values.cast(pa.string()), r"(?: 00:00:00)?(?:\.0+)?$", "")
    try:
        return values.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, and bytes that are no text
        return pa.array([None if value is None else cell_text(value) for value in values.to_pylist()], pa.string())


def _csv_cells(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        return _csv_cells(values.dictionary).take(values.indices)
    is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
    return as_strings(values) if is_number else _escaped(as_strings(values))


def _escaped(cells: pa.Array) -> pa.Array:
    """Patterns are slow, so the column's bytes first show whether any cell can need them."""
    if not (data := _text_bytes(cells)):
        return cells
    offsets = _offsets(cells)
    doubtful = _FIRST_BYTES[np.frombuffer(data, np.uint8).take(offsets[:-1] - offsets[0], mode="clip")]
    doubtful &= offsets[1:] > offsets[:-1]
    if doubtful.any() and not _are_numbers(suspects := cells.filter(doubtful)):
        formula = pc.and_not(pc.match_substring_regex(suspects, _FORMULA), pc.match_substring_regex(suspects, _AMOUNT))
        marked = pc.if_else(to_mask(formula), pc.binary_join_element_wise("'", suspects, ""), suspects)
        cells = pc.replace_with_mask(cells, doubtful, marked)
    if not any(character in data for character in _NEED_QUOTES.encode()):
        return cells
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, f"[{_NEED_QUOTES}]"), in_quotes, cells)


def _are_numbers(cells: pa.Array) -> bool:
    try:
        cells[:20].cast(pa.float64())  # a cast that fails is slow, so fail on a few
        return pc.all(pc.is_finite(cells.cast(pa.float64()))).as_py()
    except pa.ArrowInvalid:
        return False


def _offsets(cells: pa.Array) -> np.ndarray:
    return np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)


def _text_bytes(cells: pa.Array) -> bytes:
    """All the cells' bytes, end to end."""
    data = cells.buffers()[2]
    return data[_offsets(cells)[0] : _offsets(cells)[-1]].to_pybytes() if data and len(cells) else b""
