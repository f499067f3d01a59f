"""95% intervals for rates and for the AUC, for independent rows and for grouped ones."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri, stdtrit

LEVEL = 0.95
Interval = tuple[float, float]
_TAIL = (1 + LEVEL) / 2


def quantile(groups: int | None = None) -> float:
    return float(ndtri(_TAIL) if groups is None else stdtrit(max(groups - 1, 1), _TAIL))


def wilson(
    share: np.ndarray | float, size: np.ndarray | float, z: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's score interval for a share of `size` rows."""
    pull = (z or quantile()) ** 2 / np.asarray(size)
    centre, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return ((centre - reach) / (1 + pull)).clip(0, share), ((centre + reach) / (1 + pull)).clip(share, 1)


def rate_interval(hits: np.ndarray | float, sizes: np.ndarray | float) -> Interval | None:
    """For counts, Wilson's interval. For counts by group, Korn and Graubard's.

    That is the exact binomial interval at the number of independent rows that the groups are worth, which comes from
    the variance found by leaving out one group at a time (the jackknife).
    """
    if not isinstance(hits, np.ndarray) or not isinstance(sizes, np.ndarray):
        return _floats(wilson(hits / sizes, sizes)) if sizes else None
    if not (total := float(sizes.sum())):
        return None
    share = (all_hits := float(hits.sum())) / total
    hits, sizes = hits[sizes > 0], sizes[sizes > 0]
    worth: float = len(sizes)
    if len(sizes) > 1 and 0 < share < 1:
        variance = (len(sizes) - 1) * np.var((all_hits - hits) / (total - sizes))
        worth = min(total, share * (1 - share) / max(variance, 1e-300)) * (quantile() / quantile(len(sizes))) ** 2
    yes, no = share * worth, (1 - share) * worth
    return (
        float(betaincinv(yes, no + 1, 1 - _TAIL)) if yes else 0.0,
        float(betaincinv(yes + 1, no, _TAIL)) if no else 1.0,
    )


def auc_interval(auc: float, variance: float, fewest: int) -> Interval:
    """DeLong's interval on the logit scale, with t on the `fewest` independent units that any one class has.

    A perfect ranking has no variance, and gets Wilson's interval on those units.
    """
    if variance < 1e-24 or not 0 < auc < 1:
        return _floats(wilson(auc, fewest))
    reach = quantile(fewest) * np.sqrt(variance) / (auc * (1 - auc))
    return _floats(expit(logit(auc) + np.array([-reach, reach])))


def _floats(ends: Iterable[Any]) -> Interval:
    low, high = ends
    return float(low), float(high)


def typical_auc_variance(auc: float, negatives: int, positives: int) -> float:
    """Hanley and McNeil's, in Newcombe's form that treats the classes alike. It needs the AUC and the counts alone."""
    shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
    return auc * (1 - auc) * (1 + ((negatives + positives) / 2 - 1) * shape) / (negatives * positives)


def interval_of_mean(values: np.ndarray, intervals: list[Interval | None]) -> Interval | None:
    """For an average over classes, from their own intervals: Zou and Donner's recovery of variance estimates."""
    if None in intervals:
        return None
    below, above = np.sqrt(((np.array(intervals).T - values) ** 2).sum(axis=1)) / len(values)
    return float(values.mean() - below), float(values.mean() + above)


def hull(first: Mapping[str, Interval], second: Mapping[str, Interval]) -> dict[str, Interval]:
    """Each of the first intervals, widened to take in its counterpart among the second."""
    both = {key: (*ends, *second.get(key, ())) for key, ends in first.items()}
    return {key: (min(ends), max(ends)) for key, ends in both.items()}


def group_count(groups: np.ndarray | None) -> int | None:
    return None if groups is None else int(groups.max()) + 1


def by_group(deviations: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Add up rows' deviations by group. Their squares then give the leave-one-group-out variance, to first order."""
    if groups is None:
        return deviations
    sums = np.bincount(groups, deviations)
    return sums * np.sqrt(len(sums) / max(len(sums) - 1, 1))
