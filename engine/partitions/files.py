"""A folder of Parquet files as partitions: runs of rows that can be read apart, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from engine.errors import FourfoldError, Note, quoted
from engine.expressions.labels import label_key
from engine.settings import Settings
from engine.tables.assemble import assemble, is_generated_index
from engine.tables.derivation import apply_recipe
from engine.tables.files.parquet import batch_source, index_columns, parquet_reader
from engine.tables.folders import folder_columns, parquet_files, visible_files
from engine.tables.recipe import Recipe
from engine.tables.source import RowBlock
from engine.tables.table import Table, TableSchema

# A partition is a task, so it is small enough to share out and to lose. A batch is what memory holds of it.
PARTITION_CELLS = 2**24
BATCH_CELLS = 3 * 2**20
_BUFFER_BYTES = 2**20


@dataclass(frozen=True, eq=False)
class BatchFormat:
    """How every batch is read and typed, so that all agree."""

    columns: list[str]  # as the files name them
    options: Settings
    schema: TableSchema
    rows: int
    blank_words: dict[str, frozenset[str]]  # by column, words such as 'NA' that were not labels in the sample
    recipe: Recipe


@dataclass(frozen=True, eq=False)
class FilePartition:
    path: Path
    name: str  # within the folder
    row_groups: list[int]
    first: int  # its first row's place among all rows
    file_first: int  # and that of its file's first row
    rows: int
    constants: dict[str, str | None]  # the columns that its folders' names give, such as year=2024

    def stored(self, columns: Sequence[str], size: int) -> Iterator[tuple[int, pa.Table]]:
        """Batches as the file holds them, each with its first row's place."""
        first = self.first
        try:
            with parquet_reader(self.path, _BUFFER_BYTES) as file:
                wanted = [name for name in columns if name not in self.constants]
                for batch in file.iter_batches(size, self.row_groups, wanted):
                    for name, value in self.constants.items():
                        batch = batch.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(batch)))
                    yield first, pa.table(batch).select(columns)
                    first += len(batch)
        except (pa.ArrowException, OSError, KeyError) as error:
            raise _unreadable(self.name, error) from None
        if first != self.first + self.rows:
            raise FourfoldError(f"'{self.name}' changed while it was being read. Run the command again.")

    def tables(self, batch_format: BatchFormat) -> Iterator[tuple[int, Table]]:
        for first, batch in self.stored(batch_format.columns, batch_format.rows):
            lines = first - self.file_first + np.arange(1, len(batch) + 1)
            table = typed(batch, lines, batch_format.options, batch_format.schema)
            for name, words in batch_format.blank_words.items():
                if name in table.kinds:
                    labels = table.labels(name)
                    table.frame[name] = labels.remove_categories(
                        [it for it in labels.categories if it.lower() in words]
                    )
            yield first, apply_recipe(batch_format.recipe, table)


@dataclass(frozen=True, eq=False)
class TablePartition:
    """Rows of a file of another format, which was read whole. They travel with each task."""

    table: Table
    name: str
    first: int

    @property
    def rows(self) -> int:
        return len(self.table)

    def tables(self, batch_format: BatchFormat) -> Iterator[tuple[int, Table]]:
        for start in range(0, self.rows, batch_format.rows):
            batch = rows_of(self.table, slice(start, start + batch_format.rows))
            yield self.first + start, apply_recipe(batch_format.recipe, batch)


Partition = FilePartition | TablePartition


@dataclass(frozen=True, eq=False)
class Folder:
    partitions: list[FilePartition]
    columns: list[str]
    notes: list[Note]

    @property
    def rows(self) -> int:
        return sum(partition.rows for partition in self.partitions)


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".parquet", ".pq")


