"""How well log-odds rank one class above the rest: everything that the ROC and precision-recall curves say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class RankingSummary(NamedTuple):
    auc: float = np.nan  # the chance that a positive row outranks a negative one; a tie counts half
    average_precision: float = np.nan  # the mean precision at each positive row's own score
    ks: float = np.nan  # Kolmogorov and Smirnov's: the widest gap between recall and the false positive rate


@dataclass(frozen=True, eq=False)
class Ranking:
    """The sorted log-odds of the rows that are positive, and of those that are not. Any threshold is then a search."""

    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, odds: np.ndarray, positive: np.ndarray) -> "Ranking":
        positives, negatives = odds[positive], odds[~positive]
        positives.sort()
        negatives.sort()
        return cls(positives, negatives)

    @property
    def defined(self) -> bool:
        return len(self.positives) > 0 and len(self.negatives) > 0

    def flagged(self, cut: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true and the false positives among rows whose log-odds exceed the cut."""
        return (
            len(self.positives) - np.searchsorted(self.positives, cut, side="right"),
            len(self.negatives) - np.searchsorted(self.negatives, cut, side="right"),
        )

    def confusion(self, cut: float) -> np.ndarray:
        """[[true negatives, false positives], [false negatives, true positives]]"""
        caught, alarms = self.flagged(cut)
        return np.array([[len(self.negatives) - alarms, alarms], [len(self.positives) - caught, caught]])

    def summary(self) -> RankingSummary:
        """All that one search of the positives among the negatives yields."""
        if not self.defined:
            return RankingSummary()
        positives, negatives = len(self.positives), len(self.negatives)
        # For each positive, how many negatives lie below it, and how many below or level.
        below = through = np.searchsorted(self.negatives, self.positives)
        if (tied := self.negatives.take(below, mode="clip") == self.positives).any():
            through = below.copy()
            through[tied] = np.searchsorted(self.negatives, self.positives[tied], side="right")
        auc = float(below.sum() + through.sum()) / (2 * positives * negatives)
        place = np.arange(positives)
        gaps = below * positives - place * negatives
        ks = max(gaps.max(), negatives - (gaps if through is below else gaps + (through - below) * positives).min())
        if (repeated := self.positives[1:] == self.positives[:-1]).any():
            place[1:][repeated] = 0
            place = np.maximum.accumulate(place)
        caught = positives - place
        precision = float(np.mean(caught / (caught + negatives - below)))
        return RankingSummary(auc, precision, float(ks / (positives * negatives)))


def delong_terms(odds: np.ndarray, positive: np.ndarray, folds: Sequence[slice]) -> tuple[np.ndarray, np.ndarray]:
    """Each fold's AUC, and each row's term for the mean of those. The terms' squares add up to that mean's variance.

    Rows are set against the mean and not against their own fold's AUC, so that one positive to a fold still varies.
    """
    aucs, terms = np.full(len(folds), np.nan), np.zeros(len(odds))
    sizes = np.array([np.count_nonzero(positive[fold]) for fold in folds])
    sizes = np.column_stack([[len(odds[fold]) for fold in folds] - sizes, sizes])
    defined = np.flatnonzero(sizes.all(axis=1)).tolist()
    for f in defined:
        aucs[f] = _place(odds[folds[f]], positive[folds[f]], terms[folds[f]])
    if defined:
        totals, mean = sizes[defined].sum(axis=0), aucs[defined].mean()
        unbiased = np.sqrt(totals / np.maximum(totals - 1, 1)) / len(defined)
        for f in defined:
            terms[folds[f]] -= mean
            terms[folds[f]] *= (unbiased / sizes[f]).take(positive[folds[f]].view(np.uint8))
    return aucs, terms


def _place(odds: np.ndarray, positive: np.ndarray, placements: np.ndarray) -> float:
    """Fill in the share of the other class that each row is rightly ranked against, and return the AUC."""
    order, may_tie = _order(odds)
    members = positive.take(order)
    positives, negatives = np.flatnonzero(members), np.flatnonzero(~members)
    if may_tie:
        sides = odds[order[positives]], odds[order[negatives]]
        below, passed = (
            (np.searchsorted(other, side) + np.searchsorted(other, side, side="right")) / 2
            for side, other in (sides, sides[::-1])
        )
    else:
        below, passed = positives - np.arange(len(positives)), negatives - np.arange(len(negatives))
    placements[order.take(positives)] = below / len(negatives)
    placements[order.take(negatives)] = 1 - passed / len(positives)
    return float(below.sum()) / (len(positives) * len(negatives))


def _order(odds: np.ndarray) -> tuple[np.ndarray, bool]:
    """argsort, and whether any values may be equal.

    Sorting is several times quicker than argsort, so each row's place rides in the last bits of its value. That is
    exact unless two values agree in all the other bits.
    """
    if np.isfinite(odds).all():
        mask = (1 << len(odds).bit_length()) - 1
        keys = np.asarray(odds, float).view(np.int64) & ~mask | np.arange(len(odds))
        keys.view(float).sort()
        values = (keys & ~mask).view(float)
        if (values[1:] != values[:-1]).all():
            return keys & mask, False
    return np.argsort(odds), True
