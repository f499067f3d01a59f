"""Where the table stands among the rows of a file or sheet: titles, header, units, footers and ragged rows."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from engine.errors import FourfoldError, Note, counted, setting
from engine.tables.columns.cells import cell_text
from engine.tables.columns.dates import looks_like_date
from engine.tables.columns.marks import USUAL_MARKS
from engine.tables.columns.numerals import CURRENCIES, UNITS, looks_like_number
from engine.tables.table import answer_column

Row = tuple[int, list[Any]]  # its number in the file, and its cells; a blank cell is ""
HEAD_ROWS = 300  # how many rows are looked at to find the table
FOOT_ROWS = 40
_COLUMNS_JUDGED = 40
_TOTAL = re.compile(
    r"(?:(?:grand|sub|overall)[ -]?)?(?:totals?|summe|gesamt|totale|totaal|suma|somme|итого|всего)\b.{0,20}"
    r"|(?:sum|mean|average|avg|median|count|min|max|std|sd|stdev|mittelwert|moyenne"
    r"|합 ?계|총계|소계|평균|合計|合计|总计|平均|計)[.:]?",
    re.I,
).fullmatch
_ANNOTATION = re.compile(
    r"[-=:_+ ]+|[(\[{<].*[)\]}>]|[%$€£¥₩]|\w{1,4}/\w{1,4}|units?|.{40,}"
    r"|numeric|number|integer|int|float|double|string|text|continuous|discrete|categorical|nominal",
    re.I,
).fullmatch
# What SurveyMonkey writes below a question that has one answer.
_ANSWER_KINDS = re.compile(r"(?:open[- ]ended )?response|respuesta|réponse|antwort|resposta|risposta", re.I).fullmatch
_QUALTRICS = re.compile(r'\{"?\'?ImportId').match
_RULE = re.compile(r"[-=:_+| ]*[-=]{3}[-=:_+| ]*|`{3}\w*").fullmatch

# For each reason: the note's code, and what is said of the rows.
REMARKS = {
    "repeat": ("skipped_rows", "Left out for repeating the header: {}."),
    "comment": ("skipped_rows", "Left out as comments or headings within the table: {}."),
    "footer": ("skipped_rows", "Left out as totals or remarks below the table: {}."),
    "short": ("ragged_rows", "Fewer cells than the table has columns, so the last ones are taken as blank: {}."),
    "extra": ("ragged_rows", "Text to the right of the last column is ignored in {}."),
    "long": (
        "ragged_rows",
        "Left out for having too many cells: {}. Put quotes around cells that hold the separator.",
    ),
    "quote": ("ragged_rows", "A quotation mark that is never closed is ignored in {}."),
}


def remark_notes(remarks: Mapping[str, list[int]]) -> list[Note]:
    return [Note(code, text.format(_rows(remarks[key]))) for key, (code, text) in REMARKS.items() if remarks.get(key)]


def _rows(lines: Sequence[int]) -> str:
    shown = [str(line) for line in sorted(lines)[:5]] + [f"{len(lines) - 5:,} more"] * (len(lines) > 5)
    return f"row {shown[0]}" if len(shown) == 1 else f"rows {', '.join(shown[:-1])} and {shown[-1]}"


def is_blank(cells: Iterable[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip(" \t\xa0\x00\x1a") for cell in cells)


def _texts(cells: Sequence[Any], width: int) -> list[str]:
    try:
        texts = list(map(str.strip, cells[:width]))
    except TypeError:  # a workbook's row
        texts = [cell_text(cell).strip() for cell in cells[:width]]
    return texts + [""] * (width - len(cells))


def _is_figure(text: str) -> bool:
    return looks_like_number(text) or looks_like_date(text) is not None


class _ColumnProfiles:
    """What the columns of a table hold, against which one row can be judged."""

    def __init__(self, rows: list[list[str]]) -> None:
        body = rows[len(rows) // 4 :] if len(rows) > 7 else rows[1:] or rows
        step = max(len(body) // 40, 1)
        columns = list(zip(*body[::step], strict=True))
        self.used = [j for j, cells in enumerate(columns) if cells.count("") <= 0.75 * len(cells)]
        self.figures: list[int] = []  # columns of numbers or dates
        self.labels: dict[int, Counter[str]] = {}  # columns of words that recur
        half = _COLUMNS_JUDGED // 2
        for j in sorted({*self.used[:half], *self.used[-half:]}):
            values = [text for text in columns[j] if text.lower() not in USUAL_MARKS]
            if values and sum(map(_is_figure, values)) >= 0.7 * len(values):
                self.figures.append(j)
            elif len({row[j].casefold() for row in body}) <= max(len(body) / 2, 2):
                self.labels[j] = Counter()
        # A name that is merged down over two rows of a header does not recur as a label does.
        for i, row in enumerate(rows):
            if i >= len(rows) // 4 or i > 10 or not self.words_for_figures(row):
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

    def words_for_figures(self, row: list[str]) -> int:
        return sum(row[j].lower() not in USUAL_MARKS and not _is_figure(row[j]) for j in self.figures)

    def is_wordy(self, row: list[str]) -> bool:
        """Whether words stand where the table has figures: the surest sign of a header."""
        words = self.words_for_figures(row)
        return words > sum(_is_figure(row[j]) for j in self.figures) and (words > 1 or self.known(row) < 2)

    def known(self, row: list[str]) -> int:
        """How many of the row's labels occur in rows unlike it."""
        copies = self.copies[tuple(row)]
        ignored = self.ticks if all(row[j] for j in self.ticks) else ()
        return sum(seen[row[j].casefold()] > copies for j, seen in self.labels.items() if j not in ignored)

    def is_data(self, row: list[str]) -> bool:
        if not self.figures:
            return 2 * self.known(row) > len(self.labels)
        if self.is_wordy(row) or not (self.known(row) or any(_is_figure(row[j]) for j in self.figures)):
            return False
        if self.labels and any(row[j] for j in self.labels):
            return self.known(row) > 0 or (self.copies[tuple(row)] > 1 and not self.words_for_figures(row))
        return not self.words_for_figures(row)


