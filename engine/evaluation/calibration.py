"""Whether probabilities can be taken at face value: of the rows given 30%, are 30% positive?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc, expit, logit

from engine.evaluation.intervals import quantile
from engine.evaluation.metrics import percent, probability_text
from engine.evaluation.paired import ALPHA
from engine.evaluation.ranking import SortedScores
from engine.evaluation.rates import rate_table
from engine.evaluation.scores import ModelScores
from engine.evaluation.summaries import ScoredRows
from engine.models.logistic import newton

# Finer toward the ends, where a rare class lives and where overconfidence shows.
_EDGES = np.array([0.01, 0.03, *np.arange(1, 10) / 10, 0.97, 0.99])
_LEAST_ROWS, _HANDFUL = 20, 5
# A gap matters from 5 points, or from 1 point if the odds are also out by a factor of two.
_WIDE_GAP, _NARROW_GAP, _ODDS_FACTOR = 0.05, 0.01, 2
# The smooth curve holds log-odds within this bound, and has just enough ridge to stay finite for separated classes.
_MAX_LOG_ODDS, _POINTS, _RIDGE = 8, 2000, 1e-4


@dataclass(frozen=True, eq=False)
class CalibrationBands:
    bands: pd.DataFrame  # the columns of rate_table, and the mean probability `given`
    gap: float  # the expected calibration error: the mean distance of a row's band from the diagonal
    worst: int | None  # the band most clearly off, if any is off by more than chance and by enough to matter

    def evidence(self, label: str) -> str:
        if self.worst is None:
            return ""
        band = self.bands.iloc[self.worst]
        given = probability_text(band.given)
        return f"Of {band.rows:,.0f} rows given {given} on average, {percent(band.rate)} are '{label}'."


@dataclass(frozen=True)
class _BandCounts:
    """The summary of class k's probabilities: rows by [fine band, group, is of the class], and each band's sum."""

    k: int
    grouped: bool

    def __call__(self, rows: ScoredRows) -> tuple[np.ndarray, np.ndarray]:
        bands = np.searchsorted(_EDGES, probability := expit(rows.log_odds(self.k)))
        groups, group_count = rows.groups(self.grouped)
        cells = 2 * (bands * group_count + groups) + (rows.truth == self.k)
        counts = rows.count(cells, (len(_EDGES) + 1, group_count, 2))
        return counts, np.bincount(bands, rows.weighted(probability), len(counts))


def calibration(scored: ModelScores, focus: int) -> CalibrationBands:
    fine_counts, fine_sums = scored.total(_BandCounts(focus, scored.grouped))
    starts = _band_starts(fine_counts.sum(axis=(1, 2)))
    counts = np.add.reduceat(fine_counts, starts)
    bands = rate_table(counts.sum(axis=1), counts.__getitem__ if scored.grouped else None, scored.evaluated.sampling)
    bands["given"] = np.add.reduceat(fine_sums, starts) / bands["rows"]
    rate, effective_rows = bands["rate"].to_numpy(), bands["effective_rows"].to_numpy()
    mean = bands["given"].to_numpy().clip(1e-15, 1 - 1e-15)
    # The binomial tail on the side where each band lies, two-sided and allowing for the number of bands.
    share, null_rate = np.where(rate > mean, [rate, mean], [1 - rate, 1 - mean])
    tails = betainc(share * effective_rows, (1 - share) * effective_rows + 1, null_rate)
    gaps = np.abs(rate - mean)
    far = (gaps >= _WIDE_GAP) | ((gaps >= _NARROW_GAP) & (np.abs(logit(rate) - logit(mean)) >= np.log(_ODDS_FACTOR)))
    off = np.flatnonzero(far & (2 * len(bands) * tails < ALPHA))
    worst = int(off[tails[off].argmin()]) if len(off) else None
    return CalibrationBands(bands, float(gaps @ bands["rows"] / scored.evaluated.total), worst)


def smooth_calibration(scored: ModelScores, focus: int, binned: CalibrationBands) -> pd.DataFrame:
    """The `rate` at each probability `given`, with `low` and `high`: a logistic fit to a spline of the log-odds."""
    sides = scored.ranking(focus).sides
    points = [_even_quantiles(side).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS) for side in sides]
    sizes = [len(side) for side in points]
    log_odds, positive = np.concatenate(points), np.repeat([1, 0], sizes)
    weights = np.repeat([side.total / size for side, size in zip(sides, sizes, strict=True)], sizes)
    knots = np.unique(np.quantile(log_odds, [0.05, 0.35, 0.65, 0.95]).round(3))
    design = np.ascontiguousarray(_natural_spline(log_odds, knots).T)
    fit = newton.minimise(design, positive, sample_weight=weights, ridge=_RIDGE, intercept=False)
    low, high = np.quantile(log_odds, [0.005, 0.995])
    grid = np.union1d(np.linspace(low, high, 30), logit(np.linspace(expit(low), expit(high), 50)))
    at = _natural_spline(grid, knots)
    design_effect = binned.bands["rows"].sum() / binned.bands["effective_rows"].sum()
    errors = np.sqrt(design_effect * np.einsum("ij,ji->i", at, np.linalg.solve(fit.information, at.T)))
    centre, margin = at @ fit.parameters[0], quantile(scored.evaluated.free_units) * errors
    return expit(pd.DataFrame({"given": grid, "rate": centre, "low": centre - margin, "high": centre + margin}))


def _even_quantiles(side: SortedScores) -> np.ndarray:
    """They stand for a large class, each with the weight of its rows."""
    count = min(int(np.ceil(side.total)), _POINTS)
    return side.at_rank((np.arange(count) + 0.5) * side.total / count)


def _natural_spline(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A basis that is cubic between the knots and straight beyond them (Hastie, Tibshirani and Friedman, 5.2.1)."""
    span = max(np.ptp(knots), 1e-3)
    x, knots = (x - knots[0]) / span, (knots - knots[0]) / span
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    truncated = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, truncated[:, :-1] - truncated[:, -1:]])


def _band_starts(counts: np.ndarray) -> list[int]:
    """The first fine band of each band, joining neighbours until each has enough rows."""
    starts, rows = [0], 0
    for index, count in enumerate(counts):
        # A band that is large by itself takes in only a handful, so that confident rows are judged on their own.
        enough = _HANDFUL if count >= _LEAST_ROWS else _LEAST_ROWS
        if rows >= enough and counts[index:].sum() >= _LEAST_ROWS:
            starts.append(index)
            rows = 0
        rows += count
    return starts
