"""How a table's column becomes a model's feature. The same steps serve training rows, test rows and new rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.errors import FourfoldError, Note, counted, quoted
from engine.models.rows import Column
from engine.tables.table import Table
from engine.tables.target import column_named, places_of

# A column with more than MANY_LEVELS keeps at most MOST_LEVELS, and only those with LEAST_ROWS rows.
MANY_LEVELS = 20
MOST_LEVELS = 60
LEAST_ROWS = 10
POOLED = "(other)"

Which = slice | np.ndarray


@dataclass(frozen=True)
class Feature:
    column: Column
    source: str  # the kind of column that it is read from
    log: str | None = None  # "log", or "log1p" for a column with zeros
    pooled: tuple[str, ...] = ()  # the labels that share the last level

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def kind(self) -> str:
        return "categorical" if self.column.levels else "numeric"

    def values(self, table: Table, which: Which = slice(None)) -> tuple[np.ndarray, list[Note]]:
        """Floats or level numbers, ready for encoding, and notes on the cells that had to become blanks."""
        name = column_named(table, self.name)
        if self.column.levels:
            return self._levels(table.labels(name)[which])
        values = numbers(table, name)[which]
        if not self.log:
            return values, []
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(values) if self.log == "log" else np.log1p(values)
        lost = int((np.isfinite(values) & ~np.isfinite(logs)).sum())
        message = f"'{self.name}' is too low to have a logarithm in {counted(lost, 'row')}, where it counts as blank."
        return logs, [Note("missing_values", message, self.name)] if lost else []

    def _levels(self, labels: pd.Categorical) -> tuple[np.ndarray, list[Note]]:
        places = places_of(list(labels.categories), [*self.column.levels, *self.pooled])
        codes = np.minimum(places, self.column.width - 1)[labels.codes]
        unseen = labels[(codes < 0) & (labels.codes >= 0)]
        return codes, [unseen_note(self.name, sorted(unseen.unique()), len(unseen))] if len(unseen) else []


def unseen_note(name: str, levels: Sequence[str], rows: int) -> Note:
    message = f"In {counted(rows, 'row')}, '{name}' has a level that the training rows lacked ({quoted(levels)})."
    return Note("unseen_level", f"{message} It counts as blank there.", name)


def numbers(table: Table, name: str) -> np.ndarray:
    """A column as floats. Dates are days since 1970."""
    values = table.frame[name]
    if values.dtype.kind == "f":
        return values.to_numpy()
    if values.dtype.kind == "M":
        return (values.dt.tz_localize(None).to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    if values.isna().all():
        return np.full(len(values), np.nan)
    raise FourfoldError(
        f"'{name}' should hold numbers, as it did in training, but holds text such as '{values.dropna().iloc[0]}'. "
        "Correct those cells, or set the column's type to numeric."
    )


def blanks(table: Table, name: str) -> np.ndarray:
    values = table.frame[name]
    return ~np.isfinite(values.to_numpy()) if values.dtype.kind == "f" else values.isna().to_numpy()


def learn(table: Table, name: str, which: Which, log: bool) -> tuple[Feature | None, list[Note]]:
    """The feature that a column's rows `which` make, or None if it never varies."""
    kind = table.frame[name].dtype.kind
    is_number = kind in "fM"
    if log and kind != "f":
        raise FourfoldError(f"'{name}' does not hold numbers, so it has no logarithm. Take it off the columns to log.")
    values = numbers(table, name)[which] if is_number else np.empty(0)
    if is_number and (distinct := _distinct_up_to_three(values)) != 2:
        return _numeric(table, name, values, log) if distinct > 2 else (None, [])
    labels = table.labels(name)[which]
    codes = labels.codes[np.isfinite(values)] if is_number else labels.codes[labels.codes >= 0]
    counts = np.bincount(codes, minlength=len(labels.categories))
    seen = {label: int(count) for label, count in zip(labels.categories, counts, strict=True) if count}
    if len(seen) < 2:
        return None, []
    return _categorical(name, table.kinds[name], seen)


def _distinct_up_to_three(values: np.ndarray) -> int:
    """Values that differ only by rounding, as 0.3 and 0.1 + 0.2 do, count as one."""
    for part in (values[:64], values):
        part = part[np.isfinite(part)]
        if len(part) == 0:
            continue
        low, high = part.min(), part.max()
        flat = high / 2 - low / 2 <= 2 * np.finfo(float).eps * max(abs(low), abs(high))
        if not flat and ((part > low) & (part < high)).any():
            return 3
    return 0 if len(part) == 0 else 1 if flat else 2


def _numeric(table: Table, name: str, values: np.ndarray, log: bool) -> tuple[Feature, list[Note]]:
    if not log:
        notes = [Note("date", f"'{name}' is used as a number of days.", name)] if table.kinds[name] == "date" else []
        return Feature(Column.numeric(name, values), table.kinds[name]), notes
    least = values[np.isfinite(values)].min()
    if least < 0:
        raise FourfoldError(
            f"'{name}' goes down to {least:g}, and a negative number has no logarithm. Take it off the columns to log."
        )
    values = values[np.isfinite(values)]
    feature = Feature(
        Column.numeric(name, np.log(values) if least else np.log1p(values)), "numeric", "log" if least else "log1p"
    )
    used = "its natural logarithm" if least else "the natural logarithm of 1 more than its value, because it has zeros"
    return feature, [Note("log", f"'{name}' is used as {used}.", name)]


def _categorical(name: str, source: str, counts: dict[str, int]) -> tuple[Feature | None, list[Note]]:
    ranked = sorted(counts, key=lambda label: (-counts[label], label))
    common = [label for label in ranked[:MOST_LEVELS] if counts[label] >= LEAST_ROWS and label != POOLED]
    if len(counts) <= MANY_LEVELS or len(common) >= len(counts) - 1:
        return Feature(Column(name, tuple(sorted(counts))), source), []
    if not common:
        message = f"'{name}' was left out: none of its {len(counts):,} levels has {LEAST_ROWS} rows to learn from."
        return None, [Note("rare_levels", message, name)]
    rare = tuple(sorted(counts.keys() - set(common)))
    message = (
        f"'{name}' has {len(counts):,} levels. The {len(rare):,} rarest, in "
        f"{counted(sum(counts[label] for label in rare), 'row')}, were pooled as '{POOLED}'."
    )
    return Feature(Column(name, (*sorted(common), POOLED)), source, pooled=rare), [Note("rare_levels", message, name)]
