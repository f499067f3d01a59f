"""Find the columns that are exact linear functions of others."""

from dataclasses import replace

import numpy as np
import scipy
from scipy.linalg import null_space

from engine.errors import Note
from engine.features.matrix import DesignMatrix, LabelledRows, Layout, column_names
from engine.models.algebra import UNEXPLAINED
from engine.models.moments import Moments, class_moments
from engine.models.span import RowSpan
from engine.models.training import NO_ROWS, Training

# A column takes part in a dependency if it has this much weight in a unit vector of the null space.
_INVOLVED = 1e-4
# More aliases than this share one note.
_MOST_NOTES = 20


def without_aliases(
    data: LabelledRows, raw: Moments | None = None, held_out: slice = NO_ROWS
) -> tuple[Training, list[Note]]:
    """A Training in which each column that the columns before it determine is set aside.

    Without their moments, the rows must be sorted by class.
    """
    raw = raw or class_moments(data)
    training = Training(data, raw, held_out)
    if training.span is None:
        return training, []
    notes: list[Note] = []
    # When columns outnumber rows every one is a function of the others, and only copies are really redundant.
    only_wide = (
        training.wide
        and training.span.shape[1] >= len({row.tobytes() for row in data.rows.matrix.T[training.kept()]}) - 1
    )
    if not only_wide and isinstance(training.span, RowSpan):
        spanned = _spanned_by_earlier(training, training.span.toarray())
        training, notes = _set_aside(training, raw, {j: [] for j in spanned})
    if training.span is not None:
        aliases = _copies(training) if only_wide else _dependent(training, _as_array(training.span))
        training, more = _set_aside(training, raw, aliases)
        notes += more
    if training.span is not None and not training.wide:
        involved = _involved(training, null_space(_as_array(training.span).T))
        message = "Parts of {columns} say exactly the same thing. Logistic regression, LDA and QDA count the shared "
        notes.append(Note.of("collinear", message + "part once.", columns=column_names(training.layout, involved)))
    return training, notes


def _as_array(span: np.ndarray | RowSpan) -> np.ndarray:
    return span.toarray() if isinstance(span, RowSpan) else span


def _set_aside(training: Training, raw: Moments, aliases: dict[int, list[int]]) -> tuple[Training, list[Note]]:
    """`aliases` gives each column's sources, where they are known."""
    if not aliases:
        return training, []
    data, layout, notes = training.data, training.layout, []
    if len(aliases) > _MOST_NOTES or not all(aliases.values()):
        message = "Logistic regression, LDA and QDA leave out {columns}, which can be worked out exactly from other "
        notes.append(Note.of("collinear", message + "columns.", columns=column_names(layout, sorted(aliases))))
    else:
        for index, sources in sorted(aliases.items()):
            name = layout.columns[index].name
            message = (
                "{column} can be worked out exactly from {columns}, so logistic regression, LDA and QDA leave it out."
            )
            notes.append(Note.of("collinear", message, column=name, columns=column_names(layout, sources)))
    columns = tuple(
        replace(column, aliased=True) if j in aliases else column for j, column in enumerate(layout.columns)
    )
    rows = DesignMatrix(Layout(columns, layout.with_blanks), data.rows.matrix)
    return Training(replace(data, rows=rows), raw, training.held_out), notes


def _spanned_by_earlier(training: Training, span: np.ndarray) -> list[int]:
    """The columns that add no direction to those before them, by Gram-Schmidt on the coordinates in their order."""
    owner, needed = training.owner, []
    rest = span / np.maximum(np.linalg.norm(span, axis=1, keepdims=True), 1e-300)
    for _ in range(span.shape[1]):
        left = np.einsum("ij,ij->i", rest, rest)
        if left[first := int((left > UNEXPLAINED).argmax())] <= UNEXPLAINED:
            break
        needed.append(owner[first])
        rest -= np.outer(rest @ rest[first], rest[first] / left[first])
    return np.setdiff1d(owner, needed).tolist()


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
    """Each numeric column that an earlier one gives but for its units. Copies lie together in any projection."""
    numeric = np.flatnonzero((training.widths > 0) & ~training.layout.categorical)
    design_columns = training.layout.starts[numeric]
    units = training.data.rows[training.kept()].filled(training.fill)[design_columns]
    units -= training.fill[design_columns, None]
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=(training.size, 3))).Q
    keys, reach = np.abs(units @ directions), 2 * np.sqrt(UNEXPLAINED)
    tree = scipy.spatial.KDTree(keys)
    copies: dict[int, list[int]] = {}
    for first in np.flatnonzero(tree.query(keys, k=[2], distance_upper_bound=reach)[0] < np.inf):
        if numeric[first] not in copies:
            near = np.array([later for later in tree.query_ball_point(keys[first], reach) if later > first], int)
            same = near[(units[near] @ units[first]) ** 2 > 1 - UNEXPLAINED]
            copies |= {j: [int(numeric[first])] for j in numeric[same].tolist() if j not in copies}
    return copies
