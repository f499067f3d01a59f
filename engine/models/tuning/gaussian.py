"""Choose how far to shrink the covariances of LDA and QDA, by Friedman's regularised discriminant analysis.

A class's covariance is (1 - diagonal) ((1 - pooling) S_k + pooling S) + diagonal D, where S is the pooled covariance
and D its diagonal. LDA has pooling 1.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from engine.features.curves import Curves
from engine.features.matrix import Layout, blocks
from engine.features.steps import Step, sources_of, transformed_blocks
from engine.models.algebra import NO_VARIANCE
from engine.models.classifier import log_softmax
from engine.models.covariance import FLAT_VARIANCE
from engine.models.moments import Moments
from engine.models.options import Options
from engine.models.training import NO_ROWS, Training
from engine.models.tuning.calibration import InnerCalibration, calibrate
from engine.models.tuning.inner import (
    AMPLE_ROWS,
    MAX_TRANSFORMED_COLUMNS,
    InnerFolds,
    Standardiser,
    in_row_span,
    local_grid_search,
)
from engine.models.tuning.ridge import SINGLE, cholesky
from engine.models.tuning.waves import with_waves
from engine.threads import checkpoint

DIAGONALS = (0.001, 0.01, 0.04, 0.12, 0.3, 0.55, 0.8, 0.95, 1.0)
POOLINGS = (0.01, 0.1, 0.3, 0.55, 0.8, 0.95, 1.0)
# The share by which waves must lower the loss, at most.
_WAVE_GAIN = 0.02


class Shrinkage(NamedTuple):
    pooling: float
    diagonal: float


@dataclass(frozen=True, eq=False)
class _InnerFit:
    """One inner fold, in coordinates in which D is the identity. Single precision is ample for choosing."""

    counts: np.ndarray
    means: np.ndarray  # (classes, design columns)
    scatters: np.ndarray  # (classes, design columns, design columns)
    pooled: np.ndarray
    tested: np.ndarray  # (design columns, rows)
    degrees: np.ndarray  # each class's divisor

    def scores(self, shrinkage: Shrinkage) -> np.ndarray:
        pooling, diagonal = shrinkage.pooling, max(shrinkage.diagonal, DIAGONALS[0])
        shared = (1 - diagonal) * pooling * self.pooled
        np.fill_diagonal(shared, shared.diagonal() + diagonal)
        if pooling == 1:
            weights = lapack.spotrs(cholesky(shared.T), self.means.T, lower=1)[0].T
            scores = weights @ self.tested - (weights * self.means).sum(axis=1, keepdims=True) / 2
        else:
            scores = np.empty((len(self.counts), self.tested.shape[1]))
            for k, degrees in enumerate(self.degrees.tolist()):
                factor = cholesky((shared + (1 - diagonal) * (1 - pooling) / degrees * self.scatters[k]).T)
                gaps = (self.tested - self.means[k, :, None]).T
                gaps = blas.strsm(1, factor, gaps, side=1, lower=1, trans_a=1, overwrite_b=1)
                scores[k] = -np.einsum("ij,ij->i", gaps, gaps) / 2 - np.log(factor.diagonal()).sum()
        return scores + np.log(np.where(self.counts > 0, self.counts, 1e-3))[:, None]


def _inner_fits(folds: InnerFolds, ddof: int) -> Iterator[_InnerFit]:
    rows, classes = folds.sample.rows, np.arange(len(folds.present))[:, None]
    sampling, standardiser = folds.sample.sampling, Standardiser.of(rows, folds.sample.weights)
    ones = sampling.observation_weights(folds.truth, len(classes), NO_ROWS)
    used = standardiser.factors > 0
    used[0] |= not used.any()
    # Row by row, so that a class's rows are quick to gather.
    points, owner = np.empty((len(rows), np.count_nonzero(used)), SINGLE), rows.layout.owner[used]
    for block in blocks(len(rows), rows.layout.height):
        points[block] = standardiser.transform(rows[block])[used].T

    def by_column(squares: np.ndarray) -> np.ndarray:
        """A category's levels share one variance, as its contrasts do in the textbook models."""
        return (np.bincount(owner, squares) / np.maximum(np.bincount(owner) - 1, 1))[owner]

    def deviations(points: np.ndarray, members: np.ndarray, means: np.ndarray) -> list[np.ndarray]:
        gaps = [points[member] for member in members]
        for gap, member, mean in zip(gaps, members, means, strict=True):
            gap -= mean
            if sampling.weights is not None:
                gap *= np.sqrt(sampling.weights[member])[:, None]
        return gaps

    overall = by_column(np.einsum("ij,ij->j", points, points)) / len(rows)
    for train, test in zip(folds.trains, folds.tests, strict=True):
        checkpoint()
        members = (folds.truth == classes) & train
        counts = sampling.weighted(members).sum(axis=1)
        averaging = (sampling.weighted(members) / np.where(counts > 0, counts, 1)[:, None]).astype(SINGLE)
        means = averaging @ points
        gaps = deviations(points, members, means)
        degrees = float(max(counts.sum() - ddof * ones[counts > 0].sum(), 1))
        within = by_column(np.sum([np.einsum("ij,ij->j", gap, gap) for gap in gaps], axis=0)) / degrees
        variances = np.where(within > 1e-8 * overall, within, FLAT_VARIANCE * overall + NO_VARIANCE)
        scale, tested = (variances**-0.5).astype(SINGLE), points[test]
        if points.shape[1] > len(points):
            spanned = in_row_span((points * scale).T).T.astype(SINGLE)
            means, tested, scale = averaging @ spanned, spanned[test], np.ones(spanned.shape[1], SINGLE)
            gaps = deviations(spanned, members, means)
        scatters = np.array([gap.T @ gap for gap in gaps]) * np.outer(scale, scale)
        pooled = scatters.sum(axis=0) / degrees
        tested = np.ascontiguousarray((tested * scale).T)
        del gaps  # before the next fold makes its own
        yield _InnerFit(counts, means * scale, scatters, pooled, tested, np.maximum(counts - ddof * ones, ones))


