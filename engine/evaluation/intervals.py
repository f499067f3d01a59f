"""95% intervals for rates and for the AUC, for independent rows and for grouped ones."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri, stdtrit

from engine.features.sampling import UNWEIGHTED, Sampling

LEVEL = 0.95
Interval = tuple[float, float]
_TAIL = (1 + LEVEL) / 2


def quantile(groups: float | None = None) -> float:
    """The normal critical value, or Student's for this many independent units."""
    return float(ndtri(_TAIL) if groups is None else stdtrit(max(groups - 1, 1), _TAIL))


def wilson(
    share: np.ndarray | float, size: np.ndarray | float, z: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's score interval for a share of `size` rows."""
    shrinkage = (z or quantile()) ** 2 / np.asarray(size)
    centre, half_width = share + shrinkage / 2, np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4)
    low, high = (centre - half_width) / (1 + shrinkage), (centre + half_width) / (1 + shrinkage)
    return low.clip(0, share), high.clip(share, 1)


def rate_interval(
    hits: np.ndarray | float, sizes: np.ndarray | float, sampling: Sampling = UNWEIGHTED
) -> Interval | None:
    """For counts, Wilson's interval. For counts by group, Korn and Graubard's.

    That is the exact binomial interval at the effective sample size, which comes from the variance
    found by leaving out one group at a time (the jackknife), or in a survey from its design.
    """
    if not isinstance(hits, np.ndarray) or not isinstance(sizes, np.ndarray):
        return _floats(wilson(hits / sizes, sizes)) if sizes else None
    if not (total := float(sizes.sum())):
        return None
    share = min((all_hits := max(float(hits.sum()), 0)) / total, 1)
    effective = units = float(np.count_nonzero(sizes))
    if units > 1 and 1e-12 < share < 1 - 1e-12:
        if sampling.is_frequency:
            variance = (units - 1) * np.var(((all_hits - hits) / (total - sizes))[sizes > 0])
            effective = min(total, share * (1 - share) / max(variance, 1e-300))
        elif (variance := sampling.variance(hits - share * sizes) / total**2) > 1e-24:
            effective = share * (1 - share) / variance
        free_units = min(units, sampling.degrees_of_freedom(len(sizes)) + 1)
        effective *= (quantile() / quantile(free_units)) ** 2
    yes, no = share * effective, (1 - share) * effective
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
    half_width = quantile(fewest) * np.sqrt(variance) / (auc * (1 - auc))
    return _floats(expit(logit(auc) + np.array([-half_width, half_width])))


def _floats(ends: Iterable[Any]) -> Interval:
    low, high = ends
    return float(low), float(high)


def hanley_mcneil_variance(auc: float, negatives: int, positives: int) -> float:
    """In Newcombe's form that treats the classes alike. It needs the AUC and the counts alone."""
    shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
    return auc * (1 - auc) * (1 + ((negatives + positives) / 2 - 1) * shape) / (negatives * positives)


def interval_of_mean(values: np.ndarray, intervals: list[Interval | None]) -> Interval | None:
    """For an average over classes, from their own intervals: Zou and Donner's recovery of variance estimates."""
    if None in intervals:
        return None
    below, above = np.sqrt(((np.array(intervals).T - values) ** 2).sum(axis=1)) / len(values)
    return float(values.mean() - below), float(values.mean() + above)


def widened(first: Mapping[str, Interval], second: Mapping[str, Interval]) -> dict[str, Interval]:
    """Each of the first intervals, widened to take in its counterpart among the second."""
    both = {key: (*ends, *second.get(key, ())) for key, ends in first.items()}
    return {key: (min(ends), max(ends)) for key, ends in both.items()}


def jackknife_scaled(deviations: np.ndarray) -> np.ndarray:
    """From sums by fold or group. Their squares then give the leave-one-out variance, to first order."""
    return deviations * np.sqrt(len(deviations) / max(len(deviations) - 1, 1))
