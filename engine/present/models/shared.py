"""What several of these sections share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.analysis.inspection.terms import figure_text
from engine.analysis.result import Result
from engine.errors import ROUNDING_ERROR, format_p_value
from engine.present.sections import Block, Caption, Figure, Grid, Panels

PANELS = 6
MOST_ROWS = 60
MOST_COLUMNS = 12

# The class whose log-odds are shown, and the one that they are against.
ClassPair = tuple[int, int]


def default_pairs(result: Result) -> list[ClassPair]:
    """With more than two classes, each against the first."""
    if result.binary:
        return [(result.focus, 1 - result.focus)]
    first, *others = result.prepared.folds.whole.present.tolist()
    return [(k, first) for k in others]


def odds_of(classes: Sequence[str], pair: ClassPair) -> str:
    return f"odds of '{classes[pair[0]]}' against '{classes[pair[1]]}'"


def p_clause(p_value: float) -> str:
    text = format_p_value(p_value)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def number_grid(table: pd.DataFrame, digits: int = 5) -> list[Block]:
    """A table that is too large to read is cut short, and keeps all its values for a download."""
    shown = table.iloc[:MOST_ROWS, :MOST_COLUMNS]
    sizes = shown.abs()
    beside = np.minimum.outer(sizes.max(axis=1).to_numpy(), sizes.max().to_numpy())
    grid = Grid(shown.mask(sizes < ROUNDING_ERROR * beside, 0).map(figure_text, digits=digits), values=table)
    if shown.shape == table.shape:
        return [grid]
    return [grid, Caption(f"This is the start of a table of {len(table):,} rows and {table.shape[1]:,} columns.")]


def small_panels(figures: Sequence[Figure]) -> Panels:
    return Panels(figures, 3 if len(figures) > 4 or len(figures) == 3 else 2)


def ratio_text(ratio: float) -> str:
    """An odds ratio, with digits enough to tell it from 1."""
    if ratio > 1e6 or ratio < 1e-6:
        return "over 1,000,000" if ratio > 1 else "under 0.000001"
    if 0.1 <= ratio < 10:
        return f"{ratio:.{3 if ratio < 1.1 else 2}f}"
    return figure_text(ratio, 3)
