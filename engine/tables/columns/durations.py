"""Lengths of time, such as 4:20 and 26:10:00, as seconds."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.tables.columns import identifiers
from engine.tables.columns.raw import FEW_VALUES, RawColumn, TypedColumn

_CLOCK = r"^(?P<first>\d{1,9}):(?P<second>\d\d(?:\.\d+)?)(?::(?P<third>\d\d(?:\.\d+)?))?$"
_IS_CLOCK = re.compile(_CLOCK).match
_SPELLED_UNITS = {
    86_400: "d|days?|일|日",
    3600: "h|hrs?|hours?|std|시간|時間|小时",
    60: "m|mins?|minutes?|분|分",
    1: "s|secs?|seconds?|sek|초|秒",
}
_SPELLED = re.compile(
    "".join(rf"(?:(\d{{1,9}}) ?(?:{words})[.,]? ?)?" for words in _SPELLED_UNITS.values()), re.I
).fullmatch
_LATEST_TIME_OF_DAY = 25 * 3600


def read_stored_durations(column: RawColumn) -> TypedColumn | None:
    cells = column.cells
    if cells.durations and cells.numbers is not None and column.kind == "date":
        return column.typed("date", np.datetime64(0, "us") + (cells.numbers * 1e6).astype("timedelta64[us]"))
    if cells.durations and column.kind in (None, "numeric"):
        column.note("units", "{column} holds times or durations, which are read as seconds.")
        column.kind = "numeric"
    return None


def read_durations(column: RawColumn) -> None:
    """A column of clock readings holds times of day, unless its values or its name say otherwise."""
    if column.is_open and column.sample and np.mean([bool(_IS_CLOCK(word)) for word in column.sample]) > 0.9:
        words = column.words.clean.filter(column.filled)
        timing = identifiers.timing_of(column.name)
        with_hours = pc.count_substring(words, ":").to_numpy() > 1
        # 4:20 beside 1:02:10 has minutes first, and so has 4:20.5.
        by_cells = (with_hours.any() and not with_hours.all()) or pc.any(pc.match_substring(words, ".")).as_py()
        unpadded = pc.any(pc.match_substring_regex(words, r"^\d:")).as_py() and timing != "moment"
        is_length = column.context.version > 1 and (unpadded or timing in ("minutes", "length"))
        if not (is_length or np.fmax.reduce(_seconds(words)) > _LATEST_TIME_OF_DAY):
            return
        column.kind = "numeric"
        if column.context.version > 1 and not with_hours.all() and (by_cells or timing == "minutes"):
            column.format = replace(column.format, minutes_first=True)
    if column.kind != "numeric" or not (among := column.unread).any():
        return
    seconds = _seconds(column.candidates.filter(among), column.format.minutes_first)
    message = "{column} holds durations such as {labels}, which are read as seconds, with 4:20 as 4 " + (
        "minutes and 20 seconds." if column.format.minutes_first else "hours and 20 minutes."
    )
    plain = pc.replace_substring(pa.array(seconds, from_pandas=True).cast(pa.string()), ".", column.context.decimal)
    column.respell(among, plain, "units", message)


def read_spelled_durations(column: RawColumn) -> None:
    """It takes a cell of two parts, such as 1h 30m, to show that 45m is no number of metres."""
    if column.is_open and len(column.sample) > FEW_VALUES:
        found = [match for word in column.sample if (match := _SPELLED(word))]
        if len(found) > 0.9 * len(column.sample) and any(match.groups().count(None) < 3 for match in found):
            column.kind, column.format = "numeric", replace(column.format, spelled_durations=True)
    if column.format.spelled_durations and column.filled.any():
        matches = map(_SPELLED, column.candidates.filter(column.filled).to_pylist())
        plain = [it and str(np.dot(list(map(int, it.groups("0"))), list(_SPELLED_UNITS))) for it in matches]
        message = "{column} holds durations such as {labels}, which are read as seconds."
        column.respell(column.filled, pa.array(plain, pa.string()), "units", message)


def _seconds(words: pa.Array, minutes_first: bool = False) -> np.ndarray:
    """NaN for a word that is no duration."""
    first, second, third = (
        pc.if_else(pc.equal(part, ""), None, part).cast(pa.float64()).to_numpy(zero_copy_only=False)
        for part in pc.extract_regex(words, _CLOCK).flatten()
    )
    short = 60 * first + second if minutes_first else 3600 * first + 60 * second
    return np.where(np.isnan(third), short, 3600 * first + 60 * second + third)
