"""What kind each column is taken for, and what its cells become."""

import numpy as np
import pandas as pd
import pytest

from engine.settings import Settings
from engine.tables.read import read_table

MANY = [f"{10 + step * 1.25}" for step in range(30)]


def read(cells, name="v", sep="\t", **options):
    """A file with these cells in one column, beside two that say nothing about how numbers are written."""
    frame = pd.DataFrame({name: list(cells)})
    frame["k"], frame["y"] = np.arange(len(frame)) % 3, np.resize(["a", "b"], len(frame))
    return read_table(frame.to_csv(index=False, sep=sep).encode(), options=Settings(**options))


def codes(table):
    return [note.code for note in table.notes]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "1,234,567"], [1234.5, 12, 1234567]),
        (["1.234,5", "12", "1.234"], [1234.5, 12, 1234]),
        (["0,361", "1,234", ",5"], [0.361, 1.234, 0.5]),
        (["1 234,5", "1\xa0000", "2\u202f000"], [1234.5, 1000, 2000]),
        (["1'234.5", "1’000", "7"], [1234.5, 1000, 7]),
        (["12,34,567.5", "1,000", "7"], [1234567.5, 1000, 7]),
        (["(1,234.50)", "−2", "3-"], [-1234.5, -2, -3]),
        (["-$5.25", "$-6", "($ 7.00)"], [-5.25, -6, -7]),
        (["12,50 €", "1.000,00 €", "3,- €"], [12.5, 1000, 3]),
        (["$ 12.50", "$ -", "$ 3"], [12.5, 0, 3]),
        (["USD 12.5", "USD 7", "-USD 1"], [12.5, 7, -1]),
        (["Rs.100", "Rs.2.5", "Rs. 7"], [100, 2.5, 7]),
        (["1,200,000원", "500원", "0원"], [1200000, 500, 0]),
        (["36.1%", "-0.7 %", "100%"], [0.361, -0.007, 1]),
        (["1,5E-3", "2e+2", "+4"], [0.0015, 200, 4]),
        (["１２．５", "'13", '="14"'], [12.5, 13, 14]),
        (["Inf", "-inf", "$1.5"], [np.inf, -np.inf, 1.5]),
    ],
)
def test_numbers_as_people_write_them(cells, expected):
    table = read(cells)
    assert (table.frame["v"].tolist(), codes(table)) == (expected, [])


@pytest.mark.parametrize(
    ("cells", "options", "first", "said"),
    [
        (["1,234", "2,500", "12"], {}, 1234, ["ambiguous"]),
        (["1,234", "2,500", "12"], {"sep": ";"}, 1.234, ["ambiguous"]),
        (["1,234", "2,500", "12"], {"decimal": ","}, 1.234, []),
        (["1.234", "2.500", "12"], {}, 1.234, []),
        (["1.234", "2.500", "12"], {"sep": ";"}, 1.234, ["ambiguous"]),
        (["1.234", "2.500", "12"], {"decimal": ","}, 1234, []),
        (["1,5", "2.5", "3,5"], {}, 1.5, ["ambiguous"]),
        (["40%", "0.5", "30%"], {}, 0.4, ["ambiguous"]),
        (["$4", "€5", "$6"], {}, 4, ["ambiguous"]),
        ([f"{n} kg" for n in range(4, 30)], {}, 4, ["units"]),
    ],
)
def test_doubtful_numbers_get_a_note_unless_the_user_decided(cells, options, first, said):
    table = read(cells, **options)
    assert (table.frame["v"][0], codes(table)) == (first, said)


def test_one_column_settles_the_decimal_mark_for_another():
    table = read_table(b"a;b;y\n1.234;0,5;u\n2.500;1,25;v\n")
    assert (table.frame["a"].tolist(), table.notes) == ([1234, 2500], ())
    assert codes(read_table(b'a,b,y\n1.234,"1,2",u\n2.500,"2,3",v\n')) == ["ambiguous"]


