"""How a text file marks off its cells, and a forgiving way to split it into them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise, zip_longest

from engine.errors import FourfoldError
from engine.limits import MAX_CELL_CHARACTERS
from engine.tables.columns.cells import CellTooLongError
from engine.tables.columns.numerals import looks_like_number

SPACES = " "  # any run of spaces and tabs
GAPS = "  "  # two spaces or more, so that a cell may hold single ones
_CANDIDATES = ("\t", ";", ",", "|", "\x1f", "\x01", "||", "::", "，", GAPS, SPACES, ":", "~", "^")
_SPELLED = {"tab": "\t", "\\t": "\t", "space": SPACES, "spaces": SPACES, "whitespace": SPACES}
_SPELLED |= {"comma": ",", "semicolon": ";", "pipe": "|", "colon": ":"}
_STAND_IN = "\x1f"  # for separators that the parsers cannot take
_LINES_JUDGED = 120
_WRAPPED = re.compile(r'^"((?:[^"\n]|"")*+)";*\r?$', re.M)
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n', re.I)

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    padded: bool = False  # spaces stand between a separator and the quote that opens a cell
    backslashes: bool = False  # a quote within a cell is written \" and not ""
    wrapped: bool = False  # each whole line is in quotes, as a spreadsheet saves a file that it failed to split
    gaps: tuple[tuple[int, int], ...] = ()  # in aligned text, the spans of blank characters between columns

    @property
    def delimiter(self) -> str:
        """The one character between cells after `standardise`."""
        return self.separator if len(self.separator.encode()) == 1 and not self.gaps else _STAND_IN

    @property
    def is_standard(self) -> bool:
        return self.delimiter == self.separator != SPACES and not (self.backslashes or self.wrapped)

    def standardise(self, text: str) -> str:
        if self.wrapped:
            text = _unwrapped(text)
        if self.gaps:
            return "\n".join(_STAND_IN.join(self._aligned_cells(line)) for line in text.split("\n"))
        if self.backslashes:
            text = text.replace("\\" + self.quote, 2 * self.quote)
        if self.separator in (SPACES, GAPS):
            lines = [line.strip(" \t\r") for line in text.split("\n")]
            if self.separator == GAPS:
                return re.sub(r"[ \t]{2,}|\t", _STAND_IN, "\n".join(lines))
            return "\n".join(
                line.replace("\t", " ") if self.quote in line else " ".join(line.split()) for line in lines
            )
        return text.replace(self.separator, self.delimiter)

    def _aligned_cells(self, line: str) -> list[str]:
        """Cut by position only where spaces may mislead: at a blank cell or a name of two words."""
        cells = line.split() if self.separator == SPACES else re.split(r" {2,}", line.strip())
        if len(cells) == len(self.gaps) + 1 and not any(line[start:end].strip() for start, end in self.gaps):
            return cells
        cuts = [0]
        for start, end in self.gaps:
            runs = list(re.compile(" +").finditer(line.rstrip().ljust(end), start, end))
            if not runs:
                return cells
            cuts.append(max(runs, key=lambda run: len(run[0])).start())
        return [line[start:end].strip() for start, end in pairwise([*cuts, len(line)])]

    def records(self, text: str, *, check_lengths: bool = True) -> Iterator[tuple[list[str], bool]]:
        """The cells of each record of standardised text, and whether an unclosed quote was ignored in it."""
        lines = [line + "\n" for line in text.removesuffix("\n").split("\n")]
        start = count = 0
        while start < len(lines):
            reader = self._reader(map(lines.__getitem__, range(start, len(lines))), strict=True)
            done = 0
            try:
                for cells in reader:
                    done, count = reader.line_num, count + 1
                    yield cells, False
                return
            except csv.Error as error:
                count, swallowed = count + 1, lines[start + done : start + reader.line_num]
                if check_lengths and "field limit" in str(error) and not self._are_rows(swallowed):
                    raise CellTooLongError(count) from None
                # Read this line alone, so that one stray quote does not swallow the rows after it.
                yield self._split_leniently(lines[start + done].rstrip("\r\n").replace("\r", " "))
                start += done + 1

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether the lines that follow an open quote are rows like its own, and so no part of one long cell."""
        widths = [line.count(self.delimiter) for line in lines[:100]]
        return len(widths) > 1 and 2 * sum(width == widths[0] for width in widths[1:]) >= len(widths) - 1

    def _reader(self, lines: Iterator[str], *, strict: bool) -> "csv.Reader":  # type: ignore[name-defined]
        skip = self.padded or self.separator == SPACES
        return csv.reader(lines, delimiter=self.delimiter, quotechar=self.quote, skipinitialspace=skip, strict=strict)

    def _split_leniently(self, line: str) -> tuple[list[str], bool]:
        unclosed = line.count(self.quote) % 2 == 1
        if not unclosed:
            with suppress(csv.Error):
                return next(self._reader(iter([line]), strict=False), []), False
        return [cell.strip(self.quote) for cell in line.split(self.delimiter)], unclosed


