"""Maximum likelihood for logistic regression by Newton's method, and the proof that a maximum exists or not.

Class 0 is the reference, so parameters have shape (K - 1, d). Rows are the columns of `matrix`, and a `basis` of shape
(len(matrix), d) maps parameters to coefficients of its design columns, which spares a transformed copy of the rows.
A row of `sample_weight` w counts as w rows, and an `offset` is added to the log-odds with no coefficient.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial, reduce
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
# Tolerances. A step that moves the log-odds by r leaves an error of about r squared.
EXACT, ROUGH = 1e-5, _SHORT_REACH
# Long steps that gain less than this, three times running, are following the loss down an endless slope.
_NO_GAIN = 1e-8


@dataclass(frozen=True, eq=False)
class Solution:
    parameters: np.ndarray
    ridge: float
    losses: list[float]  # the penalised cross-entropy, summed over rows, at the start and after each step, if asked
    information: np.ndarray  # that loss's Hessian, before the last step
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


def _of_rows(sample_weight: np.ndarray | None, rows: slice) -> np.ndarray | None:
    return None if sample_weight is None else sample_weight[rows]


def derivatives(
    matrix: np.ndarray, truth: np.ndarray, odds: np.ndarray, sample_weight: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The cross-entropy's gradient, (K - 1, height), and its Hessian, with respect to the coefficients."""

    def of_run(run: slice) -> tuple[np.ndarray, np.ndarray]:
        return derivatives_in_one_thread(matrix[:, run], truth[run], odds[:, run], _of_rows(sample_weight, run))

    gradients, hessians = zip(*in_parallel(of_run, shares(len(truth)), matrix.size), strict=True)
    return reduce(add, gradients), reduce(add, hessians)


