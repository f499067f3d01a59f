"""Ridge logistic regression on every inner fold at once.

The folds share one matrix and differ only in which rows count, so a step for all of them is two matrix products. They
also share one factorised Hessian, which preconditions conjugate gradients. Single precision is ample for a penalised
fit, and halves the time. With two classes there is one vector of coefficients; with more, one for each, adding up to 0.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import blas, lapack

from engine.models.tuning.inner import InnerFolds
from engine.threads import checkpoint

SINGLE = np.float32
# The intercept's penalty: too faint to matter, but it keeps a class that a fold lacks finite.
INTERCEPT_PENALTY = 0.01
# A fit stops when a step gains less than this, in log-likelihood summed over rows and for 1,000 of them.
ROUGH, FINE = 0.05, 1e-3
_MOST_STEPS = 60
_STEPS_PER_HESSIAN = 7
_FARTHEST_MOVE = 12.0
# From this many columns a Hessian costs more than the steps that it saves, and is made from this many rows a column.
_THINNED_COLUMNS, _ROWS_PER_COLUMN = 500, 3
_PRECONDITIONING_ROWS = 6000  # of design columns that are not held as an array


@dataclass(frozen=True, eq=False)
class RidgeFits:
    coefficients: np.ndarray  # (problems, classes or 1, design columns)
    odds: np.ndarray  # (problems, classes or 1, rows)
    penalties: np.ndarray  # (problems or 1, 1, design columns)
    loss: float  # the mean log loss of the tested rows


def probabilities_and_losses(odds: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities in the shape of `odds`, and each row's log loss."""
    if len(targets) == 1:
        exponentials = np.exp(odds.clip(-30, 30))
        total = exponentials + 1
        return exponentials / total, (np.log(total) + np.maximum(odds - 30, 0) - targets * odds)[:, 0]
    odds = odds - odds.max(axis=1, keepdims=True)
    exponentials = np.exp(np.maximum(odds, -30))
    total = exponentials.sum(axis=1)
    return exponentials / total[:, None], np.log(total) - np.einsum("pcn,cn->pn", odds, targets)


def one_hot_targets(truth: np.ndarray, classes: int) -> np.ndarray:
    return (truth == np.arange(classes == 2, classes)[:, None]).astype(SINGLE)


class Preconditioner:
    """For each class, the inverse of its block of the penalised Hessian. With more columns than rows, by Woodbury."""

    def __init__(
        self, design_columns: np.ndarray, probabilities: np.ndarray, train_mask: np.ndarray, thinned: bool
    ) -> None:
        self.wide = len(design_columns) > 1.5 * design_columns.shape[1]
        classes = len(probabilities)
        curvature = probabilities * (1 - probabilities) * (classes / (classes - 1) if classes > 1 else 1)
        self.design_columns = design_columns if self.wide else np.empty(0)  # else they need not outlive the Hessians
        self.roots = np.sqrt((curvature + 1e-4) * train_mask)
        self.hessians = [] if self.wide else [_hessian(design_columns, root, thinned) for root in self.roots]

    def factorise(self, penalty: np.ndarray) -> Self:
        self.penalty = np.maximum(penalty, 0.1) if self.wide else penalty
        if self.wide:
            scaled = self.design_columns / np.sqrt(self.penalty)[:, None]
            gram = blas.ssyrk(1, scaled.T, lower=1)
            matrices, added = [np.asfortranarray(gram * root * root[:, None]) for root in self.roots], np.ones(1)
        else:
            matrices, added = [hessian.copy(order="F") for hessian in self.hessians], penalty
        for matrix in matrices:
            np.fill_diagonal(matrix, matrix.diagonal() + added)
        self.factors = [cholesky(matrix) for matrix in matrices]
        return self

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        def solved(sides: np.ndarray) -> np.ndarray:
            by_class = [lapack.spotrs(factor, sides[:, k].T, lower=1)[0].T for k, factor in enumerate(self.factors)]
            return np.stack(by_class, axis=1)

        if self.wide:
            moves = _product(gradient / self.penalty, self.design_columns)
            step = (gradient - _product(solved(moves * self.roots) * self.roots, self.design_columns.T)) / self.penalty
        else:
            step = solved(gradient)
        return step - step.mean(axis=1, keepdims=True) if len(self.factors) > 1 else step

    def effective_degrees(self) -> np.ndarray:
        """Each column's effective degrees of freedom: 0 if the penalty decides its weight, and 1 if the rows do."""
        inverses = (lapack.strtri(factor, lower=1)[0] for factor in self.factors)
        if self.wide:
            inverses = (
                (inverse * root) @ self.design_columns.T for inverse, root in zip(inverses, self.roots, strict=True)
            )
        squares = np.mean([np.einsum("ij,ij->j", inverse, inverse) for inverse in inverses], axis=0)
        return (squares / self.penalty if self.wide else 1 - self.penalty * squares).clip(0, 1)


