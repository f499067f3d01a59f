"""The sections of the Lab."""

from engine.present.lab.fitting import prior_section, race_section
from engine.present.lab.repeats import redraws_section, sizes_section
from engine.present.lab.truth import headline, truth_section

__all__ = ["headline", "prior_section", "race_section", "redraws_section", "sizes_section", "truth_section"]
