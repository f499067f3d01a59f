"""One sample from a population: as a table, as the text that a link holds, and fitted by the usual code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import FourfoldError
from engine.features.matrix import Column, DesignMatrix, LabelledRows, encode
from engine.lab.population import CLASSES, ClassDistribution, Population
from engine.lab.risk import DecisionFunction
from engine.models.classifier import FittedClassifier
from engine.models.options import Options
from engine.models.registry import DEFAULT_MODELS
from engine.models.training import Training

TARGET = "class"
# The least and greatest value of each number. Controls and links both obey these.
LIMITS: dict[str, tuple[Any, Any]] = {
    "classes": (2, 3),
    "dimensions": (1, 2),
    "rows": (10, 50_000),
    "seed": (0, 2**32 - 1),
    "mean_1": (-6.0, 6.0),
    "mean_2": (-6.0, 6.0),
    "spread_1": (0.2, 4.0),
    "spread_2": (0.2, 4.0),
    "correlation": (-0.99, 0.99),
    "weight": (1, 100),
}
_DECIMALS = 5


def axis_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{axis + 1}" for axis in range(count))


@dataclass(frozen=True)
class Simulation:
    population: Population
    rows: int = 200
    seed: int = 0

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Points and class numbers in random order. RandomState's stream is frozen, so a seed keeps its sample."""
        random = np.random.RandomState(self.seed)
        points, truth = self.population.draw(self.rows, random)
        order = random.permutation(self.rows)
        return points[:, order].round(_DECIMALS), truth[order]

    def frame(self) -> pd.DataFrame:
        points, truth = self.sample()
        columns = dict(zip(axis_names(len(points)), points, strict=True))
        return pd.DataFrame({**columns, TARGET: np.array(CLASSES)[truth]})

    def to_text(self) -> dict[str, str]:
        population = self.population
        values = {"classes": len(population.groups), "dimensions": population.dimensions, "shape": population.shape}
        for label, group in zip(CLASSES, population.groups, strict=False):
            values |= {f"{label}.{name}": value for name, value in vars(group).items()}
        return {name: str(value) for name, value in {**values, "rows": self.rows, "seed": self.seed}.items()}

    @classmethod
    def from_text(cls, values: Mapping[str, str]) -> "Simulation":
        groups = tuple(
            ClassDistribution(
                **{field.name: _number(values, f"{label}.{field.name}") for field in fields(ClassDistribution)}
            )
            for label in CLASSES[: _number(values, "classes")]
        )
        population = Population(groups, _number(values, "dimensions"), values.get("shape", ""))
        return cls(population, _number(values, "rows"), _number(values, "seed"))


def _number(values: Mapping[str, str], name: str) -> Any:
    low, high = LIMITS[name.rpartition(".")[2]]
    try:
        value = type(low)(values[name])
    except (KeyError, ValueError):
        value = None
    if value is None or not low <= value <= high:
        kind = "a whole number" if isinstance(low, int) else "a number"
        raise FourfoldError(
            f"The simulation's '{name}' must be {kind} from {low:,} to {high:,}. Make the table again in the Lab."
        )
    return value


def training_on(points: np.ndarray, truth: np.ndarray, classes: Sequence[str]) -> Training:
    """Simulated points are near the origin and of modest size, so the columns need no centre or scale."""
    columns = [Column(name) for name in axis_names(len(points))]
    order = np.argsort(truth, kind="stable")
    return Training.of(LabelledRows(encode(columns, list(points), order), truth[order], tuple(classes)))


def training_of(simulation: Simulation) -> Training:
    return training_on(*simulation.sample(), simulation.population.classes)


def fit_all(training: Training) -> dict[str, FittedClassifier]:
    return {model: DEFAULT_MODELS[model].fit(training, Options()) for model in DEFAULT_MODELS}


def decision_function(training: Training, fitted: FittedClassifier) -> DecisionFunction:
    """The classifier as a function of points in the simulation's own units."""
    layout = training.layout
    return lambda points: fitted.scores(DesignMatrix(layout, np.vstack([points, np.ones(points.shape[1])])))
