"""Parquet, read in batches."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from engine.errors import FourfoldError
from engine.tables.columns.cells import Cells, from_arrow
from engine.tables.source import RowBlock, TableSource
from engine.tables.table import Detected

_CELLS_A_BLOCK = 1_000_000
_ROWS_A_BLOCK = 1_000  # at least, as each column of a block has a fixed cost


def parquet_reader(file: BinaryIO | Path, buffer_size: int) -> Any:
    import pyarrow.parquet as parquet

    # In nanoseconds, the INT96 times that Spark and Impala write wrap around outside the years 1677 to 2262.
    return parquet.ParquetFile(file, pre_buffer=False, buffer_size=buffer_size, coerce_int96_timestamp_unit="us")


def open_parquet(file: BinaryIO) -> TableSource:
    reader = parquet_reader(file, 2**16)
    names, total = reader.schema_arrow.names, reader.metadata.num_rows

    def stored(positions: Sequence[int] = range(len(names))) -> Iterator[RowBlock[pa.Array]]:
        # Columns are asked for by name, which cannot tell repeated names apart.
        wanted = [names[j] for j in positions] if len(set(names)) == len(names) else None
        start = 0
        try:
            for batch in reader.iter_batches(
                max(_CELLS_A_BLOCK // len(wanted or names), _ROWS_A_BLOCK), columns=wanted
            ):
                batch.validate(full=True)
                lines = np.arange(start, start + batch.num_rows) + 1
                start += batch.num_rows
                yield RowBlock(batch.select(wanted or positions).columns, lines, max(start, 1) / max(total, start, 1))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            raise FourfoldError(f"The Parquet file is damaged after row {start:,}. Save it again.") from error

    def blocks(positions: Sequence[int]) -> Iterator[RowBlock[Cells]]:
        for block in stored(positions):
            yield RowBlock(list(map(from_arrow, block.columns)), block.lines, block.progress)

    indexes = index_columns(reader.schema_arrow)
    return TableSource(names, blocks, Detected("parquet"), index_columns=indexes, verbatim=stored)


def index_columns(schema: pa.Schema) -> list[str]:
    """Those that pandas or Dask stored as a frame's index. A plain range is described there, and is no column."""
    try:
        return [name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    except (TypeError, KeyError, ValueError):
        return []


def batch_source(names: list[str], batch: RowBlock[pa.Array], indexes: Sequence[str] = ()) -> TableSource:
    """Rows that have been read already."""

    def blocks(positions: Sequence[int]) -> Iterator[RowBlock[Cells]]:
        yield RowBlock([from_arrow(batch.columns[j]) for j in positions], batch.lines)

    return TableSource(
        names, blocks, Detected("parquet"), in_memory=True, index_columns=indexes, verbatim=lambda: iter([batch])
    )
