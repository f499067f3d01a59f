"""A points scorecard: logistic regression on each column's weight of evidence, scaled and rounded to whole points."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from engine.analysis.bins import bin_codes
from engine.analysis.compare import Progress, model_options, no_progress
from engine.analysis.credit.binning import Binning, bin_levels, bin_numbers, candidate_edges, given_edges
from engine.analysis.decisions import goal_of
from engine.analysis.result import Result
from engine.errors import FourfoldError, Note, setting
from engine.evaluation.confusion import ratio
from engine.evaluation.scored import HeldOutScores
from engine.features.design import Selection
from engine.features.encoding import Feature
from engine.features.matrix import Column, DesignMatrix, LabelledRows, Layout
from engine.limits import check_memory
from engine.models.classifier import LinearClassifier, log_softmax
from engine.models.logistic import LOGISTIC
from engine.models.options import MAX_FEATURES, Options
from engine.models.training import Training
from engine.settings import Settings
from engine.tables.lookup import column_named, numbers
from engine.threads import in_parallel, one_blas_thread

MOST_FEATURES = 200
MOST_ON_CARD = 20
LEAST_INFORMATION = 0.02
FITTED_ROWS = 10_000  # of each class, which is ample for the weights. The bins and the starting score use every row.
STAND_IN_FOLDS = 10  # for leave-one-out, which would bin every column again for each row


@dataclass(frozen=True)
class Scaling:
    """score = offset + factor x ln(good : bad odds)"""

    offset: float
    factor: float

    @classmethod
    def of(cls, settings: Settings) -> "Scaling":
        factor = settings.points_to_double / np.log(2)
        return cls(settings.base_score - factor * np.log(settings.base_odds), factor)

    def score(self, log_odds_of_good: float) -> float:
        return float(self.offset + self.factor * log_odds_of_good)

    def risk(self, score: np.ndarray) -> np.ndarray:
        """The log-odds of the positive class."""
        return (self.offset - score) / self.factor


@dataclass(frozen=True, eq=False)
class Scorecard:
    """A row's score is `start` plus the points of its bin in each column. A higher score is safer."""

    bins: dict[str, Binning]  # of every feature, the most informative first
    exact_start: float
    exact_points: dict[str, np.ndarray]  # of the features on the card
    scaling: Scaling
    left_out: dict[str, str]  # why: "weak", "reversed", or "full" if the card had no room
    notes: tuple[Note, ...]

    @property
    def start(self) -> int:
        return round(self.exact_start)

    @property
    def points(self) -> dict[str, np.ndarray]:
        return {name: np.rint(points).astype(int) for name, points in self.exact_points.items()}


@dataclass(frozen=True, eq=False)
class MeasuredScorecard:
    card: Scorecard  # from every row of the training table
    scores: np.ndarray  # each evaluated row's points, from a card that was built without it
    rounded: HeldOutScores
    unrounded: HeldOutScores


@dataclass(frozen=True, eq=False)
class _CodedColumn:
    """A column as numbered cells, fine enough that every training part's bins are runs or sets of them."""

    feature: Feature
    codes: np.ndarray
    edges: np.ndarray  # of the cells
    bins: list[Binning]  # one for each training part

    def bin_of_cell(self, binning: Binning) -> np.ndarray:
        if self.feature.column.levels:
            return np.append(binning.of_level, len(binning.counts) - 1)
        return np.append(np.searchsorted(binning.edges, [*self.edges, np.inf]), len(binning.counts) - 1)


