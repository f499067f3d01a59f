"""A model to use on new rows: write and read it as JSON, apply it, and validate it on later rows."""

from engine.sharing.saved.files import ScoredFile, ScoringRun, score_file, score_labelled_file, scored_frame
from engine.sharing.saved.format import from_json, to_json
from engine.sharing.saved.model import SavedModel, saved_model, with_decision
from engine.sharing.saved.scoring import Scores
from engine.sharing.saved.validation import LaterValidation, validated

__all__ = [
    "LaterValidation",
    "SavedModel",
    "ScoredFile",
    "Scores",
    "ScoringRun",
    "from_json",
    "saved_model",
    "score_file",
    "score_labelled_file",
    "scored_frame",
    "to_json",
    "validated",
    "with_decision",
]
