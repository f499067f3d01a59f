"""Find the columns that are exact linear functions of others."""

from dataclasses import replace

import numpy as np
from scipy.linalg import null_space

from engine.errors import Note, quoted
from engine.features.matrix import DesignMatrix, LabelledRows, Layout, column_names
from engine.models.algebra import UNEXPLAINED
from engine.models.moments import Moments
from engine.models.training import NO_ROWS, Training

# A column takes part in a dependency if it has this much weight in a unit vector of the null space.
_INVOLVED = 1e-4


def without_aliases(data: LabelledRows, raw: Moments, held_out: slice = NO_ROWS) -> tuple[Training, list[Note]]:
    """A Training in which each column that the columns before it determine is set aside."""
    training = Training(data, raw, held_out)
    if training.span is None:
        return training, []
    notes = []
    # When columns outnumber rows every one is a function of the others, and only copies are really redundant.
    only_wide = (
        training.wide
        and training.span.shape[1] >= len({row.tobytes() for row in data.rows.matrix.T[training.kept()]}) - 1
    )
    aliases = _copies(training) if only_wide else _dependent(training, training.span)
    if aliases:
        layout = data.rows.layout
        for index, sources in sorted(aliases.items()):
            name = layout.columns[index].name
            message = f"'{name}' can be worked out exactly from {quoted(column_names(layout, sources))}, so logistic "
            notes.append(Note("collinear", message + "regression, LDA and QDA leave it out.", name))
        columns = tuple(replace(column, aliased=j in aliases) for j, column in enumerate(layout.columns))
        training = Training(
            replace(data, rows=DesignMatrix(Layout(columns, layout.with_blanks), data.rows.matrix)), raw, held_out
        )
    if training.span is not None and not training.wide:
        involved = _involved(training, null_space(training.span.T))
        message = f"Parts of {quoted(column_names(training.layout, involved))} say exactly the same thing. Logistic "
        notes.append(Note("collinear", message + "regression, LDA and QDA count the shared part once."))
    return training, notes


def _involved(training: Training, null: np.ndarray) -> list[int]:
    return [j for j, place in training.places.items() if np.abs(null[place]).max(initial=0) > _INVOLVED]


def _dependent(training: Training, span: np.ndarray) -> dict[int, list[int]]:
    """A column is redundant if each of its coordinates has a dependency of its own. The last such goes first."""
    null, aliases = null_space(span.T), {}
    for index, place in reversed(training.places.items()):
        width = place.stop - place.start
        if null.shape[1] < width:
            continue
        _, strengths, mixtures = np.linalg.svd(null[place])
        if strengths.min() > _INVOLVED:
            aliases[index] = [j for j in _involved(training, null @ mixtures[:width].T) if j != index]
            null = null @ mixtures[width:].T
    # Name only the columns that stay, where they are enough to explain it.
    return {index: [j for j in sources if j not in aliases] or sources for index, sources in aliases.items()}


def _copies(training: Training) -> dict[int, list[int]]:
    numeric = [j for j in training.places if not training.layout.columns[j].levels]
    lines = [training.places[j].start for j in numeric]
    scatter = training.moments.total_scatter()[np.ix_(lines, lines)]
    same = np.tril(scatter**2 > (1 - UNEXPLAINED) * np.outer(np.diag(scatter), np.diag(scatter)), -1)
    return {numeric[j]: [numeric[same[j].argmax()]] for j in np.flatnonzero(same.any(axis=1))}
