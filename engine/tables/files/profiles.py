"""What the columns of a table hold, against which a row is judged to be data or not."""

import re
from collections import Counter
from typing import Any

from engine.tables.columns.dates import looks_like_date
from engine.tables.columns.na_values import DEFAULT_NA_VALUES
from engine.tables.columns.numerals import looks_like_number

Row = tuple[int, list[Any]]  # its number in the file, and its cells; a blank cell is ""
_COLUMNS_JUDGED = 40
_HAS_FIGURE = re.compile(r"\W{0,3}\d|<").match  # as <2.0 and 132 H have, which no header has beside a known label
is_rule = re.compile(r"[-=:_+| ]*[-=]{3}[-=:_+| ]*|`{3}\w*").fullmatch


def is_number_or_date(text: str) -> bool:
    return looks_like_number(text) or looks_like_date(text) is not None


class ColumnProfiles:
    def __init__(self, rows: list[list[str]]) -> None:
        body = rows[len(rows) // 4 :] if len(rows) > 7 else rows[1:] or rows
        step = max(len(body) // 40, 1)
        columns = list(zip(*body[::step], strict=True))
        self.used = [j for j, cells in enumerate(columns) if cells.count("") <= 0.75 * len(cells)]
        self.numeric_columns: list[int] = []  # columns of numbers or dates
        self.labels: dict[int, Counter[str]] = {}  # columns of words that recur
        half = _COLUMNS_JUDGED // 2
        for j in sorted({*self.used[:half], *self.used[-half:]}):
            values = [text for text in columns[j] if text.lower() not in DEFAULT_NA_VALUES]
            if values and sum(map(is_number_or_date, values)) >= 0.7 * len(values):
                self.numeric_columns.append(j)
            elif len({row[j].casefold() for row in body}) <= max(len(body) / 2, 2):
                self.labels[j] = Counter()
        # A name that is merged down over two rows of a header does not recur as a label does.
        for i, row in enumerate(rows):
            if i >= len(rows) // 4 or i > 10 or not self.text_in_numeric_columns(row):
                for j, seen in self.labels.items():
                    seen[row[j].casefold()] += bool(row[j])
        # A tick may repeat its column's name, so a row in which all such columns are filled proves nothing.
        self.ticks = [
            j for j, seen in self.labels.items() if "" in columns[j] and sum(n > 1 for n in seen.values()) == 1
        ]
        self.copies = Counter(map(tuple, rows))

    def filled(self, row: list[str]) -> int:
        return sum(map(bool, map(row.__getitem__, self.used)))

    def is_wide(self, row: list[str]) -> bool:
        return self.filled(row) >= max(len(self.used) / 2, min(len(self.used), 2))

    def text_in_numeric_columns(self, row: list[str]) -> int:
        return sum(
            row[j].lower() not in DEFAULT_NA_VALUES and not is_number_or_date(row[j]) for j in self.numeric_columns
        )

    def looks_like_header(self, row: list[str]) -> bool:
        """Whether words stand where the table has figures: the surest sign of a header."""
        words = self.text_in_numeric_columns(row)
        if words == sum(bool(_HAS_FIGURE(row[j])) and not is_number_or_date(row[j]) for j in self.numeric_columns):
            words *= not self.known_labels(row)
        return words > sum(is_number_or_date(row[j]) for j in self.numeric_columns) and (
            words > 1 or self.known_labels(row) < 2
        )

    def known_labels(self, row: list[str]) -> int:
        """How many of the row's labels occur in rows unlike it."""
        copies = self.copies[tuple(row)]
        ignored = self.ticks if all(row[j] for j in self.ticks) else ()
        return sum(seen[row[j].casefold()] > copies for j, seen in self.labels.items() if j not in ignored)

    def is_labelled_as_data(self, row: list[str]) -> bool:
        """A header may be so too, as when the column 'ill' holds 'ill' and 'well'."""
        return 0 < self.known_labels(row) == len(self.labels)

    def is_data(self, row: list[str]) -> bool:
        if not self.numeric_columns:
            return 2 * self.known_labels(row) > len(self.labels)
        if self.looks_like_header(row) or not (
            self.known_labels(row) or any(is_number_or_date(row[j]) for j in self.numeric_columns)
        ):
            return False
        if self.labels and any(row[j] for j in self.labels):
            return self.known_labels(row) > 0 or (self.copies[tuple(row)] > 1 and not self.text_in_numeric_columns(row))
        return not self.text_in_numeric_columns(row)
