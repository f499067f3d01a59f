"""A formula means what SQL's reader expects, in every target, and anything else is refused with its place."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import FourfoldError
from engine.expressions.functions import MEANINGS
from engine.expressions.quoting import names_in, quote_name, quote_value
from engine.expressions.tree import apply
from engine.settings import Settings
from engine.tables.recipe import Scope
from tests.expressions.targets import TARGETS, in_evaluator, run_in
from tests.said import refused

N = np.nan
ROWS = pd.DataFrame(
    {
        "a": [4.0, -2.5, 0.0, N],
        "yearly income": [2.0, 0.0, 1.005, 3.0],
        "default": ["Late (31 days)", "current", "Öst", None],
        "owner": ["True", "False", None, "True"],
        "date": pd.to_datetime(["2000-02-29", "1969-12-31 18:00", "2006-03-15", None], format="ISO8601"),
        "seen": pd.to_datetime(["2018-02-28", "1970-01-31", "2024-03-15", "2024-01-01"]),
    }
)
KINDS = dict(zip(ROWS, ["numeric", "numeric", "categorical", "categorical", "date", "date"], strict=True))
NUMBERS = {
    'a / "yearly income"': [2, N, 0, N],
    "1 - a - -2 * A / 8": [-2, 2.875, 1, N],
    "7 / 2 + 0 * a": [3.5, 3.5, 3.5, N],
    "ABS(a) + SQRT(a)": [6, N, 0, N],
    "POWER(a, 3) + POWER(a, 2)": [80, -9.375, 0, N],
    "POWER(a, 1.5) + POWER(2, -1)": [8.5, N, 0.5, N],
    "EXP(a * 200)": [N, np.exp(-500), 1, N],
    "LN(a) + LOG2(a) + LOG10(25 * a)": [np.log(4) + 4, N, N, N],
    "FLOOR(a) + 10 * CEIL(a)": [44, -23, 0, N],
    'ROUND(a) + ROUND("yearly income", 2) + ROUND(1250, -2)': [1306, 1297, 1301.01, N],
    "LEAST(a, 1) + GREATEST(a, 1, 2)": [5, -0.5, 2, N],
    'COALESCE(NULLIF(a, 0), NULL, "yearly income")': [4, -2.5, 1.005, 3],
    "IF(a > 0, 1, NULL)": [1, N, N, N],
    "CASE default WHEN 'CURRENT' THEN 1 WHEN 'öst' THEN 2 ELSE 3 END": [3, 1, 2, 3],
    "(a > 0) + (a >= 0)": [2, 0, 1, N],
    "10000 * YEAR(date) + 100 * MONTH(date) + DAY(date)": [20000229, 19691231, 20060315, N],
    "DAYS_BETWEEN(date, seen) + (seen - (date + 1))": [13147, 59.5, 13149, N],
    "MONTHS_BETWEEN(date, seen)": [216 - 1 / 31, 1, 216, N],
    "FLOOR(YEARS_BETWEEN(date, seen))": [17, 0, 18, N],
    "YEAR(COALESCE(date, seen)) + DAYS_BETWEEN(DATE('2024-01-01'), '2024-01-02')": [2001, 1970, 2007, 2025],
    "TO_NUMBER(SUBSTR(default, 7, 2)) + LENGTH(LEFT(default, 4))": [35, N, N, N],
}
TRUTHS = {
    "default = 'Current'": [0, 1, 0, N],
    "'Current' <> default": [1, 0, 1, N],
    "default NOT IN ('Current', 'ÖST')": [1, 0, 0, N],
    "a IN (4, 0) AND NOT a BETWEEN 1 AND 4": [0, 0, 1, N],
    "a NOT BETWEEN -3 AND 0 OR owner": [1, 0, N, 1],
    "0 < a": [1, 0, 0, N],
    "owner = TRUE": [1, 0, N, 1],
    "owner IS NOT TRUE": [0, 1, 1, 0],
    "(a > 0) = 'yes'": [1, 0, 0, N],
    "a / a IS NULL AND default IS NOT NULL": [0, 0, 1, 0],
    "date >= '2000-02-29' AND date < DATE '2006-03-15'": [1, 0, 0, N],
    "default LIKE 'late%' OR default LIKE '%ÖST'": [1, 0, 1, N],
    "default NOT LIKE '%rr%'": [1, 0, 1, N],
    "CONTAINS(default, 'T') AND NOT (STARTS_WITH(default, 'ate') OR ENDS_WITH(default, 'st'))": [1, 1, 0, N],
    "CONCAT(REPLACE(default, 'rr', 'r'), '-') || owner = 'curent-false'": [0, 1, N, N],
    "CASE WHEN a < 0 THEN 'low' WHEN a > 0 THEN default END IN ('low', 'Late (31 days)')": [1, 1, N, N],
}


def parsed(text, kind=None):
    return Scope(KINDS).formula(text, kind).expression


@pytest.mark.parametrize("target", [target for target in TARGETS if target != "equation"])
def test_every_function_in_every_target(target, request):
    assert all(usage.partition("(")[0] + "(" in " ".join(NUMBERS | TRUTHS) for usage in MEANINGS)
    outputs = {text: parsed(text) for text in NUMBERS} | {it: apply("indicator", parsed(it, "truth")) for it in TRUTHS}
    named = {f"out {place}": value for place, value in enumerate(outputs.values())}
    (found,) = run_in(target, [(named, ROWS)], request)
    for name, (text, expected) in zip(named, (NUMBERS | TRUTHS).items(), strict=False):
        np.testing.assert_allclose(found[name].replace("", None).astype(float), expected, 1e-12, err_msg=text)


@pytest.mark.parametrize(
    ("text", "code", "place", "named"),
    [
        ("a + defualt", "unknown_column", 5, "'default'"),
        ('1 + "yearly incme"', "unknown_column", 5, "'yearly income'"),
        ("2 * SQR(a)", "unknown_function", 5, "SQRT"),
        ("LOG(a)", "unknown_function", 1, "LN"),
        ("read_csv('/etc/passwd')", "unknown_function", 1, "read_csv"),
        ("__import__('os')", "unknown_function", 1, "__import__"),
        ("SUM(a)", "unknown_function", 1, "SUM"),
        ("a IN (SELECT a FROM t)", "subquery", 7, ""),
        ("a > 1; DROP TABLE t", "syntax", 6, ";"),
        ("yearly income > 1", "syntax", 8, "income"),
        ("a > 5%", "syntax", 6, "0.05"),
        ("default = 'it's'", "syntax", 16, ""),
        ("(a + 1", "syntax", 1, ""),
        ("a +", "syntax", 3, ""),
        ("a, a", "syntax", 2, ""),
        ("CASE WHEN a > 1 THEN 2", "syntax", 1, "END"),
        ("a = NULL", "syntax", 1, "IS NULL"),
        ("1e308 * 10", "syntax", 1, ""),
        ("ROUND(a, 1, 2)", "arguments", 1, "ROUND(x, digits)"),
        ("a + default", "mismatch", 5, "'default' holds text"),
        ("default > 5", "mismatch", 1, "'default' holds text"),
        ("a = 'four'", "mismatch", 5, "number"),
        ("date > 2020", "mismatch", 8, "date"),
        ("date > '31/12/2020'", "mismatch", 8, "31/12/2020"),
        ("IF(a > 1, 1, 'x')", "mismatch", 14, "number"),
        ("a AND owner", "mismatch", 1, "'a' holds a number"),
        ("(" * 17 + "a" + ")" * 17, "too_deep", 17, "16"),
        ("NOT " * 900 + "owner", "too_deep", 1, "16"),
    ],
    ids=lambda it: str(it)[:25],
)
def test_refusals_give_the_place_and_the_nearest_name(text, code, place, named):
    with refused(code=code) as caught:
        parsed(text)
    assert f"at character {place}:" in str(caught.value)
    assert named in str(caught.value).partition("at character")[2]


def test_the_limits_are_reached_before_they_are_passed():
    deepest, longest = "ABS(" * 16 + "a" + ")" * 16, "+".join(["a"] * 2000)
    found = in_evaluator({"deep": parsed(deepest), "long": parsed(longest)}, ROWS)
    assert found.iloc[1].tolist() == [2.5, -5000]
    assert Settings(where=longest).where == (longest,)
    with refused(code="too_long"):
        Settings(where=longest + "+a")
    with refused(code="too_many_formulas"):
        Settings(where=[f"a > {n}" for n in range(101)])


WORDS = (
    "a default date owner 1 1e . 'x' '' ( ) ( ) , + - * / = < || AND NOT IN IS NULL TRUE BETWEEN LIKE IF COALESCE ABS"
)


@settings(derandomize=True, max_examples=600, deadline=None, database=None)
@given(st.lists(st.sampled_from([*WORDS.split(), "CASE", "WHEN", "THEN", "ELSE", "END"]), max_size=8))
def test_any_words_are_a_formula_or_a_refusal(words):
    try:
        value = parsed(" ".join(words))
    except FourfoldError as error:
        assert "at character" in str(error)  # noqa: PT017
    else:
        assert len(in_evaluator({"value": value}, ROWS)) == len(ROWS)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(*[st.text("ab1 '\"\\-.(),;%Éé서{}_", min_size=1, max_size=6).filter(lambda it: it == it.strip())] * 2)
def test_any_name_and_label_can_be_written(name, label):
    text = f"{quote_name(name)} = {quote_value(label)}"
    value = Scope({name: "categorical"}).formula(text).expression
    assert in_evaluator({"same": value}, pd.DataFrame({name: [label, "other"]}))["same"].tolist() == [1, 0]
    assert names_in(text) == [name]
