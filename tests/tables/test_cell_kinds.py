"""Each kind of cell, as people write it, and the look-alikes that it must leave alone."""

import io
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from engine.settings import Settings
from engine.tables.files import delimited
from engine.tables.frames import table_from_frame
from engine.tables.read import read_table
from tests.tables.test_kinds import MANY, codes, read


@pytest.mark.parametrize(
    ("cell", "value", "code"),
    [
        *((cell, 2, "at_limit") for cell in ["<2.0", "< 2", "≤2", "<=2", "＜２", "less than 2", "unter 2", "2 미만"]),
        *((cell, 60, "at_limit") for cell in [">60", "≥ 60", "60+", "60 or more", "plus de 60", "60以上", "60세 이상"]),
        *((cell, 0, "at_limit") for cell in ["<LOD", "< LLOQ", "BLQ", "below detection limit"]),
        *((cell, 132, "flagged_values") for cell in ["132 H", "132L", "132 HH", "132 (H)", "132*", "↑132", "132 High"]),
        (">500 H", 500, "flagged_values"),
        ("4,436만원", 44_360_000, "magnitudes"),
        ("1억 2천만", 120_000_000, "magnitudes"),
        ("1억 2,500만 300원", 125_000_300, "magnitudes"),
        ("3.5万円", 35_000, "magnitudes"),
        ("$1.2M", 1_200_000, "magnitudes"),
        ("-45k", -45_000, "magnitudes"),
        ("2.5 Mio. €", 2_500_000, "magnitudes"),
        ("₹12 lakh", 1_200_000, "magnitudes"),
    ],
)
def test_a_number_with_something_more_keeps_its_value_with_a_note(cell, value, code):
    table = read([cell] * 40 + MANY)
    assert table.frame["v"].tolist() == [value] * 40 + list(map(float, MANY))
    assert (table.notes[0].code, table.notes[0].figures["rows"], table.notes[0].labels) == (code, 40, (cell,))
    assert "stray_values" not in codes(table)


def test_notations_follow_the_decimal_comma_and_combine_in_one_column():
    cells = ["<0,5", "7,25 H", "1,5 L", ">1.000", "1,5 Mio", *(it.replace(".", ",") for it in MANY)]
    assert read(cells).frame["v"].tolist()[:6] == [0.5, 7.25, 1.5, 1000, 1_500_000, 10]


@pytest.mark.parametrize(
    "cells",
    [
        ["<=50K", ">50K"] * 20,
        ["<18", "18-25", "26-64", "65+"] * 10,
        ["< 1 year", "2 years", "10+ years"] * 10,
        ["1만원", "5만원", "10만원"] * 10,
        [f"{n}{'ABK'[n % 3]}" for n in range(15)] * 4,
        [f"{n} min" for n in range(20, 50)] * 2 + ["2 H"] * 5,
        ["20/20", "20/40", "20/200"] * 10,
        [f"{month}/{day}" for month in range(1, 6) for day in (3, 14, 25)] * 4,
        [f"{year}/{year + 1}" for year in range(10, 25)] * 4,
    ],
)
def test_labels_that_only_resemble_numbers_stay_labels(cells):
    table = read(cells)
    assert (table.kinds["v"], table.frame["v"].tolist(), codes(table)) == ("categorical", cells, [])


def test_a_limit_can_be_made_blank_and_zero_is_not_put_among_negative_values():
    assert read(["<2", *MANY], missing_codes=["v=<2"]).frame["v"].isna().sum() == 1
    assert codes(read(["<LOD", "-3", *MANY])) == ["stray_values"]


@pytest.mark.parametrize(
    ("name", "cells", "kind", "said"),
    [
        ("v", ["0115", "5120", "7710"] * 20, "categorical", ["codes"]),
        ("state", ["01", "06", "36", "48"] * 20, "categorical", ["codes"]),
        ("v", [f"{n * 37:04}" for n in range(200)], "identifier", []),
        ("month", ["01", "02", "11"] * 20, "numeric", []),
        ("balance", [f"{n * 37:06}" for n in range(200)], "numeric", []),
        ("v", [f"{n * 37:08}" for n in range(200)], "numeric", ["ambiguous"]),
        ("v", ["07", *["7", "8", "12"] * 20], "numeric", []),
        *(
            (name, [5000 + 37 * n for n in range(60)], "identifier", [])
            for name in ["ACCOUNTNUM", "cust_nbr", "AcctNo", "Kontonummer", "número de cuenta", "CARDNO"]
        ),
        ("v", [616_332_172 + 7919 * n for n in range(60)], "identifier", []),
        ("income", [616_332_172 + 7919 * n for n in range(60)], "numeric", []),
        ("v", [616_330_000 + 70_000 * n for n in range(60)], "numeric", []),
        ("v", [1_700_000_000 + 7919 * n for n in range(60)], "numeric", []),
        ("num_accounts", [5 + n for n in range(60)], "numeric", []),
    ],
)
def test_codes_and_amounts(name, cells, kind, said):
    table = read(cells, name)
    assert (table.kinds[name], codes(table)) == (kind, said)


