"""Phrases that several pages share."""

import textwrap
from collections.abc import Iterable, Mapping

import numpy as np

from engine.analysis.result import Result
from engine.errors import Note, joined, plain
from engine.settings import MODEL_NAMES


def measured_on(result: Result) -> str:
    return f"Measured on {len(result.evaluated):,} {result.evaluated.measured_on}."


def wrapped(text: str, indent: str = "") -> str:
    """For a terminal."""
    return textwrap.fill(text, 100, initial_indent=indent, subsequent_indent=" " * len(indent))


def threshold_text(threshold: float, cut: float | None = None) -> str:
    """A threshold that would read as 0 or 1, but is neither, is given by its log-odds `cut`."""
    if cut is not None and np.isfinite(cut) and not 1e-6 <= threshold <= 1 - 1e-6:
        return f"log-odds {plain(cut, 4)}"
    if threshold == round(threshold, 2):
        return f"{threshold:.2f}"
    return plain(threshold, 3 if threshold < 0.99 else 6)


def cost_text(cost: float) -> str:
    return f"{cost:#.3g}".removesuffix(".") if 0.001 <= cost < 99.95 else plain(cost)


def named_notes(notes: Mapping[str, Iterable[Note]]) -> list[Note]:
    """Each model's notes under its name. Models with the same note share it."""
    owners: dict[Note, list[str]] = {}
    for model, own in notes.items():
        for note in own:
            owners.setdefault(note, []).append(MODEL_NAMES[model])
    return [note.about(joined(names)) for note, names in owners.items()]
