"""Factorisations of covariance matrices. Rank is judged on correlations, so units never decide it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

# A column is a linear function of others when they leave less than this share of its variance unexplained.
UNEXPLAINED = 1e-10
# Columns are scaled to unit variance overall, so a variance below this is the square of a rounding error.
NO_VARIANCE = 1e-24


class Whitening(NamedTuple):
    """`matrix.T @ covariance @ matrix` is the identity."""

    matrix: np.ndarray
    log_determinant: float


def _pivoted_cholesky(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    spread = np.sqrt(np.diag(covariance))
    spread = np.where(spread > 0, spread, 1)
    factor, pivots, rank, _ = lapack.dpstrf(covariance / spread / spread[:, None], tol=UNEXPLAINED, lower=True)
    return np.tril(factor[:, :rank]), pivots - 1, spread


def span(covariance: np.ndarray) -> np.ndarray | None:
    """An orthonormal basis of the directions in which the rows vary, or None if they vary in all."""
    if len(covariance) == 0:
        return None
    factor, pivots, spread = _pivoted_cholesky(covariance)
    if factor.shape[1] == len(covariance):
        return None
    return np.linalg.qr(factor[np.argsort(pivots)] * spread[:, None]).Q


def whitening(covariance: np.ndarray) -> Whitening | None:
    """None if the covariance is singular."""
    if len(covariance) == 0:
        return Whitening(covariance, 0.0)
    if np.diag(covariance).min() <= NO_VARIANCE:
        return None
    factor, pivots, spread = _pivoted_cholesky(covariance)
    if factor.shape[1] < len(covariance):
        return None
    inverse, _ = lapack.dtrtri(factor, lower=True)
    matrix = inverse.T[np.argsort(pivots)] / spread[:, None]
    return Whitening(matrix, 2 * float(np.log(np.diag(factor)).sum() + np.log(spread).sum()))