def test_a_long_file_keeps_its_leading_zeros(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2**12)
    table = read([f"{n % 250 * 37:04}" for n in range(5000)], "trade")
    assert (table.kinds["trade"], table.frame["trade"][1]) == ("categorical", "0037")


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["Yes", "Yes", "Y", "No", "No", "N"], ["No", "Yes"]),
        (["Yes", "Yes", "TRUE", "1", "No", "No", "0", "Unknown"], ["No", "Unknown", "Yes"]),
        (["1"] * 200 + ["0"] * 200 + ["yes"], ["0", "1"]),
        (["Ja", "Ja", "J", "Nein", "Nein", "n"], ["Ja", "Nein"]),
        (["예", "예", "Y", "아니오", "아니오", "N"], ["아니오", "예"]),
        (["Male", "Male", "m", "Female", "Female", "F"], ["Female", "Male"]),
        (["pos", "pos", "Positive", "neg", "neg", "Negative"], ["neg", "pos"]),
        (["Full-time", "Full-time", "full time", "Full_time", "Part-time"], ["Full-time", "Part-time"]),
        (["N", "S", "E", "W", "No"], None),
        (["S", "T", "N", "O"], None),
        (["0", "1", "2", "Yes", "No"], None),
        (["A", "A-", "1-2", "12", "-1", "1"], None),
        (["M", "H", "Male"], None),
    ],
)
def test_spellings_of_one_answer_are_one_label(cells, levels):
    table = read(cells * 3)
    assert list(table.frame["v"].cat.categories) == (levels or sorted(cells))
    assert codes(table) == ["merged_labels"] * bool(levels)


def test_a_percent_sign_in_some_cells_changes_nothing():
    table = read(["55", "45.2%", "61", "7%", "38"])
    assert (table.frame["v"].tolist(), codes(table)) == ([55, 45.2, 61, 7, 38], ["percent"])


@pytest.mark.parametrize(("style", "first", "said"), [("0%", 57, ["percent"]), ("General", 0.57, [])])
def test_a_workbook_cell_typed_with_a_percent_sign_is_known_by_its_format(style, first, said):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [("v", "y"), (0.57, "a"), *((30 + n % 17, "ab"[n % 2]) for n in range(40))]:
        book.active.append(row)
    book.active["A2"].number_format = style
    book.save(file)
    table = read_table(file.getvalue())
    assert (table.frame["v"][0], table.frame["v"][1], codes(table)) == (first, 30, said)


@pytest.mark.parametrize("sep", [";", ",", "\t"])
def test_points_among_whole_hundreds_group_thousands(sep):
    table = read(["384", "2.586", "910", "3.224", "1.130", "96"], sep=sep)
    assert (table.frame["v"].tolist(), codes(table)) == ([384, 2586, 910, 3224, 1130, 96], ["ambiguous"])
    assert read(["3", "2.586", "1", "3.224", "1.131", "4"], sep=sep).frame["v"][1] == 2.586
    assert read(["384", "2.586", "910", "3.224", "1.13", "96", "7.001"], sep=sep).frame["v"][1] == 2.586


THIS_YEAR = date.today().year


@pytest.mark.parametrize("layout", ["%m/%d/%y", "%d.%m.%y", "%d-%b-%y"])
@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("date_of_birth", range(1950, 2005)),
        ("Geburtsdatum", range(THIS_YEAR - 104, THIS_YEAR - 60)),
        ("DOB", range(THIS_YEAR - 18, THIS_YEAR + 1)),
        ("hired", range(1960, 2020)),
        ("maturity", range(2020, 2056)),
    ],
)
def test_two_digit_years_fall_in_the_century_that_makes_sense(name, years, layout):
    days = [pd.Timestamp(year, 1, 13) for year in years]
    table = read([day.strftime(layout) for day in days], name)
    assert (table.frame[name].tolist(), codes(table)) == (days, ["two_digit_years"] * (years[0] < 1969))


