"""Results for people. Each page has a package of sections here; these are the blocks that they are made of."""

from engine.present.markup import CSS, key_html, table_html
from engine.present.palette import KeyItem
from engine.present.sections import (
    Answer,
    Bullets,
    Caption,
    Chart,
    Code,
    Figure,
    Grid,
    Key,
    Notes,
    Panels,
    Section,
    Text,
    alt_text,
)

__all__ = [
    "CSS",
    "Answer",
    "Bullets",
    "Caption",
    "Chart",
    "Code",
    "Figure",
    "Grid",
    "Key",
    "KeyItem",
    "Notes",
    "Panels",
    "Section",
    "Text",
    "alt_text",
    "key_html",
    "table_html",
]
