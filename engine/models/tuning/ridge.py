"""Ridge logistic regression on every inner fold at once.

The folds share one matrix and differ only in which rows count, so a step for all of them is two matrix products. They
also share one factorised Hessian, which preconditions conjugate gradients. Single precision is ample for a penalised
fit, and halves the time. With two classes there is one line of weights; with more, one for each, adding up to 0.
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
_STEPS_A_HESSIAN = 7
_FARTHEST_MOVE = 12.0


@dataclass(frozen=True, eq=False)
class RidgeFits:
    weights: np.ndarray  # (problems, classes or 1, lines)
    odds: np.ndarray  # (problems, classes or 1, rows)
    penalties: np.ndarray  # (problems or 1, 1, lines)
    loss: float  # the mean log loss of the tested rows


def shares_and_losses(odds: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities in the shape of `odds`, and each row's log loss."""
    if len(targets) == 1:
        raised = np.exp(odds.clip(-30, 30))
        total = raised + 1
        return raised / total, (np.log(total) + np.maximum(odds - 30, 0) - targets * odds)[:, 0]
    odds = odds - odds.max(axis=1, keepdims=True)
    raised = np.exp(np.maximum(odds, -30))
    total = raised.sum(axis=1)
    return raised / total[:, None], np.log(total) - np.einsum("pcn,cn->pn", odds, targets)


def targets_of(truth: np.ndarray, classes: int) -> np.ndarray:
    return (truth == np.arange(classes == 2, classes)[:, None]).astype(SINGLE)


class Preconditioner:
    """For each class, the inverse of its block of the penalised Hessian. With more lines than rows, by Woodbury."""

    def __init__(self, lines: np.ndarray, shares: np.ndarray, counted: np.ndarray) -> None:
        self.wide = len(lines) > 1.5 * lines.shape[1]
        classes = len(shares)
        curvature = shares * (1 - shares) * (classes / (classes - 1) if classes > 1 else 1)
        self.lines, self.roots = lines, np.sqrt((curvature + 1e-4) * counted)
        self.hessians = [] if self.wide else [blas.ssyrk(1, (lines * root).T, trans=1, lower=1) for root in self.roots]

    def factorise(self, penalty: np.ndarray) -> Self:
        self.penalty = np.maximum(penalty, 0.1) if self.wide else penalty
        if self.wide:
            scaled = self.lines / np.sqrt(self.penalty)[:, None]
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
            moves = _product(gradient / self.penalty, self.lines)
            step = (gradient - _product(solved(moves * self.roots) * self.roots, self.lines.T)) / self.penalty
        else:
            step = solved(gradient)
        return step - step.mean(axis=1, keepdims=True) if len(self.factors) > 1 else step

    def freedom(self) -> np.ndarray:
        """Each line's effective degrees of freedom: 0 if the penalty decides its weight, and 1 if the rows do."""
        inverses = (lapack.strtri(factor, lower=1)[0] for factor in self.factors)
        if self.wide:
            inverses = ((inverse * root) @ self.lines.T for inverse, root in zip(inverses, self.roots, strict=True))
        squares = np.mean([np.einsum("ij,ij->j", inverse, inverse) for inverse in inverses], axis=0)
        return (squares / self.penalty if self.wide else 1 - self.penalty * squares).clip(0, 1)


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """In place, with the diagonal raised by more than single precision's rounding can take off it."""
    np.fill_diagonal(matrix, matrix.diagonal() * (1 + 1e-4))
    factor, failed = lapack.spotrf(matrix, lower=1, overwrite_a=1)
    if failed:
        raise FloatingPointError("a penalised matrix is singular")
    return factor


