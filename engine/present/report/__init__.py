"""The report on one model, as a web page, a Word document or a workbook, and the sections that are its own."""

from engine.present.report.document import Report
from engine.present.report.participants import (
    characteristics_section,
    cohort_section,
    row_flow_section,
    subgroup_section,
)

__all__ = ["Report", "characteristics_section", "cohort_section", "row_flow_section", "subgroup_section"]
