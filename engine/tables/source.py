"""What every format gives the reader: named columns, a block of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.errors import Note
from engine.tables.columns.cells import Cells
from engine.tables.table import Detected


@dataclass(frozen=True, eq=False)
class Block:
    columns: list[Cells]
    lines: np.ndarray
    progress: float  # the share of the source that has been read with this block
    # The lines that were left out or mended, by the reason's key in `layout.REMARKS`.
    remarks: dict[str, list[int]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Source:
    names: Sequence[str]  # as written: they may be blank or repeated
    blocks: Callable[[Sequence[int]], Iterator[Block]]  # of the columns at these positions; may be called again
    detected: Detected
    notes: Sequence[Note] = ()
    in_memory: bool = False  # the cells exist already, so reading them takes nothing from the budget
