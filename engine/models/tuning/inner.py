"""The inner folds of a training part, on which every choice is made."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack

from engine.features.curves import Curves
from engine.features.matrix import DesignMatrix, LabelledRows, Layout, blocks
from engine.features.resampling import shuffled_ranks
from engine.features.sampling import Sampling
from engine.features.steps import Step, transformed_blocks
from engine.models.classifier import FittedClassifier
from engine.threads import checkpoint

# Inner folds need this many rows, and this many in each of two classes.
LEAST_ROWS = 20
LEAST_IN_CLASS = 5
# From this many rows there are three inner folds in place of five, and curves and bins are finer.
AMPLE_ROWS = 2000
# A fold that tests this many rows can rank rivals by itself.
_ENOUGH_TESTED = 1500
# Choices are made on a sample of about this many rows at most. The model is then fitted on all.
SEARCH_ROWS = 20_000
# A small table is dealt into folds again and again, up to so many times and while it has fewer than so many rows or
# numbers in all, so that the luck of one deal matters less.
MOST_REPEATS, _REPEATED_ROWS, _REPEATED_NUMBERS = 3, 1500, 30_000
# The deals follow from the rows' content and this alone. The setting `seed` only divides rows to measure the models.
SEED = 0
# With more columns than this, they are used as they are: no normal scores, curves or bins.
MAX_TRANSFORMED_COLUMNS = 1000


@dataclass(frozen=True, eq=False)
class TunedFit:
    """A model's own steps and its classifier, with the training shares as priors."""

    steps: tuple[Step, ...]
    final: FittedClassifier
    chosen: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class InnerFolds:
    """`trains` and `tests`, of shape (folds, rows of `sample`), say what each fold learns from and is measured on."""

    data: LabelledRows  # the whole training part, sorted by class
    sample: LabelledRows
    trains: np.ndarray
    tests: np.ndarray
    deals: np.ndarray  # for each fold, which of the repeats it belongs to

    @classmethod
    def of(cls, data: LabelledRows) -> Self | None:
        """None if the rows are too few."""
        counts = np.sort(data.sampling.observations(data.truth, 2))
        if counts.sum() < LEAST_ROWS or counts[-2] < LEAST_IN_CLASS:
            return None
        sample = search_sample(data)
        dealt = list(_deals(sample))
        trains, tests = np.concatenate(dealt, axis=1)
        deals = np.arange(len(dealt)).repeat(len(tests) // len(dealt))
        usable = tests.any(axis=1) & np.array([len(np.unique(sample.truth[train])) > 1 for train in trains])
        if len(np.unique(sample.truth[tests[usable].any(axis=0)])) < 2:
            return None
        return cls(data, sample, trains[usable], tests[usable], deals[usable])

    @property
    def repeats(self) -> int:
        """How many times a row is tested. A sum over the tested rows overstates the evidence by this factor."""
        return len(np.unique(self.deals))

    def once(self) -> Self:
        """The first of the repeats alone."""
        return self.first(int(np.count_nonzero(self.deals == self.deals[0])))

    def first(self, count: int) -> Self:
        """So many of the folds."""
        return replace(self, trains=self.trains[:count], tests=self.tests[:count], deals=self.deals[:count])

    def enough(self) -> Self:
        """The first fold alone, if it tests so many rows that it can rank rivals by itself."""
        suffices = self.sample.resampling.ranks is not None and np.count_nonzero(self.tests[0]) >= _ENOUGH_TESTED
        return self.first(1) if suffices else self

    def mean_and_error(self, values: np.ndarray) -> tuple[float, float]:
        """Of a value for each tested row. A row that is tested again, or the rows of one group, count as one."""
        tested = np.nonzero(self.tests)[1]
        weights = self.sample.sampling[tested].weighted(np.ones(len(tested)))
        mean = values @ weights / weights.sum()
        units = tested if self.sample.groups is None else self.sample.groups[tested]
        return float(mean), float(np.linalg.norm(np.bincount(units, (values - mean) * weights)) / weights.sum())

    @property
    def chosen(self) -> dict[str, int]:
        return {"inner_folds": len(self.once().tests)} | ({"inner_repeats": self.repeats} if self.repeats > 1 else {})

    def after(self, step: Step) -> Self:
        """The same folds, of the columns that a step makes."""
        data = _after(self.data, step)
        sample = data if self.sample is self.data else _after(self.sample, step)
        return replace(self, data=data, sample=sample)

    def normal_scores(self) -> Curves | None:
        """The step that gives them, if there are numbers and not too many. Ranks do not look at the classes."""
        if len(self.data.rows.layout.columns) > MAX_TRANSFORMED_COLUMNS:
            return None
        step = Curves.to_normal_scores(self.sample.rows, self.pieces)
        return step if step.curves else None

    def refitted_scores(self, fit: Callable[[LabelledRows], FittedClassifier]) -> np.ndarray:
        """The tested rows' scores by any way of fitting, shape (classes present, tested rows)."""
        folds = zip(self.trains, self.tests, strict=True)
        scores = [fit(self.sample[train]).scores(self.sample.rows[test]) for train, test in folds]
        return np.hstack(scores)[self.present]

    @property
    def pieces(self) -> int:
        """Of a curve."""
        return 24 if len(self.sample.truth) >= AMPLE_ROWS else 12

    @cached_property
    def present(self) -> np.ndarray:
        """The classes that have training rows. Inner scores have a row for each of these alone."""
        return np.unique(self.data.truth)

    @property
    def zero_intercept(self) -> np.ndarray:
        """0 for each class, or minus infinity if it has no training rows."""
        return np.where(np.isin(range(len(self.data.classes)), self.present), 0.0, -np.inf)

    @cached_property
    def truth(self) -> np.ndarray:
        """Each sampled row's place in `present`."""
        return np.searchsorted(self.present, self.sample.truth)

    @cached_property
    def tested_truth(self) -> np.ndarray:
        """Of the tested rows, fold after fold."""
        return np.concatenate([self.truth[test] for test in self.tests])

    @cached_property
    def tested_weights(self) -> np.ndarray | None:
        return self.sample.sampling[np.nonzero(self.tests)[1]].weights


def _after(data: LabelledRows, step: Step) -> LabelledRows:
    """A step needs about three times the memory of what it makes, so many rows go through it in blocks."""
    if len(data.truth) <= SEARCH_ROWS // 2:
        return replace(data, rows=step.transform(data.rows))
    for block, part in transformed_blocks(data.rows, [step]):
        if not block.start:
            matrix = np.empty((part.layout.height, len(data.truth)))
        matrix[:, block] = part.matrix
    return replace(data, rows=DesignMatrix(part.layout, matrix))


def _deals(sample: LabelledRows) -> Iterator[np.ndarray]:
    """The rows that each fold learns from and is tested on, of shape (2, folds, rows), for each repeat."""
    rows, ranks = len(sample.truth), sample.resampling.ranks
    count = 3 if rows >= AMPLE_ROWS else 5
    if ranks is None:
        yield np.array(sample.resampling.tuning_folds(sample.truth, count))
        return
    repeats = min(MOST_REPEATS, _REPEATED_ROWS // rows, _REPEATED_NUMBERS // (rows * sample.rows.layout.width))
    random, by_content, last = np.random.RandomState(SEED), np.argsort(ranks, kind="stable"), None
    for _ in range(max(repeats, 1)):
        order = by_content[random.permutation(rows)]
        dealt = np.array(sample.resampling[order].tuning_folds(sample.truth[order], count))[..., np.argsort(order)]
        if last is not None and np.array_equal(dealt, last):  # as in time, where chance has no part
            return
        yield (last := dealt)


def search_sample(data: LabelledRows) -> LabelledRows:
    """Counted rows are drawn singly, so that inner folds divide them and not their lines."""
    if data.weights is not None and data.sampling.is_frequency:
        return data.drawn(np.maximum(data.class_counts * SEARCH_ROWS // data.class_counts.sum(), 100), 0)
    if len(data.truth) <= SEARCH_ROWS:
        return data
    counts = np.bincount(data.truth)
    quotas = np.minimum(counts, np.maximum(counts * SEARCH_ROWS // len(data.truth), 100))
    return data[np.flatnonzero(shuffled_ranks(data.truth) < quotas[data.truth])]


def effective_weights(data: LabelledRows) -> np.ndarray | None:
    """Scaled to add up to as many rows as they are worth, so that a table of them can be tested like counts."""
    return None if data.weights is None else data.weights * (data.sampling.effective_size / data.weights.sum())


def local_grid_search(loss: Callable[..., float], *grids: Sequence[float], gain: float = 1e-4) -> tuple[float, ...]:
    """From the middle of a grid, step to the first neighbour whose loss is lower by this share, until there is none."""

    def values(place: tuple[int, ...]) -> tuple[float, ...]:
        return tuple(grid[index] for grid, index in zip(grids, place, strict=True))

    best = tuple(len(grid) // 2 for grid in grids)
    least, seen = loss(*values(best)), {best}
    while True:
        for move, axis in product((1, -1), range(len(grids))):
            neighbour = (*best[:axis], best[axis] + move, *best[axis + 1 :])
            if 0 <= neighbour[axis] < len(grids[axis]) and neighbour not in seen:
                seen.add(neighbour)
                checkpoint()
                if (tried := loss(*values(neighbour))) < least * (1 - gain):
                    best, least = neighbour, tried
                    break
        else:
            return values(best)


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Blanks become the mean, design columns are centred, and numbers get unit variance. Constants become 0."""

    fill: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, rows: DesignMatrix, weights: np.ndarray | None = None) -> Self:
        layout, sums = rows.layout, rows.matrix.sum(axis=1) if weights is None else rows.matrix @ weights
        known = np.full(len(layout.columns), total := sums[-1])
        known[list(layout.flags)] -= sums[layout.width : -1]
        fill = sums[: layout.width] / np.where(known > 1e-12 * total, known, 1)[layout.owner]
        squares = np.zeros(layout.width)
        for block in blocks(len(rows), layout.height):
            gaps = rows[block].filled(fill) - fill[:, None]
            squares += np.einsum("ij,ij->i", gaps, Sampling(weights)[block].weighted(gaps))
        spread = np.sqrt(squares / max(total - 1, 1))
        varies = spread > 1e-12 * np.abs(fill)
        return cls(fill, varies / np.where(~layout.categorical[layout.owner] & varies, spread, 1))

    def transform(self, rows: DesignMatrix) -> np.ndarray:
        design_columns = rows.filled(self.fill) - self.fill[:, None]
        design_columns *= self.factors[:, None]
        return design_columns

    def unscaled(self, weights: np.ndarray, layout: Layout) -> np.ndarray:
        """Weights on transformed rows, as weights on filled values. A level that training lacks counts as a blank."""
        weights = weights * self.factors
        for j in np.unique(layout.owner[self.factors == 0]).tolist():
            if layout.columns[j].levels:
                block, fill = weights[:, layout.spans[j]], self.fill[layout.spans[j]]
                block[:, fill == 0] = (block @ fill)[:, None]
        return weights


def in_row_span(design_columns: np.ndarray) -> np.ndarray:
    """Coordinates that keep every length and angle among the rows, and are no more in number than the rows."""
    factor, pivots, rank, _ = lapack.dpstrf((design_columns.T @ design_columns).astype(float))
    return np.triu(factor[: max(rank, 1)])[:, np.argsort(pivots)]
