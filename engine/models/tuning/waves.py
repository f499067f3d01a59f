"""Cosines of a column's rank, from one period up, with which LDA and QDA can draw a curve."""

import numpy as np
from scipy.special import chdtrc, ndtr

from engine.features.curves import Curve, Curves, normal_scores, quantile_knots, shares_with_tails
from engine.models.tuning.inner import InnerFolds

# The waves of a column: a few, or on a long table as many as each add so much chi-square for each degree of freedom.
FEW_WAVES, MOST_WAVES, _EARNS_A_WAVE = 4, 12, 3.0
# The most columns that get waves, and the p-value that earns them.
MAX_CURVED_COLUMNS, _ALPHA = 24, 0.01


def _cosines(scores: np.ndarray, count: int) -> np.ndarray:
    return np.cos(np.arange(2, 2 + count)[:, None] * np.pi * ndtr(scores))


def _uncrowded_scores(values: np.ndarray, pieces: int) -> tuple[np.ndarray, np.ndarray]:
    """Knots and their normal scores, where a common value, such as an amount of 0, takes up one piece at most."""
    distinct, counts = np.unique(values, return_counts=True)
    ordered = distinct.repeat(counts.clip(max=len(values) // pieces + 1))
    knots = quantile_knots(ordered, shares_with_tails(pieces))
    return knots, normal_scores(ordered, knots)


def _chi_squares(scores: np.ndarray, waves: np.ndarray, members: np.ndarray) -> np.ndarray:
    """How well the first wave, the first two and so on tell the classes apart, beyond the normal scores."""
    design_columns = np.vstack([np.ones(len(scores)), scores, waves])
    factor = np.linalg.cholesky(design_columns @ design_columns.T + 1e-3 * np.eye(len(design_columns)))
    gaps = np.linalg.solve(factor, design_columns @ members)[2:]
    return len(scores) * (np.square(gaps) / np.maximum(members.sum(axis=0), 1)).sum(axis=1).cumsum()


def with_waves(scores: Curves, folds: InnerFolds, fine: bool) -> Curves | None:
    """The normal scores, and waves for the columns in which they say more than chance would. None if none do."""
    rows, classes, found = folds.sample.rows, len(folds.present), []
    for curve in scores.curves:
        known = ~np.isnan(values := rows.decoded(rows.layout.places[curve.column]))
        order = np.argsort(values[known])  # interpolation is far quicker in order
        values, members = values[known][order], folds.truth[known][order, None] == np.arange(classes)
        knots, heights = _uncrowded_scores(values, folds.pieces) if fine else (curve.knots, curve.heights)
        if (count := min(MOST_WAVES, len(knots) - 2) if fine else min(FEW_WAVES, len(knots) // 2 - 1)) < 1:
            continue
        lines, of_rows = _cosines(heights, count), np.interp(values, curve.knots, curve.heights)
        waves = np.array([np.interp(values, knots, line) for line in lines]) if fine else _cosines(of_rows, count)
        statistics, degrees = _chi_squares(of_rows, waves, members), np.arange(1, count + 1) * (classes - 1)
        last = int(np.argmax(statistics - _EARNS_A_WAVE * degrees)) if fine else count - 1
        if (p_value := chdtrc(degrees[last], statistics[last])) < _ALPHA:
            # P-values that round to 0 are told apart by their statistics.
            found.append(((p_value, -statistics[last] * fine), curve.column, knots, lines[: last + 1]))
    added = [
        Curve(f"{column} (wave {number})", column, knots, line)
        for _, column, knots, lines in sorted(found, key=lambda it: it[0])[:MAX_CURVED_COLUMNS]
        for number, line in enumerate(lines, 1)
    ]
    return Curves((*scores.curves, *added)) if added else None