def measure_scorecard(result: Result, progress: Progress = no_progress) -> MeasuredScorecard:
    """The bins, the choice of columns and the points are all learned inside each training part."""
    design, evaluated, settings = result.prepared.design, result.evaluated, result.settings
    if not result.binary:
        raise FourfoldError(
            f"A scorecard needs two classes, and '{result.target}' has {len(result.classes)}. To build one, predict a "
            "column that says only yes or no."
        )
    if len(design.features) > MOST_FEATURES:
        raise FourfoldError(
            f"A scorecard starts from at most {MOST_FEATURES} columns. Choose fewer {setting('features')}."
        )
    given = {column_named(design.train.table, name): text for name, text in settings.cut_points}
    sources, fold, parts = _rows(result)
    check_memory(
        len(fold) * (len(design.features) + 200) + 2**24,
        "The scorecard",
        f"Use fewer rows {setting('sample')}.",
    )
    bad = np.concatenate([source.truth for source in sources]) == result.focus
    if not (parts @ np.bincount(2 * fold + bad, minlength=2 * parts.shape[1]).reshape(-1, 2)).all():
        raise FourfoldError("A scorecard needs both classes in every training part. Add rows of the rarer class.")
    progress(0, "Binning the columns")
    code = partial(_coded, sources, fold, parts, bad, given, settings.monotone)
    options, work = model_options(design, settings, LOGISTIC.key), len(fold) * len(design.features)
    with one_blas_thread():
        columns = {column.feature.name: column for column in in_parallel(code, design.features, work)}
        progress(0.4, "Fitting the scorecard")
        cards = in_parallel(lambda f: _fit(result, options, columns, f, parts[f][fold], bad), range(len(parts)), work)
    rounded, exact, first = np.zeros(len(evaluated)), np.zeros(len(evaluated)), len(fold) - len(evaluated)
    for place, card in enumerate(cards):
        held = np.flatnonzero(fold[first:] == place)
        rounded[held], exact[held] = card.start, card.exact_start
        for name, points in card.exact_points.items():
            earned = points[columns[name].bin_of_cell(card.bins[name])][columns[name].codes[first + held]]
            rounded[held] += np.rint(earned)
            exact[held] += earned

    def measured(scores: np.ndarray) -> HeldOutScores:
        return HeldOutScores(log_softmax(np.outer(np.arange(2) == result.focus, card.scaling.risk(scores))), evaluated)

    return MeasuredScorecard(card, rounded.astype(int), measured(rounded), measured(exact))


def _rows(result: Result) -> tuple[list[Selection], np.ndarray, np.ndarray]:
    """The rows that are only trained on and then the evaluated ones, each one's fold, and which folds each part has.

    Part f scores fold f. The last part is every row of the training table.
    """
    design, evaluated = result.prepared.design, result.evaluated
    train, tested = (
        design.train,
        Selection(evaluated.table, evaluated.positions, evaluated.truth, design.selections[-1].names),
    )
    rest = slice(None) if design.test else ~np.isin(train.positions, evaluated.positions)
    others = Selection(train.table, train.positions[rest], train.truth[rest], train.names)
    fold = np.repeat(np.arange(len(evaluated.folds)), np.diff(evaluated.bounds))
    if evaluated.scheme == "loo":
        fold = np.arange(len(evaluated)) % STAND_IN_FOLDS
    count = int(fold.max()) + 1
    parts = np.vstack([~np.eye(count, count + 1, dtype=bool), np.ones(count + 1, bool)])
    parts = {"train": parts[-1:], "test": parts[:1]}.get(evaluated.scheme, parts)
    return [others, tested], np.append(np.full(len(others.truth), count), fold), parts


