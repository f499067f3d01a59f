"""Collect a source's blocks into whole columns, within the limits, keeping the rows that were asked for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from engine import limits
from engine.errors import FourfoldError, Note, counted, phrase, setting
from engine.expressions.labels import label_key
from engine.tables.columns.cells import TEXT, Cells, UniqueStrings, as_text
from engine.tables.source import RowBlock, TableSource
from engine.threads import checkpoint

READ_LESS_HINT = f"Read a stratified sample of the rows {setting('sample')} or fewer columns {setting('columns')}."
_SEED = 0  # fixed, so that changing the seed of the folds does not change the table
_BLOCKS_UNDER_WAY = 80 * 2**20
_BYTES_A_COLUMN = 6_000  # of Python objects and parser state
_MOST_STRATA = 1_000


def collect(source: TableSource, positions: Sequence[int], rows: np.ndarray | None = None) -> RowBlock[Cells]:
    """The columns at `positions` as one block. `rows` are the sorted positions of the rows to keep."""
    blocks = source.blocks(positions) if rows is None else _select_rows(source.blocks(positions), rows)
    columns = [] if source.in_memory else [_GrowingColumn() for _ in positions]
    lines: list[np.ndarray] = []
    problems: dict[str, list[int]] = defaultdict(list)
    size, held, allowed = 0, np.zeros(len(positions)), 0.0
    for block in blocks:
        checkpoint()
        for cells in block.columns:
            cells.check_lengths(block.lines)
        start, size = size, size + len(block.lines)
        if size > limits.MAX_ROWS:
            raise FourfoldError(
                f"The table has more than {limits.MAX_ROWS:,} rows, which is the most that Fourfold reads. "
                f"Read a stratified sample of the rows {setting('sample')}."
            )
        if source.in_memory:  # it has one block, whose arrays are shared and not copied
            return block
        # The whole is projected from the part read so far, so that a refusal comes at the start.
        expected = min(size / block.progress, limits.MAX_ROWS) if rows is None else len(rows)
        held += [max(cells.nbytes, 8 * cells.size) for cells in block.columns]
        needed = _peak_bytes(held * (expected / max(size, 1)), expected)
        if needed > 1.02 * allowed and (size >= 100 or block.progress > 0.5):
            work = f"Reading about {expected:,.0f} rows of {counted(len(positions), 'column')}"
            limits.check_memory(needed, work, READ_LESS_HINT)
            allowed = needed
        for column, cells in zip(columns, block.columns, strict=True):
            column.add(cells, start, expected)
        lines.append(block.lines)
        for reason, where in block.problems.items():
            problems[reason] += where
    blank = pa.nulls(max(map(len, lines), default=0), TEXT)
    sizes = [len(part) for part in lines]
    whole = [column.finish(sizes, blank) for column in columns]
    return RowBlock(whole, np.concatenate([np.empty(0, np.int64), *lines]), 1.0, problems)


def _peak_bytes(columns: np.ndarray, rows: float) -> float:
    """The most memory that reading takes: the columns' bytes, the blocks under way, and copies of a text column."""
    passing = min(columns.sum() / 2, _BLOCKS_UNDER_WAY) + 5 * (columns.max() - 8 * rows)
    return columns.sum() + 8 * rows + passing + _BYTES_A_COLUMN * len(columns)


def draw_sample(
    source: TableSource, size: int, stratify: tuple[int, str] | None
) -> tuple[np.ndarray | None, list[Note]]:
    """The positions of `size` random rows, or None if the table has no more. `stratify` is a position and a name."""
    keys: dict[str, int] = {"": 0}
    parts = [np.empty(0, np.int16)]
    for block in source.blocks([stratify[0] if stratify else 0]):
        if stratify and len(keys) <= _MOST_STRATA:
            words = UniqueStrings.of(as_text(block.columns[0]))
            codes = [keys.setdefault(label_key(word), len(keys)) for word in words.clean.to_pylist()]
            parts.append(words.per_row(np.minimum(codes, _MOST_STRATA).astype(np.int16), 0))
        else:
            parts.append(np.zeros(len(block.lines), np.int16))
    strata = np.concatenate(parts)
    if len(strata) <= size:
        return None, []
    if len(keys) > min(_MOST_STRATA, size):  # a measurement, not a class
        strata[:], stratify = 0, None

    random = np.random.default_rng(_SEED)
    drawn = []
    for stratum, share in enumerate(_allocation(np.bincount(strata), size)):
        drawn.append(random.choice(np.flatnonzero(strata == stratum), share, replace=False))
    rows = np.sort(np.concatenate(drawn))
    how = phrase(", with each value of {column} in proportion", column=stratify[1]) if stratify else phrase("")
    message = "A random sample of {sampled:,} of the {rows:,} rows is used{how}."
    return rows, [Note.of("sample", message, sampled=len(rows), rows=len(strata), how=how)]


def _allocation(counts: np.ndarray, size: int) -> np.ndarray:
    """Split `size` in proportion to `counts` by largest remainder, leaving no stratum empty."""
    exact = counts * (size / counts.sum())
    shares = np.maximum(exact.astype(int), counts > 0)
    while shares.sum() > size:
        shares[np.argmax(shares)] -= 1
    shares[np.argsort(shares - exact, kind="stable")[: size - shares.sum()]] += 1
    return shares


def _select_rows(blocks: Iterator[RowBlock[Cells]], rows: np.ndarray) -> Iterator[RowBlock[Cells]]:
    start = 0
    for block in blocks:
        first, last = np.searchsorted(rows, [start, start + len(block.lines)])
        kept = rows[first:last] - start
        start += len(block.lines)
        yield replace(block, columns=[cells.take(kept) for cells in block.columns], lines=block.lines[kept])


class _GrowingColumn:
    """One column as it grows. Numbers go straight to their final array, so the table is never held twice."""

    def __init__(self) -> None:
        self.declared_labels = False
        self.value_labels: Mapping[float, str] = {}
        self.numbers: np.ndarray | None = None
        self.filled = 0
        self.durations = False
        self.text: list[pa.ChunkedArray | None] = []
        self.dates: list[np.ndarray] = []

    def add(self, cells: Cells, start: int, expected: float) -> None:
        if not start:
            self.declared_labels, self.value_labels = cells.declared_labels, cells.value_labels
        self.durations |= cells.durations
        self.text.append(cells.text)
        if cells.dates is not None:
            self.dates.append(cells.dates)
        if cells.numbers is not None:
            end = start + cells.size
            if self.numbers is None or len(self.numbers) < end:
                # Pages that are never written cost no memory, so room to spare is cheaper than growing again.
                larger = np.empty(int(max(expected, end) * 1.1))
                if self.numbers is not None:
                    larger[: self.filled] = self.numbers[: self.filled]
                self.numbers = larger
            self.numbers[self.filled : start] = np.nan
            self.numbers[start:end] = cells.numbers
            self.filled = end

    def finish(self, sizes: list[int], blank: pa.Array) -> Cells:
        size, text = sum(sizes), None
        if self.numbers is not None:
            self.numbers.resize(size, refcheck=False)
            self.numbers[self.filled :] = np.nan
        if any(part is not None for part in self.text):
            parts = ([blank[:n]] if part is None else part.chunks for part, n in zip(self.text, sizes, strict=True))
            text = pa.chunked_array([chunk for chunks in parts for chunk in chunks], TEXT)
        dates = np.concatenate(self.dates) if self.dates else None
        return Cells(size, self.numbers, text, dates, self.declared_labels, self.value_labels, self.durations)
