"""Find a column's bins and their weight of evidence. Counts are of the good class, and then of the bad (positive)."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
import scipy

from engine.errors import FourfoldError, setting
from engine.features.cut_points import BLANK, edge_texts, range_labels, round_edges
from engine.features.encoding import Feature
from engine.models.moments import CANCELLED
from engine.models.scorecard.binning import ColumnBins, encoded

MOST_BINS = 10
LEAST_SHARE = 0.025
LEAST_ROWS = 10
_LEAST_CHI_SQUARED = 2.71  # neighbours that do not differ at the 10% level are merged
_SHARES = np.array([0, 2.5, *range(5, 100, 5), 97.5, 100]) / 100
_LOOKED_AT = 100  # values, to see whether a column has few, or only whole numbers
# A value that rounding has put just over a cut point, as single precision does to 0.3, still counts as on it. The
# margin is this share of the cut point, but at most and at least these shares of the column's spread.
_MARGIN, _WIDEST_MARGIN, _NARROWEST_MARGIN = 2e-7, 1e-4, 1e-9


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    """A column's bins with their training rows."""

    feature: Feature
    bins: ColumnBins
    counts: np.ndarray  # (bins, 2)
    edges: np.ndarray  # a number's cut points, in the user's units

    @cached_property
    def woe(self) -> np.ndarray:
        return weight_of_evidence(self.counts)

    @property
    def information(self) -> np.ndarray:
        """Each bin's part of the information value."""
        return _information(self.counts)

    @property
    def cut_points(self) -> str:
        """As a user would type them."""
        return " ".join(edge_texts(self.edges, self.feature.source == "date")).replace(",", "")


@dataclass(frozen=True, eq=False)
class SortedValues:
    """A training part's values: those of all rows, less those that are held out. Both are sorted, and not copied."""

    of_all_rows: np.ndarray
    held_out: np.ndarray

    def __len__(self) -> int:
        return len(self.of_all_rows) - len(self.held_out)

    @property
    def total(self) -> float:
        return len(self)

    def count_up_to(self, limits: np.ndarray) -> np.ndarray:
        return self.of_all_rows.searchsorted(limits, "right") - self.held_out.searchsorted(limits, "right")

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """The lower of two neighbours, by bisection."""
        low = ranks = (shares * (len(self) - 1)).astype(int)
        high = ranks + len(self.held_out)
        for _ in range(len(self.held_out).bit_length()):
            middle = (low + high) // 2
            enough = self.count_up_to(self.of_all_rows[middle]) > ranks
            low, high = np.where(enough, low, middle + 1), np.where(enough, middle, high)
        return self.of_all_rows[low]

    def some_distinct(self) -> np.ndarray:
        """Every value if there are few, and otherwise more than there are candidate bins."""
        if len(self) and len(some := np.unique(self.quantiles(np.linspace(0, 1, _LOOKED_AT)))) > len(_SHARES):
            return some
        distinct = self.of_all_rows[np.diff(self.of_all_rows, prepend=-np.inf) > 0]
        return distinct[np.diff(self.count_up_to(distinct), prepend=0) > 0]


@dataclass(frozen=True, eq=False)
class WeightedValues(SortedValues):
    """The values of the training rows alone, with the weight that lies before each and then the total."""

    cumulative: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> "WeightedValues":
        order = np.argsort(values, kind="stable")
        return cls(values[order], values[:0], np.append(0, weights[order].cumsum()))

    @property
    def total(self) -> float:
        return self.cumulative[-1].item()

    def count_up_to(self, limits: np.ndarray) -> np.ndarray:
        return self.cumulative[self.of_all_rows.searchsorted(limits, "right")]

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        ranks = shares * max(self.total - 1, 0)
        return self.of_all_rows.take(self.cumulative.searchsorted(ranks, "right") - 1, mode="clip")


