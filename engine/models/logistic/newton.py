"""Maximum likelihood for logistic regression by Newton's method, and the proof that a maximum exists or not.

Class 0 is the reference, so parameters have shape (K - 1, d). Rows are the columns of `matrix`, and a `basis` of shape
(len(matrix), d) maps parameters to weights on its lines, which spares a transformed copy of the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np
from scipy.linalg import lapack

from engine.features.matrix import blocks
from engine.models.algebra import product
from engine.models.classifier import log_softmax
from engine.threads import in_parallel, shares

_MOST_STEPS = 200
# If a Newton step moves no row's log-odds by 1, its reweighted residuals are positive and orthogonal to the columns,
# and by Stiemke's lemma no direction separates the classes. Half of that leaves room for rounding.
_SHORT_REACH = 0.5
_FINAL_REACH = 1e-5
# Long steps that gain less than this, three times running, are following the loss down an endless slope.
_NO_GAIN = 1e-8


@dataclass(frozen=True, eq=False)
class Solution:
    parameters: np.ndarray
    ridge: float
    losses: list[float]  # the penalised cross-entropy, summed over rows, at the start and after each step
    separated_rows: np.ndarray | None = None  # if no unpenalised maximum exists, the rows whose fit improves for ever


def with_reference(odds: np.ndarray) -> np.ndarray:
    return np.vstack([np.zeros((1, odds.shape[1])), odds])


def probabilities(odds: np.ndarray) -> np.ndarray:
    """Turn log-odds against class 0, shape (..., K - 1, rows), into the probabilities of those classes, in place."""
    if odds.shape[-2] == 1:
        with np.errstate(over="ignore"):
            np.exp(np.negative(odds, out=odds), out=odds)
        odds += 1
        return np.reciprocal(odds, out=odds)
    reference: float | np.ndarray = 1.0
    if odds.max() > 600:  # exp would soon overflow
        top = np.maximum(odds.max(axis=-2, keepdims=True), 0)
        odds -= top
        reference = np.exp(-top)
    np.exp(odds, out=odds)
    odds *= 1 / (odds.sum(axis=-2, keepdims=True) + reference)
    return odds


def derivatives(matrix: np.ndarray, truth: np.ndarray, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cross-entropy's gradient, (K - 1, height), and its Hessian, with respect to weights on the matrix's lines."""

    def of_run(run: slice) -> tuple[np.ndarray, np.ndarray]:
        return derivatives_in_one_thread(matrix[:, run], truth[run], odds[:, run])

    gradients, hessians = zip(*in_parallel(of_run, shares(len(truth)), matrix.size), strict=True)
    return reduce(add, gradients), reduce(add, hessians)


