"""One row of a spreadsheet: cells that take a table's values, then cells that calculate from them."""

import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

from engine.errors import FourfoldError

# Excel takes 8,192 characters in a formula and 16,384 cells in a row.
_LONGEST = 4000
_MOST_CELLS = 16_384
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
        if len(self.cells) == _MOST_CELLS:
            raise FourfoldError(TOO_LONG)
        while name in self._names:
            name += "′"
        self._names.add(name)
        self.cells.append(Cell(f"{_letters(len(self.cells))}2", name, formula))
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

    def workbook(self, example: Sequence[float | str | None]) -> bytes:
        """An .xlsx file with names in row 1 and live formulas in row 2. `example` fills the cells that take values."""
        assert not self.by_name
        names = "".join(_xml_cell(f"{cell.address[:-1]}1", cell.name) for cell in self.cells)
        row = "".join(_xml_cell(cell.address, value) for cell, value in zip(self.cells, example, strict=False))
        row += "".join(f'<c r="{c.address}"><f>{_xml(c.formula)}</f></c>' for c in self.cells if c.formula)
        sheet = (
            f'<worksheet xmlns="{_MAIN}"><sheetFormatPr defaultColWidth="22" defaultRowHeight="15"/><sheetData>'
            f'<row r="1">{names}</row><row r="2">{row}</row></sheetData></worksheet>'
        )
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for path, content in {**_PARTS, "xl/sheet.xml": sheet}.items():
                archive.writestr(zipfile.ZipInfo(path), _PROLOGUE + content, zipfile.ZIP_DEFLATED)
        return file.getvalue()


def _bracketed(name: str) -> str:
    return "[" + re.sub(r"[\[\]']", r"'\g<0>", name) + "]"  # as Excel escapes a table's column names


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _xml(text: str) -> str:
    return escape(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", text))


def _xml_cell(address: str, value: float | str | None) -> str:
    if isinstance(value, str):  # an inline string is never run, whatever it begins with
        return f'<c r="{address}" t="inlineStr"><is><t>{_xml(value)}</t></is></c>'
    return "" if value is None else f'<c r="{address}"><v>{value!r}</v></c>'


_PROLOGUE = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _KINDS = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-"


def _relation(kind: str, target: str) -> str:
    link = f'<Relationship Id="rId1" Type="{_KINDS}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{link}</Relationships>'


_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPE}package.relationships+xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}officedocument.spreadsheetml.sheet.main+xml"/>'
        f'<Override PartName="/xl/sheet.xml" ContentType="{_TYPE}officedocument.spreadsheetml.worksheet+xml"/></Types>'
    ),
    "_rels/.rels": _relation("officeDocument", "xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": _relation("worksheet", "sheet.xml"),
    "xl/workbook.xml": (
        f'<workbook xmlns="{_MAIN}" xmlns:r="{_KINDS}"><sheets><sheet name="Equation" sheetId="1" r:id="rId1"/>'
        '</sheets><calcPr fullCalcOnLoad="1"/></workbook>'
    ),
}