def open_folder(folder: Path, only: Sequence[str] | None = None) -> Folder:
    """Its Parquet files in the order of their names, or one such file. They must agree on the columns, or on `only`."""
    paths, others = {folder.name: folder.resolve()}, []
    if folder.is_dir():
        paths = {path.relative_to(folder).as_posix(): path.resolve() for path in parquet_files(folder)}
        others = [name for path in visible_files(folder) if (name := path.relative_to(folder).as_posix()) not in paths]
    partitions: list[FilePartition] = []
    contents: dict[str, tuple[str, str]] = {}  # what each column holds, and the file that showed it
    wanted, first = None if only is None else set(map(label_key, only)), 0
    for name, path in paths.items():
        try:
            with parquet_reader(path, _BUFFER_BYTES) as file:
                schema, metadata = file.schema_arrow, file.metadata
        except (pa.ArrowException, OSError) as error:
            raise _unreadable(name, error) from None
        constants = {key: text for key, text in folder_columns(Path(name)).items() if key not in schema.names}
        held = {field.name: _type_family(field.type) for field in schema if not is_generated_index(field.name)}
        if len(set(schema.names)) < len(schema.names):
            raise FourfoldError(f"'{name}' has two columns of one name. Rename one of them.")
        held |= dict.fromkeys(constants, "text")
        _check_agrees(name, {key: it for key, it in held.items() if not wanted or label_key(key) in wanted}, contents)
        sizes = np.array([metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)], int)
        runs = (np.cumsum(sizes) - sizes) * len(held) // PARTITION_CELLS
        file_first = first
        for run in np.unique(runs[sizes > 0]):
            groups, rows = np.flatnonzero(runs == run).tolist(), int(sizes[runs == run].sum())
            partitions.append(FilePartition(path, name, groups, first, file_first, rows, constants))
            first += rows
    if not partitions:
        raise FourfoldError(f"'{folder}' has column names but no rows. Choose another table.")
    message = "{files:file} without the ending .parquet went unread: {names}."
    notes = [Note.of("other_files", message, files=len(others), names=others)] if others else []
    return Folder(partitions, list(contents), notes)


def _unreadable(name: str, error: Exception) -> FourfoldError:
    if isinstance(error, FileNotFoundError):
        return FourfoldError(
            f"There is no file '{name}'. Check the name. On a cluster, every worker needs it at the same path."
        )
    return FourfoldError(f"'{name}' cannot be read as Parquet. Write it again, or move it out of the folder.")


def _type_family(kind: pa.DataType) -> str:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "numbers"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "dates"
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return "text"
    return "nothing" if pa.types.is_null(kind) else f"values of type {kind}"


def _check_agrees(name: str, held: dict[str, str], contents: dict[str, tuple[str, str]]) -> None:
    """Check one file against those before it, and add what it shows to `contents`."""
    remedy = "Give every file the same columns, or move that file out of the folder."
    if contents and held.keys() != contents.keys():
        lacks, adds = [key for key in contents if key not in held], [key for key in held if key not in contents]
        faults = [f"lacks {quoted(lacks)}"] * bool(lacks) + [f"has {quoted(adds)}"] * bool(adds)
        raise FourfoldError(f"'{name}' {' and '.join(faults)}, unlike '{next(iter(contents.values()))[1]}'. {remedy}")
    for column, holds in held.items():
        usual, other = contents.setdefault(column, (holds, name))
        if usual == "nothing":
            contents[column] = holds, name
        elif holds not in (usual, "nothing"):
            raise FourfoldError(f"In '{name}', '{column}' holds {holds}, but in '{other}' it holds {usual}. {remedy}")


def typed(batch: pa.Table, lines: np.ndarray, options: Settings, schema: TableSchema | None = None) -> Table:
    source = batch_source(batch.column_names, RowBlock(batch.columns, lines), index_columns(batch.schema))
    return assemble(source, options, schema)


def stacked(batches: Sequence[pa.Table]) -> pa.Table:
    """Batches of different files, which may store one column as different types of number, text or date."""
    columns = {}
    for name in batches[0].column_names:
        chunks = [chunk for batch in batches for chunk in batch[name].chunks]
        kinds = [kind for kind in dict.fromkeys(chunk.type for chunk in chunks) if not pa.types.is_null(kind)]
        common = {"numbers": pa.float64(), "dates": pa.timestamp("us"), "text": pa.large_string()}
        kind = common[_type_family(kinds[0])] if len(kinds) > 1 else next(iter(kinds), pa.null())
        columns[name] = pa.chunked_array([chunk.cast(kind, safe=False) for chunk in chunks], kind)
    return pa.table(columns, metadata=batches[0].schema.metadata)


def rows_of(table: Table, which: slice | np.ndarray) -> Table:
    return replace(table.take(which), notes=())
