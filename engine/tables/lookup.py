"""Find a table's columns and labels as a user names them, and read a column's values."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from engine.errors import FourfoldError, quoted, unknown
from engine.tables.table import Table, label_key, number_label


def column_named(table: Table, name: str) -> str:
    """The table's column of that name, forgiving case and spaces."""
    if name in table.kinds:
        return name
    alike = [column for column in table.kinds if label_key(column) == label_key(name)]
    if len(alike) != 1:
        raise unknown("column", name, table.kinds)
    return alike[0]


def match_columns(table: Table, names: Sequence[str], subject: str) -> dict[str, str]:
    """What a second table calls each of these columns. `subject` names that table in the error for any it lacks."""
    found = {}
    for name in names:
        with suppress(FourfoldError):
            found[name] = column_named(table, name)
    if missing := [name for name in names if name not in found]:
        raise FourfoldError(
            f"{subject} lacks {quoted(missing, 12)}. Its columns are {quoted(table.kinds, 12)}. "
            f"Add or rename {'that column' if len(missing) == 1 else 'those columns'}."
        )
    return found


def match_key(label: str) -> str:
    """Labels from two files match if their keys do: 'Yes' and 'yes ', or '1' and '1.0'."""
    key = label_key(label)
    return number_label(float(key)) if re.fullmatch(r"[+-]?\d{1,15}(\.\d*)?", key) else key


def places_of(labels: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Where each label stands among the known ones, or -1; then a last -1, which a blank's code of -1 picks."""
    exact = {label: place for place, label in enumerate(known)}
    loose = {} if all(label in exact for label in labels) else {match_key(label): exact[label] for label in known}
    places = [exact[label] if label in exact else loose.get(match_key(label), -1) for label in labels]
    return np.array([*places, -1], np.int32)


def numbers(table: Table, name: str) -> np.ndarray:
    """A column as floats. Dates are days since 1970."""
    if name in table.floats:
        return table.floats[name]
    values = table.frame[name]
    if values.dtype.kind == "M":
        return (values.dt.tz_localize(None).to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    if values.isna().all():
        return np.full(len(values), np.nan)
    raise FourfoldError(
        f"'{name}' should hold numbers, as it did in training, but holds text such as '{values.dropna().iloc[0]}'. "
        "Correct those cells, or set the column's type to numeric."
    )


def blanks(table: Table, name: str) -> np.ndarray:
    return ~np.isfinite(table.floats[name]) if name in table.floats else table.frame[name].isna().to_numpy()
