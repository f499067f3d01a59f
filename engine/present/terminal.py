"""Blocks as plain text."""

import textwrap
from collections.abc import Iterable, Iterator

import pandas as pd

from engine.present.sections import Block, Bullets, Caption, Grid, Text


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 100, initial_indent=indent, subsequent_indent=" " * len(indent))


def paragraphs(blocks: Iterable[Block]) -> Iterator[str]:
    """Words and tables, without charts or the sections inside."""
    for block in blocks:
        match block:
            case Text(words) | Caption(words):
                yield wrapped(words)
            case Bullets(lines):
                yield "\n".join(wrapped(line, "- ") for line in lines)
            case Grid(frame):
                yield frame_text(frame, intervals=True)


def frame_text(frame: pd.DataFrame, intervals: bool = False) -> str:
    """The cells' second lines are intervals, which get a row of their own."""
    titles, rows = [], []
    for title, *cells in frame.itertuples():
        values, _, ends = zip(*(cell.partition("\n") for cell in cells), strict=True)
        titles += [title.replace("\n", ", "), *["  95% interval"] * (intervals and any(ends))]
        rows += [values, *[ends] * (intervals and any(ends))]
    return pd.DataFrame(rows, titles, frame.columns).to_string()
