"""The functions that a formula may call, each made of the tree's own operators, so that every target can print it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce

from engine.expressions.printing import other_cases
from engine.expressions.tree import LARGEST_EXPONENT, Expression, any_of, apply, case, constant, named, square


@dataclass(frozen=True)
class Function:
    usage: str
    meaning: str
    # The kind of each argument. "whole" is a whole number, and "literal" a text, that is written in the formula.
    takes: tuple[str, ...]
    build: Callable[..., Expression]
    optional: int = 0  # how many of the last arguments may be left out
    repeats: bool = False  # whether the last argument may be given again


def _absolute(value: Expression) -> Expression:
    return apply("greatest", value, -value)


def _exponential(value: Expression) -> Expression:
    return case([(apply("<=", value, LARGEST_EXPONENT), apply("exp", apply("clip", value, *_EXPONENTS)))])


def _power(base: Expression, exponent: Expression) -> Expression:
    if exponent.is_constant and exponent.data in range(-8, 9) and exponent.data:
        product = (
            square(base) if abs(exponent.data) == 2 else reduce(Expression.__mul__, [base] * int(abs(exponent.data)))
        )
        return product if exponent.data > 0 else constant(1) / product
    zero = apply("and", apply("=", base, 0), apply(">", exponent, 0))
    return case([(zero, 0)], _exponential(named("Exponent", exponent * apply("ln", base))))


def _rounded(value: Expression, digits: int = 0) -> Expression:
    """Halves go away from zero, as in a spreadsheet. The nudge is for 1.005, which is stored as a little less."""
    size = named("Rounded size", apply("floor", _absolute(value) * 10.0**digits + 0.5 + 1e-9))
    size = size / 10.0**digits if digits > 0 else size * 10.0**-digits
    return case([(apply("<", value, 0), 0 + -size)], size)


def _months_between(start: Expression, end: Expression) -> Expression:
    """By the calendar, so that it is whole on the same day of a later month, and an age turns on the birthday."""
    years, months, days = (apply(part, end) - apply(part, start) for part in ("year", "month", "day"))
    return 12 * years + months + days / 31


def holds_text(text: Expression, part: str, at_start: bool = False, at_end: bool = False) -> Expression:
    """In any case. The mark stands for an end of the text."""
    marked = apply("concat", _END, text, _END) if at_start or at_end else text
    lowered = named("In lower case", apply("lower", marked))
    parts = (_END * at_start + it + _END * at_end for it in other_cases(part))
    return any_of([apply("contains", lowered, apply("lower", it)) for it in parts])


_END = "¶"
_EXPONENTS = (-LARGEST_EXPONENT, LARGEST_EXPONENT)
_NUMBER, _DATE, _DATES, _TEXT_TEST = ("number",), ("date",), ("date", "date"), ("text", "literal")
_LISTED = (
    Function("ABS(x)", "x without its sign", _NUMBER, _absolute),
    Function("SQRT(x)", "the square root", _NUMBER, partial(apply, "sqrt")),
    Function("POWER(x, y)", "x to the power of y", _NUMBER * 2, _power),
    Function("EXP(x)", "e to the power of x", _NUMBER, _exponential),
    Function("LN(x)", "the natural logarithm", _NUMBER, partial(apply, "ln")),
    Function("LOG10(x)", "the logarithm to base 10", _NUMBER, lambda x: apply("ln", x) / math.log(10)),
    Function("LOG2(x)", "the logarithm to base 2", _NUMBER, lambda x: apply("ln", x) / math.log(2)),
    Function("FLOOR(x)", "rounded down", _NUMBER, partial(apply, "floor")),
    Function("CEIL(x)", "rounded up", _NUMBER, lambda x: -apply("floor", -x)),
    Function("ROUND(x, digits)", "rounded, by default to a whole number", ("number", "whole"), _rounded, optional=1),
    Function("LEAST(x, y, …)", "the smallest; blank if any is", _NUMBER * 2, partial(apply, "least"), repeats=True),
    Function(
        "GREATEST(x, y, …)", "the largest; blank if any is", _NUMBER * 2, partial(apply, "greatest"), repeats=True
    ),
    Function("DATE('2024-12-31')", "a date", _DATE, lambda date: date),
    Function("YEAR(date)", "the year", _DATE, partial(apply, "year")),
    Function("MONTH(date)", "the month, from 1 to 12", _DATE, partial(apply, "month")),
    Function("DAY(date)", "the day of the month", _DATE, partial(apply, "day")),
    Function("DAYS_BETWEEN(start, end)", "the days from start to end", _DATES, lambda start, end: end - start),
    Function("MONTHS_BETWEEN(start, end)", "calendar months, with a fraction", _DATES, _months_between),
    Function(
        "YEARS_BETWEEN(start, end)", "calendar years, with a fraction", _DATES, lambda *it: _months_between(*it) / 12
    ),
    Function("CONTAINS(text, 'part')", "whether the text holds the part", _TEXT_TEST, holds_text),
    Function("STARTS_WITH(text, 'part')", "whether it starts so", _TEXT_TEST, partial(holds_text, at_start=True)),
    Function("ENDS_WITH(text, 'part')", "whether it ends so", _TEXT_TEST, partial(holds_text, at_end=True)),
    Function("LENGTH(text)", "the number of characters", ("text",), partial(apply, "length")),
    Function("LEFT(text, n)", "the first n characters", ("text", "count"), lambda it, n: apply("substring", it, 1, n)),
    Function(
        "SUBSTR(text, start, n)",
        "n characters, counting the first as 1",
        ("text", "count", "count"),
        lambda text, start, most=32_000: apply("substring", text, start, most),
        optional=1,
    ),
    Function(
        "REPLACE(text, 'old', 'new')",
        "with each 'old', in this very case, as 'new'",
        ("text", "literal", "literal"),
        lambda text, old, new: apply("replace", text, old, new) if old else text,
    ),
    Function("CONCAT(a, b, …)", "texts joined, as a || b", ("text",) * 2, partial(apply, "concat"), repeats=True),
    Function("TO_NUMBER(text)", "the number that a text spells, or blank", ("text",), partial(apply, "to_number")),
)
FUNCTIONS = {function.usage.partition("(")[0]: function for function in _LISTED}
# These take values of any one kind, so the parser builds them itself.
CHOOSING = {
    "COALESCE(a, b, …)": "the first that is not blank",
    "NULLIF(a, b)": "a, or blank where it equals b",
    "IF(test, a, b)": "a where the test is true, and else b",
}
MEANINGS = {function.usage: function.meaning for function in _LISTED} | CHOOSING


def as_date(value: Expression) -> Expression:
    return value if value.kind == "date" else replace(value, kind="date")
