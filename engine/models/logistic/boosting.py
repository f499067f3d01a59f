"""Add step functions of one, two and then three columns to a fitted logistic regression, by gradient boosting.

A score test proposes single columns. For two and three, trees that may use any column are tried in the inner folds, and
if they predict the tested rows' residuals, the sets of columns that they used most are proposed. These terms then take
turns to grow a tree, and each keeps its trees only as far as they lowered the inner loss.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain, combinations
from math import comb, log
from typing import Self

import numpy as np
from scipy.special import chdtri

from engine.features.steps import places_from, sources_of
from engine.features.trees import MOST_BINS, Bins, TreeTerm, TreeTerms
from engine.limits import check_memory
from engine.models.logistic.trees import Cells, StackedFolds, Trees
from engine.models.tuning.inner import InnerFolds
from engine.models.tuning.ridge import one_hot_targets

Columns = tuple[str, ...]

MOST_TERMS = 24
# Step functions are tried from this many rows and this many for each column, on up to this many columns.
LEAST_ROWS, _ROWS_PER_COLUMN, MOST_COLUMNS = 500, 10, 200
# By the number of columns in a term.
_DEPTHS, _RATES = {1: 4, 2: 5, 3: 6}, {1: 0.4, 2: 0.2, 3: 0.2}
_PATIENCE = 2
# These bound the size of a saved model and of its formulas. A leaf counts once for each class but the first.
_MOST_TREES, _MOST_LEAVES = 200, 8000
_TRIAL_DEPTHS, _TRIAL_RATE, _TRIAL_TREES, _TRIAL_BINS = {2: 2, 3: 4}, 0.5, 8, 16
_MOST_CANDIDATES, _BEST_CANDIDATES = 10, 6
# The trial trees must predict the tested residuals by this many standard errors.
_LEAST_Z = 2.5
# The chance that any column seems to have an odd run of so many bins when none has is about this at most.
_FALSE_STEPS, _RUNS = 0.05, (1, 2, 4, 8)
# What a term, and each later tree of it, must take off the log loss summed over the tested rows.
_LEAST_FALL, _LEAST_TREE_FALL = 2.0, 0.1
_HOPELESS_RISE = 3.0


def is_boosted(rows: int, columns: int) -> bool:
    return rows >= max(LEAST_ROWS, _ROWS_PER_COLUMN * columns) and columns <= MOST_COLUMNS


@dataclass(eq=False)
class _Growing:
    """A term's trees so far. The first `kept` of them gave its `best` fall in the inner loss."""

    columns: Columns
    cells: Cells
    turns: list[int] = field(default_factory=list)
    trees: list[Trees] = field(default_factory=list)
    fall: float = 0.0
    best: float = 0.0
    kept: int = 0

    @property
    def is_promising(self) -> bool:
        return len(self.trees) - self.kept < _PATIENCE and self.fall > self.best - _HOPELESS_RISE


