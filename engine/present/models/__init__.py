"""The Models page: what each model assumes, what it learned, which columns matter to it, and how many rows it needs."""

from engine.analysis.assumptions import AssumptionChecks, checks_of
from engine.analysis.fitted import FullFit, full_fit
from engine.analysis.learning_curves import CURVE_METRICS
from engine.analysis.reference import LEAST_INCREMENT, MOST_INCREMENT, Increment
from engine.present.marker import MARKER_CONTROL, marker_section, markers_asked
from engine.present.models.assumptions import (
    ASSUMPTIONS,
    assumptions_section,
    check_choices,
    check_section,
    why_section,
)
from engine.present.models.columns import importance_section, smaller_model
from engine.present.models.curves import curve_points_section
from engine.present.models.effects import (
    column_effects_section,
    effect_columns,
    effects_section,
    refit_stability_section,
)
from engine.present.models.equation import equation_section
from engine.present.models.interactions import (
    DRAWN_INTERACTIONS,
    added_terms_section,
    fewer_terms,
    interaction_names,
    interactions_section,
)
from engine.present.models.learned import description_of, parameters_section, preparation_section
from engine.present.models.learning import independence_section, learning_curves_section, parameter_counts_section
from engine.present.models.logistic import LogisticView, logistic_view
from engine.present.models.naive import (
    additive_model,
    density_caption,
    density_columns,
    density_panels,
    evidence_section,
    example_row_section,
    terms_section,
)
from engine.present.models.nomogram import nomogram_section
from engine.present.models.reasons import verdict_reason

__all__ = [
    "ASSUMPTIONS",
    "CURVE_METRICS",
    "DRAWN_INTERACTIONS",
    "LEAST_INCREMENT",
    "MARKER_CONTROL",
    "MOST_INCREMENT",
    "AssumptionChecks",
    "FullFit",
    "Increment",
    "LogisticView",
    "added_terms_section",
    "additive_model",
    "assumptions_section",
    "check_choices",
    "check_section",
    "checks_of",
    "column_effects_section",
    "curve_points_section",
    "density_caption",
    "density_columns",
    "density_panels",
    "description_of",
    "effect_columns",
    "effects_section",
    "equation_section",
    "evidence_section",
    "example_row_section",
    "fewer_terms",
    "full_fit",
    "importance_section",
    "independence_section",
    "interaction_names",
    "interactions_section",
    "learning_curves_section",
    "logistic_view",
    "marker_section",
    "markers_asked",
    "nomogram_section",
    "parameter_counts_section",
    "parameters_section",
    "preparation_section",
    "refit_stability_section",
    "smaller_model",
    "terms_section",
    "verdict_reason",
    "why_section",
]
