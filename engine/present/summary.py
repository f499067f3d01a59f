"""Moved to engine.present.comparison."""

from engine.present.comparison import comparison_text, headline_metrics
from engine.present.comparison.tables import metrics_table
from engine.present.decisions import catches
from engine.present.wording import wrapped

__all__ = ["catches", "comparison_text", "headline_metrics", "metrics_table", "wrapped"]
