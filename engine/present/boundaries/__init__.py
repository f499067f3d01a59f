"""The sections of the Boundaries page."""

from engine.analysis.boundaries import axis_choices, picture
from engine.present.boundaries.sections import boundaries_section, headline, picture_section

__all__ = ["axis_choices", "boundaries_section", "headline", "picture", "picture_section"]
