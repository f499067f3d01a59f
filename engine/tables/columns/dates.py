"""Dates and times as people write them."""

import re
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import phrase
from engine.tables.columns import identifiers
from engine.tables.columns.numerals import parse_numbers
from engine.tables.columns.raw import RawColumn, TypedColumn
from engine.tables.table import days_since_1970

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?"
_DAY = "|".join(
    [
        r"\d{4}[-/.] ?\d{1,2}[-/.] ?\d{1,2}\.?",
        r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])",
        r"\d{1,2}[-/.] ?\d{1,2}[-/.] ?(?:\d{4}|\d\d)",
        r"\d{4} ?[년年] ?\d{1,2} ?[월月] ?\d{1,2} ?[일日]",
        rf"\d{{1,2}}(?:st|nd|rd|th)?[-/. ]*{_MONTH}[-/, ]*(?:\d{{4}}|\d\d)",
        rf"{_MONTH}[-/ ]\d{{1,2}}(?:st|nd|rd|th)?[-/, ]+(?:\d{{4}}|\d\d)",
        rf"{_MONTH}[-/ ]\d{{4}}",
    ]
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_ZONE = r" ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)"
looks_like_date = re.compile(rf"(?:{_WEEKDAY})?(?:{_DAY})(?:[t ,:]+{_TIME}(?:{_ZONE})?)?|{_TIME}", re.I).fullmatch

# Each is tried on text whose separators have all become single spaces.
_ORDERS = ["%Y %m %d", "%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y", "%y %m %d", "%Y %m"]
_ORDERS += ["%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%b %Y", ""]
_OTHER_WAY = {"%m %d %Y": "%d %m %Y", "%m %d %y": "%d %m %y"}
_SHORT_YEAR = {order: order.replace("%Y", "%y") for order in _ORDERS if re.fullmatch(r"%. %. %Y", order)}
_DAY_FIRST = dict.fromkeys(_OTHER_WAY, False) | dict.fromkeys(_OTHER_WAY.values(), True)
_CLOCK = r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_SERIAL_DAYS = (10_000, 80_000)  # 1927 to 2119, in days since a spreadsheet's origin
_UNIT = "datetime64[us]"
_POSIX_LAST_YEAR = 2068  # pandas reads 68 as 2068, and 69 as 1969
_GAP_YEARS = 3


@dataclass(frozen=True, eq=False)
class Dates:
    """The moment that each word stands for, NaT where there is none."""

    values: np.ndarray
    guessed: str | None = None  # a word such as 01/02/2024 whose order nothing in its column settles
    day_first: bool | None = None  # None where the year comes first or the month is named
    short_years: np.ndarray | None = None  # which words have a year of two digits


def read_stored_dates(column: RawColumn) -> TypedColumn | None:
    dates = column.cells.dates
    if dates is not None and column.kind in (None, "date"):
        return column.typed("date", dates)
    if dates is not None and column.kind == "numeric" and column.format.declared:
        column.note("date", "{column} holds dates, which are read as days since 1970.")
        return column.typed("numeric", days_since_1970(dates))
    return None


def read_dates(column: RawColumn) -> TypedColumn | None:
    if column.kind != "date":
        some = column.sample if column.is_open else []
        if not some or sum(looks_like_date(word) is not None for word in some) < 0.5 * len(some):
            return None
    context, words, filled = column.context, column.words, column.filled
    day_first = column.format.day_first if context.day_first is None else context.day_first
    dates = parse_dates(
        pc.if_else(filled, words.clean, None),
        day_first,
        strict=context.day_first is not None,
        decimal_commas=context.decimal == ",",
        mixed_years=context.version > 1,
    )
    moments = dates.values
    if np.isnat(moments[filled]).any():
        numbers = parse_numbers(pc.if_else(filled & np.isnat(moments), words.clean, None)).values
        moments = np.where(np.isnat(moments), dates_from_numbers(numbers), moments)
    stray = filled & np.isnat(moments)
    stored = None if column.cells.numbers is None else dates_from_numbers(column.cells.numbers)
    read = words.counts[~np.isnat(moments)].sum() + (0 if stored is None else (~np.isnat(stored)).sum())
    if not column.kind and words.counts[stray].sum() > 0.25 * read:
        return None
    if dates.short_years is not None and dates.short_years.any() and context.version > 1:
        moments = _in_their_century(column, moments, dates.short_years)
    column.note_stray_words("dates", stray)
    if dates.guessed:
        column.note(
            "ambiguous",
            "In {column}, {label} can be read in two ways. The {first} is taken to come first{schema}. "
            "If that is wrong, set the date order {setting:date_order}.",
            label=dates.guessed,
            first=phrase("day" if dates.day_first else "month"),
            schema=phrase("" if day_first is None else ", as in the training table"),
        )
    column.format = replace(column.format, day_first=dates.day_first)
    values = words.per_row(moments, "NaT")
    return column.typed("date", values if stored is None else np.where(np.isnat(values), stored, values))


