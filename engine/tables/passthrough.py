"""A file's cells as they were written, beside its typed table. Every download of a user's rows takes them from here."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine import limits
from engine.errors import FourfoldError, setting
from engine.settings import Settings
from engine.tables.assemble import assemble, chosen_columns, is_unnamed, unique_names, without_total_row
from engine.tables.collect import READ_LESS_HINT
from engine.tables.columns.dates import looks_like_date
from engine.tables.export import as_strings
from engine.tables.files.parquet import batch_source
from engine.tables.lookup import chosen_positions, needed_positions, positions_of
from engine.tables.read import open_source
from engine.tables.source import RowBlock, TableSource, at_lines
from engine.tables.table import DEFAULT_FORMAT, Table, TableSchema

RowReader = Callable[[Table, np.ndarray], pd.DataFrame]  # the cells of a table's rows at these positions
_MOST_DATES = 10


@dataclass(frozen=True, eq=False)
class PassthroughRows:
    table: Table  # of the needed columns
    names: list[str]  # of all the columns
    positions: list[int]  # of those in the source
    blocks: Iterable[list[pa.Array]]  # of their cells, for the table's rows in order
    as_csv: Iterable[list[pa.Array]] | None = None  # the same as one column of CSV lines, where that is quicker

    def kept(self) -> "PassthroughRows":
        """The same with its cells in memory, so that they outlast the open file."""
        blocks, size, rows, allowed = [], 0, 0, 0.0
        for block in self.blocks:
            blocks.append(block)
            size, rows = size + sum(values.nbytes for values in block), rows + len(block[0])
            if (needed := size * len(self.table) / rows) > 1.1 * allowed:
                limits.check_memory(needed, "Keeping this file's cells", READ_LESS_HINT)
                allowed = needed
        return replace(self, blocks=blocks, as_csv=None)

    def head(self, rows: int, columns: int) -> pd.DataFrame:
        """The top left corner, as text."""
        parts = []
        for block in self.blocks:
            parts.append([values[:rows] for values in block[:columns]])
            if (rows := rows - len(block[0])) <= 0:
                break
        chunks = zip(self.names, zip(*parts, strict=True), strict=False)
        return pd.DataFrame({name: _text(pieces).to_pandas() for name, pieces in chunks})

    def frame(self) -> pd.DataFrame:
        """The numbers and dates that a model reads, and other columns as numbers wherever that changes no value."""
        typed = {name: values for name, values in self.table.frame.items() if values.dtype.kind in "fM"}
        chunks = zip(self.names, zip(*self.blocks, strict=True), strict=True)
        return pd.DataFrame({name: typed[name] if name in typed else _series(pieces) for name, pieces in chunks})


def _text(chunks: Sequence[pa.Array]) -> pa.ChunkedArray:
    text = pa.chunked_array(map(as_strings, chunks), pa.string())
    return pc.if_else(pc.equal(text, ""), None, text)


def _series(chunks: Sequence[pa.Array]) -> pd.Series:
    if len({values.type for values in chunks}) == 1 and chunks[0].type != pa.string():
        return pa.chunked_array(chunks).to_pandas()
    text = _text(chunks)
    # A code such as 007, or an account number of sixteen digits, would not survive as a float.
    plain = pc.match_substring_regex(text, r"^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][+-]?\d+)?$")
    return (text.cast(pa.float64()) if pc.all(plain).as_py() else text).to_pandas()


def passthrough_rows(source: TableSource, options: Settings, schema: TableSchema) -> PassthroughRows:
    names, _ = unique_names(source.names)
    found = needed_positions(schema.kinds, names, "The table")
    # Only reading an unnamed column shows whether it is a sheet's empty margin.
    unnamed = {j for j, written in enumerate(source.names) if is_unnamed(written)} if any(source.names) else set()
    typed = [names[j] for j in sorted({*found.values(), *unnamed})]
    table = assemble(source, options.replace(columns=typed), schema)
    kept = [j for j in chosen_columns(names, options) if j not in unnamed or names[j] in table.kinds]
    return _passthrough(source, table, names, kept)


def with_dates(schema: TableSchema, source: TableSource, named: str | None) -> TableSchema:
    """The schema with more columns, as dates: the one that is `named`, or else those whose first cells look so."""
    names = unique_names(source.names)[0]
    needed = set(positions_of(schema.kinds, names).values())
    if named is not None:
        found = [j for j in chosen_positions([named], names) if j not in needed]
    else:
        others, found = [j for j in range(len(names)) if j not in needed], []
        if others and (block := next(source.blocks(others), None)):
            for j, cells in zip(others, block.columns, strict=True):
                dated = [bool(looks_like_date(word.strip())) for word in cells.first_strings(20)]
                found += [j] * (cells.dates is not None or 2 * sum(dated) > len(dated))
    return replace(schema, kinds={**schema.kinds, **{names[j]: "date" for j in found[:_MOST_DATES]}})


def _passthrough(source: TableSource, table: Table, names: list[str], kept: list[int]) -> PassthroughRows:
    blocks = ([columns[j] for j in kept] for columns in source.written(table.lines))
    as_csv = at_lines(source.as_csv(), table.lines) if source.as_csv and len(kept) == len(names) else None
    return PassthroughRows(table, [names[j] for j in kept], kept, blocks, as_csv)


def typed_rows(table: Table, rows: np.ndarray) -> pd.DataFrame:
    """What stands in for `rows_as_written` where a table has no file."""
    return table.frame.iloc[rows]


def rows_as_written(file: BinaryIO, name: str, options: Settings, table: Table, rows: np.ndarray) -> pd.DataFrame:
    """These rows of a table that was read from this file, as the file's text. A column that it lacks stays typed."""
    order = np.argsort(rows)
    wanted = replace(table, frame=table.frame.iloc[rows[order]], lines=table.lines[rows[order]])
    with open_source(file, name, options, None) as source:
        names = unique_names(source.names)[0]
        positions = [j for j, column in enumerate(names) if column in table.kinds]
        written = _passthrough(source, wanted, names, positions).kept().head(len(rows), len(positions))
    made = wanted.frame.drop(columns=list(written)).reset_index(drop=True)
    return pd.concat([written, made], axis=1)[list(table.kinds)].iloc[np.argsort(order)]


