"""How well log-odds rank one class above the rest: everything that the ROC and precision-recall curves say."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class SortedScores:
    """One class's log-odds in ascending order. A score with a weight stands for that many rows."""

    values: np.ndarray
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, scores: np.ndarray, weights: np.ndarray | None, among: np.ndarray) -> "SortedScores":
        values = scores[among]
        if weights is None:
            values.sort()
            return cls(values)
        order = _argsort(values)[0]
        return cls(values[order], weights[among][order])

    def __getitem__(self, kept: np.ndarray) -> "SortedScores":
        return SortedScores(self.values[kept], None if self.weights is None else self.weights[kept])

    def negated(self) -> "SortedScores":
        return SortedScores(-self.values[::-1], None if self.weights is None else self.weights[::-1])

    @cached_property
    def _cumulative(self) -> np.ndarray:
        assert self.weights is not None
        return np.append(0, self.weights.cumsum())

    def count_before(self, index: Any) -> Any:
        """The rows that values[:index] stand for."""
        return index if self.weights is None else self._cumulative[index]

    @property
    def total(self) -> float:
        return len(self.values) if self.weights is None else self._cumulative[-1].item()

    def count_below(self, scores: Any, side: Literal["left", "right"] = "left") -> Any:
        """With side="right", also the rows that are level."""
        return self.count_before(np.searchsorted(self.values, scores, side))

    def at_rank(self, ranks: Any) -> Any:
        """The score that has this many rows before it."""
        index = ranks if self.weights is None else np.searchsorted(self._cumulative, ranks, "right") - 1
        return self.values.take(np.asarray(index, np.intp), mode="clip")

    def mean(self, values: np.ndarray) -> float:
        """Over the rows, of a value for each score."""
        return float((values.sum() if self.weights is None else values @ self.weights) / self.total)


class RankingMetrics(NamedTuple):
    auc: float = np.nan  # the chance that a positive row outranks a negative one; a tie counts half
    average_precision: float = np.nan  # the mean precision at each positive row's own score
    ks: float = np.nan  # Kolmogorov and Smirnov's: the widest gap between recall and the false positive rate


@dataclass(frozen=True, eq=False)
class Ranking:
    """The sorted log-odds of the rows that are positive, and of those that are not. Any threshold is then a search."""

    positives: SortedScores
    negatives: SortedScores

    @classmethod
    def of(cls, log_odds: np.ndarray, positive: np.ndarray, weights: np.ndarray | None = None) -> "Ranking":
        return cls(SortedScores.of(log_odds, weights, positive), SortedScores.of(log_odds, weights, ~positive))

    def mirrored(self) -> "Ranking":
        """With the classes exchanged."""
        return Ranking(self.negatives.negated(), self.positives.negated())

    @property
    def sides(self) -> tuple[SortedScores, SortedScores]:
        return self.positives, self.negatives

    @property
    def total(self) -> float:
        return self.positives.total + self.negatives.total

    @property
    def prevalence(self) -> float:
        return self.positives.total / self.total

    @property
    def defined(self) -> bool:
        return self.positives.total > 0 and self.negatives.total > 0

    def flagged(self, cut: float | np.ndarray, inclusive: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The true and the false positives among rows whose log-odds exceed the cut, or if `inclusive` reach it."""
        tp, fp = (side.total - side.count_below(cut, "left" if inclusive else "right") for side in self.sides)
        return tp, fp

    def confusion(self, cut: float) -> np.ndarray:
        """[[true negatives, false positives], [false negatives, true positives]]"""
        tp, fp = self.flagged(cut)
        return np.array([[self.negatives.total - fp, fp], [self.positives.total - tp, tp]])

    def metrics(self) -> RankingMetrics:
        """All that one search of the positives among the negatives yields."""
        if not self.defined:
            return RankingMetrics()
        positives, negatives = self.sides
        # For each positive, how many negatives lie below it, and how many below or level.
        index = np.searchsorted(negatives.values, positives.values)
        below = through = negatives.count_before(index)
        if (tied := negatives.values.take(index, mode="clip") == positives.values).any():
            through = below.copy()
            through[tied] = negatives.count_below(positives.values[tied], "right")
        auc = positives.mean(below + through) / (2 * negatives.total)
        passed = positives.count_before(np.arange(len(index) + 1))
        gaps = (
            below * positives.total - passed[:-1] * negatives.total,
            passed[1:] * negatives.total - through * positives.total,
        )
        ks = max(gap.max() for gap in gaps) / (positives.total * negatives.total)
        missed = passed[:-1]
        if (repeated := positives.values[1:] == positives.values[:-1]).any():
            missed[1:][repeated] = 0
            missed = np.maximum.accumulate(missed)
        tp = positives.total - missed
        return RankingMetrics(auc, positives.mean(tp / (tp + negatives.total - below)), float(ks))


def delong_terms(
    log_odds: np.ndarray, positive: np.ndarray, folds: Sequence[slice], weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each fold's AUC, and each row's term for the mean of those. The terms' squares add up to that mean's variance.

    Rows are set against the mean and not against their own fold's AUC, so that one positive to a fold still varies.
    """
    aucs, terms, sizes = np.full(len(folds), np.nan), np.zeros(len(log_odds)), np.zeros((len(folds), 2))
    defined = [f for f, fold in enumerate(folds) if 0 < np.count_nonzero(positive[fold]) < len(positive[fold])]
    for f in defined:
        fold = folds[f]
        fold_weights = None if weights is None else weights[fold]
        aucs[f], sizes[f] = _fill_placements(log_odds[fold], positive[fold], fold_weights, terms[fold])
    if defined:
        totals, mean = sizes.sum(axis=0), aucs[defined].mean()
        unbiased = np.sqrt(totals / np.maximum(totals - 1, 1)) / len(defined)
        for f in defined:
            terms[folds[f]] -= mean
            terms[folds[f]] *= (unbiased / sizes[f]).take(positive[folds[f]].view(np.uint8))
    return aucs, terms


def _fill_placements(
    log_odds: np.ndarray, positive: np.ndarray, weights: np.ndarray | None, placements: np.ndarray
) -> tuple[float, tuple[float, float]]:
    """A placement is the share of the other class that a row is rightly ranked against.

    Returns the AUC, and the numbers of negative and of positive rows.
    """
    order, may_tie = _argsort(log_odds)
    members = positive.take(order)
    ranks = np.flatnonzero(members), np.flatnonzero(~members)
    rows = [order.take(side) for side in ranks]
    sides = [SortedScores(log_odds.take(side), None if weights is None else weights.take(side)) for side in rows]
    outranked = [
        (other.count_below(side.values) + other.count_below(side.values, "right")) / (2 * other.total)
        if may_tie
        else other.count_before(rank - np.arange(len(rank))) / other.total
        for rank, side, other in zip(ranks, sides, sides[::-1], strict=True)
    ]
    placements[rows[0]], placements[rows[1]] = outranked[0], 1 - outranked[1]
    return sides[0].mean(outranked[0]), (sides[1].total, sides[0].total)


def _argsort(values: np.ndarray) -> tuple[np.ndarray, bool]:
    """Also whether any values may be equal.

    Sorting is several times quicker than argsort, so each row's index rides in the last bits of its value. That is
    exact unless two values agree in all the other bits.
    """
    if np.isfinite(values).all():
        mask = (1 << len(values).bit_length()) - 1
        keys = np.asarray(values, float).view(np.int64) & ~mask | np.arange(len(values))
        keys.view(float).sort()
        leading = (keys & ~mask).view(float)
        if (leading[1:] != leading[:-1]).all():
            return keys & mask, False
    return np.argsort(values), True