def find_dialect(head: str, chosen: str | None) -> Dialect:
    """The dialect of a file that starts with `head`. `chosen` is the user's separator, if any."""
    if len(head) > MAX_CELL_CHARACTERS:  # a few enormous lines among ordinary ones would only take time
        short = [line for line in head.split("\n") if len(line) <= MAX_CELL_CHARACTERS]
        head = "\n".join(short) if len(short) >= 0.75 * head.count("\n") and short else head
    if chosen is not None:
        separator = _SPELLED.get(chosen.lower(), chosen)
        if not separator or re.search(r'["\r\n\x00]', separator):
            raise FourfoldError(f"{chosen!r} cannot be a separator. Give a character such as , ; | or the word 'tab'.")
        return _with_gaps(_with_quoting(head, separator), head)
    if stated := SEPARATOR_LINE.match(head):
        return find_dialect(head, stated[1])
    lines = [line for line in head.split("\n", 3 * _LINES_JUDGED)[: 3 * _LINES_JUDGED] if line.strip()]
    if len(lines) > 1 and all(map(_WRAPPED.fullmatch, lines)):
        inner = _sniff(_unwrapped(head), _unwrapped("\n".join(lines)).split("\n"))
        if inner.separator in ",;\t|" and inner.separator in lines[0]:
            return replace(inner, wrapped=True)
    return _with_gaps(_sniff(head, lines), head)


def _sniff(head: str, lines: list[str]) -> Dialect:
    # The top shows whether the header agrees; the rest gets past long preambles.
    text = "\n".join(lines[:_LINES_JUDGED] if len(lines) <= _LINES_JUDGED else lines[:20] + lines[-40:])
    if len(text) > 2**17:
        text = "\n".join(lines[: max(6, len(lines) * 2**17 // len(head))])
    dialects = [_with_quoting(head, separator) for separator in _CANDIDATES if separator in text]
    if any(_splits_names_and_rows(dialect, text) for dialect in dialects):
        dialects = [dialect for dialect in dialects if dialect.separator not in (SPACES, GAPS)]
    scores = [_score(dialect, text) for dialect in dialects]
    return dialects[scores.index(max(scores))] if max(scores, default=0) > 0.3 else _with_quoting(head, ",")


def _splits_names_and_rows(dialect: Dialect, text: str) -> bool:
    """Whether a usual separator cuts a line of names, and the rows below it, into equally many cells."""
    if dialect.separator not in ("\t", ";", ",", "|"):
        return False
    rows = [cells for cells, _ in dialect.records(dialect.standardise(text), check_lengths=False) if cells]
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    if width < 2 or count < 0.9 * len(rows):
        return False
    names = next((row for row in rows if len(row) == width and all(map(str.strip, row))), None)
    return bool(names) and not any(GAPS in name.strip() or looks_like_number(name.split()[0]) for name in names or ())


def _unwrapped(text: str) -> str:
    return _WRAPPED.sub(lambda line: line[1].replace('""', '"'), text)


def _with_gaps(dialect: Dialect, head: str) -> Dialect:
    if dialect.separator not in (SPACES, GAPS) or "\t" in head or dialect.quote in head or GAPS not in head:
        return dialect
    lines = [line.rstrip() for line in head.split("\n") if line.strip()]
    body = lines[max(len(lines) // 10, 1) : len(lines) - len(lines) // 10] or lines
    ink = "".join("x" if "".join(characters).strip() else " " for characters in zip_longest(*body, fillvalue=" "))
    gaps = tuple(gap.span() for gap in re.finditer(r"(?<=x) +(?=x)", ink))
    widths = Counter(len(cells) for cells, _ in dialect.records(dialect.standardise("\n".join(body))))
    return replace(dialect, gaps=gaps) if widths and len(gaps) + 1 == widths.most_common(1)[0][0] else dialect


def _with_quoting(head: str, separator: str) -> Dialect:
    between, quote = re.escape(separator), '"'
    if '"' not in head and "'" in head and separator != "'":
        wrapped = re.findall(rf"(?:^|{between}) *'(?:[^'\n]|'')*'(?= *(?:{between}|\r?$))", head, re.M)
        quote = "'" if sum(cell.count("'") for cell in wrapped) >= 0.9 * head.count("'") else '"'
    if quote not in head:
        return Dialect(separator)
    padded = re.search(rf"{between} +{quote}(?!{quote}|{between}|\r?\n)", head) is not None
    backslashes = re.search(rf"\\{quote}(?!{between}|{quote}|\r?\n)", head) is not None
    return Dialect(separator, quote, padded, backslashes)


def _score(dialect: Dialect, text: str) -> float:
    """High when rows are equally long and their cells are whole values, not fragments or several joined."""
    rows = [cells for cells, _ in dialect.records(dialect.standardise(text), check_lengths=False) if cells]
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    if not lengths:
        return 0.0
    width, count = lengths.most_common(1)[0]
    regular = [row for row in rows if len(row) == width]
    cells = [cell.strip() for row in regular[-12:] for cell in islice(row, 30)]
    whole = sum(looks_like_number(cell) or not re.search(r'[\t;,|"]|\d +\S|\S +-?\d', cell) for cell in cells)
    # A header agrees with the true separator, while commas that are decimal marks leave it in one piece.
    headed = any(len(row) in (width, width - 1) and len(row) > 1 for row in rows[:1])
    usual = 1.0 if dialect.separator in "\t;,|" else 0.8 if dialect.separator in (SPACES, GAPS) else 0.7
    if dialect.separator in ("||", "::"):
        usual = 1.1  # or each would lose to its own half, with empty cells between
    return usual * (count / len(rows)) ** 0.5 * (0.45 + 0.5 * whole / len(cells) + 0.05 * headed)
