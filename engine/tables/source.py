"""What every format gives the reader: named columns, a block of rows at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa

from engine.errors import Note
from engine.tables.columns.cells import Cells, as_written
from engine.tables.table import Detected

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class RowBlock(Generic[T]):
    columns: list[T]
    lines: np.ndarray
    progress: float = 1.0  # the share of the source that has been read with this block
    # The lines that were left out or mended, by the reason's key in `layout.PROBLEMS`.
    problems: dict[str, list[int]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class TableSource:
    names: Sequence[str]  # as written: they may be blank or repeated
    blocks: Callable[[Sequence[int]], Iterator[RowBlock[Cells]]]  # of the columns at these positions; may be repeated
    detected: Detected
    notes: Sequence[Note] = ()
    in_memory: bool = False  # the cells exist already, so reading them takes nothing from the budget
    index_columns: Collection[str] = ()  # those that the file declares to be a frame's index
    weights_column: str | None = None  # made of the weights that the format gives its rows
    # For a format whose blocks lose how a value was written. It may give rows that `blocks` leaves out.
    verbatim: Callable[[], Iterator[RowBlock[pa.Array]]] | None = None
    as_csv: Callable[[], Iterator[RowBlock[pa.Array]]] | None = None  # the same rows, as one column of CSV lines
    # Which of these values, on these lines, a workbook shows in percent.
    shows_percent: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    # For a long file: sources of consecutive rows, of about equal size. Each must be read before the next is taken.
    parts: Callable[[], Iterator["TableSource"]] | None = None
    # The encoding, with notes on it, which is known only once the blocks have been read.
    decoding: Callable[[], tuple[str | None, list[Note]]] = lambda: (None, [])

    def written(self, lines: np.ndarray) -> Iterator[list[pa.Array]]:
        """Every column's cells as the file has them, for the rows at these lines, a block at a time."""
        return at_lines(self.verbatim() if self.verbatim else self.blocks(range(len(self.names))), lines)


def at_lines(
    blocks: Iterator[RowBlock[Cells]] | Iterator[RowBlock[pa.Array]], lines: np.ndarray
) -> Iterator[list[pa.Array]]:
    for block in blocks:
        columns = [as_written(cells) if isinstance(cells, Cells) else cells for cells in block.columns]
        wanted = lines[np.searchsorted(lines, block.lines).clip(max=len(lines) - 1)] == block.lines
        if wanted.any():
            yield columns if wanted.all() else [values.filter(wanted) for values in columns]
