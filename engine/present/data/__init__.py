"""The Data page's sections and tables, and the arrangement of the sidebar's options."""

from engine.analysis.profile import column_summary, features_by_separation, preview
from engine.present.data.blanks import blanks_section
from engine.present.data.recipe import (
    column_preview,
    condition_preview,
    conditions_flow,
    cut_section,
    flow_diagram,
    formula_help,
    label_counts,
)
from engine.present.data.sections import (
    CHARTS_AT_ONCE,
    PREPARATION,
    SHARED,
    balance_section,
    distributions_section,
    option_groups,
    overview_section,
)

__all__ = [
    "CHARTS_AT_ONCE",
    "PREPARATION",
    "SHARED",
    "balance_section",
    "blanks_section",
    "column_preview",
    "column_summary",
    "condition_preview",
    "conditions_flow",
    "cut_section",
    "distributions_section",
    "features_by_separation",
    "flow_diagram",
    "formula_help",
    "label_counts",
    "option_groups",
    "overview_section",
    "preview",
]
