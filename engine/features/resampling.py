"""What any division of some rows has to respect, and the ways of dealing rows into folds."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

TIME_BLOCKS = 10
# In time, each inner fold is tested on the rows between two of these shares, and learns from earlier ones.
_PERIODS = (0.4, 0.6, 0.8, 1.0)


@dataclass(frozen=True, eq=False)
class Resampling:
    """For rows that are exchangeable, singly or in whole groups.

    A split makes one, and it travels with the rows. So whatever divides them again, inside a training part or for an
    interval, respects what the split did. Every array of a subclass has a value for each row.
    """

    groups: np.ndarray | None = None
    of_copies: bool = False  # whether each group is one row and its copies, and so of one class
    ranks: np.ndarray | None = None  # from `content_ranks`, once the rows are in that order inside each class

    unit: ClassVar[str] = "group"

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        cut: dict[str, Any] = {name: it[rows] for name, it in vars(self).items() if isinstance(it, np.ndarray)}
        return replace(self, **cut)

    def describe_units(self, group_column: str | None) -> str:
        return "different rows, each with its copies" if self.of_copies else f"groups of '{group_column}'"

    def units(self) -> np.ndarray | None:
        """What varies independently: each row's unit, numbered from 0, or None if the rows themselves do."""
        if self.groups is None:
            return None
        distinct, units = np.unique(self.groups, return_inverse=True)
        return None if self.of_copies and len(distinct) == len(units) else units

    def folds(self, truth: np.ndarray, count: int, seed: int) -> np.ndarray:
        """Each row's fold in a cross-validation. There are fewer than `count` if the rows or groups are fewer."""
        if self.groups is None:
            return stratified_folds(truth, min(count, len(truth)), seed)
        groups = pd.factorize(self.groups)[0]
        count = min(count, int(groups.max()) + 1)
        if self.of_copies:
            return stratified_folds(_first_of(groups, truth), count, seed)[groups]
        return grouped_folds(truth, groups, np.ones(count), seed)

    def holdout(self, truth: np.ndarray, share: float, seed: int) -> np.ndarray:
        """1 for about this share of the rows, and 0 for the rest."""
        if self.groups is None:
            return stratified_holdout(truth, share, seed)
        if self.of_copies:
            return stratified_holdout(_first_of(self.groups, truth), share, seed)[self.groups]
        return grouped_folds(truth, self.groups, np.array([1 - share, share]), seed)

    def tuning_folds(self, truth: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows that each inner fold learns from, and those that it is tested on, both of shape (folds, rows).

        Rows, or whole groups, are dealt in turn within each class. A group counts for the rarest class that it holds.
        """
        if self.groups is None:
            turns = shuffled_ranks(truth)
        else:
            groups = pd.factorize(self.groups)[0]
            rarity = np.full(groups.max() + 1, len(groups))
            np.minimum.at(rarity, groups, np.bincount(truth)[truth])
            turns = np.argsort(np.lexsort((_shuffled(len(rarity), 0), -np.bincount(groups), rarity)))[groups]
        tests = turns % count == np.arange(count)[:, None]
        return ~tests, tests


@dataclass(frozen=True, eq=False, kw_only=True)
class TimeResampling(Resampling):
    """Rows near in time are alike, so whole stretches stand in for independent rows. Tuning never sees the future."""

    times: np.ndarray
    places: np.ndarray  # in the table, which put equal times in order

    unit = "stretch of time"

    def describe_units(self, group_column: str | None) -> str:
        return "consecutive stretches of time"

    def units(self) -> np.ndarray:
        return self._blocks(TIME_BLOCKS)

    def folds(self, truth: np.ndarray, count: int, seed: int) -> np.ndarray:
        return self._blocks(count) if np.ptp(self.times) > 0 else super().folds(truth, count, seed)

    def tuning_folds(self, truth: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        ends = np.quantile(self.times, _PERIODS, method="lower")[:, None]
        trains, tests = self.times <= ends[:-1], (self.times > ends[:-1]) & (self.times <= ends[1:])
        if self.groups is not None:
            tests &= ~np.array([np.isin(self.groups, self.groups[train]) for train in trains])
        return trains, tests

    def _blocks(self, count: int) -> np.ndarray:
        """Each row's stretch of `count` equal ones. A group goes by its first row."""
        ranks = np.empty(len(self.times), np.intp)
        ranks[np.lexsort([self.places, self.times])] = np.arange(len(ranks))
        if self.groups is not None:
            ranks = np.unique(pd.Series(ranks).groupby(self.groups).transform("min"), return_inverse=True)[1]
        units = int(ranks.max()) + 1
        return ranks * min(count, units) // units


def _first_of(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values[np.unique(groups, return_index=True)[1]]


def _shuffled(size: int, seed: int) -> np.ndarray:
    # RandomState's stream is frozen across NumPy versions, so a link gives the same folds next year.
    return np.random.RandomState(seed).permutation(size)


def shuffled_ranks(truth: np.ndarray) -> np.ndarray:
    """A shuffle of each class's rows, which neither the classes' names nor their order changes."""
    ranks = np.empty(len(truth), int)
    for k, count in enumerate(np.bincount(truth)):
        ranks[truth == k] = _shuffled(count, count)
    return ranks


def _shuffled_by_class(truth: np.ndarray, seed: int) -> np.ndarray:
    """The rows shuffled, then gathered by class in order of first appearance, so that spelling changes nothing."""
    order = _shuffled(len(truth), seed)
    return order[np.argsort(pd.factorize(truth)[0].astype(np.int16)[order], kind="stable")]


def stratified_folds(truth: np.ndarray, folds: int, seed: int) -> np.ndarray:
    fold = np.empty(len(truth), np.int16)
    turns = np.tile(np.arange(folds, dtype=np.int16), len(truth) // folds + 1)
    fold[_shuffled_by_class(truth, seed)] = turns[: len(truth)]
    return fold


def stratified_holdout(truth: np.ndarray, share: float, seed: int) -> np.ndarray:
    """1 for about this share of each class's rows, but never all of them, and 0 for the rest."""
    order, fold = _shuffled_by_class(truth, seed), np.zeros(len(truth), np.int16)
    starts = np.flatnonzero(np.diff(truth[order], prepend=-1))
    for members in np.split(order, starts[1:]):
        fold[members[: min(max(round(share * len(members)), 1), len(members) - 1)]] = 1
    return fold


def grouped_folds(truth: np.ndarray, groups: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
    """Deal whole groups, the largest first, each to the fold that is shortest of the group's commonest class."""
    classes = pd.factorize(truth)[0]
    shape = (int(groups.max()) + 1, int(classes.max()) + 1)
    counts = np.bincount(groups * shape[1] + classes, minlength=shape[0] * shape[1]).reshape(shape)
    order = _shuffled(len(counts), seed)
    order = order[np.argsort(-counts.sum(axis=1)[order], kind="stable")]
    sizes, main = counts.sum(axis=1).tolist(), (counts / counts.sum(axis=0)).argmax(axis=1).tolist()
    loads, totals, fold = np.zeros((shape[1], len(shares))), np.zeros(len(shares)), np.empty(len(counts), np.int16)
    for turn, group in enumerate(order.tolist()):
        need = (loads[main[group]] + 1e-9 * totals) / shares
        fold[group] = chosen = turn if turn < len(shares) else need.argmin()
        loads[:, chosen] += counts[group]
        totals[chosen] += sizes[group]
    return fold[groups]
