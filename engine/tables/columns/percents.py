"""Percentages on one scale, when only some cells, or only one of two files, have the percent sign."""

from dataclasses import replace

import numpy as np

from engine.tables.columns.raw import RawColumn

_ENOUGH_ROWS = 20  # for their median to tell a scale
_LARGEST_FRACTION = 1.5


def on_one_scale(column: RawColumn, values: np.ndarray, signed: np.ndarray | None) -> np.ndarray:
    """The values as the training table held them, or else as the cells without a sign do.

    `signed` marks the rows that were written with %, which arrive as fractions.
    """
    if signed is None:
        signed = _formatted_as_percent(column, values)
    if column.in_schema and column.format.percent:
        return _as_fractions(column, values, np.zeros(len(values), bool) if signed is None else signed)
    if signed is None:
        return values
    size, plain_size = _size(values[signed]), _size(values[~signed])
    if column.scale is not None:
        usual = abs(column.scale.median)
        in_points = usual > (10 * size if signed.sum() >= _ENOUGH_ROWS else _LARGEST_FRACTION)
    else:
        in_points = column.context.version > 1 and plain_size > 10 * size
    if in_points:
        message = "In {rows:row}, {column} is a percentage. Its " + (
            "training values had no percent sign" if column.scale else "other values have no percent sign"
        )
        column.note("percent", message + " and are of the size of 55, so 55% is read as 55.", rows=signed.sum())
        return np.where(signed, _shifted(values, 2), values)
    if plain_size > 0:
        column.note("ambiguous", "Only some numbers in {column} have a percent sign. Those are divided by 100.")
    elif column.scale is not None:
        column.note("percent", "{column} had no percent sign in training, and held fractions, so 55% is read as 0.55.")
    column.format = replace(column.format, percent=True)
    return values


def _as_fractions(column: RawColumn, values: np.ndarray, signed: np.ndarray) -> np.ndarray:
    plain = ~signed & ~np.isnan(values)
    if column.scale is None or not plain.any():
        return values
    low, median, high = np.abs(column.scale)
    if not _size(values[plain]) > max(10 * median, 2 * max(low, high), plain.sum() < _ENOUGH_ROWS):
        return values
    message = "{column} had a percent sign in training, and has none in {rows:row}. There, 55 is read as 55%."
    column.note("percent", message, rows=plain.sum())
    return np.where(plain, _shifted(values, -2), values)


def _formatted_as_percent(column: RawColumn, values: np.ndarray) -> np.ndarray | None:
    """A workbook stores a typed 55% as 0.55. Its formats are slow to read, so it is asked only about such misfits."""
    shows_percent = column.context.shows_percent
    if shows_percent is None or column.format.percent or column.context.version < 2:
        return None
    small = (np.abs(values) <= _LARGEST_FRACTION) & (values != 0)
    usual = _size(values[~small]) if column.scale is None else abs(column.scale.median)
    if not (small.any() and 20 * _size(values[small]) < usual <= 100 and usual > _LARGEST_FRACTION):
        return None
    signed = np.zeros(len(values), bool)
    signed[small] = shows_percent(column.context.lines[small], values[small])
    return signed if signed.any() else None


def _size(values: np.ndarray) -> float:
    """The median size of the values that are not 0, or NaN."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes)) if len(sizes) else np.nan


def _shifted(values: np.ndarray, places: int) -> np.ndarray:
    """The very float that the same digits give with the decimal mark moved, which multiplying may miss."""
    distinct, codes = np.unique(values, return_inverse=True)
    return np.array([float(f"{value:.15g}") for value in (distinct * 10.0**places).tolist()])[codes]
