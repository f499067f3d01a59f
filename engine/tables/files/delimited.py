"""Delimited text, read in blocks on every core so that the file is never in memory beside its table."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import TypeVar

from engine.errors import FourfoldError, setting
from engine.expressions.labels import label_key, number_label
from engine.limits import MAX_CELL_CHARACTERS
from engine.settings import Settings
from engine.tables.columns.cells import CellTooLongError, clean_name
from engine.tables.columns.identifiers import is_account_name, is_identifier_name, is_postcode_name
from engine.tables.columns.na_values import DEFAULT_NA_VALUES
from engine.tables.columns.numerals import plain_pattern, shown_decimal
from engine.tables.columns.wide import WIDE
from engine.tables.files.blocks import BlockParser
from engine.tables.files.decoding import DecodedText
from engine.tables.files.dialect import SEPARATOR_LINE, Dialect, find_dialect
from engine.tables.files.layout import FOOT_ROWS, HEAD_ROWS, TableLayout, find_layout
from engine.tables.files.profiles import Row
from engine.tables.source import RowBlock, TableSource
from engine.tables.table import Detected, TableSchema
from engine.threads import imap

T = TypeVar("T")
BLOCK_BYTES = 2**21
PART_BYTES = 2**25  # the most that is held of a file that is read in parts
_BYTES_A_COLUMN = 4096  # a wide table takes larger blocks, as each column of a block has a fixed cost
_LONGEST_LINE, _LONGEST_CELL = 2**26, 4 * MAX_CELL_CHARACTERS  # in bytes
_ENDLESS_LINE = "The file has a line of more than 64 MB. If it is a table, save it as CSV without its longest cells."
_FILLER = b"\r\n\t ,;"
_CONTROL = re.compile(r"[\x02-\x08\x0e-\x19]")
_IS_PADDED = re.compile(r"0\d+").fullmatch
_COMMON_NA_VALUES = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", ".", "#N/A")


def open_delimited(text: DecodedText, options: Settings, schema: TableSchema | None) -> TableSource:
    head = _head(text, HEAD_ROWS + (options.header_row or 0))
    if len(_CONTROL.findall(head[:4096])) > max(len(head[:4096]) / 50, 1):
        raise FourfoldError(
            "The file does not hold a table that Fourfold can read. Save it as CSV or xlsx. "
            f"If it is text, set its encoding {setting('encoding')}."
        )
    dialect, records = _past_a_long_cell(text, head, options.separator) or (find_dialect(head, options.separator), head)
    top = islice(dialect.records(dialect.standardise(records)), HEAD_ROWS + (options.header_row or 0))
    rows = [(line, cells) for line, (cells, _) in enumerate(top, 1)]
    layout = find_layout(rows[1:] if SEPARATOR_LINE.match(head) else rows, options.header_row)
    lines_above = sum(1 + "".join(cells).count("\n") for _, cells in rows[: layout.first_row - 1])

    decimal, float_columns = options.decimal, frozenset[int]()
    if text.size > BLOCK_BYTES or len(layout.names) > WIDE:
        body = layout.data_rows(rows, {}, last=False)
        kinds = [*(schema.kinds.items() if schema else ()), *options.types]
        textual = [*options.several_answers, *(name for name, kind in kinds if kind != "numeric")]
        # Between commas, "1,3" may as well be a list of answers.
        cells = (cell for _, row in body for cell in row[:100] if dialect.separator not in cell)
        decimal = decimal or shown_decimal(islice(cells, 500))
        float_columns = _float_columns(body, layout, decimal, set(map(label_key, textual)))
    na_values = _COMMON_NA_VALUES if options.missing is None else ("", *options.missing)
    parser = BlockParser(dialect, layout, [], float_columns, decimal or (schema and schema.decimal) or ".", na_values)

    last_line = layout.first_row - 1  # of the records that have been parsed

    def source_of(pieces: Callable[[], Iterable[tuple[bytearray, float]]], start: int) -> TableSource:
        def parsed(parse: Callable[[bytearray, bool], tuple[RowBlock[T], int]]) -> Iterator[RowBlock[T]]:
            nonlocal last_line
            before = start
            try:
                for (block, records), progress in imap(lambda it: (parse(it[0], it[1] == 1), it[1]), pieces()):
                    problems = {reason: [line + before for line in lines] for reason, lines in block.problems.items()}
                    yield RowBlock(block.columns, block.lines + before, progress, problems)
                    before += records
            except CellTooLongError as error:
                raise CellTooLongError(before + (error.line or 0)) from None
            last_line = before

        return TableSource(
            layout.names,
            lambda positions: parsed(replace(parser, positions=positions).typed),
            Detected("text", None, dialect.separator, layout.header_row, decimal),
            layout.notes,
            verbatim=lambda: parsed(parser.verbatim),
            as_csv=lambda: parsed(parser.as_csv),
            decoding=text.outcome,
        )

    def parts() -> Iterator[TableSource]:
        start = layout.first_row - 1
        for _, group in groupby(_parts(text, parser, lines_above), lambda it: min(int(it[1] * count), count - 1)):
            pieces = list(group)
            pieces = [(data, at if at == 1 else k / (len(pieces) + 1)) for k, (data, at) in enumerate(pieces, 1)]
            yield source_of(pieces.copy, start)
            start = last_line
            pieces.clear()

    count = math.ceil(text.size / PART_BYTES)
    whole = source_of(lambda: _parts(text, parser, lines_above), layout.first_row - 1)
    return replace(whole, parts=parts if count > 1 else None)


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


def _past_a_long_cell(text: DecodedText, head: str, separator: str | None) -> tuple[Dialect, str] | None:
    """The dialect and a longer head, if most of this one is the start of a cell whose lines would pass for rows."""
    data = bytearray(head, "utf-8")
    if data.count(b'"') % 2 == 0:
        return None
    opening_line_end = data.find(b"\n", _record_end(data, len(data), b'"') or 0)
    above = data[: max(opening_line_end, 0)].decode()
    if 2 * above.count("\n") >= head.count("\n"):
        return None
    dialect = find_dialect(above + '"', separator)
    longer = next(text.chunks(len(data) + _LONGEST_CELL))[0].decode(errors="ignore")
    top = islice(dialect.records(dialect.standardise(longer)), above.count("\n") + 1)
    is_one_cell = any(2 * cell.count("\n") > head.count("\n") for cells, _ in top for cell in cells)
    return (dialect, longer) if is_one_cell else None


def _float_columns(body: list[Row], layout: TableLayout, decimal: str | None, textual: set[str]) -> frozenset[int]:
    """The columns to parse straight to floats: those of plain numbers whose spelling will not be wanted."""
    is_plain = re.compile(plain_pattern(decimal) if decimal else r"^[+-]?\d+$").match
    float_columns, judged = set(), max(600 // len(layout.names), 5)
    for j, values in enumerate(zip(*(cells for _, cells in body), strict=True)):
        name = clean_name(layout.names[j]) or f"column_{j + 1}"
        distinct = list(dict.fromkeys(map(str.strip, values)))
        some = [value for value in distinct[:judged] if value.lower() not in DEFAULT_NA_VALUES]
        numbers = [value for value in some if is_plain(value)]
        are_codes = (textual and label_key(name) in textual) or is_identifier_name(name) or is_postcode_name(name)
        are_codes = are_codes or is_account_name(name) or any(map(_IS_PADDED, distinct[: 10 * judged]))
        if are_codes or len(numbers) <= 0.9 * len(some):
            continue
        if 2 * len(distinct) > len(values) or all(number_label(float(x.replace(",", "."))) == x for x in numbers):
            float_columns.add(j)
    return frozenset(float_columns)


def _parts(text: DecodedText, parser: BlockParser, lines_above: int) -> Iterator[tuple[bytearray, float]]:
    """The rows of data, cut between records. The last part is the foot, where totals stand, and it alone ends at 1."""
    width, held = len(parser.layout.names), bytearray()
    for chunk, progress in text.chunks(min(max(BLOCK_BYTES, _BYTES_A_COLUMN * width), 3 * BLOCK_BYTES)):
        held += chunk
        while lines_above and b"\n" in held:
            *above, held = held.split(b"\n", lines_above)
            lines_above -= len(above)
        # Only where the text ends in empty rows is it worth a copy to find the last that is not.
        foot = len(held) - 1 if held[-4:].strip(_FILLER) else len(held.rstrip(_FILLER))
        for _ in range(FOOT_ROWS if width < WIDE else 10):
            foot = max(held.rfind(b"\n", 0, foot), 0)
        end = foot and _record_end(held, foot + 1, parser.dialect.quote.encode())
        if end is None and _has_long_cell(held, parser.dialect):
            break  # the last part then refuses it, with its row
        if end := foot + 1 if end is None else end:  # the odd quote is an inch mark or a slip
            part, held = held, held[end:]
            del part[end:]  # in place, where a slice would be a copy
            yield part, progress * (1 - 1e-9)
        elif len(held) > FOOT_ROWS * _LONGEST_LINE or len(held) - held.rfind(b"\n") > _LONGEST_LINE:
            raise FourfoldError(_ENDLESS_LINE)
    yield bytearray() if lines_above else held, 1.0


def _has_long_cell(data: bytearray, dialect: Dialect) -> bool:
    try:
        deque(dialect.records(dialect.standardise(data.decode())), 0)
    except CellTooLongError:
        return True
    return False


def _record_end(data: bytearray, end: int, quote: bytes) -> int | None:
    """The last line end up to `end` that is outside quotes, or None if that is further back than a cell is long."""
    if data.find(quote, 0, end) < 0:
        return end
    inside, cut = data.count(quote, 0, end) % 2, end
    while cut and end - cut <= _LONGEST_CELL:
        if not inside:
            return cut
        previous = data.rfind(b"\n", 0, data.rfind(quote, 0, cut)) + 1
        inside ^= data.count(quote, previous, cut) % 2
        cut = previous
    return 0 if end <= _LONGEST_CELL else None
