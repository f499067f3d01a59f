"""Held-out log-odds as counts between edges. They merge across batches, and give rankings and thresholds."""

from dataclasses import dataclass

import numpy as np

from engine.evaluation.confusion import ratio
from engine.evaluation.goals import Goal
from engine.evaluation.ranking import Ranking, RankingSummary

# The scores of this many rows around a goal's threshold become edges too, so that it is chosen row by row.
REFINED_ROWS = 10_000
_ROUNDING = 1e-9


def edges_between(scores: np.ndarray) -> np.ndarray:
    """Edges that keep these scores apart. Bin j holds the scores above edge j - 1, up to and with edge j."""
    distinct = np.unique(scores[np.isfinite(scores)])
    return np.unique(np.concatenate([[-np.inf], distinct[:-1] / 2 + distinct[1:] / 2, [np.inf]]))


def quantile_edges(sample: Ranking, bins: int) -> np.ndarray:
    """At quantiles of both classes, and ever closer toward their ends, where the other class may gather."""
    chosen = []
    for side in (sample.positives, sample.negatives):
        ends = np.geomspace(1, max(len(side), 1), bins // 16)
        ranks = np.concatenate([np.linspace(1, len(side), bins), ends, len(side) + 1 - ends]).round().astype(int)
        chosen.append(side[ranks - 1] if len(side) else side)
    return edges_between(np.concatenate(chosen))


@dataclass(frozen=True, eq=False)
class ScoreHistogram:
    edges: np.ndarray
    counts: np.ndarray  # (folds, 2, bins): the other rows, then those of the class

    def above(self) -> np.ndarray:
        """(2, bins) the rows of all folds that each edge flags."""
        pooled = self.counts.sum(axis=0)
        return pooled.sum(axis=1, keepdims=True) - pooled.cumsum(axis=1)

    @property
    def sizes(self) -> np.ndarray:
        """(folds, 2)"""
        return self.counts.sum(axis=2)

    def placements(self) -> np.ndarray:
        """For a row in each cell, the share of its fold's other class that it is rightly ranked against."""
        below = ratio(self.counts.cumsum(axis=2) - self.counts / 2, self.sizes[:, :, None])
        return np.stack([1 - below[:, 1], below[:, 0]], axis=1)

    def fold_aucs(self) -> np.ndarray:
        return ratio((self.placements()[:, 1] * self.counts[:, 1]).sum(axis=1), self.sizes[:, 1])

    def delong_terms(self) -> np.ndarray:
        """For a row in each cell, what ranking.delong_terms gives it."""
        aucs = self.fold_aucs()
        if not (defined := ~np.isnan(aucs)).any():
            return np.zeros(self.counts.shape)
        totals = self.sizes[defined].sum(axis=0)
        scale = ratio(np.sqrt(totals / np.maximum(totals - 1, 1)) / defined.sum(), self.sizes)
        return np.nan_to_num((self.placements() - aucs[defined].mean()) * scale[:, :, None])

    def summary(self) -> RankingSummary:
        """A bin's positives are taken to lie evenly among its negatives."""
        pooled, (alarms, caught) = ScoreHistogram(self.edges, self.counts.sum(axis=0, keepdims=True)), self.above()
        if not pooled.sizes.all():
            return RankingSummary()
        (others, members), (negatives, positives) = pooled.counts[0], pooled.sizes[0]
        hits = caught + (members + 1) / 2
        precision = members @ (hits / (hits + alarms + others / 2)) / positives
        ks = np.abs(caught / positives - alarms / negatives).max()
        return RankingSummary(float(pooled.fold_aucs()[0]), float(precision), float(ks))

    def best_edge(self, goal: Goal) -> int:
        """As goals.choose_cut: among equals, the one that flags the fewest."""
        (alarms, caught), (negatives, positives) = self.above(), self.sizes.sum(axis=0).tolist()
        if goal.kind == "count":
            return int((alarms + caught <= goal.settings.review_count).argmax())
        merit = goal.merit(caught, alarms, positives, negatives)
        if goal.kind == "recall":
            merit[caught < min(goal.needed(positives), caught[0])] = -np.inf
        elif goal.kind == "fpr":
            merit[alarms > goal.settings.max_fpr * negatives + _ROUNDING] = -np.inf
        return int(np.flatnonzero(merit >= merit.max() - 1e-12 * abs(merit.max()))[-1])

    def promising_bins(self, goal: Goal) -> np.ndarray:
        """Whether each bin is among those in which a better threshold might lie."""
        (alarms, caught), pooled = self.above(), self.counts.sum(axis=0)
        if goal.kind in ("recall", "fpr", "count"):
            promise = -np.abs(np.arange(len(self.edges)) - self.best_edge(goal) - 0.5)
        else:  # at best, all of a bin's positives lie above its negatives
            promise = goal.merit(caught + pooled[1], alarms, pooled[1].sum(), pooled[0].sum())
        order = np.argsort(-promise, kind="stable")
        rows = pooled.sum(axis=0)[order]
        return np.isin(np.arange(len(order)), order[: max(np.searchsorted(rows.cumsum(), REFINED_ROWS), 2)])


class BinnedRanking(Ranking):
    """As much of a Ranking as the checks of a goal read: the sizes of its sides, and what an edge flags."""

    def __init__(self, histogram: ScoreHistogram) -> None:
        super().__init__(*(np.broadcast_to(np.nan, size) for size in histogram.sizes.sum(axis=0)[::-1]))
        self.histogram = histogram

    def flagged(self, cut: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        alarms, caught = self.histogram.above()[:, np.searchsorted(self.histogram.edges, cut)]
        return caught, alarms
