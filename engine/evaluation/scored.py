"""One model's held-out posteriors, and all that follows from them whatever the threshold."""

from collections.abc import Callable, Iterator
from operator import call
from typing import Any, TypeVar

import numpy as np
from scipy.special import expit, logit

from engine.errors import Note
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.intervals import Interval, auc_interval, by_group
from engine.evaluation.ranking import Areas, Ranking, by_class_and_odds, deviations_by_row
from engine.models.classifier import log_odds
from engine.threads import in_parallel

T = TypeVar("T")
_LOSSES = ("log_loss", "brier")
# Classes ranked at a time, which bounds the memory.
_AT_ONCE = 8


class HeldOutScores:
    """log_posterior has shape (K, rows), in the order of `evaluated`."""

    development: "HeldOutScores | Note | None" = None  # filled on first use; see analysis/development.py

    def __init__(self, log_posterior: np.ndarray, evaluated: EvaluatedRows, notes: tuple[Note, ...] = ()) -> None:
        self.log_posterior, self.evaluated, self.notes = log_posterior, evaluated, notes
        self.binary = len(log_posterior) == 2
        self._rankings: dict[int, Ranking] = {}
        self._precisions: dict[int, float] = {}
        # With two classes one ranking is the other's mirror, and has the same AUC.
        self._ranked = [1] if self.binary else list(range(len(log_posterior)))
        losses = in_parallel(lambda metric: float(self.row_losses(metric).mean()), _LOSSES, log_posterior.size)
        self.losses = dict(zip(_LOSSES, losses, strict=True))
        aucs, fold_aucs, terms = np.empty(len(self._ranked)), [], np.zeros(len(evaluated))
        for place, (auc, within, deviations) in enumerate(self._by_class(self._rank)):
            aucs[place] = auc
            fold_aucs.append(within)
            terms += deviations
        terms /= max(np.isfinite(aucs).sum(), 1)
        self.auc_variance = float(np.square(by_group(terms, evaluated.groups)).sum())
        self.class_auc = np.repeat(aucs, 2) if self.binary else aucs
        self.auc = float(_mean_of_defined(aucs))
        self.fold_auc = _mean_of_defined(np.array(fold_aucs))
        by_scheme = {"cv": float(_mean_of_defined(self.fold_auc)), "loo": np.nan}
        self.auc_within_folds = by_scheme.get(evaluated.scheme, self.auc)

    def _by_class(self, work: Callable[[int], T]) -> Iterator[T]:
        for first in range(0, len(self._ranked), _AT_ONCE):
            yield from in_parallel(work, self._ranked[first : first + _AT_ONCE], self.log_posterior.size)

    def _rank(self, k: int) -> tuple[float, list[float], np.ndarray | float]:
        """Class k's AUC, its AUC in each fold, and DeLong's terms."""
        evaluated = self.evaluated
        odds, members = self.odds(k), evaluated.truth == k
        # The terms' order matters only if they are to be added up across classes or by group.
        order = None if self.binary and evaluated.groups is None else by_class_and_odds(odds, members)

        def pooled() -> Areas | None:
            ranking = Ranking.of(odds, members) if order is None else Ranking(*np.split(odds[order], [members.sum()]))
            self._rankings[k] = ranking
            return ranking.areas() if ranking.defined else None

        def within() -> list[float]:
            return [Ranking.of(odds[fold], members[fold]).auc() for fold in evaluated.folds if evaluated.scheme == "cv"]

        jobs: list[Callable[[], Any]] = [pooled, within]
        areas, fold_aucs = in_parallel(call, jobs, self.log_posterior.size * self.binary)
        if areas is None:
            return np.nan, fold_aucs, 0.0
        self._precisions[k] = areas.average_precision
        return areas.auc, fold_aucs, areas.deviations(order)

    def odds(self, k: int) -> np.ndarray:
        """Each row's log-odds of class k against the rest."""
        return log_odds(self.log_posterior, k)

    def ranking(self, k: int) -> Ranking:
        if k not in self._rankings:
            mirror = self._rankings[1]
            self._rankings[k] = Ranking(-mirror.negatives[::-1], -mirror.positives[::-1])
        return self._rankings[k]

    def average_precision(self, k: int) -> float:
        if k not in self._precisions:
            self._precisions[k] = self.ranking(k).areas().average_precision if self.ranking(k).defined else np.nan
        return self._precisions[k]

    def predicted(self, positive: int, threshold: float) -> np.ndarray:
        """The one decision rule: positive above the threshold with two classes, else the largest posterior."""
        if not self.binary:
            return self.log_posterior.argmax(axis=0)
        return np.where(self.odds(positive) > logit(threshold), positive, 1 - positive)

    def row_losses(self, metric: str) -> np.ndarray:
        """Each row's log loss, or its Brier score: (p - y)^2 with two classes, and the sum of those over more."""
        truth = self.evaluated.truth
        if self.binary:
            own = np.where(truth == 1, self.log_posterior[1], self.log_posterior[0])
            return -own if metric == "log_loss" else np.square(1 - np.exp(own))
        own = self.log_posterior[truth, np.arange(len(truth))]
        if metric == "log_loss":
            return -own
        return np.maximum(sum(np.exp(2 * line) for line in self.log_posterior) - 2 * np.exp(own) + 1, 0)

    def auc_deviations(self) -> np.ndarray:
        """Each row's DeLong term for the AUC, averaged over classes as the AUC is."""

        def of_class(k: int) -> np.ndarray | float:
            return deviations_by_row(self.odds(k), self.evaluated.truth == k) if self._rankings[k].defined else 0.0

        defined = sum(self._rankings[k].defined for k in self._ranked)
        return np.zeros(len(self.evaluated)) + sum(self._by_class(of_class)) / max(defined, 1)

    def auc_interval(self, auc: float) -> Interval | None:
        """For the pooled AUC or the one within folds, which takes the same width on the logit scale."""
        sizes = [len(side) for each in list(self._rankings.values()) for side in (each.positives, each.negatives)]
        groups = self.evaluated.groups
        count = None if groups is None else int(groups.max()) + 1
        pooled = auc_interval(self.auc, self.auc_variance, min(filter(None, sizes)), count)
        if pooled is None or np.isnan(auc):
            return None
        if not (0 < auc < 1 and 0 < self.auc < 1):
            return min(pooled[0], auc), max(pooled[1], auc)
        low, high = expit(logit(pooled) + logit(auc) - logit(self.auc))
        return float(low), float(high)


