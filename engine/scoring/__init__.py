"""A model to use on new rows: write and read it as JSON, apply it, export it, and validate it on later rows."""

from engine.expressions.sql import DIALECTS
from engine.scoring.equation import equation_text
from engine.scoring.exports.files import DEFAULT_TABLE, export_python, export_sql, export_workbook
from engine.scoring.files import ScoredFile, ScoringRun, score_file, score_labelled, score_labelled_file, scored_frame
from engine.scoring.format import from_json, to_json
from engine.scoring.identity import file_stem, fingerprint, stem_in, with_model_names
from engine.scoring.model import SavedModel, model_of, saved_model, with_decision
from engine.scoring.recalibration import recalibrated
from engine.scoring.scoring import Scores
from engine.scoring.validation import SEEN_CODES, LaterValidation, date_columns, validated

__all__ = [
    "DEFAULT_TABLE",
    "DIALECTS",
    "SEEN_CODES",
    "LaterValidation",
    "SavedModel",
    "ScoredFile",
    "Scores",
    "ScoringRun",
    "date_columns",
    "equation_text",
    "export_python",
    "export_sql",
    "export_workbook",
    "file_stem",
    "fingerprint",
    "from_json",
    "model_of",
    "recalibrated",
    "saved_model",
    "score_file",
    "score_labelled",
    "score_labelled_file",
    "scored_frame",
    "stem_in",
    "to_json",
    "validated",
    "with_decision",
    "with_model_names",
]
