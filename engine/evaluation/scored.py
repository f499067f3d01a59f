"""One model's held-out posteriors, and all that follows from them whatever the threshold."""

import numpy as np
from scipy.special import logit

from engine.errors import Note
from engine.evaluation.folds import Evaluated
from engine.evaluation.intervals import Interval, auc_interval, by_group
from engine.evaluation.ranking import Ranking, deviations_by_row
from engine.models.rule import log_odds


class Scored:
    """log_posterior has shape (K, rows), in the order of `evaluated`."""

    def __init__(self, log_posterior: np.ndarray, evaluated: Evaluated, notes: tuple[Note, ...] = ()) -> None:
        self.log_posterior, self.evaluated, self.notes = log_posterior, evaluated, notes
        self.binary = len(log_posterior) == 2
        self._rankings: dict[int, Ranking] = {}
        self._precisions: dict[int, float] = {}
        self.losses = {key: float(self.row_losses(key).mean()) for key in ("log_loss", "brier")}

        # With two classes one ranking is the other's mirror, and has the same AUC.
        ranked = [1] if self.binary else range(len(log_posterior))
        folds = evaluated.folds if evaluated.scheme == "cv" else []
        aucs, fold_aucs, deviations = [], [], []
        for k in ranked:
            odds, members = self.odds(k), evaluated.truth == k
            self._rankings[k] = ranking = Ranking.of(odds, members)
            aucs.append(ranking.auc())
            fold_aucs.append([Ranking.of(odds[fold], members[fold]).auc() for fold in folds])
        self.class_auc = np.repeat(aucs, 2) if self.binary else np.array(aucs)
        self.auc = float(_mean_of_defined(np.array(aucs)))
        self.fold_auc = _mean_of_defined(np.array(fold_aucs))
        self.auc_within_folds = {"cv": float(_mean_of_defined(self.fold_auc)), "loo": np.nan}.get(
            evaluated.scheme, self.auc
        )
        if self.binary and evaluated.groups is None:
            deviations = list(ranking.deviations()) if ranking.defined else []
        else:
            deviations = [by_group(self.auc_deviations(), evaluated.groups)]
        self.auc_variance = float(sum(np.square(part).sum() for part in deviations))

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
            self._precisions[k] = self.ranking(k).average_precision()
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
        ranked = [k for k in ([1] if self.binary else self._rankings) if self._rankings[k].defined]
        terms = (deviations_by_row(self.odds(k), self.evaluated.truth == k) for k in ranked)
        return sum(terms, np.zeros(len(self.evaluated))) / max(len(ranked), 1)

    def auc_interval(self, auc: float) -> Interval | None:
        sizes = [len(side) for each in list(self._rankings.values()) for side in (each.positives, each.negatives)]
        groups = self.evaluated.groups
        count = None if groups is None else int(groups.max()) + 1
        return auc_interval(auc, self.auc_variance, min(filter(None, sizes)), count)


def _mean_of_defined(values: np.ndarray) -> np.ndarray:
    defined = ~np.isnan(values)
    return np.where(defined, values, 0).sum(axis=0) / np.where(defined.any(axis=0), defined.sum(axis=0), np.nan)
