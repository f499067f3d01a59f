"""Every choice that shapes an analysis, each declared once."""

from engine.settings.fields import (
    Choice,
    Choices,
    CutPoints,
    FreeText,
    Matrix,
    Names,
    Number,
    Pairs,
    Priors,
    Setting,
    Stage,
    Switch,
)
from engine.settings.settings import (
    KINDS,
    MODEL_NAMES,
    SETTINGS,
    VALIDATIONS,
    VERDICT_METRICS,
    Settings,
    as_flag,
    model_name,
)

__all__ = [
    "KINDS",
    "MODEL_NAMES",
    "SETTINGS",
    "VALIDATIONS",
    "VERDICT_METRICS",
    "Choice",
    "Choices",
    "CutPoints",
    "FreeText",
    "Matrix",
    "Names",
    "Number",
    "Pairs",
    "Priors",
    "Setting",
    "Settings",
    "Stage",
    "Switch",
    "as_flag",
    "model_name",
]
