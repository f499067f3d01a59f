"""Maximum likelihood beside maximum a posteriori (MAP), as a normal prior on the weights grows stronger."""

from dataclasses import dataclass

import numpy as np

from engine.lab.learner import scorer, training_of
from engine.lab.optimisers import newton_path
from engine.lab.risk import COARSE, Quadrature, Scorer
from engine.lab.simulation import Simulation
from engine.models.logistic import fitting as logistic
from engine.models.options import Options

# The ridge penalty: one over the prior's variance for each standardised weight.
STRENGTHS = tuple(10 ** (quarter / 4) for quarter in range(-12, 13))


@dataclass(frozen=True, eq=False)
class Fit:
    scorer: Scorer
    slopes: np.ndarray  # (K - 1, dimensions) log-odds against the first class, per unit of each axis
    log_loss: float  # on the whole population, as is the excess error
    excess: float


@dataclass(frozen=True, eq=False)
class PriorStudy:
    likelihood: Fit  # if the rows are separated, wherever Newton's method gives up
    separated: bool
    posterior: dict[float, Fit]  # by strength
    bayes_log_loss: float

    @property
    def best_strength(self) -> float:
        return min(self.posterior, key=lambda strength: self.posterior[strength].log_loss)


def study_prior(simulation: Simulation) -> PriorStudy:
    population, training = simulation.population, training_of(simulation)
    quadrature, d = Quadrature(population, 4 * COARSE), population.dimensions

    def measured(scores: Scorer) -> Fit:
        corners = scores(np.eye(d, d + 1))  # one unit along each axis, then the origin
        odds = corners[1:] - corners[0]
        excess = quadrature.excess(quadrature.predictions(scores))
        return Fit(scores, odds[:, :-1] - odds[:, -1:], quadrature.log_loss(scores), excess)

    return PriorStudy(
        measured(newton_path(training).scorers[-1]),
        logistic.estimate(training, Options()).separated_rows is not None,
        {
            ridge: measured(scorer(training, logistic.fit(training, Options().replace(ridge=ridge))))
            for ridge in STRENGTHS
        },
        quadrature.log_loss(population.log_joint),
    )
