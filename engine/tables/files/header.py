"""Which rows name the columns: below titles, above units, or two or three together as in a survey."""

import re
from collections.abc import Iterable
from itertools import accumulate, pairwise

from engine.errors import FourfoldError, Note, counted, setting
from engine.tables.columns.dates import looks_like_date
from engine.tables.columns.numerals import CURRENCIES, UNITS
from engine.tables.files.profiles import ColumnProfiles, Row, is_number_or_date, is_rule
from engine.tables.table import answer_column

_ANNOTATION = re.compile(
    r"[-=:_+ ]+|[(\[{<].*[)\]}>]|[%$€£¥₩]|\w{1,4}/\w{1,4}|units?|.{40,}"
    r"|numeric|number|integer|int|float|double|string|text|continuous|discrete|categorical|nominal",
    re.I,
).fullmatch
# What SurveyMonkey writes below a question that has one answer.
_ANSWER_KINDS = re.compile(r"(?:open[- ]ended )?response|respuesta|réponse|antwort|resposta|risposta", re.I).fullmatch
_QUALTRICS = re.compile(r'\{"?\'?ImportId').match


def find_header(
    rows: list[list[str]], found: list[Row], profile: ColumnProfiles, notes: list[Note]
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
    later = [
        i for i in wide[:30] if i > start and not profile.known_labels(rows[i]) and profile.looks_like_header(rows[i])
    ]
    if later and all(profile.filled(row) < profile.filled(rows[later[0]]) for row in rows[: later[0]]):
        start = later[0] + 1

    def score(i: int) -> tuple[object, ...]:
        row = rows[i]
        names = len({text for text in row if text})
        fits = len(row) - 1 <= len(found[i][1]) <= len(row)
        attached = i + 1 == len(found) or found[i + 1][0] == found[i][0] + 1
        # Of rows that are equally good, the last is below the titles. But with no figures to go by it is data whose
        # labels are rare, and with the table's own labels it is data that has a word for a number.
        return (
            profile.looks_like_header(row),
            not _is_annotation(row),
            fits,
            names,
            attached,
            i if profile.looks_like_header(row) and not profile.is_labelled_as_data(row) else -i,
        )

    candidates = [i for i in wide if i < start]
    if candidates:
        header = max(candidates, key=score)
        row = rows[header]
        figures = [row[j] for j in profile.numeric_columns if is_number_or_date(row[j])]
        if not figures or profile.text_in_numeric_columns(row) or _is_series(figures):
            return header, first_data_row(rows, header, profile)
        start = header
    elif _is_count(rows[start]) and profile.copies[tuple(rows[start])] == 1 and len(rows) > start + 1:
        message = "The first row only counts the columns, so it is taken as the header. If it is data, set the header"
        notes.append(Note.of("ambiguous", message + " row {setting:header_row} to 0."))
        return start, start + 1
    while start and profile.is_data(rows[start - 1]):
        start -= 1
    message = "No row of column names was found, so the columns are numbered. If there is one, set the header row"
    notes.append(Note.of("no_header", message + " {setting:header_row}."))
    return None, start


def _asks_questions(rows: list[list[str]], upper: int, profile: ColumnProfiles) -> bool:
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
        j
        for j in asked
        if j in profile.numeric_columns or (j in profile.labels and profile.labels[j][row[j].casefold()] < 2)
    ]
    return len(set(closed)) > 1 and not any(is_number_or_date(row[j]) for j in profile.numeric_columns)


def is_two_row_header(rows: list[list[str]], upper: int, profile: ColumnProfiles) -> bool:
    """Whether the next row is the lower half of a header, as under merged cells and in a survey's export."""
    if upper + 2 >= len(rows) or (not profile.is_wide(rows[upper + 1]) and not profile.is_wide(rows[upper])):
        return False
    above, row, below = rows[upper], rows[upper + 1], rows[upper + 2 : upper + 200]
    if (
        sum(map(bool, above)) < 2
        or profile.is_data(above)
        or (profile.known_labels(above) and not profile.looks_like_header(above))
    ):
        return False
    if any(_ANSWER_KINDS(text) and all(other[j] != text for other in below) for j, text in enumerate(row)):
        return not any(_ANSWER_KINDS(text) for text in above)
    # Each half has gaps where the other has names.
    gaps = [j for j in profile.used[1:] if not above[j]]
    if not gaps or not all(row[j] for j in gaps) or _is_annotation(row) or profile.is_data(row):
        return False
    return any(above[j] and not row[j] for j in profile.used) and not any(
        is_number_or_date(row[j]) for j in profile.numeric_columns if j not in gaps
    )


def joined_names(upper: list[str], lower: list[str]) -> list[str]:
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


def first_data_row(rows: list[list[str]], header: int, profile: ColumnProfiles) -> int:
    """Skip rows of units, types or question texts between the header and the data."""
    start = header + 1
    while start < min(header + 4, len(rows) - 1):
        row = rows[start]
        if any(map(_QUALTRICS, rows[start + 1][:3] + row[:3])) or _asks_questions(rows, start - 1, profile):
            start += 1
            continue
        if profile.known_labels(row) or any(is_number_or_date(row[j]) for j in profile.numeric_columns):
            break
        ruled = all(is_rule(text) for text in row if text)
        if not (ruled or (profile.numeric_columns and (profile.looks_like_header(row) or _is_annotation(row)))):
            break
        start += 1
    return start


def column_names(written: list[str], body: list[list[str]], width: int, line: int, *, chosen: bool) -> list[str]:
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
