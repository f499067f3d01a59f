"""Cosines of a column's rank, from one period up, with which LDA and QDA can draw a curve."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from engine.features.curves import Curve, Curves, normal_scores, quantile_knots, shares_with_tails
from engine.features.matrix import blocks
from engine.models.tuning.inner import InnerFolds

# The waves of a column: a few, or on a long table as many as each add so much chi-square for each degree of freedom.
FEW_WAVES, MOST_WAVES, _EARNS_A_WAVE = 4, 12, 3.0
# The most columns that get waves, and the p-value that earns them.
MAX_CURVED_COLUMNS, _ALPHA = 24, 0.01


class _Waves(NamedTuple):
    p_value: float
    tie_break: float  # among p-values that round to 0
    column: str
    knots: np.ndarray
    lines: np.ndarray  # (waves, knots)


def _cosines(scores: np.ndarray, count: int) -> np.ndarray:
    """Of shape (..., waves, rows), by Chebyshev's recurrence."""
    cosines = [1.0, first := np.cos(np.pi * ndtr(scores))]
    for _ in range(count):
        cosines.append(2 * first * cosines[-1] - cosines[-2])
    return np.stack(cosines[2:], axis=-2)


def _chi_squares(design_columns: np.ndarray, members: np.ndarray) -> np.ndarray:
    """How well the first wave, the first two and so on tell the classes apart, beyond the normal scores.

    The design columns, of shape (..., 2 + waves, rows), are ones, the scores and the waves. All are 0 for a blank.
    `members`, of shape (rows, classes), counts the observations that each row stands for.
    """
    products = (design_columns * members.sum(axis=1)) @ design_columns.mT
    factor = np.linalg.cholesky(products + 1e-3 * np.eye(design_columns.shape[-2]))
    sums = design_columns @ members
    gaps, counts = np.linalg.solve(factor, sums)[..., 2:, :], sums[..., :1, :]
    return counts.sum(axis=-1) * (np.square(gaps) / np.maximum(counts, 1)).sum(axis=-1).cumsum(axis=-1)


def _few_waves(curves: Sequence[Curve], folds: InnerFolds) -> Iterator[_Waves]:
    """`folds` hold the normal scores. All columns are tested at once, since a wide table has many."""
    scored, members = folds.sample.rows, np.eye(len(folds.present))[folds.truth]
    for block in blocks(len(curves), 6 * len(scored)):
        scores = np.array([scored.decoded(scored.layout.places[curve.name]) for curve in curves[block]])
        known, scores = ~np.isnan(scores)[:, None], np.nan_to_num(scores)
        design_columns = np.concatenate([known, scores[:, None], _cosines(scores, FEW_WAVES)], axis=1) * known
        for curve, statistics in zip(curves[block], _chi_squares(design_columns, members), strict=True):
            count = min(FEW_WAVES, len(curve.knots) // 2 - 1)
            if count and (p_value := chdtrc(count * (members.shape[1] - 1), statistics[count - 1])) < _ALPHA:
                yield _Waves(p_value, 0, curve.column, curve.knots, _cosines(curve.heights, count))


def _fine_waves(curves: Sequence[Curve], folds: InnerFolds) -> Iterator[_Waves]:
    """In these ranks a common value, such as an amount of 0, takes up one piece at most, so the others have room."""
    rows, classes = folds.sample.rows, len(folds.present)
    for curve in curves:
        known = ~np.isnan(values := rows.decoded(rows.layout.places[curve.column]))
        distinct, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
        ordered = distinct.repeat(counts.clip(max=len(places) // folds.pieces + 1))
        knots = quantile_knots(ordered, shares_with_tails(folds.pieces))
        if (count := min(MOST_WAVES, len(knots) - 2)) < 1:
            continue
        lines, scores = _cosines(normal_scores(ordered, knots), count), np.interp(distinct, curve.knots, curve.heights)
        design_columns = np.array([np.ones(len(scores)), scores, *(np.interp(distinct, knots, it) for it in lines)])
        members = np.bincount(places * classes + folds.truth[known], minlength=len(distinct) * classes)
        statistics = _chi_squares(design_columns, members.reshape(-1, classes))
        degrees = np.arange(1, count + 1) * (classes - 1)
        last = int(np.argmax(statistics - _EARNS_A_WAVE * degrees))
        if (p_value := chdtrc(degrees[last], statistics[last])) < _ALPHA:
            yield _Waves(p_value, -statistics[last], curve.column, knots, lines[: last + 1])


def with_waves(scores: Curves, folds: InnerFolds, scored: InnerFolds, fine: bool) -> Curves | None:
    """The normal scores, and waves for the columns in which they say more than chance would. None if none do."""
    found = _fine_waves(scores.curves, folds) if fine else _few_waves(scores.curves, scored)
    kept = sorted(found, key=lambda it: it[:2])[:MAX_CURVED_COLUMNS]
    # The work grows with the square of the waves, so many curved columns get fewer each.
    counts, most = np.array([len(waves.lines) for waves in kept]), MOST_WAVES
    while np.minimum(counts, most).sum() > FEW_WAVES * MAX_CURVED_COLUMNS:
        most -= 1
    added = [
        Curve(f"{waves.column} (wave {number})", waves.column, waves.knots, line)
        for waves in kept
        for number, line in enumerate(waves.lines[:most], 1)
    ]
    return Curves((*scores.curves, *added)) if added else None
