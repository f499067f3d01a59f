"""A partition's usable rows, dealt into folds and encoded, one batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from engine.evaluation.summaries import fold_slices
from engine.features.design import RowFilter
from engine.features.encoding import Feature
from engine.features.matrix import DesignMatrix, Layout, encode
from engine.partitions.files import BatchFormat, Partition
from engine.partitions.runners import Runner, add_summaries
from engine.tables.lookup import blanks, codes_among
from engine.tables.table import Table

T = TypeVar("T")
# Rows, or whole groups, are dealt into this many units. Sums by unit give every variance, however many the rows.
UNITS = 2048


class RowAssignment(RowFilter):
    """Which rows are usable, and the fold and unit of each, decided from the row alone."""

    def hashes(self, table: Table, positions: np.ndarray) -> np.ndarray:
        """A seeded hash of each row's group, or of its place if it has none."""
        keys = positions.astype(np.uint64)
        if name := self.settings.group:
            keys = np.where(blanks(table, name), keys, pd.util.hash_pandas_object(table.frame[name], index=False))
        return pd.util.hash_array(keys ^ pd.util.hash_array(np.array([self.settings.seed + 1], np.uint64)))

    def fold_labels(self, table: Table, hashes: np.ndarray) -> pd.Categorical:
        if name := self.settings.fold_column:
            return table.labels(name)
        folds = self.settings.folds
        return pd.Categorical.from_codes((hashes // UNITS % folds).astype(int), list(map(str, range(folds))))


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows sorted by fold and then by class."""

    rows: DesignMatrix
    truth: np.ndarray
    units: np.ndarray
    edges: np.ndarray  # fold f's class k is the run edges[f * K + k]:edges[f * K + k + 1]
    folds: list[slice]


@dataclass(frozen=True, eq=False)
class BatchEncoder:
    """All that a worker needs to make batches of a partition."""

    format: BatchFormat
    assignment: RowAssignment
    classes: tuple[str, ...]
    features: tuple[Feature, ...]
    layout: Layout
    fold_labels: tuple[str, ...]
    row_folds: np.ndarray | None = None  # each row's fold, or -1, if the table was small enough to split in memory

    def truth(self, table: Table) -> np.ndarray:
        return codes_among(table.labels(self.assignment.target), self.classes)

    def folds(self, table: Table, positions: np.ndarray, hashes: np.ndarray) -> np.ndarray:
        """Each row's fold, or -1 if it is not usable."""
        if self.row_folds is not None:
            return self.row_folds[positions]
        labels = self.assignment.fold_labels(table, hashes)
        return np.where(self.assignment.usable(table), codes_among(labels, self.fold_labels), -1)

    def batches(self, partition: Partition) -> Iterator[Batch]:
        classes = len(self.classes)
        for first, table in partition.tables(self.format):
            hashes = self.assignment.hashes(table, positions := first + np.arange(len(table)))
            folds, truth = self.folds(table, positions, hashes), self.truth(table)
            if len(kept := np.flatnonzero(folds >= 0)) == 0:
                continue
            cells = (folds[kept].astype(np.int32) * classes + truth[kept]).astype(np.uint16)
            order = kept[np.argsort(cells, kind="stable")]
            edges = np.append(0, np.cumsum(np.bincount(cells, minlength=len(self.fold_labels) * classes)))
            values = [feature.transform(table, feature.name)[0] for feature in self.features]
            rows = encode(self.layout.columns, values, order, self.layout)
            yield Batch(
                rows, truth[order], (hashes[order] % UNITS).astype(np.intp), edges, fold_slices(edges[::classes])
            )


@dataclass(frozen=True, eq=False)
class Stream:
    """The whole table, as something to sum over."""

    encoder: BatchEncoder
    partitions: Sequence[Partition]
    runner: Runner

    def total(self, summarise: Callable[[Batch], T], message: str) -> T:
        """One pass: the sum of all batches' summaries."""
        return self.runner.total(partial(_of_partition, self.encoder, summarise), self.partitions, message)


def _of_partition(encoder: BatchEncoder, summarise: Callable[[Batch], T], partition: Partition) -> Any:
    """None if the partition has no usable row."""
    return reduce(add_summaries, map(summarise, encoder.batches(partition)), None)
