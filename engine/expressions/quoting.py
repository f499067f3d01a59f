"""Names and values as a formula writes them, and those that a formula holds."""

import re
from collections.abc import Iterable

from engine.expressions.labels import number_label

KEYWORDS = (
    *("AND", "OR", "NOT", "IN", "BETWEEN", "LIKE", "IS", "NULL", "TRUE", "FALSE"),
    *("CASE", "WHEN", "THEN", "ELSE", "END", "SELECT"),
)
_PIECES = re.compile(
    r"""'(?P<text>(?:[^']|'')*)'|"(?P<quoted>(?:[^"]|"")*)"|(?P<number>-?\d*\.?\d+(?:e[+-]?\d+)?)(?!\w)"""
    r"""|(?P<word>[^-\s'"()+*/<>=!|,]+)(?P<call>\s*\()?"""
)


def quote_name(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name.upper() not in KEYWORDS
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def quote_value(value: str | float) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else number_label(value)


def quote_values(values: Iterable[str | float]) -> str:
    return f"({', '.join(map(quote_value, values))})"


def names_in(formula: str) -> list[str]:
    """The columns that it names, as it spells them, in order and with repeats. This needs no table."""
    return [
        piece["word"] or piece["quoted"].replace('""', '"')
        for piece in _PIECES.finditer(formula)
        if piece["quoted"] or (piece["word"] and not piece["call"] and piece["word"].upper() not in KEYWORDS)
    ]


def values_in(formula: str) -> list[str | float]:
    pieces = (piece for piece in _PIECES.finditer(formula) if piece["number"] or piece["text"] is not None)
    return [float(piece["number"]) if piece["number"] else piece["text"].replace("''", "'") for piece in pieces]