@dataclass(frozen=True, eq=False)
class TableLayout:
    names: list[str]
    header_row: int  # 0 if there is none
    first_row: int  # the data start at this row
    notes: list[Note]
    profile: _ColumnProfiles
    header: list[str]  # as written, to know it again further down

    def tidy(self, rows: Iterable[Row], remarks: dict[str, list[int]], *, last: bool) -> list[Row]:
        """The rows that are data, each as wide as the table. The others are entered in `remarks`."""
        width = len(self.names)
        rows = [row for row in rows if row[0] >= self.first_row and not is_blank(row[1])]
        while last and len(rows) > 1 and self._ends_with_footer(rows):
            remarks.setdefault("footer", []).append(rows.pop()[0])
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
                remarks.setdefault(reason, []).append(line)
            if reason in (None, "short", "extra"):
                kept.append((line, cells if len(cells) == width else (cells + [""] * width)[:width]))
        return kept

    def _is_header(self, cells: list[Any]) -> bool:
        row = [text.lstrip("\ufeff") for text in _texts(cells, len(self.header))]
        return len(row) > 1 and row == self.header and not self.profile.is_data(row)

    def _is_comment(self, cells: list[Any]) -> bool:
        text = cell_text(cells[0]).strip()
        if text.lower() in USUAL_MARKS or _is_figure(text):
            return False
        return text.startswith("#") or bool(_RULE(text)) or 0 in self.profile.figures

    def _is_aligned(self, cells: list[Any]) -> bool:
        """Whether a row with too many cells has its own in place, as against a separator within one of them."""
        row, profile = _texts(cells, len(cells)), self.profile
        if profile.words_for_figures(row) or any(map(_is_figure, row[len(self.names) :])):
            return False
        return profile.known(row[: len(self.names)]) == len(profile.labels)

    def _ends_with_footer(self, rows: list[Row]) -> bool:
        """Whether the last row is plainly not data."""
        width, profile = len(self.names), self.profile
        row = _texts(rows[-1][1], width)
        words = [(j, text) for j, text in enumerate(row) if text.lower() not in USUAL_MARKS and not _is_figure(text)]
        if words and not profile.known(row):
            j, word = words[0]
            recurs = any(_texts(cells, j + 1)[j] == word for _, cells in rows[-FOOT_ROWS:-1])
            if _TOTAL(word) and not recurs and (len(words) == 1 or j in profile.figures):
                return True
            sparse = sum(map(bool, row)) <= max(len(profile.used) / 2, 1) < len(profile.used)
            # A new label in its own column, in a row like the others, is a row with blanks.
            apart = rows[-1][0] > rows[-2][0] + 1 or len(rows[-1][1]) != width
            misplaced = j in profile.figures or j not in profile.used[1:]
            if sparse and (apart or (misplaced and not recurs)):
                return True
            if profile.is_wordy(row) and len(rows[-1][1]) != width:  # a sentence with commas in it
                return True
        # Figures without labels, set off by an empty row: sums that nobody named.
        if profile.labels and not words and rows[-1][0] > rows[-2][0] + 1:
            return len(rows) > 2 and rows[-2][0] == rows[-3][0] + 1
        return False


