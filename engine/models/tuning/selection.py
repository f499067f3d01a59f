"""Forward selection of columns by the score test of a lightly penalised logistic regression."""

from functools import partial

import numpy as np

from engine.features.curves import known_sorted, normal_scores
from engine.features.matrix import DesignMatrix, LabelledRows
from engine.features.sampling import Sampling
from engine.models.tuning.inner import MAX_TRANSFORMED_COLUMNS, Standardiser, search_sample
from engine.models.tuning.ridge import (
    INTERCEPT_PENALTY,
    SINGLE,
    RidgeProblems,
    one_hot_targets,
    probabilities_and_losses,
)

_PENALTY = 1.0


def forward_selection(data: LabelledRows, max_features: int, curved: bool, flagged: bool) -> list[int]:
    """The places of `max_features` columns, each the one that adds most to those before it, by Akaike's criterion.

    A category enters whole. A number is judged by a parabola in its normal scores if the model can use a `curved`
    effect, and a column's blanks count in its favour if they are `flagged`.
    """
    data = search_sample(data)
    present, truth = np.unique(data.truth, return_inverse=True)
    design_columns, owner = _candidate_columns(data.rows, curved, flagged)
    problems = partial(RidgeProblems, weights=data.weights)
    by_weight = Sampling(None if data.weights is None else data.weights.astype(SINGLE)).weighted
    if len(present) < 2:
        return list(range(owner[-1] + 1))[:max_features]
    widths, targets = np.bincount(owner), one_hot_targets(truth, len(present))
    starts, order = np.cumsum(widths) - widths, list[int]()
    chosen = np.ones((1, len(truth)), SINGLE)
    coefficients = problems(chosen, targets).null_coefficients()
    while len(order) < min(max_features, len(widths)):
        penalties = np.append(INTERCEPT_PENALTY, np.full(len(chosen) - 1, _PENALTY))
        fits = problems(chosen, targets).solve(penalties, coefficients)
        probabilities = probabilities_and_losses(fits.odds, targets)[0][0]
        variances = by_weight(probabilities * (1 - probabilities) + 1e-6)
        curvature = variances.mean(axis=0)
        # The classes share one curvature, so each one's residuals are scaled to match it.
        scale = curvature.sum() / variances.sum(axis=1) * (1 - 1 / len(targets) if len(targets) > 1 else 1)
        gradients = design_columns @ (by_weight(targets - probabilities) * np.sqrt(scale)[:, None]).T
        weighted = chosen * curvature
        factor = np.linalg.cholesky(weighted.astype(float) @ chosen.T + np.diag(penalties + 1e-6 * curvature.sum()))
        explained, gains = design_columns @ np.linalg.solve(factor, weighted).T.astype(SINGLE), np.empty(len(widths))
        for width in np.unique(widths).tolist():
            places = starts[widths == width, None] + np.arange(width)
            block, known, gradient = design_columns[places], explained[places], gradients[places]
            eigenvalues, eigenvectors = np.linalg.eigh((block * curvature) @ block.mT - known @ known.mT)
            eigenvalues = np.maximum(eigenvalues, 0)
            terms = np.square(eigenvectors.mT @ gradient).sum(axis=2) - 2 * (len(present) - 1) * eigenvalues
            adds_a_direction = eigenvalues.max(axis=1) > 0
            gains[widths == width] = np.where(adds_a_direction, (terms / (eigenvalues + _PENALTY)).sum(axis=1), -1e9)
        gains[order] = -np.inf
        order.append(int(gains.argmax()))
        chosen = np.vstack([chosen, design_columns[owner == order[-1]]])
        coefficients = np.pad(fits.coefficients, [(0, 0), (0, 0), (0, widths[order[-1]])])
    return order


def _candidate_columns(rows: DesignMatrix, curved: bool, flagged: bool) -> tuple[np.ndarray, np.ndarray]:
    """Centred design columns, column after column, and the column of each."""
    layout = rows.layout
    design_columns, extra = Standardiser.of(rows).transform(rows), list[tuple[int, np.ndarray]]()
    for j in (
        np.flatnonzero(~layout.categorical).tolist()
        if curved and len(layout.columns) <= MAX_TRANSFORMED_COLUMNS
        else ()
    ):
        values = rows.decoded(j)
        design_columns[layout.starts[j]] = scores = np.where(
            np.isnan(values), 0, normal_scores(known_sorted(values), values)
        )
        extra.append((j, np.square(scores) / np.sqrt(2)))
    extra += [(j, rows.matrix[values]) for j, values in layout.flags.items() if flagged]
    owner = np.array([*layout.owner, *(j for j, _ in extra)])
    design_columns = np.vstack([design_columns, *(values for _, values in extra)], dtype=SINGLE)[
        np.argsort(owner, kind="stable")
    ]
    return design_columns - design_columns.mean(axis=1, keepdims=True), np.sort(owner)
