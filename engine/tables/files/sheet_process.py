"""Open a workbook with calamine, as a script: see `isolation`.

calamine holds a sheet as a full rectangle, so a five-kilobyte file with a value in the last cell asks for 550 GB.
On Linux such an allocation fails at once against a cap. Elsewhere the parent ends this process as it fills the memory.

The argument is the file, and standard input a pickle of (sheet name or None, memory cap). Standard output is a run of
pickles: a dict that describes the workbook, then lists of (row number, cells).
"""

import pickle
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import python_calamine as calamine

_CELLS_A_BATCH = 100_000
_WIDE = 500


def main() -> None:
    wanted, cap = pickle.load(sys.stdin.buffer)
    with suppress(ImportError, ValueError, OSError):
        import resource  # absent on Windows

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    try:
        for message in _messages(calamine.CalamineWorkbook.from_path(sys.argv[1]), wanted):
            pickle.dump(message, sys.stdout.buffer)
    except calamine.PasswordError:
        pickle.dump({"locked": True}, sys.stdout.buffer)


def _messages(workbook: calamine.CalamineWorkbook, wanted: str | None) -> Iterator[object]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is None:
        visible = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
        sheet, others = _likeliest(workbook, visible or names)
    else:
        alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        numbered = [name for number, name in enumerate(names, 1) if str(number) == wanted]
        matches = [wanted] if wanted in names else alike or numbered
        sheet, others = workbook.get_sheet_by_name(matches[0]) if matches else None, []
    if sheet is None:
        yield {"sheets": names, "sheet": None}
        return
    merged = [(first, last) for first, last in sheet.merged_cell_ranges or () if last[0] > first[0]]
    merged_rows = sorted({first[0] + 1 for first, _ in merged})
    yield {"sheets": names, "sheet": sheet.name, "others": others, "merged_rows": merged_rows}
    rows = _rows(sheet, merged)
    if sheet.width > _WIDE:  # one stray cell far to the right must not count as thousands of columns
        used = sorted({j for _, cells in _rows(sheet, []) for j, cell in enumerate(cells) if cell != ""})
        rows = ((line, [cells[j] for j in used]) for line, cells in rows)
    while batch := list(islice(rows, max(_CELLS_A_BATCH // max(sheet.width, 1), 50))):
        yield batch


def _likeliest(
    workbook: calamine.CalamineWorkbook, names: list[str]
) -> tuple[calamine.CalamineSheet | None, list[str]]:
    """The first sheet, unless a later one holds a much larger table; and the other sheets that are not empty."""
    best, most, used = None, -1.0, []
    for name in names:
        sheet = workbook.get_sheet_by_name(name)
        filled = [sum(cell != "" for cell in cells) for _, cells in islice(_rows(sheet, []), 200)]
        # One cell a row is prose, however long.
        size = sum(count for count in filled if count > 1) * (sheet.height / 200 if len(filled) == 200 else 1)
        used += [name] * bool(filled)
        if size + bool(filled) > 2 * most:
            best, most = sheet, size + bool(filled)
    return best, [name for name in used if best and name != best.name]


def _rows(
    sheet: calamine.CalamineSheet, merged: list[tuple[tuple[int, int], tuple[int, int]]]
) -> Iterator[tuple[int, list[Any]]]:
    """The rows that hold anything, with the value of cells merged downwards repeated in each of their rows."""
    if sheet.start is None:
        return
    starting = defaultdict(list)
    for (row, column), (last, _) in merged:
        starting[row].append((column - sheet.start[1], last))
    running: list[tuple[int, int, Any]] = []
    for row, cells in enumerate(sheet.iter_rows()):
        if running or row in starting:
            running = [span for span in running if span[1] >= row]
            running += [(column, last, cells[column]) for column, last in starting[row] if 0 <= column < len(cells)]
            for column, _, value in running:
                cells[column] = value
        if cells.count("") < len(cells):
            yield row + 1, [("TRUE" if cell else "FALSE") if type(cell) is bool else cell for cell in cells]


if __name__ == "__main__":
    main()
