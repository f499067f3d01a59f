"""What someone is looking at: the unit that a link, a snapshot and a comment each restore."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from engine.errors import FourfoldError, unknown
from engine.settings import Settings

PAGE_TITLES = {
    "compare": "Compare",
    "data": "Data",
    "boundaries": "Boundaries",
    "errors": "Error analysis",
    "models": "Models",
    "lab": "Lab",
    "predict": "Predict",
    "review": "Review",
}
PAGES = tuple(PAGE_TITLES)
LAB = "lab"
MAX_CONTROLS = 200
MAX_NAME_LENGTH = 200
MAX_VALUE_LENGTH = 2_000


@dataclass(frozen=True)
class View:
    """A page, the analysis on it, and the page's own choices.

    `controls` are text pairs such as ("errors.tab", "roc"), given as pairs or as a dict and kept sorted. Only their
    number and length are checked here: what a value means is the app's business. `sample` is the name of a bundled
    sample, "lab" for a simulation that the controls define, or None for an upload.
    """

    page: str = "compare"
    settings: Settings = field(default_factory=Settings)
    controls: tuple[tuple[str, str], ...] = ()
    sample: str | None = None

    def __post_init__(self) -> None:
        if self.page not in PAGES:
            raise unknown("page", self.page, PAGES)
        if self.sample is not None and not _is_name(self.sample):
            raise FourfoldError(f"A sample's name must be text of 1 to {MAX_NAME_LENGTH} characters.")
        object.__setattr__(self, "controls", _checked_controls(self.controls))

    def replace(self, **changes: Any) -> "View":
        return replace(self, **changes)

    def to_dict(self) -> dict[str, Any]:
        return {
            "page": self.page,
            "settings": self.settings.to_dict(),
            "controls": dict(self.controls),
            "sample": self.sample,
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "View":
        if not isinstance(values, Mapping) or not isinstance(values.get("settings", {}), Mapping):
            raise FourfoldError("A saved view must name its page, settings, controls and sample.")
        settings = Settings.from_dict(values.get("settings", {}))
        return cls(values.get("page", "compare"), settings, values.get("controls", ()), values.get("sample"))


def _is_name(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= MAX_NAME_LENGTH


def _checked_controls(given: Any) -> tuple[tuple[str, str], ...]:
    try:
        controls = dict(given)
    except (TypeError, ValueError):
        raise FourfoldError("A view's controls must pair each name with a value.") from None
    if len(controls) > MAX_CONTROLS:
        raise FourfoldError(f"A view holds at most {MAX_CONTROLS} controls, and this one has {len(controls):,}.")
    for name, value in controls.items():
        if not _is_name(name):
            raise FourfoldError(f"A control's name must be text of 1 to {MAX_NAME_LENGTH} characters.")
        if not isinstance(value, str) or len(value) > MAX_VALUE_LENGTH:
            raise FourfoldError(f"The control '{name}' must be text of at most {MAX_VALUE_LENGTH:,} characters.")
    return tuple(sorted(controls.items()))
