"""Choices that several tabs of the Models page ask for, and how they show a section."""

from collections.abc import Mapping, Sequence

import streamlit as st

from engine.analysis import Result
from engine.present import Grid, Section
from ui import controls, show

PANELS = 6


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


def some_columns(name: str, ranked: Mapping[str, int]) -> tuple[int, ...]:
    """A screenful of the columns, from the one that the visitor picks or searches for."""
    names, first = list(ranked), 0
    if len(names) > PANELS:
        label = f"Show {PANELS} of {len(names):,} columns, the strongest first, starting from"
        first = names.index(controls.choice(name, label, names, width=420))
    return tuple(ranked[column] for column in names[first : first + PANELS])


def with_downloads(section: Section, name: str, titled: bool = True) -> None:
    """A section, and then the whole of each table that it had to cut short."""
    show.section(section, name, 3, titled)
    tables = [
        block.values
        for block in section.walk()
        if isinstance(block, Grid)
        and block.values is not None
        and (len(block.values) > len(block.frame) or block.values.shape[1] > 12)
    ]
    for number, table in enumerate(tables, 1):
        label = f"Download the table of {len(table):,} by {table.shape[1]:,}"
        whole = lambda table=table: table.reset_index(names="", allow_duplicates=True)  # noqa: E731
        show.download_rows(label, whole, f"{name}-{number}.csv")
