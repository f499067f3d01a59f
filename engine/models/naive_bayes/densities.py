"""The class densities that naive Bayes can give one column.

Each `log_density` takes the column's encoded values, shape (width, rows), and gives shape (K, rows). Each `expressions`
gives the same for each class, less a part that all share, from the column in the user's units.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, FiniteFloat
from scipy.special import gammaln, logsumexp

from engine.expressions.tree import Expression, apply, binned, by_level, interpolated, lookup, square
from engine.features.arrays import Array, separate_lengths
from engine.features.matrix import Column
from engine.features.sampling import Sampling

_KERNELS = 2000
_KNOTS = 200


@dataclass(frozen=True, eq=False)
class Gaussian:
    mean: Annotated[np.ndarray, Array(("K",))]
    variance: Annotated[np.ndarray, Array(("K",), positive=True)]
    kind: Literal["gaussian"] = "gaussian"

    def log_density(self, values: np.ndarray) -> np.ndarray:
        terms = values - self.mean[:, None]
        terms *= terms
        terms *= (-0.5 / self.variance)[:, None]
        terms -= 0.5 * np.log(2 * np.pi * self.variance)[:, None]
        return terms

    def expressions(self, column: Column, value: Expression) -> list[Expression]:
        pairs = zip(column.centre + column.scale * self.mean, column.scale * np.sqrt(self.variance), strict=True)
        return [-0.5 * square((value - mean) / spread) - np.log(spread) for mean, spread in pairs]


@dataclass(frozen=True, eq=False)
class Levels:
    """A categorical column. A level that training lacks has a log share of 0 in every class: its term is skipped."""

    log_share: Annotated[np.ndarray, Array(("K", "n"))]
    kind: Literal["levels"] = "levels"

    def log_density(self, values: np.ndarray) -> np.ndarray:
        return self.log_share @ values

    def expressions(self, column: Column, value: Expression) -> list[Expression]:
        return [by_level(value, logs) for logs in self.log_share]


@dataclass(frozen=True, eq=False)
class Values:
    """A number column with each training value as a level. Any other value is skipped."""

    values: Annotated[np.ndarray, Array(("n",), ascending=True)]
    log_share: Annotated[np.ndarray, Array(("K", "n"))]
    kind: Literal["values"] = "values"

    def log_density(self, values: np.ndarray) -> np.ndarray:
        place = np.minimum(np.searchsorted(self.values, values[0]), len(self.values) - 1)
        return self.log_share[:, place] * (self.values[place] == values[0])

    def expressions(self, column: Column, value: Expression) -> list[Expression]:
        """Values that are not short decimals, as logarithms are not, are found within a hair's breadth."""
        known = column.centre + column.scale * self.values
        short = np.array([float(f"{it:.12g}") for it in known])
        if ((short - column.centre) / column.scale == self.values).all():
            return [lookup(value, dict(zip(short.tolist(), logs, strict=True)), 0) for logs in self.log_share]
        hair = 1e-14 * (np.abs(known) + abs(column.centre) + column.scale)
        edges = np.column_stack([known - hair, known + hair]).ravel()
        return [binned(value, edges, [0, *np.column_stack([logs, 0 * logs]).ravel()]) for logs in self.log_share]


@dataclass(frozen=True, eq=False)
class Poisson:
    # In the column's units, which centre and scale restore.
    rate: Annotated[np.ndarray, Array(("K",), positive=True)]
    centre: FiniteFloat
    scale: Annotated[FiniteFloat, Field(gt=0)]
    kind: Literal["poisson"] = "poisson"

    def log_density(self, values: np.ndarray) -> np.ndarray:
        counts = np.maximum(self.centre + self.scale * values, 0)
        return counts * np.log(self.rate)[:, None] - self.rate[:, None] - gammaln(counts + 1)

    def expressions(self, column: Column, value: Expression) -> list[Expression]:
        return [np.log(rate) * apply("greatest", value, 0) - rate for rate in self.rate]


