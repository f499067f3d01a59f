"""Every operator means the same in every target, blanks and awkward text included."""

import io
import sqlite3
from datetime import date
from decimal import Decimal
from itertools import product

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import psycopg
import pytest

from engine.errors import FourfoldError
from engine.expressions.evaluation import FUNCTIONS
from engine.expressions.excel import excel_cells
from engine.expressions.printing import SelfTest
from engine.expressions.python import python_module
from engine.expressions.query import sql_query
from engine.expressions.tree import (
    COMPARISONS,
    apply,
    binned,
    by_level,
    case,
    coalesce,
    constant,
    guarded,
    interpolated,
    is_blank,
    lookup,
    named,
    nodes_of,
    square,
    table_column,
    total,
)
from engine.expressions.workbook import excel_workbook
from tests.expressions.targets import TABLE, TARGETS, in_evaluator, run_in

NAN = np.nan
a, b, word, day = table_column("a"), table_column("b"), table_column("word", "text"), table_column("day", "date")
ROWS = pd.DataFrame(product([-2.5, 0.0, 1.0, 3.0, NAN], [0.0, 1.0, 2.0, NAN]), columns=["a", "b"]).assign(
    word=["yes", "no", "maybe", None] * 5,
    day=pd.to_datetime(["2020-01-01 00:00", "2020-01-01 12:00", None, "1969-12-31 00:00", "2020-01-02 00:00"] * 4),
)
ABOVE, BIG = apply(">", a, 0), apply(">", b, 1)
LEVEL = named("level", lookup(word, {"no": 0, "yes": 1}))
OPERATIONS = {
    "arithmetic": -2 * (a - b) * (a + 1) + 1.5,
    "minus a square": -square(a) - square(-b),
    "division": a / b / 4,
    "whole division": by_level(LEVEL, [1, 3]) / by_level(LEVEL, [2, 2], 2),
    "logarithm": apply("ln", a) + apply("exp", b),
    "roots": apply("sqrt", a) + apply("floor", a / 2),
    "calendar": apply("year", day) + apply("month", day) * apply("day", day),
    "extremes": apply("greatest", a, b, 0.5) + 10 * apply("least", a, b),
    "clips": apply("clip", a, -1, 2) * guarded(b, 0.5, 1.5),
    **{f"compare {place}": apply("indicator", apply(test, a, b)) for place, test in enumerate(COMPARISONS)},
    **{name: apply("indicator", apply(name, ABOVE, BIG)) for name in ("and", "or")},
    "not": apply("indicator", apply("not", named("above", ABOVE))),
    "blank": apply("indicator", is_blank(a / b)) + 2 * apply("indicator", is_blank(LEVEL)),
    "coalesce": coalesce(named("ratio", a / b), b) + coalesce(apply("ln", a), 7),
    "case": case([(ABOVE, b), (BIG, None), (apply("=", word, "maybe"), -1)], 9),
    "levels": by_level(LEVEL, [0.25, None], 4),
    "integer": apply("integer", 2 * b),
    "numbers": lookup(a, {0.0: 5, -2.5: 6}, 7, 8),
    "bins": binned(a, [0, 1], [10, 20, 30], 40, right=[True, False]),
    "curve": interpolated(a, np.array([-1.0, 0.5, 2.0]), np.array([4.0, -2.0, 1.0])),
    "level curve": interpolated(a, np.array([0.0, 1.0]), np.array([3.0, 3.0])),
    "days": named("filled day", coalesce(day, 5)) - 18000,
}
TEXT_OPERATIONS = {
    "number": apply("to_number", word),
    "date": apply("to_date", word),
    "length": apply("length", word),
    "contains": apply("indicator", apply("contains", word, ",")),
    "changed": apply("concat", "<", apply("substring", apply("replace", apply("lower", word), ",", ";"), 2, 4)),
}
LABELS = ["O'Neil", '=1+"a"', "back\\slash%", "서울", "Évry", "a*", "01", "True", "'); DROP TABLE x; --", "{0} %s"]
LABELS += ["two words", "bell\a", "long " + "😀" * 300, "x" * 9000]


def assert_same(found, expected):
    for name in expected:
        np.testing.assert_allclose(found[name].replace("", None).astype(float), expected[name], 1e-12, err_msg=name)


def test_the_evaluator_spreads_blanks_as_sql_does():
    assert {node.operator for node in nodes_of((OPERATIONS | TEXT_OPERATIONS).values())} >= FUNCTIONS.keys()
    found = in_evaluator(OPERATIONS, ROWS).set_index(pd.MultiIndex.from_frame(ROWS[["a", "b"]].fillna(9)))
    np.testing.assert_array_equal(found["division"][3.0], [NAN, 0.75, 0.375, NAN])
    np.testing.assert_array_equal(found["and"][9.0], [0, 0, NAN, NAN])
    np.testing.assert_array_equal(found["or"][9.0], [NAN, NAN, 1, NAN])
    np.testing.assert_array_equal(found["case"][9.0], [9, 9, NAN, 9])
    np.testing.assert_array_equal(found["bins"][:, 0.0], [10, 10, 30, 30, 40])
    np.testing.assert_array_equal(found["logarithm"][:, 0.0], [NAN, NAN, 1, 1 + np.log(3), NAN])


@pytest.mark.parametrize("target", TARGETS[1:])
def test_operators(target, request):
    outputs = OPERATIONS | {"said": case([(ABOVE, 'it\'s "so"')], coalesce(word, "=nothing"))}
    (found,) = run_in(target, [(outputs, ROWS)], request)
    assert_same(found, in_evaluator(OPERATIONS, ROWS))
    assert found["said"].tolist() == in_evaluator(outputs, ROWS)["said"].tolist()


