"""Workbooks, Parquet, ARFF, and the files of SPSS, Stata and SAS."""

import io
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as parquet
import pyreadstat
import pytest
import xlwt

import engine
from engine.errors import FourfoldError
from engine.limits import MemoryBudgetError
from engine.settings import Settings
from engine.tables.files import isolation, workbook
from engine.tables.read import read_path, read_table
from tests.said import refused


def rows_of(frame):
    return [list(frame), *frame.to_numpy().tolist()]


def book_of(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def test_xlsx_xls_and_ods(loans, assert_loans):
    old = xlwt.Workbook()
    sheet = old.add_sheet("Loans")
    for i, row in enumerate(rows_of(loans)):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    ods = io.BytesIO()
    loans.to_excel(ods, engine="odf", index=False, sheet_name="Loans")
    for kind, data in {"xlsx": saved(book_of(Loans=rows_of(loans))), "xls": saved(old), "ods": ods.getvalue()}.items():
        table = read_table(data, "misnamed.csv")
        assert_loans(table)
        assert (table.detected.format, table.detected.sheet) == (kind, "Loans")


def test_the_sheet_with_the_table_is_chosen_and_others_can_be(loans, assert_loans):
    data = saved(book_of(About=[["Read me"]] * 500, Loans=rows_of(loans), Few=rows_of(loans.head(9)), Empty=[]))
    table = read_table(data)
    assert_loans(table, "sheet")
    assert table.detected.sheets == ("About", "Loans", "Few", "Empty")
    assert len(read_table(data, options=Settings(sheet="few"))) == 9
    with refused("Loan", "Loans"):
        read_table(data, options=Settings(sheet="Loan"))
    with refused("Empty"):
        read_table(data, options=Settings(sheet="Empty"))


def test_a_table_placed_among_titles_and_totals(loans, assert_loans):
    rows = [[], ["Loan book"], [], *rows_of(loans), ["Total", 8.1]]
    table = read_table(saved(book_of(Loans=[[None, None, *row] for row in rows])))
    assert_loans(table, "skipped_rows")
    assert (table.detected.header_row, table.lines[0]) == (4, 5)


def test_numbers_stored_as_text_join_those_stored_as_numbers(loans, assert_loans):
    rows = rows_of(loans)
    for row in rows[1::2]:
        row[:2] = [str(cell).replace(".", ",") for cell in row[:2]]
    assert_loans(read_table(saved(book_of(Loans=rows))))


def test_dates_booleans_errors_and_merged_cells():
    rows = [[date(2024, 1, day), day % 2 == 0, day * 1.5, "ab"[day > 3]] for day in range(1, 7)]
    book = book_of(Visits=[["when", "seen", "dose", "arm"], *rows])
    book["Visits"]["C3"] = "#DIV/0!"
    book["Visits"].merge_cells("D2:D4")
    table = read_table(saved(book))
    assert table.frame.iloc[2].tolist() == [pd.Timestamp("2024-01-03"), "FALSE", 4.5, "a"]
    assert np.isnan(table.frame["dose"][1])
    assert [note.code for note in table.notes] == ["merged_cells"]


def test_a_value_in_the_far_corner_is_refused_and_other_sheets_still_open(loans, assert_loans):
    book = book_of(Stray=rows_of(loans), Loans=rows_of(loans))
    book["Stray"]["XFD1048576"] = 1
    with refused(code="sheet_too_large"):
        read_table(saved(book))
    assert_loans(read_table(saved(book), options=Settings(sheet="Loans")))


def test_a_workbook_that_unpacks_past_the_budget_is_refused_unopened(monkeypatch):
    monkeypatch.setenv("FOURFOLD_MEMORY_MB", "10")
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * 2**24)
    with refused(32, error=MemoryBudgetError):
        read_table(file.getvalue())


def test_parquet(loans, assert_loans):
    assert_loans(read_table(loans.to_parquet()))
    assert_loans(read_table(loans.astype({"late": "category"}).set_axis(np.arange(80)[::-1] ** 2).to_parquet()))


