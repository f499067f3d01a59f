"""Excel and OpenDocument workbooks."""

import os
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import BinaryIO

import numpy as np

from engine import limits
from engine.errors import FourfoldError, Note, quoted, setting, unknown
from engine.settings import Settings
from engine.tables.columns.cells import Cells, from_objects
from engine.tables.files.isolation import ParserFailed, messages, run_script
from engine.tables.files.layout import HEAD_ROWS, find_layout
from engine.tables.files.profiles import Row
from engine.tables.source import RowBlock, TableSource
from engine.tables.table import Detected

_USE_CSV = (
    f"Save the sheet as CSV, from which a sample {setting('sample')} or fewer columns {setting('columns')} can be read."
)
_MEMORY_A_BYTE = 2  # of unpacked workbook, as calamine reads it
_MOST_PACKING = 100  # sheets of real data unpack to between 5 and 50 times their size
_ANY_PACKING_BYTES = 100 * 2**20
_SMALL_SHEET_MEMORY = 400 * 2**20  # the interpreter, and a rectangle of ten million cells


def open_workbook(file: BinaryIO, kind: str, options: Settings, output: BinaryIO) -> TableSource:
    """`output` is an empty file, which holds the sheet's rows for as long as the source is used."""
    size = unpacked = file.seek(0, os.SEEK_END)
    if kind != "xls":
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".bin")))
    if unpacked > limits.MAX_FILE_BYTES:
        raise FourfoldError(
            f"The workbook unpacks to {unpacked / 2**20:,.0f} MB and Fourfold reads at most "
            f"{limits.MAX_FILE_BYTES / 2**20:,.0f} MB. {_USE_CSV}"
        )
    if unpacked > max(_ANY_PACKING_BYTES, _MOST_PACKING * size):
        raise FourfoldError(
            f"The workbook unpacks from {size / 2**20:,.1f} MB to {unpacked / 2**20:,.0f} MB, "
            f"so nearly all of it is one thing repeated. {_USE_CSV}"
        )
    limits.check_memory(_MEMORY_A_BYTE * unpacked, "Opening this workbook", _USE_CSV)
    _run_calamine(file, kind, options.sheet, unpacked, output)
    about, _ = next(messages(output))
    if about.get("locked"):
        raise FourfoldError("The workbook is protected by a password. Save a copy without one.")
    sheet, sheets = about["sheet"], tuple(about["sheets"])
    if sheet is None and options.sheet is not None:
        raise unknown("sheet", options.sheet, sheets)

    head = list(islice((row for batch, _ in _batches(output) for row in batch), HEAD_ROWS + (options.header_row or 0)))
    if not head and options.sheet is not None:
        raise FourfoldError(f"The sheet '{sheet}' is empty. Choose another sheet {setting('sheet')}: {quoted(sheets)}.")
    layout = find_layout(head, options.header_row)

    notes = list(layout.notes)
    if about["others"]:
        message = "The sheet {sheet} is read. The workbook also has {others}; to use another, choose the sheet"
        notes.insert(0, Note.of("sheet", message + " {setting:sheet}.", sheet=sheet, others=about["others"]))
    if merged := [line for line in about["merged_rows"] if line >= layout.first_row]:
        message = "Cells merged over several rows, as in row {line}, give their value to each of those rows."
        notes.append(Note.of("merged_cells", message, line=merged[0]))

    def blocks(positions: Sequence[int]) -> Iterator[RowBlock[Cells]]:
        for batch, progress in _batches(output):
            problems: dict[str, list[int]] = {}
            rows = layout.data_rows(batch, problems, last=progress == 1)
            columns = [from_objects([cells[j] for _, cells in rows]) for j in positions]
            yield RowBlock(columns, np.array([line for line, _ in rows], np.int64), progress, problems)

    @cache
    def percent_cells() -> set[tuple[int, float]]:
        return _percent_cells(file, sheet) if kind == "xlsx" else set()

    def shows_percent(lines: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.array([cell in percent_cells() for cell in zip(lines.tolist(), values.tolist(), strict=True)])

    detected = Detected(kind, header_row=layout.header_row, sheet=sheet, sheets=sheets)
    return TableSource(layout.names, blocks, detected, notes, shows_percent=shows_percent)


def _percent_cells(file: BinaryIO, sheet: str) -> set[tuple[int, float]]:
    """The row and the value of each cell that is formatted as a percentage. calamine gives no formats."""
    try:
        with zipfile.ZipFile(file) as archive:
            if not re.search(rb'numFmtId="(?:9|10)"|%', archive.read("xl/styles.xml")):
                return set()
        import openpyxl

        with warnings.catch_warnings(action="ignore"):  # of the features that it would drop on saving
            rows = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)[sheet]
            rows.reset_dimensions()
            numbers = (cell for row in rows.iter_rows() for cell in row if isinstance(cell.value, int | float))
            return {(cell.row, cell.value) for cell in numbers if "%" in re.sub(r'".*?"|\\.', "", cell.number_format)}
    except MemoryError:
        raise
    except Exception:  # it refuses the styles of some programs' workbooks, whose values are sound
        return set()


def _run_calamine(file: BinaryIO, kind: str, sheet: str | None, unpacked: int, output: BinaryIO) -> None:
    # Well above what a full sheet of this size takes, and far below what a stray cell in a far corner would.
    cap = _SMALL_SHEET_MEMORY + min(20 * unpacked, limits.memory_budget())
    try:
        run_script("sheet_process.py", file, kind, (sheet, cap), output, cap)
    except MemoryError:
        raise FourfoldError(
            "A sheet of this workbook spans too many cells to open, most likely because of a stray value far below "
            "or to the right of the table (Ctrl+End finds it). Delete that value, choose another sheet "
            f"{setting('sheet')}, or copy the table to a new workbook or a CSV file.",
            code="sheet_too_large",
        ) from None
    except ParserFailed as error:
        raise FourfoldError(
            "The workbook cannot be opened. It may be damaged, protected by a password, or filled out to the edge "
            "of a sheet. Open it and copy the table to a new workbook or a CSV file."
        ) from error


def _batches(output: BinaryIO) -> Iterator[tuple[list[Row], float]]:
    """The rows in batches, each with the share read so far. The last is long enough to hold any footer."""
    held: list[Row] = []
    before = 0.0
    for batch, progress in islice(messages(output), 1, None):
        if held and progress < 1:
            yield held, before
            held = []
        held, before = held + batch, progress
    yield held, 1.0
