"""Numbers as people write them: decimal commas, thousands marks, currency, percent and brackets."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.tables.columns.cells import to_mask

_CURRENCY_WORDS = (
    "usd eur gbp jpy krw cny rmb chf cad aud nzd inr brl mxn sek nok dkk pln czk huf rub zar sgd hkd twd "
    "kr zł kč ft fr rs rp rm lei руб грн 원 円 元"
)
_UNIT_WORDS = (
    "mm cm m km µm μm nm um in ft mi mg g kg µg μg ug lb lbs oz ml l dl ms s sec min h hr hrs hours days weeks "
    "months years yr yrs °c °f ° kcal mph km/h m/s m2 m3 mmhg bpm ppm hz kw kwh kpa mg/dl mg/l mmol/l g/l kg/m2 "
    "kb mb gb 세 개 명 歳 岁"
)
CURRENCIES = frozenset(_CURRENCY_WORDS.split())
UNITS = frozenset(_UNIT_WORDS.split())

_PARTS = r"^(?P<before>\D*?)(?P<digits>\d(?:[\d.,' ]*\d)?\.?|[.,]\d+)(?:[eEdD](?P<power>[+-]?\d{1,4}))?(?P<after>\D*)$"
_INFINITY = r"(?i)^[+-]?(?:inf|infinity|∞)$"
_SAME_MEANING = str.maketrans({"−": "-", "–": "-", "‐": "-", "’": "'", "ʼ": "'", "٫": "."})
_MOST_AFFIXES = 1_000


def _digits_pattern(decimal: str) -> str:
    marks = "[, ']" if decimal == "." else "[. ']"
    # Groups of three, or the Indian 12,34,567. No grouped number starts with 0, which settles 0,361.
    grouped = rf"[1-9]\d{{0,2}}(?:{marks}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return rf"^(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)$"


_VALID = {mark: _digits_pattern(mark) for mark in ".,"}
_IS_VALID = {mark: re.compile(pattern).match for mark, pattern in _VALID.items()}
_SPLIT = re.compile(_PARTS).match
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}").fullmatch


@dataclass(frozen=True, eq=False)
class Numerals:
    """The number that each word stands for, NaN where there is none."""

    values: np.ndarray
    decimal: str = "."
    guessed: str | None = None  # a word such as 1,234 whose reading nothing in its column settles
    mixed_marks: bool = False
    units: tuple[str, ...] = ()  # currencies, units and "%"; "" if some numbers have none


def plain_pattern(decimal: str) -> str:
    """A number with nothing but a sign, a decimal mark and an exponent."""
    return rf"^[+-]?(?:\d+[{decimal}]?\d*|[{decimal}]\d+)(?:[eE][+-]?\d+)?$"


_IS_PLAIN = re.compile(plain_pattern(".")).match


def looks_like_number(word: str) -> bool:
    if _IS_PLAIN(word):
        return True
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).translate(_SAME_MEANING)
    parts = _SPLIT(word)
    return parts is not None and _affix(parts["before"], parts["after"]) is not None


def shown_decimal(words: Iterable[str]) -> str | None:
    """The decimal mark that most of these words prove, if any does."""
    lead = 0
    for word in words:
        parts = _SPLIT(word.strip()) if "." in word or "," in word else None
        if parts and _affix(parts["before"], parts["after"]):
            digits = parts["digits"].replace("\xa0", " ")
            lead += bool(_IS_VALID["."](digits)) - bool(_IS_VALID[","](digits))
    return None if lead == 0 else "." if lead > 0 else ","


def points_group_thousands(words: Iterable[str]) -> bool:
    """Whether 2.586 is 2586, going by whole numbers such as 384 and 910 that it would otherwise be far below."""
    digits = [parts["digits"].replace(",", "") for word in words if (parts := _SPLIT(word.strip()))]
    pointed = [float(it) for it in digits if _EITHER_WAY(it)]
    whole = {int(it) for it in digits if it.isdecimal() and len(it) < 20} - {0}
    if min(len(pointed), len(whole)) < 3 or len(pointed) < sum("." in it for it in digits):
        return False
    return max(whole) < 1000 and median(whole) > 5 * median(pointed)


def parse_numbers(words: pa.Array, decimal: str = ".", *, strict: bool = False) -> Numerals:
    """Read words as numbers. The words' own evidence of their decimal mark beats `decimal`, unless `strict`."""
    if decimal == ".":
        try:
            words[:100].cast(pa.float64())  # a cast that fails is slow, so fail on a few
            values = words.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            pass
        else:
            pointed = words.filter(pc.match_substring(words, "."))[:50].to_pylist()
            return Numerals(values, guessed=pointed[0] if pointed and all(map(_EITHER_WAY, pointed)) else None)

    words = _in_ascii_digits(words)
    parts = pc.extract_regex(words, _PARTS)
    before, digits, power, after = parts.flatten()
    signs, units = _affixes(before, after)
    valid = {mark: to_mask(pc.match_substring_regex(digits, _VALID[mark])) & (signs != 0) for mark in ".,"}
    only = {".": valid["."] & ~valid[","], ",": valid[","] & ~valid["."]}
    proofs = {mark: int(only[mark].sum()) for mark in ".,"}
    if not strict and proofs["."] != proofs[","]:
        decimal = max(proofs, key=proofs.__getitem__)
    other = "," if decimal == "." else "."

    values = np.full(len(words), np.nan)
    # Moving the exponent, where dividing would round twice, makes 36.1% the very same float as 0.361.
    powers = pc.if_else(pc.equal(power, ""), "0", power).fill_null("0").cast(pa.float64()).to_numpy()
    powers = pa.array(powers.astype(int) - 2 * (units == "%")).cast(pa.string())
    for mark, chosen in [(decimal, valid[decimal]), (other, only[other] & (not strict))]:
        bare = pc.replace_substring_regex(digits.filter(chosen), rf"[^\d{mark}]", "")
        written = pc.binary_join_element_wise(pc.replace_substring(bare, ",", "."), powers.filter(chosen), "e")
        values[chosen] = signs[chosen] * written.cast(pa.float64()).to_numpy()
    found = ~np.isnan(values)
    endless = to_mask(pc.match_substring_regex(words, _INFINITY))
    values[endless] = np.where(to_mask(pc.starts_with(words.filter(endless), "-")), -np.inf, np.inf)

    marked = np.flatnonzero(found & to_mask(pc.match_substring_regex(digits, "[.,]")))
    return Numerals(
        values,
        decimal,
        guessed=words[marked[0]].as_py() if len(marked) and not any(proofs.values()) else None,
        mixed_marks=not strict and all(proofs.values()),
        units=tuple(sorted(set(units[found]))),
    )


