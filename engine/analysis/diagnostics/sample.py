"""The rows and columns that the checks look at, chosen so that their cost is bounded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.errors import counted
from engine.features.matrix import Column, Layout, blocks
from engine.models.moments import Moments
from engine.models.training import Training

MOST_COLUMNS = 40
MAX_PAIR_COLUMNS = 160
MOST_CLASSES = 12
MOST_ROWS = 6000
MOST_ROWS_A_CLASS = 2000


@dataclass(frozen=True, eq=False)
class DiagnosticSample:
    """Training rows with no blank in the chosen columns. A filled blank would pass for a spike or a correlation."""

    layout: Layout  # of the chosen columns, in the table's order
    classes: list[int]
    labels: list[str]
    moments: Moments  # of all such rows
    values: list[np.ndarray]  # (width, rows) for each class: a random few of them
    seed: int
    scope: str  # what was left out, in words

    @cached_property
    def numeric(self) -> list[int]:
        return [j for j, column in enumerate(self.layout.columns) if not column.levels and not column.aliased]

    def design_columns(self, columns: list[int]) -> list[int]:
        return np.flatnonzero(np.isin(self.layout.owner, columns)).tolist()

    def column(self, j: int) -> Column:
        return self.layout.columns[j]


def by_separation(training: Training) -> list[int]:
    """The columns that vary, from the one whose class means lie farthest apart for its spread."""
    layout = training.layout
    between = (training.observed[:, layout.owner] * (training.class_mean - training.fill) ** 2).sum(axis=0)
    varies = np.bincount(layout.owner, training.variance) > 0
    strength = np.bincount(layout.owner, between) / np.where(varies, np.bincount(layout.owner, training.variance), 1)
    return [j for j in np.argsort(-strength, kind="stable").tolist() if varies[j]]


def draw_sample(training: Training, seed: int) -> DiagnosticSample:
    if weighted := training.data.weights is not None:
        training = Training.of(training.data[: training.size].drawn(np.full(len(training.count), MOST_ROWS), seed))
    layout, data = training.layout, training.data
    candidates = by_separation(training)
    widths = np.cumsum([layout.columns[j].width for j in candidates])
    indices, complete = _mostly_complete(
        training, candidates[: min(MOST_COLUMNS, int((widths <= MAX_PAIR_COLUMNS).sum()))]
    )
    counts = np.bincount(data.truth[complete], minlength=len(data.classes))
    classes = sorted(k for k in np.argsort(-counts, kind="stable")[:MOST_CLASSES].tolist() if counts[k])
    design_columns = np.flatnonzero(np.isin(layout.owner, indices))
    quota, random = min(MOST_ROWS_A_CLASS, MOST_ROWS // len(classes)), np.random.default_rng(seed)
    values, each = [], []
    for k in classes:
        rows = np.flatnonzero(complete & (data.truth == k))
        parts = (
            data.rows.matrix[np.ix_(design_columns, rows[block])] for block in blocks(len(rows), len(design_columns))
        )
        moments = (Moments.of(part, [0, part.shape[1]]) for part in parts)
        each.append(sum(moments, next(moments)))
        few = np.sort(random.choice(rows, quota, replace=False)) if len(rows) > quota else rows
        values.append(data.rows.matrix[np.ix_(design_columns, few)])
    merged = Moments(*(np.concatenate([getattr(one, part) for one in each]) for part in ("count", "mean", "scatter")))

    scope = [f"Checked on {counted(int(merged.count.sum()), 'training row')}"]
    scope += [" that have no blank"] * int(complete.sum() < training.size)
    scope += [f", in the {len(classes)} largest classes"] * (len(classes) < len(training.present))
    if len(indices) < len(candidates):
        scope += [f", using the {len(indices)} most informative and complete of {len(candidates):,} columns"]
    scope += ["."] + [" They were drawn from each class in proportion to their weights."] * weighted
    if counts.max() > quota:
        scope += [f" The checks of shape, spread and curves use a random {quota:,} rows a class at most (seed {seed})."]
    chosen = Layout(tuple(layout.columns[j] for j in indices))
    return DiagnosticSample(chosen, classes, [data.classes[k] for k in classes], merged, values, seed, "".join(scope))


def _mostly_complete(training: Training, columns: list[int]) -> tuple[list[int], np.ndarray]:
    """The columns, less those whose blanks would cost over half the rows, and the rows that are complete in them."""
    complete = training.kept()
    chosen: list[int] = []
    for j in sorted(columns, key=lambda j: -training.observed[:, j].sum()):
        if (blank := training.data.rows.blank(j)) is not None:
            if chosen and 2 * (complete & ~blank).sum() < training.size:
                continue
            complete &= ~blank
        chosen.append(j)
    return sorted(chosen), complete
