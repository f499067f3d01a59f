"""Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997): a column may depend on one other.

Each link of the tree adds a table to the scores. Any such tables on a forest are a tree-augmented model, so they are
fitted to predict the class (Greiner and Zhou, 2002), by Newton steps on what the model so far gets wrong. A link must
be a significant dependence inside the classes, and must lower the inner loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from engine.features.matrix import LabelledRows
from engine.models.classifier import log_softmax, softmax
from engine.models.naive_bayes.classifier import Dependency
from engine.models.tuning.inner import InnerFolds, effective_weights
from engine.threads import checkpoint

# Links are looked for among this many columns, of no more levels than this, and their tables hold this many numbers.
MOST_COLUMNS, MOST_LEVELS, _MOST_NUMBERS = 64, 64, 30_000
# The chance that any two independent columns pass for dependent, and how many of those that pass are tried.
FALSE_DISCOVERY, _MOST_PAIRS = 0.01, 120
# A cell with fewer people than this adds nothing to a table, so that no table tells of one of them.
FEWEST_IN_CELL = 5
# A link must lower the inner loss by this share, and raise the log-likelihood of the tested rows by this much.
_LEAST_SHARE, _LEAST_GAIN = 1e-3, 6.0
# The pairs that are measured afresh for each link, the failures in a row that end the search, and the further passes.
_RIVALS, _PATIENCE, _SWEEPS = 5, 4, 3
_RIDGE, _LONGEST_STEP = 3.0, 2.0


class Link(NamedTuple):
    columns: tuple[int, int]
    cells: int  # along a binned column, at most
    bandwidth: float = 0.0  # in cells


_SMOOTHINGS = ((4, 0.0), (8, 0.0), (8, 0.6), (16, 0.8), (16, 1.5), (32, 0.0))


@dataclass(frozen=True, eq=False)
class BinnedRows:
    """Rows as each column's bin or level. A blank is the column's width."""

    codes: np.ndarray  # (columns, rows)
    widths: np.ndarray
    ordered: np.ndarray  # which columns are bins
    truth: np.ndarray  # among the classes present
    data: LabelledRows

    def spans(self, cells: int) -> np.ndarray:
        """How many neighbouring bins of each column share a cell."""
        return np.where(self.ordered, -(-self.widths // cells), 1)

    def cells(self, link: Link) -> tuple[np.ndarray, tuple[int, int]]:
        """Each row's place in the link's table, or the place after the last for a blank; and the table's shape."""
        (a, b), spans = link.columns, self.spans(link.cells)
        down, across = (-(-self.widths // spans))[[a, b]].tolist()
        firsts = np.append(np.arange(self.widths[a]) // spans[a] * across, down * across)
        seconds = np.append(np.arange(self.widths[b]) // spans[b], down * across)
        return np.minimum(firsts.take(self.codes[a]) + seconds.take(self.codes[b]), down * across), (down, across)


class _Step(NamedTuple):
    tables: np.ndarray  # (classes, fits, cells and then a blank)
    cells: np.ndarray  # each row's
    shape: tuple[int, int]


@cache
def _kernel(size: int, bandwidth: float) -> np.ndarray:
    gaps = np.subtract.outer(np.arange(size), np.arange(size))
    return np.exp(-np.square(gaps / bandwidth).clip(max=60) / 2) if bandwidth else np.eye(size)


class _Fits:
    """Several fits at once, each to some of the rows. `scores` has shape (classes, fits, rows)."""

    def __init__(self, rows: BinnedRows, scores: np.ndarray, trains: np.ndarray, groups: np.ndarray | None) -> None:
        self.rows, self.fits, (self.fit, self.row) = rows, len(trains), np.nonzero(trains)
        self.sampling, self.groups = rows.data.sampling[self.row], None if groups is None else groups[self.row]
        self.scores = scores.reshape(len(scores), -1).take(np.flatnonzero(trains), axis=1)
        self.targets = rows.truth[self.row] == np.arange(len(scores))[:, None]
        self._differentiate()

    def _differentiate(self) -> None:
        moving = slice(int(len(self.scores) == 2), None)  # of two classes, the second alone
        chances = softmax(self.scores)[moving]
        self.derivatives = self.sampling.weighted(np.vstack([self.targets[moving] - chances, chances * (1 - chances)]))

    def _people(self, places: np.ndarray, size: int) -> np.ndarray:
        if self.groups is None:
            return self.sampling.observations(places, size)
        return np.bincount(np.unique(self.groups.astype(np.int64) * size + places) % size, minlength=size)

    def step(self, link: Link) -> _Step:
        """Newton's step for each cell, from sums that it shares with its neighbours."""
        cells, shape = self.rows.cells(link)
        size, classes = shape[0] * shape[1] + 1, len(self.scores)
        places = self.fit * size + cells.take(self.row)
        sums = np.array([np.bincount(places, values, self.fits * size) for values in self.derivatives])
        sums *= self._people(places, self.fits * size) >= FEWEST_IN_CELL
        down, across = map(_kernel, shape, link.bandwidth * self.rows.ordered[list(link.columns)])
        residuals, curvatures = down @ sums.reshape(-1, size)[:, :-1].reshape(2, -1, self.fits, *shape) @ across
        tables = np.zeros((classes, self.fits, size))
        tables[-len(residuals) :, :, :-1] = (residuals / (curvatures + _RIDGE)).reshape(-1, self.fits, size - 1)
        tables = tables.clip(-_LONGEST_STEP, _LONGEST_STEP) * (1 if classes == 2 else 1 - 1 / classes)
        return _Step(tables - tables.mean(axis=0), cells, shape)

    def take(self, step: _Step) -> None:
        self.scores += _looked_up(step, self.fit, self.row)
        self._differentiate()


def _looked_up(step: _Step, fits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return step.tables.reshape(len(step.tables), -1).take(fits * step.tables.shape[2] + step.cells.take(rows), axis=1)


def _chi_squares(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of independence inside every class, and their degrees, for tables of shape (pairs, classes, down, across)."""
    down, across = np.einsum("pkij->pki", tables), np.einsum("pkij->pkj", tables)
    ratios = (1 / down.clip(min=1))[:, :, None] @ np.square(tables) @ (1 / across.clip(min=1))[..., None]
    statistics = ((down.sum(axis=2) - 1).clip(min=0) * (ratios[..., 0, 0] - 1)).sum(axis=1)
    rows, columns = (np.count_nonzero(margin, axis=2).clip(min=1) - 1 for margin in (down, across))
    return statistics.clip(min=0), (rows * columns).sum(axis=1).clip(min=1)


def dependent_pairs(rows: BinnedRows, columns: np.ndarray) -> list[Link]:
    """Those that depend on each other inside the classes, in a coarse table or a fine one, by Bonferroni's bound."""
    classes, tests = int(rows.truth.max()) + 1, len(columns) * (len(columns) - 1)
    found, weights = dict[Link, float](), effective_weights(rows.data)
    for cells in (4, 32) if tests else ():
        spans, widths, codes = rows.spans(cells)[columns, None], rows.widths[columns, None], rows.codes[columns]
        side = int((-(-widths // spans)).max()) + 1
        codes = np.where(codes < widths, codes // spans, side - 1)
        earlier = codes + np.arange(len(codes))[:, None] * (size := classes * side**2)
        for first in range(1, len(columns)):
            checkpoint()
            places = earlier[:first] + (rows.truth * side + codes[first]) * side
            counts = np.bincount(places.ravel(), weights if weights is None else np.tile(weights, first), first * size)
            tables = counts.reshape(-1, classes, side, side)
            statistics, degrees = _chi_squares(tables[..., :-1, :-1].astype(float))
            for second in np.flatnonzero(chdtrc(degrees, statistics) < FALSE_DISCOVERY / tests):
                link = Link((int(columns[first]), int(columns[second])), cells)
                found[link] = (statistics[second] - degrees[second]) / np.sqrt(degrees[second])
    pairs = list(dict.fromkeys(link.columns for link in sorted(found, key=found.__getitem__, reverse=True)))
    return [
        link
        for pair in pairs[:_MOST_PAIRS]
        for link in (Link(pair, 8, 0.6), Link(pair, 32))
        if link.cells == 8 or link in found
    ]


class _Trial(NamedTuple):
    gain: float
    link: Link
    step: _Step
    scores: np.ndarray


class Forest:
    """The search for links. `scores`, of shape (classes, folds, rows), are each inner fold's without any."""

    def __init__(self, rows: BinnedRows, scores: np.ndarray, folds: InnerFolds) -> None:
        self.folds, self.fits, self.tested = folds, _Fits(rows, scores, folds.trains, None), np.nonzero(folds.tests)
        self.tested_scores = np.ascontiguousarray(scores[:, folds.tests])
        self.loss = self._loss(self.tested_scores)
        self.steps: list[Link] = []  # as they were taken, so that the fit to all rows can repeat them
        self.gains: dict[Link, float] = {}  # how far each link lowered the inner loss

    def _loss(self, scores: np.ndarray) -> float:
        truth = self.folds.tested_truth
        chosen = log_softmax(scores).take(truth * len(truth) + np.arange(len(truth)))
        return -float(np.average(chosen, weights=self.folds.tested_weights))

    def _tried(self, link: Link) -> _Trial:
        checkpoint()
        scores = self.tested_scores + _looked_up(step := self.fits.step(link), *self.tested)
        return _Trial(self.loss - self._loss(scores), link, step, scores)

    def _take(self, trial: _Trial) -> None:
        self.fits.take(trial.step)
        self.loss, self.tested_scores = self.loss - trial.gain, trial.scores
        self.steps.append(trial.link)
        self.gains[trial.link] = self.gains.get(trial.link, 0) + trial.gain

    def promise(self, candidates: Sequence[Link]) -> dict[Link, float]:
        """How far each alone would lower the loss."""
        return {link: self._tried(link).gain for link in candidates}

    def grow(self, promise: dict[Link, float]) -> None:
        """As in Kruskal's algorithm, the most promising pair that closes no cycle is linked next."""
        trees, misses, numbers = np.arange(len(self.fits.rows.codes)), 0, 0
        least_gain = _LEAST_GAIN * self.folds.repeats / len(self.folds.tested_truth)
        while promise and misses < _PATIENCE and numbers < _MOST_NUMBERS:
            rivals = sorted(promise, key=promise.__getitem__)[-_RIVALS:]
            promise |= self.promise([] if misses else rivals)
            pair = max(rivals, key=promise.__getitem__).columns
            best = max((self._tried(Link(pair, *it)) for it in _SMOOTHINGS), key=lambda trial: trial.gain)
            misses = 0 if best.gain > max(_LEAST_SHARE * self.loss, least_gain) else misses + 1
            if not misses:
                self._take(best)
                trees[trees == trees[pair[0]]] = trees[pair[1]]
                numbers += best.step.tables[:, 0].size
            for link in [*promise]:
                if link.columns == pair or trees[link.columns[0]] == trees[link.columns[1]]:
                    del promise[link]
        for link in [*self.gains] * _SWEEPS:
            if (trial := self._tried(link)).gain > _LEAST_SHARE / 5 * self.loss:
                self._take(trial)

    def on_all_rows(self, rows: BinnedRows, scores: np.ndarray) -> list[tuple[Dependency, float]]:
        """Each link with its gain, the greatest first. `scores`, of shape (classes, rows), are those without any."""
        fits, tables = _Fits(rows, scores, np.ones((1, len(rows.truth)), bool), rows.data.groups), dict[Link, Any]()
        for link in self.steps:
            checkpoint()
            fits.take(step := fits.step(link))
            tables[link] = tables.get(link, 0) + step.tables[:, 0, :-1].reshape(-1, *step.shape)
        links = sorted(self.gains, key=self.gains.__getitem__, reverse=True)
        made = []
        for link in links:
            (column, parent), spans = link.columns, rows.spans(link.cells).tolist()
            made.append(Dependency(column, parent, spans[column], spans[parent], tables[link]))
        return list(zip(_rooted(made), (self.gains[link] for link in links), strict=True))


def _rooted(links: list[Dependency]) -> list[Dependency]:
    """The same links, turned so that no column has two parents. A tree's root is its column with the most links."""
    ends = [column for link in links for column in (link.parent, link.column)]
    turned: dict[int, Dependency] = {}
    for root in sorted(dict.fromkeys(ends), key=ends.count, reverse=True):
        reached = [root]
        for parent in reached:
            for place, link in enumerate(links):
                if place not in turned and parent in (link.parent, link.column):
                    turned[place] = link if link.parent == parent else link.reversed()
                    reached.append(turned[place].column)
    return [turned[place] for place in range(len(links))]
