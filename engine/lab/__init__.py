"""Simulated classes, for which the Bayes classifier is known, and experiments that measure the models against it."""

from engine.lab.optimisers import GRADIENT_STEPS, RIDGE_PENALTIES, compare_optimisers, ridge_path
from engine.lab.population import CLASSES, ClassDistribution, Population
from engine.lab.presets import PRESETS
from engine.lab.repeats import MAX_NOISE_FEATURES, N_REPEATS, excess_error_curves, repeat_sampling
from engine.lab.simulation import LIMITS, TARGET, Simulation, training_of
from engine.lab.trial import SamplePlot, compare_with_bayes

__all__ = [
    "CLASSES",
    "GRADIENT_STEPS",
    "LIMITS",
    "MAX_NOISE_FEATURES",
    "N_REPEATS",
    "PRESETS",
    "RIDGE_PENALTIES",
    "TARGET",
    "ClassDistribution",
    "Population",
    "SamplePlot",
    "Simulation",
    "compare_optimisers",
    "compare_with_bayes",
    "excess_error_curves",
    "repeat_sampling",
    "ridge_path",
    "training_of",
]
