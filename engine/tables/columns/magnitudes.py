"""Amounts with a word for their size: 4,436만원, 1억 2천만, $1.2M, 3,5 Mio. € and 12 lakh."""

import re
from decimal import Decimal

from engine.tables.columns.numerals import is_currency

_POWERS = {
    **dict.fromkeys(["k", "thousand", "tsd", "tys", "тыс"], 3),
    **dict.fromkeys(["lakh", "lakhs", "lac", "lacs"], 5),
    **dict.fromkeys(["m", "mm", "mn", "mln", "mio", "million", "millions", "millionen", "millones", "млн"], 6),
    **dict.fromkeys(["cr", "crore", "crores"], 7),
    **dict.fromkeys(["b", "bn", "billion", "mrd", "mld", "milliard", "milliards", "milliarden", "млрд"], 9),
}
# Without a currency these are as likely metres, a flat's number or an accountant's credit.
_ONLY_OF_MONEY = ("m", "mm", "MM", "b", "B", "cr", "Cr", "CR")
_SMALL = {"십": 1, "十": 1, "백": 2, "百": 2, "천": 3, "千": 3}
_LARGE = {"만": 4, "万": 4, "萬": 4, "억": 8, "億": 8, "亿": 8, "조": 12, "兆": 12}
_MARKS = "".join(_SMALL | _LARGE)
_DIGITS = r"\d(?:[\d.,]{0,20}\d)?"
_SIGN = r"(?P<sign>[-+]?)(?P<before>[^\d\s-]{0,3}) ?"
_WESTERN = re.compile(
    rf"{_SIGN}(?P<digits>{_DIGITS}) ?(?P<size>(?i:{'|'.join(sorted(_POWERS, key=len, reverse=True))}))"
    r"(?![^\W\d])\.? ?(?P<after>\D{0,3})"
).fullmatch
_EASTERN = re.compile(
    rf"{_SIGN}(?P<terms>(?:{_DIGITS} ?[{_MARKS}]{{1,2}} ?){{1,8}}(?:{_DIGITS})?) ?(?P<after>\D{{0,3}})"
).fullmatch
_TERMS = re.compile(rf"{_DIGITS}|[{_MARKS}]").findall
_IS_AMOUNT = re.compile(r"(?:\d+|\d{1,3}(?:,\d{3})+)(?:\.\d+)?|\D").fullmatch


def plain_amount(word: str, decimal: str = ".") -> str | None:
    """The same amount in digits and its currency, or None if the word is no such amount."""
    found = _WESTERN(word) or _EASTERN(word)
    if found is None:
        return None
    currency = found["before"] or found["after"]
    if any(mark and not is_currency(mark.casefold()) for mark in (found["before"], found["after"])):
        return None
    if "size" in found.re.groupindex:
        if found["size"] in _ONLY_OF_MONEY and not currency:
            return None
        digits = f"{found['digits']}e{_POWERS[found['size'].lower()]}"
    elif all(map(_IS_AMOUNT, terms := _TERMS(found["terms"]))):
        digits = f"{_sum_of(terms).normalize():f}".replace(".", decimal)
    else:
        return None
    return f"{found['sign']}{digits}{currency}"


def _sum_of(terms: list[str]) -> Decimal:
    """A small word multiplies the digits before it, and a large one all since the last large one."""
    total = group = digits = Decimal(0)
    for term in terms:
        if term in _SMALL:
            group, digits = group + digits.scaleb(_SMALL[term]), Decimal(0)
        elif term in _LARGE:
            total, group, digits = total + (group + digits).scaleb(_LARGE[term]), Decimal(0), Decimal(0)
        else:
            digits = Decimal(term.replace(",", ""))
    return total + group + digits