@pytest.mark.parametrize("mark", ["", " ", "NA", "n/a", "NaN", "null", "None", "?", ".", "-", "#DIV/0!", "#N/A", "\\N"])
def test_marks_for_missing_among_numbers(mark):
    table = read([*MANY, mark, "1"])
    assert np.flatnonzero(table.frame["v"].isna()).tolist() == [30]
    assert (table.kinds["v"], codes(table)) == ("numeric", [])


@pytest.mark.parametrize(
    ("counts", "levels"),
    [
        ({"None": 20, "Mild": 20, "Severe": 9}, 3),
        ({"None": 2, "Mild": 30, "Severe": 30}, 3),
        ({"None": 40, "Severe": 9}, 2),
        ({"NA": 40, "Severe": 9}, 2),
        ({"NA": 3, "EU": 30, "APAC": 30}, 3),
        ({"+": 20, "-": 20}, 2),
        ({"None": 20, "1": 20, "2": 20}, 3),
        ({"NA": 3, "yes": 30, "no": 30}, 2),
        ({"None": 3, "True": 30, "False": 30}, 2),
        ({"NA": 3, "MALE": 30, "FEMALE": 30}, 2),
        ({"NA": 3, "A": 30, "B": 30, "C": 30}, 3),
    ],
)
def test_a_doubtful_mark_is_judged_by_its_company_and_the_note_says_how(counts, levels):
    table = read(np.repeat(list(counts), list(counts.values())))
    assert len(table.frame["v"].cat.categories) == levels
    assert ("value of its own." in table.notes[0].message) == (levels == len(counts))


def test_the_users_marks_replace_the_usual_ones():
    assert list(read(["NA", "yes", "no", "x"] * 9, missing=("x",)).frame["v"].cat.categories) == ["NA", "no", "yes"]
    assert read([*MANY, "-999.0", "-999"], missing=("-999",)).frame["v"].isna().sum() == 2


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([*MANY, "oops"], "numeric"),
        ([*MANY, *["<LOD"] * 12], "numeric"),
        (["0", "1"] * 20 + ["oops"], "numeric"),
        (["0", "1", "2", "3+"] * 10, "categorical"),
        (["1", "2", "3"] * 20 + ["4+"] * 5, "categorical"),
        (["1st", "2nd", "3rd"] * 10, "categorical"),
        (["10-19", "20-29", "30-39"] * 10, "categorical"),
        (["S", "M", "L", "1"] * 10, "categorical"),
        (["36 months", "60 months"] * 10, "categorical"),
        (["Jan", "Feb", "May"] * 10, "categorical"),
        (["TRUE", "FALSE"] * 10, "categorical"),
        ([f"The customer rang {n} times about the late fee" for n in range(30)], "text"),
    ],
)
def test_kind(cells, kind):
    assert read(cells).kinds["v"] == kind


@pytest.mark.parametrize("cells", [["1.0", "0.0"], ["01", "02"], ["+1", "-1"], ["TRUE", "FALSE"], ["0", "1"]])
def test_classes_are_spelled_as_written(cells):
    assert list(read(cells * 5).labels("v")) == cells * 5


def test_spellings_of_a_label_merge_under_the_commonest_whatever_the_order():
    cells = ["Yes", "Yes", " yes", "YES.", "no", "No", "New  York", "new york", "new york"]
    for order in (cells, cells[::-1]):
        table = read(order)
        assert table.frame["v"].value_counts().to_dict() == {"Yes": 4, "new york": 3, "No": 2}
        assert [(note.code, note.column) for note in table.notes] == [("merged_labels", "v")]


SHUFFLED = np.random.default_rng(0).permutation(60) + 1


