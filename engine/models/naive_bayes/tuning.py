"""Tune naive Bayes: smoothed quantile bins in place of the Gaussian, a weight for each column, and recalibration.

A column's weight w turns each class's shares q into q^w m^(1 - w), scaled to add up to 1, where m is the shares in all
classes. So columns that repeat one another stop being counted twice, and the result is still a naive Bayes.
Last, a column may come to depend on one other: see `dependence`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from scipy.special import expit, ndtri, softmax

from engine.features.curves import QuantileBins
from engine.features.matrix import DesignMatrix, LabelledRows, Layout
from engine.features.sampling import Sampling
from engine.features.steps import Step
from engine.models.naive_bayes import screened
from engine.models.naive_bayes.classifier import Dependency, NaiveBayesClassifier
from engine.models.naive_bayes.densities import Density, Levels
from engine.models.naive_bayes.dependence import MOST_COLUMNS, MOST_LEVELS, BinnedRows, Forest, dependent_pairs
from engine.models.naive_bayes.fitting import DENSITIES, fit
from engine.models.options import Options
from engine.models.training import Training
from engine.models.tuning.calibration import InnerCalibration, calibrate, fit_weights
from engine.models.tuning.inner import MAX_TRANSFORMED_COLUMNS, InnerFolds, TunedFit, local_grid_search

# In normal scores, how far a bin borrows class shares from its neighbours.
BANDWIDTHS = (0.04, 0.08, 0.15, 0.25, 0.4, 0.65, 1.0, 1.5)
# The imaginary rows in each bin or level, shared out as the classes are.
PSEUDO_COUNTS = (1.0, 4.0, 16.0)
# The prior standard deviation of a column's weight, as a share of the weight that suits all columns alike.
_WEIGHT_SPREAD = 2.0
# With fewer rows than this for each column, the weights are judged on rows that they were not fitted to.
_ROWS_PER_WEIGHT = 30
_MOST_TERMS = 2**23
# In log-likelihood, by how much a choice must win for the other to have no say.
_CLEAR_GAIN = 4.0


@dataclass(frozen=True, eq=False)
class _Counts:
    """Of each class at each level of each column. The last place holds the blanks, and the others are padded."""

    table: np.ndarray  # (parts, columns, classes, places)
    ordered: np.ndarray  # which columns are bins

    def log_ratios(self, bandwidth: float, pseudo_count: float) -> np.ndarray:
        """The log of each class's share at a level over the share in all classes. It is 0 for a blank."""
        counts = self.table.copy()
        counts[..., -1] = 0
        rows = counts.sum(axis=-2, keepdims=True)
        total = np.maximum(rows.sum(axis=-1, keepdims=True), 1)
        priors = (counts.sum(axis=-1, keepdims=True) + 0.5) / (total + 0.5 * counts.shape[-2])
        if self.ordered.any():
            everywhere = rows.sum(axis=0)[self.ordered] + 1e-9
            known = everywhere.sum(axis=-1, keepdims=True)
            middles = ndtri((everywhere.cumsum(axis=-1) - everywhere / 2) / (known + 1e-6))
            kernel = np.exp(np.maximum(-np.square((middles - middles.mT) / bandwidth) / 2, -50))
            # A crowded bin, such as one of zeros, lends its neighbours no more than a usual bin's rows.
            usual = known / (everywhere > 0.5).sum(axis=-1, keepdims=True).clip(min=1)
            kernel *= np.minimum(usual / everywhere, 1).mT
            kernel[:, range(kernel.shape[1]), range(kernel.shape[1])] = 1
            counts[..., self.ordered, :, :] = counts[..., self.ordered, :, :] @ kernel
        shares = (counts + pseudo_count * priors) / (counts.sum(axis=-2, keepdims=True) + pseudo_count)
        return self.weighted(np.log(shares / priors), 1.0)

    @property
    def overall(self) -> np.ndarray:
        rows = self.table.sum(axis=-2, keepdims=True)
        rows[..., -1] = 0
        return rows / np.maximum(rows.sum(axis=-1, keepdims=True), 1)

    def weighted(self, log_ratios: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        overall, log_ratios = self.overall, log_ratios * weights
        totals = (np.exp(log_ratios) * overall).sum(axis=-1, keepdims=True)
        return (log_ratios - np.log(np.maximum(totals, 1e-300))) * (overall > 0)


@dataclass(frozen=True, eq=False)
class _Coding:
    """The categories, and then the binned columns, as places in a table of counts."""

    bins: QuantileBins
    layout: Layout  # after the bins

    @property
    def places(self) -> int:
        return int(self.layout.widths.max()) + 1

    @property
    def used(self) -> list[int]:
        return np.flatnonzero(self.layout.categorical).tolist()

    @property
    def ordered(self) -> np.ndarray:
        """Which of those are bins."""
        return np.arange(len(self.used)) >= len(self.used) - len(self.bins.edges)

    def codes(self, rows: DesignMatrix) -> np.ndarray:
        codes = [rows.decoded(j) for j in np.flatnonzero(rows.layout.categorical).tolist()]
        return np.array([*codes, *(self.bins.codes(rows, name) for name in self.bins.edges)], np.int32) % self.places

    def counts(
        self,
        codes: np.ndarray,
        truth: np.ndarray,
        classes: int,
        parts: Iterable[np.ndarray | slice],
        sampling: Sampling,
    ) -> _Counts:
        cells, shape = (np.arange(len(codes))[:, None] * classes + truth) * self.places + codes, (classes, self.places)
        tables = []
        for part in parts:
            weights = None if sampling.weights is None else np.tile(sampling.weights[part], len(codes))
            tables.append(np.bincount(cells[:, part].ravel(), weights, len(codes) * classes * self.places))
        return _Counts(np.array(tables, float).reshape(len(tables), len(codes), *shape), self.ordered)

    def binned(self, codes: np.ndarray, truth: np.ndarray, data: LabelledRows) -> BinnedRows:
        widths = self.layout.widths[self.used].astype(codes.dtype)
        return BinnedRows(np.minimum(codes, widths[:, None]), widths, self.ordered, truth, data)

    def placed(self, link: Dependency, folds: InnerFolds, temperature: float) -> Dependency:
        """Among all the columns and classes, and before recalibration."""
        table = np.zeros((len(folds.data.classes), *link.table.shape[1:]))
        table[folds.present] = link.table / temperature
        return replace(link, column=self.used[link.column], parent=self.used[link.parent], table=table)

    def described(self, link: Dependency, gain: float) -> dict[str, Any]:
        column, parent = (self.layout.columns[j] for j in (link.column, link.parent))
        names = dict(zip(self.layout.columns[::-1], reversed(self.bins.edges), strict=False))  # before their bins
        return {"column": names.get(column, column.name), "on": names.get(parent, parent.name), "gain": gain}

    def classifier(self, counts: _Counts, log_ratios: np.ndarray, folds: InnerFolds) -> NaiveBayesClassifier:
        overall, classes = counts.overall[0], len(folds.data.classes)
        log_shares, fill = np.zeros((len(overall), classes, self.places)), np.zeros(self.layout.width)
        log_shares[:, folds.present] = log_ratios[0] + np.log(np.where(overall > 0, overall, 1))
        densities: list[Density | None] = [None] * len(self.layout.columns)
        for j, logs, shares in zip(self.used, log_shares, overall, strict=True):
            width = self.layout.columns[j].width
            densities[j], fill[self.layout.spans[j]] = Levels(logs[:, :width]), shares[0, :width]
        return NaiveBayesClassifier(fill, folds.zero_intercept, densities)


def tune(folds: InnerFolds, options: Options) -> TunedFit:
    rows, classes, by_hand = folds.sample.rows, len(folds.present), dict(options[DENSITIES])
    columns, count = rows.layout.columns, folds.pieces * 4 // 3
    if len(columns) > MAX_TRANSFORMED_COLUMNS or len(columns) * classes * len(rows) > _MOST_TERMS:
        return _textbook_densities(folds, options, ()) if by_hand else screened.tune(folds)
    numbers = [j for j, column in enumerate(columns) if not column.levels and column.name not in by_hand]
    bins = QuantileBins.of(rows, numbers, count)
    coding = _Coding(bins, bins.transform(rows[:1]).layout)
    if not coding.used or any(column.name in by_hand and not column.levels for column in columns):
        return _textbook_densities(folds.after(bins), options, (bins,))
    codes = coding.codes(rows)
    inner = coding.counts(codes, folds.truth, classes, folds.trains, folds.sample.sampling)
    fold, tested = np.nonzero(folds.tests)
    cells = (fold * len(codes) + np.arange(len(codes))[:, None]) * coding.places + codes[:, tested]

    def terms(log_ratios: np.ndarray) -> np.ndarray:
        """Of the tested rows, shape (classes, columns, rows)."""
        return np.moveaxis(log_ratios, 2, 0).reshape(classes, -1).take(cells, axis=1)

    @cache
    def unweighted(bandwidth: float, pseudo_count: float) -> InnerCalibration:
        return calibrate(terms(inner.log_ratios(bandwidth, pseudo_count)).sum(axis=1), folds)

    smoothing = _smoothing(lambda *values: unweighted(*values).loss, folds)
    log_ratios, usual = inner.log_ratios(*smoothing), unweighted(*smoothing).temperature
    each = np.ascontiguousarray(terms(log_ratios).swapaxes(0, 1))

    rows_tested = len(tested) / folds.repeats
    # With more columns than rows, some weights would grow by luck alone, so all are held closer.
    prior_precision = (_WEIGHT_SPREAD * usual) ** -2 * max(len(codes) / rows_tested, 1) * folds.repeats

    def weights_from(which: np.ndarray | slice) -> np.ndarray:
        truth, sample_weight = folds.tested_truth[which], folds.sample.sampling[tested[which]].weights
        return fit_weights(each[:, :, which], truth, usual, prior_precision, sample_weight)[1][:, None, None]

    if rows_tested < _ROWS_PER_WEIGHT * len(codes) and len(folds.tests) > folds.repeats:
        # A deal's odd folds are judged with weights from the rows of its even ones, and the other way round.
        sides = 2 * folds.deals + np.arange(len(folds.tests)) % 2
        halves = {side: weights_from(~folds.tests[sides == side].any(axis=0)[tested]) for side in np.unique(sides)}
        weights, judged = np.mean([*halves.values()], axis=0), np.array([halves[side] for side in sides])
    else:
        weights = judged = weights_from(slice(None))
    top = judged.max()
    by_fold = inner.weighted(log_ratios, judged / top)
    calibration = calibrate(terms(by_fold).sum(axis=1), folds)
    gain = (unweighted(*smoothing).loss - calibration.loss) * rows_tested
    if folds.repeats > 1 and abs(gain) < _CLEAR_GAIN:  # on a small table, a close call is split between the two
        share = expit(gain)
        weights, judged = (share * it + (1 - share) * usual for it in (weights, judged))
        by_fold = inner.weighted(log_ratios, judged / (top := judged.max()))
        calibration, weighted = calibrate(terms(by_fold).sum(axis=1), folds), True
    elif not (weighted := gain > 0):
        calibration, weights, by_fold = unweighted(*smoothing), np.full_like(weights, top), log_ratios
    all_codes = codes if folds.sample is folds.data else coding.codes(folds.data.rows)
    truth = np.searchsorted(folds.present, folds.data.truth)
    whole = coding.counts(all_codes, truth, classes, [slice(None)], folds.data.sampling)
    fitted = whole.weighted(whole.log_ratios(*smoothing), weights / top)
    final = coding.classifier(whole, fitted, folds)
    chosen: dict[str, Any] = {"bins": count, "bandwidth": smoothing[0]} if bins.edges else {}
    chosen["column_weights"] = weighted

    searched = coding.binned(codes, folds.truth, folds.sample)
    telling = np.argsort(-(np.square(fitted[0]) * whole.overall[0]).sum(axis=(1, 2)), kind="stable")
    linkable = telling[searched.widths[telling] <= MOST_LEVELS][:MOST_COLUMNS]
    if options.settings.defaults_version > 1 and (pairs := dependent_pairs(searched, linkable)):
        scores, few = _scores(by_fold, codes, calibration), folds.enough()
        forest = Forest(searched, scores, folds)
        forest.grow(Forest(searched, scores[:, : len(few.tests)], few).promise(pairs))
        if forest.steps:
            scores = _scores(fitted, all_codes, calibration)
            links, gains = zip(*forest.on_all_rows(coding.binned(all_codes, truth, folds.data), scores), strict=True)
            links = tuple(coding.placed(link, folds, calibration.temperature) for link in links)
            final, chosen["dependencies"] = replace(final, dependencies=links), [*map(coding.described, links, gains)]
            tested_scores = (forest.tested_scores - calibration.offsets[:, None]) / calibration.temperature
            calibration = calibrate(tested_scores, folds)
    return TunedFit((bins, calibration.step(folds)), final, chosen)


def _smoothing(loss: Callable[..., float], folds: InnerFolds) -> tuple[float, ...]:
    """The best bandwidth and pseudo-count, or on a small table the mean of their logs, weighted by likelihood."""
    if folds.repeats == 1:
        return local_grid_search(loss, BANDWIDTHS, PSEUDO_COUNTS, gain=1e-3)
    grid = list(product(BANDWIDTHS[1:], PSEUDO_COUNTS))
    likelihoods = softmax(-np.array([loss(*values) for values in grid]) * len(folds.tested_truth) / folds.repeats)
    return tuple(np.exp(likelihoods @ np.log(grid)).tolist())


def _scores(log_ratios: np.ndarray, codes: np.ndarray, calibration: InnerCalibration) -> np.ndarray:
    """Of every row by every part's fit, shape (classes, parts, rows)."""
    scores = sum(table.take(row, axis=2) for table, row in zip(log_ratios.transpose(1, 2, 0, 3), codes, strict=True))
    return calibration.temperature * scores + calibration.offsets[:, None, None]


def _textbook_densities(folds: InnerFolds, options: Options, steps: tuple[Step, ...]) -> TunedFit:
    """For densities that were set by hand. Only the calibration is then learned."""
    scores = folds.refitted_scores(lambda part: fit(Training.of(part), options))
    return TunedFit((*steps, calibrate(scores, folds).step(folds)), fit(Training.of(folds.data), options))


def seconds(rows: int, layout: Layout, classes: int, defaults_version: int) -> float:
    columns = len(layout.columns)
    return (
        8e-3
        + columns * (3e-4 if columns <= MAX_TRANSFORMED_COLUMNS else 1e-6)
        + rows * classes * (1.5e-6 + 1e-7 * columns)
    )
