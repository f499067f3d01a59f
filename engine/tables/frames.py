"""A pandas frame as a typed table."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.errors import FourfoldError, quoted
from engine.settings import Settings
from engine.tables.assemble import assemble
from engine.tables.columns.cells import TEXT, Cells, as_text, from_arrow, from_objects
from engine.tables.columns.kinds import type_column
from engine.tables.columns.raw import RawColumn, TableContext, TypedColumn
from engine.tables.columns.wide import WIDE
from engine.tables.source import RowBlock, TableSource
from engine.tables.table import ColumnFormat, Detected, Table, TableSchema, days_since_1970

_AS_DETECTED = Settings()
_MOST_CODES = 20


def table_from_frame(frame: pd.DataFrame, options: Settings = _AS_DETECTED, schema: TableSchema | None = None) -> Table:
    """Type each column of a frame. The frame is left as it is, its index is ignored, and its floats are shared."""
    return assemble(frame_source(frame), options, schema)


def frame_source(frame: pd.DataFrame) -> TableSource:
    def blocks(positions: Sequence[int]) -> Iterator[RowBlock[Cells]]:
        cells = {}
        if len(positions) > WIDE:  # where a Series for each column would cost more than one copy of them all
            is_float = (frame.dtypes == np.float64).to_numpy()
            floats = [j for j in positions if is_float[j]]
            lines = np.ascontiguousarray(frame.iloc[:, floats].to_numpy().T)
            cells = {j: Cells(len(frame), line) for j, line in zip(floats, lines, strict=True)}
        columns = [cells.get(j) or from_series(frame.iloc[:, j]) for j in positions]
        yield RowBlock(columns, np.arange(1, len(frame) + 1))

    return TableSource([_name(label) for label in frame.columns.tolist()], blocks, Detected(), in_memory=True)


def from_series(values: pd.Series) -> Cells:
    size, dtype = len(values), values.dtype
    if isinstance(dtype, pd.SparseDtype):
        return from_series(values.sparse.to_dense())
    if isinstance(dtype, pd.CategoricalDtype):
        codes = values.cat.codes.to_numpy()
        levels = as_text(from_series(dtype.categories.to_series())).unify_dictionaries().combine_chunks()
        text = pa.chunked_array([levels.take(pa.array(codes, mask=codes < 0))], TEXT)
        return Cells(size, text=text, declared_labels=True)
    if isinstance(dtype, pd.PeriodDtype):
        return from_series(values.dt.to_timestamp())
    if isinstance(dtype, np.dtype) and dtype.kind == "f":
        return Cells(size, values.to_numpy(dtype=float))
    if pd.api.types.is_object_dtype(dtype):
        # Arrow would take bytes for text, and True among numbers for 1, so only plain text goes to it.
        if size and isinstance(values.iloc[0], str):
            with suppress(pa.ArrowException, UnicodeError):
                return from_arrow(pa.array(values, pa.string(), from_pandas=True))
    elif not isinstance(dtype, pd.IntervalDtype):
        with suppress(pa.ArrowException, UnicodeError):
            return from_arrow(pa.array(values, from_pandas=True))
    blank = values.isna().tolist()
    cells = from_objects([None if gone else value for value, gone in zip(values.tolist(), blank, strict=True)])
    return replace(cells, declared_labels=isinstance(dtype, pd.IntervalDtype))


def holds_numbers(values: pd.Series) -> bool:
    """Whether a column is one of numbers, truth values or dates, whatever its dtype. Text may spell numbers."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.categories.inferred_type == "boolean"
    if values.dtype.kind in "fiubmM" or pd.api.types.infer_dtype(values) in ("boolean", "empty"):
        return True
    cells = from_series(values)
    column = _typed(values, cells, None)
    if column.values.dtype.kind not in "fM":
        return False
    if cells.numbers is not None or column.kind == "date":
        return True
    # Whole numbers that recur were made text in order to be codes.
    return bool(np.any(column.values % 1 > 0)) or len(pd.unique(column.values)) > max(len(values) / 4, _MOST_CODES)


def to_numeric(values: pd.Series) -> np.ndarray:
    """As floats: true is 1, a date is days since 1970, and a duration is seconds. Any other word is refused."""
    cells = from_series(values)
    column = _typed(values, cells, "date" if _typed(values, cells, None).kind == "date" else "numeric")
    for note in column.notes:
        if note.code == "stray_values":
            raise FourfoldError(f"'{values.name}' should hold numbers, but has {quoted(note.labels)}. Correct those.")
    if column.kind == "date":
        return days_since_1970(column.values)
    return column.values


def _typed(values: pd.Series, cells: Cells, kind: str | None) -> TypedColumn:
    context, declared = TableContext(np.arange(1, len(values) + 1)), ColumnFormat(declared=True)
    return type_column(RawColumn(str(values.name), cells, context, kind, declared))


def _name(label: object) -> str:
    if isinstance(label, str) and label.isascii():
        return label
    parts = label if isinstance(label, tuple) else (label,)
    return " ".join(str(part) for part in parts).encode(errors="replace").decode()


def with_types(table: Table, types: Iterable[tuple[str, str]], schema: TableSchema | None = None) -> Table:
    """A typed table with some columns' kinds corrected, for when its file is no longer at hand."""
    declared = {name: kind for name, kind in types if name in table.kinds}
    formats = {**table.formats, **{name: replace(table.format(name), declared=True) for name in declared}}
    wanted = {**(schema.kinds if schema else {}), **declared}
    changed = {name: kind for name, kind in wanted.items() if table.kinds.get(name, kind) != kind}
    if not changed:
        return replace(table, formats=formats) if declared else table
    cells = pd.DataFrame({name: pd.Series(table.labels(name)).astype("str") for name in changed})
    typed = table_from_frame(cells, Settings(types=tuple(changed.items())))
    frame = table.frame.copy(deep=False)
    frame[list(changed)] = typed.frame[list(changed)].reindex(frame.index)
    notes = (*(note for note in table.notes if note.column not in changed), *typed.notes)
    spellings = {**table.spellings, **typed.spellings}
    kinds = {**table.kinds, **changed}
    return replace(table, frame=frame, kinds=kinds, notes=notes, spellings=spellings, formats=formats)
