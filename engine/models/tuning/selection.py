"""Forward selection of columns by the score test of a lightly penalised logistic regression."""

import numpy as np

from engine.features.curves import known_sorted, normal_scores
from engine.features.matrix import DesignMatrix, LabelledRows
from engine.models.tuning.inner import MOST_RESHAPED, Standardiser, search_sample
from engine.models.tuning.ridge import INTERCEPT_PENALTY, SINGLE, RidgeProblems, shares_and_losses, targets_of

_PENALTY = 1.0


def forward_order(data: LabelledRows, most: int, curved: bool, flagged: bool) -> list[int]:
    """The places of `most` columns, each the one that adds most to those before it, by Akaike's criterion.

    A category enters whole. A number is judged by a parabola in its normal scores if the model can use a `curved`
    effect, and a column's blanks count in its favour if they are `flagged`.
    """
    data = search_sample(data)
    present, truth = np.unique(data.truth, return_inverse=True)
    lines, owner = _candidate_lines(data.rows, curved, flagged)
    if len(present) < 2:
        return list(range(owner[-1] + 1))[:most]
    widths, targets = np.bincount(owner), targets_of(truth, len(present))
    starts, order = np.cumsum(widths) - widths, list[int]()
    chosen = np.ones((1, len(truth)), SINGLE)
    weights = RidgeProblems(chosen, targets).flat()
    while len(order) < min(most, len(widths)):
        penalties = np.append(INTERCEPT_PENALTY, np.full(len(chosen) - 1, _PENALTY))
        fits = RidgeProblems(chosen, targets).solve(penalties, weights)
        shares = shares_and_losses(fits.odds, targets)[0][0]
        variances = shares * (1 - shares) + 1e-6
        curvature = variances.mean(axis=0)
        # The classes share one curvature, so each one's residuals are scaled to match it.
        scale = curvature.sum() / variances.sum(axis=1) * (1 - 1 / len(targets) if len(targets) > 1 else 1)
        gradients = lines @ ((targets - shares) * np.sqrt(scale)[:, None]).T
        weighted = chosen * curvature
        factor = np.linalg.cholesky(weighted.astype(float) @ chosen.T + np.diag(penalties + 1e-6 * curvature.sum()))
        explained, gains = lines @ np.linalg.solve(factor, weighted).T.astype(SINGLE), np.empty(len(widths))
        for width in np.unique(widths).tolist():
            places = starts[widths == width, None] + np.arange(width)
            block, known, gradient = lines[places], explained[places], gradients[places]
            strengths, axes = np.linalg.eigh((block * curvature) @ block.mT - known @ known.mT)
            strengths = np.maximum(strengths, 0)
            terms = np.square(axes.mT @ gradient).sum(axis=2) - 2 * (len(present) - 1) * strengths
            adds_a_direction = strengths.max(axis=1) > 0
            gains[widths == width] = np.where(adds_a_direction, (terms / (strengths + _PENALTY)).sum(axis=1), -1e9)
        gains[order] = -np.inf
        order.append(int(gains.argmax()))
        chosen = np.vstack([chosen, lines[owner == order[-1]]])
        weights = np.pad(fits.weights, [(0, 0), (0, 0), (0, widths[order[-1]])])
    return order


def _candidate_lines(rows: DesignMatrix, curved: bool, flagged: bool) -> tuple[np.ndarray, np.ndarray]:
    """Centred lines, column after column, and the column of each."""
    layout = rows.layout
    lines, extra = Standardiser.of(rows).lines(rows), list[tuple[int, np.ndarray]]()
    for j in np.flatnonzero(~layout.categorical).tolist() if curved and len(layout.columns) <= MOST_RESHAPED else ():
        values = rows.decoded(j)
        lines[layout.starts[j]] = scores = np.where(np.isnan(values), 0, normal_scores(known_sorted(values), values))
        extra.append((j, np.square(scores) / np.sqrt(2)))
    extra += [(j, rows.matrix[line]) for j, line in layout.flags.items() if flagged]
    owner = np.array([*layout.owner, *(j for j, _ in extra)])
    lines = np.vstack([lines, *(line for _, line in extra)], dtype=SINGLE)[np.argsort(owner, kind="stable")]
    return lines - lines.mean(axis=1, keepdims=True), np.sort(owner)
