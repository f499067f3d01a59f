"""Logistic regression on many training parts at once, each starting from the fit to all rows.

A part differs little from the whole, so its Hessian there serves for every step. One pass over the rows then yields
the gradients of all the parts, from two matrix products.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from engine.features.matrix import blocks
from engine.models.logistic import newton
from engine.threads import in_parallel, shares

_MOST_PASSES = 40
# The error left in any standardised coefficient.
_TOLERANCE = 5e-9
# A part whose steps shrink more slowly than this needs fresh Hessians, or has no maximum.
_SLOWEST = 0.6


@dataclass(frozen=True, eq=False)
class FoldProblem:
    held_out: slice
    basis: np.ndarray
    sums: np.ndarray  # (K - 1, height) the sum of its rows in each class but the first


@dataclass(eq=False)
class _Iteration:
    part: FoldProblem
    factor: np.ndarray
    penalty: np.ndarray
    parameters: np.ndarray
    last_step: float
    converged: bool = False

    def advance(self, expected: np.ndarray) -> bool:
        """Take a step, and say whether another is needed."""
        gradient = (expected - self.part.sums) @ self.part.basis
        step = newton.solve(self.factor, gradient.ravel() + self.penalty @ self.parameters.ravel())
        self.parameters -= step.reshape(self.parameters.shape)
        size = float(np.abs(step).max())
        rate, self.last_step = size / max(self.last_step, 1e-300), size
        self.converged = size < _TOLERANCE / 100 or (0 < rate < _SLOWEST and size * rate / (1 - rate) < _TOLERANCE)
        return rate < _SLOWEST and not self.converged


class BatchedFoldSolver:
    """Solves parts of one set of rows, starting from `weights`, shape (K - 1, height), on the matrix's lines."""

    def __init__(self, matrix: np.ndarray, truth: np.ndarray, weights: np.ndarray, ridge: float) -> None:
        self.matrix, self.truth, self.weights, self.ridge = matrix, truth, weights, ridge
        self.odds = newton.odds_at(weights, matrix)
        self._whole: tuple[np.ndarray, np.ndarray] | None = None

    def solve(self, parts: Sequence[FoldProblem]) -> list[tuple[np.ndarray | None, bool]]:
        """Each part's parameters, and whether they are settled. If not, they are at best a place to start from."""
        rows = sum(part.held_out.stop - part.held_out.start for part in parts)
        held = in_parallel(self._derivatives, (part.held_out for part in parts), rows * len(self.matrix))
        if self._whole is None:
            pieces = held if rows == len(self.truth) else [newton.derivatives(self.matrix, self.truth, self.odds)]
            self._whole = reduce(add, (g for g, _ in pieces)), reduce(add, (h for _, h in pieces))
        gradient, hessian = self._whole
        runs = [self._start(part, gradient - g, hessian - h) for part, (g, h) in zip(parts, held, strict=True)]
        active, starts = [run for run in runs if run], [run.parameters.copy() if run else None for run in runs]
        for _ in range(_MOST_PASSES):
            if not active:
                break
            active = [run for run, sums in zip(active, self._expected(active), strict=True) if run.advance(sums)]
        pairs = zip(runs, starts, strict=True)
        return [(run.parameters, True) if run and run.converged else (start, False) for run, start in pairs]

    def _derivatives(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        return newton.derivatives_in_one_thread(self.matrix[:, rows], self.truth[rows], self.odds[:, rows])

    def _start(self, part: FoldProblem, gradient: np.ndarray, hessian: np.ndarray) -> _Iteration | None:
        """The first step is free: it minimises the part's quadratic approximation, in the part's own basis."""
        penalty = newton.penalty_matrix(self.ridge, len(gradient), part.basis.shape[1])
        factor = newton.cholesky(newton.in_basis(hessian, part.basis) + penalty)
        if factor is None:
            return None
        pull = (hessian @ self.weights.ravel()).reshape(gradient.shape)
        parameters = newton.solve(factor, (pull - gradient) @ part.basis)
        size = float(np.abs(parameters - newton.solve(factor, pull @ part.basis)).max())
        # With a penalty that difference is not the step, so the rate is first measured one pass later.
        return _Iteration(part, factor, penalty, parameters, np.inf if self.ridge else size) if size < 1e50 else None

    def _expected(self, runs: Sequence[_Iteration]) -> np.ndarray:
        """For each run, the sums of its training rows weighted by each class's probability."""
        weights = np.concatenate([run.parameters @ run.part.basis.T for run in runs])
        starts, stops = np.array([(run.part.held_out.start, run.part.held_out.stop) for run in runs]).T

        def over(share: slice) -> np.ndarray:
            sums = np.zeros_like(weights)
            for block in blocks(share.stop, (len(weights) + len(self.matrix)) // 2, share.start):
                rows = self.matrix[:, block]
                fitted = newton.probabilities((weights @ rows).reshape(len(runs), len(self.weights), -1))
                for index in np.flatnonzero((starts < block.stop) & (stops > block.start)):
                    fitted[index, :, max(starts[index] - block.start, 0) : stops[index] - block.start] = 0
                sums += fitted.reshape(len(weights), -1) @ rows.T
            return sums

        sums = reduce(add, in_parallel(over, shares(len(self.truth)), self.matrix.size))
        return sums.reshape(len(runs), len(self.weights), -1)