def _hessian(design_columns: np.ndarray, roots: np.ndarray, thinned: bool) -> np.ndarray:
    """Its lower triangle. If `thinned`, from a systematic sample of the rows with chances in step with their curvature.

    A preconditioner need only be near. The diagonal is at least the true one, for the sake of columns that are seldom
    far from 0, such as a rare level's.
    """
    wanted, curvatures = _ROWS_PER_COLUMN * len(design_columns), np.square(roots)
    if not thinned or len(design_columns) < _THINNED_COLUMNS or len(roots) < 1.5 * wanted:
        return blas.ssyrk(1, (design_columns * roots).T, trans=1, lower=1)
    kept, chances = _systematic_sample(curvatures, wanted)
    sample = design_columns.take(kept, axis=1)
    sample *= roots[kept] / np.sqrt(chances)
    hessian = blas.ssyrk(1, sample.T, trans=1, lower=1)
    diagonal = np.einsum("ij,ij,j->i", design_columns, design_columns, curvatures)
    np.fill_diagonal(hessian, np.maximum(hessian.diagonal(), diagonal))
    return hessian


def _systematic_sample(sizes: np.ndarray, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to so many places, drawn with chances in step with the sizes, and those chances."""
    chances = np.minimum(sizes * (wanted / sizes.sum(dtype=float)), 1)
    kept = np.flatnonzero(np.diff(np.floor(chances.cumsum() + 0.5), prepend=0))
    return kept, chances[kept].astype(SINGLE)


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """In place, with the diagonal raised by more than single precision's rounding can take off it."""
    np.fill_diagonal(matrix, matrix.diagonal() * (1 + 1e-4))
    factor, failed = lapack.spotrf(matrix, lower=1, overwrite_a=1)
    if failed:
        raise FloatingPointError("a penalised matrix is singular")
    return factor


class RidgeProblems:
    """`design_columns`, (p, rows), begins with the intercept. The last problem is the fit to all the rows.

    In place of an array, it may be anything that multiplies like one and whose `of_rows` gives some of it as one.
    """

    def __init__(
        self,
        design_columns: Any,
        targets: np.ndarray,
        folds: InnerFolds | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        self.design_columns, self.targets = design_columns, targets
        self.weights = None if weights is None else weights.astype(SINGLE)
        self.tests = folds.tests if folds else np.zeros((0, design_columns.shape[1]), bool)
        trains = folds.trains if folds else self.tests
        self.train_mask = np.vstack([trains, np.ones(design_columns.shape[1], bool)]).astype(SINGLE)
        if self.weights is not None:
            self.train_mask *= self.weights
        # Rows have ranks under today's defaults alone. Stored links keep the exact Hessian, and so their answers.
        self.thinned = bool(folds and folds.sample.resampling.ranks is not None)
        self.preconditioner: Preconditioner | None = None

    def null_coefficients(self) -> np.ndarray:
        """The weights that give every row the shares of the classes."""
        probabilities = np.average(self.targets, axis=1, weights=self.weights)
        coefficients = np.zeros((len(self.train_mask), len(probabilities), len(self.design_columns)), SINGLE)
        coefficients[:, :, 0] = (
            np.log(probabilities / (1 - probabilities))
            if len(probabilities) == 1
            else np.log(probabilities) - np.log(probabilities).mean()
        )
        return coefficients

    def _preconditioner(self, probabilities: np.ndarray) -> Preconditioner:
        mask = self.train_mask.mean(axis=0)
        if isinstance(self.design_columns, np.ndarray):
            return Preconditioner(self.design_columns, probabilities, mask, self.thinned)
        curvatures = ((probabilities * (1 - probabilities)).sum(axis=0) + 1e-3) * mask
        kept, chances = _systematic_sample(curvatures, _PRECONDITIONING_ROWS)
        return Preconditioner(self.design_columns.of_rows(kept), probabilities[:, kept], mask[kept] / chances, False)

    def solve(self, penalties: np.ndarray, start: np.ndarray, tolerance: float = ROUGH) -> RidgeFits:
        """Minimise each problem's log loss plus half the sum of `penalties` times squared weights."""
        penalties = penalties.astype(SINGLE).reshape(-1, 1, len(self.design_columns))
        coefficients, odds, train_mask = start, _product(start, self.design_columns), self.train_mask
        tolerance *= max(float(train_mask[-1].sum()) / 1000, 0.3)

        def evaluate(coefficients: np.ndarray, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            probabilities, losses = probabilities_and_losses(odds, self.targets)
            return (
                probabilities,
                losses,
                (losses * train_mask).sum(axis=1, dtype=float) + _dot(coefficients, penalties * coefficients) / 2,
            )

        probabilities, losses, objective = evaluate(coefficients, odds)
        direction, previous, size = np.zeros_like(coefficients), np.zeros_like(coefficients), np.ones(len(coefficients))
        for step in range(_MOST_STEPS):
            if step % _STEPS_PER_HESSIAN == 0:
                if self.preconditioner is None or step:
                    self.preconditioner = self._preconditioner(probabilities[-1])
                precondition = self.preconditioner.factorise(np.exp(np.log(penalties).mean(axis=0)[0]))
                direction[:] = 0
            checkpoint()
            residuals = (probabilities - self.targets) * train_mask[:, None]
            gradient = (self.design_columns @ residuals.reshape(-1, odds.shape[2]).T).T.reshape(coefficients.shape)
            gradient += penalties * coefficients
            preconditioned = precondition(gradient)
            beta = np.maximum(_dot(preconditioned, gradient - previous) / size, 0)
            previous, size = gradient, np.maximum(_dot(preconditioned, gradient), 1e-20)
            direction = _scaled(beta, direction) - preconditioned
            move = _product(direction, self.design_columns)
            weighted = probabilities * move
            variance = np.einsum("pcn,pcn->pn", weighted, move) - np.square(weighted.sum(axis=1))
            curvature = (variance * train_mask).sum(axis=1) + _dot(direction, penalties * direction)
            length = -_dot(gradient, direction) / np.maximum(curvature, 1e-20)
            length /= np.maximum(np.abs(length) * np.sqrt(np.square(move).mean(axis=(1, 2))) * 4 / _FARTHEST_MOVE, 1)
            for _ in range(12):
                tried = coefficients + _scaled(length, direction), odds + _scaled(length, move)
                probabilities, losses, reached = evaluate(*tried)
                if not (worse := reached > objective * (1 + 1e-6)).any():
                    break
                length[worse] *= 0.3
            (coefficients, odds), gain, objective = tried, (objective - reached).max(), reached
            if gain < tolerance and step:
                break
        return RidgeFits(coefficients, odds, penalties, self.tested_loss(losses))

    def tested_loss(self, losses: np.ndarray) -> float:
        """The mean over the tested rows, from each problem's loss in each row."""
        weights = np.broadcast_to(self.train_mask[-1], self.tests.shape)[self.tests]
        return float((losses[:-1][self.tests] * weights).sum(dtype=float) / (weights.sum(dtype=float) or 1))


def _product(stacked: np.ndarray, design_columns: Any) -> np.ndarray:
    """stacked @ design columns, as one matrix product for all problems and classes."""
    return (stacked.reshape(-1, len(design_columns)) @ design_columns).reshape(*stacked.shape[:2], -1)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("pcd,pcd->p", first, second).astype(float)


def _scaled(factors: np.ndarray, values: np.ndarray) -> np.ndarray:
    return factors.astype(SINGLE)[:, None, None] * values
