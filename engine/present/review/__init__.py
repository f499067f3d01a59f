"""A review in words and tables, for the Review page and the report."""

from engine.present.review.discussion import (
    about,
    byline,
    decision_headline,
    decision_record,
    decision_summary,
    decision_text,
    newer_version,
    readers,
    review_section,
    standing,
    when,
    who,
)
from engine.present.review.figures import changes_section, headline_of, headline_section

__all__ = [
    "about",
    "byline",
    "changes_section",
    "decision_headline",
    "decision_record",
    "decision_summary",
    "decision_text",
    "headline_of",
    "headline_section",
    "newer_version",
    "readers",
    "review_section",
    "standing",
    "when",
    "who",
]
