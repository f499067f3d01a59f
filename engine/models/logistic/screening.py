"""Find the pairs of columns that a fit's residuals say act together."""

import numpy as np
from scipy.special import chdtrc

from engine.features.matrix import DesignMatrix
from engine.models.logistic.terms import SmoothAxis
from engine.models.tuning.ridge import SINGLE

# The chance that any pair passes when none acts together is about this at most.
FALSE_PAIRS = 0.05
MOST_LINES = 120  # in one pair


def pairs_past_chance(
    rows: DesignMatrix, axes: list[SmoothAxis], shares: np.ndarray, targets: np.ndarray
) -> list[tuple[SmoothAxis, SmoothAxis]]:
    """The strongest pair first.

    The score statistic for the variance of a pair's weights is the squared length of the gradient along its lines.
    By chance that is a weighted sum of chi-squares, whose weights are about the products of the two axes' eigenvalues.
    One chi-square with the same three moments stands in for it.
    """
    curvature = (shares * (1 - shares)).sum(axis=0)
    blocks, powers = [], []
    for smooth in axes:
        lines = (smooth.axis.lines(rows) * np.sqrt(smooth.variances)[:, None]).astype(SINGLE)
        lines -= (lines @ curvature / curvature.sum())[:, None]
        scatter = (lines * curvature) @ lines.T
        strengths = np.linalg.eigvalsh(scatter).clip(min=0).astype(float) + 1e-12
        powers.append([((strengths / strengths.sum()) ** power).sum() for power in (2, 3)])
        blocks.append(lines)
    sizes = np.array([len(block) for block in blocks])
    lines, starts = np.concatenate(blocks), np.cumsum(sizes) - sizes
    squares = sum(np.square((lines * residuals) @ lines.T) for residuals in targets - shares)
    statistics = np.add.reduceat(np.add.reduceat(squares, starts), starts, axis=1)
    lengths = np.add.reduceat(np.square(lines), starts)
    # The larger of the model's variance and the residuals' own, so that one surprising row cannot make a pair.
    variances = (curvature, np.square(targets - shares).sum(axis=0))
    expected = np.maximum(*((lengths * variance) @ lengths.T for variance in variances)) + 1e-6
    first, second = np.nonzero(np.triu(np.outer(sizes, sizes) <= MOST_LINES, 1))
    free = max(len(targets) - 1, 1)
    squared, cubed = (np.array(powers)[first] * np.array(powers)[second] / [free, free**2]).T
    degrees, excess = squared**3 / cubed**2, ((statistics / expected)[first, second] - 1) / np.sqrt(squared)
    p_values = chdtrc(degrees, np.maximum(degrees + excess * np.sqrt(degrees), 0))
    passing = np.flatnonzero(p_values < FALSE_PAIRS / max(len(first), 1))
    passing = passing[np.argsort(-excess[passing], kind="stable")]
    return [(axes[first[place]], axes[second[place]]) for place in passing]
