"""Who is in the data: how many rows were read, left out and used, and how the columns differ by class and by cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from engine.analysis.disclosure import listed_levels
from engine.analysis.result import Result, cached
from engine.evaluation.confusion import ratio
from engine.features.design import RowFlow, Selection
from engine.features.encoding import Feature
from engine.features.sampling import Sampling
from engine.tables.lookup import codes_among, numbers, places_of

MOST_LEVELS = 8
_QUARTERS = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One column in each of several groups of rows. Every array has a row for each group."""

    column: str
    blanks: np.ndarray
    blank_shares: np.ndarray
    difference: float  # standardised; NaN where it is undefined
    levels: tuple[str, ...] = ()  # the commonest, if the column is categorical; `counts` has one more for any others
    counts: np.ndarray | None = None
    shares: np.ndarray | None = None  # of the rows that are not blank; like the statistics, by any weights
    statistics: np.ndarray | None = None  # mean, standard deviation and the three quartiles, if it is numeric
    is_date: bool = False  # and then those are in days since 1970


@cached
def cohorts(result: Result) -> dict[str, Selection]:
    """The development rows, and the test rows if any were kept apart for good."""
    return dict(zip(("Development", "Test"), result.evaluated.split.cohorts(result.prepared.design), strict=False))


def rows_by_class(result: Result) -> dict[str, Selection]:
    """The development rows of each class that has any."""
    rows = cohorts(result)["Development"]
    return {result.classes[k]: rows[rows.truth == k] for k in np.unique(rows.truth)}


def row_flows(result: Result) -> list[RowFlow]:
    """From the rows read to the rows used, for the table and for any test table."""
    design = result.prepared.design
    first, *others = design.flows
    untested = sum(len(each.truth) for each in design.selections) - sum(len(c.truth) for c in cohorts(result).values())
    if untested and design.settings.counts:  # the flow is of the file's lines
        untested = first.used - sum(len(np.unique(each.positions)) for each in cohorts(result).values())
    return [replace(first, left_out={**first.left_out, ("seen_earlier", design.settings.group): untested}), *others]


def characteristics(features: Sequence[Feature], groups: Sequence[Selection], most: int) -> list[Characteristic]:
    """The features in their order. Of more than `most`, those whose means or shares differ most between the groups."""
    if len(features) > most:
        sizes = np.nan_to_num([_describe(feature, groups, quartiles=False).difference for feature in features])
        features = [features[place] for place in np.sort(np.argsort(-np.abs(sizes), kind="stable")[:most])]
    return [_describe(feature, groups) for feature in features]


def _describe(feature: Feature, groups: Sequence[Selection], quartiles: bool = True) -> Characteristic:
    if feature.kind == "categorical":
        return _categorical(feature.name, groups)
    columns = {group.table: group.names[feature.name] for group in groups}
    values = {table: numbers(table, name) for table, name in columns.items()}
    statistics, missing = np.full((len(groups), 5), np.nan), np.zeros(len(groups), int)
    blank_shares = np.zeros(len(groups))
    for place, group in enumerate(groups):
        cells = values[group.table][group.which]
        blank = ~np.isfinite(cells)
        missing[place] = group.sampling.observations(blank, 2)[1]
        blank_shares[place] = np.average(blank, weights=group.sampling.weights) if missing[place] else 0
        if not blank.all():
            statistics[place] = _statistics(cells[~blank], group.sampling[~blank], quartiles)
    with np.errstate(divide="ignore", invalid="ignore"):  # the gap between means, over the root of their mean variance
        difference = _largest(
            [(a[0] - b[0]) / np.hypot(a[1], b[1]) * np.sqrt(2) for a, b in combinations(statistics, 2)]
        )
    is_date = feature.source == "date"
    return Characteristic(feature.name, missing, blank_shares, difference, statistics=statistics, is_date=is_date)


def _statistics(values: np.ndarray, sampling: Sampling, quartiles: bool) -> list[float]:
    rows = sampling.observations(np.zeros(len(values), int)).sum()
    with np.errstate(over="ignore", invalid="ignore"):
        mean = np.average(values, weights=sampling.weights) if np.ptp(values) else values[0]  # or rounding is a spread
        variance = np.average(np.square(values - mean), weights=sampling.weights)
    found = [mean, np.sqrt(variance * rows / (rows - 1)) if rows > 1 else np.nan]
    if not quartiles:
        return [*found, np.nan, np.nan, np.nan]
    return [*found, *(_quartiles(values) if sampling.weights is None else sampling.quantiles(values, _QUARTERS))]


def _quartiles(values: np.ndarray) -> np.ndarray:
    """As np.quantile gives them, in a quarter of its time."""
    at, ordered = (len(values) - 1) * _QUARTERS, np.sort(values)
    low, high = ordered[np.floor(at).astype(int)], ordered[np.ceil(at).astype(int)]
    return low + (high - low) * (at % 1)


def _categorical(name: str, groups: Sequence[Selection]) -> Characteristic:
    columns = [group.labels(name) for group in groups]
    levels = list(columns[0].categories)
    for labels in columns:
        levels += labels.categories[places_of(list(labels.categories), levels)[:-1] < 0].tolist()
    coded = [(group.sampling, codes_among(labels, levels) + 1) for group, labels in zip(groups, columns, strict=True)]
    rows = np.array([sampling.observations(codes, len(levels) + 1) for sampling, codes in coded])
    totals = np.array([sampling.tally(codes, len(levels) + 1) for sampling, codes in coded])
    kept = listed_levels(rows[:, 1:].sum(axis=0), MOST_LEVELS)
    counts, weights = (
        np.column_stack([it[:, kept], np.delete(it, kept, axis=1).sum(axis=1)]) for it in (rows[:, 1:], totals[:, 1:])
    )
    difference = _largest([share_difference(first, second) for first, second in combinations(weights, 2)])
    blank_shares, shares = ratio(totals[:, 0], totals.sum(axis=1)), ratio(weights, weights.sum(axis=1, keepdims=True))
    listed = tuple(levels[place] for place in kept)
    return Characteristic(name, rows[:, 0], blank_shares, difference, listed, counts, shares)


def _largest(differences: Sequence[float]) -> float:
    return max((abs(float(each)) for each in differences if not np.isnan(each)), default=np.nan)


def share_difference(first: np.ndarray, second: np.ndarray) -> float:
    """The standardised difference of two counts of levels: the Mahalanobis distance between their shares."""
    if not (first.any() and second.any()):
        return np.nan
    if not (first * second).any():
        return np.inf
    p, q = first / first.sum(), second / second.sum()
    covariance = (np.diag(p + q) - np.outer(p, p) - np.outer(q, q)) / 2
    return float(np.sqrt(max((p - q) @ np.linalg.pinv(covariance, 1e-12, hermitian=True) @ (p - q), 0)))
