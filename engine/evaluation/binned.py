"""Scores of more rows than memory holds. A histogram is a table of weighted scores, and is ranked as rows are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from engine.errors import Note
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.goals import Goal, choose_cut
from engine.evaluation.ranking import Ranking
from engine.evaluation.scores import DeLongSums, ModelScores, OneVsRest
from engine.evaluation.summaries import AnySummary, ScoredRows, Summary, fold_numbers
from engine.features.sampling import weighted_counts

T = TypeVar("T")
# This many rows around a goal's threshold are taken out of their bins, so that it is chosen row by row.
EXACT_ROWS = 10_000
# Quantiles of each side of a ranking. With many classes, each has fewer.
_BINS, _LEAST_BINS = 4096, 512


@dataclass(frozen=True, eq=False)
class Histogram:
    """The summary of class k's log-odds: rows by [fold, is of the class, bin], and their sum by the last two."""

    k: int
    edges: np.ndarray  # bin j holds the scores above edge j - 1, up to and with edge j

    def cells(self, rows: ScoredRows, log_odds: np.ndarray) -> np.ndarray:
        """Each row's flat index among the counts."""
        sides = 2 * fold_numbers(rows.bounds) + (rows.truth == self.k)
        return sides * len(self.edges) + np.searchsorted(self.edges, log_odds)

    def __call__(self, rows: ScoredRows) -> tuple[np.ndarray, np.ndarray]:
        bins, cells = len(self.edges), self.cells(rows, log_odds := rows.log_odds(self.k))
        sums = np.bincount(cells % (2 * bins), rows.weighted(log_odds), 2 * bins).reshape(2, bins)
        return rows.count(cells, (len(rows.bounds) - 1, 2, bins)), sums


