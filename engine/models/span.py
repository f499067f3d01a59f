"""Linear algebra in the span of the rows. For n rows and p > n columns it costs n^2 p, and forms nothing p by p."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator

from engine.features.matrix import block_pairs
from engine.models.algebra import NO_VARIANCE, Whitening
from engine.models.moments import RowMoments, centred

# An eigenvalue of the rows' inner products that is this small a share of the largest is rounding error.
_NEGLIGIBLE = 1e-13


class RowSpan(LinearOperator):
    """The rows' principal axes, (p, rank) and orthonormal, each held as a mixture of the rows.

    Rows are measured from their class's mean if `within_classes`, else from the grand mean, and divided by `spread`.
    `points`, (n, rank), gives them on the axes, in the order of `moments.rows`.
    """

    def __init__(self, moments: RowMoments, spread: np.ndarray, within_classes: bool) -> None:
        self.rows, self.spread = moments.matrix, spread
        self.linear = sparse.csr_array(moments.linear / spread)
        runs = moments.count if within_classes else moments.count.sum(keepdims=True)
        deviations = centred(self.linear.T @ self.rows.take(moments.rows, axis=1), runs)[0]
        squares, mixtures = np.linalg.eigh(deviations.T @ deviations)
        real = squares > max(_NEGLIGIBLE * squares[-1], NO_VARIANCE * deviations.size)
        mixtures, lengths = centred(mixtures[:, real].T, runs)[0].T, np.sqrt(squares[real])
        self.points, self.mixing = mixtures * lengths, np.zeros((self.rows.shape[1], len(lengths)))
        self.mixing[moments.rows] = mixtures / lengths
        super().__init__(float, (len(spread), len(lengths)))

    def _matmat(self, on_axes: np.ndarray) -> np.ndarray:
        return self.linear.T @ (self.rows @ (self.mixing @ on_axes))

    def _rmatmat(self, vectors: np.ndarray) -> np.ndarray:
        return self.mixing.T @ (self.rows.T @ (self.linear @ vectors))

    def toarray(self, among: slice | np.ndarray = slice(None)) -> np.ndarray:
        return self.linear[:, among].T @ self.rows @ self.mixing


@dataclass(frozen=True, eq=False)
class LowRankCovariance:
    """The covariance Q inner Q' + diagonal I + blocks, of coordinates that are divided by `axes.spread`.

    Q is `axes`. `blocks` relates only the coordinates of one column, of which each has `widths`. Covariances on the
    same axes add and scale as matrices do.
    """

    axes: RowSpan
    widths: np.ndarray
    inner: np.ndarray
    diagonal: float = 0.0
    blocks: sparse.sparray | None = None

    __array_ufunc__ = None  # so that a NumPy number on the left defers to __rmul__

    def __len__(self) -> int:
        return self.axes.shape[0]

    def __add__(self, other: Self) -> Self:
        blocks = [term.blocks for term in (self, other) if term.blocks is not None]
        total = sum(blocks[1:], blocks[0]) if blocks else None
        return replace(self, inner=self.inner + other.inner, diagonal=self.diagonal + other.diagonal, blocks=total)

    def __mul__(self, factor: float) -> Self:
        blocks = None if self.blocks is None else self.blocks * factor
        return replace(self, inner=self.inner * factor, diagonal=self.diagonal * factor, blocks=blocks)

    __rmul__ = __mul__

    def among(self, coordinates: np.ndarray) -> np.ndarray:
        """The ordinary covariance matrix of a few coordinates."""
        axes, spread = self.axes.toarray(coordinates), self.axes.spread[coordinates]
        scaled = axes @ self.inner @ axes.T + self.diagonal * np.eye(len(axes))
        if self.blocks is not None:
            scaled += self.blocks.tocsr()[coordinates][:, coordinates].toarray()
        return scaled * np.outer(spread, spread)

    def projected(self, projection: sparse.sparray) -> Self:
        """Each column's own block, seen through a projection that acts within columns."""
        first, second = block_pairs(self.widths)
        touched = np.add.reduceat(projection.diagonal(), np.cumsum(self.widths) - self.widths) > 0
        first, second = (index[np.repeat(touched, self.widths**2)] for index in (first, second))
        axes = self.axes.toarray()
        entries = np.einsum("ij,ij->i", (axes @ self.inner)[first], axes[second]) + self.diagonal * (first == second)
        blocks = sparse.csr_array((entries, (first, second)), projection.shape)
        return replace(self, inner=np.zeros_like(self.inner), diagonal=0.0, blocks=projection @ blocks @ projection)

    def whitening(self) -> Whitening | None:
        """None if it is singular, as the rows alone always leave it."""
        if self.diagonal <= NO_VARIANCE:
            return None
        matrix = LowRankWhitening(self)
        return Whitening(matrix, matrix.log_determinant)


