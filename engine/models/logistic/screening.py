"""Find the pairs of columns that a fit's residuals say act together."""

import numpy as np
from scipy.special import chdtrc

from engine.features.matrix import LabelledRows
from engine.models.logistic.terms import SmoothAxis
from engine.models.tuning.ridge import SINGLE

# The chance that any pair passes when none acts together is about this at most.
FALSE_PAIRS = 0.05
MAX_PAIR_COLUMNS = 120  # in one pair


def significant_pairs(
    data: LabelledRows, axes: list[SmoothAxis], probabilities: np.ndarray, targets: np.ndarray
) -> list[tuple[SmoothAxis, SmoothAxis]]:
    """The strongest pair first.

    The score statistic for the variance of a pair's weights is the squared length of the gradient along its basis.
    By chance that is a weighted sum of chi-squares, whose weights are about the products of the two axes' eigenvalues.
    One chi-square with the same three moments stands in for it.
    """
    rows, by_weight = data.rows, data.sampling.weighted
    curvature, errors = by_weight((probabilities * (1 - probabilities)).sum(axis=0)), by_weight(targets - probabilities)
    blocks, powers = [], []
    for smooth in axes:
        design_columns = (smooth.axis.basis(rows) * np.sqrt(smooth.variances)[:, None]).astype(SINGLE)
        design_columns -= (design_columns @ curvature / curvature.sum())[:, None]
        scatter = (design_columns * curvature) @ design_columns.T
        eigenvalues = np.linalg.eigvalsh(scatter).clip(min=0).astype(float) + 1e-12
        powers.append([((eigenvalues / eigenvalues.sum()) ** power).sum() for power in (2, 3)])
        blocks.append(design_columns)
    sizes = np.array([len(block) for block in blocks])
    design_columns, starts = np.concatenate(blocks), np.cumsum(sizes) - sizes
    squares = sum(np.square((design_columns * residuals) @ design_columns.T) for residuals in errors)
    statistics = np.add.reduceat(np.add.reduceat(squares, starts), starts, axis=1)
    lengths = np.add.reduceat(np.square(design_columns), starts)
    # The larger of the model's variance and the residuals' own, so that one surprising row cannot make a pair.
    variances = (by_weight(curvature), np.square(errors).sum(axis=0))
    expected = np.maximum(*((lengths * variance) @ lengths.T for variance in variances)) + 1e-6
    first, second = np.nonzero(np.triu(np.outer(sizes, sizes) <= MAX_PAIR_COLUMNS, 1))
    free = max(len(targets) - 1, 1)
    squared, cubed = (np.array(powers)[first] * np.array(powers)[second] / [free, free**2]).T
    degrees, excess = squared**3 / cubed**2, ((statistics / expected)[first, second] - 1) / np.sqrt(squared)
    p_values = chdtrc(degrees, np.maximum(degrees + excess * np.sqrt(degrees), 0))
    passing = np.flatnonzero(p_values < FALSE_PAIRS / max(len(first), 1))
    passing = passing[np.argsort(-excess[passing], kind="stable")]
    return [(axes[first[place]], axes[second[place]]) for place in passing]