def histograms_from_sample(sample: ModelScores, focus: int) -> list[Histogram]:
    """One for each class, or of two for the one in focus, with edges that suit the sample's scores."""
    classes = [focus] if sample.binary else range(len(sample.evaluated.classes))
    return [Histogram(k, _quantile_edges(sample.ranking(k), max(_BINS // len(classes), _LEAST_BINS))) for k in classes]


def _quantile_edges(sample: Ranking, bins: int) -> np.ndarray:
    """Between quantiles of both classes, and ever closer toward their ends, where the other class may gather."""
    quantiles = []
    for side in (side for side in sample.sides if side.total):
        ends = np.geomspace(1, side.total, bins // 16)
        ranks = np.concatenate([np.linspace(1, side.total, bins), ends, side.total + 1 - ends])
        quantiles.append(side.at_rank(ranks.round() - 1))
    distinct = np.unique(np.concatenate(quantiles))
    distinct = distinct[np.isfinite(distinct)]
    return np.unique(np.concatenate([[-np.inf], distinct[:-1] / 2 + distinct[1:] / 2, [np.inf]]))


@dataclass(frozen=True)
class RowsInBins:
    """The summary that lists some bins' rows: each batch's distinct scores, with their cells and their counts."""

    histogram: Histogram
    bins: tuple[int, ...]

    def __call__(self, rows: ScoredRows) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        cells = self.histogram.cells(rows, log_odds := rows.log_odds(self.histogram.k))
        inside = np.isin(cells % len(self.histogram.edges), self.bins)
        distinct, index = np.unique(np.stack([cells[inside], log_odds[inside]]), axis=1, return_inverse=True)
        counts = weighted_counts(index.ravel(), None if rows.weights is None else rows.weights[inside])
        return [(distinct[0].astype(np.intp), distinct[1], counts)]


@dataclass(frozen=True, eq=False)
class _MeanByCell:
    """Gives each row the mean, over some histograms, of a value for its cell."""

    tables: list[tuple[Histogram, np.ndarray]] = field(default_factory=list)

    def __call__(self, rows: ScoredRows) -> np.ndarray:
        values = (table[histogram.cells(rows, rows.log_odds(histogram.k))] for histogram, table in self.tables)
        return np.asarray(sum(values)) / len(self.tables)


class BinnedScores(ModelScores):
    """`gather` gives any summary of all rows. Unless it was told of that summary beforehand, it passes over them."""

    def __init__(
        self,
        gather: Callable[[AnySummary], Any],
        unit_count: int,
        histograms: Sequence[Histogram],
        evaluated: EvaluatedRows,
        notes: tuple[Note, ...] = (),
    ) -> None:
        self._gather, self._unit_count = gather, unit_count
        self._histograms = {histogram.k: histogram for histogram in histograms}
        super().__init__(evaluated, notes, list(self._histograms) if len(histograms) == 1 else evaluated.ranked_classes)

    def total(self, summary: Summary[T]) -> T:
        return self._gather(summary)

    @property
    def unit_count(self) -> int:
        return self._unit_count

    def _bins(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The counts, and each bin's mean log-odds, at which all its rows are taken to tie."""
        (counts, sums), edges = self.total(self._histograms[k]), self._histograms[k].edges
        rows, lowest = counts.sum(axis=(0, 1)), np.append(-np.inf, np.nextafter(edges[:-1], np.inf))
        return counts, np.clip(sums.sum(axis=0) / np.where(rows > 0, rows, 1), lowest, edges)

    def one_vs_rest(self, k: int) -> OneVsRest:
        counts, means = self._bins(k)
        cells = np.flatnonzero(counts)
        return _of_cells(counts.shape, cells, means[cells % len(means)], counts.ravel()[cells])

    def _ranking_to_calibrate(self, k: int) -> Ranking:
        """Each class keeps its own mean in a bin, since a slope turns on the few rows far on the wrong side."""
        counts, sums = self.total(self._histograms[k])
        cells = np.nonzero(rows := counts.sum(axis=0))
        return Ranking.of(sums[cells] / rows[cells], cells[0] == 1, rows[cells])

    def _delong(self, pooled: bool) -> tuple[Sequence[np.ndarray], DeLongSums]:
        aucs, by_cell = [], _MeanByCell()
        for k, (within, terms) in zip(self._auc_classes, self._delong_by_class(pooled), strict=True):
            counts = self.total(self._histograms[k])[0]
            table = np.zeros(counts.size)
            table[np.flatnonzero(counts)] = terms
            aucs.append(within)
            by_cell.tables.append((self._histograms[k], table))
        return aucs, DeLongSums(by_cell)

    def threshold_summary(self, goal: Goal) -> RowsInBins:
        """That of the bins in which the goal's best threshold is likeliest to lie."""
        (counts, means), ranking = self._bins(goal.focus), self.ranking(goal.focus)
        if goal.kind in ("recall", "fpr", "count"):
            edge = np.searchsorted(means, choose_cut(ranking, goal), "right")
            best_case = -np.abs(np.arange(len(means)) + 0.5 - edge)
        else:  # at best, all of a bin's positives lie above its negatives
            tp, fp = ranking.flagged(means, inclusive=True)[0], ranking.flagged(means)[1]
            best_case = goal.objective(tp, fp, ranking.positives.total, ranking.negatives.total)
        rows, order = counts.sum(axis=(0, 1)), np.argsort(-best_case, kind="stable")
        order = order[rows[order] > 0]
        chosen = order[: max(np.searchsorted(rows[order].cumsum(), EXACT_ROWS), 3)]
        return RowsInBins(self._histograms[goal.focus], tuple(chosen.tolist()))

    def one_vs_rest_for(self, goal: Goal) -> OneVsRest:
        (counts, means), summary = self._bins(goal.focus), self.threshold_summary(goal)
        cells = np.flatnonzero(counts * np.isin(np.arange(len(means)), summary.bins, invert=True))
        pieces = [(cells, means[cells % len(means)], counts.ravel()[cells]), *self.total(summary)]
        cells, log_odds, weights = map(np.concatenate, zip(*pieces, strict=True))
        order = np.argsort(cells, kind="stable")
        return _of_cells(counts.shape, cells[order], log_odds[order], weights[order])

    def ranking_for(self, goal: Goal) -> Ranking:
        return self.one_vs_rest_for(goal).ranking()


def _of_cells(shape: tuple[int, ...], cells: np.ndarray, log_odds: np.ndarray, weights: np.ndarray) -> OneVsRest:
    folds, positive, _ = np.unravel_index(cells, shape)
    return OneVsRest(log_odds, positive == 1, weights, np.searchsorted(folds, np.arange(shape[0] + 1)))
