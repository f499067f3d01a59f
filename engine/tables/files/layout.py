"""Where the table stands among the rows of a file or sheet: titles, header, units, footers and ragged rows."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import length_hint
from typing import Any

from engine.errors import FourfoldError, Note, phrase, setting
from engine.limits import MAX_CELL_CHARACTERS
from engine.tables.columns.cells import CellTooLongError, cell_text
from engine.tables.columns.na_values import DEFAULT_NA_VALUES
from engine.tables.files.header import column_names, find_header, first_data_row, is_two_row_header, joined_names
from engine.tables.files.profiles import ColumnProfiles, Row, is_number_or_date, is_rule

HEAD_ROWS = 300  # how many rows are looked at to find the table
FOOT_ROWS = 40
_TOTAL = re.compile(
    r"(?:(?:grand|sub|overall)[ -]?)?(?:totals?|summe|gesamt|totale|totaal|suma|somme|итого|всего)\b.{0,20}"
    r"|(?:sum|mean|average|avg|median|count|min|max|std|sd|stdev|mittelwert|moyenne"
    r"|합 ?계|총계|소계|평균|合計|合计|总计|平均|計)[.:]?",
    re.I,
).fullmatch

# For each reason: the note's code, and what is said of the rows.
PROBLEMS = {
    "repeat": partial(Note.of, "skipped_rows", "Left out for repeating the header: {rows}."),
    "comment": partial(Note.of, "skipped_rows", "Left out as comments or headings within the table: {rows}."),
    "footer": partial(Note.of, "skipped_rows", "Left out as totals or remarks below the table: {rows}."),
    "short": partial(
        Note.of, "ragged_rows", "Fewer cells than the table has columns, so the last ones are taken as blank: {rows}."
    ),
    "extra": partial(Note.of, "ragged_rows", "Text to the right of the last column is ignored in {rows}."),
    "long": partial(
        Note.of,
        "ragged_rows",
        "Left out for having too many cells: {rows}. Put quotes around cells that hold the separator.",
    ),
    "quote": partial(Note.of, "ragged_rows", "A quotation mark that is never closed is ignored in {rows}."),
}


def problem_notes(problems: Mapping[str, list[int]]) -> list[Note]:
    return [note(rows=_rows(problems[key])) for key, note in PROBLEMS.items() if problems.get(key)]


def _rows(lines: Sequence[int]) -> Note:
    first = sorted(lines)[: 6 if len(lines) == 6 else 5]
    more = [phrase("{more:,} more", more=len(lines) - 5)] * (len(lines) > 6)
    return phrase("{rows:row|rows} {lines}", rows=len(lines), lines=[*first, *more])


def is_blank(cells: Iterable[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip(" \t\xa0\x00\x1a") for cell in cells)


def _texts(cells: Sequence[Any], width: int) -> list[str]:
    try:
        texts = list(map(str.strip, cells[:width]))
    except TypeError:  # a workbook's row
        texts = [cell_text(cell).strip() for cell in cells[:width]]
    return texts + [""] * (width - len(cells))


@dataclass(frozen=True, eq=False)
class TableLayout:
    names: list[str]
    header_row: int  # 0 if there is none
    first_row: int  # the data start at this row
    notes: list[Note]
    profile: ColumnProfiles
    header: list[str]  # as written, to know it again further down

    def data_rows(self, rows: Iterable[Row], problems: dict[str, list[int]], *, last: bool) -> list[Row]:
        """The rows that are data, each as wide as the table. The others are entered in `problems`."""
        width = len(self.names)
        rows = [row for row in rows if row[0] >= self.first_row and not is_blank(row[1])]
        while last and len(rows) > 1 and self._ends_with_footer(rows):
            problems.setdefault("footer", []).append(rows.pop()[0])
        key = next((j for j, name in enumerate(self.header) if name), 0)
        first_name = self.header[key] if self.header else None
        kept = []
        for line, cells in rows:
            reason = None
            if key < len(cells) and str(cells[key]).strip("\ufeff ") == first_name and self._is_header(cells):
                reason = "repeat"
            elif width > 1 and is_blank(cells[1:]) and self._is_comment(cells):
                reason = "comment"
            elif len(cells) > width and not is_blank(cells[width:]):
                reason = "extra" if self._is_aligned(cells) else "long"
            elif len(cells) < width and any(self.names[len(cells) :] if self.header else [True]):
                reason = "short"
            if reason:
                problems.setdefault(reason, []).append(line)
            if reason in (None, "short", "extra"):
                kept.append((line, cells if len(cells) == width else (cells + [""] * width)[:width]))
        return kept

    def _is_header(self, cells: list[Any]) -> bool:
        row = [text.lstrip("\ufeff") for text in _texts(cells, len(self.header))]
        return len(row) > 1 and row == self.header and not self.profile.is_data(row)

    def _is_comment(self, cells: list[Any]) -> bool:
        text = cell_text(cells[0]).strip()
        if text.lower() in DEFAULT_NA_VALUES or is_number_or_date(text):
            return False
        return text.startswith("#") or bool(is_rule(text)) or 0 in self.profile.numeric_columns

    def _is_aligned(self, cells: list[Any]) -> bool:
        """Whether a row with too many cells has its own in place, as against a separator within one of them."""
        row, profile = _texts(cells, len(cells)), self.profile
        if profile.text_in_numeric_columns(row) or any(map(is_number_or_date, row[len(self.names) :])):
            return False
        return profile.known_labels(row[: len(self.names)]) == len(profile.labels)

    def _ends_with_footer(self, rows: list[Row]) -> bool:
        """Whether the last row is plainly not data."""
        width, profile = len(self.names), self.profile
        row = _texts(rows[-1][1], width)
        words = [
            (j, text)
            for j, text in enumerate(row)
            if text.lower() not in DEFAULT_NA_VALUES and not is_number_or_date(text)
        ]
        if words and not profile.known_labels(row):
            j, word = words[0]
            recurs = any(_texts(cells, j + 1)[j] == word for _, cells in rows[-FOOT_ROWS:-1])
            if _TOTAL(word) and not recurs and (len(words) == 1 or j in profile.numeric_columns):
                return True
            sparse = sum(map(bool, row)) <= max(len(profile.used) / 2, 1) < len(profile.used)
            # A new label in its own column, in a row like the others, is a row with blanks.
            apart = rows[-1][0] > rows[-2][0] + 1 or len(rows[-1][1]) != width
            misplaced = j in profile.numeric_columns or j not in profile.used[1:]
            if sparse and (apart or (misplaced and not recurs)):
                return True
            if profile.looks_like_header(row) and len(rows[-1][1]) != width:  # a sentence with commas in it
                return True
        # Figures without labels, set off by an empty row: sums that nobody named.
        if profile.labels and not words and rows[-1][0] > rows[-2][0] + 1:
            return len(rows) > 2 and rows[-2][0] == rows[-3][0] + 1
        return False


def find_layout(head: Sequence[Row], header_row: int | None) -> TableLayout:
    """Find the table in the first rows of a file. `header_row` is the user's choice, if any."""
    for line, cells in head:
        if max(map(length_hint, cells), default=0) > MAX_CELL_CHARACTERS:
            raise CellTooLongError(line)
    found = [(line, cells) for line, cells in head if not is_blank(cells)]
    if not found:
        raise FourfoldError("The file is empty: it has no rows. Choose a file that holds a table.")
    below = [cells for line, cells in found if line > (header_row or 0)] or [found[-1][1]]
    lengths = Counter(len(cells) for cells in below[len(below) // 4 :])
    width = max(lengths, key=lambda length: (lengths[length] * (length > 1), length))
    lines, rows = [line for line, _ in found], [_texts(cells, width) for _, cells in found]
    profile = ColumnProfiles([row for line, row in zip(lines, rows, strict=True) if line >= (header_row or 0)] or rows)

    notes: list[Note] = []
    if header_row is None:
        header, start = find_header(rows, found, profile, notes)
    elif header_row == 0:
        header, start = None, 0
    elif header_row in lines:
        header = lines.index(header_row)
        start = first_data_row(rows, header, profile)
    else:
        raise FourfoldError(
            f"Row {header_row} is empty or past the end. Choose another header row {setting('header_row')}."
        )

    if header is not None and is_two_row_header(rows, header, profile):
        header, start = header + 1, first_data_row(rows, header + 1, profile)
    two_rows = bool(header) and header is not None and is_two_row_header(rows, header - 1, profile)
    above = lines[: start if header is None else header - two_rows]
    if above:
        notes.append(Note.of("skipped_rows", "Left out as titles above the table: {rows}.", rows=_rows(above)))
    if header is None:
        return TableLayout([""] * width, 0, lines[start], notes, profile, [])
    if start > header + 1:
        skipped = _rows(lines[header + 1 : start])
        notes.append(Note.of("skipped_rows", "Left out as units or headings: {rows}.", rows=skipped))
    written = _texts(found[header][1], len(found[header][1]))
    names = column_names(written, rows[start:], width, lines[header], chosen=header_row is not None)
    if two_rows:
        names = joined_names(_texts(rows[header - 1], len(names)), names)
        both = _rows(lines[header - 1 : header + 1])
        notes.append(Note.of("header_rows", "The column names come from {rows}.", rows=both))
    elif header and lines[header - 1] == lines[header] - 1 and sum(map(bool, rows[header - 1])) > 1:
        # In a header of two rows, a column outside every group has its name in the upper one.
        names = [name or upper for name, upper in zip(names, _texts(rows[header - 1], len(names)), strict=True)]
    return TableLayout(names, lines[header], lines[start - 1] + 1, notes, profile, _texts(written, len(names)))
