"""Delimited text, read in blocks on every core so that the file is never in memory beside its table.

Arrow parses the blocks whose rows are regular. Any other block goes through the slower, forgiving csv module.
"""

import codecs
import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from engine.errors import FourfoldError, Note
from engine.settings import Settings
from engine.tables.columns.cells import TEXT, Cells, flags, from_arrow, tidy_name
from engine.tables.columns.identifiers import names_a_postcode, names_an_identifier
from engine.tables.columns.marks import USUAL_MARKS
from engine.tables.columns.numerals import plain_pattern, shown_decimal
from engine.tables.files import charsets
from engine.tables.files.dialect import SEPARATOR_LINE, Dialect, find_dialect
from engine.tables.files.layout import FOOT_ROWS, HEAD_ROWS, Layout, Row, find_layout
from engine.tables.source import Block, Source
from engine.tables.table import Detected, Table, number_label

BLOCK_BYTES = 2**21
_BYTES_A_COLUMN = 4096  # a wide table takes larger blocks, as each column of a block has a fixed cost
_LONGEST_LINE = 2**26
_MOST_THREADS = 8
_CONTROL = re.compile(r"[\x02-\x08\x0e-\x19]")
_COMMON_MARKS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", ".", "#N/A")


def read_delimited(file: BinaryIO, options: Settings, assemble: Callable[[Source, Settings], Table]) -> Table:
    file.seek(0)
    wide = charsets.wide_encoding(file.read(4096))
    encoding = wide or "utf-8"
    if options.encoding is not None:
        encoding = charsets.checked_encoding(options.encoding)
        if wide and wide.startswith(encoding):  # "utf-16" leaves the byte order open
            encoding = wide
    try:
        return assemble(_source(_Text(file, encoding), options, []), options)
    except UnicodeError:
        if options.encoding is not None:
            raise FourfoldError(
                f"The file is not in the encoding '{options.encoding}'. "
                "Choose another encoding (--encoding), or let it be detected."
            ) from None
    # Nearly every file is UTF-8, so that is tried without a pass over the bytes to check it.
    notes: list[Note] = []
    if not wide:
        encoding, notes = charsets.guess_code_page(file)
    try:
        return assemble(_source(_Text(file, encoding), options, notes), options)
    except UnicodeError:
        message = (
            f"Some bytes are not valid {encoding} and show as '\ufffd'. If many do, set the encoding (--encoding)."
        )
        return assemble(_source(_Text(file, encoding, "replace"), options, [Note("encoding", message)]), options)


class _Text:
    """A file as UTF-8 in which every line ends with a line feed."""

    def __init__(self, file: BinaryIO, encoding: str, errors: str = "strict") -> None:
        self.file, self.encoding, self.errors = file, encoding, errors
        self.size = file.seek(0, os.SEEK_END)

    def pieces(self, size: int) -> Iterator[tuple[bytes, float]]:
        """Runs of whole lines of about `size` bytes, each with the share of the file that is read by its end."""
        file = self.file
        file.seek(0)
        if self.encoding == "utf-8" and file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        decoder = codecs.getincrementaldecoder(self.encoding)(self.errors)
        rest = b""
        while data := file.read(size + self._to_line_end(size)):
            last = file.tell() >= self.size
            if self.encoding != "utf-8" or not data.isascii() or decoder.getstate()[0]:
                data = decoder.decode(data, last).encode()
            data = rest + data
            if b"\r" in data:
                held = b"\r" if data.endswith(b"\r") and not last else b""
                data = _with_line_feeds(data.removesuffix(held)) + held
            end = len(data) if last else data.rfind(b"\n") + 1
            data, rest = data[:end], data[end:]
            if len(rest) > _LONGEST_LINE:
                raise FourfoldError("The file has a line of more than 64 MB, so it is not a table. Save it as CSV.")
            if data:
                yield data, file.tell() / self.size

    def _to_line_end(self, size: int) -> int:
        """How much more than `size` to read so as to end a line, which nearly always saves copying a remainder."""
        if self.encoding != "utf-8":
            return 0
        start = self.file.tell()
        self.file.seek(start + size)
        more = len(self.file.readline(2**16))
        self.file.seek(start)
        return more

    def head(self, lines: int) -> str:
        """The first lines: as many as asked for, or fewer if they are very long."""
        data, found = b"", 0
        for piece, _ in self.pieces(2**16):
            data, found = data + piece, found + piece.count(b"\n")
            if found > lines or (len(data) > 2**19 and found > lines - HEAD_ROWS + 20):
                break
        return b"\n".join(data.split(b"\n", lines)[:lines]).decode().lstrip("\ufeff")


