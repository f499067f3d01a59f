"""The sections of the Compare page, and the same comparison as text."""

from engine.analysis.tuning import boosted_tree_seconds, tuning_seconds
from engine.models.boosted_trees import CEILING
from engine.models.options import TUNE
from engine.present.comparison.earlier import before_and_now_section, carried_over_section
from engine.present.comparison.sections import (
    all_metrics_section,
    all_notes,
    confusion_section,
    error_summary_section,
    metrics_section,
    more_metrics_section,
    per_class_and_tests_section,
    reasons_section,
    roc_section,
    verdict_section,
    verdict_sentence,
)
from engine.present.comparison.terminal import comparison_text
from engine.present.comparison.yardsticks import TuningOutcome, ceiling_section, tuning_outcome

__all__ = [
    "CEILING",
    "TUNE",
    "TuningOutcome",
    "all_metrics_section",
    "all_notes",
    "before_and_now_section",
    "boosted_tree_seconds",
    "carried_over_section",
    "ceiling_section",
    "comparison_text",
    "confusion_section",
    "error_summary_section",
    "metrics_section",
    "more_metrics_section",
    "per_class_and_tests_section",
    "reasons_section",
    "roc_section",
    "tuning_outcome",
    "tuning_seconds",
    "verdict_section",
    "verdict_sentence",
]