def test_short_and_long_years_in_one_column():
    table = read(["11/18/1985", "01/07/76", "02/29/64", "09/20/2004"], "dob")
    assert table.frame["dob"].astype(str).tolist() == ["1985-11-18", "1976-01-07", "1964-02-29", "2004-09-20"]


@pytest.mark.parametrize(
    ("name", "cells", "seconds"),
    [
        ("call_length", ["4:20", "12:05"], [260, 725]),
        ("pace", ["04:20", "05:05"], [260, 305]),
        ("v", ["4:20", "1:02:10"], [260, 3730]),
        ("v", ["4:20.5", "4:21.0"], [260.5, 261]),
        ("sleep", ["07:30", "06:00"], [27_000, 21_600]),
        ("v", ["4:20", "7:00"], [15_600, 25_200]),
        ("v", ["45m", "1시간 2초", *(f"1h {n} min" for n in range(12))], [2700, 3602, *range(3600, 4320, 60)]),
        ("v", ["08:30", "14:05"], None),
        ("call start", ["8:30", "14:05"], None),
    ],
)
def test_durations_and_times_of_day(name, cells, seconds):
    table = read(cells * 3, name)
    if seconds:
        assert (table.frame[name].tolist(), codes(table)) == (seconds * 3, ["units"])
    else:
        assert table.kinds[name] == "date"


def test_a_pair_becomes_two_columns():
    cells = [f"{110 + n}/{70 + n % 9}" for n in range(30)] + ["135 / 85 mmHg", "refused", ""]
    table = read(cells)
    parts = table.frame[["v: systolic", "v: diastolic"]].to_numpy()
    np.testing.assert_array_equal(parts[[0, -3, -2, -1]], [[110, 70], [135, 85], [np.nan] * 2, [np.nan] * 2])
    assert (table.kinds["v"], codes(table)) == ("text", ["pairs", "stray_values"])
    assert "v: systolic" not in read(cells, types={"v": "categorical"}).kinds
    assert read([f"{n}/30" for n in range(30)]).frame["v: first"].tolist() == list(range(30))


@pytest.mark.parametrize("sep", [",", ";", "\t", "|"])
@pytest.mark.parametrize("names", [("marker", "outcome"), ("blood marker", "final outcome code")])
@pytest.mark.parametrize("first", [["-0.57", "1.3", "2"], ["Stage 1", "Stage 2", "Stage 3"]])
def test_two_columns_are_not_split_at_the_spaces_in_their_labels(sep, names, first):
    frame = pd.DataFrame(dict(zip(names, [first * 10, ["0 - No", "1 - Yes"] * 15], strict=True)))
    table = read_table(frame.to_csv(index=False, sep=sep).encode())
    assert (tuple(table.kinds), list(table.labels(names[1]).categories)) == (names, ["0 - No", "1 - Yes"])


@pytest.mark.parametrize("cell", ["<2.0", "25+", "132*", "<LOD"])
def test_a_limit_in_the_first_row_does_not_make_that_a_header(cell):
    frame = pd.DataFrame({"marker": [cell, *MANY[1:]], "outcome": ["No", "Yes"] * 15})
    table = read_table(frame.to_csv(index=False).encode())
    assert (list(table.kinds), table.frame["marker"].notna().sum()) == (list(frame), 30)


def test_a_released_link_reads_its_file_as_it_did():
    frame = pd.DataFrame(
        {
            "limit": ["<2", *MANY[1:]],
            "trade": ["0115", "5120", "7710"] * 10,
            "ACCOUNTNUM": 616_332_172 + 7919 * np.arange(30),
            "smokes": ["Y", "Yes", "N"] * 10,
            "pressure": [f"{110 + n % 15}/{70 + n % 15}" for n in range(30)],
            "call": ["4:20", "5:10"] * 15,
            "dob": ["05/30/68", "05/30/72"] * 15,
            "share": ["55%", "40", "30"] * 10,
        }
    )
    table = read_table(frame.to_csv(index=False).encode(), options=Settings(defaults_version=1))
    first = [np.nan, 115, 616_332_172, "Y", "110/70", pd.Timestamp("1970-01-01 4:20"), pd.Timestamp("2068-05-30"), 0.55]
    assert table.frame.iloc[0].astype(object).equals(pd.Series(first, list(frame), object))
    assert table.kinds["ACCOUNTNUM"] == "numeric"


def test_stored_numbers_beside_nothing_but_a_mark_for_missing_are_numbers():
    table = table_from_frame(pd.DataFrame({"v": ["n/a", *map(float, MANY)]}))
    assert (table.kinds["v"], table.frame["v"].isna().sum()) == ("numeric", 1)