def _with_line_feeds(data: bytes) -> bytes:
    values = np.frombuffer(data, np.uint8)
    if not data.endswith(b"\r") and not np.any((values[:-1] == ord("\r")) & (values[1:] != ord("\n"))):
        return data  # both parsers take CR LF as it is
    return re.sub(rb"\r+\n|\r", b"\n", data) if b"\n" in data else data.replace(b"\r", b"\n")


def _source(text: _Text, options: Settings, notes: list[Note]) -> Source:
    head = text.head(HEAD_ROWS + (options.header_row or 0))
    if len(_CONTROL.findall(head[:4096])) > max(len(head[:4096]) / 50, 1):
        raise FourfoldError(
            "The file does not hold a table that Fourfold can read. Save it as CSV, Excel, ODS, Parquet, SPSS or "
            "Stata. If it is text, set its encoding (--encoding)."
        )
    dialect = find_dialect(head, options.separator)
    rows = [(line, cells) for line, (cells, _) in enumerate(dialect.records(dialect.standardise(head)), 1)]
    layout = find_layout(rows[1:] if SEPARATOR_LINE.match(head) else rows, options.header_row)
    body = layout.tidy(rows, {}, last=False)

    decimal, measured = options.decimal, frozenset[int]()
    if text.size > BLOCK_BYTES:
        decimal = decimal or shown_decimal(islice((cell for _, cells in body for cell in cells[:100]), 500))
        measured = _measured_columns(body, layout, decimal, options)
    marks = _COMMON_MARKS if options.missing is None else ("", *options.missing)

    def blocks(positions: Sequence[int]) -> Iterator[Block]:
        return _blocks(text, _Parser(dialect, layout, list(positions), measured, decimal or ".", marks))

    detected = Detected("text", text.encoding, dialect.separator, layout.header_row, decimal)
    return Source(layout.names, blocks, detected, [*notes, *layout.notes])


