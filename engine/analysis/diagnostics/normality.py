"""Are the number columns bell-shaped inside each class?"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from engine.analysis.diagnostics.finding import FLAGGED, LEVEL, QUIET, SKIPPED, Finding
from engine.analysis.diagnostics.sample import DiagnosticSample
from engine.models.algebra import whitening

LEAST_ROWS = 8
# The share of a column's variance that lies off its Q-Q line. Student's t on 5 degrees of freedom has about this much.
SHORTFALL = 0.02
# Mardia's measures, restated as the skewness and the excess kurtosis that one column would have.
SKEWNESS, KURTOSIS = 0.75, 1.0


class Shape(NamedTuple):
    """One column in one class, both numbered as in the sample."""

    shortfall: float  # 1 - W', for Shapiro and Francia's W'
    p_value: float
    column: int
    k: int


class Mardia(NamedTuple):
    skewness: float
    skewness_p: float
    kurtosis: float
    kurtosis_p: float
    expected_kurtosis: float
    large_p: float  # the lesser p-value among the measures that are large enough to matter, else 1


class Normality(NamedTuple):
    shapes: list[Shape]  # the most telling first
    mardia: dict[str, Mardia]  # by class, where it has rows enough


def _blom_scores(size: int) -> np.ndarray:
    """The expected order statistics of a normal sample."""
    return ndtri((np.arange(1, size + 1) - 0.375) / (size + 0.25))


def shapiro_francia(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """1 - W' for each column, and its p-value by Royston's approximation, which holds from 5 to 5,000 rows."""
    scores, ordered = _blom_scores(values.shape[1]), np.sort(values, axis=1)
    ordered -= ordered[:, [len(scores) // 2]]  # which makes a constant column exactly zero
    squares = ordered.var(axis=1) * len(scores)
    shortfall = np.maximum(1 - (ordered @ scores) ** 2 / (scores @ scores) / np.where(squares > 0, squares, 1), 1e-12)
    u = np.log(len(scores))
    v = np.log(u)
    return shortfall, ndtr((-1.2725 + 1.0521 * (v - u) - np.log(shortfall)) / (1.0308 - 0.26758 * (v + 2 / u)))


def mardia(values: np.ndarray) -> Mardia | None:
    """Mardia's b1 and b2, with his small-sample correction for the first and exact moments for the second."""
    p, n = values.shape
    centred = values - values.mean(axis=1, keepdims=True)
    if n < max(20, 2 * p) or not (whiten := whitening(centred @ centred.T / n)):
        return None
    z = whiten.matrix.T @ centred
    b1 = float(sum((((z * coordinate) @ z.T) ** 2).sum() for coordinate in z)) / n**2
    b2 = float(np.mean((z**2).sum(axis=0) ** 2))
    degrees, scale = p * (p + 1) * (p + 2) / 6, (p + 1) * (n + 1) * (n + 3) / (6 * ((n + 1) * (p + 1) - 6))
    mean = p * (p + 2) * (n - 1) / (n + 1)
    variance = 8 * p * (p + 2) * (n - 3) * (n - p - 1) * (n - p + 1) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    skewness_p, kurtosis_p = float(chdtrc(degrees, scale * b1)), float(2 * ndtr(-abs(b2 - mean) / np.sqrt(variance)))
    large_p = min(
        skewness_p if b1 - degrees / scale >= p * SKEWNESS**2 else 1.0,
        kurtosis_p if 3 * abs(b2 / mean - 1) >= KURTOSIS else 1.0,
    )
    return Mardia(b1, skewness_p, b2, kurtosis_p, mean, large_p)


def check(sample: DiagnosticSample) -> Finding[Normality]:
    if not sample.numeric:
        return Finding(SKIPPED, "There is no numeric column, and categories have no bell shape to check")
    design_columns, shapes, joint = sample.design_columns(sample.numeric), [], {}
    for k, values in enumerate(sample.values):
        if values.shape[1] >= LEAST_ROWS:
            found = zip(*shapiro_francia(values[design_columns]), sample.numeric, strict=True)
            shapes += [Shape(float(shortfall), float(p_value), j, k) for shortfall, p_value, j in found]
            if measures := mardia(values[design_columns]):
                joint[sample.labels[k]] = measures
    if not shapes:
        return Finding(SKIPPED, f"No class has the {LEAST_ROWS} rows needed to judge a shape")

    # Bonferroni's correction, with half of the level for single columns and half for Mardia's two tests.
    shapes = [shape._replace(p_value=min(1.0, 2 * len(shapes) * shape.p_value)) for shape in shapes]
    shapes.sort(key=lambda shape: (shape.p_value > LEVEL, -shape.shortfall))
    worst, detail = shapes[0], Normality(shapes, joint)
    if worst.p_value <= LEVEL and worst.shortfall >= SHORTFALL:
        summary = f"'{sample.column(worst.column).name}' is not bell-shaped inside '{sample.labels[worst.k]}'"
        return Finding(FLAGGED, summary, worst.shortfall, worst.p_value, detail)
    for label, measures in joint.items():
        if (p_value := 4 * len(joint) * measures.large_p) <= LEVEL:
            summary = f"Taken together, the numeric columns are not bell-shaped inside '{label}'"
            return Finding(FLAGGED, summary, worst.shortfall, p_value, detail)
    summary = "No numeric column clearly departs from a bell shape"
    if worst.p_value <= LEVEL:
        summary = f"'{sample.column(worst.column).name}' departs from a bell shape, but too little to matter"
    return Finding(QUIET, summary, worst.shortfall, worst.p_value, detail)


def quantiles(sample: DiagnosticSample, column: int, most: int = 120) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Q-Q points by class number: normal scores, and the values in standard deviations. Thinning keeps the tails."""
    points = {}
    for k, values in zip(sample.classes, sample.values, strict=True):
        ordered = np.sort(values[sample.layout.spans[column].start])
        if len(ordered) >= LEAST_ROWS and ordered[0] < ordered[-1]:
            scores = _blom_scores(len(ordered))
            even = np.searchsorted(scores, np.linspace(scores[0], scores[-1], most))
            kept = np.unique(even) if len(ordered) > most else slice(None)
            points[k] = scores[kept], ((ordered - ordered.mean()) / ordered.std(ddof=1))[kept]
    return points