def derivatives_in_one_thread(matrix: np.ndarray, truth: np.ndarray, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    free, height = len(odds), len(matrix)
    gradient, hessian = np.zeros((free, height)), np.zeros((free * height, free * height))
    diagonal = np.zeros((free * height, height))
    for block in blocks(len(truth), free * height):
        rows, fitted = matrix[:, block], probabilities(odds[:, block].copy())
        gradient += (fitted - (truth[block] == np.arange(1, free + 1)[:, None])) @ rows.T
        if free == 1:
            weighted = rows * np.sqrt(fitted * (1 - fitted))
            hessian += weighted @ weighted.T
        else:
            weighted = (fitted[:, None, :] * rows).reshape(free * height, -1)
            hessian -= weighted @ weighted.T
            diagonal += weighted @ rows.T
    for first in range(0, free * height, height):
        hessian[first : first + height, first : first + height] += diagonal[first : first + height]
    return gradient, hessian


def in_basis(hessian: np.ndarray, basis: np.ndarray) -> np.ndarray:
    by_class = [slice(first, first + len(basis)) for first in range(0, len(hessian), len(basis))]
    half = np.concatenate([product(basis.T, hessian[lines]) for lines in by_class])
    return np.concatenate([product(basis.T, half.T[lines]) for lines in by_class])


def penalty_matrix(ridge: float, free: int, size: int) -> np.ndarray:
    """The Hessian of ridge / 2 times the sum of squared weights. The last parameter is the intercept, and is free.

    With more than two classes the weights are measured from their mean over all K, so that no class is special.
    """
    classes = np.eye(free) - (1 / (free + 1) if free > 1 else 0)
    return np.kron(classes, np.diag([*[ridge] * (size - 1), 0.0]))


def cholesky(hessian: np.ndarray) -> np.ndarray | None:
    factor, failed = lapack.dpotrf(hessian, lower=True)
    return None if failed else factor


def solve(factor: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return lapack.dpotrs(factor, gradient.ravel(), lower=True)[0].reshape(gradient.shape)


def cross_entropy(odds: np.ndarray, truth: np.ndarray) -> float:
    if len(odds) == 1:
        wrong_way = odds[0] * (1 - 2 * truth)
        return float(np.maximum(wrong_way, 0).sum() + np.log1p(np.exp(-np.abs(wrong_way))).sum())
    return -float(np.take_along_axis(log_softmax(with_reference(odds)), truth[None], axis=0).sum())


class TrialStep:
    """The rows after `weights` on the matrix's lines have made a `move`. Each figure is worked out when asked for."""

    def __init__(self, matrix: np.ndarray, truth: np.ndarray, weights: np.ndarray, move: np.ndarray) -> None:
        self.matrix, self.truth = matrix, truth
        both, odds = np.concatenate([weights + move, move]), np.empty((2 * len(move), len(truth)))
        in_parallel(lambda run: np.matmul(both, matrix[:, run], out=odds[:, run]), shares(len(truth)), matrix.size)
        self.odds, self.change = odds[: len(move)], odds[len(move) :]

    def loss(self) -> float:
        odds, truth = self.odds, self.truth
        return sum(in_parallel(lambda run: cross_entropy(odds[:, run], truth[run]), shares(len(truth)), 4 * odds.size))

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        return derivatives(self.matrix, self.truth, self.odds)

    def reach(self) -> float:
        """The most that the move changed any row's log-odds between two classes."""
        if len(self.change) == 1:
            return float(max(self.change.max(initial=0), -self.change.min(initial=0)))
        return float((np.maximum(self.change.max(axis=0), 0) - np.minimum(self.change.min(axis=0), 0)).max(initial=0))

    def separates(self) -> bool:
        """Whether every row's own class leads."""
        return bool((_margins(self.odds, self.truth) > 0).all())

    def gainers(self) -> np.ndarray:
        """The rows whose own class the move favoured by much."""
        change = with_reference(self.change)
        return np.take_along_axis(change, self.truth[None], axis=0)[0] - change.min(axis=0) > _SHORT_REACH

    def every_row(self) -> np.ndarray:
        return np.ones(len(self.truth), bool)


Attempt = Callable[[np.ndarray, np.ndarray], TrialStep]


def minimise(
    matrix: np.ndarray, truth: np.ndarray, basis: np.ndarray, ridge: float, start: np.ndarray, rough: bool = False
) -> Solution:
    """Minimise the penalised cross-entropy. A `rough` answer stops after the first short step."""
    return minimise_by_trials(partial(TrialStep, matrix, truth), len(truth), basis, ridge, start, rough)


def minimise_by_trials(
    attempt: Attempt, rows: int, basis: np.ndarray, ridge: float, start: np.ndarray, rough: bool = False
) -> Solution:
    """The same for rows that are kept anywhere. Each attempt is one pass over them."""
    penalty = penalty_matrix(ridge, *start.shape)

    def tried(parameters: np.ndarray, step: np.ndarray) -> tuple[TrialStep, float]:
        trial, moved = attempt(parameters @ basis.T, step @ basis.T), (parameters + step).ravel()
        return trial, trial.loss() + float(moved @ penalty @ moved) / 2

    trial, loss = tried(start, np.zeros_like(start))
    parameters, losses, idle = start, [loss], 0
    for _ in range(_MOST_STEPS):
        gradient, hessian = trial.derivatives()
        gradient = gradient @ basis + (penalty @ parameters.ravel()).reshape(parameters.shape)
        step, exact = _step(in_basis(hessian, basis) + penalty, gradient, rows)
        trial, loss = tried(parameters, step)
        full_step, gain, reach, length = trial, -float((step * gradient).sum()) / 2, trial.reach(), 1.0
        short = exact and reach < _SHORT_REACH
        # Plain Newton steps can diverge. Far out the loss is linear in the length, which says how much to cut.
        while not short and not loss <= losses[-1] * (1 + 1e-12) - 1e-4 * length * gain and length * reach > 1e-9:
            length *= min(0.5, losses[-1] / loss)
            trial, loss = tried(parameters, length * step)
        parameters = parameters + length * step
        losses.append(loss)
        idle = idle + 1 if gain < _NO_GAIN else 0
        if short and (rough or reach < _FINAL_REACH or idle >= 3):
            return Solution(parameters, ridge, losses)
        if not ridge and not short and trial.separates():
            return Solution(parameters, ridge, losses, trial.every_row())
        if idle >= 3:
            break
    return Solution(parameters, ridge, losses, None if ridge else full_step.gainers())


def _step(hessian: np.ndarray, gradient: np.ndarray, rows: int) -> tuple[np.ndarray, bool]:
    """The Newton step, and whether it is exact. Rounded probabilities can leave the Hessian singular."""
    damping = 0.0
    while damping < rows * 1e30:
        factor = cholesky(hessian + damping * np.eye(len(hessian)) if damping else hessian)
        if factor is not None and np.abs(step := -solve(factor, gradient)).max() < 1e50:
            return step, not damping
        damping = max(100 * damping, 1e-13 * rows)
    raise FloatingPointError("the likelihood has no usable curvature")


def _margins(odds: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """How far each row's own class leads the best of the others."""
    if len(odds) == 1:
        return odds[0] * (2 * truth - 1)
    scores, each = with_reference(odds), np.arange(len(truth))
    true_class = scores[truth, each]
    scores[truth, each] = -np.inf
    return true_class - scores.max(axis=0)
