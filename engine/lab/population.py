"""The truth behind a simulation: each class's prior and density, and so the Bayes classifier."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.errors import unknown
from engine.models.registry import DEFAULT_MODELS

CLASSES = ("A", "B", "C")
SHAPES = ("gaussian", "heavy", "clumps")
# Student's t with this many degrees of freedom has a variance, but no fourth moment.
DEGREES_OF_FREEDOM = 3
# How far along the first axis each of a class's two clumps lies from the class's mean.
CLUMP_OFFSET = 2.0
MIN_CLASS_ROWS = 2


@dataclass(frozen=True)
class ClassDistribution:
    """One class, within the simulation's LIMITS. Its prior is its share of all the weights."""

    mean_1: float
    mean_2: float = 0.0
    spread_1: float = 1.0
    spread_2: float = 1.0
    correlation: float = 0.0
    weight: int = 50

    @property
    def factor(self) -> np.ndarray:
        """The Cholesky factor of the scale matrix."""
        across = np.sqrt(1 - self.correlation**2)
        return np.array([[self.spread_1, 0], [self.spread_2 * self.correlation, self.spread_2 * across]])


@dataclass(frozen=True)
class Population:
    """Points are the columns of an array of shape (dimensions, n). One dimension is the first axis alone."""

    groups: tuple[ClassDistribution, ...]
    dimensions: int = 2
    shape: str = "gaussian"

    def __post_init__(self) -> None:
        if self.shape not in SHAPES:
            raise unknown("shape", self.shape, SHAPES)

    @property
    def classes(self) -> tuple[str, ...]:
        return CLASSES[: len(self.groups)]

    @property
    def priors(self) -> np.ndarray:
        weights = np.array([group.weight for group in self.groups])
        return weights / weights.sum()

    @property
    def offsets(self) -> tuple[float, ...]:
        return (-CLUMP_OFFSET, CLUMP_OFFSET) if self.shape == "clumps" else (0.0,)

    def components(self) -> Iterator[tuple[int, float, np.ndarray, np.ndarray]]:
        """Each bell's class, share of the population, centre and factor. Its points are centre + factor @ standard."""
        d = self.dimensions
        for k, (group, prior) in enumerate(zip(self.groups, self.priors, strict=True)):
            for offset in self.offsets:
                centre = np.array([[group.mean_1 + offset], [group.mean_2]])
                yield k, prior / len(self.offsets), centre[:d], group.factor[:d, :d]

    def log_joint(self, points: np.ndarray) -> np.ndarray:
        """log(prior x density), shape (K, n): the scores of the Bayes classifier."""
        d, scores = self.dimensions, np.full((len(self.groups), points.shape[1]), -np.inf)
        for k, share, centre, factor in self.components():
            squared = ((np.linalg.inv(factor) @ (points - centre)) ** 2).sum(axis=0)
            if self.shape == "heavy":
                constant = special.gammaln((DEGREES_OF_FREEDOM + d) / 2) - special.gammaln(DEGREES_OF_FREEDOM / 2)
                standard = (
                    constant
                    - d / 2 * np.log(DEGREES_OF_FREEDOM * np.pi)
                    - (DEGREES_OF_FREEDOM + d) / 2 * np.log1p(squared / DEGREES_OF_FREEDOM)
                )
            else:
                standard = -(d * np.log(2 * np.pi) + squared) / 2
            scores[k] = np.logaddexp(scores[k], standard + np.log(share / np.diag(factor).prod()))
        return scores

    def mass_below(self, places: np.ndarray) -> np.ndarray:
        """P(class k and first axis < place), shape (K, places)."""
        mass = np.zeros((len(self.groups), len(places)))
        for k, share, centre, factor in self.components():
            standard = (places - centre[0]) / factor[0, 0]
            mass[k] += share * (
                special.stdtr(DEGREES_OF_FREEDOM, standard) if self.shape == "heavy" else special.ndtr(standard)
            )
        return mass

    def radius(self, outside: np.ndarray) -> np.ndarray:
        """The distance from a standard bell's centre beyond which the share `outside` of it lies."""
        if self.shape == "heavy" and self.dimensions == 1:
            return -special.stdtrit(DEGREES_OF_FREEDOM, outside / 2)
        if self.shape == "heavy":
            return np.sqrt(DEGREES_OF_FREEDOM * (outside ** (-2 / DEGREES_OF_FREEDOM) - 1))
        return -special.ndtri(outside / 2) if self.dimensions == 1 else np.sqrt(-2 * np.log(outside))

    def ticks(self, count: int) -> tuple[np.ndarray, ...]:
        """Ticks along each axis, over a window that holds nearly all of every class."""
        reach = 6.0 if self.shape == "heavy" else 3.6
        ends = [
            centre[:, 0] + side * reach * np.linalg.norm(factor, axis=1)
            for _, _, centre, factor in self.components()
            for side in (-1, 1)
        ]
        return tuple(np.linspace(np.min(ends, axis=0), np.max(ends, axis=0), count).T)

    def counts(self, rows: int) -> np.ndarray:
        """Rows in each class: as near to its prior as whole numbers allow, and never too few to have a spread."""
        weights = np.array([group.weight for group in self.groups])
        counts = np.maximum(np.diff(np.cumsum([0, *weights]) * rows // weights.sum()), MIN_CLASS_ROWS).astype(int)
        while counts.sum() > rows:
            counts[counts.argmax()] -= 1
        return counts

    def draw(self, rows: int, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
        """Points and their class numbers, class by class. Links rely on the order in which `random` is used."""
        truth = np.repeat(np.arange(len(self.groups)), self.counts(rows))
        points = random.standard_normal((self.dimensions, rows))
        if self.shape == "heavy":
            points /= np.sqrt(random.chisquare(DEGREES_OF_FREEDOM, rows) / DEGREES_OF_FREEDOM)
        bell = truth * len(self.offsets) + (random.random_sample(rows) * len(self.offsets)).astype(int)
        for index, (_, _, centre, factor) in enumerate(self.components()):
            points[:, bell == index] = centre + factor @ points[:, bell == index]
        return points, truth

    @property
    def broken(self) -> frozenset[str]:
        """The assumptions about the classes that are false here."""
        factors = [factor for _, _, _, factor in self.components()]
        unequal = any(not np.array_equal(factor, factors[0]) for factor in factors)
        correlated = any(group.correlation for group in self.groups)
        false = {
            "normality": self.shape != "gaussian",
            "covariances": unequal,
            # The axes of a t distribution share one random scale, so they are dependent even when uncorrelated.
            "independence": self.dimensions == 2 and (correlated or self.shape == "heavy"),
            "linearity": unequal or self.shape != "gaussian",
        }
        return frozenset(name for name in false if false[name])

    def breaks(self, model: str) -> list[str]:
        return [name for name in DEFAULT_MODELS[model].description.assumptions if name in self.broken]
