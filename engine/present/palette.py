"""A colour for each model, a colour and marker for each class, and the keys that explain them."""

from collections.abc import Iterable, Sequence

from engine.models.registry import MODELS
from engine.settings import MODEL_NAMES
from engine.tables.ordering import natural_places

# From the colour-blind-safe palettes of Okabe and Ito, and of Tol. All show on a light and on a dark background.
_CLASS_COLOURS = ("#56B4E9", "#D55E00", "#8F73D9", "#999933", "#44AA99", "#AA4499", "#CC6677", "#C9B458")
_CLASS_MARKERS = ("circle", "triangle-up", "square", "diamond", "triangle-down", "pentagon", "star")
_GLYPHS = "●▲■◆▼⬟★"
NEUTRAL = "#858B96"
MOST_CLASSES = 12  # that a chart tells apart

KeyItem = tuple[str, str, str]  # a glyph, its colour, and what it stands for


def model_colour(model: str) -> str:
    return MODELS[model].colour


def class_colour(k: int) -> str:
    return _CLASS_COLOURS[k % len(_CLASS_COLOURS)]


def class_marker(k: int) -> str:
    return _CLASS_MARKERS[k % len(_CLASS_MARKERS)]


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:g})"


def class_key(classes: Sequence[str]) -> list[KeyItem]:
    return [class_item(classes, k) for k in natural_places(classes[:MOST_CLASSES])]


def class_item(classes: Sequence[str], k: int) -> KeyItem:
    return _GLYPHS[k % len(_GLYPHS)], class_colour(k), classes[k]


def model_key(models: Iterable[str]) -> list[KeyItem]:
    return [("●", model_colour(model), MODEL_NAMES[model]) for model in models]