@pytest.mark.parametrize(
    ("name", "cells", "identifies"),
    [
        ("n", range(1, 61), True),
        ("X", range(1, 61), True),
        ("Unnamed: 0", SHUFFLED, True),
        ("PassengerId", SHUFFLED, True),
        ("Row", SHUFFLED * 3, True),
        ("No.", SHUFFLED, True),
        ("고객번호", SHUFFLED + 9000, True),
        ("customer number", SHUFFLED * 17, True),
        ("subject_id", SHUFFLED % 12, True),
        ("patient", [f"P{n % 12}" for n in SHUFFLED], True),
        ("v", [f"AC-{n}" for n in SHUFFLED], True),
        ("name", [f"Ann {chr(65 + n % 26)}{'e' * (n // 26)}" for n in SHUFFLED], True),
        ("age", range(1, 61), False),
        ("v", SHUFFLED, False),
        ("v", np.sort(SHUFFLED**2), False),
        ("paid", SHUFFLED * 17, False),
        ("number of visits", SHUFFLED, False),
        ("body mass index", SHUFFLED, False),
        ("index", SHUFFLED / 7, False),
        ("class_id", SHUFFLED % 30, False),
        ("region_id", SHUFFLED % 9, False),
        ("subject", ["art", "maths", "music"] * 20, False),
        ("species", ["cat", "dog", "eel", "fox"], False),
    ],
)
def test_identifiers(name, cells, identifies):
    assert (read(cells, name).kinds[name] == "identifier") == identifies


def test_postcodes_are_labels():
    assert read(["01234", "90210"] * 9, "ZIP code").frame["ZIP code"].cat.categories.tolist() == ["01234", "90210"]


def test_long_identifiers_do_not_run_together():
    cells = [str(10**18 + n) for n in range(20)]
    assert list(read(cells, "id").labels("id")) == cells


@pytest.mark.parametrize(
    "layout",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y"],
        *["%Y. %m. %d.", "%Y년 %m월 %d일", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%Y%m%d"],
    ],
)
def test_dates(layout):
    moments = pd.date_range("2024-01-05 15:30" if "%M" in layout else "2024-01-05", periods=20, freq="5D")
    table = read([moment.strftime(layout) for moment in moments], "date")
    assert (table.frame["date"].tolist(), table.kinds["date"], codes(table)) == (moments.tolist(), "date", [])


def test_a_date_that_reads_both_ways_gets_a_note():
    table = read(["01/02/2024", "03/04/2024"])
    assert (table.frame["v"][0], codes(table)) == (pd.Timestamp("2024-01-02"), ["ambiguous"])


def test_day_numbers_are_dates_only_under_a_name_that_says_so():
    assert read([45322, 45400, 45330], "Visit date").frame.iloc[0, 0] == pd.Timestamp("2024-01-31")
    assert read([45322, 45400, 45330], "income").kinds["income"] == "numeric"


def test_a_kind_can_be_forced():
    table = read(["1", "two", "three", "4"], types=(("v", "numeric"),))
    np.testing.assert_array_equal(table.frame["v"], [1, np.nan, np.nan, 4])
    assert (table.notes[0].labels, table.notes[0].figures["lines"]) == (("two", "three"), [3, 4])
    assert read(["01", "2.50"], types=(("v", "categorical"),)).frame["v"].tolist() == ["01", "2.50"]
    assert read(range(1, 61), "id", types=(("id", "numeric"),)).kinds["id"] == "numeric"
    assert read(MANY, types=(("v", "text"),)).frame["v"].tolist() == MANY
    assert read(MANY, types=(("v", "identifier"),)).kinds["v"] == "identifier"
    table = read(["2024-01-31", "soon"], types=(("v", "date"),))
    assert (table.frame["v"].isna().tolist(), codes(table)) == ([False, True], ["stray_values"])


def test_identifiers_keep_their_leading_zeros():
    table = read([f"{number:03}" for number in range(7, 40)], "id")
    assert (table.kinds["id"], table.frame["id"][0]) == ("identifier", "007")
