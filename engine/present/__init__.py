"""Results for people. Each page has a package of sections here; these are the blocks that they are made of."""

from engine.present.markup import CSS, flow_html, key_html, table_html
from engine.present.palette import KeyItem
from engine.present.sections import (
    Answer,
    Bullets,
    Caption,
    Chart,
    Code,
    Figure,
    Flow,
    Grid,
    Key,
    Method,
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
    "Flow",
    "Grid",
    "Key",
    "KeyItem",
    "Method",
    "Notes",
    "Panels",
    "Section",
    "Text",
    "alt_text",
    "flow_html",
    "key_html",
    "table_html",
]