def _in_their_century(column: RawColumn, moments: np.ndarray, short: np.ndarray) -> np.ndarray:
    """Years of two digits lie within the hundred that end at the column's last year. Nobody is born in the future."""
    years = moments.astype("datetime64[Y]").astype(int) + 1970
    today, is_birth, last = date.today().year, identifiers.is_birth_name(column.name), column.format.last_year
    if last is None and not column.in_schema:
        last = _last_year(set((years[short] % 100).tolist()), today, is_birth)
        if not (is_birth and last == today):  # that one moves on with the calendar
            column.format = replace(column.format, last_year=last)
    elif last is None:
        around = _POSIX_LAST_YEAR if column.scale is None else 1970 + int(column.scale.median / 365.25) + 50
        last = today if is_birth else around
    centuries = np.where(short, (last - years) // 100, 0)
    if not centuries.any():
        return moments
    months = moments.astype("datetime64[M]")
    moved = (months + 1200 * centuries).astype(_UNIT) + (moments - months)
    column.note(
        "two_digit_years",
        "{column} has years of two digits, which are taken to lie from {first} to {last}: {label} is in {year}. "
        "If that is wrong, write the years in full.",
        first=last - 99,
        last=last,
        label=column.words.clean[place := int(np.flatnonzero(centuries)[0])].as_py(),
        year=years[place] + 100 * centuries[place],
    )
    return moved


def _last_year(endings: set[int], today: int, is_birth: bool) -> int:
    """The usual last year, unless it would cut a run of years in two. Then it is in the gap before that run."""
    usual = today if is_birth else _POSIX_LAST_YEAR
    if is_birth and not any((today + step) % 100 in endings for step in range(1, _GAP_YEARS + 1)):
        return today
    for last in range(usual, today - 20 * is_birth - 1, -1):
        if not any((last - step) % 100 in endings for step in range(_GAP_YEARS)):
            return last - _GAP_YEARS + 1 if last < usual and not is_birth else last
    return usual


def parse_dates(
    words: pa.Array,
    day_first: bool | None = None,
    *,
    strict: bool = False,
    decimal_commas: bool = False,
    mixed_years: bool = True,
) -> Dates:
    """Read words in the one order of day, month and year that fits most of them. Times with a zone become UTC.

    `day_first` settles a tie. With `strict`, the other order is not tried. With `mixed_years`, some
    years may have two digits and others four.
    """
    iso = pc.if_else(pc.match_substring_regex(words, r"^\d{4}-\d\d"), words, None)
    values = _moments(iso, "ISO8601")
    if np.isnat(values).sum() == words.null_count:
        return Dates(values)

    lower = pc.utf8_lower(words)
    days = lower
    for pattern, replacement in [
        (rf"{_WEEKDAY}|[t ,:]*{_TIME}(?:{_ZONE})?$", ""),
        (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
        (r"([a-z]{3})[a-z]*", r" \1 "),
        (r"[-/., 년年월月일日]+", " "),
    ]:
        days = pc.replace_substring_regex(days, pattern, replacement)
    encoded = pc.dictionary_encode(pc.utf8_trim_whitespace(days))
    distinct, codes = encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()
    readings = {order: _moments(distinct, order) for order in _ORDERS}
    short = {order: ~np.isnat(at) & ("%y" in order) for order, at in readings.items()}
    for order, other in _SHORT_YEAR.items():
        if mixed_years and not np.isnat(readings[order]).all():
            readings[order], short[order] = np.where(short[other], readings[other], readings[order]), short[other]
    if strict:
        readings = {order: at for order, at in readings.items() if _DAY_FIRST.get(order, day_first) == day_first}
    fits = {order: int((~np.isnat(reading)).sum()) for order, reading in readings.items()}
    order = max(fits, key=fits.__getitem__)

    guessed = None
    if order in _OTHER_WAY and fits.get(_OTHER_WAY[order]) == fits[order]:
        differ = (readings[order] != readings[_OTHER_WAY[order]]) & ~np.isnat(readings[order])
        if differ.any():
            guessed = words[int(np.argmax(codes == np.argmax(differ)))].as_py()
        if day_first is None:  # nobody writes month.day.year
            day_first = decimal_commas or bool(re.match(r"\d+\.", guessed or ""))
        order = _OTHER_WAY[order] if day_first else order
    found = np.append(readings[order], np.array(["NaT"], _UNIT))[codes] + _time_of_day(lower)
    short_years = np.append(short[order], False)[codes] & np.isnat(values)
    return Dates(np.where(np.isnat(values), found, values), guessed, _DAY_FIRST.get(order), short_years)


def dates_from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Spreadsheet day numbers (45322) and run-together dates (20240131) as dates, others as NaT."""
    values = np.full(len(numbers), "NaT", _UNIT)
    serial = (numbers >= _SERIAL_DAYS[0]) & (numbers <= _SERIAL_DAYS[1])
    values[serial] = np.datetime64("1899-12-30") + np.rint(numbers[serial] * 86_400).astype("timedelta64[s]")
    packed = (numbers >= 1800_01_01) & (numbers <= 2200_12_31)
    values[packed] = _moments(pa.array(numbers[packed].astype(int)).cast(pa.string()), "%Y%m%d")
    return values


def _moments(words: pa.Array, layout: str) -> np.ndarray:
    if not layout:  # a time of day alone is put on the first day of the epoch
        return np.array(["1970-01-01" if word == "" else "NaT" for word in words.to_pylist()], _UNIT)
    # pandas would read these two as the present moment whatever the format.
    words = pc.if_else(pc.is_in(words, pa.array(["now", "today"])), None, words)
    parsed = pd.to_datetime(words.to_pandas(), format=layout, errors="coerce", utc=True)
    return parsed.dt.tz_localize(None).to_numpy().astype(_UNIT)


def _time_of_day(words: pa.Array) -> np.ndarray:
    *clock, half = pc.extract_regex(words, rf"(?:^|[t ,]|\d{{4}}:){_CLOCK}").flatten()
    hour, minute, second = (
        pc.if_else(pc.equal(part, ""), None, part).cast(pa.float64()).fill_null(0).to_numpy() for part in clock
    )
    halves = half.fill_null("").to_numpy(zero_copy_only=False)
    hour = np.where(halves == "", hour, hour % 12 + 12 * (halves == "pm"))
    return np.rint((hour * 3600 + minute * 60 + second) * 1e6).astype("timedelta64[us]")
