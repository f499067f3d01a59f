"""Choose how far to shrink the covariances of LDA and QDA, by Friedman's regularised discriminant analysis.

A class's covariance is (1 - diagonal) ((1 - pooling) S_k + pooling S) + diagonal D, where S is the pooled covariance
and D its diagonal. LDA has pooling 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from engine.features.matrix import Layout
from engine.features.steps import Step
from engine.models.algebra import NO_VARIANCE
from engine.models.classifier import log_softmax
from engine.models.covariance import FLAT_VARIANCE
from engine.models.options import Options
from engine.models.tuning.calibration import Calibration, calibrate
from engine.models.tuning.inner import InnerFolds, Standardiser, descend, in_row_span
from engine.threads import checkpoint

DIAGONALS = (0.001, 0.01, 0.04, 0.12, 0.3, 0.55, 0.8, 0.95, 1.0)
POOLINGS = (0.01, 0.1, 0.3, 0.55, 0.8, 0.95, 1.0)


class Shrinkage(NamedTuple):
    pooling: float
    diagonal: float


@dataclass(frozen=True, eq=False)
class _InnerFit:
    """One inner fold, in coordinates in which D is the identity."""

    counts: np.ndarray
    means: np.ndarray  # (classes, lines)
    scatters: np.ndarray  # (classes, lines, lines)
    tested: np.ndarray  # (lines, rows)
    ddof: int

    @cached_property
    def pooled(self) -> np.ndarray:
        return self.scatters.sum(axis=0) / max(self.counts.sum() - self.ddof * np.count_nonzero(self.counts), 1)

    def scores(self, shrinkage: Shrinkage) -> np.ndarray:
        pooling, diagonal = shrinkage
        shared = (1 - diagonal) * pooling * self.pooled
        shared.flat[:: len(shared) + 1] += diagonal
        if pooling == 1:
            weights = lapack.dpotrs(_factor(shared), self.means.T, lower=1)[0].T
            scores = weights @ self.tested - (weights * self.means).sum(axis=1, keepdims=True) / 2
        else:
            scores = np.empty((len(self.counts), self.tested.shape[1]))
            for k, share in enumerate((1 - diagonal) * (1 - pooling) / np.maximum(self.counts - self.ddof, 1)):
                factor = _factor(shared + share * self.scatters[k])
                gaps, inverse = (self.tested - self.means[k, :, None]).T, lapack.dtrtri(factor, lower=1)[0]
                gaps = blas.dtrmm(1, inverse, gaps, side=1, lower=1, trans_a=1, overwrite_b=1)
                scores[k] = -np.einsum("ij,ij->i", gaps, gaps) / 2 - np.log(factor.diagonal()).sum()
        return scores + np.log(np.where(self.counts > 0, self.counts, 1e-3))[:, None]


def _factor(covariance: np.ndarray) -> np.ndarray:
    factor, failed = lapack.dpotrf(covariance.T, lower=1, overwrite_a=1)
    if failed:
        raise FloatingPointError("a shrunk covariance is singular")
    return factor


def _inner_fits(folds: InnerFolds, ddof: int) -> Iterator[_InnerFit]:
    rows, classes = folds.sample.rows, np.arange(len(folds.present))[:, None]
    standardiser = Standardiser.of(rows)
    used = standardiser.factors > 0
    used[0] |= not used.any()
    lines, owner = standardiser.lines(rows)[used], rows.layout.owner[used]
    widths = np.maximum(np.bincount(owner) - 1, 1)[owner]
    overall = np.bincount(owner, np.einsum("ij,ij->i", lines, lines))[owner] / widths / len(rows)
    wide = len(lines) > len(rows)
    for train, test in zip(folds.trains, folds.tests, strict=True):
        checkpoint()
        members = (folds.truth == classes) & train
        counts = members.sum(axis=1)
        averaging = members / np.maximum(counts, 1)[:, None]
        squares = np.einsum("ij,ij,j->i", lines, lines, train.astype(float)) - counts @ np.square(averaging @ lines.T)
        within = np.bincount(owner, squares)[owner] / widths / max(counts.sum() - ddof * np.count_nonzero(counts), 1)
        scale = np.where(within > 1e-10 * overall, within, FLAT_VARIANCE * overall + NO_VARIANCE) ** -0.5
        points = in_row_span(lines * scale[:, None]) if wide else lines
        scale = np.ones(len(points)) if wide else scale
        means = averaging @ points.T
        gaps = (points.compress(own, axis=1) - mean[:, None] for own, mean in zip(members, means, strict=True))
        scatters = np.array([own @ own.T for own in gaps]) * np.outer(scale, scale)
        yield _InnerFit(counts, means * scale, scatters, points.compress(test, axis=1) * scale[:, None], ddof)


class ShrinkageSearch:
    """The inner loss at any shrinkage, after recalibration or as the scores stand."""

    def __init__(self, folds: InnerFolds, options: Options, recalibrated: bool) -> None:
        self.folds, self.recalibrated = folds, recalibrated
        self.fits, self.tried = list(_inner_fits(folds, options.ddof)), dict[Shrinkage, Calibration]()

    def at(self, shrinkage: Shrinkage) -> Calibration:
        if shrinkage not in self.tried:
            scores, truth = np.hstack([fit.scores(shrinkage) for fit in self.fits]), self.folds.tested_truth
            if self.recalibrated:
                self.tried[shrinkage] = calibrate(scores, self.folds)
            else:
                loss = -log_softmax(scores)[truth, np.arange(len(truth))].mean()
                self.tried[shrinkage] = Calibration(float(loss), 1.0, np.zeros(len(scores)))
        return self.tried[shrinkage]

    def best(self, poolings: Sequence[float], diagonals: Sequence[float]) -> Shrinkage:
        return Shrinkage(*descend(lambda *values: self.at(Shrinkage(*values)).loss, poolings, diagonals))


def regularise(
    folds: InnerFolds, options: Options, poolings: Sequence[float], diagonals: Sequence[float]
) -> tuple[InnerFolds, tuple[Step, ...], Shrinkage]:
    """Raw columns or normal scores, the shrinkage and the recalibration. The folds returned are of those columns."""
    search, steps = ShrinkageSearch(folds, options, True), list[Step]()
    best = search.best(poolings, diagonals)
    if scores := folds.normal_scores():
        rival = ShrinkageSearch(folds.after(scores), options, True)
        if rival.at(best).loss < 1.02 * search.at(best).loss:
            theirs = rival.best(poolings, diagonals)
            if rival.at(theirs).loss < search.at(best).loss:
                search, steps, best = rival, [scores], theirs
    return search.folds, (*steps, search.at(best).step(folds)), best


def seconds(rows: int, layout: Layout, classes: int) -> float:
    rank = min(rows, layout.width)
    return 8e-3 + rows * (1e-6 * classes + layout.width * (1e-7 + 3e-10 * rank)) + 1e-9 * rank**3
