"""Scores for the development rows of a test file or a split in time, from which a threshold is chosen."""

from engine.analysis.compare import model_options, score_model
from engine.analysis.result import Result
from engine.errors import Note
from engine.evaluation.folds import gather_folds
from engine.evaluation.scored import HeldOutScores
from engine.evaluation.splits import development_split


def development_scores(result: Result) -> dict[str, HeldOutScores | Note]:
    """Each model's cross-validation inside the development rows, or why it failed. It is kept with the fit."""
    design = result.prepared.design
    if waiting := [model for model, scored in result.scored.items() if scored.development is None]:
        folds = gather_folds(*development_split(design))
        for model in waiting:
            result.scored[model].development = score_model(folds, model, model_options(design, result.settings, model))
    return {model: scored.development for model, scored in result.scored.items() if scored.development}