class Baseline(HeldOutScores):
    """Gives every row the training shares as its probabilities, and predicts the commonest training class."""

    def __init__(self, shares: np.ndarray, evaluated: EvaluatedRows) -> None:
        self.shares, self.evaluated, self.notes = shares, evaluated, ()
        self.binary, self.commonest = len(shares) == 2, int(shares.argmax())
        self.counts = np.bincount(evaluated.truth, minlength=len(shares))
        with np.errstate(divide="ignore"):
            logs = np.log(shares)
        self.log_posterior = np.broadcast_to(logs[:, None], (len(shares), len(evaluated)))
        brier, occurs = ((shares**2).sum() - 2 * shares + 1) / (1 + self.binary), self.counts > 0
        by_class = zip(_LOSSES, (-logs, brier), strict=True)
        self.losses = {key: float(self.counts[occurs] @ losses[occurs] / len(evaluated)) for key, losses in by_class}
        self.auc = 0.5 if occurs.sum() > 1 else np.nan
        self.auc_within_folds = np.nan if evaluated.scheme == "loo" else self.auc

    def average_precision(self, k: int) -> float:
        return np.nan if np.isnan(self.auc) else self.counts[k] / len(self.evaluated)


def _mean_of_defined(values: np.ndarray) -> np.ndarray:
    defined = ~np.isnan(values)
    return np.where(defined, values, 0).sum(axis=0) / np.where(defined.any(axis=0), defined.sum(axis=0), np.nan)
