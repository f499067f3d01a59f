"""Are the log-odds a straight line in the columns?

The log-odds of all classes are linear only if those of every pair are, and drawing more rows from one class than
from another moves only the intercept. So the check fits two-class models to the sample.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from engine.analysis.diagnostics.finding import FLAGGED, LEVEL, QUIET, SKIPPED, Finding
from engine.analysis.diagnostics.sample import DiagnosticSample
from engine.features.resampling import stratified_folds
from engine.models.logistic import newton
from engine.models.logistic.fitting import LIGHT_RIDGE

LEAST_ROWS = 20
MOST_PAIRS = 3
FOLDS = 4
# Bends matter if they remove this share of the held-out log loss.
GAIN = 0.02
# With fewer mistakes than this the penalty sets the slope, and any new term gains merely by sharing its burden.
LEAST_MISTAKES = 10
_BENDS = 5
_CROSSED = 12
_BINS = 10


class BinnedLogOdds(NamedTuple):
    """One column's straight line, and where the rows put the log-odds in each stretch of it."""

    x: np.ndarray  # in the user's units
    line: np.ndarray
    observed: np.ndarray
    margin: np.ndarray  # half of a 95% interval


class Linearity(NamedTuple):
    labels: tuple[str, str]  # the log-odds are of the second against the first
    bends: dict[str, BinnedLogOdds]  # the most bent column first


def check(sample: DiagnosticSample) -> Finding[Linearity]:
    if not sample.numeric:
        return Finding(SKIPPED, "There is no numeric column, and each category already has a weight of its own")
    pairs = _closest_pairs(sample)
    if not pairs:
        return Finding(SKIPPED, f"Judging a curve needs two classes with {LEAST_ROWS} rows each")
    trials = []
    for pair in pairs:
        if found := _held_out_gain(*_problem(sample, pair), sample.seed):
            gain, p_value = found[0], min(1.0, found[1] * len(pairs))
            trials.append((p_value <= LEVEL and gain >= GAIN, gain, p_value, pair))
    if not trials:
        return Finding(SKIPPED, "A straight boundary already gets almost every row right, so a curve could not be seen")
    flagged, gain, p_value, pair = max(trials)
    matrix, terms, truth = _problem(sample, pair)
    odds = (weights := _fit(matrix, truth)) @ matrix
    sources = [[j] for j in sample.numeric for _ in range(2)] + [list(two) for two in _crossed(sample)]
    order = np.argsort(-_score_statistics(matrix, terms, truth, odds))
    bends = {}
    for j in dict.fromkeys(j for term in order for j in sources[term]):
        column, place = sample.column(j), sample.layout.spans[j].start
        x = column.centre + column.scale * np.concatenate([sample.values[k][place] for k in pair])
        bends[column.name] = _bend(x, weights[place] * matrix[place], odds, truth)
    detail = Linearity((sample.labels[pair[0]], sample.labels[pair[1]]), bends)
    if not flagged:
        return Finding(QUIET, "Allowing curves does not clearly improve the fit", gain, p_value, detail)
    along = " and ".join(f"'{sample.column(j).name}'" for j in sources[order[0]])
    return Finding(FLAGGED, f"The effects are curved, most of all that of {along}", gain, p_value, detail)


def _closest_pairs(sample: DiagnosticSample) -> list[tuple[int, int]]:
    """Classes that lie far apart are told apart whatever shape the log-odds have."""
    moments = sample.moments
    means = moments.mean / np.sqrt(np.maximum(moments.squares.sum(axis=0), 1e-300))
    pairs = combinations(np.flatnonzero(moments.count >= LEAST_ROWS).tolist(), 2)
    return sorted(pairs, key=lambda pair: np.abs(means[pair[0]] - means[pair[1]]).max())[:MOST_PAIRS]


def _crossed(sample: DiagnosticSample) -> list[tuple[int, int]]:
    moments, design_columns = sample.moments, sample.design_columns(sample.numeric)
    apart = np.ptp(moments.mean, axis=0)[design_columns] / np.sqrt(
        np.maximum(moments.squares.sum(axis=0)[design_columns], 1e-300)
    )
    return list(combinations(sorted(sample.numeric[j] for j in np.argsort(-apart)[:_CROSSED]), 2))


