"""Formats that store the type of each column: Parquet, SPSS and Stata."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from engine import limits
from engine.errors import counted
from engine.tables.columns.cells import Cells, from_arrow, from_objects
from engine.tables.files.isolation import messages, run_script
from engine.tables.source import Block, Source
from engine.tables.table import Detected

_CELLS_A_BLOCK = 1_000_000
_SCRIPT = "statistics_process.py"


def open_parquet(file: BinaryIO) -> Source:
    import pyarrow.parquet as parquet

    reader = parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**16)
    names, total = reader.schema_arrow.names, reader.metadata.num_rows

    def blocks(positions: Sequence[int]) -> Iterator[Block]:
        # Columns are asked for by name, which cannot tell repeated names apart.
        wanted = [names[j] for j in positions] if len(set(names)) == len(names) else None
        start = 0
        for batch in reader.iter_batches(max(_CELLS_A_BLOCK // len(wanted or names), 1), columns=wanted):
            batch.validate(full=True)
            columns = [from_arrow(batch.column(names[j] if wanted else j)) for j in positions]
            lines = np.arange(start, start + batch.num_rows) + 1
            start += batch.num_rows
            yield Block(columns, lines, max(start, 1) / max(total, start, 1))

    return Source(names, blocks, Detected("parquet"))


def open_statistics_file(data: bytes, kind: str) -> Source:
    """An SPSS or Stata file. Values that it declares missing are blank, and its value labels name the classes."""
    (names, total, value_labels), _ = next(messages(run_script(_SCRIPT, (data, kind, None), len(data))))

    def blocks(positions: Sequence[int]) -> Iterator[Block]:
        wanted, start = [names[j] for j in positions], 0
        work = f"Unpacking {counted(len(wanted), 'column')} of this file"
        limits.check_memory(9 * (total or 0) * len(wanted), work, "Read fewer columns (--columns).")
        for columns, progress in messages(run_script(_SCRIPT, (data, kind, wanted), len(data))):
            lines = np.arange(start, start + len(columns[0])) + 1
            start += len(lines)
            labels = [value_labels.get(name, {}) for name in wanted]
            yield Block(list(map(_labelled, columns, labels)), lines, progress)

    return Source(names, blocks, Detected(kind))


def _labelled(values: list[object], labels: dict[Any, str]) -> Cells:
    if all(isinstance(code, str) for code in labels):
        return from_objects([labels.get(value, value) for value in values] if labels else values)
    # Stata also labels its missing values, .a to .z, which are blank here.
    named = {float(code): label for code, label in labels.items() if not isinstance(code, str)}
    return replace(from_objects(values), value_labels=named)