@pytest.mark.parametrize("target", TARGETS)
def test_names_and_labels_stay_text(target, request):
    name, labels = "=A1 \"x\" 'y' [z] %s {0} --", [label for label in LABELS if target != "excel" or "\a" not in label]
    level = named("*/ '''\" # --", lookup(table_column(name, "text"), {it: k for k, it in enumerate(labels)}, -1, -2))
    cells, expected = [*labels, "new", None], [*range(len(labels)), -1, -2]
    if target != "equation":  # which asks for labels as they are shown
        cells += [" o'NEIL ", "évry", "ÉVRY", "1", "TRUE", "twowords", " "]
        expected += [0, 4, 4, 6, 7, 10, -2]
    exact = lookup(table_column(name, "text"), {"new": 1, "NEW": 2}, 0, 0)
    outputs = {"@" + name: level + 0.5, "exact": exact}
    (found,) = run_in(target, [(outputs, pd.DataFrame({name: cells}))], request)
    assert_same(found, {"@" + name: np.add(expected, 0.5), "exact": [cell == "new" for cell in cells]})


@pytest.mark.parametrize("target", [target for target in TARGETS if target != "equation"])
def test_long_and_deep_formulas(target, request):
    a = named("half", table_column("a") / 2)
    random, doubled, deep = np.random.default_rng(0), a, a
    for _ in range(40):  # written out, this would have a million million terms
        doubled = named("doubled", doubled * 0.5 + doubled * 0.5001)
    for _ in range(12 if target == "sqlite" else 40):  # SQLite's parser has a short stack
        deep = apply("greatest", 0.9 * deep + 0.1, -1) if target in ("excel", "sqlite") else square(0.1 * deep) + 1
    knots = np.sort(random.uniform(-3, 4, 700))
    outputs = {
        "sum": total(weight * (a - place) for place, weight in enumerate(random.normal(size=1200))),
        "curve": coalesce(interpolated(a, knots, random.normal(size=700)), 0),
        "bins": binned(a, knots[::5], range(141), -1),
        "doubled": doubled,
        "deep": deep,
    }
    (found,) = run_in(target, [(outputs, rows := ROWS[::4].reset_index(drop=True))], request)
    for name, expected in in_evaluator(outputs, rows).items():
        np.testing.assert_allclose(found[name].replace("", None).astype(float), expected, 1e-9, err_msg=name)


@pytest.mark.parametrize("target", [target for target in TARGETS if target != "equation"])
def test_text(target, request):
    cells = ["-12.5", "83.7e-2", ".5", "1,5", "0,361", "83%", "n/a", "$", "2020-02-29", "1970-01-02 12:00", "3/1/70"]
    cells += [None, *["$1,200.50", "1.200,500"] * (target != "excel")]  # a spreadsheet makes a number of it when typed
    (found,) = run_in(target, [(TEXT_OPERATIONS, pd.DataFrame({"word": cells}))], request)
    expected = {
        "number": [-12.5, 0.837, 0.5, *[NAN] * 9, 1200.5, NAN],
        "date": [*[NAN] * 8, 18321, 1.5, *[NAN] * 4],
        "length": [NAN if cell is None else len(cell) for cell in cells],
        "contains": [NAN if cell is None else "," in cell for cell in cells],
    }
    assert_same(found, {name: values[: len(cells)] for name, values in expected.items()})
    assert found["changed"].fillna("").tolist()[4:7] == ["<;361", "<3%", "</a"]


@pytest.mark.parametrize("target", ["sqlite", "duckdb", "postgres"])
def test_a_column_that_the_table_lacks_is_an_error(target, request):
    with pytest.raises((sqlite3.Error, duckdb.Error, psycopg.Error), match="absent"):
        run_in(target, [({"twice": 2 * table_column("absent")}, ROWS)], request)


def test_printed_python_takes_the_values_that_programs_hold():
    exec(python_module({"a": a, "day": day}), printed := {})
    assert printed["score"]({"a": np.float32(0.1), "day": date(1970, 1, 3)}) == {"a": 0.1, "day": 2}
    assert printed["score"]({"a": Decimal("1.5"), "day": pd.Timestamp(0)}) == {"a": 1.5, "day": 0}
    assert printed["score"]({"a": pd.NA, "day": pd.NaT}) == {"a": None, "day": None}
    with pytest.raises(KeyError, match="day"):
        printed["score"]({"a": 1})


def test_a_workbook_holds_users_text_as_text():
    texts = ["=1+1", "{=A1}", "http://example.org", "bell\a"]
    outputs = {texts[1]: lookup(table_column(texts[0], "text"), {texts[3]: 1}, 0)}
    test = SelfTest([{texts[0]: texts[1]}], [{texts[1]: 0.0}])
    book = openpyxl.load_workbook(io.BytesIO(excel_workbook(outputs, [], test, {"Notes": [texts]})))
    for cell in (*book["Score"][1], book["Score"]["A2"], *book["Notes"][1]):
        assert (cell.data_type, cell.hyperlink) == ("s", None)


def test_more_values_than_a_target_holds_are_refused():
    wide = {"sum": total(named("n", table_column(f"x{place}") + constant(1)) for place in range(8200))}
    with pytest.raises(FourfoldError, match="16,384"):
        excel_cells(wide)
    with pytest.raises(FourfoldError, match="1,600"):
        sql_query(wide, TABLE, "postgres")
