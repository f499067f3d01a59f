"""One model's held-out posteriors, and all that follows from them whatever the threshold."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from operator import call
from typing import Any, TypeVar

import numpy as np
from scipy.special import logit

from engine.errors import Note
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.intervals import Interval, auc_interval, by_group, typical_auc_variance
from engine.evaluation.ranking import Ranking, RankingSummary, delong_terms
from engine.evaluation.recalibration import (
    CalibrationFigures,
    GroupedScores,
    ValueAndInterval,
    WeightedScores,
    calibration_figures,
)
from engine.evaluation.splits import SeparateTable
from engine.features.matrix import blocks
from engine.models.classifier import likeliest, log_odds
from engine.tables.table import Table
from engine.threads import in_parallel

T = TypeVar("T")
# Classes ranked at a time, which bounds the memory.
_AT_ONCE = 8
# The squared distance from chance, in standard errors, at which cross-validation adds half again to an AUC's variance.
_HALF_SHARED = 25
# A class this small often lacks its hard cases, and DeLong's variance is then too low.
_FEW_ROWS = 50


class HeldOutScores:
    """log_posterior has shape (K, rows), in the order of `evaluated`."""

    development: "HeldOutScores | Note | None" = None  # filled on first use; see `development_scores`

    def __init__(self, log_posterior: np.ndarray, evaluated: EvaluatedRows, notes: tuple[Note, ...] = ()) -> None:
        self.log_posterior, self.evaluated, self.notes = log_posterior, evaluated, notes
        self.binary = len(log_posterior) == 2
        self._rankings: dict[int, Ranking] = {}
        self._summaries: dict[int, RankingSummary] = {}
        self._calibrations: dict[int, CalibrationFigures] = {}
        sums = in_parallel(self._summed_losses, list(blocks(len(evaluated), 2)), log_posterior.size)
        self.losses = dict(zip(("log_loss", "brier"), (np.sum(sums, axis=0) / len(evaluated)).tolist(), strict=True))
        ranked = self._by_class(self._rank)
        within, terms = next(ranked)
        fold_aucs = [within]
        for within, more in ranked:
            fold_aucs.append(within)
            terms += more
        # Each row's DeLong term for the AUC within folds. Without cross-validation all rows are one fold.
        self.auc_terms = terms if self.binary else terms / len(fold_aucs)
        self.auc = float(_mean_of_defined(np.array([self.summary(k).auc for k in evaluated.ranked_classes])))
        self.fold_auc = _mean_of_defined(np.array(fold_aucs))
        self.auc_within_folds = np.nan if evaluated.split.auc_bias else float(_mean_of_defined(self.fold_auc))

    def _by_class(self, work: Callable[[int], T]) -> Iterator[T]:
        classes = self.evaluated.ranked_classes
        for first in range(0, len(classes), _AT_ONCE):
            yield from in_parallel(work, classes[first : first + _AT_ONCE], self.log_posterior.size)

    def _rank(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Class k's AUC in each fold and its DeLong terms. The pooled ranking is kept on the way."""
        odds, members = self.odds(k), self.evaluated.truth == k

        def pool() -> None:
            self._rankings[k] = Ranking.of(odds, members)
            self.summary(k)

        jobs: list[Callable[[], Any]] = [pool, lambda: delong_terms(odds, members, self.evaluated.folds)]
        return in_parallel(call, jobs, self.log_posterior.size)[1]

    def odds(self, k: int) -> np.ndarray:
        """Each row's log-odds of class k against the rest."""
        return log_odds(self.log_posterior, k)

    def ranking(self, k: int) -> Ranking:
        if k not in self._rankings and self.binary:
            mirror = self._rankings[1]
            self._rankings[k] = Ranking(-mirror.negatives[::-1], -mirror.positives[::-1])
        elif k not in self._rankings:
            self._rankings[k] = Ranking.of(self.odds(k), self.evaluated.truth == k)
        return self._rankings[k]

    def summary(self, k: int) -> RankingSummary:
        if k not in self._summaries:
            self._summaries[k] = self.ranking(k).summary()
        return self._summaries[k]

    @property
    def class_auc(self) -> list[float]:
        """Each class's pooled AUC against the rest."""
        return [self.auc] * 2 if self.binary else [self.summary(k).auc for k in range(len(self.log_posterior))]

    def calibration(self, k: int) -> CalibrationFigures:
        if k not in self._calibrations:
            groups = self.evaluated.groups
            grouped = None if groups is None else GroupedScores(self.odds(k), self.evaluated.truth == k, groups)
            overlap = self._overlap(self.auc, self._variance(self.auc_terms))
            self._calibrations[k] = calibration_figures(WeightedScores.of(self.ranking(k)), grouped, overlap)
        return self._calibrations[k]

    def predicted(self, positive: int, threshold: float) -> np.ndarray:
        """The one decision rule: positive above the threshold with two classes, else the largest posterior."""
        if not self.binary:
            return likeliest(self.log_posterior)
        return np.where(self.odds(positive) > logit(threshold), positive, 1 - positive)

    def row_losses(self, metric: str) -> np.ndarray:
        """Each row's log loss, or its Brier score: (p - y)^2 with two classes, and the sum of those over more."""
        return losses_by_row(self.log_posterior, self.evaluated.truth)[metric == "brier"]

    def _summed_losses(self, rows: slice) -> list[float]:
        return [losses.sum() for losses in losses_by_row(self.log_posterior[:, rows], self.evaluated.truth[rows])]

    @cached_property
    def auc_within_folds_interval(self) -> Interval | None:
        return self._interval(self.auc_within_folds, self.auc_terms)

    @cached_property
    def auc_interval(self) -> Interval | None:
        """Pooling biases the AUC down, so the upper end is at least that of the AUC within folds."""
        if np.isnan(self.auc):
            return None
        if np.isnan(self.fold_auc).any():
            truth, classes = self.evaluated.truth, self.evaluated.ranked_classes
            terms = sum(self._by_class(lambda k: delong_terms(self.odds(k), truth == k, [slice(None)])[1]))
            return self._interval(self.auc, np.asarray(terms) / len(classes))
        pooled, within = self._interval(self.auc, self.auc_terms), self.auc_within_folds_interval
        return (pooled[0], max(pooled[1], within[1])) if pooled and within else pooled

    def _interval(self, auc: float, terms: np.ndarray) -> Interval | None:
        if np.isnan(auc):
            return None
        variance, counts = self._variance(terms), self.evaluated.fold_counts.sum(axis=0)
        if self.binary and counts.min() < _FEW_ROWS:
            variance = max(variance, typical_auc_variance(auc, *counts))
        variance *= self._overlap(auc, variance)
        return auc_interval(auc, variance, self.evaluated.rarest_units)

    def _variance(self, terms: np.ndarray) -> float:
        clustered = by_group(terms, self.evaluated.groups)
        return float(max(terms @ terms, clustered @ clustered))

    def _overlap(self, auc: float, variance: float) -> float:
        """Under cross-validation each row also trains the other fits. That doubles a variance in noise, and fades."""
        if not self.evaluated.split.cross_validated or not variance > 0:
            return 1.0
        return 1 + _HALF_SHARED / (_HALF_SHARED + max(auc - 0.5, 0) ** 2 / variance)