class LowRankWhitening(LinearOperator):
    """With B = diagonal I + blocks, the covariance is B^1/2 (I + Z diag(excess) Z') B^1/2 for an orthonormal Z.

    Here `root` is B^-1/2, and Z = root Q `rotation`.
    """

    def __init__(self, covariance: LowRankCovariance) -> None:
        self.axes = covariance.axes
        self.root, log_determinant = _inverse_root(covariance)
        if covariance.blocks is None:
            factor = np.eye(self.axes.shape[1]) / np.sqrt(covariance.diagonal)
        else:
            whitened = self.root @ self.axes.toarray()
            factor = linalg.cholesky(whitened.T @ whitened)
        excess, rotation = np.linalg.eigh(factor @ covariance.inner @ factor.T)
        self.excess, self.rotation = np.maximum(excess, 0), linalg.solve_triangular(factor, rotation)
        self.log_determinant = log_determinant + float(np.log1p(self.excess).sum() + 2 * np.log(self.axes.spread).sum())
        super().__init__(float, (len(covariance),) * 2)

    def _flattened(self, vectors: np.ndarray) -> np.ndarray:
        """(I + Z diag(excess) Z')^-1/2 @ vectors"""
        along = (1 - (1 + self.excess[:, None]) ** -0.5) * (self.rotation.T @ (self.axes.T @ (self.root @ vectors)))
        return vectors - self.root @ (self.axes @ (self.rotation @ along))

    def _matmat(self, vectors: np.ndarray) -> np.ndarray:
        return self.root @ self._flattened(vectors) / self.axes.spread[:, None]

    def _rmatmat(self, vectors: np.ndarray) -> np.ndarray:
        return self._flattened(self.root @ (vectors / self.axes.spread[:, None]))

    def woodbury_terms(self) -> tuple[sparse.sparray, np.ndarray]:
        """P and A such that the inverse covariance is P - P F A F' P, where F is the axes times their spread."""
        half = self.root / self.axes.spread
        return half.T @ half, (self.rotation * self.excess / (1 + self.excess)) @ self.rotation.T


def _inverse_root(covariance: LowRankCovariance) -> tuple[sparse.sparray, float]:
    """B^-1/2 and log det B. Columns of one width are factorised together."""
    size, widths, identity = len(covariance), covariance.widths, sparse.eye_array(len(covariance), format="csr")
    if covariance.blocks is None:
        return identity * covariance.diagonal**-0.5, size * float(np.log(covariance.diagonal))
    first, second = block_pairs(widths)
    entries, log_determinant = (covariance.diagonal * identity + covariance.blocks).tocsr()[first, second], 0.0
    for width in np.unique(widths):
        alike = np.repeat(widths == width, widths**2)
        values, vectors = np.linalg.eigh(entries[alike].reshape(-1, width, width))
        entries[alike] = (vectors / np.sqrt(values)[:, None] @ vectors.mT).ravel()
        log_determinant += float(np.log(values).sum())
    return sparse.csr_array((entries, (first, second)), (size, size)), log_determinant