def _coded(
    sources: list[Selection],
    fold: np.ndarray,
    parts: np.ndarray,
    bad: np.ndarray,
    given: dict[str, str],
    monotone: bool,
    feature: Feature,
) -> _CodedColumn:
    name, levels = feature.name, len(feature.column.levels)
    fixed = given_edges(feature, given[name]) if given.get(name, "").strip() else None
    if levels:
        codes = np.concatenate([feature.transform(rows.table, rows.names[name], rows.positions)[0] for rows in sources])
        codes, edges, cells = np.where(codes < 0, levels, codes), np.empty(0), levels + 1
    else:
        values = np.concatenate([numbers(rows.table, rows.names[name])[rows.positions] for rows in sources])
        few = slice(None, None, len(values) // 4000 + 1)
        candidates = [
            candidate_edges(values[few][part[fold[few]]], feature.source == "date") if fixed is None else fixed
            for part in parts
        ]
        edges = np.unique(np.concatenate(candidates))
        codes, cells = bin_codes(values, edges), len(edges) + 2
    by_fold = np.bincount((fold * cells + codes) * 2 + bad, minlength=parts.shape[1] * cells * 2).reshape(-1, cells, 2)
    bins = []
    for place, part in enumerate(parts):
        counts = by_fold[part].sum(axis=0)
        if levels:
            bins.append(bin_levels(feature, counts, _level_numbers(sources, feature)))
            continue
        cuts = candidates[place]
        counts = np.vstack([np.add.reduceat(counts[:-1], np.append(0, np.searchsorted(edges, cuts) + 1)), counts[-1]])
        bins.append(
            bin_numbers(feature, cuts, counts, monotone)
            if fixed is None
            else Binning(feature, cuts, np.empty(0, int), counts)
        )
    return _CodedColumn(feature, codes.astype(np.min_scalar_type(cells)), edges, bins)


def _level_numbers(sources: list[Selection], feature: Feature) -> dict[str, float]:
    if feature.source != "numeric":
        return {}
    written = {label: value for value, label in sources[0].table.spellings.get(feature.name, {}).items()}
    return {label: written[label] if label in written else float(label) for label in feature.column.levels}


def _fit(
    result: Result, options: Options, columns: dict[str, _CodedColumn], part: int, kept: np.ndarray, bad: np.ndarray
) -> Scorecard:
    """A column whose points would run against its own weight of evidence leaves the card, as lenders require."""
    value = {name: column.bins[part].information.sum() for name, column in columns.items()}
    bins = {name: columns[name].bins[part] for name in sorted(value, key=lambda name: -value[name])}
    most = min(result.settings[MAX_FEATURES] or MOST_ON_CARD, MOST_ON_CARD)
    informative = [name for name in bins if value[name] >= LEAST_INFORMATION]
    left_out = dict.fromkeys(bins.keys() - set(informative), "weak") | dict.fromkeys(informative[most:], "full")
    scaling, safer = Scaling.of(result.settings), 1 - 2 * (np.arange(2) == result.focus)
    members = [np.flatnonzero(kept & (bad == (k == result.focus))) for k in range(2)]
    log_priors = options.log_priors(np.array([len(rows) for rows in members]))
    members = [rows[np.linspace(0, len(rows) - 1, min(len(rows), FITTED_ROWS)).astype(int)] for rows in members]
    order, truth = np.concatenate(members), np.repeat(np.arange(2, dtype=np.int16), [len(rows) for rows in members])
    lines = {
        name: bins[name].woe[columns[name].bin_of_cell(bins[name])][columns[name].codes[order]]
        for name in informative[:most]
    }
    while lines:
        rows = DesignMatrix(Layout(tuple(map(Column, lines))), np.array([*lines.values(), np.ones(len(order))]))
        fitted = LOGISTIC.fit(
            Training.of(LabelledRows(rows, truth, result.classes)), Options(options.settings, np.exp(log_priors))
        )
        assert isinstance(fitted, LinearClassifier)
        weights = dict(zip(lines, scaling.factor * safer @ fitted.weights, strict=True))
        if min(weights.values()) > 0:
            points = {name: weight * bins[name].woe for name, weight in weights.items()}
            return Scorecard(bins, scaling.score(safer @ fitted.intercept), points, scaling, left_out, fitted.notes)
        for name in _reversed(weights, rows.matrix[:-1]):
            left_out[name] = "reversed"
            del lines[name]
    return Scorecard(bins, scaling.score(safer @ log_priors), {}, scaling, left_out, ())


def _reversed(weights: dict[str, float], lines: np.ndarray) -> Iterator[str]:
    """The column with the lowest weight, again and again until all are positive.

    The others' weights follow as they would in least squares, which spares a refit each time (Lawless and Singhal).
    """
    names, left = list(weights), np.array([*weights.values()])
    inverse = np.linalg.inv(np.cov(lines) + 1e-9 * np.eye(len(lines)))
    while left[j := left.argmin()] <= 0:
        yield names[j]
        pull = inverse[j] / inverse[j, j]
        left, inverse = left - left[j] * pull, inverse - np.outer(inverse[j], pull)
        left[j] = np.inf


def cut_off_table(result: Result, scores: np.ndarray) -> pd.DataFrame:
    """What comes of approving the evaluated rows at or above each score, with the classes mixed as in real use."""
    goal, bad = goal_of(result), result.evaluated.truth == result.focus
    cut_offs, places = np.unique(scores, return_inverse=True)
    counts = np.bincount(2 * places + bad, minlength=2 * len(cut_offs)).reshape(-1, 2)
    shares = counts * goal.class_weights(counts.sum(axis=0)) / len(scores)
    approved = shares[::-1].cumsum(axis=0)[::-1]
    declined = approved[0] - approved
    columns = {
        "cut_off": cut_offs,
        "approval_rate": approved.sum(axis=1) / approved[0].sum(),
        "bad_rate": ratio(approved[:, 1], approved.sum(axis=1)),
        "bads_declined": ratio(declined[:, 1], approved[0, 1]),
        "cost": approved @ goal.costs[:, 0] + declined @ goal.costs[:, 1],
    }
    return pd.DataFrame(columns)