def derivatives_in_one_thread(
    matrix: np.ndarray, truth: np.ndarray, odds: np.ndarray, sample_weight: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    free, height = len(odds), len(matrix)
    gradient, hessian = np.zeros((free, height)), np.zeros((free * height, free * height))
    diagonal = np.zeros((free * height, height))
    for block in blocks(len(truth), free * height):
        rows, fitted = matrix[:, block], probabilities(odds[:, block].copy())
        residuals = fitted - (truth[block] == np.arange(1, free + 1)[:, None])
        if sample_weight is not None:  # every sum below has two factors, and each takes the weight's root
            root = np.sqrt(sample_weight[block])
            rows, residuals = rows * root, residuals * root
        gradient += residuals @ rows.T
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
    if len(hessian) == len(basis):
        return product(basis.T, product(basis.T, hessian).T)
    by_class = [slice(first, first + len(basis)) for first in range(0, len(hessian), len(basis))]
    half = np.concatenate([product(basis.T, hessian[block]) for block in by_class])
    return np.concatenate([product(basis.T, half.T[block]) for block in by_class])


def penalty_matrix(ridge: float, free: int, size: int, intercept: bool = True) -> np.ndarray:
    """The Hessian of ridge / 2 times the sum of squared parameters. The last goes free if it is an `intercept`.

    With more than two classes the parameters are measured from their mean over all K, so that no class is special.
    """
    one_class = np.diag([*[ridge] * (size - 1), 0.0 if intercept else ridge])
    return one_class if free == 1 else np.kron(np.eye(free) - 1 / (free + 1), one_class)


def cholesky(hessian: np.ndarray) -> np.ndarray | None:
    factor, failed = lapack.dpotrf(hessian, lower=True)
    return None if failed else factor


def solve(factor: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return lapack.dpotrs(factor, gradient.ravel(), lower=True)[0].reshape(gradient.shape)


def cross_entropy(odds: np.ndarray, truth: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
    def total(losses: np.ndarray) -> float:
        return float(losses.sum() if sample_weight is None else losses @ sample_weight)

    if len(odds) == 1:
        wrong_way = odds[0] * (1 - 2 * truth)
        return total(np.maximum(wrong_way, 0)) + total(np.log1p(np.exp(-np.abs(wrong_way))))
    return -total(np.take_along_axis(log_softmax(with_reference(odds)), truth[None], axis=0)[0])


class TrialStep:
    """The rows after the `coefficients` have made a `move`. Each figure is worked out when asked for."""

    def __init__(
        self,
        matrix: np.ndarray,
        truth: np.ndarray,
        coefficients: np.ndarray,
        move: np.ndarray,
        sample_weight: np.ndarray | None = None,
        offset: np.ndarray | None = None,
    ) -> None:
        self.matrix, self.truth, self.sample_weight, self.offset = matrix, truth, sample_weight, offset
        both, odds = np.concatenate([coefficients + move, move]), np.empty((2 * len(move), len(truth)))
        in_parallel(lambda run: np.matmul(both, matrix[:, run], out=odds[:, run]), shares(len(truth)), matrix.size)
        self.odds, self.change = odds[: len(move)], odds[len(move) :]
        if offset is not None:
            self.odds += offset
        if sample_weight is not None and not sample_weight.all():
            self.change *= sample_weight > 0

    def loss(self) -> float:
        def of_run(run: slice) -> float:
            return cross_entropy(self.odds[:, run], self.truth[run], _of_rows(self.sample_weight, run))

        return sum(in_parallel(of_run, shares(len(self.truth)), 4 * self.odds.size))

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        return derivatives(self.matrix, self.truth, self.odds, self.sample_weight)

    def reach(self) -> float:
        """The most that the move changed any row's log-odds between two classes."""
        if len(self.change) == 1:
            return float(max(self.change.max(initial=0), -self.change.min(initial=0)))
        return float((np.maximum(self.change.max(axis=0), 0) - np.minimum(self.change.min(axis=0), 0)).max(initial=0))

    def separates(self) -> bool:
        """Whether every row's own class leads, with no help from the offset."""
        odds = self.odds if self.offset is None else self.odds - self.offset
        return bool((_margins(odds, self.truth) > 0).all(where=self.every_row()))

    def improving_rows(self) -> np.ndarray:
        """The rows whose own class the move favoured by much."""
        change = with_reference(self.change)
        return np.take_along_axis(change, self.truth[None], axis=0)[0] - change.min(axis=0) > _SHORT_REACH

    def every_row(self) -> np.ndarray:
        return np.ones(len(self.truth), bool) if self.sample_weight is None else self.sample_weight > 0


Attempt = Callable[[np.ndarray, np.ndarray], TrialStep]


def minimise(
    matrix: np.ndarray,
    truth: np.ndarray,
    start: np.ndarray | None = None,
    *,
    sample_weight: np.ndarray | None = None,
    offset: np.ndarray | None = None,
    basis: np.ndarray | None = None,
    ridge: float = 0.0,
    intercept: bool = True,
    tolerance: float = EXACT,
    record_losses: bool = False,
) -> Solution:
    """Minimise the penalised cross-entropy, until a step moves no row's log-odds by `tolerance`.

    By default each design column has a parameter, there are two classes, and the search starts from zero.
    """
    basis = np.eye(len(matrix)) if basis is None else basis
    start = np.zeros((1, basis.shape[1])) if start is None else start
    attempt = partial(TrialStep, matrix, truth, sample_weight=sample_weight, offset=offset)
    mean_weight = 1.0 if sample_weight is None else float(sample_weight.mean())
    return minimise_by_trials(
        attempt, len(truth), basis, ridge, start, tolerance, record_losses, intercept, mean_weight
    )


def minimise_by_trials(
    attempt: Attempt,
    rows: int,
    basis: np.ndarray,
    ridge: float,
    start: np.ndarray,
    tolerance: float = EXACT,
    record_losses: bool = False,
    intercept: bool = True,
    mean_weight: float = 1.0,
) -> Solution:
    """The same for rows that are kept anywhere. Each attempt is one pass over them."""
    penalty = penalty_matrix(ridge, len(start), start.shape[1], intercept)

    def tried(parameters: np.ndarray, step: np.ndarray) -> tuple[TrialStep, Callable[[], float]]:
        """The loss is dear, and a short step is safe without it."""
        trial, moved = attempt(parameters @ basis.T, step @ basis.T), (parameters + step).ravel()
        return trial, cache(lambda: trial.loss() + float(moved @ penalty @ moved) / 2)

    trial, loss = tried(start, np.zeros_like(start))
    parameters, losses, idle = start, [loss()] if record_losses else [], 0
    for _ in range(_MOST_STEPS):
        gradient, hessian = trial.derivatives()
        gradient = gradient @ basis + (penalty @ parameters.ravel()).reshape(parameters.shape)
        information, before = in_basis(hessian, basis) + penalty, loss
        step, exact = _step(information, gradient, rows * mean_weight)
        trial, loss = tried(parameters, step)
        full_step, gain, reach, length = trial, -float(np.vdot(step, gradient)) / 2, trial.reach(), 1.0
        short = exact and reach < _SHORT_REACH
        # Plain Newton steps can diverge. Far out the loss is linear in the length, which says how much to cut.
        # One far row can overstate that, so the cuts grow by degrees.
        while not short and not loss() <= before() * (1 + 1e-12) - 1e-4 * length * gain and length * reach > 1e-9:
            length *= min(0.5, max(length / 10, before() / loss()))
            trial, loss = tried(parameters, length * step)
        parameters = parameters + length * step
        if record_losses:
            losses.append(loss())
        idle = idle + 1 if gain < _NO_GAIN * mean_weight else 0
        if short and (reach < tolerance or idle >= 3):
            return Solution(parameters, ridge, losses, information)
        if not ridge and not short and trial.separates():
            return Solution(parameters, ridge, losses, information, trial.every_row())
        if idle >= 3:
            break
    return Solution(parameters, ridge, losses, information, None if ridge else full_step.improving_rows())


def _step(hessian: np.ndarray, gradient: np.ndarray, rows: float) -> tuple[np.ndarray, bool]:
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