@dataclass(eq=False)
class Boosting:
    """The search in the inner folds, which leaves the order in which terms grow their trees."""

    bins: dict[str, Bins]
    codes: dict[str, np.ndarray]  # of the stacked rows
    stack: StackedFolds
    turns: list[Columns | None] = field(default_factory=list)  # None where a tree was taken back
    leaves: list[int] = field(default_factory=list)
    falls: dict[Columns, float] = field(default_factory=dict)  # in the summed inner loss

    @classmethod
    def of(cls, folds: InnerFolds, odds: np.ndarray) -> Self:
        """From each fold's log-odds of the searched rows. Columns go by name, so that their order breaks no tie."""
        sample, once = folds.sample, folds.once()
        rows, ranks = sample.rows, sample.resampling.ranks
        places = places_from(rows.layout, {source for it in rows.layout.columns for source in sources_of(it)})
        ranks = np.arange(len(rows)) if ranks is None else ranks
        found = (Bins.of(rows, j, ranks) for j in places if is_boosted(len(rows), len(places)))
        bins = {it.column: it for it in sorted(filter(None, found), key=lambda it: it.column)}
        _check_memory(len(once.tests) * len(rows), 20 * len(bins) + 30 * MOST_TERMS * bool(bins), odds.shape[1])
        targets = one_hot_targets(folds.truth, len(folds.present))
        stack = StackedFolds.of(once.trains, once.tests, targets, odds, sample.sampling)
        return cls(bins, {name: it.codes(rows)[stack.rows] for name, it in bins.items()}, stack)

    def search(self, only: Collection[Columns] | None = None) -> None:
        """With `only`, those terms are grown and no others are looked for."""
        for size in _DEPTHS:
            if only is not None:
                self._boost([columns for columns in only if len(columns) == size])
            elif size <= len(self.bins) and self._has_room():
                self._boost(self._uneven_columns() if size == 1 else self._candidates_beyond_their_parts(size))

    def _has_room(self) -> bool:
        kept = [leaves for turn, leaves in zip(self.turns, self.leaves, strict=True) if turn]
        return len(kept) < _MOST_TREES and sum(kept) * max(len(self.stack.targets) - 1, 1) < _MOST_LEAVES

    def _uneven_columns(self) -> list[Columns]:
        """Those with a run of bins where the tested residuals do not cancel, by a score test. The clearest first."""
        tested, statistics = slice(self.stack.trained, None), {}
        residuals, curvatures = self.stack.residuals[:, tested], self.stack.curvatures[:, tested]
        lines = np.vstack([residuals, residuals**2, curvatures * self.stack.weights[tested]])
        for name, codes in self.codes.items():
            upto = np.array([np.bincount(codes[tested] + 1, line) for line in lines]).cumsum(axis=1)
            sums, *variances = np.split(np.hstack([upto[:, width:] - upto[:, :-width] for width in _RUNS]), 3)
            statistics[name] = (sums**2 / (np.maximum(*variances) + 1e-6)).max()
        tests = sum(max(bins.size + 1 - width, 0) for bins in self.bins.values() for width in _RUNS) * len(residuals)
        least = chdtri(1, _FALSE_STEPS / tests)
        return [(name,) for name in sorted(statistics, key=lambda name: -statistics[name]) if statistics[name] > least]

    def _candidates_beyond_their_parts(self, size: int) -> list[Columns]:
        """A term can mimic any of its parts, so those that the best candidates share are tried before them."""
        found, before = self._candidates(size), len(self.falls)
        parts = Counter(part for columns in found[:_BEST_CANDIDATES] for part in combinations(columns, size - 1))
        self._boost(
            [part for part, times in parts.most_common() if 2 * times >= _BEST_CANDIDATES and part not in self.falls]
        )
        return self._candidates(size) if len(self.falls) > before else found

    def _candidates(self, size: int) -> list[Columns]:
        """The most promising first. No fold's trees have seen its tested rows, so the test is a fair one."""
        names, stack, tested = list(self.codes), self.stack, slice(self.stack.trained, None)
        cells = Cells.of(np.array([_coarser(it) for it in self.codes.values()]), stack)
        gains, agreement = defaultdict[tuple[int, ...], float](float), np.zeros(len(stack.rows) - stack.trained)
        for tried in range(1, _TRIAL_TREES + 1):
            trees = stack.grow(cells, _TRIAL_DEPTHS[size])
            stack = stack.plus(heights := trees.heights(_TRIAL_RATE))
            for path, gain in _paths(trees):
                gains[path] += gain * (len(path) == size)
            agreement += (heights[:, tested] * self.stack.residuals[:, tested]).sum(axis=0)
            # The bar rises with each tree, so that a hopeless trial ends early.
            least = _LEAST_Z - 0.4 * (_TRIAL_TREES - tried)
            if tried > 2 and agreement.sum() <= least * np.linalg.norm(agreement):
                return []
        best = sorted(gains, key=lambda path: -gains[path])[:_MOST_CANDIDATES]
        return [tuple(names[j] for j in path) for path in best if gains[path]]

    def _boost(self, terms: list[Columns]) -> None:
        terms = terms[: MOST_TERMS - len(self.falls)]
        waiting = [_Growing(columns, _cells(columns, self.codes, self.stack)) for columns in terms]
        while waiting:
            term = waiting.pop(0)
            if self._has_room():
                self._grow(term)
            if term.is_promising and self._has_room():
                waiting.append(term)
            else:
                self._settle(term)

    def _grow(self, term: _Growing) -> None:
        before, trees = self.stack, self.stack.grow(term.cells, _DEPTHS[len(term.columns)])
        self.stack = before.plus(trees.heights(_RATES[len(term.columns)]))
        term.fall += before.loss - self.stack.loss
        term.turns.append(len(self.turns))
        term.trees.append(trees)
        self.turns.append(term.columns)
        self.leaves.append(1 + int((trees.cuts < MOST_BINS).sum(axis=1).max()))
        if term.fall > term.best + _LEAST_TREE_FALL:
            term.best, term.kept = term.fall, len(term.trees)

    def _settle(self, term: _Growing) -> None:
        """The more sets of columns there were for each term found, the better the luckiest looks: the bar is higher."""
        choices = comb(len(self.bins), len(term.columns)) / (1 + len(self.falls))
        earned = term.best > _LEAST_FALL + log(max(choices, 1)) / 2
        if earned:
            self.falls[term.columns] = term.best
        for turn, trees in list(zip(term.turns, term.trees, strict=True))[term.kept * earned :]:
            self.stack, self.turns[turn] = self.stack.plus(trees.heights(-_RATES[len(term.columns)])), None

    def fitted(self, folds: InnerFolds, odds: np.ndarray) -> tuple[TreeTerms, np.ndarray]:
        """The same turns on all the rows, from their log-odds. Also the mean of each column that the step makes."""
        data, grown = folds.data, {columns: list[Trees]() for columns in self.falls}
        used = {name: self.bins[name] for name in sorted({*chain(*grown)})}
        _check_memory(len(data.truth), len(used) + 20 * len(grown), len(odds))
        codes = {name: bins.codes(data.rows) for name, bins in used.items()}
        everyone = np.ones((1, len(data.truth)), bool)
        targets = one_hot_targets(np.searchsorted(folds.present, data.truth), len(folds.present))
        stack = StackedFolds.of(everyone, ~everyone, targets, odds[None], data.sampling)
        means = {columns: np.zeros(len(odds)) for columns in grown}
        cells = {columns: _cells(columns, codes, stack) for columns in grown}
        for columns in filter(None, self.turns):
            trees = stack.grow(cells[columns], _DEPTHS[len(columns)])
            stack = stack.plus(heights := trees.heights(_RATES[len(columns)]))
            means[columns] += heights @ stack.weights / stack.weights.sum()
            grown[columns].append(trees._replace(reached=np.empty(0)))
        labels = [f" for {data.classes[k]}" if len(odds) > 1 else "" for k in folds.present[1:]]
        terms = tuple(_term(columns, labels, trees) for columns, trees in grown.items())
        return TreeTerms(tuple(used.values()), terms), np.concatenate([*map(_against_first, means.values())])


