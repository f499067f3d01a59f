"""What someone is looking at: the unit that a link, a snapshot and a comment each restore."""

from typing import Annotated, Any

from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter

from engine.reviews.checks import Record, one_of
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

_Name = Annotated[str, Field(min_length=1, max_length=200)]
_SETTINGS = TypeAdapter(dict[str, Any])
_CONTROLS: TypeAdapter[dict[str, str]] = TypeAdapter(
    Annotated[dict[_Name, Annotated[str, Field(max_length=2_000)]], Field(max_length=200)]
)


def _settings(given: Any) -> Settings:
    return given if isinstance(given, Settings) else Settings.from_stored(_SETTINGS.validate_python(given))


def _controls(given: Any) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(_CONTROLS.validate_python(dict(given) if isinstance(given, tuple | list) else given).items()))


class View(Record):
    """A page, the analysis on it, and the page's own choices.

    `controls` are text pairs such as ("errors.tab", "roc"), given as pairs or as a dict and kept sorted. Only their
    number and length are checked here: what a value means is the app's business. `sample` is the name of a bundled
    sample, "lab" for a simulation that the controls define, or None for an upload. `settings` given as a dict are in
    their stored form.
    """

    page: Annotated[str, one_of("page", PAGE_TITLES)]
    settings: Annotated[Settings, PlainValidator(_settings), PlainSerializer(Settings.to_stored)]
    controls: Annotated[tuple[tuple[str, str], ...], PlainValidator(_controls), PlainSerializer(lambda it: dict(it))]
    sample: _Name | None

    def __init__(self, page: str = "compare", settings: Any = None, controls: Any = (), sample: str | None = None):
        settings = Settings() if settings is None else settings
        super().__init__(page=page, settings=settings, controls=controls, sample=sample)
