"""The sections of the Error analysis page: which threshold, and where the model fails."""

from engine.analysis.breakdown import MEASURES, break_down, breakdown_columns
from engine.analysis.slices import weak_slices
from engine.present.decisions.money import money_section
from engine.present.decisions.rows import CONFUSION_CELLS, RowList, points_section, row_section, worst_rows_section
from engine.present.decisions.threshold import (
    confusion_text,
    curves_section,
    gains_section,
    goal_section,
    headline,
)
from engine.present.decisions.weak_spots import breakdown_section, weak_slices_section

__all__ = [
    "CONFUSION_CELLS",
    "MEASURES",
    "RowList",
    "break_down",
    "breakdown_columns",
    "breakdown_section",
    "confusion_text",
    "curves_section",
    "gains_section",
    "goal_section",
    "headline",
    "money_section",
    "points_section",
    "row_section",
    "weak_slices",
    "weak_slices_section",
    "worst_rows_section",
]
