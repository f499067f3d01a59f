"""How a table's column becomes a model's feature. The same steps serve training rows, test rows and new rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.errors import FourfoldError, Note, phrase
from engine.expressions.labels import match_key
from engine.expressions.tree import Expression, apply, case, is_blank, lookup, named, table_column
from engine.features.matrix import Column, DesignMatrix, encode
from engine.settings import Settings
from engine.tables.columns.numerals import parse_numbers
from engine.tables.lookup import match_columns, numbers, places_of
from engine.tables.table import Table

# A column with more than MANY_LEVELS keeps at most MOST_LEVELS, and only those with LEAST_ROWS rows.
MANY_LEVELS = 20
MOST_LEVELS = 60
LEAST_ROWS = 10
POOLED = "(other)"

Which = slice | np.ndarray


@dataclass(frozen=True)
class Feature:
    """How one column is read. This is learned once, without the classes, so it serves every fold."""

    column: Column
    source: str  # the kind of column that it is read from
    log: str | None = None  # "log", or "log1p" for a column with zeros
    has_other: bool = False  # the last level is POOLED, and stands for every label that is not another level
    pooled: tuple[str, ...] = ()  # or only for these, as in the models that were saved before format 3

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def kind(self) -> str:
        return "categorical" if self.column.levels else "numeric"

    def transform(self, table: Table, name: str, which: Which = slice(None)) -> tuple[np.ndarray, list[Note]]:
        """The table's column `name` as floats or level numbers, and notes on the cells that had to become blanks."""
        if self.column.levels:
            return self._levels(table, name, which)
        values = numbers(table, name)[which]
        if not self.log:
            return values, []
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(values) if self.log == "log" else np.log1p(values)
        lost = int((np.isfinite(values) & ~np.isfinite(logs)).sum())
        message = "{column} is too low to have a logarithm in {rows:row}, where it counts as blank."
        return logs, [Note.of("missing_values", message, column=self.name, rows=lost)] if lost else []

    def expression(self, decimal: str | None) -> Expression:
        """What `transform` and `encode` make of a cell. `decimal` is the training table's decimal mark."""
        if not self.column.levels:
            value = table_column(self.name, "date" if self.source == "date" else "number")
            value = apply("ln", 1 + value if self.log == "log1p" else value) if self.log else value
            return named(f"{self.name}, {'logarithm' if self.log else 'as a number'}", self.column.capped(value))
        keys, last = self.level_values(decimal), self.column.width - 1
        if isinstance(keys[0], str):
            known = dict(zip(keys, range(len(keys) - self.has_other), strict=False)) | dict.fromkeys(self.pooled, last)
            level = lookup(table_column(self.name, "text"), known, last if self.has_other else None)
        elif self.source == "date":
            date = table_column(self.name, "date")
            level = case([(is_blank(date), None), *((apply("=", date, day), k) for k, day in enumerate(keys))])
        else:
            level = lookup(table_column(self.name), {number: k for k, number in enumerate(keys)})
        return named(f"{self.name}, level number", level)

    def level_values(self, decimal: str | None) -> list[str] | list[float]:
        """What a cell holds at each level: a label, or one of the two numbers or dates that a column had."""
        levels = list(self.column.levels)
        if self.source == "date":
            moments = pd.to_datetime(levels, format="ISO8601").tz_localize(None)
            return list((moments - pd.Timestamp(0)) / pd.Timedelta(days=1))
        if self.source == "numeric":
            values = parse_numbers(pa.array(levels), decimal or ".").values
            return values.tolist() if np.isfinite(values).all() else levels
        return levels

    def _levels(self, table: Table, name: str, which: Which) -> tuple[np.ndarray, list[Note]]:
        labels = table.labels(name)[which]
        places = places_of(list(labels.categories), [*self.column.levels, *self.pooled])
        notes = [] if name in table.floats else self._respelled(labels, places)
        if self.source == "numeric" and name in table.floats and (places[:-1] < 0).any():  # 0.05 is the level 5%
            known = {value: place for place, value in enumerate(self.level_values(table.decimal))}
            distinct = pd.factorize(table.floats[name], sort=True)[1]
            places[:-1] = [known.get(value, place) for value, place in zip(distinct, places, strict=False)]
        if self.has_other:
            places[:-1][places[:-1] < 0] = self.column.width - 1
        codes = np.minimum(places, self.column.width - 1)[labels.codes]
        unseen = labels[(codes < 0) & (labels.codes >= 0)]
        return codes, notes + ([unseen_note(self.name, sorted(unseen.unique()), len(unseen))] if len(unseen) else [])

    def _respelled(self, labels: pd.Categorical, places: np.ndarray) -> list[Note]:
        """A note on the labels that are matched to a level by more than case and spaces."""
        known = [*self.column.levels, *self.pooled]
        matches = [
            phrase("{label} as {labels}", label=label, labels=[known[place]])
            for label, place in zip(labels.categories, places.tolist(), strict=False)
            if place >= 0 and label != known[place] and match_key(label) != match_key(known[place])
        ]
        message = "In {column}, labels are read as the training table spelled them: {matches:4}."
        return [Note.of("respelled", message, column=self.name, matches=matches)] if matches else []


