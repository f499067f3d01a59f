"""What every picture in the Lab is drawn on: the window, the true densities and boundary, and the sample."""

from dataclasses import dataclass

import numpy as np

from engine.analysis.boundaries import GRID, MOST_POINTS, boundary_lines
from engine.analysis.fitted import points_to_draw
from engine.lab.population import Population
from engine.lab.risk import Scorer, cuts
from engine.lab.simulation import Simulation

_LINE_TICKS = 401


@dataclass(frozen=True, eq=False)
class Scene:
    population: Population
    grid: tuple[np.ndarray, ...]
    bayes: np.ndarray  # the true boundary; see `boundary`
    points: np.ndarray  # (dimensions, n) the rows that are drawn
    truth: np.ndarray
    rows: int  # in the whole sample

    @classmethod
    def of(cls, simulation: Simulation) -> "Scene":
        population, (points, truth) = simulation.population, simulation.sample()
        grid = population.ticks(GRID if population.dimensions == 2 else _LINE_TICKS)
        drawn = points_to_draw(truth, MOST_POINTS)
        bayes = boundary(population, population.log_joint, 2 * GRID)
        return cls(population, grid, bayes, points[:, drawn], truth[drawn], len(truth))

    @property
    def plane(self) -> bool:
        return self.population.dimensions == 2


def scores_on(grid: tuple[np.ndarray, ...], scorer: Scorer) -> np.ndarray:
    """Shape (K, x) or (K, y, x)."""
    mesh = np.meshgrid(*grid)
    return scorer(np.array([axis.ravel() for axis in mesh])).reshape(-1, *mesh[0].shape)


def boundary(population: Population, scorer: Scorer, ticks: int = GRID) -> np.ndarray:
    """In one dimension the cuts. In two, rows of (x, y) with NaN between the pieces, traced on `ticks` a side."""
    if population.dimensions == 1:
        return cuts(population, scorer)
    x, y = population.ticks(ticks)
    return boundary_lines(x, y, scores_on((x, y), scorer))
