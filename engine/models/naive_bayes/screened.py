"""Tuned naive Bayes for many columns: bell curves with shrunk variances, for the columns that differ most by class.

Each inner fold ranks the columns by itself, so the inner loss judges fairly how many to keep.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.features.columns import KeptColumns
from engine.features.matrix import LabelledRows, Layout, blocks, column_names
from engine.models.naive_bayes.classifier import NaiveBayesClassifier
from engine.models.naive_bayes.densities import Density, Gaussian, Levels, smoothed_log_shares
from engine.models.tuning.calibration import InnerCalibration, calibrate
from engine.models.tuning.inner import InnerFolds, TunedFit
from engine.threads import checkpoint

# A class's variance is estimated as if it had this many more rows with the pooled variance.
POOLED_ROWS = 30
_SIZES = (3, 10, 30, 100, 300, 1000, 3000)


def _observed(data: LabelledRows, design_columns: np.ndarray | slice = slice(None)) -> np.ndarray:
    """For each design column, 1 where its value is not blank."""
    layout = data.rows.layout
    flags = np.full(len(layout.columns), -1)
    flags[list(layout.flags)] = list(layout.flags.values())
    flag = flags[layout.owner[design_columns]]
    return data.rows.matrix[flag] == (flag < 0)[:, None]


@dataclass(frozen=True, eq=False)
class _Estimates:
    """Of shape (classes, design columns)."""

    layout: Layout
    fill: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    log_shares: np.ndarray
    ranked: np.ndarray  # the columns that vary, the most telling first

    @classmethod
    def of(cls, data: LabelledRows, members: np.ndarray) -> Self:
        """`members`, of shape (classes, rows), marks the rows to learn from."""
        layout, sums = data.rows.layout, np.zeros((3, len(members), data.rows.layout.width))
        for block in blocks(len(data.truth), layout.height // 8):
            checkpoint()
            part, weights = data[block], data.sampling[block].weighted(members[:, block].astype(float))
            values = part.rows.matrix[: layout.width]
            sums += [weights @ design_columns.T for design_columns in (_observed(part), values, np.square(values))]
        counts, totals, squares = sums
        rows = np.maximum(counts.sum(axis=0), 1)
        fill = totals.sum(axis=0) / rows
        means = np.where(counts > 0, totals / np.maximum(counts, 1e-300), fill)
        within, between = np.maximum(squares - totals * means, 0), (counts * np.square(means - fill)).sum(axis=0)
        overall = (within.sum(axis=0) + between) / rows
        varies, categorical = overall > 1e-12 * squares.sum(axis=0) / rows, layout.categorical[layout.owner]
        pooled = np.where(varies, np.maximum(within.sum(axis=0) / np.maximum(rows - len(means), 1), 1e-3 * overall), 1)
        levels = np.bincount(layout.owner, fill > 0)
        log_shares = smoothed_log_shares(totals * categorical, layout.widths)
        # Pearson's chi-square for a category, and its like for a number, in standard deviations above chance.
        expected = np.where(varies, np.where(categorical, fill, overall), np.inf)
        statistics = np.bincount(layout.owner, between / expected)
        degrees = np.where(layout.categorical, np.maximum(levels - 1, 1), 1) * (len(means) - 1)
        ranked = np.argsort((degrees - statistics) / np.sqrt(degrees), kind="stable")
        variances = (within + POOLED_ROWS * pooled) / (np.maximum(counts - 1, 0) + POOLED_ROWS)
        return cls(layout, fill, means, variances, log_shares, ranked[np.bincount(layout.owner, varies)[ranked] > 0])

    def scores(self, data: LabelledRows, columns: np.ndarray) -> np.ndarray:
        design_columns = np.flatnonzero(np.isin(self.layout.owner, columns))
        values, numeric = data.rows.matrix[design_columns], ~self.layout.categorical[self.layout.owner[design_columns]]
        means, precisions = self.means[:, design_columns], numeric / self.variances[:, design_columns]
        constants = numeric * np.log(self.variances[:, design_columns]) + precisions * means**2
        slopes = np.where(numeric, precisions * means, self.log_shares[:, design_columns])
        return slopes @ values - (precisions @ np.square(values) + constants @ _observed(data, design_columns)) / 2

    def density(self, j: int) -> Density:
        span = self.layout.spans[j]
        if self.layout.categorical[j]:
            return Levels(self.log_shares[:, span].copy())
        return Gaussian(self.means[:, span.start].copy(), self.variances[:, span.start].copy())


def best_size(folds: InnerFolds) -> tuple[int, InnerCalibration]:
    layout = folds.data.rows.layout
    sizes, parts = [*(size for size in _SIZES if size < len(layout.columns)), len(layout.columns)], []
    for train, test in zip(folds.trains, folds.tests, strict=True):
        found = _Estimates.of(folds.sample, (folds.sample.truth == folds.present[:, None]) & train)
        tested = folds.sample[test]
        parts.append(np.cumsum([found.scores(tested, more) for more in np.split(found.ranked, sizes[:-1])], axis=0))
    calibrations = [calibrate(scores, folds) for scores in np.concatenate(parts, axis=2)]
    best = int(np.argmin([calibration.loss for calibration in calibrations]))
    return sizes[best], calibrations[best]


def _best_columns(data: LabelledRows, size: int) -> tuple[_Estimates, list[int]]:
    found = _Estimates.of(data, data.truth == np.arange(len(data.classes))[:, None])
    return found, np.sort(found.ranked[:size]).tolist() or [0]


def most_telling(data: LabelledRows, size: int) -> KeptColumns:
    return KeptColumns(tuple(column_names(data.rows.layout, _best_columns(data, size)[1])))


def tune(folds: InnerFolds) -> TunedFit:
    layout, (size, calibration) = folds.data.rows.layout, best_size(folds)
    found, kept = _best_columns(folds.data, size)
    densities: list[Density | None] = [found.density(j) for j in kept]
    final = NaiveBayesClassifier(found.fill[np.isin(layout.owner, kept)], folds.zero_intercept, densities)
    steps = (KeptColumns(tuple(column_names(layout, kept))), calibration.step(folds))
    return TunedFit(steps, final, {"screened_columns": len(kept)})