def weight_of_evidence(counts: np.ndarray) -> np.ndarray:
    """ln(share of goods / share of bads). A class that a bin lacks counts as half a row, or its due if less."""
    totals = counts.sum(axis=0)
    shares = np.where(counts > 0, counts / totals, np.minimum(0.5 / totals, (counts / totals)[:, ::-1]))
    shares[~counts.any(axis=1)] = 1
    if counts[-1].sum() < LEAST_ROWS:  # the blanks have no neighbour to merge with, and so few are no evidence
        shares[-1] = 1
    return np.log(shares[:, 0] / shares[:, 1])


def _information(counts: np.ndarray) -> np.ndarray:
    return (counts / counts.sum(axis=0)) @ [1, -1] * weight_of_evidence(counts)


def _in_users_units(feature: Feature, values: np.ndarray) -> np.ndarray:
    """Encoded values as they were written, without the rounding error of the way there and back."""
    column = feature.column
    values = column.centre + column.scale * values
    sizes = np.abs(values) + abs(column.centre) + column.scale
    if feature.log:
        values = np.exp(values) if feature.log == "log" else np.expm1(values)
        sizes = (values + (feature.log == "log1p")) * (1 + sizes)
    units = 10.0 ** np.maximum(np.ceil(np.log10(sizes)) - 14, -290)
    whole_units = np.rint(values / units)
    return np.where(units < 1, whole_units / np.rint(1 / np.minimum(units, 1)), whole_units * units)


def _candidate_edges(feature: Feature, values: SortedValues, distinct: np.ndarray, whole: bool) -> np.ndarray:
    """Round numbers near the quantiles, which are found without the classes."""
    if len(distinct) <= len(_SHARES):
        return np.unique(distinct)[:-1]
    quantiles = _in_users_units(feature, values.quantiles(_SHARES))
    return round_edges(quantiles, whole or feature.source == "date")


def _boundaries(feature: Feature, edges: np.ndarray, whole: bool) -> np.ndarray:
    """What the feature's values are compared with: the cut points, after any logarithm and with their margin."""
    if feature.log:
        edges = np.log(np.maximum(edges + (feature.log == "log1p"), 1e-300))
    elif whole:
        return edges
    spread, sizes = feature.column.scale, np.ones(len(edges)) if feature.log else np.abs(edges)
    margins = np.clip(_MARGIN * sizes, _NARROWEST_MARGIN * spread, _WIDEST_MARGIN * spread)
    digits = -np.floor(np.log10(margins / 2)).astype(int)  # so that a formula shows no more than it needs
    return np.maximum.accumulate(list(map(round, (edges + margins).tolist(), digits.tolist())))


def given_edges(feature: Feature, text: str) -> np.ndarray:
    """Cut points as a user types them: 25, 40, 60."""
    parts, where = re.split(r"[;\s]+|,\s+", text.strip(" ,;")), f"for '{feature.name}' {setting('cut_points')}"
    if feature.column.levels:
        raise FourfoldError(f"Cut points were given {where}, which is a category. Remove them.")
    if feature.source == "date":
        edges = (
            pd.to_datetime(parts, format="ISO8601", errors="coerce", utc=True) - pd.Timestamp(0, tz="UTC")
        ) / pd.Timedelta(days=1)
    else:
        edges = pd.to_numeric(parts, errors="coerce")
    if not (usable := np.isfinite(edges)).all():
        example = "2021-06-30 2022-06-30" if feature.source == "date" else "25 40.5 1200"
        raise FourfoldError(
            f"'{parts[usable.argmin()]}' is not a cut point {where}. Write them with spaces between, as in {example}."
        )
    return np.unique(np.asarray(edges, float))


