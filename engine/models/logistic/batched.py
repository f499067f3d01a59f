"""Logistic regression on many training parts at once, each starting from the fit to all rows.

A part differs little from the whole, so its Hessian there serves for every step. One pass over the rows then yields
the gradients of all the parts, from two matrix products.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from engine.features.matrix import blocks
from engine.features.sampling import Sampling
from engine.models.logistic import newton
from engine.threads import in_parallel, shares

_MOST_PASSES = 40
# The error left in any standardised coefficient.
_TOLERANCE = 5e-9
# A part whose steps shrink more slowly than this needs fresh Hessians, or has no maximum.
_SLOWEST = 0.6
Derivatives = tuple[np.ndarray, np.ndarray]  # a gradient and a Hessian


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


class BatchedFoldSolver(ABC):
    """Solves parts of one set of rows, starting from `weights`, shape (K - 1, height), on the design columns."""

    def __init__(self, weights: np.ndarray, ridge: float) -> None:
        self.weights, self.ridge = weights, ridge

    @abstractmethod
    def derivatives(self, held_out: Sequence[slice]) -> tuple[Derivatives, list[Derivatives]]:
        """At the starting weights: those of all rows, and of each of these runs of them."""

    @abstractmethod
    def expected(self, weights: np.ndarray, held_out: Sequence[slice]) -> np.ndarray:
        """See `expected_sums`."""

    def solve(self, parts: Sequence[FoldProblem]) -> list[tuple[np.ndarray | None, bool]]:
        """Each part's parameters, and whether they are settled. If not, they are at best a place to start from."""
        (gradient, hessian), held = self.derivatives([part.held_out for part in parts])
        runs = [self._start(part, gradient - g, hessian - h) for part, (g, h) in zip(parts, held, strict=True)]
        active, starts = [run for run in runs if run], [run.parameters.copy() if run else None for run in runs]
        for _ in range(_MOST_PASSES):
            if not active:
                break
            weights = np.array([run.parameters @ run.part.basis.T for run in active])
            expected = self.expected(weights, [run.part.held_out for run in active])
            active = [run for run, sums in zip(active, expected, strict=True) if run.advance(sums)]
        pairs = zip(runs, starts, strict=True)
        return [(run.parameters, True) if run and run.converged else (start, False) for run, start in pairs]

    def _start(self, part: FoldProblem, gradient: np.ndarray, hessian: np.ndarray) -> _Iteration | None:
        """The first step is free: it minimises the part's quadratic approximation, in the part's own basis."""
        penalty = newton.penalty_matrix(self.ridge, len(gradient), part.basis.shape[1])
        factor = newton.cholesky(newton.in_basis(hessian, part.basis) + penalty)
        if factor is None:
            return None
        curvature_term = (hessian @ self.weights.ravel()).reshape(gradient.shape)
        parameters = newton.solve(factor, (curvature_term - gradient) @ part.basis)
        size = float(np.abs(parameters - newton.solve(factor, curvature_term @ part.basis)).max())
        # With a penalty that difference is not the step, so the rate is first measured one pass later.
        return _Iteration(part, factor, penalty, parameters, np.inf if self.ridge else size) if size < 1e50 else None


class InMemorySolver(BatchedFoldSolver):
    def __init__(
        self, matrix: np.ndarray, truth: np.ndarray, weights: np.ndarray, ridge: float, sampling: Sampling
    ) -> None:
        super().__init__(weights, ridge)
        self.matrix, self.truth, self.sampling = matrix, truth, sampling
        self._whole: Derivatives | None = None

    def derivatives(self, held_out: Sequence[slice]) -> tuple[Derivatives, list[Derivatives]]:
        def of_run(run: slice) -> Derivatives:
            rows = self.matrix[:, run]
            return newton.derivatives_in_one_thread(
                rows, self.truth[run], self.weights @ rows, self.sampling[run].weights
            )

        rows = sum(run.stop - run.start for run in held_out)
        held = in_parallel(of_run, held_out, rows * len(self.matrix))
        if self._whole is None:
            pieces = held if rows == len(self.truth) else in_parallel(of_run, shares(len(self.truth)), self.matrix.size)
            self._whole = reduce(add, (g for g, _ in pieces)), reduce(add, (h for _, h in pieces))
        return self._whole, held

    def expected(self, weights: np.ndarray, held_out: Sequence[slice]) -> np.ndarray:
        return expected_sums(self.matrix, weights, held_out, self.sampling.weights)


def expected_sums(
    matrix: np.ndarray, weights: np.ndarray, held_out: Sequence[slice], sample_weight: np.ndarray | None = None
) -> np.ndarray:
    """For each part's weights, (parts, K - 1, height), its training rows summed by each class's probability."""
    stacked = weights.reshape(-1, len(matrix))
    starts, stops = np.array([(run.start, run.stop) for run in held_out]).T

    def over(share: slice) -> np.ndarray:
        sums = np.zeros_like(stacked)
        for block in blocks(share.stop, (len(stacked) + len(matrix)) // 2, share.start):
            rows = matrix[:, block]
            fitted = newton.probabilities((stacked @ rows).reshape(*weights.shape[:2], -1))
            for index in np.flatnonzero((starts < block.stop) & (stops > block.start)):
                fitted[index, :, max(starts[index] - block.start, 0) : stops[index] - block.start] = 0
            if sample_weight is not None:
                fitted *= sample_weight[block]
            sums += fitted.reshape(len(stacked), -1) @ rows.T
        return sums

    return reduce(add, in_parallel(over, shares(matrix.shape[1]), matrix.size)).reshape(weights.shape)
