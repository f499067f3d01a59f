"""One block of delimited text as columns.

Arrow parses the blocks whose rows are regular. Any other block goes through the slower, forgiving csv module.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from engine.tables.columns.cells import TEXT, Cells, from_arrow, to_mask, transposed
from engine.tables.columns.numerals import plain_pattern
from engine.tables.export import clean_csv_lines, csv_lines
from engine.tables.files.dialect import Dialect
from engine.tables.files.layout import TableLayout
from engine.tables.source import RowBlock

_MOST_ARROW_COLUMNS = 2_000  # Arrow's reader takes 9 KB for each


@dataclass(frozen=True, eq=False)
class BlockParser:
    dialect: Dialect
    layout: TableLayout
    positions: Sequence[int]
    float_columns: frozenset[int]
    decimal: str
    na_values: tuple[str, ...]

    def verbatim(self, data: bytearray, last: bool) -> tuple[RowBlock[pa.Array], int]:
        """Every record of one part, as text."""
        data, width = self._standard(data), len(self.layout.names)
        regular = not last and not self.dialect.padded
        table = self._arrow(data, dict.fromkeys(range(width), pa.string())) if regular and not self._wide else None
        if table is not None:
            columns = [values.combine_chunks() for values in table.columns]
        else:
            cells = self._flat_cells(data) if regular and self._wide else None
            if cells is None:
                rows = ((row + [""] * width)[:width] for row, _ in self.dialect.records(data.decode()))
                cells = pa.array([cell for row in rows for cell in row], pa.string())
            size, cells = len(cells) // width, transposed(cells, width)
            columns = [cells[j * size : (j + 1) * size] for j in range(width)]
        return RowBlock(columns, np.arange(1, len(columns[0]) + 1)), len(columns[0])

    def as_csv(self, data: bytearray, last: bool) -> tuple[RowBlock[pa.Array], int]:
        """The same as one column of lines for a download. Most blocks of a CSV file are that already."""
        lines = clean_csv_lines(data, len(self.layout.names)) if self.dialect == Dialect(",") and not last else None
        if lines is None:
            lines = csv_lines(self.verbatim(data, last)[0].columns)
        return RowBlock([lines], np.arange(1, len(lines) + 1)), len(lines)

    def typed(self, data: bytearray, last: bool) -> tuple[RowBlock[Cells], int]:
        """One part as a block whose lines are counted from its own start, and the number of its records."""
        data = self._standard(data)
        regular = not last and not self.dialect.padded
        if regular and self._wide and not self._has_comments_or_headers(data) and (cells := self._flat_cells(data)):
            size = len(cells) // len(self.layout.names)
            return RowBlock(self._columns(cells), np.arange(1, size + 1)), size
        table = self._regular(data) if regular and not self._wide else None
        if table is None:
            return self._irregular(data, last)
        lines = np.arange(1, table.num_rows + 1)
        blank = _blank_rows(table)
        if blank is not None:
            if len(self.positions) < len(self.layout.names):  # the other columns decide whether a row is empty
                blank &= self._blank_lines(data, table.num_rows)
            table, lines = table.filter(~blank), lines[~blank]
        columns = [self._cells(j, values) for j, values in zip(self.positions, table.columns, strict=True)]
        return RowBlock(columns, lines), table.num_rows + (0 if blank is None else int(blank.sum()))

    @property
    def _wide(self) -> bool:
        return len(self.layout.names) > _MOST_ARROW_COLUMNS

    def _flat_cells(self, data: bytearray) -> pa.Array | None:
        """All cells, row after row, read as one column. None unless every line is a row with all its cells."""
        between, lines = self.dialect.delimiter.encode(), data.split(b"\n")[:-1]
        width = len(self.layout.names)
        if any(line.count(between) != width - 1 for line in lines) or self._blank_lines(data, len(lines)).any():
            return None
        alone = replace(self, layout=replace(self.layout, names=[""]))
        table = alone._arrow(data.replace(between, b"\n"), {0: pa.string()})
        return table[0].combine_chunks() if table is not None and table.num_rows == len(lines) * width else None

    def _standard(self, data: bytearray) -> bytearray:
        return data if self.dialect.is_standard else bytearray(self.dialect.standardise(data.decode()), "utf-8")

    def _regular(self, data: bytearray) -> pa.Table | None:
        def read(measurement: pa.DataType) -> pa.Table | None:
            return self._arrow(data, {j: measurement if j in self.float_columns else TEXT for j in self.positions})

        table = read(pa.float64()) if self.float_columns.intersection(self.positions) else None
        # Floats fail on a repeated header, and are all blank in the row of a comment.
        floats = [k for k, j in enumerate(self.positions) if j in self.float_columns]
        if (table is None or _blank_rows(table.select(floats)) is not None) and self._has_comments_or_headers(data):
            return None
        return read(pa.string()) if table is None else table

    def _has_comments_or_headers(self, data: bytearray) -> bool:
        between = re.escape(self.dialect.delimiter)
        # A pattern has a greatest size, so a long name is known by its start.
        starts = (re.escape(name[:100]) + "(?s:.*)" * (len(name) > 100) for name in self.layout.header[:8])
        names = f"[\"' ]*{between}[\"' ]*".join(starts)
        lone = rf"[^{between}\s\d][^{between}\n]*(?:{between})+\r?$"
        return _matches(data, rf"(?m)^(?:{lone}" + (rf"|\x{{feff}}?[\"' ]*{names})" if names else ")"))

    def _quotes_are_sound(self, data: bytearray) -> bool:
        """Whether every quote that opens a cell closes it. Arrow would let one that does not swallow rows."""
        between, quote = re.escape(self.dialect.delimiter), self.dialect.quote
        cell = rf"(?:{quote}(?:[^{quote}]|{quote}{quote})*{quote} *\r?|[^{quote}{between}\n][^{between}\n]*)?"
        return _matches(data, rf"\A(?:{cell}[{between}\n])*{cell}\z")

    def _arrow(self, data: bytearray, types: dict[int, pa.DataType]) -> pa.Table | None:
        quoted = self.dialect.quote.encode() in data
        names = [str(j) for j in range(len(self.layout.names))]
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(data),
                arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
                arrow_csv.ParseOptions(
                    delimiter=self.dialect.delimiter,
                    quote_char=self.dialect.quote if quoted else False,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False,
                    column_types={names[j]: kind for j, kind in types.items()},
                    null_values=self.na_values,
                    decimal_point=self.decimal,
                    include_columns=[names[j] for j in types],
                ),
            )
        except pa.ArrowInvalid:
            return None
        breaks_in_cells = quoted and table.num_rows != np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        return None if breaks_in_cells and not self._quotes_are_sound(data) else table

    def _blank_lines(self, data: bytearray, records: int) -> np.ndarray:
        lines = data.removesuffix(b"\n").split(b"\n")
        if len(lines) != records:
            return np.array([not "".join(cells).strip() for cells, _ in self.dialect.records(data.decode())])
        filler = b' \t\r"' + self.dialect.delimiter.encode()
        return np.array([not line.strip(filler) for line in lines])

    def _irregular(self, data: bytearray, last: bool) -> tuple[RowBlock[Cells], int]:
        records = list(self.dialect.records(data.decode()))
        problems = {"quote": [n for n, (_, mended) in enumerate(records, 1) if mended]}
        numbered = [(line, cells) for line, (cells, _) in enumerate(records, 1)]
        rows = replace(self.layout, first_row=1).data_rows(numbered, problems, last=last)
        columns = self._columns(pa.array([cell for _, cells in rows for cell in cells], pa.string()))
        return RowBlock(columns, np.array([line for line, _ in rows], np.int64), 1.0, problems), len(records)

    def _columns(self, cells: pa.Array) -> list[Cells]:
        """From all cells, row after row. The measurements are converted in one call."""
        width = len(self.layout.names)
        starts, float_columns = np.arange(0, len(cells), width), [j for j in self.positions if j in self.float_columns]
        run, ready = self._numbers(cells.take(np.add.outer(np.array(float_columns, int), starts).ravel())), {}
        if run.numbers is not None:
            shape = len(float_columns), len(starts)
            textual = np.zeros(shape, bool) if run.text is None else to_mask(run.text.is_valid()).reshape(shape)
            each = zip(float_columns, run.numbers.reshape(shape), textual.sum(axis=1), strict=True)
            ready = {j: Cells(len(starts), numbers) for j, numbers, words in each if not words}
        return [ready.get(j) or self._cells(j, cells.take(starts + j)) for j in self.positions]

    def _cells(self, position: int, values: pa.Array | pa.ChunkedArray) -> Cells:
        if values.type == pa.float64():
            return Cells(len(values), values.to_numpy())
        if values.type == TEXT:
            return Cells(len(values), text=values)
        return self._numbers(values) if position in self.float_columns else from_arrow(values)

    def _numbers(self, values: pa.Array | pa.ChunkedArray) -> Cells:
        """Only the cells that are not plain numbers are kept as text."""
        if self.decimal == ".":
            try:
                return Cells(len(values), values.cast(pa.float64()).to_numpy())
            except pa.ArrowInvalid:
                pass
        values = pc.ascii_trim_whitespace(values)
        plain = pc.match_substring_regex(values, plain_pattern(self.decimal))
        numbers = pc.replace_substring(pc.if_else(plain, values, None), ",", ".").cast(pa.float64())
        rest = pc.if_else(pc.or_(plain, pc.is_in(values, pa.array(self.na_values))), None, values)
        text = from_arrow(rest).text if rest.null_count < len(rest) else None
        return Cells(len(values), numbers.to_numpy(zero_copy_only=False), text)


def _matches(data: bytearray, pattern: str) -> bool:
    """Search with Arrow's engine, which takes linear time and lets other threads run."""
    return pc.match_substring_regex(pa.array([data], pa.binary()).view(pa.string()), pattern)[0].as_py()


def _blank_rows(table: pa.Table) -> np.ndarray | None:
    """Which rows have no value in any column, or None if there is no such row."""
    if any(values.null_count == 0 and values.type == pa.float64() for values in table.itercolumns()):
        return None
    blank = np.ones(table.num_rows, bool)
    for values in sorted(table.itercolumns(), key=lambda values: values.type != pa.float64()):  # the quick ones first
        if values.type == pa.float64():
            empty = values.is_null()
        else:
            empty = pc.equal(pc.utf8_trim_whitespace(values.cast(pa.string())), "")
        blank &= to_mask(empty.combine_chunks())
        if not blank.any():
            return None
    return blank
