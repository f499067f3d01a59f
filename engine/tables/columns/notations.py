"""Numbers that are written with something more: a limit, a laboratory's flag or a word for their size.

Each kind respells its cells as plain numbers. Whether the column then holds numbers is decided afterwards.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.tables.columns.cells import to_mask
from engine.tables.columns.magnitudes import plain_amount
from engine.tables.columns.numerals import UNITS
from engine.tables.columns.raw import RawColumn

_BEFORE_A_LIMIT = (
    "[<>＜＞≤≥≦≧⩽⩾]=?|=[<>]|(?:less|more|greater|fewer) than|under|over|above|below|up to|at (?:least|most)|"
    "unter|über|ab|bis|(?:mehr|weniger|kleiner|größer) als|(?:plus|moins|más|mas|menos|mais) de|(?:più|meno) di|"
    "oltre|(?:meer|minder) dan|менее|более|до|小于|大于"
)
_AFTER_A_LIMIT = (
    r"[+＋]|(?:or|and|&) (?:more|less|fewer|over|under|above|below|older|younger|higher|lower|up)|"
    "(?:und|oder) (?:mehr|älter)|(?:et|ou) plus|[oy] más|ou mais|이상|이하|미만|초과|以上|以下|未満|超"
)
_LIMIT = rf"(?i)^(?:{_BEFORE_A_LIMIT}) *| *(?:{_AFTER_A_LIMIT})$"
_FLAG_WORD = "HH?|LL?|(?i:high|low|hi|lo|crit(?:ical)?|abn(?:ormal)?|hoch|niedrig|alto|bajo|haut|bas)|[高低]"
_FLAG_SIGN = r"[*!↑↓▲▼†]+"
_FLAG = rf"^{_FLAG_SIGN} *|^(?:HH?|LL?) +| *(?:[(\[](?:{_FLAG_WORD}|[AN]|{_FLAG_SIGN})[)\]]|{_FLAG_SIGN})$"
_FLAG_AFTER = rf"(\d|\d.* )(?:{_FLAG_WORD})$"
_HOURS_AND_LITRES = {"h", "l"}
_THRESHOLD = "l?lo[dq]|m?dl|ld|lq|nwg|(?:the )?(?:detection(?: limit)?|limit(?: of (?:detection|quanti[a-z]+))?)"
_UNDETECTED = rf"(?i)^(?:(?:<|below) *(?:{_THRESHOLD})|blq|bloq|bql|bdl|undetectable|불검출|未检出|検出せず)$"


def respell_flags(column: RawColumn) -> None:
    if column.numerals is None:
        return
    among, units = column.unread, set(column.numerals.units)
    # Beside 30 min, 2 H is no high result.
    if units & _HOURS_AND_LITRES and len(units) > 1 and not (units & UNITS) - _HOURS_AND_LITRES:
        among = column.filled
    if among.any():
        words = column.candidates.filter(among)
        plain = pc.replace_substring_regex(pc.replace_substring_regex(words, _FLAG, ""), _FLAG_AFTER, r"\1")
        plain = pc.utf8_trim_whitespace(plain)
        message = "In {rows:row}, {column} has a flag beside its number, as in {labels}. The number alone is used."
        # A flag may stand beside a limit, as in >500 H.
        column.respell(
            among, pc.if_else(pc.equal(plain, words), None, _without_limit(plain)), "flagged_values", message
        )


def respell_limits(column: RawColumn) -> None:
    if (among := column.unread).any():
        message = (
            "In {rows:row}, {column} gives only a limit, such as {labels}. Each counts as the limit itself. "
            "To make one blank instead, add it to the column's codes for missing {setting:missing_codes}."
        )
        column.respell(among, _without_limit(column.candidates.filter(among)), "at_limit", message)


def respell_undetected(column: RawColumn) -> None:
    """Only where no value is negative is 0 below them all."""
    if column.numerals is None or not (unread := column.unread).any():
        return
    among = unread & to_mask(pc.match_substring_regex(column.candidates, _UNDETECTED))
    stored = () if column.cells.numbers is None else column.cells.numbers
    if among.any() and not np.any(column.numerals.values < 0) and not np.any(np.less(stored, 0)):
        message = (
            "In {rows:row}, {column} is too low to measure ({labels}), which counts as 0. "
            "To make that blank instead, add it to the column's codes for missing {setting:missing_codes}."
        )
        column.respell(among, pa.repeat("0", int(among.sum())), "at_limit", message)


def respell_magnitudes(column: RawColumn) -> None:
    if column.numerals is None or not (among := column.unread).any():
        return
    words, decimal = _without_limit(column.candidates.filter(among)), column.numerals.decimal
    if any(plain_amount(word) for word in words[:1000].to_pylist()):
        plain = pa.array([plain_amount(word, decimal) for word in words.to_pylist()], pa.string())
        message = "In {rows:row}, {column} has a word for thousands or more, as in {labels}. The full amount is used."
        column.respell(among, plain, "magnitudes", message)


def _without_limit(words: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(words, _LIMIT, "")
