"""Simulated classes, for which the Bayes classifier is known, and experiments that measure the models against it."""

from engine.lab.optimisers import GRADIENT_STEPS, STRENGTHS, race, study_prior
from engine.lab.population import CLASSES, Group, Population
from engine.lab.presets import PRESETS
from engine.lab.repeats import MOST_EXTRA, REDRAWS, excess_curves, redraw
from engine.lab.simulation import LIMITS, TARGET, Simulation, training_of
from engine.lab.trial import Scene, run_trial

__all__ = [
    "CLASSES",
    "GRADIENT_STEPS",
    "LIMITS",
    "MOST_EXTRA",
    "PRESETS",
    "REDRAWS",
    "STRENGTHS",
    "TARGET",
    "Group",
    "Population",
    "Scene",
    "Simulation",
    "excess_curves",
    "race",
    "redraw",
    "run_trial",
    "study_prior",
    "training_of",
]
