"""The functions that a printed Python file carries. A blank number or truth is NaN, and blank text is None."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

from engine.expressions.labels import label_places, number_label

AROUND_A_NUMBER = " $€£¥₩"
NUMBER_PATTERN = (
    "^[+-]?(?:(?:[0-9]{1,60}|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,9})(?:[.][0-9]{0,60})?|[.][0-9]{1,60})"
    "(?:[eE][+-]?[01]?[0-9]?[0-9])?$"
)
DATE_PATTERN = "^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:[.][0-9]+)?)?)?$"


def is_blank(value: Any) -> bool:
    """The last two names are pandas' blanks."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return not value.strip() if isinstance(value, str) else bool(value != value)


def cell(row: Mapping[str, Any], name: str) -> Any:
    if name not in row:
        raise KeyError(f"The row lacks the column {name!r}. Add it, with None if its value is unknown.")
    return row[name]


def read_text(row: Mapping[str, Any], name: str) -> str | None:
    value = cell(row, name)
    return None if is_blank(value) else number_label(value) if isinstance(value, float) else str(value).strip()


def read_number(row: Mapping[str, Any], name: str) -> float:
    """By way of text, so that a float32 of 0.1 is 0.1."""
    value = cell(row, name)
    number = float(str(value)) if isinstance(value, (Real, Decimal)) and not isinstance(value, bool) else math.nan
    return number if math.isfinite(number) else math.nan


def read_date(row: Mapping[str, Any], name: str) -> float:
    return to_date(read_text(row, name))


def to_number(text: str | None) -> float:
    """With a decimal point, and perhaps with commas between the thousands and a currency sign."""
    found = re.match(NUMBER_PATTERN, "" if is_blank(text) else str(text).strip(AROUND_A_NUMBER))
    return float(found[0].replace(",", "")) if found else math.nan


def to_date(text: str | None) -> float:
    """2024-12-31, with any time of day but no zone, as days since 1970."""
    try:
        moment = datetime.fromisoformat(str(text) if re.match(DATE_PATTERN, str(text)) else "")
    except ValueError:
        return math.nan
    return (moment - datetime(1970, 1, 1)) / timedelta(days=1)


def on_text(function: Callable[..., Any], *values: Any) -> Any:
    return None if any(value is None or value != value for value in values) else function(*values)


def concat(*texts: str | None) -> Any:
    return on_text(lambda *parts: "".join(parts), *texts)


def lower(text: str | None) -> Any:
    return on_text(str.lower, text)


def replace(text: str | None, old: str, new: str) -> Any:
    return on_text(str.replace, text, old, new)


def substring(text: str | None, start: float, most: float) -> Any:
    """The first character is number 1."""
    return on_text(lambda whole, at, size: whole[int(at) - 1 :][: int(size)], text, start, most)


def contains(text: str | None, part: str | None) -> Any:
    return strictly(str.__contains__, text, part)


def length(text: str | None) -> Any:
    return strictly(len, text)


def result(value: Any, kind: Callable[[Any], Any]) -> Any:
    return None if value is None or value != value else kind(value)


def strictly(function: Callable[..., Any], *values: Any) -> Any:
    """Blank if any of the values is."""
    return math.nan if any(value is None or value != value for value in values) else function(*values)


def decided(by: bool, *tests: float) -> float:
    """AND is decided by any false test and OR by any true one, even beside a blank."""
    return by if by in tests else strictly(lambda *_: not by, *tests)


def divide(above: float, below: float) -> float:
    return above / below if below else math.nan


def square(value: float) -> float:
    return value * value


def ln(value: float) -> float:
    return math.log(value) if value > 0 else math.nan


def sqrt(value: float) -> float:
    return math.sqrt(value) if value >= 0 else math.nan


def floor(value: float) -> float:
    return float(math.floor(value)) if math.isfinite(value) else value


def year(days: float) -> Any:
    return strictly(lambda it: (datetime(1970, 1, 1) + timedelta(floor(it))).year, days)


def month(days: float) -> Any:
    return strictly(lambda it: (datetime(1970, 1, 1) + timedelta(floor(it))).month, days)


def day(days: float) -> Any:
    return strictly(lambda it: (datetime(1970, 1, 1) + timedelta(floor(it))).day, days)


def clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def coalesce(value: Any, fallback: Any) -> Any:
    return fallback if is_blank(value) else value


def lookup(key: Any, values: Mapping[Any, float], other: float, blank: float) -> float:
    if isinstance(key, str) and key not in values and not is_blank(key):
        return [*values.values(), other][label_places([key], list(values))[0]]
    return blank if is_blank(key) else values.get(key, other)


def interpolate(value: float, knots: Sequence[float], heights: Sequence[float]) -> float:
    if math.isnan(value):
        return value
    above = bisect_right(knots, value)
    if above in (0, len(knots)):
        return heights[-1 if above else 0]
    share = (value - knots[above - 1]) / (knots[above] - knots[above - 1])
    return heights[above - 1] + share * (heights[above] - heights[above - 1])
