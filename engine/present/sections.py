"""A section is what a function of a result has to say, as blocks that a page and a report each draw in their own way.

Every string in a block is plain text, which the renderer escapes. A renderer changes no block, since they are cached.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from itertools import accumulate
from typing import Any, ParamSpec, TypeAlias

import pandas as pd

from engine.errors import FourfoldError, Note, counted, spelled
from engine.present.palette import KeyItem
from engine.settings import SETTINGS

# Plotly's. It is not imported here, so that a command which draws nothing starts quickly.
Figure: TypeAlias = Any
P = ParamSpec("P")


@dataclass(frozen=True)
class Answer:
    """The one or two sentences that a page opens with."""

    headline: str
    detail: str = ""


@dataclass(frozen=True)
class Text:
    words: str


@dataclass(frozen=True)
class Caption:
    """Small print, such as the rows that a figure was measured on."""

    words: str


@dataclass(frozen=True)
class Method(Caption):
    """How a figure was made. A page keeps it in a tooltip, and on paper it is small print."""


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


@dataclass(frozen=True)
class Notes:
    notes: Sequence[Note]


@dataclass(frozen=True)
class Code:
    source: str
    language: str | None = None


@dataclass(frozen=True, eq=False)
class Grid:
    """A small table of formatted values. A cell's second line, such as an interval, is set in small type."""

    frame: pd.DataFrame
    index: bool = True
    words: bool = False  # its cells are sentences
    values: pd.DataFrame | None = None  # the unrounded numbers, for a workbook


@dataclass(frozen=True, eq=False, kw_only=True)
class Flow(Grid):
    """A journal's flow diagram. Where no diagram can be drawn, it is a table of the same counts."""

    boxes: Sequence[str]  # from the top down
    exits: Sequence[Sequence[str]]  # the lines of the box beside each arrow

    @classmethod
    def of(cls, read: int, steps: Sequence[Mapping[str, int]], fate: str) -> "Flow":
        """Each step has the rows that it leaves out, by reason. `fate` is what becomes of those that remain."""
        left = list(accumulate((-sum(step.values()) for step in steps), initial=read))
        states = ["read", *["left"] * (len(steps) - 1), fate] if steps else [f"read, all {fate}"]
        boxes = [f"{counted(rows, 'row')} {state}" for rows, state in zip(left, states, strict=True)]
        exits = [[f"{rows:,} left out: {why}" for why, rows in step.items()] for step in steps]
        out = [(f"Left out: {why}", rows) for step in steps for why, rows in step.items()]
        names, sizes = zip(("Read", read), *out, (fate.capitalize(), left[-1]), strict=True)
        counts = pd.DataFrame({"Rows": sizes}, list(names))
        return cls(counts.map("{:,}".format), values=counts, boxes=boxes, exits=exits)


@dataclass(frozen=True, eq=False)
class Chart:
    figure: Figure


@dataclass(frozen=True, eq=False)
class Panels:
    """Figures side by side."""

    figures: Sequence[Figure]
    per_row: int = 4


@dataclass(frozen=True)
class Key:
    """The legend that some figures share."""

    items: Sequence[KeyItem]


class Section:
    """Blocks under a title, which may be blank. A page puts a `folded` section in an expander.

    A string stands for a paragraph. None and "" are left out, so that a block can be conditional.
    """

    def __init__(self, title: str, blocks: Iterable["Block | str | None"], folded: bool = False) -> None:
        self.title, self.folded = title, folded
        self.blocks: tuple[Block, ...] = tuple(Text(it) if isinstance(it, str) else it for it in blocks if it)

    @classmethod
    def not_applicable(cls, title: str, why: str) -> "Section":
        return cls(title, [Caption(spelled(why, as_label))])

    def walk(self) -> Iterator["Block"]:
        """Every block, including those of the sections inside."""
        for block in self.blocks:
            yield block
            if isinstance(block, Section):
                yield from block.walk()


Block: TypeAlias = Answer | Text | Caption | Bullets | Notes | Code | Grid | Chart | Panels | Key | Section
Blocks: TypeAlias = list[Block | str | None]


def titled(title: str) -> Callable[[Callable[P, Blocks]], Callable[P, Section]]:
    """Make a section of a function's blocks. If the function refuses, the section says why it does not apply."""

    def decorate(blocks: Callable[P, Blocks]) -> Callable[P, Section]:
        @wraps(blocks)
        def section(*args: P.args, **kwargs: P.kwargs) -> Section:
            try:
                return Section(title, blocks(*args, **kwargs))
            except FourfoldError as error:
                return Section.not_applicable(title, error.text)

        return section

    return decorate


def as_label(name: str) -> str:
    return f"see the setting '{SETTINGS[name].label}'"


def alt_text(figure: Figure) -> str:
    return str(figure.layout.meta["alt"])
