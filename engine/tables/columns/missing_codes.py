"""Numbers that stand for "missing", such as -999. They are only suspected: the user decides."""

import re

import numpy as np

_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3, 4)]
_REPEATED = [int(digit * length) for digit in "78" for length in range(2, 8)]
_HIGH = frozenset([7, 8, 9, *_NINES, *_REPEATED, 9.99, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99])
_LOW = frozenset([*range(-9, 0), *(-code for code in _HIGH)])
_VITAL = re.compile(r"insulin|glucose|cholest|\bchol\b|bmi|pressure|thickness|height|albumin|creatinine", re.I).search
_SCREENED_ROWS = 10_000
_FEW_VALUES = 12


def may_be_codes(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Which of many columns, given their least and greatest values, are worth a closer look."""
    return np.isin(low, list(_LOW)) | np.isin(high, list(_HIGH))


def suspected_codes(values: np.ndarray, name: str, *, zeros: bool) -> dict[float, int]:
    """The values at either end of a column that look like codes and stand apart from the rest, with their counts."""
    some = np.ascontiguousarray(values[:: max(len(values) // _SCREENED_ROWS, 1)])  # so that it is gathered once
    low, high = np.fmin.reduce(some), np.fmax.reduce(some)
    if not (low in _LOW or high in _HIGH or (zeros and low == 0 and high > 2)):
        return {}
    distinct, counts = np.unique(some[np.isfinite(some)], return_counts=True)
    # Every way of taking codes off the two ends is tried, the most first, since -9 and -8 hide each other.
    lows = next((n for n, value in enumerate(distinct) if value not in _LOW), 0)
    highs = next((n for n, value in enumerate(distinct[::-1]) if value not in _HIGH), 0)
    end = len(distinct)
    stop = next((end - n for n in range(highs, 0, -1) if _apart_above(distinct[lows:], counts[lows:], n)), end)
    start = next((n for n in range(lows, 0, -1) if _apart_below(distinct[:stop], counts[:stop], n)), 0)
    if (
        zeros
        and start < stop
        and distinct[start] == 0
        and _impossible_zero(distinct[start:stop], counts[start:stop], name)
    ):
        start += 1
    return {code: int(np.count_nonzero(values == code)) for code in [*distinct[:start], *distinct[stop:]]}


def _apart_above(distinct: np.ndarray, counts: np.ndarray, codes: int) -> bool:
    rest = distinct[:-codes]
    if len(rest) < 2:
        return False
    gap, repeated = distinct[-codes] - rest[-1], counts[-codes:].sum() >= 3
    if distinct[-codes] < 10:  # 9 on a scale of 1 to 5, but not in the thin tail of a count
        return repeated and gap >= 3 and bool(np.all(np.diff(rest) == 1)) and counts[len(rest) - 1] >= 3
    return gap > rest[-1] - rest[0] or (repeated and len(rest) > _FEW_VALUES and gap > 5 * np.diff(rest[-6:]).mean())


def _apart_below(distinct: np.ndarray, counts: np.ndarray, codes: int) -> bool:
    rest, nearest = distinct[codes:], distinct[codes - 1]
    if len(rest) < 2:
        return False
    if rest[0] < 0 or nearest <= -77:
        return nearest <= -9 and (rest[0] >= 0 or rest[0] - nearest > rest[-1] - rest[0])
    # -1 and -2 are also the ends of a scale around 0, and the low end of a temperature.
    piled = len(rest) > _FEW_VALUES and counts[:codes].max() > 5 * counts[codes : codes + 3].max()
    return piled or (counts[:codes].max() >= 3 and rest[0] - nearest > 2 * np.diff(rest[:6]).mean())


def _impossible_zero(distinct: np.ndarray, counts: np.ndarray, name: str) -> bool:
    """Whether the other values, those of a measurement, keep well clear of 0."""
    rest, weights = distinct[1:], counts[1:]
    if len(rest) <= _FEW_VALUES or rest[0] < 3 * np.diff(rest[:6]).mean():
        return False
    mean = np.average(rest, weights=weights)
    spread = np.sqrt(np.average((rest / mean - 1) ** 2, weights=weights))
    return bool(_VITAL(name)) or (counts[0] >= 2 and spread < 1 / 3 and rest[0] > spread * mean)
