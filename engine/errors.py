"""The one error type, the notes that say what was done to a user's data, and the wording that both use."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from numbers import Integral, Real
from string import Formatter
from typing import Any, LiteralString

# How a front end refers to a setting, given its name: as a flag, a keyword or a control.
Spelling = Callable[[str], str]

# Unicode reserves these two for a program's internal use, so no user's text holds them.
_REFERENCE = re.compile("\ufdd0(\\w+)\ufdd1")

# As a share of the numbers that a figure was worked out from.
ROUNDING_ERROR = 1e-12
_LEAST_IN_FULL, _MOST_IN_FULL = 1e-9, 1e15

_ROLES = {"column": "columns", "columns": "columns", "label": "labels", "labels": "labels"}


def setting(name: str) -> str:
    """Refer to a setting inside a message. It is shown in brackets, as the reader's front end spells it."""
    return f"\ufdd0{name}\ufdd1"


def as_keyword(name: str) -> str:
    return f"{name}="


def spelled(text: str, spelling: Spelling = as_keyword) -> str:
    return _REFERENCE.sub(lambda reference: f"({spelling(reference[1])})", text)


class FourfoldError(ValueError):
    """Input that cannot be used. The message says what is wrong, where, and what to do.

    A `code` tells the cause from others where no name or figure in the message does.
    """

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code

    @property
    def text(self) -> str:
        """The message before any setting in it is spelled."""
        return super().__str__()

    def __str__(self) -> str:
        return spelled(self.text)


@dataclass(frozen=True, kw_only=True)
class Note:
    """Something left out, changed or worth a warning: a code, a sentence, and what the sentence says as data.

    `Note.of` writes the sentence from the data, so the two cannot disagree. Only a stored note is made otherwise.
    """

    code: str
    text: str  # the message before any setting in it is spelled
    column: str | None = None  # if the note matters only where that column is used
    columns: tuple[str, ...] = ()  # all that it is about
    labels: tuple[str, ...] = ()  # values of those columns
    excerpts: tuple[str, ...] = ()  # any other text that was put in, which may come from anywhere in a file
    figures: Mapping[str, Any] = field(default_factory=dict, compare=False)  # numbers or lists of them, unrounded

    @classmethod
    def of(cls, code: str, template: LiteralString, /, **data: Any) -> "Note":
        """Fill in a template, which is a literal: all that varies is passed as data, and its name says what it is.

        column, columns   names of columns
        label, labels     values of those columns
        any other name    a figure, a `phrase`, another note or an excerpt; or a list of one of those

        Besides those of `str.format`, a template has these fields:

        {column} {labels}   text in quotation marks, or with !s without; a list is cut short, {labels:3} after three
        {rows:row}          1 row, 1,200 rows
        {rows:was|were}     the first for one, and the second for any other number or length
        {setting:encoding}  a reference to that setting
        """
        found: dict[str, list[str]] = {"columns": [], "labels": [], "excerpts": []}
        figures: dict[str, Any] = {}
        for name, value in data.items():
            many = isinstance(value, Iterable) and not isinstance(value, str)
            items = list(value) if many else [value]
            numbers = defaultdict(list)
            for item in items:
                if isinstance(item, Note):
                    for role, texts in found.items():
                        texts += getattr(item, role)
                    for key, figure in item.figures.items():
                        numbers[key].append(figure)
                elif name in _ROLES or not isinstance(item, Real):
                    found[_ROLES.get(name, "excerpts")].append(str(item))
                else:
                    numbers[name].append(_for_json(item))
            figures |= {key: each if many else each[0] for key, each in numbers.items()}
            data[name] = items if many else value
        named: dict[str, Any] = {role: tuple(dict.fromkeys(texts)) for role, texts in found.items()}
        return cls(code=code, text=_filled(template, data), column=data.get("column"), figures=figures, **named)

    @property
    def message(self) -> str:
        return spelled(self.text)

    def about(self, subject: str) -> "Note":
        """The same note under the name of a model or a table."""
        return self.within("{subject!s}: {note}", subject=subject)

    def within(self, template: LiteralString, /, **data: Any) -> "Note":
        """The same note as the {note} of a longer message."""
        return replace(Note.of(self.code, template, note=self, **data), column=self.column)

    def to_dict(self, spelling: Spelling = as_keyword) -> dict[str, Any]:
        said = {"code": self.code, "message": spelled(self.text, spelling)}
        return said | {"columns": list(self.columns), "figures": dict(self.figures)}