class RidgeProblems:
    """`lines`, of shape (lines, rows), begins with a line of ones. The last problem is the fit to all the rows.

    In place of an array, `lines` may be anything that multiplies like one, if a preconditioner is then supplied.
    """

    def __init__(self, lines: Any, targets: np.ndarray, folds: InnerFolds | None = None) -> None:
        self.lines, self.targets = lines, targets
        self.tests = folds.tests if folds else np.zeros((0, lines.shape[1]), bool)
        trains = folds.trains if folds else self.tests
        self.counted = np.vstack([trains, np.ones(lines.shape[1], bool)]).astype(SINGLE)
        self.preconditioner: Preconditioner | None = None

    def flat(self) -> np.ndarray:
        """The weights that give every row the shares of the classes."""
        shares = self.targets.mean(axis=1)
        weights = np.zeros((len(self.counted), len(shares), len(self.lines)), SINGLE)
        weights[:, :, 0] = np.log(shares / (1 - shares)) if len(shares) == 1 else np.log(shares) - np.log(shares).mean()
        return weights

    def solve(self, penalties: np.ndarray, start: np.ndarray, tolerance: float = ROUGH) -> RidgeFits:
        """Minimise each problem's log loss plus half the sum of `penalties` times squared weights."""
        penalties = penalties.astype(SINGLE).reshape(-1, 1, len(self.lines))
        weights, odds, counted = start, _product(start, self.lines), self.counted
        tolerance *= max(counted.shape[1] / 1000, 0.3)

        def measured(weights: np.ndarray, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            shares, losses = shares_and_losses(odds, self.targets)
            return shares, losses, (losses * counted).sum(axis=1, dtype=float) + _dot(weights, penalties * weights) / 2

        shares, losses, objective = measured(weights, odds)
        direction, previous, size = np.zeros_like(weights), np.zeros_like(weights), np.ones(len(weights))
        for step in range(_MOST_STEPS):
            if step % _STEPS_A_HESSIAN == 0:
                if self.preconditioner is None or (step and isinstance(self.lines, np.ndarray)):
                    self.preconditioner = Preconditioner(self.lines, shares[-1], counted.mean(axis=0))
                precondition = self.preconditioner.factorise(np.exp(np.log(penalties).mean(axis=0)[0]))
                direction[:] = 0
            checkpoint()
            residuals = (shares - self.targets) * counted[:, None]
            gradient = (self.lines @ residuals.reshape(-1, odds.shape[2]).T).T.reshape(weights.shape)
            gradient += penalties * weights
            steepest = precondition(gradient)
            carried = np.maximum(_dot(steepest, gradient - previous) / size, 0)
            previous, size = gradient, np.maximum(_dot(steepest, gradient), 1e-20)
            direction = _scaled(carried, direction) - steepest
            move = _product(direction, self.lines)
            weighted = shares * move
            bend = np.einsum("pcn,pcn->pn", weighted, move) - np.square(weighted.sum(axis=1))
            curvature = (bend * counted).sum(axis=1) + _dot(direction, penalties * direction)
            length = -_dot(gradient, direction) / np.maximum(curvature, 1e-20)
            length /= np.maximum(np.abs(length) * np.sqrt(np.square(move).mean(axis=(1, 2))) * 4 / _FARTHEST_MOVE, 1)
            for _ in range(12):
                tried = weights + _scaled(length, direction), odds + _scaled(length, move)
                shares, losses, reached = measured(*tried)
                if not (worse := reached > objective * (1 + 1e-6)).any():
                    break
                length[worse] *= 0.3
            (weights, odds), gain, objective = tried, (objective - reached).max(), reached
            if gain < tolerance and step:
                break
        tested_loss = float(losses[:-1][self.tests].sum(dtype=float)) / max(self.tests.sum(), 1)
        return RidgeFits(weights, odds, penalties, tested_loss)


def _product(stacked: np.ndarray, lines: Any) -> np.ndarray:
    """stacked @ lines, as one matrix product for all problems and classes."""
    return (stacked.reshape(-1, len(lines)) @ lines).reshape(*stacked.shape[:2], -1)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("pcd,pcd->p", first, second).astype(float)


def _scaled(factors: np.ndarray, values: np.ndarray) -> np.ndarray:
    return factors.astype(SINGLE)[:, None, None] * values
