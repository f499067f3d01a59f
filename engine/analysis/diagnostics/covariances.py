"""Do the classes have the same spreads and correlations?"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from engine.analysis.diagnostics.finding import FLAGGED, LEVEL, QUIET, SKIPPED, Finding
from engine.analysis.diagnostics.sample import DiagnosticSample
from engine.models.algebra import whitening

SHUFFLES = 199
# Besag and Clifford's rule: once this many shuffles match the real difference, more cannot make it significant.
_ENOUGH_MATCHES = 20
# The least difference that matters: one class a quarter wider than another, in one direction.
RATIO = 1.25


class BoxM(NamedTuple):
    chi_squared: float
    degrees: int
    p_value: float


class Covariances(NamedTuple):
    names: list[str]
    classes: list[int]
    covariances: np.ndarray  # (classes, p, p) in the user's units
    pooled: np.ndarray
    box: BoxM | None  # None if a class's covariance is singular
    widest_ratio: float  # the largest ratio of two classes' standard deviations in one column
    pair: tuple[int, int] | None  # the columns whose correlation differs most between classes


def _m(scatter: np.ndarray, degrees: np.ndarray) -> float:
    """M = sum of df_k (log det S - log det S_k)"""
    by_class = np.linalg.slogdet(scatter / degrees[:, None, None])[1]
    return float(degrees @ (np.linalg.slogdet(scatter.sum(axis=0) / degrees.sum())[1] - by_class))


def _box_m(scatter: np.ndarray, count: np.ndarray) -> BoxM:
    """Box's chi-squared approximation. It trusts normality, so heavy tails alone make it reject."""
    (classes, p, _), degrees = scatter.shape, count - 1
    correction = ((1 / degrees).sum() - 1 / degrees.sum()) * (2 * p**2 + 3 * p - 1) / (6 * (p + 1) * (classes - 1))
    chi_squared, df = max(float(_m(scatter, degrees) * (1 - correction)), 0.0), p * (p + 1) * (classes - 1) // 2
    return BoxM(chi_squared, df, float(chdtrc(df, chi_squared)))


def _shuffle_test(values: list[np.ndarray], seed: int) -> tuple[float, float]:
    """The p-value of M when rows, less their class means, change class at random; and the distance beyond chance.

    Between two classes whose standard deviations have ratios r_i along their principal directions, the distance is
    the root of the sum of (log r_i)^2. To second order M = 2 h distance^2, with h = df_1 df_2 / (df_1 + df_2).
    """
    count = np.array([part.shape[1] for part in values])
    degrees, cuts = count - 1.0, np.cumsum(count)[:-1]
    rows = np.vstack([(part - part.mean(axis=1, keepdims=True)).T for part in values])

    def statistic(rows: np.ndarray) -> float:
        parts = [(part, np.ones(len(part)) @ part) for part in np.split(rows, cuts)]
        return _m(np.array([part.T @ part - np.outer(sums, sums) / len(part) for part, sums in parts]), degrees)

    observed, random, matches = statistic(rows), np.random.default_rng(seed), 0
    shuffled: list[float] = []
    while len(shuffled) < SHUFFLES and matches < _ENOUGH_MATCHES:
        shuffled.append(statistic(rows.take(random.permutation(len(rows)), axis=0)))
        matches += shuffled[-1] >= observed
    p_value = matches / len(shuffled) if matches == _ENOUGH_MATCHES else (matches + 1) / (SHUFFLES + 1)
    beyond = observed - float(np.median(shuffled))
    return p_value, float(np.sqrt(beyond / (degrees.sum() - degrees @ degrees / degrees.sum()))) if beyond > 0 else 0.0


def check(sample: DiagnosticSample) -> Finding[Covariances]:
    if not sample.numeric:
        return Finding(SKIPPED, "There is no numeric column, so there are no spreads to compare")
    design_columns, columns = sample.design_columns(sample.numeric), [sample.column(j) for j in sample.numeric]
    least = len(design_columns) + 5
    large = [k for k, values in enumerate(sample.values) if values.shape[1] >= least]
    if len(large) < 2:
        return Finding(SKIPPED, f"Comparing the spreads of these columns needs two classes with {least} rows each")
    scatter, count = sample.moments.scatter[np.ix_(large, design_columns, design_columns)], sample.moments.count[large]
    if not whitening(scatter.sum(axis=0) / count.sum()):
        return Finding(SKIPPED, "A column, or a combination of columns, never varies inside any class")

    names, labels = [column.name for column in columns], [sample.labels[k] for k in large]
    covariances = scatter / (count - 1)[:, None, None]
    summary, ratio, pair = _largest_difference(covariances, names, labels)
    singular = [label for label, covariance in zip(labels, covariances, strict=True) if not whitening(covariance)]
    scales = np.array([column.scale for column in columns])
    units = np.outer(scales, scales)
    pooled, box = scatter.sum(axis=0) / (count - 1).sum(), None if singular else _box_m(scatter, count)
    classes = [sample.classes[k] for k in large]
    detail = Covariances(names, classes, covariances * units, pooled * units, box, ratio, pair)
    if singular:
        flat = f"A combination of the columns never varies inside '{singular[0]}', but does in other classes"
        return Finding(FLAGGED, flat if np.isfinite(ratio) else summary, detail=detail)
    p_value, distance = _shuffle_test([sample.values[k][design_columns] for k in large], sample.seed)
    if p_value <= LEVEL and distance >= np.log(RATIO):
        return Finding(FLAGGED, summary, distance, p_value, detail)
    differ = "differ, but too little to matter" if p_value <= LEVEL else "do not clearly differ"
    return Finding(QUIET, f"The classes' spreads {differ}", distance, p_value, detail)


def _largest_difference(
    covariances: np.ndarray, names: list[str], labels: list[str]
) -> tuple[str, float, tuple[int, int] | None]:
    spreads = np.sqrt(np.einsum("kii->ki", covariances))
    flat = spreads <= 1e-12 * spreads.max(axis=0)
    if flat.any():
        k, j = np.argwhere(flat)[0]
        return f"'{names[j]}' never varies inside '{labels[k]}', but does in other classes", np.inf, None
    ratios = spreads.max(axis=0) / spreads.min(axis=0)
    j = int(ratios.argmax())
    wide, narrow = labels[spreads[:, j].argmax()], labels[spreads[:, j].argmin()]
    summary = f"'{names[j]}' is {ratios[j]:,.{1 if ratios[j] > 1.25 else 2}f} times as spread out in '{wide}' as in "
    summary += f"'{narrow}'"
    if len(names) == 1:
        return summary, float(ratios[j]), None
    correlations = covariances / spreads[:, :, None] / spreads[:, None, :]
    gaps = np.ptp(np.arctanh(np.clip(correlations, -0.999, 0.999)), axis=0)
    np.fill_diagonal(gaps, -1)
    a, b = sorted(divmod(int(gaps.argmax()), len(names)))
    if gaps[a, b] > 2 * np.log(ratios[j]):
        high, low = correlations[:, a, b].argmax(), correlations[:, a, b].argmin()
        summary = (
            f"'{names[a]}' and '{names[b]}' have a correlation of {correlations[high, a, b]:.2f} in "
            f"'{labels[high]}' but {correlations[low, a, b]:.2f} in '{labels[low]}'"
        )
    return summary, float(ratios[j]), (a, b)