def renamed_if_taken(names: Sequence[str], taken: Collection[str]) -> list[str]:
    """A file's column names, to stand beside added ones. One that is `taken` gets the ending "_in_file"."""
    renamed, others = [], set(names)
    for name in names:
        label = name
        while label in taken or (label != name and label in others):
            label += "_in_file"
        renamed.append(label)
    return renamed


def read_in_parts(
    file: BinaryIO, name: str, options: Settings, schema: TableSchema, constants: Mapping[str, str | None]
) -> Iterator[PassthroughRows]:
    """The file's rows, whose cells can be read until the next are asked for. Parquet gains the `constants` as columns.

    Parquet comes a batch at a time, and long text a part at a time. Other formats come whole.
    """
    with open_source(file, name, options, schema) as source:
        if source.parts and not options.sample:
            yield from _text_in_parts(source.parts(), options, schema)
            return
        if source.detected.format != "parquet" or options.sample or not source.verbatim:
            yield passthrough_rows(source, options, schema)
            return
        added = {name: pa.scalar(value, pa.string()) for name, value in constants.items() if name not in source.names}
        for batch in source.verbatim():
            columns = [*batch.columns, *(pa.repeat(value, len(batch.lines)) for value in added.values())]
            yield passthrough_rows(
                batch_source([*source.names, *added], RowBlock(columns, batch.lines)), options, schema
            )


def _text_in_parts(parts: Iterator[TableSource], options: Settings, schema: TableSchema) -> Iterator[PassthroughRows]:
    """Each part is read as those before it were. A later one may use a margin, so every column is kept."""
    sums, settled = defaultdict[str, float](float), dict[tuple[str, str], object]()
    for part in parts:
        table, names = (
            without_total_row(passthrough_rows(part, options, schema).table, sums),
            unique_names(part.names)[0],
        )
        orders = {name: it.day_first for name, it in table.formats.items() if it.day_first is not None}
        ways = {("date_order", f"the order of day and month in '{name}'"): it for name, it in orders.items()}
        for (name, what), way in (ways | {("decimal", "the decimal mark"): table.detected.decimal}).items():
            if settled.setdefault((name, what), way) != way:
                raise FourfoldError(
                    f"Rows {table.lines[0]:,} to {table.lines[-1]:,} show that {what} is not what the rows above "
                    f"suggested. Say how the file is written {setting(name)}, and score it again."
                )
        found = {name: names[j] for name, j in positions_of(schema.kinds, names).items() if names[j] in orders}
        dates = {
            name: replace(schema.formats.get(name, DEFAULT_FORMAT), day_first=orders[written])
            for name, written in found.items()
        }
        schema = replace(schema, formats={**schema.formats, **dates}, decimal=table.decimal or schema.decimal)
        for name, values in table.floats.items():
            sums[name] += float(np.nansum(values))
        yield _passthrough(part, table, names, chosen_columns(names, options))
