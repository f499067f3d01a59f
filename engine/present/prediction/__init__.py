"""What the Predict page says of a file, of one case, and of a model's validation on later rows."""

from engine.present.prediction.case import CaseField, case_fields, case_section, score_case
from engine.present.prediction.files import file_notes, stability_of_file, validation_section
from engine.present.saved_model import case_text, how_it_decides, table_text, what_it_is

__all__ = [
    "CaseField",
    "case_fields",
    "case_section",
    "case_text",
    "file_notes",
    "how_it_decides",
    "score_case",
    "stability_of_file",
    "table_text",
    "validation_section",
    "what_it_is",
]
