"""Choices and results that several tabs of the Models page use."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from engine.analysis.assumptions import Checks
from engine.analysis.learned.terms import figure_text
from engine.analysis.result import Result
from ui import controls, show
from ui.workspace import Workspace

PANELS = 6
MOST_ROWS = 60
MOST_COLUMNS = 12


def checks_of(work: Workspace, result: Result) -> Checks:
    return work.derived("checks", (), lambda: Checks(result))


def class_choice(result: Result, name: str, label: str, among: Sequence[int], default: int | None = None) -> int:
    labels = [result.classes[k] for k in among]
    first = None if default is None else result.classes[default]
    return result.classes.index(controls.choice(name, label, labels, first))


def class_pair(result: Result) -> tuple[int, int]:
    """The class whose log-odds are shown, and the one that they are against."""
    if result.binary:
        return result.focus, 1 - result.focus
    present, (left, right) = result.prepared.folds.whole.present.tolist(), st.columns(2)
    with left:
        k = class_choice(result, "models.class", "Odds of", present, present[-1])
    with right:
        return k, class_choice(result, "models.against", "Against", [other for other in present if other != k])


def some_columns(name: str, columns: Sequence[int], order: str) -> Sequence[int]:
    """A screenful of the columns. `order` says how they are sorted."""
    if len(columns) <= PANELS:
        return columns
    runs = {
        str(first): f"{first + 1:,} to {min(first + PANELS, len(columns)):,}"
        for first in range(0, len(columns), PANELS)
    }
    first = int(controls.choice(name, f"Columns, {order}", runs, width=300))
    return columns[first : first + PANELS]


def figures(table: pd.DataFrame, file_name: str, digits: int = 5) -> None:
    """A table of numbers. One that is too large to read is cut short, and offered whole as a download."""
    shown = table.iloc[:MOST_ROWS, :MOST_COLUMNS]
    show.table(shown.map(figure_text, digits=digits))
    if shown.shape != table.shape:
        label = f"Download all {len(table):,} by {table.shape[1]:,}"
        show.download_rows(label, lambda: table.reset_index(names="", allow_duplicates=True), file_name)