def _in_ascii_digits(words: pa.Array) -> pa.Array:
    """Full-width digits, thin spaces and typographic minus signs as their plain equals."""
    unusual = pc.invert(pc.string_is_ascii(words)).fill_null(False)
    plain = [unicodedata.normalize("NFKC", word).translate(_SAME_MEANING) for word in words.filter(unusual).to_pylist()]
    words = pc.replace_with_mask(words, unusual, pa.array(plain, pa.string()))
    words = pc.replace_substring_regex(words, r"^(?:(\p{Sc}) *-|- *(\p{Sc}))$", r"\1\20")  # an accountant's zero
    return pc.replace_substring_regex(words, r"^(\pL+)\.", r"\1")  # the point of Rs.100 is no decimal mark


def _affixes(before: pa.Array, after: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """For each word its sign (0 if the text around the digits makes it no number) and its unit."""
    around = pc.dictionary_encode(pc.binary_join_element_wise(before, after, "0"))
    codes = around.indices.fill_null(-1).to_numpy()
    signs, units = np.zeros(len(around.dictionary) + 1), np.full(len(around.dictionary) + 1, "", dtype=object)
    for code in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_MOST_AFFIXES]:
        signs[code], units[code] = _affix(*around.dictionary[code].as_py().split("0")) or (0, "")
    return signs[codes], units[codes]


@lru_cache(maxsize=256)
def _affix(before: str, after: str) -> tuple[int, str] | None:
    if not before and not after:
        return 1, ""
    # Spreadsheets write '123 and ="123" to keep a number as text, and 12,- is a price without cents.
    before = "".join(before.translate(_SAME_MEANING).split()).lstrip("'=\"")
    after = "".join(after.translate(_SAME_MEANING).split()).rstrip('"').replace(",-", "").rstrip(".")
    negative = False
    if "(" in before and ")" in after:
        before, after, negative = before.replace("(", "", 1), after.replace(")", "", 1), True
    elif "-" in (before[:1], before[-1:]) and not before.removesuffix("-").isalpha():
        before, negative = before.replace("-", "", 1), True
    elif after == "-":
        after, negative = "", True
    before = before.removeprefix("+")
    unit = (before or after).casefold()
    if (before and after) and not (is_currency(before.casefold()) and after.casefold() in CURRENCIES):
        return None
    if unit in ("", "%") or is_currency(unit) or (not before and unit in UNITS):
        return -1 if negative else 1, unit
    return None


def is_currency(text: str) -> bool:
    # Korean and Japanese code pages put their currency sign where ASCII has the backslash.
    if text in CURRENCIES or text == "\\":
        return True
    return 0 < len(text) <= 3 and unicodedata.category(text[-1]) == "Sc" and (len(text) == 1 or text[:-1].isalpha())
