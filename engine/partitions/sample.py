"""A random sample of the rows. It shows what each column holds, and serves whatever needs rows at hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from engine.errors import FourfoldError, Note, joined, setting
from engine.partitions import files
from engine.partitions.files import FilePartition, Partition, TablePartition
from engine.partitions.runners import Runner
from engine.settings import Settings
from engine.tables.read import load_table
from engine.tables.table import Table

MOST_ROWS = 200_000
_MOST_CELLS = 5_000_000
_LEAST_ROWS = 2_000
_CELLS_PER_TASK = 2**19


@dataclass(frozen=True, eq=False)
class SampledTable:
    partitions: Sequence[Partition]
    columns: list[str]  # as the files name them
    rows: int
    sample: Table
    positions: np.ndarray  # of the sample's rows among all rows
    notes: list[Note]
    reading: Settings

    @property
    def complete(self) -> bool:
        """Whether the sample is every row."""
        return len(self.sample) == self.rows


def draw_sample(path: Path, settings: Settings, runner: Runner, whole_for: Sequence[str] = ()) -> SampledTable:
    """As many rows as the settings' `sample` asks for, or else as sit easily in memory.

    `whole_for` names what has been asked for that needs every row at hand, which is declined if they are more.
    """
    if not files.is_parquet(path):
        whole = load_table(path, settings.reading)
        size = len(whole) if whole_for or settings.sample else _default_sample_size(len(whole.kinds))
        return _of_whole_file(whole, path.name, _sampled_positions(len(whole), size), settings.reading)
    reading = settings.reading.replace(sample=None)
    folder = files.open_folder(path, reading.columns and [*reading.columns, *filter(None, [reading.target])])
    positions = _sampled_positions(folder.rows, settings.sample or _default_sample_size(len(folder.columns)))
    if whole_for and len(positions) < folder.rows and not settings.sample:
        raise FourfoldError(
            f"{joined(whole_for)} {'needs' if len(whole_for) == 1 else 'need'} all rows at once, and there are "
            f"{folder.rows:,}. Leave that out, or work on a random sample {setting('sample')} of, say, "
            f"{len(positions):,}."
        )
    batches = runner.total(partial(_take, folder.columns, positions), folder.partitions, "Drawing a sample")
    table = files.typed(files.stacked(batches), positions + 1, reading)
    return SampledTable(
        folder.partitions, folder.columns, folder.rows, table, positions, folder.notes, settings.reading
    )


def _of_whole_file(table: Table, name: str, positions: np.ndarray, reading: Settings) -> SampledTable:
    size = max(_CELLS_PER_TASK // len(table.kinds), 1)
    starts = range(0, len(table), size)
    partitions = [TablePartition(files.rows_of(table, slice(first, first + size)), name, first) for first in starts]
    sample = table if len(positions) == len(table) else files.rows_of(table, positions)
    notes = [] if sample is table else list(table.notes)
    return SampledTable(partitions, list(table.kinds), len(table), sample, positions, notes, reading)


def _default_sample_size(columns: int) -> int:
    return min(MOST_ROWS, max(_MOST_CELLS // max(columns, 1), _LEAST_ROWS))


def _sampled_positions(rows: int, size: int) -> np.ndarray:
    """The seed is fixed, so that changing the seed of the folds does not change how the table is read."""
    return np.arange(rows) if rows <= size else np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def _take(columns: list[str], positions: np.ndarray, partition: FilePartition) -> list[pa.Table]:
    taken = []
    for first, batch in partition.stored(columns, max(files.BATCH_CELLS // max(len(columns), 1), 1)):
        start, stop = np.searchsorted(positions, [first, first + len(batch)])
        taken.append(batch.take(positions[start:stop] - first))
    return taken
