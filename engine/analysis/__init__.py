"""The comparison, and all that is worked out from its result. These names are what the pages need besides sections."""

from engine.analysis.compare import Memo, Progress, compare_tables
from engine.analysis.decisions import (
    assessments_of,
    chosen_model,
    decision_key,
    goal_of,
    require_a_fit,
    thresholds_of,
    verdict_of,
)
from engine.analysis.export import predictions_frame
from engine.analysis.result import Result
from engine.evaluation.folds import check_size
from engine.evaluation.metrics import METRICS, percent

__all__ = [
    "METRICS",
    "Memo",
    "Progress",
    "Result",
    "assessments_of",
    "check_size",
    "chosen_model",
    "compare_tables",
    "decision_key",
    "goal_of",
    "percent",
    "predictions_frame",
    "require_a_fit",
    "thresholds_of",
    "verdict_of",
]
