"""Find a table's columns and labels as a user names them, and read a column's values."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from engine.errors import FourfoldError, quoted, unknown
from engine.expressions.labels import label_key, label_places
from engine.tables.table import Table, days_since_1970


def positions_of(wanted: Iterable[str], names: Collection[str]) -> dict[str, int]:
    """Where each of the `wanted` names stands, forgiving case and spaces. One that is not found is left out."""
    exact = {name: j for j, name in enumerate(names)}
    alike: dict[str, list[int]] = defaultdict(list)
    found = {}
    for name in wanted:
        if name not in exact and not alike:
            for j, known in enumerate(names):
                alike[label_key(known)].append(j)
        if len(matches := [exact[name]] if name in exact else alike[label_key(name)]) == 1:
            found[name] = matches[0]
    return found


def chosen_positions(chosen: Collection[str], names: Collection[str]) -> list[int]:
    """Where each of the columns that a user chose stands, with a suggestion for one that is not found."""
    found = positions_of(chosen, names)
    if lacking := [name for name in chosen if name not in found]:
        raise unknown("column", lacking[0], names)
    return [found[name] for name in chosen]


def column_named(table: Table, name: str) -> str:
    """The table's column of that name, forgiving case and spaces."""
    return name if name in table.kinds else list(table.kinds)[chosen_positions([name], table.kinds)[0]]


def needed_positions(wanted: Collection[str], names: Collection[str], subject: str) -> dict[str, int]:
    """As `positions_of`, with an error for any that is lacking. `subject` names the table."""
    found = positions_of(wanted, names)
    if missing := [name for name in wanted if name not in found]:
        raise FourfoldError(
            f"{subject} lacks {quoted(missing, 12)}. Its columns are {quoted(names, 12)}. "
            f"Add or rename {'that column' if len(missing) == 1 else 'those columns'}."
        )
    return found


def match_columns(table: Table, wanted: Collection[str], subject: str) -> dict[str, str]:
    """What a second table calls each of these columns."""
    names = list(table.kinds)
    return {name: names[j] for name, j in needed_positions(wanted, names, subject).items()}


def places_of(labels: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Where each label stands among the known ones, or -1; then a last -1, which a blank's code of -1 picks."""
    return np.array([*label_places(labels, known), -1], np.int32)


def codes_among(labels: pd.Categorical, known: Sequence[str]) -> np.ndarray:
    """Each row's place among the known labels, or -1."""
    return places_of(list(labels.categories), known)[labels.codes]


def numbers(table: Table, name: str) -> np.ndarray:
    """A column as floats. Dates are days since 1970."""
    if name in table.floats:
        return table.floats[name]
    values = table.frame[name]
    if values.dtype.kind == "M":
        return days_since_1970(values.dt.tz_localize(None).to_numpy())
    if values.isna().all():
        return np.full(len(values), np.nan)
    raise FourfoldError(
        f"'{name}' should hold numbers, as it did in training, but holds text such as '{values.dropna().iloc[0]}'. "
        "Correct those cells, or set the column's type to numeric."
    )


def blanks(table: Table, name: str) -> np.ndarray:
    return ~np.isfinite(table.floats[name]) if name in table.floats else table.frame[name].isna().to_numpy()
