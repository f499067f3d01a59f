"""The Data page's sections and tables, and the arrangement of the sidebar's options."""

from engine.analysis.profile import column_summary, features_by_separation, preview
from engine.present.data.sections import (
    PREPARATION,
    SHARED,
    balance_section,
    distributions_section,
    option_groups,
    overview_section,
)

__all__ = [
    "PREPARATION",
    "SHARED",
    "balance_section",
    "column_summary",
    "distributions_section",
    "features_by_separation",
    "option_groups",
    "overview_section",
    "preview",
]
