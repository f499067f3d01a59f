"""A model to use on new rows: write and read it as JSON, apply it, and validate it on later rows."""

from engine.scoring.equation import equation_text, equation_workbook
from engine.scoring.files import ScoredFile, ScoringRun, score_file, score_labelled, score_labelled_file, scored_frame
from engine.scoring.format import from_json, to_json
from engine.scoring.model import SavedModel, saved_model, with_decision
from engine.scoring.scoring import Scores
from engine.scoring.validation import LaterValidation, validated

__all__ = [
    "LaterValidation",
    "SavedModel",
    "ScoredFile",
    "Scores",
    "ScoringRun",
    "equation_text",
    "equation_workbook",
    "from_json",
    "saved_model",
    "score_file",
    "score_labelled",
    "score_labelled_file",
    "scored_frame",
    "to_json",
    "validated",
    "with_decision",
]