class Baseline(HeldOutScores):
    """Gives every row the training shares as its probabilities, and predicts the commonest training class."""

    def __init__(self, shares: np.ndarray, evaluated: EvaluatedRows) -> None:
        self.shares, self.evaluated, self.notes = shares, evaluated, ()
        self.binary, self.commonest = len(shares) == 2, int(shares.argmax())
        self.counts = evaluated.fold_counts.sum(axis=0)
        with np.errstate(divide="ignore"):
            logs = np.log(shares)
        self.log_posterior = np.broadcast_to(logs[:, None], (len(shares), len(evaluated)))
        brier, occurs = ((shares**2).sum() - 2 * shares + 1) / (1 + self.binary), self.counts > 0
        by_class = (("log_loss", -logs), ("brier", brier))
        self.losses = {key: float(self.counts[occurs] @ losses[occurs] / len(evaluated)) for key, losses in by_class}
        self.auc = 0.5 if occurs.sum() > 1 else np.nan
        self.auc_within_folds = np.nan if evaluated.split.auc_bias else self.auc

    def ranking(self, k: int) -> Ranking:
        odds = logit(self.shares[k])
        return Ranking(np.full(self.counts[k], odds), np.full(len(self.evaluated) - self.counts[k], odds))

    def summary(self, k: int) -> RankingSummary:
        share = self.counts[k] / len(self.evaluated)
        return RankingSummary(0.5, share, 0.0) if 0 < share < 1 else RankingSummary()

    def calibration(self, k: int) -> CalibrationFigures:
        share, expected = self.counts[k] / len(self.evaluated), self.shares[k]
        if not 0 < expected < 1:
            return CalibrationFigures()
        intercept = ValueAndInterval(logit(share) - logit(expected))
        return CalibrationFigures(intercept=intercept, observed_expected=ValueAndInterval(share / expected))


def labelled_scores(
    table: Table,
    positions: np.ndarray,
    truth: np.ndarray,
    log_posterior: np.ndarray,
    classes: Sequence[str],
    measured_on: str,
) -> HeldOutScores:
    """One fit's scores for any rows whose classes are known, such as a saved model's for a later file."""
    bounds, split = np.array([0, len(truth)]), SeparateTable(np.ones(len(truth), np.int8), measured_on)
    return HeldOutScores(log_posterior, EvaluatedRows(table, positions, truth, bounds, None, tuple(classes), split))


def losses_by_row(log_posterior: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(log_posterior) == 2:
        of_truth = np.where(truth == 1, log_posterior[1], log_posterior[0])
        return -of_truth, np.square(1 - np.exp(of_truth))
    of_truth = log_posterior[truth, np.arange(len(truth))]
    return -of_truth, np.maximum(sum(np.exp(2 * line) for line in log_posterior) - 2 * np.exp(of_truth) + 1, 0)


def _mean_of_defined(values: np.ndarray) -> np.ndarray:
    defined = ~np.isnan(values)
    return np.where(defined, values, 0).sum(axis=0) / np.where(defined.any(axis=0), defined.sum(axis=0), np.nan)
