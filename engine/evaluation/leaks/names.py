"""Columns whose names say that they came after the outcome, and whose values bear that out.

A loan's payments give its fate away only beside the amount lent, so no rule on one column's values can find them.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from engine.errors import Note, phrase
from engine.evaluation.leaks.columns import Suspect, TrainingColumns
from engine.features.question import name_words

_ALPHA = 1e-3


class _Kind(NamedTuple):
    words: str  # a regular expression for whole words of a name
    least_auc: float  # of the column alone. With 0.5, one column of the kind that goes with the class vouches for all
    reason: Note


_PAYMENT = "(pymnts?|payments?|pmts?|repayments?|paid|prncp|principal)"
_KINDS = (
    _Kind(
        rf"recover(y|ies|ed)|(charged?|writ(e|ten)) ?offs?|settlement|hardship|repaid|paid|collection fees?|last fico"
        rf"|(total|last|final|next|out|outstanding|remaining|rec|received) (\w+ )?{_PAYMENT}|total rec"
        rf"|{_PAYMENT} (received|made|to date|total)|\w*(회수|상각|상환액|상환금|납입액|回收|已还|回収)\w*",
        0.5,
        phrase("is named like a payment or a recovery, which comes after a loan is granted"),
    ),
    _Kind(
        r"(cause|date|time|place|day) of (death|default|exit|discharge)|discharge|length of stay|autopsy"
        r"|\w*(퇴원|사망일)\w*"
        r"|(death|default|churn|exit|leaving|termination|cancell?ation|closure|closing) (date|reason|cause)",
        0.6,
        phrase("is named like something that is recorded at the end"),
    ),
    _Kind(
        r"^(end|stop|time|event|status|outcome|duration)$|fu ?time|follow ?up|survival|censor(ed)?|(time|days) to",
        0.75,
        phrase("is named like the outcome or the time until it, and follows the class closely"),
    ),
)
_LIKE_TARGET = 0.85, phrase("is named like the target, and follows it closely")
_EARLIER = re.compile(r"\b(prior|previous|prev|past|history|hist|baseline|before|family|within|ever|lag)")
_EMPTY_WORDS = {"class", "label", "target", "status", "flag", "year", "years", "month", "months", "days", "type"}


def named_for_afterwards(columns: TrainingColumns) -> Iterator[Suspect]:
    names = {name: " ".join(name_words(name)).strip() for name in columns.names}
    names = {name: words for name, words in names.items() if not _EARLIER.search(words)}
    own = [word for word in name_words(columns.design.target) if len(word) > 3 and word not in _EMPTY_WORDS]
    for kind in (*_KINDS, *([_Kind("|".join(map(re.escape, own)), *_LIKE_TARGET)] if own else [])):
        pattern = re.compile(rf"\b({kind.words})\b")
        aucs = {name: _auc_alone(columns, name) for name, words in names.items() if pattern.search(words)}
        least_z = -ndtri(_ALPHA / 2 / max(len(aucs), 1) / (len(columns.classes) - 1))
        borne_out = [name for name, (auc, z) in aucs.items() if auc >= kind.least_auc and z > least_z]
        for name in aucs if borne_out and kind.least_auc == 0.5 else borne_out:
            yield Suspect(name, "name", kind.reason)


def _auc_alone(columns: TrainingColumns, name: str) -> tuple[float, float]:
    """The greatest AUC for one class against the rest, in either direction, and its distance from chance in errors.

    Levels are ranked by the class's share among the even rows, and measured on the odd ones.
    """
    best, codes = (0.5, 0.0), np.unique(columns.values(name), return_inverse=True)[1]
    for k in range(len(columns.classes)):
        scores, member = codes, columns.truth == k
        if not columns.is_amount(name) and (size := codes.max() + 1) > 2:
            shares = (np.bincount(codes[::2], member[::2], size) + member.mean()) / (
                np.bincount(codes[::2], minlength=size) + 1
            )
            scores, member = np.unique(shares[codes[1::2]], return_inverse=True)[1], member[1::2]
        ties = np.bincount(scores)
        ranks = (ties.cumsum() - ties / 2)[scores]
        if ranks.std() and 0 < member.sum() < len(member):
            gap = abs(ranks[member].mean() - ranks[~member].mean())
            best = max(best, (0.5 + gap / len(ranks), gap / ranks.std() * np.sqrt(member.var() * (len(ranks) - 1))))
    return best
