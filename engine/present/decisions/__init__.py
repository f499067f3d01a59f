"""The sections of the Error analysis page: which threshold, and where the model fails."""

from engine.analysis.breakdown import MEASURES, break_down
from engine.present.decisions.gains import gains_section
from engine.present.decisions.goals import goal_caption, goal_table, goal_verdict, in_real_use, with_interval
from engine.present.decisions.rows import (
    CORNERS,
    RowList,
    explanation_section,
    points_section,
    row_section,
    worst_rows_section,
)
from engine.present.decisions.slider import slider_data
from engine.present.decisions.threshold import (
    catches,
    curves_section,
    goal_section,
    headline,
    matrices_section,
    threshold_section,
)
from engine.present.decisions.weak_spots import breakdown_section, slices_as_text, weak_slices, weak_slices_section

__all__ = [
    "CORNERS",
    "MEASURES",
    "RowList",
    "break_down",
    "breakdown_section",
    "catches",
    "curves_section",
    "explanation_section",
    "gains_section",
    "goal_caption",
    "goal_section",
    "goal_table",
    "goal_verdict",
    "headline",
    "in_real_use",
    "matrices_section",
    "points_section",
    "row_section",
    "slices_as_text",
    "slider_data",
    "threshold_section",
    "weak_slices",
    "weak_slices_section",
    "with_interval",
    "worst_rows_section",
]
