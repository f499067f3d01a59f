"""One pass that finds every class, fold and level, and each column's range and blanks: all that the design needs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce

import numpy as np
import pandas as pd

from engine.errors import FourfoldError, Note
from engine.expressions.labels import match_key
from engine.features.design import Reason, left_out_note
from engine.features.encoding import Feature, categorical_feature, fit_feature, useful_features
from engine.partitions.files import BatchFormat, Partition
from engine.partitions.runners import Runner, add_summaries
from engine.partitions.sample import SampledTable
from engine.partitions.scan import RowAssignment
from engine.settings import Settings
from engine.tables.lookup import numbers, places_of
from engine.tables.table import Table

MOST_LABELS = 200_000


@dataclass(frozen=True, eq=False)
class ColumnCensus:
    """Of a number column its least, one middle and its greatest value. Of any other, the rows of each label."""

    name: str
    blanks: int = 0
    range_points: np.ndarray = field(default_factory=lambda: np.empty(0))
    labels: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, table: Table, name: str, usable: np.ndarray) -> "ColumnCensus":
        if table.frame[name].dtype.kind not in "fM":
            return cls.of_labels(name, table.labels(name)[usable])
        values = numbers(table, name)[usable]
        finite = values[np.isfinite(values)]
        return cls(name, len(values) - len(finite), _range_points(finite))

    @classmethod
    def of_labels(cls, name: str, labels: pd.Categorical) -> "ColumnCensus":
        blank, *counts = np.bincount(labels.codes.astype(int) + 1, minlength=len(labels.categories) + 1).tolist()
        return cls(name, blank, labels=+Counter(dict(zip(labels.categories, counts, strict=True))))

    def __add__(self, other: "ColumnCensus") -> "ColumnCensus":
        if len(labels := self.labels + other.labels) > MOST_LABELS:
            raise FourfoldError(
                f"'{self.name}' has over {MOST_LABELS:,} different values, too many to be categories. Leave it out."
            )
        range_points = _range_points(np.concatenate([self.range_points, other.range_points]))
        return ColumnCensus(self.name, self.blanks + other.blanks, range_points, labels)

    def with_spellings_of(self, sample: Table) -> "ColumnCensus":
        """Batches may spell a label differently. The sample's spelling prevails, and else the commonest."""
        known = set(sample.labels(self.name).categories) if self.labels else set()
        spellings, labels = {match_key(label): label for label in known}, Counter[str]()
        levels, found = sorted(known), list(self.labels)
        spellings |= {
            match_key(it): levels[k] for it, k in zip(found, places_of(found, levels), strict=False) if k >= 0
        }
        for label, count in self.labels.most_common():
            labels[label if label in known else spellings.setdefault(match_key(label), label)] += count
        return replace(self, labels=labels)


def _range_points(values: np.ndarray) -> np.ndarray:
    """Enough to tell one value from two, and two from many."""
    if len(values) == 0:
        return values
    low, high = values.min(), values.max()
    return np.unique([low, values[((values > low) & (values < high)).argmax()], high])


@dataclass(frozen=True, eq=False)
class Census:
    classes: dict[str, int]
    folds: tuple[str, ...]
    columns: dict[str, ColumnCensus]
    notes: list[Note]
    left_out: dict[Reason, int]

    def features(self, sample: Table, settings: Settings) -> tuple[list[Feature], list[Note]]:
        return useful_features({name: _feature(column, sample, settings) for name, column in self.columns.items()})


def take_census(
    table: SampledTable, batch_format: BatchFormat, assignment: RowAssignment, predictors: Sequence[str], runner: Runner
) -> Census:
    count = partial(_of_partition, batch_format, assignment, predictors)
    classes, folds, columns, left_out, reading_notes = runner.total(
        count, table.partitions, "Counting levels and blanks"
    )
    classes = classes.with_spellings_of(table.sample)
    notes = [left_out_note(code, why, rows) for (code, why), rows in left_out.items() if rows]
    # Whatever the sample showed has its note already.
    shown = {(note.code, note.column) for note in table.sample.notes}
    notes += [found[0] for subject, found in reading_notes.items() if subject not in shown]
    folds = folds.with_spellings_of(table.sample) if assignment.settings.fold_column else folds
    columns = {name: column.with_spellings_of(table.sample) for name, column in columns.items()}
    return Census(dict(sorted(classes.labels.items())), tuple(sorted(folds.labels)), columns, notes, left_out)


def _of_partition(
    batch_format: BatchFormat, assignment: RowAssignment, predictors: Sequence[str], partition: Partition
) -> tuple:
    def of_batch(first: int, table: Table) -> tuple:
        usable, hashes = assignment.usable(table), assignment.hashes(table, first + np.arange(len(table)))
        return (
            ColumnCensus.of_labels(assignment.target, table.labels(assignment.target)[usable]),
            ColumnCensus.of_labels(
                assignment.settings.fold_column or "", assignment.fold_labels(table, hashes)[usable]
            ),
            {name: ColumnCensus.of(table, name, usable) for name in predictors},
            assignment.flow(table).left_out,
            {(note.code, note.column): [note.about(f"In '{partition.name}'")] for note in table.notes},
        )

    return reduce(add_summaries, (of_batch(*batch) for batch in partition.tables(batch_format)))


def _feature(column: ColumnCensus, sample: Table, settings: Settings) -> tuple[Feature | None, list[Note]]:
    """A number column is fitted on its landmarks, with the sample's values to set its centre and scale."""
    name, logged = column.name, column.name in settings.log
    if sample.frame[name].dtype.kind not in "fM" and not logged:
        return categorical_feature(name, sample.kinds[name], column.labels, settings.pool_rare_levels)
    if len(values := column.range_points) > 2:
        sampled = numbers(sample, name)
        values = np.concatenate([values, sampled[(sampled >= values[0]) & (sampled <= values[-1])]])
    stand_in = pd.Series(pd.to_datetime(values, unit="D") if sample.kinds[name] == "date" else values)
    frame = pd.DataFrame({name: stand_in if sample.frame[name].dtype.kind in "fM" else sample.frame[name]})
    return fit_feature(replace(sample, frame=frame), name, slice(None), logged, settings.pool_rare_levels)
