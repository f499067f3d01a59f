"""Whom a report is written for. It is apart from the report, so that the command can list the kinds without charts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReportKind:
    label: str
    clinical: bool  # it holds net benefit and the pointers to TRIPOD+AI
    credit: bool  # it holds the scorecard, and gains and lift


REPORT_KINDS = {
    "full": ReportKind("Full", clinical=True, credit=True),
    "clinical": ReportKind("Clinical", clinical=True, credit=False),
    "credit": ReportKind("Credit", clinical=False, credit=True),
    "plain": ReportKind("Plain", clinical=False, credit=False),
}
DEFAULT_KIND = "full"
KINDS_HELP = (
    "A clinical report adds net benefit and the pointers to TRIPOD+AI to a plain one. A credit report adds the "
    "scorecard, gains and lift. A full one has both."
)
