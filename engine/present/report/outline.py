"""Sections as one run of headings and blocks, which each format of the report writes in turn."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.errors import spelled
from engine.present.sections import Block, Bullets, Chart, Grid, Notes, Panels, Section, as_label

# More than two figures across a page are too small to read.
_MOST_ACROSS = 2
_MOST_COLUMNS = 8
FEW_ROWS = 14  # a table of no more is kept on one page
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Heading:
    title: str
    level: int  # 1 for a chapter


@dataclass(frozen=True, eq=False)
class Outline:
    title: str
    first_page: Section
    chapters: Sequence[Section]


def flattened(section: Section, level: int = 1) -> Iterator[Heading | Block]:
    """Nothing is folded on paper. Notes become bullets, and figures become panels that each fill one row."""
    if section.title:
        yield Heading(section.title, level)
    for block in section.blocks:
        match block:
            case Section():
                yield from flattened(block, level + bool(section.title))
            case Notes(notes):
                if notes:
                    yield Bullets([note.text for note in dict.fromkeys(notes)])
            case Chart(figure):
                yield Panels([figure], 1)
            case Panels(figures, per_row):
                across = min(per_row, _MOST_ACROSS)
                yield from (Panels(figures[first : first + across], across) for first in range(0, len(figures), across))
            case _:
                yield block


def narrow_tables(grid: Grid) -> Iterator[pd.DataFrame]:
    """The grid as text, with its labels first. One that is too wide for a page continues under the same labels."""
    frame = grid.frame.reset_index(names="", allow_duplicates=True) if grid.index else grid.frame
    frame, others = frame.map(printable).rename(columns=printable), np.arange(1, frame.shape[1])
    if frame.shape[1]:
        for places in np.array_split(others, max(math.ceil(len(others) / _MOST_COLUMNS), 1)):
            yield frame.iloc[:, [0, *places]]


def printable(value: object) -> str:
    """Any value as text that a document can hold, with a setting called by its label."""
    text = "" if pd.isna(value) is True else str(value)
    return _NOT_IN_XML.sub("\ufffd", spelled(text, as_label))
