"""How well log-odds rank one class above the rest: everything that the ROC and precision-recall curves say."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Areas(NamedTuple):
    auc: float
    average_precision: float  # the mean precision at each positive row's own score
    # DeLong's terms for the sorted positives and negatives. Their squares add up to the AUC's variance.
    of_positives: np.ndarray
    of_negatives: np.ndarray

    def deviations(self, order: np.ndarray | None = None) -> np.ndarray:
        """All the terms, put back in the rows' own order if the `order` that sorted them is given."""
        terms = np.concatenate([self.of_positives, self.of_negatives])
        if order is not None:
            terms[order] = terms.copy()
        return terms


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

    def auc(self) -> float:
        """The chance that a positive row outranks a negative one. A tie counts half."""
        if not self.defined:
            return np.nan
        below, through = self._negatives_below()
        return float(below.sum() + through.sum()) / (2 * len(self.positives) * len(self.negatives))

    def _negatives_below(self) -> tuple[np.ndarray, np.ndarray]:
        """For each positive, how many negatives lie below it, and how many below or level."""
        below = np.searchsorted(self.negatives, self.positives)
        tied = self.negatives.take(below, mode="clip") == self.positives
        if not tied.any():
            return below, below
        through = below.copy()
        through[tied] = np.searchsorted(self.negatives, self.positives[tied], side="right")
        return below, through

    def areas(self) -> Areas:
        """All that one search of the positives among the negatives yields, for a ranking that is defined."""
        positives, negatives = len(self.positives), len(self.negatives)
        below, through = self._negatives_below()
        twice = below + through
        auc = float(twice.sum()) / (2 * positives * negatives)
        passed = np.bincount(below, minlength=negatives + 1)
        passed += passed if through is below else np.bincount(through, minlength=negatives + 1)
        of_positives = (twice / (2 * negatives) - auc) / np.sqrt(positives * max(positives - 1, 1))
        of_negatives = (1 - auc - np.cumsum(passed[:-1]) / (2 * positives)) / np.sqrt(negatives * max(negatives - 1, 1))

        place = np.arange(positives)
        if (repeated := self.positives[1:] == self.positives[:-1]).any():
            place[1:][repeated] = 0
            place = np.maximum.accumulate(place)
        caught = positives - place
        return Areas(auc, float(np.mean(caught / (caught + negatives - below))), of_positives, of_negatives)


def by_class_and_odds(odds: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """The order of a Ranking's rows: the positives, then the negatives."""
    order = np.argsort(odds)
    members = positive[order]
    return np.concatenate([order[members], order[~members]])


def deviations_by_row(odds: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """DeLong's terms in the rows' own order, to pair with another model's."""
    order = by_class_and_odds(odds, positive)
    return Ranking(*np.split(odds[order], [positive.sum()])).areas().deviations(order)