def test_parquet_types():
    file = io.BytesIO()
    columns = {
        "price": [Decimal("1.10"), None, Decimal("2.25")],
        "seen": [True, None, False],
        "day": [date(2024, 1, 31), None, date(2024, 2, 1)],
        "tags": [["a"], [], None],
    }
    parquet.write_table(pa.table(columns), file)
    table = read_table(file.getvalue())
    assert table.frame.iloc[0].tolist() == [1.1, "True", pd.Timestamp("2024-01-31"), "['a']"]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_name_the_classes(write, tmp_path, loans, assert_loans):
    coded = loans.assign(late=(loans["late"] == "yes").astype("int32"))
    write(coded, str(tmp_path / "loans"), variable_value_labels={"late": {0: "no", 1: "yes"}})
    assert_loans(read_path(tmp_path / "loans"))
    as_codes = read_path(tmp_path / "loans", Settings(types=(("late", "numeric"),), sample=20))
    assert as_codes.frame["late"].tolist() == coded["late"][as_codes.lines - 1].tolist()


def test_a_measurement_with_a_labelled_code_stays_a_number(tmp_path):
    frame = pd.DataFrame({"age": [*range(20, 50), 98.0, 99.0]})
    labels = {"age": {98: "Unsure", 99: "Refused"}}
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), variable_value_labels=labels, missing_ranges={"age": [99]})
    table = read_path(tmp_path / "a.sav")
    np.testing.assert_array_equal(table.frame["age"][-3:], [49, 98, np.nan])
    assert (table.notes[0].figures["value"], table.notes[0].labels) == ([98], ("Unsure",))


