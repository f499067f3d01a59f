"""Factorisations of covariance matrices. Rank is judged on correlations, so units never decide it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

# A column is a linear function of others when they leave less than this share of its variance unexplained.
UNEXPLAINED = 1e-10
# Columns are scaled to unit variance overall, so a variance below this is the square of a rounding error.
NO_VARIANCE = 1e-24
_SPARSE_FROM = 256


class Whitening(NamedTuple):
    """`matrix.T @ covariance @ matrix` is the identity."""

    matrix: np.ndarray
    log_determinant: float


def product(thin: np.ndarray, dense: np.ndarray) -> np.ndarray:
    """thin @ dense, where `thin` may be a large map that is nearly all zeros, as the one that scales the columns is."""
    if min(thin.shape) < _SPARSE_FROM or len(places := np.flatnonzero(thin != 0)) > thin.size / 50:
        return thin @ dense
    where = np.divmod(places, thin.shape[1])
    return sparse.csr_array((thin[where], where), thin.shape) @ dense


def _correlation(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In the order that LAPACK can overwrite without a copy, which for a symmetric matrix is its transpose."""
    spread = np.sqrt(np.diag(covariance))
    spread = np.where(spread > 0, spread, 1)
    correlation = covariance / spread
    correlation /= spread[:, None]
    return correlation.T, spread


def span(covariance: np.ndarray) -> np.ndarray | None:
    """An orthonormal basis of the directions in which the rows vary, or None if they vary in all."""
    if len(covariance) == 0:
        return None
    correlation, spread = _correlation(covariance)
    factor, pivots, rank, _ = lapack.dpstrf(correlation, tol=UNEXPLAINED, lower=True, overwrite_a=True)
    if rank == len(covariance):
        return None
    return np.linalg.qr(np.tril(factor[:, :rank])[np.argsort(pivots)] * spread[:, None]).Q


def whitening(covariance: np.ndarray) -> Whitening | None:
    """None if the covariance is singular."""
    if len(covariance) == 0:
        return Whitening(covariance, 0.0)
    if np.diag(covariance).min() <= NO_VARIANCE:
        return None
    correlation, spread = _correlation(covariance)
    factor, failed = lapack.dpotrf(correlation, lower=True, overwrite_a=True)
    if failed:
        return None
    log_determinant = 2 * float(np.log(np.diag(factor)).sum() + np.log(spread).sum())
    inverse, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    # The inverse correlation's diagonal is 1 over the share of each column's variance that the others leave.
    if not np.einsum("ij,ij->j", inverse, inverse).max() < 1 / UNEXPLAINED:
        return None
    inverse /= spread
    return Whitening(inverse.T, log_determinant)
