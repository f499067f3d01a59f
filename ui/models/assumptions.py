"""The Assumptions tab: the six checks in a table, then one of them in pictures."""

from engine.analysis import Result
from engine.present.models import ASSUMPTIONS, Checks, assumptions_section, check_choices, check_section
from ui import controls, show

_CHOICES = {
    "normality": ("models.shape", "Column for the third plot"),
    "linearity": ("models.bend", "Column for the third plot"),
    "independence": ("models.inside", "Inside the class"),
}


def tab(result: Result, checks: Checks) -> None:
    show.section(assumptions_section(result, checks), titled=False)
    names = {key: assumption.name for key, assumption in ASSUMPTIONS.items()}
    first = next((key for key, finding in checks.findings.items() if finding.flagged), None)
    key = controls.choice("models.check", "Look at", names, first, buttons=True)
    options = check_choices(result, checks, key)
    choice = controls.choice(*_CHOICES[key], options, width=300) if len(options) > 1 else None
    show.section(check_section(result, checks, key, choice), level=3)
