"""Every table of the report as one workbook: a sheet for each, after a list of them. No cell holds a formula."""

import io
import math
import re
from collections.abc import Iterator
from functools import cache
from numbers import Real
from typing import Any

import pandas as pd
import xlsxwriter

from engine.present.report.outline import Heading, Outline, flattened, printable
from engine.present.sections import Grid

# A figure as the report writes one. A label such as 007, or a long account number, is not one.
_FIGURE = re.compile(r"([+-]?(?:0|[1-9]\d{0,2}(?:,\d{3}){0,3}))(?:\.(\d{1,9}))?(%?)")
_LONGEST_TEXT, _WIDEST = 32_767, 70


def as_xlsx(outline: Outline) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        style = cache(lambda **properties: book.add_format({"valign": "top", **properties}))
        contents = book.add_worksheet("Contents")
        contents.write_string(0, 0, printable(outline.title), style(bold=True))
        contents.set_column(0, 1, 40)
        for number, (chapter, title, grid) in enumerate(_tables(outline), 1):
            name = f"{number} {re.sub(r'[^0-9A-Za-z]+', ' ', title)}"[:31].strip()
            contents.write_url(number + 1, 0, f"internal:'{name}'!A1", string=name)
            contents.write_string(number + 1, 1, chapter if title == chapter else f"{chapter}: {title}")
            _write_sheet(book.add_worksheet(name), title, grid, style)
    return file.getvalue()


def _tables(outline: Outline) -> Iterator[tuple[str, str, Grid]]:
    """Each table with its chapter's title and its own heading."""
    for chapter in (outline.first_page, *outline.chapters):
        name = title = re.sub(r"^\d+\. ", "", chapter.title) or "Summary"
        for block in flattened(chapter):
            if isinstance(block, Heading) and block.title != chapter.title:
                title = printable(block.title)
            elif isinstance(block, Grid):
                yield name, title, block


def _columns(grid: Grid) -> Iterator[tuple[str, list[Any], bool]]:
    """Each column's name, its cells, and whether they may be formatted figures. Second lines get their own column."""
    frame = grid.frame if grid.values is None else grid.values
    if grid.index if grid.values is None else not isinstance(frame.index, pd.RangeIndex):
        yield "", list(map(printable, frame.index)), False
    for place, (name, cells) in enumerate(frame.items()):
        name = printable(name).replace("\n", ", ")
        if grid.words or grid.values is not None:
            yield name, cells.tolist(), False
            continue
        lines = [cell.partition("\n") if isinstance(cell, str) else (cell, "", "") for cell in cells]
        yield name, [first for first, _, _ in lines], grid.index or place > 0
        if any(second for _, _, second in lines):
            yield f"{name}: interval or detail", [second for _, _, second in lines], False


def _write_sheet(sheet: Any, title: str, grid: Grid, style: Any) -> None:
    sheet.write_string(0, 0, title[:_LONGEST_TEXT], style(bold=True))
    for column, (name, cells, formatted) in enumerate(_columns(grid)):
        sheet.write_string(2, column, name[:_LONGEST_TEXT], style(bold=True, bottom=1, text_wrap=True))
        longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
        sheet.set_column(column, column, min(max(longest + 2, 14), _WIDEST))
        for row, cell in enumerate(cells, 3):
            if isinstance(cell, Real) and not isinstance(cell, bool) and math.isfinite(cell):
                sheet.write_number(row, column, cell)
            elif formatted and (figure := _FIGURE.fullmatch(str(cell))):
                whole, decimals, percent = figure.groups("")
                number = float(f"{whole.replace(',', '')}.{decimals}0e{-2 if percent else 0}")
                shown = f"#,##0{'.' * bool(decimals)}{'0' * len(decimals)}{percent}"
                sheet.write_number(row, column, number, style(num_format=shown))
            elif text := printable(cell):
                sheet.write_string(row, column, text[:_LONGEST_TEXT], style(text_wrap=len(text) > _WIDEST))
    sheet.freeze_panes(3, 1)