def phrase(template: LiteralString, /, **data: Any) -> Note:
    """Part of a note's sentence, with its own data. The note that takes it in takes the data too."""
    return Note.of("", template, **data)


def _for_json(number: Real) -> float | None:
    return int(number) if isinstance(number, Integral) else float(number) if math.isfinite(number) else None


def _filled(template: str, data: Mapping[str, Any]) -> str:
    def written(value: Any, spec: str, conversion: str | None) -> str:
        if "|" in spec:
            singular, plural = spec.split("|")
            return singular if (len(value) if isinstance(value, list) else value) == 1 else plural
        if isinstance(value, list):
            return joined((written(item, "", conversion) for item in value), int(spec or 6))
        if isinstance(value, Note):
            return value.text
        if not isinstance(value, Real):
            return str(value) if conversion else f"'{value}'"
        return counted(int(float(value)), spec) if len(spec) > 1 and spec[0].isalpha() else format(value, spec)

    pieces = []
    for words, name, spec, conversion in Formatter().parse(template):
        pieces.append(words)
        if name is not None:
            pieces.append(setting(spec or "") if name == "setting" else written(data[name], spec or "", conversion))
    return "".join(pieces)


def quoted(names: Iterable[object], most: int = 6) -> str:
    """Names for a sentence: 'a', 'b' and 'c', or 'a', 'b' and 7 more."""
    return joined([f"'{name}'" for name in names], most)


def joined(words: Iterable[str], most: int = 6) -> str:
    shown = list(words)
    if len(shown) > most:
        shown = [*shown[: most - 1], f"{len(shown) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """'1 row' or '1,200 rows'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def format_p_value(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def format_number(number: float, digits: int = 3, beside: float = 0) -> str:
    """A number rounded for reading: 1,250,000 or 0.000125. It has an exponent only where zeros could not be counted.

    `beside` is the size of the numbers that it was worked out from. What is left of them by rounding error reads as 0.
    """
    if abs(number) < _LEAST_IN_FULL and abs(number) < ROUNDING_ERROR * abs(beside):
        return "0"
    if not number or not math.isfinite(number):
        return f"{number + 0:g}"
    if not _LEAST_IN_FULL <= abs(number) < _MOST_IN_FULL:
        return re.sub(r"\.?0*e", "e", f"{number:.{max(digits - 1, 1)}e}")
    decimals = max(digits - 1 - math.floor(math.log10(abs(number))), 0)
    text = f"{number:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def format_value(value: float) -> str:
    """A cell of a user's table. Four digits have no comma, as they may be a year."""
    return format_number(value, 5).replace(",", "," if abs(value) >= 1e4 else "")


def format_numbers(numbers: Iterable[float], digits: int = 3) -> list[str]:
    """Points on one scale, such as cuts. Only the one nearest to 0 can be rounding error, so they stay apart."""
    points = list(numbers)
    next_nearest = sorted(map(abs, points))[1] if len(points) > 1 else 0
    return [format_number(point, digits, next_nearest) for point in points]


def unknown(what: str, name: object, known: Iterable[str]) -> FourfoldError:
    """The error for a name that is not among those known, with the nearest one suggested."""
    choices = list(known)
    folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean '{folded[near[0]]}'?" if near else ""
    return FourfoldError(f"There is no {what} called '{name}'.{hint} Choose from {quoted(choices, 12)}.")
