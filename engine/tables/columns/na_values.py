"""The marks that mean "missing", and when such a word is a value after all."""

from collections.abc import Collection, Mapping

# No real class is called one of these. All are in lower case.
_ALWAYS = frozenset(
    [
        *["", "?", "??", "???", ".", "..", "...", "…", "<na>", "<null>", "(null)", "[null]", "\\n", "nat", "-nan"],
        *["#n/a", "#n/a n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"],
        *["#error!", "#getting_data", "#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#¡valor!", "#¡div/0!"],
        *["#n/d", "#n/b", "#н/д", "#дел/0!", "#знач!", "err:502", "err:504", "1.#ind", "-1.#ind", "1.#qnan"],
        *["(blank)", "(empty)", "(missing)", "nan", "n.a.", "n.a", "n.d.", "k.a.", "н/д"],
    ]
)
_DASHES = frozenset(["-", "--", "---", "–", "—", "−"])
ABSENCE = frozenset(["none", "nil", "없음", "なし", "无", "無"])  # as often "no symptoms" as "not recorded"
_USUALLY = frozenset(["na", "n/a", "null", "missing", "결측"])
AMBIGUOUS_NA_VALUES = _DASHES | ABSENCE | _USUALLY
DEFAULT_NA_VALUES = _ALWAYS | AMBIGUOUS_NA_VALUES

# Two answers that leave no room for a third.
_PAIRS = [
    *["yes no", "y n", "true false", "t f", "male female", "m f", "0 1", "pass fail", "positive negative"],
    *["ja nein", "oui non", "예 아니오", "남 여", "是 否", "男 女"],
]
_REGIONS = frozenset(["eu", "emea", "apac", "latam", "europe", "asia", "sa", "oce", "anz"])
_COMMON_SHARE = 0.15
_RARE_SHARE = 0.05


def is_level(mark: str, rows: int, others: Mapping[str, int], among_numbers: Collection[str]) -> bool:
    """Whether a doubtful mark, found in `rows` rows of a column of labels, is one of the labels.

    `others` counts the column's certain labels, and `among_numbers` holds the marks found in the
    table's number columns, where they can only mean "missing".
    """
    if not others:
        return False
    folded = {label.casefold() for label in others}
    share = rows / (rows + sum(others.values()))
    if mark in _DASHES:
        return any(set(label) <= {"+", "±"} for label in others) or (len(folded) == 1 and share >= _COMMON_SHARE)
    complete = any(folded == set(pair.split()) for pair in _PAIRS)
    if mark in ABSENCE:
        return share >= _COMMON_SHARE or not (complete or mark in among_numbers)
    if complete:
        return False
    if mark == "na":
        # North America among regions, Namibia among countries, or one code among others of its shape.
        codes = all(label.isupper() and label.isalpha() and len(label) == 2 for label in others)
        if folded & _REGIONS or (codes and mark not in among_numbers and (share >= _RARE_SHARE or len(others) > 20)):
            return True
    return share >= _COMMON_SHARE and (len(folded) == 1 or mark not in among_numbers)