def _problem(sample: DiagnosticSample, pair: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standardised columns ending in ones; the bends on offer (a U and an S a column, then products); and the truth."""
    values = np.hstack([sample.values[k] for k in pair])
    truth = np.repeat([0, 1], [sample.values[k].shape[1] for k in pair])
    spread = values.std(axis=1, keepdims=True)
    values = (values - values.mean(axis=1, keepdims=True)) / np.where(spread > 1e-12, spread, np.inf)
    # Clipped, so that one far row cannot make or hide a bend.
    z = {j: np.clip(values[sample.layout.spans[j].start], -3, 3) for j in sample.numeric}
    terms = [shape for x in z.values() for shape in (x**2, np.tanh(1.5 * x))]
    terms += [z[a] * z[b] for a, b in _crossed(sample)]
    return np.vstack([values, np.ones(len(truth))]), np.array(terms), truth


def _fit(matrix: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return newton.minimise(matrix, truth, ridge=LIGHT_RIDGE, tolerance=newton.ROUGH).parameters[0]


def _score_statistics(matrix: np.ndarray, terms: np.ndarray, truth: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Rao's statistic for adding each term alone: twice the log likelihood that it promises to gain."""
    shares = expit(odds)
    weighted = matrix * (shares * (1 - shares))
    slopes = np.linalg.solve(weighted @ matrix.T + LIGHT_RIDGE * np.eye(len(matrix)), weighted @ terms.T)
    new = terms - slopes.T @ matrix
    return (new @ (truth - shares)) ** 2 / (new**2 @ (shares * (1 - shares)) + LIGHT_RIDGE)


def _held_out_gain(matrix: np.ndarray, terms: np.ndarray, truth: np.ndarray, seed: int) -> tuple[float, float] | None:
    """The share of log loss that bends remove, chosen and fitted without the rows they are measured on."""
    if np.count_nonzero((_fit(matrix, truth) @ matrix > 0) != truth) < LEAST_MISTAKES:
        return None
    fold, losses = stratified_folds(truth, FOLDS, seed), np.empty((2, len(truth)))
    for held in (fold == f for f in range(FOLDS)):
        rows, known = matrix[:, ~held], truth[~held]
        straight = _fit(rows, known)
        chosen = np.argsort(-_score_statistics(rows, terms[:, ~held], known, straight @ rows))[:_BENDS]
        wider = np.vstack([terms[chosen], matrix])
        odds = np.array([straight @ matrix[:, held], _fit(wider[:, ~held], known) @ wider[:, held]])
        losses[:, held] = np.logaddexp(0, odds * (1 - 2 * truth[held]))
    # No row counts for more than a thousandfold surprise, or one outlier would drown the test.
    losses = np.minimum(losses, np.log(1000))
    saved = losses[0] - losses[1]
    p_value = float(ndtr(-saved.mean() * np.sqrt(len(saved)) / max(saved.std(ddof=1), 1e-12)))
    return max(float(saved.mean() / losses[0].mean()), 0.0), p_value


def _bend(x: np.ndarray, term: np.ndarray, odds: np.ndarray, truth: np.ndarray) -> BinnedLogOdds:
    """In each stretch of x, the shift of the log-odds that makes expected and observed counts agree."""
    weights = expit(odds) * expit(-odds) + 0.02  # stretches are narrow where the classes overlap
    cuts = np.quantile(x, np.arange(1, _BINS) / _BINS, weights=weights, method="inverted_cdf")
    bins = np.unique(np.searchsorted(cuts, x), return_inverse=True)[1]
    shift, information = np.zeros((2, bins.max() + 1))
    mixed = np.flatnonzero(np.bincount(bins, truth) * np.bincount(bins, 1 - truth))
    if (rows := np.isin(bins, mixed)).any():
        indicators = (bins[rows] == mixed[:, None]).astype(float)
        shift[mixed] = newton.minimise(indicators, truth[rows], offset=odds[rows]).parameters[0]
        shares = expit(odds + shift[bins])
        information[mixed] = np.bincount(bins, shares * (1 - shares))[mixed]
    middle, line = (np.bincount(bins, values) / np.bincount(bins) for values in (x, term))
    known = np.where(information > 0.5, information, np.nan)  # a stretch with one class only has no log-odds
    return BinnedLogOdds(middle, line, np.where(np.isnan(known), np.nan, line + shift), 1.96 / np.sqrt(known))