class ShrinkageSearch:
    """The inner loss at any shrinkage, after recalibration or as the scores stand."""

    def __init__(self, folds: InnerFolds, options: Options, recalibrated: bool) -> None:
        self.folds, self.recalibrated = folds, recalibrated
        self.fits, self.tried = list(_inner_fits(folds, options.ddof)), dict[Shrinkage, InnerCalibration]()

    def scores(self, shrinkage: Shrinkage) -> np.ndarray:
        return np.hstack([fit.scores(shrinkage) for fit in self.fits])

    def at(self, shrinkage: Shrinkage) -> InnerCalibration:
        if shrinkage not in self.tried:
            scores, truth = self.scores(shrinkage), self.folds.tested_truth
            if self.recalibrated:
                self.tried[shrinkage] = calibrate(scores, self.folds)
            else:
                loss = -np.average(log_softmax(scores)[truth, np.arange(len(truth))], weights=self.folds.tested_weights)
                self.tried[shrinkage] = InnerCalibration(float(loss), 1.0, np.zeros(len(scores)))
        return self.tried[shrinkage]

    def best(self, poolings: Sequence[float], diagonals: Sequence[float]) -> Shrinkage:
        rough = self
        if (enough := self.folds.enough()) is not self.folds:
            rough = copy(self)
            rough.folds, rough.fits, rough.tried = enough, self.fits[:1], {}
        return Shrinkage(*local_grid_search(lambda *values: rough.at(Shrinkage(*values)).loss, poolings, diagonals))


@dataclass(frozen=True, eq=False)
class Regularised:
    """The best of the raw columns, normal scores and curves, at its best shrinkage."""

    search: ShrinkageSearch
    transforms: tuple[Step, ...]
    shrinkage: Shrinkage
    chosen: dict[str, Any]

    @property
    def steps(self) -> tuple[Step, ...]:
        return (*self.transforms, self.search.at(self.shrinkage).step(self.search.folds))

    def tested_losses(self) -> np.ndarray:
        return self.search.at(self.shrinkage).losses(self.search.scores(self.shrinkage), self.search.folds)

    def training(self, folds: InnerFolds) -> Training:
        """Of all the rows after the transforms. For a long table it holds their moments, and not the rows."""
        if not self.transforms or folds.data is folds.sample:
            return Training.of(self.search.folds.data if self.transforms else folds.data)
        data, summed = folds.data, None
        for block, rows in transformed_blocks(data.rows, self.transforms):
            bounds = np.searchsorted(data.truth[block], range(len(data.classes) + 1))
            moments = Moments.summed(rows.matrix, bounds, data.sampling[block].weights)
            summed = summed + moments if summed else moments
        return Training(replace(data, rows=rows[NO_ROWS]), summed or moments)


def regularise(
    folds: InnerFolds, options: Options, poolings: Sequence[float], diagonals: Sequence[float]
) -> Regularised:
    folds = replace(folds, data=folds.sample)
    search, steps = ShrinkageSearch(folds, options, True), list[Curves]()
    best = search.best(poolings, diagonals)
    if scores := folds.normal_scores():
        fine = len(folds.truth) >= AMPLE_ROWS and options.settings.defaults_version > 1
        scored = folds.after(scores)
        for step in filter(None, (scores, with_waves(scores, folds, scored, fine))):
            # Waves were picked by all these rows, so they must gain more than that luck would.
            luck = (len(step.curves) - len(scores.curves)) * (len(folds.present) - 1) / len(folds.truth) / 2
            gain = min(luck / search.at(best).loss, _WAVE_GAIN) if fine else _WAVE_GAIN * (step is not scores)
            candidate = ShrinkageSearch(scored if step is scores else folds.after(step), options, True)
            # A rival that starts far behind is not worth a search of its own.
            if candidate.at(best).loss < (1.02 - gain) * search.at(best).loss:
                candidate_best = candidate.best(poolings, diagonals)
                if candidate.at(candidate_best).loss < (1 - gain) * search.at(best).loss:
                    search, steps, best = candidate, [step], candidate_best
    layout, columns = folds.data.rows.layout, Counter(curve.column for step in steps for curve in step.curves)
    curved = [sources_of(layout.column(name)) for name, made in columns.items() if made > 1]
    curves = list(dict.fromkeys(sources[0] for sources in curved if len(sources) == 1))
    chosen = {"normal_scores": bool(steps), "curves": curves}
    return Regularised(search, tuple(steps), best, chosen)


def seconds(rows: int, layout: Layout, classes: int, defaults_version: int) -> float:
    rank = min(rows, layout.width)
    reshaped = 2e-4 * layout.width if len(layout.columns) <= MAX_TRANSFORMED_COLUMNS else 0
    return 0.015 + reshaped + rows * (2e-6 * classes + layout.width * (5e-8 + 5e-10 * rank)) + 2e-9 * rank**3
