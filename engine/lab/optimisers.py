"""How logistic regression is fitted: two optimisers step by step, and maximum likelihood beside MAP."""

from dataclasses import dataclass

import numpy as np

from engine.lab.risk import COARSE, DecisionFunction, Quadrature
from engine.lab.simulation import Simulation, decision_function, training_of
from engine.models.logistic import fitting as logistic
from engine.models.logistic import newton
from engine.models.options import Options
from engine.models.training import Training

OPTIMISERS = {"gradient": "Gradient descent", "newton": "Newton's method"}
GRADIENT_STEPS = 200
# Newton's method stops where R's glm does: after 25 steps, or when the deviance changes by less than this share.
NEWTON_STEPS = 25
_DEVIANCE_TOLERANCE = 1e-8
# A path has arrived when its mean cross-entropy is this near to the least.
CONVERGENCE_TOLERANCE = 1e-4
# The ridge penalty: one over the prior's variance for each standardised weight.
RIDGE_PENALTIES = tuple(10 ** (quarter / 4) for quarter in range(-12, 13))


@dataclass(frozen=True, eq=False)
class OptimiserPath:
    """Step 0 is the start, where every class is equally likely."""

    losses: np.ndarray  # the mean cross-entropy on the sample
    scorers: list[DecisionFunction]

    def at(self, step: int) -> DecisionFunction:
        """A path that has stopped stays where it is."""
        return self.scorers[min(step, len(self.scorers) - 1)]

    @property
    def overshoots(self) -> bool:
        return bool((np.diff(self.losses) > 1e-9).any())


@dataclass(frozen=True, eq=False)
class OptimiserComparison:
    paths: dict[str, OptimiserPath]
    least: float | None  # the least mean cross-entropy, or None if the rows are separated and it is never reached

    def arrival(self, optimiser: str) -> int | None:
        """The first step that comes within CONVERGENCE_TOLERANCE of the least loss."""
        if self.least is None:
            return None
        near = np.flatnonzero(self.paths[optimiser].losses < self.least + CONVERGENCE_TOLERANCE)
        return int(near[0]) if len(near) else None


class _Likelihood:
    """The mean cross-entropy as a function of weights on the centred, standardised columns, and an intercept."""

    def __init__(self, training: Training) -> None:
        self.training, self.truth = training, training.data.truth
        self.matrix = logistic.basis(training).T @ training.data.rows.matrix
        self.centre = self.matrix[:-1].mean(axis=1)
        self.matrix[:-1] -= self.centre[:, None]
        self.start = np.zeros((len(training.count) - 1, len(self.matrix)))

    def loss(self, parameters: np.ndarray) -> float:
        return newton.cross_entropy(parameters @ self.matrix, self.truth) / len(self.truth)

    def derivatives(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, hessian = newton.derivatives(self.matrix, self.truth, parameters @ self.matrix)
        return gradient / len(self.truth), hessian / len(self.truth)

    def scorer(self, parameters: np.ndarray) -> DecisionFunction:
        uncentred = parameters.copy()
        uncentred[:, -1] -= parameters[:, :-1] @ self.centre
        return decision_function(self.training, logistic.as_classifier(self.training, Options(), uncentred, 0.0))

    def path(self, steps: list[np.ndarray]) -> OptimiserPath:
        return OptimiserPath(np.array([self.loss(step) for step in steps]), [self.scorer(step) for step in steps])


def gradient_path(training: Training, rate: float) -> OptimiserPath:
    """w <- w - rate x gradient"""
    likelihood = _Likelihood(training)
    steps = [likelihood.start]
    for _ in range(GRADIENT_STEPS):
        steps.append(steps[-1] - rate * likelihood.derivatives(steps[-1])[0])
    return likelihood.path(steps)


def newton_path(training: Training) -> OptimiserPath:
    """w <- w - Hessian^-1 gradient, halving any step that would raise the loss. There is no penalty."""
    likelihood = _Likelihood(training)
    steps, loss = [likelihood.start], likelihood.loss(likelihood.start)
    for _ in range(NEWTON_STEPS):
        gradient, hessian = likelihood.derivatives(steps[-1])
        factor = newton.cholesky(hessian)
        if factor is None:  # the probabilities have rounded to 0 and 1
            break
        move = newton.solve(factor, gradient)
        for _ in range(60):
            if (lower := likelihood.loss(steps[-1] - move)) <= loss:
                break
            move /= 2
        else:
            break
        steps.append(steps[-1] - move)
        gain, loss = loss - lower, lower
        if gain < _DEVIANCE_TOLERANCE * (loss + 0.1 / (2 * training.size)):
            break
    return likelihood.path(steps)


def compare_optimisers(training: Training, rate: float) -> OptimiserComparison:
    best = logistic.estimate(training, Options(), record_losses=True)
    least = best.losses[-1] / training.size if best.separated_rows is None else None
    return OptimiserComparison({"gradient": gradient_path(training, rate), "newton": newton_path(training)}, least)


@dataclass(frozen=True, eq=False)
class LogisticFit:
    scorer: DecisionFunction
    slopes: np.ndarray  # (K - 1, dimensions) log-odds against the first class, per unit of each axis
    log_loss: float  # on the whole population, as is the excess error
    excess: float


@dataclass(frozen=True, eq=False)
class RidgePath:
    likelihood: LogisticFit  # if the rows are separated, wherever Newton's method gives up
    separated: bool
    posterior: dict[float, LogisticFit]  # by strength
    bayes_log_loss: float

    @property
    def best_strength(self) -> float:
        return min(self.posterior, key=lambda strength: self.posterior[strength].log_loss)


def ridge_path(simulation: Simulation) -> RidgePath:
    population, training = simulation.population, training_of(simulation)
    quadrature, d = Quadrature(population, 4 * COARSE), population.dimensions

    def measured(scores: DecisionFunction) -> LogisticFit:
        corners = scores(np.eye(d, d + 1))  # one unit along each axis, then the origin
        odds = corners[1:] - corners[0]
        excess = quadrature.excess(quadrature.predictions(scores))
        return LogisticFit(scores, odds[:, :-1] - odds[:, -1:], quadrature.log_loss(scores), excess)

    return RidgePath(
        measured(newton_path(training).scorers[-1]),
        logistic.estimate(training, Options()).separated_rows is not None,
        {
            ridge: measured(decision_function(training, logistic.fit(training, Options().replace(ridge=ridge))))
            for ridge in RIDGE_PENALTIES
        },
        quadrature.log_loss(population.log_joint),
    )
