"""The four models, fitted to one sample, beside the Bayes classifier."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.analysis.boundaries import GRID, MOST_POINTS, boundary_lines
from engine.analysis.fitted import stratified_sample
from engine.errors import Note
from engine.lab.population import Population
from engine.lab.risk import DecisionFunction, Quadrature, decision_points, error_rate, exact_confusion
from engine.lab.simulation import Simulation, decision_function, fit_all, training_of

_LINE_TICKS = 401


@dataclass(frozen=True, eq=False)
class SamplePlot:
    population: Population
    grid: tuple[np.ndarray, ...]
    bayes: np.ndarray  # the true boundary; see `boundary`
    points: np.ndarray  # (dimensions, n) the rows that are drawn
    truth: np.ndarray
    rows: int  # in the whole sample

    @classmethod
    def of(cls, simulation: Simulation) -> "SamplePlot":
        population, (points, truth) = simulation.population, simulation.sample()
        grid = population.ticks(GRID if population.dimensions == 2 else _LINE_TICKS)
        drawn = stratified_sample(truth, MOST_POINTS)
        bayes = boundary(population, population.log_joint, 2 * GRID)
        return cls(population, grid, bayes, points[:, drawn], truth[drawn], len(truth))

    @property
    def plane(self) -> bool:
        return self.population.dimensions == 2


def scores_on(grid: tuple[np.ndarray, ...], scorer: DecisionFunction) -> np.ndarray:
    """Shape (K, x) or (K, y, x)."""
    mesh = np.meshgrid(*grid)
    return scorer(np.array([axis.ravel() for axis in mesh])).reshape(-1, *mesh[0].shape)


def boundary(population: Population, scorer: DecisionFunction, ticks: int = GRID) -> np.ndarray:
    """In one dimension the cuts. In two, rows of (x, y) with NaN between the pieces, traced on `ticks` a side."""
    if population.dimensions == 1:
        return decision_points(population, scorer)
    x, y = population.ticks(ticks)
    return boundary_lines(x, y, scores_on((x, y), scorer))


@dataclass(frozen=True, eq=False)
class PopulationPerformance:
    """One classifier on the whole population."""

    scorer: DecisionFunction
    boundary: np.ndarray
    confusion: np.ndarray  # P(true class i and predicted class j)
    notes: tuple[Note, ...] = ()

    @property
    def error(self) -> float:
        return error_rate(self.confusion)

    @property
    def missed(self) -> np.ndarray:
        """The share of each class that is given to another."""
        return 1 - np.diag(self.confusion) / self.confusion.sum(axis=1)


@dataclass(frozen=True, eq=False)
class BayesComparison:
    scene: SamplePlot
    bayes: PopulationPerformance
    models: dict[str, PopulationPerformance]

    @property
    def excess(self) -> dict[str, float]:
        return {model: max(outcome.error - self.bayes.error, 0.0) for model, outcome in self.models.items()}


def compare_with_bayes(simulation: Simulation) -> BayesComparison:
    population, scene, training = simulation.population, SamplePlot.of(simulation), training_of(simulation)
    confusion = Quadrature(population).confusion if scene.plane else partial(exact_confusion, population)
    models = {}
    for model, fitted in fit_all(training).items():
        scores = decision_function(training, fitted)
        models[model] = PopulationPerformance(scores, boundary(population, scores), confusion(scores), fitted.notes)
    return BayesComparison(
        scene, PopulationPerformance(population.log_joint, scene.bayes, confusion(population.log_joint)), models
    )


def error_densities(
    population: Population, outcome: PopulationPerformance, ticks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In one dimension: places, and each class's prior x density there if it is given to another class, else zero.

    Every cut is among the places twice, so the area under a class's line is its share of the error.
    """
    inside = outcome.boundary[(ticks[0] < outcome.boundary) & (outcome.boundary < ticks[-1])]
    nudge = 1e-6 * (ticks[1] - ticks[0])
    places = np.sort(np.concatenate([ticks, inside - nudge, inside + nudge]))[None]
    wrong = outcome.scorer(places).argmax(axis=0) != np.arange(len(population.groups))[:, None]
    return places[0], np.exp(population.log_joint(places)) * wrong
