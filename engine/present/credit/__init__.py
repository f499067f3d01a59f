"""The sections and downloads of credit scoring."""

from engine.models.scorecard import SCORECARD
from engine.models.scorecard.evidence import given_edges
from engine.models.scorecard.fitting import CUT_POINTS
from engine.present.credit.sections import (
    bins_section,
    credit_section,
    cut_off_section,
    information_section,
    performance_section,
    points_section,
    stability_section,
)
from engine.present.credit.view import ScorecardView, scorecard_view

__all__ = [
    "CUT_POINTS",
    "SCORECARD",
    "ScorecardView",
    "bins_section",
    "credit_section",
    "cut_off_section",
    "given_edges",
    "information_section",
    "performance_section",
    "points_section",
    "scorecard_view",
    "stability_section",
]
