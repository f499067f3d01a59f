"""Delimited text, read in blocks on every core so that the file is never in memory beside its table.

Arrow parses the blocks whose rows are regular. Any other block goes through the slower, forgiving csv module.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from engine.errors import FourfoldError, setting
from engine.settings import Settings
from engine.tables.columns.cells import TEXT, Cells, flags, from_arrow, tidy_name
from engine.tables.columns.identifiers import names_a_postcode, names_an_identifier
from engine.tables.columns.marks import USUAL_MARKS
from engine.tables.columns.numerals import plain_pattern, shown_decimal
from engine.tables.files.decoding import DecodedText
from engine.tables.files.dialect import SEPARATOR_LINE, Dialect, find_dialect
from engine.tables.files.layout import FOOT_ROWS, HEAD_ROWS, Row, TableLayout, find_layout
from engine.tables.options import SEVERAL_ANSWERS
from engine.tables.source import RowBlock, TableSource
from engine.tables.table import Detected, Precedent, label_key, number_label

BLOCK_BYTES = 2**21
_BYTES_A_COLUMN = 4096  # a wide table takes larger blocks, as each column of a block has a fixed cost
_LONGEST_LINE = 2**26
_ENDLESS_LINE = "The file has a line of more than 64 MB, so it is not a table. Save it as CSV."
_WIDE = 200
_MOST_THREADS = 8
_CONTROL = re.compile(r"[\x02-\x08\x0e-\x19]")
_COMMON_MARKS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", ".", "#N/A")


def open_delimited(text: DecodedText, options: Settings, precedent: Precedent | None) -> TableSource:
    head = _head(text, HEAD_ROWS + (options.header_row or 0))
    if len(_CONTROL.findall(head[:4096])) > max(len(head[:4096]) / 50, 1):
        raise FourfoldError(
            "The file does not hold a table that Fourfold can read. Save it as CSV or xlsx. "
            f"If it is text, set its encoding {setting('encoding')}."
        )
    dialect = find_dialect(head, options.separator)
    rows = [(line, cells) for line, (cells, _) in enumerate(dialect.records(dialect.standardise(head)), 1)]
    layout = find_layout(rows[1:] if SEPARATOR_LINE.match(head) else rows, options.header_row)
    lines_above = sum(1 + "".join(cells).count("\n") for _, cells in rows[: layout.first_row - 1])

    decimal, measured = options.decimal, frozenset[int]()
    if text.size > BLOCK_BYTES or len(layout.names) > _WIDE:
        body = layout.tidy(rows, {}, last=False)
        kinds = [*(precedent.kinds.items() if precedent else ()), *options.types]
        worded = [*options[SEVERAL_ANSWERS], *(name for name, kind in kinds if kind != "numeric")]
        # Between commas, "1,3" may as well be a list of answers.
        cells = (cell for _, row in body for cell in row[:100] if dialect.separator not in cell)
        decimal = decimal or shown_decimal(islice(cells, 500))
        measured = _measured_columns(body, layout, decimal, set(map(label_key, worded)))
    marks = _COMMON_MARKS if options.missing is None else ("", *options.missing)
    parser = _Parser(dialect, layout, [], measured, decimal or (precedent and precedent.decimal) or ".", marks)

    def blocks(positions: Sequence[int]) -> Iterator[RowBlock[Cells]]:
        return _blocks(_parts(text, parser, lines_above), replace(parser, positions=positions).typed, layout.first_row)

    def verbatim() -> Iterator[RowBlock[pa.Array]]:
        return _blocks(_parts(text, parser, lines_above), parser.verbatim, layout.first_row)

    detected = Detected("text", None, dialect.separator, layout.header_row, decimal)
    return TableSource(layout.names, blocks, detected, layout.notes, verbatim=verbatim, decoding=text.outcome)


def _head(text: DecodedText, lines: int) -> str:
    """The first lines: as many as asked for, or fewer if they are very long."""
    data, found = bytearray(), 0
    for chunk, _ in text.chunks(2**16):
        data += chunk
        found += chunk.count(b"\n")
        if found > lines or (len(data) > 2**19 and found > lines - HEAD_ROWS + 20):
            return b"\n".join(data.split(b"\n")[: min(lines, found)]).decode().lstrip("\ufeff")
        if len(data) > _LONGEST_LINE * (found + 1):
            raise FourfoldError(_ENDLESS_LINE)
    return data.decode().lstrip("\ufeff")


def _measured_columns(body: list[Row], layout: TableLayout, decimal: str | None, worded: set[str]) -> frozenset[int]:
    """The columns to parse straight to floats: those of plain numbers whose spelling will not be wanted."""
    is_plain = re.compile(plain_pattern(decimal) if decimal else r"^[+-]?\d+$").match
    measured, judged = set(), max(600 // len(layout.names), 5)
    for j, values in enumerate(zip(*(cells for _, cells in body), strict=True)):
        name = tidy_name(layout.names[j]) or f"column_{j + 1}"
        distinct = list(dict.fromkeys(map(str.strip, values)))
        some = [value for value in distinct[:judged] if value.lower() not in USUAL_MARKS]
        numbers = [value for value in some if is_plain(value)]
        are_codes = label_key(name) in worded or names_an_identifier(name) or names_a_postcode(name)
        if are_codes or len(numbers) <= 0.9 * len(some):
            continue
        if 2 * len(distinct) > len(values) or all(number_label(float(x.replace(",", "."))) == x for x in numbers):
            measured.add(j)
    return frozenset(measured)


def _blocks(
    parts: Iterator[tuple[bytes, float]], parse: Callable[[bytes, bool], tuple[RowBlock[Any], int]], first_row: int
) -> Iterator[RowBlock[Any]]:
    threads = min(pa.cpu_count(), _MOST_THREADS)
    waiting: deque[tuple[Future[tuple[RowBlock[Any], int]], float]] = deque()
    before = first_row - 1
    with ThreadPoolExecutor(threads) as pool:
        for data, progress in parts:
            waiting.append((pool.submit(parse, data, progress == 1), progress))
            while len(waiting) > (0 if progress == 1 else 2 * threads):
                task, share = waiting.popleft()
                block, records = task.result()
                remarks = {reason: [line + before for line in lines] for reason, lines in block.remarks.items()}
                yield RowBlock(block.columns, block.lines + before, share, remarks)
                before += records


def _parts(text: DecodedText, parser: "_Parser", lines_above: int) -> Iterator[tuple[bytes, float]]:
    """The rows of data, cut between records. The last part is the foot, where totals stand, and it alone ends at 1."""
    width, held = len(parser.layout.names), b""
    for chunk, progress in text.chunks(min(max(BLOCK_BYTES, _BYTES_A_COLUMN * width), 8 * BLOCK_BYTES)):
        held += chunk
        while lines_above and b"\n" in held:
            *above, held = held.split(b"\n", lines_above)
            lines_above -= len(above)
        foot = len(held.rstrip(b"\r\n\t ,;"))
        for _ in range(FOOT_ROWS if width < _WIDE else 10):
            foot = max(held.rfind(b"\n", 0, foot), 0)
        if end := foot and _record_end(held, foot + 1, parser.dialect.quote.encode()):
            yield held[:end], progress * (1 - 1e-9)
            held = held[end:]
        elif len(held) > FOOT_ROWS * _LONGEST_LINE or len(held) - held.rfind(b"\n") > _LONGEST_LINE:
            raise FourfoldError(_ENDLESS_LINE)
    yield b"" if lines_above else held, 1.0


def _record_end(data: bytes, end: int, quote: bytes) -> int:
    """The last line end up to `end` that is outside quotes."""
    if data.find(quote, 0, end) < 0:
        return end
    inside, cut = data.count(quote, 0, end) % 2, end
    for _ in range(1_000):
        if not inside:
            return cut
        if not cut:
            break
        previous = data.rfind(b"\n", 0, cut - 1) + 1
        inside ^= data.count(quote, previous, cut) % 2
        cut = previous
    return end  # no cell is that long: the odd quote is an inch mark or a slip


@dataclass(frozen=True, eq=False)
class _Parser:
    dialect: Dialect
    layout: TableLayout
    positions: Sequence[int]
    measured: frozenset[int]
    decimal: str
    marks: tuple[str, ...]

    def verbatim(self, data: bytes, last: bool) -> tuple[RowBlock[pa.Array], int]:
        """Every record of one part, as text."""
        data, width = self._standard(data), len(self.layout.names)
        table = None if last or self.dialect.padded else self._arrow(data, dict.fromkeys(range(width), pa.string()))
        if table is None:
            rows = [cells + [""] * (width - len(cells)) for cells, _ in self.dialect.records(data.decode())]
            columns = [pa.array([row[j] for row in rows], pa.string()) for j in range(width)]
        else:
            columns = [values.combine_chunks() for values in table.columns]
        return RowBlock(columns, np.arange(1, len(columns[0]) + 1)), len(columns[0])

    def typed(self, data: bytes, last: bool) -> tuple[RowBlock[Cells], int]:
        """One part as a block whose lines are counted from its own start, and the number of its records."""
        data = self._standard(data)
        table = None if last or self.dialect.padded else self._regular(data)
        if table is None:
            return self._irregular(data, last)
        lines = np.arange(1, table.num_rows + 1)
        blank = _blank_rows(table)
        if blank is not None:
            if len(self.positions) < len(self.layout.names):  # the other columns decide whether a row is empty
                blank &= self._bare_lines(data, table.num_rows)
            table, lines = table.filter(~blank), lines[~blank]
        columns = [self._cells(j, values) for j, values in zip(self.positions, table.columns, strict=True)]
        return RowBlock(columns, lines), table.num_rows + (0 if blank is None else int(blank.sum()))

    def _standard(self, data: bytes) -> bytes:
        return data if self.dialect.is_standard else self.dialect.standardise(data.decode()).encode()

    def _regular(self, data: bytes) -> pa.Table | None:
        def read(measurement: pa.DataType) -> pa.Table | None:
            return self._arrow(data, {j: measurement if j in self.measured else TEXT for j in self.positions})

        table = read(pa.float64()) if self.measured.intersection(self.positions) else None
        # Floats would have failed on a repeated header or a comment, but text does not.
        whole = len(self.positions) == len(self.layout.names) or (self.positions[0] == 0 and 0 in self.measured)
        if (table is None or not whole) and self._has_remarks(data):
            return None
        return read(pa.string()) if table is None else table

    def _has_remarks(self, data: bytes) -> bool:
        between = re.escape(self.dialect.delimiter)
        names = f"[\"' ]*{between}[\"' ]*".join(re.escape(name) for name in self.layout.header[:8])
        lone = rf"[^{between}\s\d][^{between}\n]*(?:{between})+\r?$"
        return _matches(data, rf"(?m)^(?:{lone}" + (rf"|\x{{feff}}?[\"' ]*{names})" if names else ")"))

    def _quotes_are_sound(self, data: bytes) -> bool:
        """Whether every quote that opens a cell closes it. Arrow would let one that does not swallow rows."""
        between, quote = re.escape(self.dialect.delimiter), self.dialect.quote
        cell = rf"(?:{quote}(?:[^{quote}]|{quote}{quote})*{quote} *\r?|[^{quote}{between}\n][^{between}\n]*)?"
        return _matches(data, rf"\A(?:{cell}[{between}\n])*{cell}\z")

    def _arrow(self, data: bytes, types: dict[int, pa.DataType]) -> pa.Table | None:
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
                    null_values=self.marks,
                    decimal_point=self.decimal,
                    include_columns=[names[j] for j in types],
                ),
            )
        except pa.ArrowInvalid:
            return None
        breaks_in_cells = quoted and table.num_rows != np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        return None if breaks_in_cells and not self._quotes_are_sound(data) else table

    def _bare_lines(self, data: bytes, records: int) -> np.ndarray:
        lines = data.removesuffix(b"\n").split(b"\n")
        if len(lines) != records:
            return np.array([not "".join(cells).strip() for cells, _ in self.dialect.records(data.decode())])
        filler = b' \t\r"' + self.dialect.delimiter.encode()
        return np.array([not line.strip(filler) for line in lines])

    def _irregular(self, data: bytes, last: bool) -> tuple[RowBlock[Cells], int]:
        records = list(self.dialect.records(data.decode()))
        remarks = {"quote": [n for n, (_, mended) in enumerate(records, 1) if mended]}
        numbered = [(line, cells) for line, (cells, _) in enumerate(records, 1)]
        rows = replace(self.layout, first_row=1).tidy(numbered, remarks, last=last)
        columns = [self._cells(j, pa.array([cells[j] for _, cells in rows], pa.string())) for j in self.positions]
        return RowBlock(columns, np.array([line for line, _ in rows], np.int64), 1.0, remarks), len(records)

    def _cells(self, position: int, values: pa.Array | pa.ChunkedArray) -> Cells:
        if values.type == pa.float64():
            return Cells(len(values), values.to_numpy())
        if values.type == TEXT:
            return Cells(len(values), text=values)
        if position not in self.measured:
            return from_arrow(values)
        # Only the cells that are not plain numbers are kept as text.
        if self.decimal == ".":
            try:
                return Cells(len(values), values.cast(pa.float64()).to_numpy())
            except pa.ArrowInvalid:
                pass
        values = pc.ascii_trim_whitespace(values)
        plain = pc.match_substring_regex(values, plain_pattern(self.decimal))
        numbers = pc.replace_substring(pc.if_else(plain, values, None), ",", ".").cast(pa.float64())
        rest = pc.if_else(pc.or_(plain, pc.equal(values, "")), None, values)
        text = from_arrow(rest).text if rest.null_count < len(rest) else None
        return Cells(len(values), numbers.to_numpy(zero_copy_only=False), text)


def _matches(data: bytes, pattern: str) -> bool:
    """Search with Arrow's engine, which takes linear time and lets other threads run."""
    return pc.match_substring_regex(pa.array([data], pa.binary()).view(pa.string()), pattern)[0].as_py()


def _blank_rows(table: pa.Table) -> np.ndarray | None:
    """Which rows have no value in any column, or None if there is no such row."""
    if any(values.null_count == 0 and values.type == pa.float64() for values in table.itercolumns()):
        return None
    blank = np.ones(table.num_rows, bool)
    for values in table.itercolumns():
        if values.type == pa.float64():
            empty = values.is_null()
        else:
            empty = pc.equal(pc.utf8_trim_whitespace(values.cast(pa.string())), "")
        blank &= flags(empty.combine_chunks())
        if not blank.any():
            return None
    return blank
