"""The report as a Word document on A4, with real headings and tables, and the charts as pictures."""

import io
import re
from collections.abc import Sequence
from typing import Any

import docx
import numpy as np
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Inches, Mm, Pt, RGBColor

from engine.present.charts.style import Figure, alt_text
from engine.present.report.outline import Heading, Outline, flattened, printable
from engine.present.report.pictures import PIXELS_PER_INCH, as_png
from engine.present.sections import Answer, Block, Bullets, Caption, Code, Grid, Key, Panels, Text

_A4, _MARGIN = (Mm(210), Mm(297)), Mm(18)
_LETTER = Pt(4.4)  # the width of an average character in a table
_WIDTH, _TALLEST = 640, 850  # the pixels that fit between the margins
_MOST_COLUMNS, _FEW_ROWS = 10, 14
_GREY = RGBColor(0x5B, 0x62, 0x70)


def as_docx(outline: Outline) -> bytes:
    writer = _WordWriter(printable(outline.title))
    for block in flattened(outline.first_page, 2):
        writer.write(block)
    first_heading = len(writer.document.paragraphs)
    for chapter in outline.chapters:
        for block in flattened(chapter):
            writer.write(block)
    writer.document.paragraphs[first_heading].paragraph_format.page_break_before = True
    file = io.BytesIO()
    writer.document.save(file)
    return file.getvalue()


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(tag, {qn(f"w:{name}"): value for name, value in attributes.items()})


class _WordWriter:
    def __init__(self, title: str) -> None:
        self.document = document = docx.Document()
        page, about = document.sections[0], document.core_properties
        page.page_width, page.page_height = _A4
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
        about.title, about.author, about.comments = title[:255], "", "Made with Fourfold"
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        footer._p.append(_element("w:fldSimple", instr="PAGE"))
        normal = document.styles["Normal"]
        normal.font.name, normal.font.size, normal.paragraph_format.space_after = "Arial", Pt(10), Pt(6)
        document.styles["Title"].font.size = Pt(20)
        self._styles = {name: self._style(name, 8) for name in ("Small print", "Code", "Table text", "Table number")}
        self._styles["Small print"].font.color.rgb = _GREY
        self._styles["Small print"].paragraph_format.space_before = Pt(4)
        self._styles["Code"].font.name = "Consolas"
        self._styles["Table number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        for name in ("Table text", "Table number"):
            spacing = self._styles[name].paragraph_format
            spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(1.5), Pt(1.5), 1
        self._ruled = document.styles["Table Grid"]
        for border in self._ruled.element.find(f".//{qn('w:tblBorders')}"):
            upright = border.tag in map(qn, ("w:left", "w:right", "w:insideV"))
            border.attrib.update({qn("w:val"): "nil"} if upright else {qn("w:color"): "C9CED8"})
        self._lead_in: Any = document.add_heading(title, 0)

    def _style(self, name: str, size: float) -> Any:
        style = self.document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style, style.font.size = self.document.styles["Normal"], Pt(size)
        return style

    def write(self, block: Heading | Block) -> None:
        add, lead_in, self._lead_in = self.document.add_paragraph, self._lead_in, None
        if lead_in and isinstance(block, Grid | Key | Panels):
            lead_in.paragraph_format.keep_with_next = True
        match block:
            case Heading(title, level):
                self.document.add_heading(printable(title), min(level, 4))
            case Answer(headline, detail):
                paragraph = add()
                paragraph.add_run(printable(headline)).bold = True
                paragraph.add_run(f" {printable(detail)}")
            case Text(words):
                self._lead_in = add(printable(words))
            case Caption(words):
                add(printable(words), "Small print")
            case Bullets(lines):
                for line in lines:
                    add(printable(line), "List Bullet")
            case Code(source):
                add(printable(source), "Code")
            case Grid():
                self._grid(block)
            case Key(items):
                paragraph = add(style="Small print")
                paragraph.paragraph_format.keep_with_next = True
                for glyph, colour, label in items:
                    paragraph.add_run(glyph).font.color.rgb = RGBColor.from_string(colour.lstrip("#").upper())
                    paragraph.add_run(f" {printable(label)}    ")
            case Panels(figures, across):
                self._pictures(figures, _WIDTH // across)

    def _pictures(self, figures: Sequence[Figure], width: int) -> None:
        run = self.document.add_paragraph().add_run()
        for figure in figures:
            drawn = io.BytesIO(as_png(figure, width, min(int(0.85 * figure.layout.height), _TALLEST)))
            picture = run.add_picture(drawn, width=Inches(width / PIXELS_PER_INCH))
            picture._inline.attrib.update({"distL": "0", "distR": "0"})
            picture._inline.docPr.set("descr", printable(alt_text(figure)))

    def _grid(self, grid: Grid) -> None:
        """A table that is too wide for the page continues below, with its first column repeated."""
        header = [*([""] if grid.index else []), *grid.frame.columns]
        cells = np.array([list(map(printable, row)) for row in (header, *grid.frame.itertuples(grid.index))], object)
        for first in range(1, max(len(header), 2), _MOST_COLUMNS):
            self._table(cells[:, [0, *range(first, min(first + _MOST_COLUMNS, len(header)))]], grid.words)

    def _table(self, cells: np.ndarray, words: bool) -> None:
        table = self.document.add_table(*cells.shape, style=self._ruled)
        table.autofit = False
        widths = _column_widths(cells)
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        text, number = self._styles["Table text"].style_id, self._styles["Table number"].style_id
        for place, (row, values) in enumerate(zip(table.rows, cells, strict=True)):
            row._tr.get_or_add_trPr().extend([_element("w:cantSplit"), *([] if place else [_element("w:tblHeader")])])
            for across, (cell, value) in enumerate(zip(row.cells, values, strict=True)):
                cell.width, paragraph = widths[across], cell.paragraphs[0]
                paragraph._p.style = text if words or not across else number  # looking a style up by name is slow
                paragraph.paragraph_format.keep_with_next = not place or place + 1 < len(cells) <= _FEW_ROWS or None
                first, _, second = value.partition("\n")
                paragraph.add_run(first).bold = not place or None
                if second:
                    paragraph.add_run(f"\n{second}").font.color.rgb = _GREY
                if not place:
                    cell._tc.get_or_add_tcPr().append(_element("w:shd", val="clear", color="auto", fill="EDF3FB"))
        self.document.add_paragraph(style="Table text")  # or Word joins this table to the next


def _column_widths(cells: np.ndarray) -> list[Any]:
    """Each column has room for its longest word, and then as far as the page allows for its longest line of figures."""
    word, line = (
        np.array([max(len(part) for cell in ("", *column) for part in re.split(breaks, cell)) for column in rows.T])
        for rows, breaks in ((cells, "[ \n]"), (cells[1:], "\n"))
    )
    room = (_A4[0] - 2 * _MARGIN) / _LETTER
    widths = np.minimum(word, 20) + 4.0
    for longest in (18, 60):  # intervals stay on one line before sentences are given more
        wanted = np.maximum(np.minimum(line, longest) + 2 - widths, 0)
        widths += wanted * np.clip((room - widths.sum()) / max(wanted.sum(), 1), 0, 1)
    widths += max(room - widths.sum(), 0) / len(widths)
    return [Emu(int(room * _LETTER * width / widths.sum())) for width in widths]