def test_a_parser_that_crashes_does_not_take_the_caller_with_it(tmp_path, loans, monkeypatch):
    pyreadstat.write_sav(loans, str(tmp_path / "loans.sav"))
    (tmp_path / "pyreadstat.py").write_text("import os; os._exit(139)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(FourfoldError, match="SPSS"):
        read_path(tmp_path / "loans.sav")


def test_files_cut_short_are_refused(loans):
    stata = io.BytesIO()
    loans.to_stata(stata)
    for data in (saved(book_of(Loans=rows_of(loans))), loans.to_parquet(), stata.getvalue(), b"\xd0\xcf\x11\xe0" * 300):
        with pytest.raises(FourfoldError, match="damaged"):
            read_table(data[: len(data) // 2])


def test_durations_in_a_workbook_are_seconds():
    waits = [timedelta(hours=26, minutes=10), time(0, 12, 30), timedelta(seconds=5), None]
    data = saved(book_of(Waits=[["waited", "n"], *([wait, 1.5] for wait in waits)]))
    table = read_table(data)
    np.testing.assert_array_equal(table.frame["waited"], [94_200, 750, 5, np.nan])
    assert (table.kinds["waited"], table.notes[0].code) == ("numeric", "units")


def test_a_header_under_merged_cells_gives_the_same_names_in_ods_as_in_xlsx(loans, assert_loans):
    rows = [["Money", None, "region", "late"], ["income", "ratio", None, None], *rows_of(loans)[1:]]
    ods = io.BytesIO()
    pd.DataFrame(rows).to_excel(ods, engine="odf", index=False, header=False)
    assert_loans(read_table(ods.getvalue()), "header_rows")
    book = book_of(Loans=rows)
    for cells in ("A1:B1", "C1:C2", "D1:D2"):
        book["Loans"].merge_cells(cells)
    assert list(read_table(saved(book)).frame) == list(loans)


def test_sas_transport_files(tmp_path, loans, assert_loans):
    for version in (5, 8):
        pyreadstat.write_xport(loans, str(tmp_path / "loans"), file_format_version=version)
        assert_loans(read_path(tmp_path / "loans"))


DISPLAYS = {
    pyreadstat.write_dta: {
        "%tdDD/NN/CCYY": (23_406, pd.Timestamp("2024-01-31")),
        "%tcHH:MM": (90_000, pd.Timestamp("1960-01-01 00:01:30")),
    },
    pyreadstat.write_sav: {
        "EDATE10": (86_400, pd.Timestamp("1582-10-15")),
        "ADATE10": (265_621_593_600, pd.Timestamp("9999-12-31")),
        "TIME8": (94_200, 94_200),
        "DTIME11": (94_200, 94_200),
    },
    pyreadstat.write_xport: {
        "DDMMYY10.": (23_406, pd.Timestamp("2024-01-31")),
        "DATETIME20.": (90, pd.Timestamp("1960-01-01 00:01:30")),
    },
}


@pytest.mark.parametrize("write", DISPLAYS)
def test_a_display_format_says_what_a_stored_number_means(write, tmp_path):
    formats, (stored, meant) = (
        dict(zip("abcd", DISPLAYS[write], strict=False)),
        zip(*DISPLAYS[write].values(), strict=True),
    )
    frame = pd.DataFrame([stored], columns=list(formats)).reindex([0, 1]).assign(w=[1.5, 2])
    write(frame, str(tmp_path / "a"), variable_format=formats)
    values = read_path(tmp_path / "a").frame[list(formats)]
    assert tuple(values.iloc[0]) == meant
    assert values.iloc[1].isna().all()


def test_int96_times_keep_years_that_nanoseconds_cannot_hold():
    file, moments = io.BytesIO(), [datetime(9999, 12, 31), datetime(1500, 1, 1, 12)]
    parquet.write_table(pa.table({"until": moments}), file, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(file.getvalue()).frame["until"].tolist() == moments


ARFF = """% Made-up trees
@RELATION orchard
@attribute 'tree height' REAL
@attribute soil{clay,'sandy, dry',None}
@attribute grade {1,2,3}
@attribute planted date "yyyy-MM-dd"
@data
4.5, 'sandy, dry', 1, 2020-01-31
% a remark
?,None,"2",? % another
{0 2.5, 2 3, 3 2021-02-28}
"""


def test_arff_with_quotes_comments_and_sparse_rows():
    table = read_table(ARFF.encode())
    assert table.kinds == {"tree height": "numeric", "soil": "categorical", "grade": "categorical", "planted": "date"}
    np.testing.assert_array_equal(table.frame["tree height"], [4.5, np.nan, 2.5])
    assert table.frame[["soil", "grade"]].to_numpy().tolist() == [["sandy, dry", "1"], ["None", "2"], ["clay", "3"]]
    assert (table.lines.tolist(), table.notes) == ([8, 10, 11], ())
    with refused(12, 2, 4):
        read_table(f"{ARFF}1,clay\n".encode())


@pytest.mark.parametrize("weighted", ["2.5,no,{3}", "2.5, no, { 3.0 } % thrice", "2.5 no {3e0}", "{0 2.5}, {3}"])
def test_arff_row_weights_are_a_column_that_is_neither_feature_nor_target(weighted, tmp_path):
    rows = [f"{i / 7},{'yes' if i % 3 else 'no'}" + ",{3}" * (i % 2) for i in range(60)]
    header = ["@relation r", "@attribute x real", "@attribute y {no,yes}", "@data"]
    (path := tmp_path / "weighted.arff").write_text("\n".join([*header, "1,yes", weighted, *rows]))
    assert read_path(path).frame[:2].to_numpy().tolist() == [[1, "yes", 1], [2.5, "no", 3]]
    found = engine.compare(path, models=["lda"]).to_dict()
    assert (found["target"], [feature["name"] for feature in found["features"]]) == ("y", ["x"])
    assert [note["columns"] for note in found["notes"] if note["code"] == "likely_weights"] == [["row weight"]]


def test_a_sheet_is_capped_where_a_process_cannot_limit_itself(loans, monkeypatch):
    def without_own_limit(name, file, kind, request, output, cap):
        isolation.run_script(name, file, kind, (request[0], 2**40), output, 60 * 2**20)

    monkeypatch.setattr(workbook, "run_script", without_own_limit)
    book = book_of(Stray=rows_of(loans), Loans=rows_of(loans))
    book["Stray"].cell(50_000, 200, 1)  # a rectangle of 320 MB
    with pytest.raises(FourfoldError, match="spans too many cells"):
        read_table(saved(book))
    assert len(read_table(saved(book), options=Settings(sheet="Loans"))) == len(loans)


@pytest.mark.parametrize("name", [None, "__null_dask_index__", "loan"])
@pytest.mark.parametrize("index", [np.arange(0, 400, 2), np.arange(200) % 25], ids=["filtered", "stacked"])
def test_a_stored_index_is_an_identifier(name, index):
    frame = pd.DataFrame({"x": np.arange(200) / 7, "y": ["no", "yes"] * 100}, pd.Index(index, name=name))
    assert list(read_table(frame.to_parquet()).kinds.values()) == ["numeric", "categorical", "identifier"]
    if name != "loan":
        saved_twice = pd.read_csv(io.StringIO(frame.to_csv())).set_axis(index).to_csv()
        assert list(read_table(saved_twice.encode()).kinds.values()) == [*["identifier"] * 2, "numeric", "categorical"]
