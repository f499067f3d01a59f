import io
import zipfile

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import engine
from engine.present.charts.style import escape_plotly, label_axis, new_figure
from engine.present.report import Report
from engine.present.report.outline import Outline, flattened
from engine.present.report.pictures import as_png, to_matplotlib
from engine.present.report.word import as_docx
from engine.present.report.workbook import as_xlsx
from engine.present.sections import Grid, Panels, Section
from tests.generate import loans
from tests.said import refused

FORMULA, MARKUP = '=HYPERLINK("x")', "<b>$\\frac$ 예\x07"


@pytest.fixture(scope="module")
def report():
    frame = loans().rename(columns={"income": FORMULA}).replace({"late": {"yes": MARKUP}})
    return Report(engine.compare(frame, "late", models=["logistic"], folds=3), ["a&b.csv"], rows=True)


def blocks(report, kind):
    parts = (report.outline.first_page, *report.outline.chapters)
    return [block for part in parts for block in flattened(part) if isinstance(block, kind)]


@pytest.mark.slow
def test_word_holds_every_chapter_table_and_chart_with_names_as_text(report, tmp_path):
    report.save(tmp_path / "report.DOCX")
    document = docx.Document(str(tmp_path / "report.DOCX"))
    chapters = [each.text for each in document.paragraphs if each.style.name == "Heading 1"]
    assert chapters == [chapter.title for chapter in report.outline.chapters]
    assert len(document.tables) >= len(blocks(report, Grid))
    assert len(document.inline_shapes) == sum(len(row.figures) for row in blocks(report, Panels))
    page = document.sections[0]
    assert max(shape.width for shape in document.inline_shapes) <= page.page_width - 2 * page.left_margin
    assert FORMULA in {cell.text for table in document.tables for cell in table.columns[0].cells}
    assert any(MARKUP[:-1] in each.text for each in document.paragraphs)


def test_a_table_too_wide_for_word_continues_below_with_its_labels():
    frame = pd.DataFrame(np.arange(26).reshape(2, 13), ["a", "b"])
    file = as_docx(Outline("Wide", Section("", []), [Section("1. Wide", [Grid(frame)])]))
    rows = [[cell.text for cell in table.rows[2].cells] for table in docx.Document(io.BytesIO(file)).tables]
    assert rows == [["b", *map(str, range(13, 20))], ["b", *map(str, range(20, 26))]]


def test_the_workbook_has_a_sheet_for_every_table_and_no_formula(report, tmp_path):
    report.save(tmp_path / "report.xlsx")
    book = openpyxl.load_workbook(tmp_path / "report.xlsx")
    assert len(book.sheetnames) == 1 + len(blocks(report, Grid))
    assert FORMULA in {value for sheet in book for row in sheet.values for value in row}
    with zipfile.ZipFile(tmp_path / "report.xlsx") as parts:
        assert not [name for name in parts.namelist() if "worksheets" in name and b"<f>" in parts.read(name)]


def test_figures_become_numbers_and_labels_stay_as_written():
    cells = ["1,234", "12.5%\n10% to 15%", "-0.050", "007", "4111111111111111111", "undefined"]
    grid = Grid(pd.DataFrame({"Value": cells}, index=["1.50", *"bcdef"]))
    exact = Grid(pd.DataFrame({"AUC": ["0.333"]}), values=pd.DataFrame({"AUC": [1 / 3, np.nan]}))
    _, first, second = openpyxl.load_workbook(io.BytesIO(as_xlsx(Outline("", Section("", [grid, exact]), []))))
    assert [cell.value for cell in first["B"][3:]] == [1234, 0.125, -0.05, *cells[3:]]
    assert (first["A4"].value, first["B5"].number_format, first["C5"].value) == ("1.50", "#,##0.0%", "10% to 15%")
    assert second["A4"].value == pytest.approx(1 / 3, abs=1e-15)


def test_a_picture_shows_the_figures_own_data_axes_and_names():
    figure = new_figure("Example", MARKUP, "Odds", legend=True)
    figure.add_scatter(
        x=[0, 1], y=[2, 30], mode="lines", name=escape_plotly("_a<b"), line={"color": "rgba(255,0,0,0.5)"}
    )
    figure.add_bar(x=[0, 1], y=[3, 4], name="one", marker_color="#000000")
    figure.add_bar(x=[0, 1], y=[5, 6], name="two", marker_color="#000000")
    figure.update_xaxes(**label_axis(["2020", "$5"])).update_yaxes(type="log", range=[0, 2])
    canvas = to_matplotlib(figure, 600, 300)
    (axes,) = canvas.axes
    assert (axes.lines[0].get_xydata().tolist(), axes.lines[0].get_color()) == ([[0, 2], [1, 30]], (1, 0, 0, 0.5))
    bars = [(round(bar.get_x(), 9), bar.get_height()) for bar in axes.patches]
    assert bars == [(-0.4, 3), (0.6, 4), (0, 5), (1, 6)]
    assert (axes.get_yscale(), axes.get_ylim(), axes.get_xlabel()) == ("log", (1, 100), MARKUP)
    assert [label.get_text() for label in axes.get_xticklabels()] == ["2020", "$5"]
    assert [text.get_text() for text in axes.get_legend().texts] == ["_a<b", "one", "two"]
    assert as_png(figure, 600, 300).startswith(b"\x89PNG")


def test_a_file_that_cannot_be_written_is_refused_clearly(report, tmp_path):
    with refused(str(tmp_path / "absent" / "report.html")):
        report.save(tmp_path / "absent" / "report.html")