def _measured_columns(body: list[Row], layout: Layout, decimal: str | None, options: Settings) -> frozenset[int]:
    """The columns to parse straight to floats: those of plain numbers whose spelling will not be wanted."""
    named = {name.casefold() for name, kind in options.types if kind != "numeric"}
    is_plain = re.compile(plain_pattern(decimal) if decimal else r"^[+-]?\d+$").match
    measured, judged = set(), max(600 // len(layout.names), 5)
    for j, values in enumerate(zip(*(cells for _, cells in body), strict=True)):
        name = tidy_name(layout.names[j]) or f"column_{j + 1}"
        distinct = list(dict.fromkeys(map(str.strip, values)))
        some = [value for value in distinct[:judged] if value.lower() not in USUAL_MARKS]
        numbers = [value for value in some if is_plain(value)]
        are_codes = name.casefold() in named or names_an_identifier(name) or names_a_postcode(name)
        if are_codes or len(numbers) <= 0.9 * len(some):
            continue
        if 2 * len(distinct) > len(values) or all(number_label(float(x.replace(",", "."))) == x for x in numbers):
            measured.add(j)
    return frozenset(measured)


def _blocks(text: _Text, parser: "_Parser") -> Iterator[Block]:
    threads = min(pa.cpu_count(), _MOST_THREADS)
    waiting: deque[Future[tuple[Block, int]]] = deque()
    before = 0

    def finished() -> Block:
        nonlocal before
        block, records = waiting.popleft().result()
        start, before = before, before + records
        remarks = {reason: [line + start for line in lines] for reason, lines in block.remarks.items()}
        return replace(block, lines=block.lines + start, remarks=remarks)

    with ThreadPoolExecutor(threads) as pool:
        for data, progress, place in _parts(text, parser):
            waiting.append(pool.submit(parser.parse, data, progress, place))
            if len(waiting) > 2 * threads:
                yield finished()
        while waiting:
            yield finished()


def _parts(text: _Text, parser: "_Parser") -> Iterator[tuple[bytes, float, str]]:
    """The file cut between records, with the top and the foot, where titles and totals stand, as parts apart."""
    quote = parser.dialect.quote.encode()
    size = min(max(BLOCK_BYTES, _BYTES_A_COLUMN * len(parser.layout.names)), 8 * BLOCK_BYTES)
    pieces = text.pieces(size)
    data, progress = next(pieces, (b"", 1.0))
    place = "top"
    for following, further in pieces:
        end = _record_end(data, len(data), quote)
        # The top must hold all that is above the data, and the foot must not be left with a line or two.
        if further == 1 and len(following) < size / 2:
            end = 0
        elif place == "top":
            top = _line_end(data, parser.layout.first_row + HEAD_ROWS // 10)
            end = end if top < end else 0
            if end:
                top = _record_end(data, top, quote) or end
                yield data[:top], progress * top / len(data), place
                data, end, place = data[top:], end - top, "middle"
        if end:
            yield data[:end], progress, place
        data, progress = data[end:] + following, further
    top = _record_end(data, _line_end(data, parser.layout.first_row + 10), quote) if place == "top" else 0
    foot = len(data.rstrip(b"\r\n\t ,;"))
    for _ in range(FOOT_ROWS if len(parser.layout.names) < 200 else 10):
        foot = max(data.rfind(b"\n", 0, foot), 0)
    foot = _record_end(data, foot + 1, quote) if foot else 0
    if foot <= top or (place == "top" and not top):
        yield data, 1.0, "whole" if place == "top" else "foot"
        return
    if top:
        yield data[:top], top / len(data), "top"
    yield data[top:foot], 1.0, "middle"
    yield data[foot:], 1.0, "foot"


def _line_end(data: bytes, lines: int) -> int:
    end = 0
    for _ in range(lines):
        end = data.find(b"\n", end) + 1
        if not end:
            return len(data)
    return end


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
    layout: Layout
    positions: list[int]
    measured: frozenset[int]
    decimal: str
    marks: tuple[str, ...]

    def parse(self, data: bytes, progress: float, place: str) -> tuple[Block, int]:
        """One part as a block whose lines are counted from its own start, and the number of its records."""
        if not self.dialect.is_standard:
            data = self.dialect.standardise(data.decode()).encode()
        table = self._regular(data) if place == "middle" and not self.dialect.padded else None
        if table is None:
            return self._irregular(data, progress, place)
        lines = np.arange(1, table.num_rows + 1)
        blank = _blank_rows(table)
        if blank is not None:
            if len(self.positions) < len(self.layout.names):  # the other columns decide whether a row is empty
                blank &= self._bare_lines(data, table.num_rows)
            table, lines = table.filter(~blank), lines[~blank]
        columns = [self._cells(j, values) for j, values in zip(self.positions, table.columns, strict=True)]
        return Block(columns, lines, progress), table.num_rows + (0 if blank is None else int(blank.sum()))

    def _regular(self, data: bytes) -> pa.Table | None:
        quoted = self.dialect.quote.encode() in data
        table = self._arrow(data, quoted, self.measured) if self.measured.intersection(self.positions) else None
        if table is None or not self.layout.profile.figures or len(self.positions) < len(self.layout.names):
            # Floats would have failed on a repeated header or a comment, but text does not.
            if self._has_remarks(data):
                return None
            table = self._arrow(data, quoted, frozenset()) if table is None else table
        if table is not None and quoted:
            line_ends = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
            if table.num_rows != line_ends and not self._quotes_are_sound(data):
                return None
        return table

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

    def _arrow(self, data: bytes, quoted: bool, floats: frozenset[int]) -> pa.Table | None:
        number, string = pa.float64(), pa.string()
        types = {str(j): number if j in floats else string if j in self.measured else TEXT for j in self.positions}
        names = [str(j) for j in range(len(self.layout.names))]
        try:
            return arrow_csv.read_csv(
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
                    column_types=types,
                    null_values=self.marks,
                    decimal_point=self.decimal,
                    include_columns=list(types),
                ),
            )
        except pa.ArrowInvalid:
            return None

    def _bare_lines(self, data: bytes, records: int) -> np.ndarray:
        lines = data.removesuffix(b"\n").split(b"\n")
        if len(lines) != records:
            return np.array([not "".join(cells).strip() for cells, _ in self.dialect.records(data.decode())])
        filler = b' \t\r"' + self.dialect.delimiter.encode()
        return np.array([not line.strip(filler) for line in lines])

    def _irregular(self, data: bytes, progress: float, place: str) -> tuple[Block, int]:
        records = list(self.dialect.records(data.decode()))
        layout = self.layout if place in ("top", "whole") else replace(self.layout, first_row=1)
        remarks = {"quote": [n for n, (_, mended) in enumerate(records, 1) if mended and n >= layout.first_row]}
        numbered = [(line, cells) for line, (cells, _) in enumerate(records, 1)]
        rows = layout.tidy(numbered, remarks, last=place in ("foot", "whole"))
        columns = [self._cells(j, pa.array([cells[j] for _, cells in rows], pa.string())) for j in self.positions]
        return Block(columns, np.array([line for line, _ in rows], np.int64), progress, remarks), len(records)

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