def fit_features(
    table: Table, names: Sequence[str], which: Which, settings: Settings
) -> tuple[list[Feature], list[Note]]:
    """The features that the rows `which` of these columns make. A column that can teach nothing gets a note instead."""
    logged, pool = set(settings.log), settings.pool_rare_levels
    return useful_features({name: fit_feature(table, name, which, name in logged, pool) for name in names})


def useful_features(fits: Mapping[str, tuple[Feature | None, list[Note]]]) -> tuple[list[Feature], list[Note]]:
    """The features among the columns' fits, and their notes, with one for the columns that never vary."""
    features, constant, notes = [], [], []
    for name, (feature, more) in fits.items():
        notes += more
        if feature:
            features.append(feature)
        elif not more:
            constant.append(name)
    if constant:
        message = "{columns:12} never {columns:varies|vary}, so {columns:it was|they were} left out."
        notes.append(Note.of("constant", message, columns=constant))
    return features, notes


def encode_table(features: Sequence[Feature], table: Table) -> tuple[DesignMatrix, list[Note]]:
    """Any table's rows, ready for a classifier that was fitted on these features."""
    names = match_columns(table, [feature.name for feature in features], "The table")
    parts = [feature.transform(table, names[feature.name]) for feature in features]
    rows = encode([feature.column for feature in features], [values for values, _ in parts], np.arange(len(table)))
    return rows, [note for _, notes in parts for note in notes]


def table_columns(columns: Iterable[Expression], table: Table, which: Which) -> dict[str, np.ndarray]:
    """The values of an expression's columns in some of a table's rows, as its evaluator takes them."""
    return {
        it.data: np.asarray(table.labels(it.data)[which], object)
        if it.kind == "text"
        else numbers(table, it.data)[which]
        for it in columns
    }


def unseen_note(name: str, levels: Sequence[str], rows: int) -> Note:
    message = "In {rows:row}, {column} has a level that the training rows lacked ({labels}). It counts as blank there."
    return Note.of("unseen_level", message, column=name, labels=levels, rows=rows)


def fit_feature(table: Table, name: str, which: Which, log: bool, pool: bool) -> tuple[Feature | None, list[Note]]:
    """The feature that a column's rows `which` make, or None if it never varies."""
    kind = "f" if table.kinds[name] == "numeric" else table.frame[name].dtype.kind
    is_number = kind in "fM"
    if log and kind != "f":
        raise FourfoldError(
            f"'{name}' does not hold numbers, so it has no logarithm. Remove it from the columns to log."
        )
    values = numbers(table, name)[which] if is_number else np.empty(0)
    # Two numbers are two categories, unless the user has said that they are numbers.
    if is_number and ((distinct := _distinct_up_to_three(values)) != 2 or table.format(name).declared):
        return _numeric(table, name, values, log) if distinct > 1 else (None, [])
    labels = table.labels(name)[which]
    codes = labels.codes[np.isfinite(values)] if is_number else labels.codes[labels.codes >= 0]
    counts = np.bincount(codes, minlength=len(labels.categories))
    seen = {label: int(count) for label, count in zip(labels.categories, counts, strict=True) if count}
    return categorical_feature(name, table.kinds[name], seen, pool)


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
        notes = [Note.of("date", "{column} is used as a number of days.", column=name)] * (table.kinds[name] == "date")
        return Feature(Column.numeric(name, values), table.kinds[name]), notes
    least = values[np.isfinite(values)].min()
    if least < 0:
        raise FourfoldError(
            f"'{name}' goes down to {least:g}, and a negative number has no logarithm. Remove it from the columns to "
            "log."
        )
    values = values[np.isfinite(values)]
    feature = Feature(
        Column.numeric(name, np.log(values) if least else np.log1p(values)), "numeric", "log" if least else "log1p"
    )
    used = "its natural logarithm" if least else "the natural logarithm of 1 more than its value, because it has zeros"
    return feature, [Note.of("log", "{column} is used as " + used + ".", column=name)]


def categorical_feature(
    name: str, source: str, counts: Mapping[str, int], pool: bool
) -> tuple[Feature | None, list[Note]]:
    """From the rows of each label."""
    if len(counts) < 2:
        return None, []
    ranked = sorted(counts, key=lambda label: (-counts[label], label))
    common = [label for label in ranked[:MOST_LEVELS] if counts[label] >= LEAST_ROWS and label != POOLED]
    if not pool or len(counts) <= MANY_LEVELS or len(common) >= len(counts) - 1:
        return Feature(Column(name, tuple(sorted(counts))), source), []
    if not common:
        message = "{column} was left out: none of its {levels:,} levels has {least} rows to learn from."
        return None, [Note.of("rare_levels", message, column=name, levels=len(counts), least=LEAST_ROWS)]
    rare = counts.keys() - set(common)
    note = Note.of(
        "rare_levels",
        "{column} has {levels:,} levels. The {pooled:,} rarest, in {rows:row}, were pooled as {label}.",
        column=name,
        levels=len(counts),
        pooled=len(rare),
        rows=sum(counts[label] for label in rare),
        label=POOLED,
    )
    return Feature(Column(name, (*sorted(common), POOLED)), source, has_other=True), [note]
