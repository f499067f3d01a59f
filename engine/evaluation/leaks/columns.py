"""A table's columns as the rules for leaks read them: as numbers, on a sample that keeps the rows of a rare class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.errors import Note
from engine.features.design import Design
from engine.features.encoding import Which
from engine.features.question import outcome_columns, splitting_columns
from engine.features.sampling import MOST_WRITTEN_OUT, UNWEIGHTED
from engine.tables.lookup import numbers

BLANK = np.inf  # unlike NaN it equals itself, so a blank is a value like any other
_CLASS_ROWS, _SAMPLE_ROWS = 2_500, 20_000
_BLOCK_CELLS = 500_000


@dataclass(frozen=True)
class Suspect:
    column: str
    rule: str
    reason: Note  # follows the column's name, as in "is filled only for 'Yes'"


class TrainingColumns:
    """Every column but the target's and the split's. The sample is sorted by class, and holds each class present."""

    def __init__(self, design: Design) -> None:
        train = design.train
        if train.sampling.weights is not None and train.sampling.is_frequency:  # the evidence is in rows, not in lines
            drawn = train.sampling.draw(len(train.truth), MOST_WRITTEN_OUT, np.random.default_rng(0))
            design = replace(design, train=replace(train[drawn], sampling=UNWEIGHTED))
        self.design, self.table, truth = design, design.train.table, design.train.truth
        taken = {*outcome_columns(self.table, design.target), *splitting_columns(design.settings)}
        self.names = [name for name in self.table.kinds if name not in taken]
        present = np.flatnonzero(counts := np.bincount(truth))
        self.classes = [design.classes[k] for k in present]
        self.all_truth, self.all_counts = (np.cumsum(counts > 0) - 1).take(truth), counts[present]
        most = min(_CLASS_ROWS, _SAMPLE_ROWS // len(present))
        members = [evenly(np.flatnonzero(truth == k), most) for k in present]
        self.counts = np.array([len(rows) for rows in members])
        self.starts = np.cumsum(self.counts) - self.counts
        self.truth = np.repeat(np.arange(len(present)), self.counts)
        self._sample = design.train.positions[np.concatenate(members)]
        self._latest: tuple[Sequence[str], np.ndarray] = [], np.empty(0)

    def is_amount(self, name: str) -> bool:
        return self.table.kinds[name] in ("numeric", "date")

    def values(self, name: str, all_rows: bool = False) -> np.ndarray:
        """Numbers, days or level numbers. Of free text and identifiers it says only where they are filled."""
        which: Which = self.design.train.which if all_rows else self._sample
        if self.is_amount(name):
            values = numbers(self.table, name)[which]
            return np.where(np.isfinite(values), values, BLANK)
        cells = self.table.frame[name].array[which]
        return np.where(cells.isna(), BLANK, cells.codes + 1.0 if isinstance(cells, pd.Categorical) else 1.0)

    def blocks(self) -> Iterator[tuple[Sequence[str], np.ndarray]]:
        """Some names at a time, with their values in the sample. A table may have 50,000 columns."""
        size = max(_BLOCK_CELLS // len(self.truth), 1)
        for start in range(0, len(self.names), size):
            names = self.names[start : start + size]
            if self._latest[0] != names:  # most tables are one block, which every rule reads
                self._latest = names, np.array([self.values(name) for name in names])
            yield self._latest

    def by_class(self, marked: np.ndarray) -> np.ndarray:
        """How many of the sample's rows are marked in each class, along the last axis."""
        return np.add.reduceat(marked, self.starts, axis=-1, dtype=np.int64)


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
