"""How well log-odds rank one class above the rest: everything that the ROC and precision-recall curves say."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Ranking:
    """The sorted log-odds of the rows that are positive, and of those that are not. Any threshold is then a search."""

    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, odds: np.ndarray, positive: np.ndarray) -> "Ranking":
        return cls(np.sort(odds[positive]), np.sort(odds[~positive]))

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

    def placements(self) -> tuple[np.ndarray, np.ndarray]:
        """The share of negatives below each positive, and of positives above each negative. A tie counts half."""
        below, through = self._negatives_below()
        size = len(self.negatives)
        not_above = np.cumsum(np.bincount(below, minlength=size + 1) + np.bincount(through, minlength=size + 1))[:size]
        return (below + through) / (2 * size), 1 - not_above / (2 * len(self.positives))

    def _negatives_below(self) -> tuple[np.ndarray, np.ndarray]:
        below = np.searchsorted(self.negatives, self.positives)
        tied = self.negatives[np.minimum(below, len(self.negatives) - 1)] == self.positives
        through = below.copy()
        through[tied] = np.searchsorted(self.negatives, self.positives[tied], side="right")
        return below, through

    def auc(self) -> float:
        """The chance that a positive row outranks a negative one."""
        if not self.defined:
            return np.nan
        below, through = self._negatives_below()
        return float(below.sum() + through.sum()) / (2 * len(self.positives) * len(self.negatives))

    def average_precision(self) -> float:
        """The mean precision at each positive row's own score."""
        if not self.defined:
            return np.nan
        size = len(self.positives)
        new = np.concatenate([[True], self.positives[1:] != self.positives[:-1]])
        caught = size - np.maximum.accumulate(np.arange(size) * new)
        alarms = len(self.negatives) - np.searchsorted(self.negatives, self.positives)
        return float(np.mean(caught / (caught + alarms)))

    def deviations(self) -> tuple[np.ndarray, np.ndarray]:
        """DeLong's terms for the sorted positives and negatives. Their squares add up to the AUC's variance."""
        positives, negatives = (
            (share - share.mean()) / np.sqrt(len(share) * max(len(share) - 1, 1)) for share in self.placements()
        )
        return positives, negatives


def deviations_by_row(odds: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Ranking.deviations in the rows' own order, to pair with another model's or to add up by group."""
    order = np.argsort(odds)
    members = positive[order]
    first, second = order[members], order[~members]
    deviations = np.empty(len(odds))
    deviations[first], deviations[second] = Ranking(odds[first], odds[second]).deviations()
    return deviations
