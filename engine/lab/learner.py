"""Fit the models to simulated points, by the same code that fits them to a user's table."""

from collections.abc import Sequence

import numpy as np

from engine.features.matrix import Column, DesignMatrix, LabelledRows, encode
from engine.lab.risk import Scorer
from engine.lab.simulation import Simulation, axis_names
from engine.models.classifier import FittedClassifier
from engine.models.options import Options
from engine.models.registry import MODELS
from engine.models.training import Training


def training_on(points: np.ndarray, truth: np.ndarray, classes: Sequence[str]) -> Training:
    """Simulated points are near the origin and of modest size, so the columns need no centre or scale."""
    columns = [Column(name) for name in axis_names(len(points))]
    order = np.argsort(truth, kind="stable")
    return Training.of(LabelledRows(encode(columns, list(points), order), truth[order], tuple(classes)))


def training_of(simulation: Simulation) -> Training:
    return training_on(*simulation.sample(), simulation.population.classes)


def fit_all(training: Training) -> dict[str, FittedClassifier]:
    return {model: MODELS[model].fit(training, Options()) for model in MODELS}


def scorer(training: Training, fitted: FittedClassifier) -> Scorer:
    """The classifier as a function of points in the simulation's own units."""
    layout = training.layout
    return lambda points: fitted.scores(DesignMatrix(layout, np.vstack([points, np.ones(points.shape[1])])))
