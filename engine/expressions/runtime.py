"""The functions that a printed Python file carries. A blank number or truth is NaN, and blank text is None."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from engine.expressions.labels import label_places, number_label


def is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def read_text(row: Mapping[str, Any], name: str) -> str | None:
    value = row[name]
    return None if is_blank(value) else number_label(value) if isinstance(value, float) else str(value)


def read_number(row: Mapping[str, Any], name: str) -> float:
    try:
        number = math.nan if is_blank(row[name]) else float(row[name])
    except (TypeError, ValueError):
        raise ValueError(f"{name!r} should be a number, but is {row[name]!r}.") from None
    return number if math.isfinite(number) else math.nan


def read_date(row: Mapping[str, Any], name: str) -> float:
    """As days since 1970."""
    if is_blank(row[name]):
        return math.nan
    try:
        moment = datetime.fromisoformat(str(row[name]).strip())
    except ValueError:
        raise ValueError(f"{name!r} should be a date such as 2024-12-31, but is {row[name]!r}.") from None
    return (moment.replace(tzinfo=None) - datetime(1970, 1, 1)) / timedelta(days=1)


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
