"""How a classifier does on the whole population, by integration rather than on test rows."""

from collections.abc import Callable

import numpy as np

from engine.analysis.boundaries import boundary_points
from engine.lab.population import Population
from engine.models.classifier import log_softmax, softmax

# A classifier: log scores of shape (K, n) at points of shape (dimensions, n).
DecisionFunction = Callable[[np.ndarray], np.ndarray]

FINE, COARSE = 2**16, 2**12
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
# The share of a bell outside a node is this power of a uniform number, which draws nodes far into the tails.
_TAIL_POWER = 3


def decision_points(population: Population, scorer: DecisionFunction) -> np.ndarray:
    """In one dimension, every place where the predicted class changes."""
    return boundary_points(scorer, population.ticks(2001)[0])


def exact_confusion(population: Population, scorer: DecisionFunction) -> np.ndarray:
    """In one dimension, P(true class i and predicted class j), from the distribution functions between the cuts."""
    places = decision_points(population, scorer)
    around = np.concatenate([places[:1] - 1, places, places[-1:] + 1]) if len(places) else np.zeros(2)
    predicted = scorer(((around[:-1] + around[1:]) / 2)[None]).argmax(axis=0)
    masses = np.diff(population.mass_below(np.concatenate([[-np.inf], places, [np.inf]])), axis=1)
    return masses @ np.eye(len(population.groups))[predicted]


def error_rate(confusion: np.ndarray) -> float:
    return float(confusion[~np.eye(len(confusion), dtype=bool)].sum())


class Quadrature:
    """Weighted points that stand for the population: a sunflower lattice on each bell, scaled to its shape.

    The class is summed out at each point, so no labels are drawn and an excess error is never negative. `extra`
    dimensions are standard normal noise in every class, which leaves the Bayes classifier as it is.
    """

    def __init__(self, population: Population, nodes: int = FINE, extra: int = 0) -> None:
        index = np.arange(nodes)
        uniform = (index + 0.5) / nodes
        angles = index * (_GOLDEN_ANGLE if population.dimensions == 2 else np.pi)
        directions = np.array([np.cos(angles), np.sin(angles)])[: population.dimensions]
        standard, weights = population.radius(uniform**_TAIL_POWER) * directions, uniform ** (_TAIL_POWER - 1)
        bells = list(population.components())
        points = np.hstack([centre + factor @ standard for _, _, centre, factor in bells])
        self.weights = np.concatenate([share * weights / weights.sum() for _, share, _, _ in bells])
        self.joint = softmax(population.log_joint(points)) * self.weights
        self.points = with_noise_features(points, extra, np.random.RandomState(0))
        self._regret = self.joint.max(axis=0) - self.joint

    def confusion(self, scorer: DecisionFunction) -> np.ndarray:
        """P(true class i and predicted class j)."""
        return self.joint @ np.eye(len(self.joint))[self.predictions(scorer)]

    def predictions(self, scorer: DecisionFunction) -> np.ndarray:
        return scorer(self.points).argmax(axis=0)

    def excess(self, predictions: np.ndarray) -> float:
        """E[max_k P(k | x) - P(predicted | x)]: the error rate less the Bayes error."""
        return float(np.take_along_axis(self._regret, predictions[None], axis=0).sum())

    def log_loss(self, scorer: DecisionFunction) -> float:
        return -float((self.joint * log_softmax(scorer(self.points))).sum())


def with_noise_features(points: np.ndarray, extra: int, random: np.random.RandomState) -> np.ndarray:
    return np.vstack([points, random.standard_normal((extra, points.shape[1]))])
