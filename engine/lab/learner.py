"""Fit the four models to simulated points, by the same code that fits them to a user's table."""

from collections.abc import Sequence

import numpy as np

from engine.lab.risk import Scorer
from engine.lab.simulation import Simulation, axis_names
from engine.models.families import FAMILIES
from engine.models.moments import Moments
from engine.models.rows import Column, Rows, encode
from engine.models.rule import Rule
from engine.models.training import Labelled, Options, Training
from engine.settings import MODELS


def training_on(points: np.ndarray, truth: np.ndarray, classes: Sequence[str]) -> Training:
    """Simulated points are near the origin and of modest size, so the columns need no centre or scale."""
    columns = [Column(name) for name in axis_names(len(points))]
    order = np.argsort(truth, kind="stable")
    rows, truth = encode(columns, list(points), order), truth[order]
    moments = Moments.of(rows.matrix, np.searchsorted(truth, np.arange(len(classes) + 1)))
    return Training(Labelled(rows, truth, tuple(classes)), moments)


def training_of(simulation: Simulation) -> Training:
    return training_on(*simulation.sample(), simulation.population.classes)


def fit_all(training: Training) -> dict[str, Rule]:
    return {model: FAMILIES[model].fit(training, Options()) for model in MODELS}


def scorer(training: Training, rule: Rule) -> Scorer:
    """The rule as a function of points in the simulation's own units."""
    layout = training.layout
    return lambda points: rule.scores(Rows(layout, np.vstack([points, np.ones(points.shape[1])])))
