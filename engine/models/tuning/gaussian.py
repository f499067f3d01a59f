"""Choose how far to shrink the covariances of LDA and QDA, by Friedman's regularised discriminant analysis.

A class's covariance is (1 - diagonal) ((1 - pooling) S_k + pooling S) + diagonal D, where S is the pooled covariance
and D its diagonal. LDA has pooling 1.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import chdtrc, ndtr

from engine.errors import setting
from engine.features.curves import Curve, Curves
from engine.features.matrix import Layout
from engine.features.steps import Step, sources_of, transformed
from engine.limits import check_memory
from engine.models.algebra import NO_VARIANCE
from engine.models.classifier import log_softmax
from engine.models.covariance import FLAT_VARIANCE
from engine.models.options import Options
from engine.models.training import NO_ROWS, Training
from engine.models.tuning.calibration import InnerCalibration, calibrate
from engine.models.tuning.inner import MAX_TRANSFORMED_COLUMNS, InnerFolds, Standardiser, in_row_span, local_grid_search
from engine.models.tuning.ridge import SINGLE, cholesky
from engine.threads import checkpoint

DIAGONALS = (0.001, 0.01, 0.04, 0.12, 0.3, 0.55, 0.8, 0.95, 1.0)
POOLINGS = (0.01, 0.1, 0.3, 0.55, 0.8, 0.95, 1.0)
# The waves in a curve, the most curves, the p-value that earns one, and the share by which they must lower the loss.
COSINES, MAX_CURVED_COLUMNS, _COSINE_ALPHA, _COSINE_GAIN = 4, 24, 0.01, 0.02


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
    points, owner = standardiser.transform(rows)[used].T.astype(SINGLE, order="C"), rows.layout.owner[used]

    def by_column(squares: np.ndarray) -> np.ndarray:
        """A category's levels share one variance, as its contrasts do in the textbook models."""
        return (np.bincount(owner, squares) / np.maximum(np.bincount(owner) - 1, 1))[owner]

    def deviations(points: np.ndarray, members: np.ndarray, means: np.ndarray) -> list[np.ndarray]:
        gaps = [points[member] - mean for member, mean in zip(members, means, strict=True)]
        if sampling.weights is not None:
            for gap, member in zip(gaps, members, strict=True):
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
        yield _InnerFit(counts, means * scale, scatters, pooled, tested, np.maximum(counts - ddof * ones, ones))


class ShrinkageSearch:
    """The inner loss at any shrinkage, after recalibration or as the scores stand."""

    def __init__(self, folds: InnerFolds, options: Options, recalibrated: bool) -> None:
        self.folds, self.recalibrated = folds, recalibrated
        self.fits, self.tried = list(_inner_fits(folds, options.ddof)), dict[Shrinkage, InnerCalibration]()

    def at(self, shrinkage: Shrinkage) -> InnerCalibration:
        if shrinkage not in self.tried:
            scores, truth = np.hstack([fit.scores(shrinkage) for fit in self.fits]), self.folds.tested_truth
            if self.recalibrated:
                self.tried[shrinkage] = calibrate(scores, self.folds)
            else:
                loss = -np.average(log_softmax(scores)[truth, np.arange(len(truth))], weights=self.folds.tested_weights)
                self.tried[shrinkage] = InnerCalibration(float(loss), 1.0, np.zeros(len(scores)))
        return self.tried[shrinkage]

    def best(self, poolings: Sequence[float], diagonals: Sequence[float]) -> Shrinkage:
        return Shrinkage(*local_grid_search(lambda *values: self.at(Shrinkage(*values)).loss, poolings, diagonals))


def _with_cosine_basis(scores: Curves, scored: InnerFolds) -> Curves | None:
    """Waves for the columns in which they tell the classes apart, beyond the normal score, by more than chance."""
    rows, classes, p_values = scored.sample.rows, len(scored.present), np.ones(len(scores.curves))
    for j, curve in enumerate(scores.curves):
        known = ~np.isnan(values := rows.decoded(len(rows.layout.columns) - len(scores.curves) + j))
        values, members = values[known], scored.truth[known, None] == np.arange(classes)
        design_columns = np.vstack([np.ones(len(values)), values, cosine_basis(values, len(curve.knots))])
        factor = np.linalg.cholesky(design_columns @ design_columns.T + 1e-3 * np.eye(len(design_columns)))
        if len(gaps := np.linalg.solve(factor, design_columns @ members)[2:]):
            between = (np.square(gaps) / np.maximum(members.sum(axis=0), 1)).sum()
            p_values[j] = chdtrc(len(gaps) * (classes - 1), len(values) * between)
    curved = [
        scores.curves[j]
        for j in np.argsort(p_values, kind="stable")[:MAX_CURVED_COLUMNS]
        if p_values[j] < _COSINE_ALPHA
    ]
    added = (
        Curve(f"{curve.column} (wave {number})", curve.column, curve.knots, heights)
        for curve in curved
        for number, heights in enumerate(cosine_basis(curve.heights, len(curve.knots)), 1)
    )
    return Curves((*scores.curves, *added)) if curved else None


def cosine_basis(scores: np.ndarray, knots: int) -> np.ndarray:
    """Cosines of the rank, from one period up, with which a linear model can draw a curve."""
    return np.cos(np.arange(2, 1 + min(COSINES + 1, knots // 2))[:, None] * np.pi * ndtr(scores))


def regularise(
    folds: InnerFolds, options: Options, poolings: Sequence[float], diagonals: Sequence[float]
) -> tuple[Training, tuple[Step, ...], Shrinkage, dict[str, Any]]:
    """The training rows as raw columns, normal scores or curves; the steps; the shrinkage; and which it was."""
    data, folds = folds.data, replace(folds, data=folds.sample)
    search, steps = ShrinkageSearch(folds, options, True), list[Curves]()
    best = search.best(poolings, diagonals)
    if scores := folds.normal_scores():
        scored = folds.after(scores)
        for step, gain in ((scores, 0), (_with_cosine_basis(scores, scored), _COSINE_GAIN)):
            if step is None:
                continue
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
    made = search.folds.data
    if data is not folds.sample:
        check_memory(24 * len(data.truth) * made.rows.layout.height, "Tuning", f"Use a sample {setting('sample')}.")
        made = replace(data, rows=transformed(data.rows, steps))
    return Training.of(made), (*steps, search.at(best).step(folds)), best, chosen


def seconds(rows: int, layout: Layout, classes: int) -> float:
    rank = min(rows, layout.width)
    reshaped = 2e-4 * layout.width if len(layout.columns) <= MAX_TRANSFORMED_COLUMNS else 0
    return 0.015 + reshaped + rows * (2e-6 * classes + layout.width * (5e-8 + 5e-10 * rank)) + 2e-9 * rank**3