def bin_numbers(
    feature: Feature,
    values: SortedValues,
    bad_values: SortedValues,
    rows: np.ndarray,
    given: np.ndarray | None,
    monotone: bool,
    least_bins: int,
) -> BinnedColumn:
    """From encoded values that are not blank, and each class's `rows` in all. `given` cut points all stay."""
    few = _in_users_units(feature, values.some_distinct())
    whole = bool((few == few.round()).all())
    edges = _candidate_edges(feature, values, few, whole) if given is None else given
    boundaries = _boundaries(feature, edges, whole)
    limits = encoded(feature.column, boundaries)
    below, bad = (np.concatenate([[0], each.count_up_to(limits), [each.total]]) for each in (values, bad_values))
    counts = np.diff(np.column_stack([below - bad, bad]), axis=0, append=rows[None])
    counts[counts < CANCELLED * rows.sum()] = 0
    starts = np.arange(len(edges) + 1)
    if given is None:
        starts = _merged(counts, _monotone_starts(counts) if monotone and len(values) else starts, least_bins)
    edges, boundaries = edges[starts[1:] - 1], boundaries[starts[1:] - 1]
    texts = edge_texts(edges, feature.source == "date")
    labels = (*(range_labels(texts) if texts else ["any value"]), BLANK)
    return BinnedColumn(
        feature, ColumnBins(feature.name, labels, tuple(boundaries.tolist())), _added(counts, starts), edges
    )


def _monotone_starts(counts: np.ndarray) -> np.ndarray:
    """Where the bins start if risk only rises, or only falls, whichever keeps more information."""
    filled = np.flatnonzero(rows := counts[:-1].sum(axis=1))
    fits = (
        scipy.optimize.isotonic_regression(counts[filled, 1] / rows[filled], weights=rows[filled], increasing=up)
        for up in (True, False)
    )
    options = [np.append(0, filled[fit.blocks[1:-1]]) for fit in fits]
    return max(options, key=lambda starts: _information(_added(counts, starts)).sum())


def bin_levels(feature: Feature, counts: np.ndarray, least_bins: int) -> BinnedColumn:
    """Put the levels in order of risk, and merge neighbours. The last row of `counts` is for blanks."""
    seen = np.flatnonzero(counts[:-1].any(axis=1))
    order = (
        seen[np.argsort(counts[seen, 1] / counts[seen].sum(axis=1), kind="stable")] if len(seen) else np.zeros(1, int)
    )
    ordered = counts[[*order, -1]]
    starts = _merged(ordered, np.arange(len(order)), least_bins)
    of_level = np.full(len(counts) - 1, len(starts))
    of_level[order] = np.searchsorted(starts, np.arange(len(order)), side="right") - 1
    groups = (np.flatnonzero(of_level == place) for place in range(len(starts)))
    labels = (*(", ".join(feature.column.levels[level] for level in group) for group in groups), BLANK)
    bins = ColumnBins(feature.name, labels, of_level=tuple(of_level.tolist()))
    return BinnedColumn(feature, bins, _added(ordered, starts), np.empty(0))


def _added(counts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.vstack([np.add.reduceat(counts[:-1], starts), counts[-1]])


def _merged(counts: np.ndarray, starts: np.ndarray, least_bins: int) -> np.ndarray:
    """Merge the most alike neighbours until every bin is large enough, and differs from the next or must stay."""
    least = max(LEAST_SHARE * counts.sum(), LEAST_ROWS)
    bins, kept = _added(counts, starts)[:-1].tolist(), starts.tolist()
    gaps = [_chi_squared(*first, *second) for first, second in pairwise(bins)]
    while gaps:
        small = [good + bad < least for good, bad in bins]
        pairs = [place for place in range(len(gaps)) if small[place] or small[place + 1]]
        if not pairs and len(bins) <= MOST_BINS and (min(gaps) >= _LEAST_CHI_SQUARED or len(bins) <= least_bins):
            break
        place = min(pairs or range(len(gaps)), key=gaps.__getitem__)
        bins[place : place + 2] = [[a + b for a, b in zip(*bins[place : place + 2], strict=True)]]
        del kept[place + 1], gaps[place]
        for near in range(max(place - 1, 0), min(place + 1, len(gaps))):
            gaps[near] = _chi_squared(*bins[near], *bins[near + 1])
    return np.array(kept, int)


def _chi_squared(a: float, b: float, c: float, d: float) -> float:
    return (a + b + c + d) * (a * d - b * c) ** 2 / max((a + b) * (c + d) * (a + c) * (b + d), 1)
