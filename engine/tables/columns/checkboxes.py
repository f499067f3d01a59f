"""Tick boxes: a column of marks and blanks, and a column whose cells each list several answers."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.expressions.labels import label_key

LEVELS = pd.Index(["not ticked", "ticked"], dtype="str")
_TICKS = "1 x ✓ ✔ ☑ ☒ √ * + ○ ● y yes true on checked selected ticked ja oui sí si sim да 예 是 はい"
_UNTICKED = "0 n no false off unchecked notselected notticked ☐ nein non não нет 아니오 否 いいえ"
TICKS, UNTICKED = frozenset(_TICKS.split()), frozenset(_UNTICKED.split())
_LEAST_BLANK = 0.1  # a constant with fewer blanks than this is a constant with a few gaps
SEPARATORS = (";", "|", ",", "\n")
_MOST_ANSWERS = 40


def tick_box(ticked: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(ticked.astype(np.int8), LEVELS, validate=False).remove_unused_categories()


def is_tick_box(name: str, labels: Sequence[str], blank_share: float) -> bool:
    """Whether blanks mean "no" in a column that otherwise holds only these labels."""
    keys = set(map(label_key, labels))
    if not keys or not blank_share:
        return False
    if keys <= TICKS:
        # "Yes" beside 1 or "Ja" is one tick spelled in two ways, but + beside * is two grades.
        return len(keys) == 1 or not keys & set("*+○●")
    return len(keys) == 1 and (blank_share >= _LEAST_BLANK or label_key(name) in keys) and not keys & UNTICKED


def answers_in(cell: str, separator: str) -> list[str]:
    return [answer for part in cell.split(separator) if (answer := part.strip())]


def listed_answers(counts: dict[str, int], certain: bool) -> tuple[str, tuple[str, ...]] | None:
    """The separator and the answers, if these cells (each with its number of rows) are lists of a few answers.

    With `certain`, the user has said that they are.
    """
    rows = sum(counts.values())
    for separator in SEPARATORS:
        if not any(separator in cell for cell in counts):
            continue
        lists = {tuple(answers_in(cell, separator)) for cell in counts}
        given: Counter[str] = Counter()
        for cell, count in counts.items():
            given.update(dict.fromkeys(answers_in(cell, separator), count))
        # What one person typed under "Other" is no answer of its own.
        common = {answer: n for answer, n in given.most_common(_MOST_ANSWERS) if n > max(1, rows / 200)}
        if certain or (sum(common.values()) >= 0.9 * given.total() and _are_choices(lists, set(common), separator)):
            return separator, tuple(
                sorted(common or given, key=lambda answer: (len(answer) * answer.isdigit(), answer))
            )
    return None


def _are_choices(lists: set[tuple[str, ...]], answers: set[str], separator: str) -> bool:
    """Choices combine freely, where "Paris, France" and "Yes, often" have a fixed place for each part."""
    several = [listed for listed in lists if len(listed) > 1 and answers.issuperset(listed)]
    if len(several) < 2 or len(answers) < 3 or any(len(set(listed)) < len(listed) for listed in several):
        return False
    if separator == "," and any(re.search(r"\d", answer) for answer in answers):
        # Codes are listed in order, where amounts with a decimal comma or a thousands mark soon break it.
        if any(re.search(r"\d", answer) and not re.search(r"[^\W\d]{3}|^[1-9]\d?$", answer) for answer in answers):
            return False
        codes = [[int(answer) for answer in listed] for listed in several if "".join(listed).isdecimal()]
        if codes and max(map(len, codes)) == 2:
            halves = len({second for _, second in codes}) == 1  # 1,5 and 2,5
            if halves or any(first > second for first, second in codes):
                return False
    leading = {listed[0] for listed in lists if listed}
    following = {answer for listed in several for answer in listed[1:]}
    return len(leading & following) >= max(len(following) / 2, 2)
