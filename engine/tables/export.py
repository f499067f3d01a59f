"""CSV for downloads: a spreadsheet opens it with the right characters, and runs nothing in it."""

import codecs
import os
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import FourfoldError

_CELLS_AT_ONCE = 500_000
# Spreadsheets skip leading spaces before they look for a formula.
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@])"
_NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
# Semicolons and tabs too: where they are the local separator, a formula could start after one.
_NEEDS_QUOTES = r'[",;\t\r\n]'


def to_csv_bytes(frame: pd.DataFrame) -> bytes:
    """The frame, without its index, as UTF-8 CSV with a byte-order mark."""
    return b"".join(_pieces(frame))


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write what `to_csv_bytes` gives to a file, a block of rows at a time."""
    try:
        with open(path, "wb") as file:
            file.writelines(_pieces(frame))
    except OSError as error:
        raise FourfoldError(
            f"'{os.fspath(path)}' cannot be written: {error.strerror or error}. "
            "Name a file in a folder that exists and that you may write to."
        ) from error


def _pieces(frame: pd.DataFrame) -> Iterator[bytes]:
    yield codecs.BOM_UTF8
    width = frame.shape[1]
    if not width:
        return
    yield (",".join(_cells(pd.Series([str(name) for name in frame.columns])).to_pylist()) + "\n").encode()
    step = max(_CELLS_AT_ONCE // width, 1)
    for start in range(0, len(frame), step):
        columns = [_cells(values) for _, values in frame.iloc[start : start + step].items()]
        # A lone blank cell is quoted, or its row would be an empty line, which readers skip.
        blank = '""' if width == 1 else ""
        lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace", null_replacement=blank)
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer().to_pybytes()
        yield b"\n"


def _cells(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = values.cat.codes.to_numpy()
        return _cells(values.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    is_number = values.dtype.kind in "iuf"
    cells = pa.array(values if is_number else values.astype("str"), from_pandas=True)
    cells = (cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells).cast(pa.string())
    if is_number:
        return cells
    formula = pc.and_not(pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER))
    cells = pc.if_else(formula, pc.binary_join_element_wise("'", cells, ""), cells)
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, _NEEDS_QUOTES), in_quotes, cells)
