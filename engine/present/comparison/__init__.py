"""The sections of the Compare page, and the same comparison as text."""

from engine.analysis.tuning import ceiling_seconds, tuning_seconds
from engine.models.boosted_trees import CEILING
from engine.models.options import TUNE
from engine.present.comparison.sections import (
    all_notes,
    confusion_section,
    curves_section,
    evidence_section,
    figures_section,
    more_figures_section,
    practice_section,
    verdict_section,
)
from engine.present.comparison.terminal import comparison_text
from engine.present.comparison.yardsticks import TuningOutcome, ceiling_section, refitted, tuning_outcome

__all__ = [
    "CEILING",
    "TUNE",
    "TuningOutcome",
    "all_notes",
    "ceiling_seconds",
    "ceiling_section",
    "comparison_text",
    "confusion_section",
    "curves_section",
    "evidence_section",
    "figures_section",
    "more_figures_section",
    "practice_section",
    "refitted",
    "tuning_outcome",
    "tuning_seconds",
    "verdict_section",
]
