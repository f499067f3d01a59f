"""Excel and OpenDocument workbooks."""

import io
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from engine import limits
from engine.errors import FourfoldError, Note, quoted, unknown
from engine.settings import ReadOptions
from engine.tables.columns.cells import from_objects
from engine.tables.files.layout import HEAD_ROWS, Row, find_layout
from engine.tables.source import Block, Source
from engine.tables.table import Detected

_WAY_ON = "Save the sheet as CSV, from which a sample (--sample) or fewer columns (--columns) can be read."
_MEMORY_A_BYTE = 2  # of unpacked workbook, as calamine reads it
_SMALL_SHEET_MEMORY = 400 * 2**20  # the interpreter, and a rectangle of ten million cells
_LOCKED = "The workbook is protected by a password. Save a copy without one."


def open_workbook(data: bytes, kind: str, unpacked: int, options: ReadOptions) -> Source:
    """`unpacked` is the size of the workbook's parts once they are unzipped."""
    if unpacked > limits.MAX_FILE_BYTES:
        raise FourfoldError(
            f"The workbook unpacks to {unpacked / 2**20:,.0f} MB and Fourfold reads at most "
            f"{limits.MAX_FILE_BYTES / 2**20:,.0f} MB. {_WAY_ON}"
        )
    limits.check_memory(_MEMORY_A_BYTE * unpacked, "Opening this workbook", _WAY_ON)
    output = _run_calamine(data, options.sheet, unpacked)
    about = pickle.loads(output)
    if about.get("locked"):
        raise FourfoldError(_LOCKED)
    sheet, sheets = about["sheet"], tuple(about["sheets"])
    if sheet is None and options.sheet is not None:
        raise unknown("sheet", options.sheet, sheets)

    head: list[Row] = []
    for batch, _ in _batches(output):
        head += batch
        if len(head) >= HEAD_ROWS + (options.header_row or 0):
            break
    if not head and options.sheet is not None:
        raise FourfoldError(f"The sheet '{sheet}' is empty. Choose another sheet (--sheet): {quoted(sheets)}.")
    layout = find_layout(head[: HEAD_ROWS + (options.header_row or 0)], options.header_row)

    notes = list(layout.notes)
    if about["others"]:
        message = f"The sheet '{sheet}' is read. The workbook also has {quoted(about['others'])}"
        notes.insert(0, Note("sheet", f"{message}; to use another, choose the sheet (--sheet)."))
    if merged := [line for line in about["merged_rows"] if line >= layout.first_row]:
        message = f"Cells merged over several rows, as in row {merged[0]}, give their value to each of those rows."
        notes.append(Note("merged_cells", message))

    def blocks(positions: Sequence[int]) -> Iterator[Block]:
        for batch, progress in _batches(output):
            remarks: dict[str, list[int]] = {}
            rows = layout.tidy(batch, remarks, last=progress == 1)
            columns = [from_objects([cells[j] for _, cells in rows]) for j in positions]
            yield Block(columns, np.array([line for line, _ in rows], np.int64), progress, remarks)

    return Source(layout.names, blocks, Detected(kind, header_row=layout.header_row, sheet=sheet, sheets=sheets), notes)


def _run_calamine(data: bytes, sheet: str | None, unpacked: int) -> bytes:
    # Well above what a full sheet of this size takes, and far below what a stray cell in a far corner would.
    cap = _SMALL_SHEET_MEMORY + min(20 * unpacked, limits.memory_budget())
    command = [sys.executable, "-P", str(Path(__file__).with_name("sheet_process.py"))]
    try:
        done = subprocess.run(
            command, input=pickle.dumps((data, sheet, cap)), capture_output=True, timeout=60 + unpacked / 2**20
        )
    except subprocess.TimeoutExpired:
        raise FourfoldError(f"The workbook takes too long to open. {_WAY_ON}") from None
    if not done.returncode:
        return done.stdout
    if any(sign in done.stderr for sign in (b"memory allocation", b"MemoryError", b"capacity overflow", b"exceed")):
        raise FourfoldError(
            "A sheet of this workbook spans too many cells to open, most likely because of a stray value far below "
            "or to the right of the table (Ctrl+End finds it). Delete that value, choose another sheet (--sheet), "
            "or copy the table to a new workbook or a CSV file."
        )
    raise FourfoldError("The workbook is damaged or is not a spreadsheet. Open it and save it again as xlsx or CSV.")


def _batches(output: bytes) -> Iterator[tuple[list[Row], float]]:
    """The rows in batches, each with the share read so far. The last is long enough to hold any footer."""
    stream = io.BytesIO(output)
    pickle.load(stream)
    held: list[Any] = []
    while (start := stream.tell()) < len(output):
        batch = pickle.load(stream)
        if held and stream.tell() < len(output):
            yield held, start / len(output)
            held = []
        held += batch
    yield held, 1.0
