"""Inside a class, does one column say anything about another?"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc

from engine.analysis.diagnostics.finding import FLAGGED, LEVEL, QUIET, SKIPPED, Finding
from engine.analysis.diagnostics.sample import DiagnosticSample
from engine.models.algebra import NO_VARIANCE, UNEXPLAINED

LEAST_ROWS = 8
STRENGTH = 0.3


class Independence(NamedTuple):
    names: list[str]
    strength: dict[int, np.ndarray]  # class number -> (columns, columns)
    k: int  # the class with the most telling pair


def association(covariance: np.ndarray, spans: list[slice]) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of columns the sum of their squared canonical correlations, and each column's dimension.

    Divided by the lesser dimension, its root is |r| for two numbers, the correlation ratio for a number and a
    category, and Cramér's V for two categories.
    """
    maps = []
    for span in spans:
        variances, axes = np.linalg.eigh(covariance[span, span])
        varies = variances > max(UNEXPLAINED * variances.max(), NO_VARIANCE)
        maps.append(axes * varies / np.sqrt(np.where(varies, variances, 1)))
    whiten, starts = block_diag(*maps), [span.start for span in spans]
    sums = np.add.reduceat(np.add.reduceat((whiten.T @ covariance @ whiten) ** 2, starts), starts, axis=1)
    return sums, np.rint(np.diag(sums))


def check(sample: DiagnosticSample) -> Finding[Independence]:
    names = [column.name for column in sample.layout.columns]
    if len(names) < 2:
        return Finding(SKIPPED, "With one column there is nothing for it to depend on")
    large = np.flatnonzero(sample.moments.count >= LEAST_ROWS).tolist()
    if not large:
        return Finding(SKIPPED, f"No class has the {LEAST_ROWS} rows needed to judge a correlation")
    first, second = np.triu_indices(len(names), 1)
    strengths, candidates = {}, []
    for k in large:
        rows = sample.moments.count[k]
        sums, sizes = association(sample.moments.scatter[k] / rows, sample.layout.spans)
        degrees, lesser = np.maximum(np.outer(sizes, sizes), 1), np.maximum(np.minimum.outer(sizes, sizes), 1)
        strengths[sample.classes[k]] = strength = np.sqrt(np.minimum(sums / lesser, 1))
        p_values = np.minimum(chdtrc(degrees, (rows - 1) * sums)[first, second] * len(first) * len(large), 1)
        top = np.lexsort((-strength[first, second], p_values > LEVEL))[0]
        candidates.append((p_values[top] <= LEVEL, strength[first[top], second[top]], p_values[top], k, top))
    significant, effect, p_value, k, top = max(candidates)
    effect, p_value, detail = float(effect), float(p_value), Independence(names, strengths, sample.classes[k])
    pair, label = f"'{names[first[top]]}' and '{names[second[top]]}'", sample.labels[k]
    if not significant:
        return Finding(QUIET, "No two columns are clearly related inside a class", effect, p_value, detail)
    how = "strongly " if effect >= 2 * STRENGTH else "" if effect >= STRENGTH else "only weakly "
    summary = f"{pair} are {how}related inside '{label}'"
    return Finding(FLAGGED if effect >= STRENGTH else QUIET, summary, effect, p_value, detail)