@dataclass(frozen=True, eq=False)
class Kernel:
    """A Gaussian kernel estimate, tabulated so that a row costs the same however large the training part was."""

    knots: Annotated[np.ndarray, Array(("n",), ascending=True)]
    log_height: Annotated[np.ndarray, Array(("K", "n"))]
    bandwidth: Annotated[np.ndarray, Array(("K",), positive=True)]
    # Each class's least and greatest value, whose kernels make the tails.
    extremes: Annotated[np.ndarray, Array(("K", 2))]
    kind: Literal["kernel"] = "kernel"

    @classmethod
    def estimate(cls, samples: list[np.ndarray], spreads: np.ndarray, samplings: list[Sampling]) -> "Kernel":
        """Bandwidths follow Silverman's rule of thumb, R's bw.nrd0."""
        orders = [np.argsort(sample) for sample in samples]
        samples = [sample[order] for sample, order in zip(samples, orders, strict=True)]
        pairs = [(sample, it[order]) for sample, it, order in zip(samples, samplings, orders, strict=True)]
        ranges = np.array([np.ptp(it.quantiles(sample, np.array([0.25, 0.75]))) / 1.34 for sample, it in pairs])
        sizes = np.array([len(sample) if it.weights is None else it.effective_size for sample, it in pairs])
        bandwidth = 0.9 * np.where(ranges > 0, np.minimum(spreads, ranges), spreads) * sizes**-0.2
        extremes = np.array([sample[[0, -1]] for sample in samples])
        reaches = extremes + 4 * bandwidth[:, None] * [-1, 1]
        even = [np.linspace(low, high, _KNOTS) for low, high in reaches]
        knots = np.unique(np.concatenate(even + [np.quantile(sample, np.linspace(0, 1, _KNOTS)) for sample in samples]))
        heights = [_log_kernel_sum(knots, *pair, width) for pair, width in zip(pairs, bandwidth, strict=True)]
        return cls(knots, np.array(heights), bandwidth, extremes)

    def log_density(self, values: np.ndarray) -> np.ndarray:
        inside = np.clip(values[0], self.knots[0], self.knots[-1])
        nearest = np.where(values < inside, self.extremes[:, :1], self.extremes[:, 1:])
        tails = ((values - nearest) ** 2 - (inside - nearest) ** 2) / (2 * self.bandwidth[:, None] ** 2)
        return np.array([np.interp(inside, self.knots, heights) for heights in self.log_height]) - tails

    def expressions(self, column: Column, value: Expression) -> list[Expression]:
        knots, ends = (column.centre + column.scale * it for it in (self.knots, self.extremes))
        below, above = apply("least", value, knots[0]), apply("greatest", value, knots[-1])
        terms = []
        for heights, (low, high), width in zip(self.log_height, ends, column.scale * self.bandwidth, strict=True):
            inside = np.square((knots[[0, -1]] - [low, high]) / width).sum() / 2  # what the tails take off there
            tails = -0.5 * square((below - low) / width) - 0.5 * square((above - high) / width)
            terms.append(interpolated(value, knots, heights + inside) + tails)
        return terms


Density = Annotated[Gaussian | Levels | Values | Poisson | Kernel, Field(discriminator="kind"), separate_lengths("n")]


def smoothed_log_shares(counts: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Add-one smoothing of (K, levels) counts, for columns of these widths side by side. An unseen level gets 0."""
    seen = counts.any(axis=0)
    totals = np.add.reduceat(counts + seen, np.cumsum(widths) - widths, axis=1).repeat(widths, axis=1)
    return np.log((counts + 1) / np.maximum(totals, 1)) * seen


def _log_kernel_sum(knots: np.ndarray, ordered: np.ndarray, sampling: Sampling, bandwidth: float) -> np.ndarray:
    if len(ordered) > _KERNELS:  # values within a tenth of a bandwidth of each other share one kernel
        starts = np.flatnonzero(np.diff(np.floor((ordered - ordered[0]) * (10 / bandwidth)), prepend=-1))
    else:
        starts = np.arange(len(ordered))
    sizes = np.add.reduceat(sampling.weighted(np.ones(len(ordered))), starts)
    centres = np.add.reduceat(sampling.weighted(ordered), starts) / sizes
    parts = np.array_split(knots, 1 + len(knots) * len(centres) // 2**20)
    sums = [logsumexp(np.log(sizes) - ((part[:, None] - centres) / bandwidth) ** 2 / 2, axis=1) for part in parts]
    return np.concatenate(sums) - np.log(sizes.sum() * bandwidth * np.sqrt(2 * np.pi))
