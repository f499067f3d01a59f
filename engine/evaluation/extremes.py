"""The few values that lie so far beyond the rest of their column that they may be typing errors."""

import numpy as np

from engine.errors import Note, phrase
from engine.evaluation.folds import Folds
from engine.expressions.labels import number_label
from engine.features.design import Design

# An extreme value lies at least this many times as far from its column's middle as any ordinary one. From the
# second ratio on it rules the fits, however long the column's tail is.
_LEAST_RATIO, _AMPLE_RATIO = 10, 50
_MOST_EXTREMES = 5
# How many ordinary values show how long a column's tail is, at most and at least.
_TAIL, _LEAST_TAIL = 20, 10
# The share of tables with a false alarm between those ratios, if every column had a Pareto tail.
_FALSE_ALARMS = 0.02


def extreme_values(design: Design, folds: Folds) -> list[Note]:
    """The note names columns and lines but no value, since it goes into files that are meant for others."""
    rows, each = folds.whole.data.rows, []
    numeric = np.flatnonzero(~rows.layout.categorical)
    # Numbers are held about their middle, in units of half their usual distance from it, with blanks as 0.
    values = rows.matrix[: rows.layout.width]
    farthest = np.maximum(values.max(axis=1), -values.min(axis=1))[rows.layout.starts[numeric]]
    # In most columns a few rows already show more ordinary values near the farthest than there can be extreme ones.
    few = np.abs(values[:, :: len(rows) // 200 + 1][rows.layout.starts[numeric]])
    is_alone = np.count_nonzero(few > farthest[:, None] / _LEAST_RATIO, axis=1) <= _MOST_EXTREMES
    for j in numeric[(farthest > _LEAST_RATIO) & is_alone].tolist():
        if len(found := extremes(values[rows.layout.starts[j]], len(numeric))):
            each += _places(design, rows.layout.columns[j].name, folds.order[found])
    if not each:
        return []
    message = (
        "Check {each}: the value is over {ratio} times as far from the column's middle as the others. It is kept, and "
        "can distort the models. If it is a mistake, correct the file or leave out the row {setting:where}."
    )
    return [Note.of("extreme_value", message, each=each, ratio=_LEAST_RATIO)]


def extremes(centred: np.ndarray, columns: int = 1) -> np.ndarray:
    """The places of the values beyond a gap that the column's own tail does not explain, among so many `columns`.

    In a Pareto tail, the i-th gap between the logarithms of the largest values, times i, is exponential (Rényi). So a
    gap passes t times the mean of m others, which is Hill's estimate, with a chance of (1 + t / m) ** -m.
    """
    distances = np.abs(centred)
    if np.count_nonzero(distances > distances.max() / _LEAST_RATIO) > _MOST_EXTREMES:
        return np.empty(0, np.intp)
    known = distances[distances > 0]
    first = max(len(known) - _MOST_EXTREMES - _TAIL - 1, 0)
    largest = np.sort(np.partition(known, first)[first:])[::-1] if len(known) else known
    gaps = -np.diff(np.log(largest))
    for count in range(_MOST_EXTREMES, 0, -1):
        # Distances near 0 have wide gaps that say nothing of the tail, so only the farther half is read.
        tail = gaps[count : count + min(_TAIL, max(len(known) // 2, _LEAST_TAIL))]
        if (size := len(tail)) >= _LEAST_TAIL:
            usual = (tail * np.arange(1, size + 1)).mean()
            times = size * ((columns / _FALSE_ALARMS) ** (1 / size) - 1)
            if gaps[count - 1] > np.clip(times * usual, np.log(_LEAST_RATIO), np.log(_AMPLE_RATIO)):
                return np.flatnonzero(distances >= largest[count - 1])
    return np.empty(0, np.intp)


def _places(design: Design, name: str, rows: np.ndarray) -> list[Note]:
    """`rows` count through the training rows and then the test rows. A suspected code has a note of its own."""
    places = []
    for selection in design.selections:
        table, column = selection.table, selection.names[name]
        positions = np.unique(selection.positions[rows[(rows >= 0) & (rows < len(selection.truth))]])
        if codes := table.format(column).suspected_codes:
            positions = positions[[number_label(it) not in codes for it in table.floats[column][positions]]]
        if len(positions):
            where = "{column} on {lines:line|lines} {lines}" + " of the test table" * (selection is design.test)
            places.append(phrase(where, column=name, lines=table.lines[positions]))
        rows = rows - len(selection.truth)
    return places
