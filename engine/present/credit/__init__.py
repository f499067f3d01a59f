"""The sections and downloads of credit scoring."""

from engine.analysis.credit.binning import given_edges
from engine.analysis.credit.scorecard import measure_scorecard
from engine.present.credit.downloads import scorecard_sql, scorecard_workbook
from engine.present.credit.sections import (
    bins_section,
    credit_section,
    cut_off_section,
    information_section,
    performance_section,
    points_section,
    stability_section,
)

__all__ = [
    "bins_section",
    "credit_section",
    "cut_off_section",
    "given_edges",
    "information_section",
    "measure_scorecard",
    "performance_section",
    "points_section",
    "scorecard_sql",
    "scorecard_workbook",
    "stability_section",
]
