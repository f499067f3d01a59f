"""The comparison, and all that is worked out from its result. These names are what the pages need besides sections."""

from engine.analysis.cache import Cache
from engine.analysis.compare import Progress, compare_models, compare_tables, prepare
from engine.analysis.decisions import (
    assessments_of,
    at_threshold,
    chosen_model,
    decision_key,
    goal_of,
    recommended_model,
    require_a_fit,
    single_threshold,
    thresholds_of,
    verdict_of,
)
from engine.analysis.export import predictions_frame
from engine.analysis.fitted import FullFit, fit_all_rows, full_fit
from engine.analysis.leaks import auc_without
from engine.analysis.optimism import bootstrap_optimism
from engine.analysis.result import Result
from engine.analysis.runs import MAX_NAME_LENGTH, History, Run, RunFigures, Setup
from engine.evaluation.folds import check_size
from engine.evaluation.leaks import Suspect, find_suspects
from engine.evaluation.metrics import METRICS, percent
from engine.evaluation.splits import SPLITS
from engine.features import question
from engine.features.design import Design, build_design
from engine.features.positive import positive_class
from engine.features.sampling_hints import HINT_CODES
from engine.models.classifier import FittedClassifier
from engine.models.registry import fits_key

__all__ = [
    "HINT_CODES",
    "MAX_NAME_LENGTH",
    "METRICS",
    "SPLITS",
    "Cache",
    "Design",
    "FittedClassifier",
    "FullFit",
    "History",
    "Progress",
    "Result",
    "Run",
    "RunFigures",
    "Setup",
    "Suspect",
    "assessments_of",
    "at_threshold",
    "auc_without",
    "bootstrap_optimism",
    "build_design",
    "check_size",
    "chosen_model",
    "compare_models",
    "compare_tables",
    "decision_key",
    "find_suspects",
    "fit_all_rows",
    "fits_key",
    "full_fit",
    "goal_of",
    "percent",
    "positive_class",
    "predictions_frame",
    "prepare",
    "question",
    "recommended_model",
    "require_a_fit",
    "single_threshold",
    "thresholds_of",
    "verdict_of",
]
