"""Results for people. Each page has a package of sections here; these are the blocks that they are made of."""

from engine.present.charts.markup import CSS, KeyItem, key_html, table_html
from engine.present.charts.style import Figure, alt_text
from engine.present.sections import (
    Answer,
    Block,
    Bullets,
    Caption,
    Chart,
    Code,
    Grid,
    Key,
    Notes,
    Panels,
    Section,
    Text,
)

__all__ = [
    "CSS",
    "Answer",
    "Block",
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