def find_layout(head: Sequence[Row], header_row: int | None) -> TableLayout:
    """Find the table in the first rows of a file. `header_row` is the user's choice, if any."""
    found = [(line, cells) for line, cells in head if not is_blank(cells)]
    if not found:
        raise FourfoldError("The file is empty: it has no rows. Choose a file that holds a table.")
    below = [cells for line, cells in found if line > (header_row or 0)] or [found[-1][1]]
    lengths = Counter(len(cells) for cells in below[len(below) // 4 :])
    width = max(lengths, key=lambda length: (lengths[length] * (length > 1), length))
    lines, rows = [line for line, _ in found], [_texts(cells, width) for _, cells in found]
    profile = _ColumnProfiles([row for line, row in zip(lines, rows, strict=True) if line >= (header_row or 0)] or rows)

    notes: list[Note] = []
    if header_row is None:
        header, start = _find_header(rows, found, profile, notes)
    elif header_row == 0:
        header, start = None, 0
    elif header_row in lines:
        header = lines.index(header_row)
        start = _after_annotations(rows, header, profile)
    else:
        raise FourfoldError(
            f"Row {header_row} is empty or past the end. Choose another header row {setting('header_row')}."
        )

    if header is not None and _continues_header(rows, header, profile):
        header, start = header + 1, _after_annotations(rows, header + 1, profile)
    two_rows = bool(header) and header is not None and _continues_header(rows, header - 1, profile)
    above = lines[: start if header is None else header - two_rows]
    if above:
        notes.append(Note("skipped_rows", f"Left out as titles above the table: {_rows(above)}."))
    if header is None:
        return TableLayout([""] * width, 0, lines[start], notes, profile, [])
    if start > header + 1:
        notes.append(Note("skipped_rows", f"Left out as units or headings: {_rows(lines[header + 1 : start])}."))
    written = _texts(found[header][1], len(found[header][1]))
    names = _names(written, rows[start:], width, lines[header], chosen=header_row is not None)
    if two_rows:
        names = _joined_names(_texts(rows[header - 1], len(names)), names)
        notes.append(Note("header_rows", f"The column names come from {_rows(lines[header - 1 : header + 1])}."))
    elif header and lines[header - 1] == lines[header] - 1 and sum(map(bool, rows[header - 1])) > 1:
        # In a header of two rows, a column outside every group has its name in the upper one.
        names = [name or upper for name, upper in zip(names, _texts(rows[header - 1], len(names)), strict=True)]
    return TableLayout(names, lines[header], lines[start - 1] + 1, notes, profile, _texts(written, len(names)))


def _find_header(
    rows: list[list[str]], found: list[Row], profile: _ColumnProfiles, notes: list[Note]
) -> tuple[int | None, int]:
    """The position of the header among `rows`, if there is one, and of the first row of data."""
    # Qualtrics writes short names, then the questions, then its own keys.
    if keys := next((i for i, row in enumerate(rows[:10]) if any(map(_QUALTRICS, row[:3]))), 0):
        return max(keys - 2, 0), keys + 1
    wide = [i for i, row in enumerate(rows) if profile.is_wide(row)] or [0]
    if _asks_questions(rows, wide[0], profile):
        return wide[0], wide[0] + 2
    start = next((i for i in wide if profile.is_data(rows[i])), wide[0] + 1)
    # A line such as "Exported, 2024-01-31" can pass for data, but data are not followed by a header.
    later = [i for i in wide[:30] if i > start and not profile.known(rows[i]) and profile.is_wordy(rows[i])]
    if later and all(profile.filled(row) < profile.filled(rows[later[0]]) for row in rows[: later[0]]):
        start = later[0] + 1

    def merit(i: int) -> tuple[object, ...]:
        row = rows[i]
        names = len({text for text in row if text})
        fits = len(row) - 1 <= len(found[i][1]) <= len(row)
        attached = i + 1 == len(found) or found[i + 1][0] == found[i][0] + 1
        # With no figures to go by, a later row as good as the first is data whose labels are rare.
        return profile.is_wordy(row), not _is_annotation(row), fits, names, attached, i if profile.is_wordy(row) else -i

    candidates = [i for i in wide if i < start]
    if candidates:
        header = max(candidates, key=merit)
        row = rows[header]
        figures = [row[j] for j in profile.figures if _is_figure(row[j])]
        if not figures or profile.words_for_figures(row) or _is_series(figures):
            return header, _after_annotations(rows, header, profile)
        start = header
    elif _is_count(rows[start]) and profile.copies[tuple(rows[start])] == 1 and len(rows) > start + 1:
        message = "The first row only counts the columns, so it is taken as the header. If it is data, set the header"
        notes.append(Note("ambiguous", f"{message} row {setting('header_row')} to 0."))
        return start, start + 1
    while start and profile.is_data(rows[start - 1]):
        start -= 1
    message = "No row of column names was found, so the columns are numbered. If there is one, set the header row"
    notes.append(Note("no_header", f"{message} {setting('header_row')}."))
    return None, start


def _asks_questions(rows: list[list[str]], upper: int, profile: _ColumnProfiles) -> bool:
    """Whether short names such as Q1 are followed by a row with the questions that they stand for."""
    if upper + 2 >= len(rows):
        return False
    names, row = rows[upper], rows[upper + 1]
    if (
        not all(names)
        or len(set(names)) < len(names)
        or 2 * "".join(names).count("?") > len(names)
        or profile.is_data(names)
    ):
        return False
    asked = [j for j, text in enumerate(row) if len(text) > 5 and text.endswith("?")]
    asked += [j for j, name in enumerate(names) if re.match(r"Q\d", name) and " " in row[j]]
    closed = [
        j for j in asked if j in profile.figures or (j in profile.labels and profile.labels[j][row[j].casefold()] < 2)
    ]
    return len(set(closed)) > 1 and not any(_is_figure(row[j]) for j in profile.figures)


def _continues_header(rows: list[list[str]], upper: int, profile: _ColumnProfiles) -> bool:
    """Whether the next row is the lower half of a header, as under merged cells and in a survey's export."""
    if upper + 2 >= len(rows) or (not profile.is_wide(rows[upper + 1]) and not profile.is_wide(rows[upper])):
        return False
    above, row, below = rows[upper], rows[upper + 1], rows[upper + 2 : upper + 200]
    if sum(map(bool, above)) < 2 or profile.is_data(above) or (profile.known(above) and not profile.is_wordy(above)):
        return False
    if any(_ANSWER_KINDS(text) and all(other[j] != text for other in below) for j, text in enumerate(row)):
        return not any(_ANSWER_KINDS(text) for text in above)
    # Each half has gaps where the other has names.
    gaps = [j for j in profile.used[1:] if not above[j]]
    if not gaps or not all(row[j] for j in gaps) or _is_annotation(row) or profile.is_data(row):
        return False
    return any(above[j] and not row[j] for j in profile.used) and not any(
        _is_figure(row[j]) for j in profile.figures if j not in gaps
    )


def _joined_names(upper: list[str], lower: list[str]) -> list[str]:
    """A survey's answers are named after their question, which stands only above the first of them."""
    if not any(map(_ANSWER_KINDS, lower)):
        return [name or group for name, group in zip(lower, upper, strict=True)]
    questions: Iterable[str] = accumulate(upper, lambda before, question: question or before)
    return [
        answer_column(question, name) if question and name and not _ANSWER_KINDS(name) else given or name
        for question, given, name in zip(questions, upper, lower, strict=True)
    ]


def _is_series(figures: list[str]) -> bool:
    """Whether figures run in order, as years, dates and wavelengths do when they are the names of columns."""
    try:
        values = [float(text.replace(",", ".")) for text in figures]
    except ValueError:
        return len(set(figures)) == len(figures) > 1 and all(map(looks_like_date, figures))
    steps = {later > earlier for earlier, later in pairwise(values)}
    whole = all(text.isdigit() for text in figures)
    return len(set(values)) == len(values) and len(steps) <= 1 and (whole or len(values) > 4)


def _is_count(row: list[str]) -> bool:
    """The header that pandas writes for a frame without names: 0, 1, 2 and so on."""
    cells = row[1:] if not row[0] else row
    return len(cells) > 2 and cells == [str(number) for number in range(len(cells))]


def _is_annotation(row: list[str]) -> bool:
    filled = [text for text in row if text]
    notes = sum(bool(_ANNOTATION(text)) or text.lower() in UNITS or text.lower() in CURRENCIES for text in filled)
    return 2 * notes > len(filled)


def _after_annotations(rows: list[list[str]], header: int, profile: _ColumnProfiles) -> int:
    """Skip rows of units, types or question texts between the header and the data."""
    start = header + 1
    while start < min(header + 4, len(rows) - 1):
        row = rows[start]
        if any(map(_QUALTRICS, rows[start + 1][:3] + row[:3])) or _asks_questions(rows, start - 1, profile):
            start += 1
            continue
        if profile.known(row) or any(_is_figure(row[j]) for j in profile.figures):
            break
        ruled = all(_RULE(text) for text in row if text)
        if not (ruled or (profile.figures and (profile.is_wordy(row) or _is_annotation(row)))):
            break
        start += 1
    return start


def _names(written: list[str], body: list[list[str]], width: int, line: int, *, chosen: bool) -> list[str]:
    """One name for each column, where the header may be longer or shorter than the rows."""
    if len(written) > 1 and re.match(r"# +\S", written[0]) and not written[0].startswith("# of"):
        written = [written[0][1:].strip(), *written[1:]]  # NumPy writes its header as a comment
    elif len(written) == width + 1 and written[0] == "#":
        written = written[1:]
    missing = width - len(written)
    if missing <= 0 or not any(any(row[len(written) :]) for row in body):
        return written + [""] * missing
    firsts = [row[0] for row in body]
    if missing == 1 and len(set(firsts)) >= len(firsts) - 1 and not any(re.search(r"\d\.\d", x) for x in firsts):
        return ["", *written]  # R writes no name above its row names
    if chosen:
        return written + [""] * missing
    raise FourfoldError(
        f"The header in row {line} has {counted(len(written), 'name')} but the rows below it have {width} cells. "
        "If cells hold the separator, as numbers with decimal commas do, save the file with quotes or semicolons. "
        f"Otherwise set the separator {setting('separator')} or the header row {setting('header_row')}."
    )
