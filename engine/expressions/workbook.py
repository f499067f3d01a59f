"""Print expressions as an .xlsx file: a sheet to score in, a self-test, and sheets of plain values."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace

from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from engine.expressions.excel import EPOCH, Cell, excel_cells
from engine.expressions.printing import TOLERANCE, SelfTest
from engine.expressions.runtime import to_date
from engine.expressions.tree import Expression

Value = float | str | None
_INPUT_FORMATS = {"text": "@", "date": "yyyy-mm-dd"}
# With no format of its own, a number that comes from a date would be shown as one.
_CALCULATED_FORMATS = dict.fromkeys(["number", "date"], "0.0#####")
_WIDTH = 22


def excel_workbook(
    outputs: Mapping[str, Expression],
    columns: Sequence[str],
    test: SelfTest | None = None,
    sheets: Mapping[str, Sequence[Sequence[Value]]] | None = None,
    formats: Mapping[str, str] | None = None,
) -> bytes:
    """'Score' has names in row 1, and in row 2 the test's first row and live formulas. `formats` go by name."""
    cells, file = excel_cells(outputs, columns), io.BytesIO()
    first_working = sum(not cell.template for cell in cells) + len(outputs)
    with Workbook(file, {"in_memory": True}) as book:
        looks = {
            "input": book.add_format({"bold": True, "text_wrap": True, "bg_color": "#FFF2CC"}),
            "output": book.add_format({"bold": True, "text_wrap": True, "bg_color": "#DDEBF7"}),
            "working": book.add_format({"text_wrap": True, "font_color": "#666666"}),
        }

        def add_rows(title: str, rows: Sequence[Mapping[str, Value]]) -> Worksheet:
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for cell in cells:
                role = "input" if not cell.template else "output" if cell.place < first_working else "working"
                usual = (_CALCULATED_FORMATS if cell.template else _INPUT_FORMATS).get(cell.kind, "General")
                look = book.add_format({"num_format": (formats or {}).get(cell.name, usual)})
                sheet.set_column(cell.place, cell.place, _WIDTH, look)
                sheet.write_string(0, cell.place, cell.name, looks[role])
                for line, row in enumerate(rows, 1):
                    if cell.template:  # with no stored value, so that every spreadsheet calculates it on opening
                        sheet.write_formula(line, cell.place, cell.formula(line + 1), value="")
                    else:
                        value = row.get(cell.name)
                        is_date = cell.kind == "date" and isinstance(value, str)
                        _write(sheet, line, cell.place, to_date(str(value)) + EPOCH if is_date else value)
            return sheet

        add_rows("Score", test.rows[:1] if test else [{}])
        if test:
            results = {cell.name: cell for cell in cells if cell.template and cell.name in test.expected[0]}
            _add_verdict(add_rows("Self-test", test.rows), results, test, len(cells))
        for title, rows in (sheets or {}).items():
            sheet, width = book.add_worksheet(title), max(map(len, rows))
            sheet.set_column(0, width - 1, max(120 // width, _WIDTH), book.add_format({"text_wrap": True}))
            for line, values in enumerate(rows):
                for place, value in enumerate(values):
                    _write(sheet, line, place, value)
    return file.getvalue()


def _write(sheet: Worksheet, line: int, place: int, value: Value) -> None:
    """Text stays text, whatever it starts with."""
    if value is not None:
        (sheet.write_string if isinstance(value, str) else sheet.write_number)(line, place, value)


def _add_verdict(sheet: Worksheet, results: Mapping[str, Cell], test: SelfTest, free: int) -> None:
    """The expected values stand to the right of the workings, and the verdict under the rows."""
    last, agreeing = len(test.rows) + 1, []
    for place, (name, cell) in enumerate(results.items(), free):
        sheet.write_string(0, place, f"Expected {name}")
        for line, expected in enumerate(test.expected, 1):
            _write(sheet, line, place, expected[name])
        found, wanted = (f"{it.address()}:{it.address(last)}" for it in (cell, replace(cell, place=place)))
        same = f"EXACT({found}, {wanted})" if cell.kind == "text" else f"(ABS({found} - {wanted})<={TOLERANCE:G})"
        sheet.write_formula(last, place, f"SUMPRODUCT(1*{same})", value="")
        agreeing.append(replace(cell, place=place).address(last + 1))
    verdict = f'IF(IFERROR(MIN({agreeing[0]}:{agreeing[-1]}), 0)={len(test.rows)}, "passed", "FAILED")'
    sheet.write_string(last + 1, 0, "Self-test")
    sheet.write_formula(last + 1, 1, verdict, value="")
