"""One row of a spreadsheet: cells that take a table's values, then cells that calculate from them."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from engine.errors import FourfoldError

# Excel takes 8,192 characters in a formula and 16,384 cells in a row.
_MOST_CHARACTERS = 8192
_LONGEST = 4000
_MOST_CELLS = 16_384
_USE = "Type a row's values into row 2 of the first sheet, or copy that row down for more. The probabilities come last."
NO_FORM = "This model has no spreadsheet form. Use the Predict page to score new rows with it."
TOO_LONG = "This equation is too long for a spreadsheet. Use the Predict page, or choose fewer columns."


@dataclass(frozen=True)
class Cell:
    address: str
    name: str
    formula: str | None = None  # without its "="; None for a cell that takes a value


class Sheet:
    """Formulas name cells by address, or as [name] when they are meant for reading."""

    def __init__(self, by_name: bool) -> None:
        self.by_name = by_name
        self.cells: list[Cell] = []
        self._names: set[str] = set()

    def add(self, name: str, formula: str | None = None) -> str:
        """Add a cell, and return the way to refer to it."""
        if len(self.cells) == _MOST_CELLS or (not self.by_name and len(formula or "") >= _MOST_CHARACTERS):
            raise FourfoldError(TOO_LONG)
        while name in self._names:
            name += "′"
        self._names.add(name)
        self.cells.append(Cell(f"{xl_col_to_name(len(self.cells))}2", name, formula))
        return _bracketed(name) if self.by_name else self.cells[-1].address

    def total(self, name: str, terms: Iterable[str]) -> str:
        """The sum of signed terms such as '+ 2*A2'. A long one is spread over cells of its own."""
        runs: list[list[str]] = [[]]
        length = 0
        for term in terms:
            if length + len(term) > _LONGEST and runs[-1]:
                runs, length = [*runs, []], 0
            runs[-1].append(term)
            length += len(term) + 1
        sums = [re.sub(r"^\+ |(?<=^-) ", "", " ".join(run)) or "0" for run in runs]
        if len(sums) == 1:
            return sums[0]
        return self.total(name, [f"+ {self.add(f'{name}, part {n}', part)}" for n, part in enumerate(sums, 1)])

    def text(self) -> str:
        """Every calculated cell on a line, after the cells to fill if they go by address."""
        if self.by_name:
            return "\n".join(f"{_bracketed(cell.name)} = {cell.formula}" for cell in self.cells if cell.formula)
        lines = (f"={cell.formula}" if cell.formula else "your value" for cell in self.cells)
        return "\n".join(f"{cell.address} ({cell.name}): {line}" for cell, line in zip(self.cells, lines, strict=True))

    def workbook(self, example: Sequence[float | str | None], notes: Sequence[str] = ()) -> bytes:
        """An .xlsx file with names in row 1 and live formulas in row 2. `example` fills the cells that take values."""
        assert not self.by_name
        file = io.BytesIO()
        with Workbook(file, {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}) as book:
            sheet = book.add_worksheet("Equation")
            sheet.set_column(0, len(self.cells) - 1, 22)
            sheet.write_row(0, 0, [cell.name for cell in self.cells])
            sheet.write_row(1, 0, example)
            book.add_worksheet("Notes").write_column(0, 0, [_USE, *notes])
            for cell in self.cells:
                if cell.formula:  # with no stored value, so that every spreadsheet calculates it on opening
                    sheet.write_formula(cell.address, cell.formula, value="")
        return file.getvalue()


def _bracketed(name: str) -> str:
    return "[" + re.sub(r"[\[\]']", r"'\g<0>", name) + "]"  # as Excel escapes a table's column names