def _cells(columns: Columns, codes: dict[str, np.ndarray], stack: StackedFolds) -> Cells:
    return Cells.of(np.array([codes[name] for name in columns]), stack)


def _term(columns: Columns, labels: list[str], trees: list[Trees]) -> TreeTerm:
    """Leaves are rounded, which keeps formulas short."""
    leaves = _RATES[len(columns)] * _against_first(np.hstack([it.leaves for it in trees]))
    axes, cuts = np.vstack([it.axes for it in trees]), np.vstack([it.cuts for it in trees]).astype(int)
    names = tuple(f"{' × '.join(columns)} (steps{label})" for label in labels)
    return TreeTerm(names, columns, axes, cuts, leaves.round(5))


def _against_first(by_class: np.ndarray) -> np.ndarray:
    return by_class if len(by_class) == 1 else by_class[1:] - by_class[0]


def _coarser(codes: np.ndarray) -> np.ndarray:
    most = max(int(codes.max()), _TRIAL_BINS - 1)
    return np.ceil(np.arange(most + 1) * (_TRIAL_BINS - 1) / most).astype(np.uint8).take(codes)


def _paths(trees: Trees) -> Iterator[tuple[tuple[int, ...], float]]:
    """For each split, the columns on the way down to it, and its gain."""
    for axes, cuts, gains in zip(trees.axes.tolist(), trees.cuts.tolist(), trees.gains.tolist(), strict=True):
        paths = {-1: frozenset[int]()}
        for node, (axis, cut, gain) in enumerate(zip(axes, cuts, gains, strict=True)):
            paths[node] = paths[(node - 1) // 2] | ({axis} if cut < MOST_BINS else set())
            yield tuple(sorted(paths[node])), gain


def _check_memory(rows: int, bytes_each: int, classes: int) -> None:
    remedy = "Choose fewer columns, or merge some classes."
    check_memory(rows * (bytes_each + 60 * classes + 80), "Tuning logistic regression", remedy)
