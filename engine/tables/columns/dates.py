"""Dates and times as people write them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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
_DAY_FIRST = dict.fromkeys(_OTHER_WAY, False) | dict.fromkeys(_OTHER_WAY.values(), True)
_CLOCK = r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_SERIAL_DAYS = (10_000, 80_000)  # 1927 to 2119, in days since a spreadsheet's origin
_UNIT = "datetime64[us]"


@dataclass(frozen=True, eq=False)
class Dates:
    """The moment that each word stands for, NaT where there is none."""

    values: np.ndarray
    guessed: str | None = None  # a word such as 01/02/2024 whose order nothing in its column settles
    day_first: bool | None = None  # None where the year comes first or the month is named


def parse_dates(
    words: pa.Array, day_first: bool | None = None, *, strict: bool = False, decimal_commas: bool = False
) -> Dates:
    """Read words in the one order of day, month and year that fits most of them. Times with a zone become UTC.

    `day_first` settles a tie. With `strict`, the other order is not tried.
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
    return Dates(np.where(np.isnat(values), found, values), guessed, _DAY_FIRST.get(order))


def dates_from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Spreadsheet day numbers (45322) and run-together dates (20240131) as dates, others as NaT."""
    values = np.full(len(numbers), "NaT", _UNIT)
    serial = (numbers >= _SERIAL_DAYS[0]) & (numbers <= _SERIAL_DAYS[1])
    values[serial] = np.datetime64("1899-12-30") + np.rint(numbers[serial] * 86_400).astype("timedelta64[s]")
    packed = (numbers >= 1800_01_01) & (numbers <= 2200_12_31)
    values[packed] = _moments(pa.array(numbers[packed].astype(int)).cast(pa.string()), "%Y%m%d")
    return values


def clock_seconds(words: pa.Array) -> np.ndarray:
    """Durations such as 26:10 and 0:12:30, with the hours first, as seconds. Other words are NaN."""
    clocks = pc.if_else(pc.match_substring_regex(words, r"^\d+:\d\d(?::\d\d(?:\.\d+)?)?$"), words, None)
    parts = pc.extract_regex(clocks, r"(?P<hours>\d+):(?P<minutes>\d\d):?(?P<seconds>.*)").flatten()
    hours, minutes, seconds = (
        pc.utf8_lpad(part, 1, "0").cast(pa.float64()).to_numpy(zero_copy_only=False) for part in parts
    )
    return 3600 * hours + 60 * minutes + seconds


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


def days_since_1970(dates: np.ndarray) -> np.ndarray:
    return (dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
