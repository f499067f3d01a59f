"""Figures and keys that the Lab's tabs share."""

from engine.present.charts.markup import KeyItem
from engine.present.charts.style import NEUTRAL

TRUE_BOUNDARY: KeyItem = ("╍╍", NEUTRAL, "True (Bayes) boundary")


def points(share: float, decimals: int = 2) -> str:
    """A share in percentage points. No overlap is ever quite nothing, so a tiny one is not written as zero."""
    least = 10.0**-decimals
    return f"{100 * share:.{decimals}f}" if 100 * share >= least / 2 else f"under {least:.{decimals}f}"


def rate(share: float, decimals: int = 2) -> str:
    return f"{points(share, decimals)}%"
