"""The report as a Word document on A4, with real headings and tables, and the charts as pictures."""

import io
import re
from collections.abc import Sequence
from typing import Any

import docx
import numpy as np
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Emu, Inches, Mm, Pt, RGBColor

from engine.present.report.outline import FEW_ROWS, Heading, Outline, flattened, narrow_tables, printable
from engine.present.report.pictures import PIXELS_PER_INCH, as_png
from engine.present.sections import (
    Answer,
    Block,
    Bullets,
    Caption,
    Code,
    Figure,
    Flow,
    Grid,
    Key,
    Panels,
    Text,
    alt_text,
)

_A4, _MARGIN = (Mm(210), Mm(297)), Mm(18)
_LETTER = Pt(4.4)  # the width of an average character in a table
_WIDTH, _TALLEST = 640, 850  # the pixels that fit between the margins
_W = qn("w:")  # the namespace of Word's elements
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


def _child(parent: Any, tag: str, **attributes: str) -> Any:
    parent.append(child := parent.makeelement(_W + tag, {_W + name: value for name, value in attributes.items()}))
    return child


class _WordWriter:
    def __init__(self, title: str) -> None:
        self.document = document = docx.Document()
        page, about = document.sections[0], document.core_properties
        page.page_width, page.page_height = _A4
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
        about.title, about.author, about.comments = title[:255], "", "Made with Fourfold"
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        _child(footer._p, "fldSimple", instr="PAGE")
        normal = document.styles["Normal"]
        normal.font.name, normal.font.size, normal.paragraph_format.space_after = "Arial", Pt(10), Pt(6)
        document.styles["Title"].font.size = Pt(20)
        styles = {name: self._style(name, 8) for name in ("Small print", "Code", "Table text", "Table number")}
        styles["Small print"].font.color.rgb = _GREY
        styles["Small print"].paragraph_format.space_before = Pt(4)
        styles["Code"].font.name = "Consolas"
        styles["Table number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        for name in ("Table text", "Table number"):
            spacing = styles[name].paragraph_format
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

    def _paragraph(self, text: str = "", style: str | None = None) -> Any:
        paragraph = self.document.add_paragraph(printable(text))
        paragraph._p.style = style and style.replace(" ", "")  # by its id, since a name costs a search of every style
        return paragraph

    def write(self, block: Heading | Block) -> None:
        add, lead_in, self._lead_in = self._paragraph, self._lead_in, None
        if lead_in and isinstance(block, Grid | Key | Panels):
            lead_in.paragraph_format.keep_with_next = True
        match block:
            case Heading(title, level):
                add(title, f"Heading {min(level, 4)}")
            case Answer(headline, detail):
                paragraph = add()
                paragraph.add_run(printable(headline)).bold = True
                paragraph.add_run(f" {printable(detail)}")
            case Text(words):
                self._lead_in = add(words)
            case Caption(words):
                add(words, "Small print")
            case Bullets(lines):
                for line in lines:
                    add(line, "List Bullet")
            case Code(source):
                add(source, "Code")
            case Flow():
                self._flow(block)
            case Grid():
                for frame in narrow_tables(block):
                    self._table(np.vstack([frame.columns, frame]), block.words)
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

    def _flow(self, flow: Flow) -> None:
        """A table in which only the boxes have borders, so that the diagram can be edited."""
        table = self.document.add_table(2 * len(flow.boxes) - 1, 2)

        def fill(row: int, column: int, text: str, boxed: bool = True) -> None:
            cell = table.cell(row, column)
            cell.text = printable(text)
            paragraph = cell.paragraphs[0]
            paragraph._p.style, paragraph.paragraph_format.keep_with_next = "Tabletext", True
            paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if column else WD_ALIGN_PARAGRAPH.CENTER
            borders = _child(cell._tc.get_or_add_tcPr(), "tcBorders")
            for side in ("top", "left", "bottom", "right") if boxed else ():
                _child(borders, side, val="single", sz="6", color=str(_GREY))

        for place, box in enumerate(flow.boxes):
            fill(2 * place, 0, box)
        for place, lines in enumerate(flow.exits):
            fill(2 * place + 1, 0, "↓", boxed=False)
            fill(2 * place + 1, 1, "\n".join(lines))
        self._paragraph(style="Table text")

    def _table(self, cells: np.ndarray, words: bool) -> None:
        """Its elements are made directly, which is several times as quick as through rows, cells and paragraphs."""
        table = self.document.add_table(0, cells.shape[1], style=self._ruled)
        table.autofit = False
        widths = _column_widths(cells)
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for place, values in enumerate(cells):
            row, heads = _child(table._tbl, "tr"), place == 0
            about = _child(row, "trPr")
            for flag in ("cantSplit", "tblHeader")[: 1 + heads]:
                _child(about, flag)
            for across, value in enumerate(values):
                cell = _child(row, "tc")
                _child(about := _child(cell, "tcPr"), "tcW", w=str(widths[across].twips), type="dxa")
                if heads:
                    _child(about, "shd", val="clear", color="auto", fill="EDF3FB")
                paragraph = _child(cell, "p")
                _child(
                    about := _child(paragraph, "pPr"),
                    "pStyle",
                    val="Tabletext" if words or not across else "Tablenumber",
                )
                _child(about, "keepNext", val=str(int(heads or place + 1 < len(cells) <= FEW_ROWS)))
                for line, part in enumerate(value.split("\n")):
                    run = _child(paragraph, "r")
                    if line:
                        _child(_child(run, "rPr"), "color", val=str(_GREY))
                        _child(run, "br")
                    elif heads:
                        _child(_child(run, "rPr"), "b")
                    _child(run, "t").text = part
        self._paragraph(style="Table text")  # or Word joins this table to the next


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
