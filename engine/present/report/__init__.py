"""The report on one model, as a web page, a Word document or a workbook, and the sections that are its own."""

from engine.present.report.document import Report
from engine.present.report.on_screen import followed
from engine.present.report.participants import (
    characteristics_section,
    cohort_section,
    row_flow_section,
    subgroup_section,
)
from engine.present.report.validation import ValidationReport
from engine.present.report_kinds import DEFAULT_KIND, KINDS_HELP, REPORT_KINDS

__all__ = [
    "DEFAULT_KIND",
    "KINDS_HELP",
    "REPORT_KINDS",
    "Report",
    "ValidationReport",
    "characteristics_section",
    "cohort_section",
    "followed",
    "row_flow_section",
    "subgroup_section",
]
