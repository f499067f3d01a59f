"""The report on one model, as a web page, a Word document or a workbook, and the sections that are its own."""

from engine.present.report.document import Report
from engine.present.report.participants import (
    characteristics_section,
    cohort_section,
    row_flow_section,
    subgroup_section,
)
from engine.present.report.validation import ValidationReport

__all__ = [
    "Report",
    "ValidationReport",
    "characteristics_section",
    "cohort_section",
    "row_flow_section",
    "subgroup_section",
]
