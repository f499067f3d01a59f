"""A column's bins and their weight of evidence. `good` and `bad` count the negative and the positive class."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd
import scipy

from engine.analysis.bins import BLANK, edge_texts, range_labels, round_edges
from engine.errors import FourfoldError, setting
from engine.features.encoding import Feature

MOST_BINS = 10
LEAST_SHARE = 0.025
LEAST_ROWS = 10
_LEAST_CHI_SQUARED = 2.71  # neighbours that do not differ at the 10% level are merged
_SHARES = np.array([0, 2.5, *range(5, 100, 5), 97.5, 100]) / 100


@dataclass(frozen=True, eq=False)
class Binning:
    """The last bin holds the blanks, and any level that training lacked."""

    feature: Feature
    edges: np.ndarray  # a number's bins end at these, inclusive
    of_level: np.ndarray  # a category's bin for each level
    counts: np.ndarray  # (bins, 2) good and bad training rows
    level_numbers: Mapping[str, float] = field(default_factory=dict)  # if the levels stand for numbers, as 0 and 1 do

    @property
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

    def levels_in(self, place: int) -> list[str]:
        """The labels of a category's bin."""
        return [self.feature.column.levels[level] for level in np.flatnonzero(self.of_level == place)]

    def labels(self) -> list[str]:
        if levels := self.feature.column.levels:
            groups = (np.flatnonzero(self.of_level == place) for place in range(len(self.counts) - 1))
            return [*(", ".join(levels[level] for level in group) for group in groups), BLANK]
        edges = edge_texts(self.edges, self.feature.source == "date")
        return [*(range_labels(edges) if edges else ["any value"]), BLANK]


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


def candidate_edges(values: np.ndarray, dates: bool) -> np.ndarray:
    """Round numbers near the quantiles, which are found without the classes."""
    values = np.sort(values[np.isfinite(values)])
    if len(distinct := values[np.diff(values, prepend=-np.inf) > 0]) <= len(_SHARES):
        return distinct[:-1]
    return round_edges(
        values[(_SHARES * (len(values) - 1)).astype(int)], dates or bool((distinct == distinct.round()).all())
    )


def given_edges(feature: Feature, text: str) -> np.ndarray:
    """Cut points as a user types them: 25, 40, 60."""
    parts, where = re.split(r"[;\s]+|,\s+", text.strip(" ,;")), f"for '{feature.name}' {setting('cut_points')}"
    if feature.column.levels:
        raise FourfoldError(f"Cut points were given {where}, which is a category. Take them away.")
    if feature.source == "date":
        edges = (
            pd.to_datetime(parts, format="ISO8601", errors="coerce", utc=True) - pd.Timestamp(0, tz="UTC")
        ) / pd.Timedelta(days=1)
    else:
        edges = pd.to_numeric(parts, errors="coerce")
    if not (usable := np.isfinite(edges)).all():
        example = "2021-06-30 2022-06-30" if feature.source == "date" else "25 40.5 1200"
        raise FourfoldError(
            f"'{parts[usable.argmin()]}' is no cut point {where}. Write them with spaces between, as in {example}."
        )
    return np.unique(np.asarray(edges, float))


def bin_numbers(feature: Feature, edges: np.ndarray, counts: np.ndarray, monotone: bool) -> Binning:
    """Merge the bins between candidate edges. The last row of `counts` is for blanks."""
    options = [np.arange(len(edges) + 1)]
    if monotone:
        filled = np.flatnonzero(rows := counts[:-1].sum(axis=1))
        fits = (
            scipy.optimize.isotonic_regression(counts[filled, 1] / rows[filled], weights=rows[filled], increasing=up)
            for up in (True, False)
        )
        options = [np.append(0, filled[fit.blocks[1:-1]]) for fit in fits] if len(filled) else options
    best = max(options, key=lambda starts: _information(_added(counts, starts)).sum())
    starts = _merged(counts, best)
    return Binning(feature, edges[starts[1:] - 1], np.empty(0, int), _added(counts, starts))


def bin_levels(feature: Feature, counts: np.ndarray, level_numbers: Mapping[str, float]) -> Binning:
    """Put the levels in order of risk, and merge neighbours."""
    seen = np.flatnonzero(counts[:-1].any(axis=1))
    order = seen[np.argsort(counts[seen, 1] / counts[seen].sum(axis=1), kind="stable")]
    ordered = counts[[*order, -1]]
    starts = _merged(ordered, np.arange(len(order)))
    of_level = np.full(len(counts) - 1, len(starts))
    of_level[order] = np.searchsorted(starts, np.arange(len(order)), side="right") - 1
    return Binning(feature, np.empty(0), of_level, _added(ordered, starts), level_numbers)


def _added(counts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.vstack([np.add.reduceat(counts[:-1], starts), counts[-1]])


def _merged(counts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Merge the most alike neighbours until every bin is large enough, and differs from the next."""
    least = max(LEAST_SHARE * counts.sum(), LEAST_ROWS)
    bins, kept = _added(counts, starts)[:-1].tolist(), starts.tolist()
    while len(bins) > 1:
        gaps = [_chi_squared(*first, *second) for first, second in pairwise(bins)]
        small = [sum(good_and_bad) < least for good_and_bad in bins]
        pairs = [place for place in range(len(gaps)) if small[place] or small[place + 1]]
        if not pairs and len(bins) <= MOST_BINS and min(gaps) >= _LEAST_CHI_SQUARED:
            break
        place = min(pairs or range(len(gaps)), key=gaps.__getitem__)
        bins[place : place + 2] = [[a + b for a, b in zip(*bins[place : place + 2], strict=True)]]
        del kept[place + 1]
    return np.array(kept, int)


def _chi_squared(a: float, b: float, c: float, d: float) -> float:
    return (a + b + c + d) * (a * d - b * c) ** 2 / max((a + b) * (c + d) * (a + c) * (b + d), 1)
