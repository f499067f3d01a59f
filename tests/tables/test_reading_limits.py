"""Past a limit the refusal offers a remedy, and that remedy works."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from engine import limits
from engine.errors import FourfoldError
from engine.limits import MAX_CELL_CHARACTERS
from engine.settings import Settings
from engine.tables import table_from_frame
from engine.tables.columns.cells import CellTooLongError
from engine.tables.read import read_table
from tests.said import refused

ROWS = 60_000


@pytest.fixture(scope="module")
def frame():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 4)).round(4), columns=list("abcd"))
    return frame.assign(y=np.repeat(["common", "less", "rare"], [45_000, 14_998, 2]))


@pytest.fixture(scope="module", params=["csv", "parquet"])
def data(request, frame):
    return frame.to_csv(index=False).encode() if request.param == "csv" else frame.to_parquet()


def test_a_sample_is_stratified_repeatable_and_true_to_its_lines(data, frame):
    options = Settings(sample=400, target="y")
    table = read_table(data, options=options)
    counts = table.frame["y"].value_counts()
    assert (len(table), counts["common"], counts["rare"]) == (400, 300, 1)
    rows = table.lines - 1 - (table.detected.header_row or 0)
    assert table.frame.to_numpy().tolist() == frame.iloc[rows].to_numpy().tolist()
    assert table.lines.tolist() == read_table(data, options=options).lines.tolist()
    assert (table.notes[0].code, table.notes[0].figures) == ("sample", {"sampled": 400, "rows": 60_000})


def test_a_sample_larger_than_the_table_is_the_table(data):
    table = read_table(data, options=Settings(sample=ROWS))
    assert (len(table), table.notes) == (ROWS, ())


@pytest.mark.parametrize(
    ("limit", "value", "named", "remedy", "shape"),
    [
        ("MAX_ROWS", 1_000, "sample=", Settings(sample=500), (500, 5)),
        ("MAX_COLUMNS", 3, "columns=", Settings(columns=("a", "y")), (ROWS, 2)),
        ("MAX_FILE_BYTES", 1_000, "sample=", Settings(sample=500), (500, 5)),
    ],
)
def test_each_limit_has_a_remedy(limit, value, named, remedy, shape, data, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(FourfoldError, match=named):
        read_table(data)
    assert read_table(data, options=remedy).frame.shape == shape


def test_the_memory_budget_has_two_remedies(data, monkeypatch):
    monkeypatch.setenv(limits.MEMORY_VARIABLE, "3")
    with pytest.raises(FourfoldError, match=r"budget is 3 MB.*sample=.*columns="):
        read_table(data)
    assert len(read_table(data, options=Settings(sample=5_000, target="y"))) == 5_000
    assert len(read_table(data, options=Settings(columns=("a", "y")))) == ROWS


def test_a_compressed_file_needs_no_more_memory_than_its_table(frame, monkeypatch):
    packed = gzip.compress(frame.to_csv(index=False).encode(), compresslevel=1)
    monkeypatch.setenv(limits.MEMORY_VARIABLE, "1")
    assert len(read_table(packed, options=Settings(sample=1_000))) == 1_000
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(packed))
    with refused(code="unpacks_too_large"):
        read_table(packed)


def with_one_cell(cell, row):
    """The cell is a column's name if `row` is None."""
    frame = pd.DataFrame({"a": np.arange(1_000) / 8, "remark": "ok", "y": ["no", "yes"] * 500})
    if row is None:
        return frame.rename(columns={"remark": cell})
    frame.loc[row, "remark"] = cell
    return frame


def as_arff(frame):
    rows = "".join(f"{a},'{remark}',{y}\n" for a, remark, y in frame.to_numpy())
    return f"@attribute a real\n@attribute '{frame.columns[1]}' string\n@attribute y string\n@data\n{rows}".encode()


def as_xlsx(frame):
    """Excel's own writers cut a long cell short, so it is put in afterwards."""
    cell = max([frame.columns[1], *frame.iloc[:, 1]], key=len)
    written, changed = io.BytesIO(), io.BytesIO()
    frame.rename(columns={cell: "LONG"}).replace(cell, "LONG").to_excel(written, index=False, engine="openpyxl")
    with zipfile.ZipFile(written) as parts, zipfile.ZipFile(changed, "w") as book:
        for name in parts.namelist():
            book.writestr(name, parts.read(name).replace(b"LONG", cell.encode()))
    return changed.getvalue()


@pytest.mark.parametrize("row", [None, 2, 900])
@pytest.mark.parametrize("piece", ["x", "7", 'so, "it" is; ', "a line, or so, of words,\nand more\n"])
def test_a_cell_of_text_past_the_limit_is_refused_with_its_row(piece, row):
    frame = with_one_cell(piece * (MAX_CELL_CHARACTERS // len(piece) + 1), row)
    with pytest.raises(CellTooLongError) as refusal:
        read_table(frame.to_csv(index=False).encode())
    assert refusal.value.line == (1 if row is None else row + 2)


@pytest.mark.parametrize("row", [None, 900])
@pytest.mark.parametrize("write", [as_arff, as_xlsx, pd.DataFrame.to_parquet, None])
def test_every_format_has_that_limit(write, row):
    frame = with_one_cell("x" * (MAX_CELL_CHARACTERS + 1), row)
    with pytest.raises(CellTooLongError, match="1,000,000 characters"):
        read_table(write(frame)) if write else table_from_frame(frame)


def test_a_cell_at_the_limit_is_read_whole():
    cell = "é, so" * (MAX_CELL_CHARACTERS // 5)
    table = read_table(with_one_cell(cell, 900).to_csv(index=False).encode())
    assert (len(table), table.frame["remark"][900]) == (1_000, cell)


def test_a_name_within_the_limit_is_read_whole():
    name = "x" * (MAX_CELL_CHARACTERS - 1)
    table = read_table(with_one_cell(name, None).drop(columns="a").to_csv(index=False).encode())
    assert (len(table), list(table.kinds)) == (1_000, [name, "y"])


@pytest.mark.parametrize("row", [None, 0, 2, 200])
def test_a_cell_of_many_lines_near_the_top_is_one_cell(row):
    table = read_table(with_one_cell("a line, or so, of words,\nand more\n" * 400, row).to_csv(index=False).encode())
    assert (table.frame["a"].tolist(), table.frame.shape) == ((np.arange(1_000) / 8).tolist(), (1_000, 3))


def test_a_cell_of_many_lines_is_refused_though_it_spans_blocks():
    with pytest.raises(CellTooLongError, match="row 902 "):
        read_table(with_one_cell("a line, or so, of words,\nand more\n" * 300_000, 900).to_csv(index=False).encode())


@pytest.mark.parametrize("line", [3, 5_000])
def test_a_stray_quote_is_not_taken_for_a_long_cell(frame, line, monkeypatch):
    monkeypatch.setattr("engine.tables.files.delimited.BLOCK_BYTES", 2**19)
    monkeypatch.setattr("engine.tables.files.delimited._LONGEST_CELL", MAX_CELL_CHARACTERS)
    lines = frame.to_csv(index=False).splitlines()
    lines[line] = lines[line].replace("common", '"common')
    table = read_table("\n".join(lines).encode())
    assert (len(table), [note.code for note in table.notes]) == (ROWS, ["ragged_rows"])
