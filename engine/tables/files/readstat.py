"""The files of SPSS, Stata and SAS."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np

from engine import limits
from engine.errors import counted, setting
from engine.tables.columns.cells import Cells, from_objects
from engine.tables.files.isolation import messages, run_script
from engine.tables.source import RowBlock, TableSource
from engine.tables.table import Detected

_PARSER_MEMORY = 150 * 2**20  # its interpreter, and one block as Python's objects
_SECOND, _DAY = 10**6, 86_400 * 10**6  # in microseconds
# For each program: the moment that its dates count from, and what 1 stands for under each display format.
_SAS_DATES = (
    r"DATE|DAY|DDMMYY|MMDDYY|YYMMDD|[EB]8601DA|IS8601DA|JULIAN|MMYY|MONYY|YYMM|YYMON|YYQ|YEAR|WEEKDAT|WORDDAT|NLDATE"
)
_SAS = ("1960-01-01", {r"DATETIME|DATEAMPM|DT|[EB]8601D[TNZ]|IS8601D[TNZ]|MDYAMPM|NLDATM": _SECOND, _SAS_DATES: _DAY})
_CALENDARS = {
    "spss": ("1582-10-14", {r"[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR": _SECOND}),
    "stata": ("1960-01-01", {r"%-?t?D": _DAY, r"%-?tC": _SECOND // 1000}),
    "xpt": _SAS,
    "sas7bdat": _SAS,
}
_DURATION = re.compile(r"[DM]?TIME|HHMM|MMSS|HOUR|TOD|[EB]8601TM", re.I).match


def open_readstat(file: BinaryIO, kind: str) -> TableSource:
    """Values that the file declares missing are blank, and its value labels name the classes."""

    def answers(wanted: list[str] | None) -> Iterator[tuple[Any, float]]:
        with TemporaryFile() as output:
            run_script("readstat_process.py", file, kind, wanted, output, _PARSER_MEMORY + limits.memory_budget())
            yield from messages(output)

    [(about, _)] = answers(None)

    def cells(name: str, values: list[object]) -> Cells:
        return _with_format(_labelled(values, about["value_labels"].get(name, {})), kind, about["formats"].get(name))

    def blocks(positions: Sequence[int]) -> Iterator[RowBlock[Cells]]:
        wanted, start = [about["names"][j] for j in positions], 0
        size = about["rows"] * len(wanted)
        work = f"Unpacking {counted(len(wanted), 'column')} of this file"
        limits.check_memory(
            8 * size + min(75 * size, _PARSER_MEMORY), work, f"Read fewer columns {setting('columns')}."
        )
        for columns, progress in answers(wanted):
            lines = np.arange(start, start + len(columns[0])) + 1
            start += len(lines)
            yield RowBlock(list(map(cells, wanted, columns)), lines, progress)

    return TableSource(about["names"], blocks, Detected(kind))


def _labelled(values: list[object], labels: dict[Any, str]) -> Cells:
    if all(isinstance(code, str) for code in labels):
        return from_objects([labels.get(value, value) for value in values] if labels else values)
    # Stata also labels its missing values, .a to .z, which are blank here.
    named = {float(code): label for code, label in labels.items() if not isinstance(code, str)}
    return replace(from_objects(values), value_labels=named)


def _with_format(cells: Cells, kind: str, display: str | None) -> Cells:
    """Numbers as the dates or durations that their display format says they are."""
    if not display or cells.text is not None:
        return cells
    if _DURATION(display):
        return replace(cells, durations=True)
    origin, units = _CALENDARS[kind]
    for pattern, unit in units.items():
        if re.match(pattern, display, re.I):
            counts = np.full(cells.size, np.nan) if cells.numbers is None else cells.numbers
            offsets = np.rint(np.where(np.abs(counts) < 2**62 / unit, counts, np.nan) * unit)
            return Cells(cells.size, dates=np.datetime64(origin, "us") + offsets.astype("timedelta64[us]"))
    return cells
