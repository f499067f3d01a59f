"""What each row stands for: itself, a count of identical rows, or a share of the population that a survey sampled.

One object travels with the rows and answers for all three, so that an estimator need not know which it has.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from engine.errors import FourfoldError

# Counts that add up to no more than this are written out as rows, which serves every method and costs little.
MOST_WRITTEN_OUT = 100_000
# The product of two classes' counts has to fit in 64 bits.
MOST_COUNTED = 10**9


@dataclass(frozen=True, eq=False)
class Sampling:
    """Independent rows. With `weights`, each stands for that many, and every figure is that of the longer table."""

    weights: np.ndarray | None = None  # above 0

    # Whether a weight is a number of observations, so that a total is a sample size and the likelihood is a true one.
    is_frequency: ClassVar[bool] = True

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return self if self.weights is None else replace(self, weights=self.weights[rows])

    def followed_by(self, other: Self) -> Self:
        """Of these rows and then another table's. Both have weights, or neither."""
        if self.weights is None or other.weights is None:
            return self
        return replace(self, weights=np.concatenate([self.weights, other.weights]))

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """Rows are on the last axis."""
        return values if self.weights is None else values * self.weights

    def tally(self, codes: np.ndarray, size: int = 0) -> np.ndarray:
        """How much the rows with each code stand for."""
        return weighted_counts(codes, self.weights, size)

    def quantiles(self, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """With weights, the least values that have these shares of the total at or below them."""
        if self.weights is None:
            return np.quantile(values, shares)
        return np.quantile(values, shares, weights=self.weights, method="inverted_cdf")

    def observations(self, codes: np.ndarray, size: int = 0) -> np.ndarray:
        """How many observations were made of the rows with each code."""
        return self.tally(codes, size)

    def observation_weights(self, truth: np.ndarray, classes: int, held_out: slice) -> np.ndarray:
        """For each class, the weight that is as informative as one observation, in all rows but those held out."""
        return np.ones(classes)

    def independent_units(self, groups: np.ndarray | None) -> np.ndarray | None:
        """Each row's unit, numbered from 0, given those that the split knows of. None if each observation is one."""
        return groups

    def deviations(self, by_unit: np.ndarray) -> np.ndarray:
        """From each independent unit's part in an estimate's error, terms whose squares add up to its variance."""
        return by_unit * np.sqrt(len(by_unit) / max(len(by_unit) - 1, 1))

    def variance(self, by_unit: np.ndarray, if_independent: float = 0.0) -> float:
        """Groups that chance has made to look better than independent rows are not believed. A design is."""
        deviations = self.deviations(by_unit)
        return max(if_independent if self.is_frequency else 0.0, float(deviations @ deviations))

    def degrees_of_freedom(self, units: int) -> int:
        return units - 1

    def draw(self, size: int, most: int, random: np.random.Generator) -> np.ndarray:
        """The places of up to `most` of these `size` rows, drawn so that they need no weights. Some may repeat."""
        if self.weights is None:
            return np.sort(random.choice(size, min(most, size), replace=False))
        order, count = random.permutation(size), min(most, max(int(self.effective_size), 1))
        ends = self.weights[order].cumsum()
        points = (np.arange(count) + random.random()) * (ends[-1] / count)
        return np.sort(order[np.searchsorted(ends, points).clip(max=size - 1)])

    @property
    def effective_size(self) -> float:
        """The number of unweighted rows that would be as informative as these weighted ones."""
        assert self.weights is not None
        return float(self.weights.sum())


UNWEIGHTED = Sampling()


@dataclass(frozen=True, eq=False, kw_only=True)
class Survey(Sampling):
    """Rows of a survey, as a domain of its whole design. The weights are relative, and are scaled to a mean of 1.

    Variances are Taylor's, for units drawn with replacement within strata, as in R's survey package.
    """

    weights: np.ndarray
    units: np.ndarray  # each row's sampling unit
    strata: np.ndarray  # each unit's stratum, for all units of the design, whether or not they have rows here

    is_frequency = False

    @classmethod
    def of(cls, weights: np.ndarray, units: np.ndarray | None = None, strata: np.ndarray | None = None) -> Self:
        """By default each row is a unit, and there is one stratum."""
        units = np.arange(len(weights)) if units is None else units
        strata = np.zeros(units.max() + 1, np.intp) if strata is None else strata
        relative = weights / weights.max()
        return cls(weights=relative / relative.mean(), units=units, strata=strata)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return replace(self, weights=self.weights[rows], units=self.units[rows])

    def followed_by(self, other: Self) -> Self:
        return replace(
            super().followed_by(other),
            units=np.concatenate([self.units, other.units + len(self.strata)]),
            strata=np.concatenate([self.strata, other.strata + self.strata.max() + 1]),
        )

    def observations(self, codes: np.ndarray, size: int = 0) -> np.ndarray:
        return np.bincount(codes, minlength=size)

    def observation_weights(self, truth: np.ndarray, classes: int, held_out: slice) -> np.ndarray:
        """A class's total over this is Kish's effective size."""
        starts = np.flatnonzero(np.r_[True, truth[1:] != truth[:-1]])  # rows are mostly sorted, so runs are few
        starts = np.union1d(starts, [end for end in (held_out.start, held_out.stop) if end < len(truth)]).astype(int)
        kept = (starts < held_out.start) | (starts >= held_out.stop)
        totals, squares = (
            np.bincount(truth[starts], np.add.reduceat(it, starts) * kept, classes)
            for it in (self.weights, self._squared_weights)
        )
        return np.divide(squares, totals, out=np.ones(classes), where=totals > 0)

    @cached_property
    def _squared_weights(self) -> np.ndarray:
        return np.square(self.weights)

    @cached_property
    def _has_rows(self) -> np.ndarray:
        return np.bincount(self.units, minlength=len(self.strata)) > 0

    @cached_property
    def _stratum_sizes(self) -> np.ndarray:
        return np.bincount(self.strata)

    @cached_property
    def stratum_count(self) -> int:
        """Of those that have rows here."""
        return int(np.count_nonzero(np.bincount(self.strata[self._has_rows])))

    def independent_units(self, groups: np.ndarray | None = None) -> np.ndarray:
        return (np.cumsum(self._has_rows) - 1)[self.units]

    def deviations(self, by_unit: np.ndarray) -> np.ndarray:
        """Each unit is set against its stratum's mean. One with no rows here adds nothing, and so varies too."""
        sizes, totals = self._stratum_sizes, by_unit
        if len(by_unit) < len(self.strata):
            totals = np.zeros(len(self.strata))
            totals[self._has_rows] = by_unit
        if len(sizes) == 1:
            return super().deviations(totals - totals.mean())
        means, factors = np.bincount(self.strata, totals) / sizes, np.sqrt(sizes / np.maximum(sizes - 1, 1))
        return (totals - means[self.strata]) * factors[self.strata]

    def variance(self, by_unit: np.ndarray, if_independent: float = 0.0) -> float:
        if len(self._stratum_sizes) > 1:
            return super().variance(by_unit)
        size = len(self.strata)
        return max(float(by_unit @ by_unit - by_unit.sum() ** 2 / size), 0.0) * size / max(size - 1, 1)

    def degrees_of_freedom(self, units: int) -> int:
        return max(units - self.stratum_count, 1)

    @property
    def effective_size(self) -> float:
        """Kish's."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))


def weighted_counts(codes: np.ndarray, weights: np.ndarray | None, size: int = 0) -> np.ndarray:
    """np.bincount, in whole numbers if the weights are."""
    return np.bincount(codes, weights, size).astype(np.intp if weights is None else weights.dtype, copy=False)


def counted_rows(counts: np.ndarray, written_out: bool) -> tuple[np.ndarray, Sampling]:
    """The places of the rows that these whole counts make, and what each of those stands for."""
    if written_out:
        return np.repeat(np.arange(len(counts)), counts), Sampling()
    return np.flatnonzero(counts), Sampling(counts[counts > 0])


def can_write_out(counts: np.ndarray) -> bool:
    return bool(counts.sum() <= max(MOST_WRITTEN_OUT, 2 * len(counts)))


def require_single_rows(sampling: Sampling, work: str) -> None:
    if sampling.weights is not None and sampling.is_frequency:
        raise FourfoldError(
            f"{work} rows one by one, which is done for counts that add up to at most {MOST_WRITTEN_OUT:,}.",
            code="needs_unweighted",
        )


def deal_counts(counts: np.ndarray, shares: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, Sampling]:
    """Send each of the rows that a line counts to a fold, with these chances. Gives each piece's line and fold."""
    random, left, dealt = np.random.RandomState(seed), counts, []
    for share in shares / np.cumsum(shares[::-1])[::-1]:
        dealt.append(random.binomial(left, min(share, 1)))
        left = left - dealt[-1]
    table = np.column_stack(dealt)
    lines, folds = np.nonzero(table)
    return lines, folds.astype(np.int16), Sampling(table[lines, folds])
