"""A typed table as one Parquet file, and back without loss.

The columns keep their names, so any Parquet reader can use the file. One more column, the last, holds the line numbers,
and everything else about the table is JSON in the file's metadata.
"""

import io
import json
from dataclasses import asdict
from itertools import repeat
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, TypeAdapter

from engine.errors import FourfoldError, Note, setting, spelled
from engine.limits import MAX_COLUMNS, MAX_ROWS, check_memory
from engine.settings import SETTINGS, Settings, as_flag
from engine.tables.derivation import without_recipe
from engine.tables.table import ColumnFormat, Detected, Table

_KEY = b"fourfold"
_FORMATS = TypeAdapter(dict[str, ColumnFormat])
_GROUP_CELLS = 2**20  # written at a time, since labels are spelled out on their way
_TEXT_DTYPES = ("str", "string", "object")
_STORAGE = {
    "numeric": {"number"},
    "categorical": {"text"},
    "date": {"date"},
    "text": {"text"},
    "identifier": {"text", "number"},
}


class _NoteData(BaseModel):
    columns: tuple[str, ...]
    labels: tuple[str, ...]
    excerpts: tuple[str, ...]
    figures: dict[str, Any]


def table_to_parquet(table: Table) -> bytes:
    """Equal tables give equal bytes, so a digest of the bytes is a digest of the content."""
    table = without_recipe(table)  # which travels in the settings
    names = list(table.frame.columns)
    about = {
        "columns": [_describe(table.frame[name], table.kinds[name]) for name in names],
        "notes": [(note.code, spelled(note.text, as_flag), note.column) for note in table.notes],
        "note_data": [{name: getattr(note, name) for name in _NoteData.model_fields} for note in table.notes],
        "detected": asdict(table.detected),
        "spellings": {
            name: sorted((float(value), text) for value, text in written.items())
            for name, written in table.spellings.items()
        },
    }
    if table.formats or table.decimal:
        about |= {"formats": _FORMATS.dump_python(dict(table.formats), exclude_defaults=True), "decimal": table.decimal}
    lines = "line"
    while lines in names:
        lines = f"_{lines}"

    def group(rows: slice) -> Any:
        arrays = [*(_array(table.frame[name].iloc[rows]) for name in names), pa.array(table.lines[rows])]
        return pa.table(arrays, names=[*names, lines]).combine_chunks()

    size, step = int(table.frame.memory_usage().sum()), max(10_000, _GROUP_CELLS // (len(names) + 1))
    needed = size + 16 * (len(names) + 1) * min(step, len(table))  # the file, which is seldom larger, and one group
    check_memory(needed, "Packing the table", "Share fewer columns, or the settings only.")
    sink, schema = io.BytesIO(), group(slice(0)).schema.with_metadata({_KEY: json.dumps(about, sort_keys=True)})
    with pq.ParquetWriter(sink, schema, compression="zstd", write_statistics=False, write_page_checksum=True) as file:
        for start in range(0, max(len(table), 1), step):
            file.write_table(group(slice(start, start + step)))
    return sink.getvalue()


def table_from_parquet(data: bytes) -> Table:
    """Read what table_to_parquet wrote. Anything else, or a table too large for memory, is a FourfoldError."""
    try:
        return _read(data)
    except FourfoldError:
        raise
    except (pa.ArrowException, OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise FourfoldError("The shared table is damaged and cannot be read. Ask for it to be shared again.") from error


def column_names(end: bytes) -> list[str]:
    """From the end of a file alone. Empty if that is damaged, or too short to hold the footer."""
    try:
        return pq.read_schema(pa.BufferReader(end)).names[:-1]
    except (pa.ArrowException, OSError):
        return []


def _describe(values: pd.Series, kind: str) -> dict[str, Any]:
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return {"kind": kind, "dtype": str(values.dtype)}
    levels = values.cat.categories
    # Parquet does not promise to keep the levels' order, so any but the sorted one is written down.
    order = None if levels.is_monotonic_increasing else levels.tolist()
    return {"kind": kind, "dtype": str(levels.dtype), "levels": order, "ordered": bool(values.cat.ordered)}


def _array(values: pd.Series) -> Any:
    if values.dtype.kind == "f":
        return pa.array(values.to_numpy())
    array = pa.array(values)
    return array if values.dtype.kind == "M" else array.cast(pa.large_string())


def _read(data: bytes) -> Table:
    metadata = pq.read_metadata(pa.BufferReader(data))
    about = json.loads(metadata.metadata[_KEY])
    schema = metadata.schema.to_arrow_schema()
    *names, lines = schema.names
    if len(set(schema.names)) != len(schema) or not pa.types.is_integer(schema.types[-1]):
        raise ValueError("the columns are not those of a table")
    for column, arrow_type in zip(about["columns"], schema.types[:-1], strict=True):
        if _storage(arrow_type, column["dtype"]) not in _STORAGE[column["kind"]]:
            raise ValueError("a column does not hold what its kind says")

    arrow = _read_within_budget(data, metadata, schema)
    columns = {name: _series(arrow[name], column) for name, column in zip(names, about["columns"], strict=True)}
    detected = about["detected"] | {"sheets": tuple(map(str, about["detected"]["sheets"]))}
    return Table(
        frame=pd.DataFrame(columns, index=pd.RangeIndex(arrow.num_rows), copy=False),
        kinds={name: column["kind"] for name, column in zip(names, about["columns"], strict=True)},
        lines=arrow[lines].to_numpy(),
        notes=tuple(map(_note, about["notes"], about.get("note_data") or repeat(None))),
        detected=Detected(**detected),
        spellings={
            name: {float(value): str(text) for value, text in written} for name, written in about["spellings"].items()
        },
        formats=_FORMATS.validate_python(about.get("formats", {})),
        decimal=Settings.decimal.check(about.get("decimal")),
    )


def _storage(arrow_type: Any, dtype: str) -> str | None:
    if pa.types.is_float64(arrow_type) and dtype == "float64":
        return "number"
    if pa.types.is_timestamp(arrow_type) and dtype.startswith("datetime64["):
        return "date"
    return "text" if _is_text(arrow_type) and dtype in _TEXT_DTYPES else None


def _is_text(arrow_type: Any) -> bool:
    return pa.types.is_string(arrow_type) or pa.types.is_large_string(arrow_type)


def _read_within_budget(data: bytes, metadata: Any, schema: Any) -> Any:
    """A few kilobytes of Parquet can stand for gigabytes of cells, so measure before each step that expands them."""
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    rows = sum(group.num_rows for group in groups)
    if rows > MAX_ROWS or len(schema) > MAX_COLUMNS + 1:
        raise FourfoldError(f"The shared table passes the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns.")
    work, remedy = "Opening the shared table", "Ask for it to be shared with fewer rows or columns."
    needed = 8 * rows * len(schema) + sum(group.total_byte_size for group in groups)
    check_memory(needed, work, remedy)

    texts = [item.name for item in schema if _is_text(item.type)]
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=texts, page_checksum_verification=True)
    arrow = file.read()
    for chunk in (chunk for name in texts for chunk in arrow[name].chunks):
        needed += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
    check_memory(needed, work, remedy)
    arrow.validate(full=True)
    return arrow


def _series(values: Any, column: dict[str, Any]) -> pd.Series:
    if column["kind"] == "categorical":
        labels = values.to_pandas().cat.remove_unused_categories()
        levels = pd.Index(column["levels"] or sorted(labels.cat.categories), dtype=column["dtype"])
        return labels.cat.set_categories(levels, ordered=bool(column["ordered"]))
    if column["dtype"] in _TEXT_DTYPES:
        values = values.cast(pa.large_string())
    return values.to_pandas().astype(column["dtype"])


def _note(stored: list[Any], data: Any) -> Note:
    """Before 0.2.0 a note was only a sentence, which may quote any column."""
    code, message, column = stored
    text, column = _unspelled(str(message)), column and str(column)
    if data is None:
        data = {"columns": [column] if column else [], "labels": [], "excerpts": [text], "figures": {}}
    return Note(code=str(code), text=text, column=column, **dict(_NoteData.model_validate(data)))


def _unspelled(message: str) -> str:
    """The format stores a note's settings as flags."""
    for name in SETTINGS:
        message = message.replace(f"({as_flag(name)})", setting(name))
    return message
