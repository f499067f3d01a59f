"""Formats that store the type of each column: Parquet, SPSS and Stata."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pandas as pd

from engine.tables.columns.cells import Cells, from_arrow
from engine.tables.frames import from_series
from engine.tables.source import Block, Source
from engine.tables.table import Detected

_CELLS_A_BLOCK = 1_000_000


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


def open_statistics_file(file: BinaryIO, kind: str) -> Source:
    """An SPSS or Stata file. Values that it declares missing are blank, and its value labels name the classes."""
    import pyreadstat

    def read(**options: object) -> tuple[pd.DataFrame, pyreadstat.metadata_container]:
        file.seek(0)
        return (pyreadstat.read_sav if kind == "spss" else pyreadstat.read_dta)(file, **options)

    _, about = read(metadataonly=True)
    names, total = about.column_names, about.number_rows

    def cells(values: pd.Series) -> Cells:
        labels = about.variable_value_labels.get(values.name, {})
        if any(isinstance(code, str) for code in labels) and values.dtype.kind not in "iuf":
            return from_series(values.map(lambda code: labels.get(code, code)))
        named = {float(code): str(label) for code, label in labels.items() if not isinstance(code, str)}
        return replace(from_series(values), value_labels=named)

    def blocks(positions: Sequence[int]) -> Iterator[Block]:
        wanted = [names[j] for j in positions]
        # Large blocks, as a compressed file is unpacked from its start for each one.
        step, start = max(4 * _CELLS_A_BLOCK // len(wanted), 1), 0
        while True:
            frame, _ = read(usecols=wanted, row_offset=start, row_limit=step)
            if frame.empty:
                return
            lines = np.arange(start, start + len(frame)) + 1
            start += len(frame)
            yield Block([cells(frame[name]) for name in wanted], lines, start / max(total or 0, start))
            if len(frame) < step or start == total:
                return

    return Source(names, blocks, Detected(kind))
