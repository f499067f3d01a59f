"""Fit a scorecard: bin each column, choose among them, and weigh their evidence by logistic regression."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from engine.errors import FourfoldError, Note, setting
from engine.features.columns import KeptColumns
from engine.features.encoding import Feature
from engine.features.matrix import Column, DesignMatrix, LabelledRows, Layout
from engine.models.logistic import fitting as logistic
from engine.models.options import MAX_FEATURES, RECALIBRATE, Options
from engine.models.pipeline import Pipeline
from engine.models.scorecard.binning import Binning
from engine.models.scorecard.card import Scaling, Scorecard
from engine.models.scorecard.evidence import BinnedColumn, bin_levels, bin_numbers, given_edges
from engine.models.training import Training
from engine.settings import CutPoints, Stage, Switch
from engine.threads import in_parallel

MONOTONE = Switch(
    True,
    "Monotone bins",
    "A number's bins are merged until risk only rises, or only falls.",
    Stage.MODEL,
    name="monotone",
)
CUT_POINTS = CutPoints(
    (),
    "Cut points",
    "Your own ends for a column's bins.",
    Stage.MODEL,
    name="cut_points",
    choices={},
    columns=True,
    metavar='"COL=25 40 60"',
)
MOST_FEATURES = 200
MOST_ON_CARD = 20
LEAST_INFORMATION = 0.02
FITTED_ROWS = 10_000  # of each class, which is ample for the weights. The bins and the starting score use every row.


def fit(training: Training, options: Options) -> Pipeline:
    _check(training)
    rows, order = training.data.rows, [1 - options.focus, options.focus]
    members = [np.flatnonzero(training.kept() & (training.data.truth == k)) for k in order]
    names, chosen = [column.name for column in rows.layout.columns], _chosen_by_user(rows.layout, options)
    binned = in_parallel(
        lambda j: _binned(training, j, members, options, names[j] in chosen), range(len(names)), rows.matrix.size
    )
    information = {column.feature.name: column.information.sum() for column in binned}
    ranked = sorted(binned, key=lambda column: (-information[column.feature.name], column.feature.name))
    evidence = {column.feature.name: column for column in ranked}
    left_out = {
        name: "weak" for name, value in information.items() if value < (1e-12 if name in chosen else LEAST_INFORMATION)
    }
    usable = sorted((name for name in evidence if name not in left_out), key=lambda name: name not in chosen)
    most = max(MOST_ON_CARD, len(chosen))
    left_out |= dict.fromkeys(usable[most:], "full")
    log_priors = options.log_priors(training.count)[order]
    intercept, weights, notes = _regress([evidence[name] for name in usable[:most]], rows, members, log_priors, options)
    left_out |= {name: "reversed" for name in usable[:most] if name not in weights}

    # A card on which nothing earns points still reads its strongest column, as every saved model reads one.
    on_card = [column for name, column in evidence.items() if name in weights] or ranked[:1]
    scaling = Scaling.of(options.settings)
    points = [np.rint(scaling.factor * weights.get(it.feature.name, 0) * it.woe).astype(int) for it in on_card]
    card = Scorecard(
        np.zeros(len(on_card)),
        np.zeros(2),
        1 if options.focus else 0,
        scaling,
        round(scaling.points(-intercept)),
        tuple(tuple(each.tolist()) for each in points),
        tuple(float(each @ it.counts.sum(axis=1) / training.size) for each, it in zip(points, on_card, strict=True)),
        evidence=evidence,
        left_out=left_out,
        notes=(*notes, *_notes([name for name in evidence if name in chosen], left_out, options)),
    )
    kept = KeptColumns(tuple(sorted((it.feature.name for it in on_card), key=rows.layout.places.__getitem__)))
    steps = kept, Binning(tuple(it.bins for it in on_card))
    return Pipeline(training.fill, card.intercept, steps, card, notes=card.notes)


def _check(training: Training) -> None:
    if len(training.count) != 2:
        raise FourfoldError(
            f"A scorecard needs two classes, and there are {len(training.count)}. To build one, predict a column that "
            "says only yes or no."
        )
    if len(training.present) < 2:
        raise FourfoldError("A scorecard needs both classes in every training part. Add rows of the rarer class.")
    if len(training.layout.columns) > MOST_FEATURES:
        raise FourfoldError(
            f"A scorecard starts from at most {MOST_FEATURES} columns. Choose fewer {setting('features')}, or let it "
            f"choose {setting('max_features')}."
        )


def _chosen_by_user(layout: Layout, options: Options) -> set[str]:
    """The columns that stay however weak they are: a short list, those that selection kept, and any cut by hand."""
    listed = options.settings.features is not None and len(layout.columns) <= MOST_ON_CARD
    if listed or options[MAX_FEATURES]:
        return set(layout.places)
    return {name for name, text in options[CUT_POINTS] if text.strip() and name in layout.places}


def _binned(training: Training, j: int, members: list[np.ndarray], options: Options, chosen: bool) -> BinnedColumn:
    rows, sizes = training.data.rows, np.array([len(each) for each in members])
    column, blank = rows.layout.columns[j], rows.blank(j)
    feature = options.features.get(column.name) or Feature(column, "categorical" if column.levels else "numeric")
    text = dict(options[CUT_POINTS]).get(column.name, "")
    given = given_edges(feature, text) if text.strip() else None
    if column.levels:
        counts = training.level_counts(j)[[1 - options.focus, options.focus]].T.astype(int)
        return bin_levels(feature, np.vstack([counts, sizes - counts.sum(axis=0)]), 1 + chosen)
    values = [rows.values(j)[0].take(each if blank is None else each[~blank[each]]) for each in members]
    return bin_numbers(feature, values, sizes, given, options[MONOTONE], 1 + chosen)


def _regress(
    columns: list[BinnedColumn], rows: DesignMatrix, members: list[np.ndarray], log_priors: np.ndarray, options: Options
) -> tuple[float, dict[str, float], tuple[Note, ...]]:
    """The intercept and the weights for the log-odds of the good class.

    A column whose points would run against its own weight of evidence is dropped, as lenders require.
    """
    if any(len(each) > FITTED_ROWS for each in members) and columns:
        summed = reduce(np.add, (column.woe.take(column.bins.codes(rows)) for column in columns))
        members = [_evenly_spaced(each, summed) for each in members]
    sample = rows[np.concatenate(members)]
    truth = np.repeat(np.arange(2, dtype=np.int16), [len(each) for each in members])
    woe = {column.feature.name: column.woe.take(column.bins.codes(sample)) for column in columns}
    while woe:
        design = DesignMatrix(Layout(tuple(map(Column, woe))), np.array([*woe.values(), np.ones(len(truth))]))
        training = Training.of(LabelledRows(design, truth, ("good", "bad")))
        fitted = logistic.fit(training, replace(options, priors=np.exp(log_priors)))
        weights = dict(zip(woe, (fitted.weights[0] - fitted.weights[1]).tolist(), strict=True))
        if min(weights.values()) > 0:
            return float(fitted.intercept[0] - fitted.intercept[1]), weights, fitted.notes
        for name in _reversed(weights, design.matrix[:-1]):
            del woe[name]
    return float(log_priors[0] - log_priors[1]), {}, ()


def _evenly_spaced(rows: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """A sample at even steps of risk, which the order of the rows does not change."""
    if len(rows) <= FITTED_ROWS:
        return rows
    return np.sort(rows[np.argsort(risk[rows])[((np.arange(FITTED_ROWS) + 0.5) * len(rows) / FITTED_ROWS).astype(int)]])


def _reversed(weights: dict[str, float], design_columns: np.ndarray) -> Iterator[str]:
    """The column with the lowest weight, again and again until all are positive.

    The others' weights follow as they would in least squares, which spares a refit each time (Lawless and Singhal).
    """
    names, left = list(weights), np.array([*weights.values()])
    inverse = np.linalg.inv(np.cov(design_columns) + 1e-9 * np.eye(len(design_columns)))
    while left[j := left.argmin()] <= 0:
        yield names[j]
        slopes = inverse[j] / inverse[j, j]
        left, inverse = left - left[j] * slopes, inverse - np.outer(inverse[j], slopes)
        left[j] = np.inf


def _notes(chosen: list[str], left_out: dict[str, str], options: Options) -> Iterator[Note]:
    if columns := [name for name in chosen if left_out.get(name) == "reversed"]:
        message = (
            "The scorecard leaves out {columns}: beside the other columns, {columns:its|their} points would run "
            "against the risk in {columns:its|their} own bins."
        )
        yield Note.of("reversed_points", message, columns=columns)
    if columns := [name for name in chosen if left_out.get(name) == "weak"]:
        message = (
            "The scorecard leaves out {columns}: no cut into large enough bins separates the risks. You can give "
            "cut points of your own {setting:cut_points}."
        )
        yield Note.of("no_bins", message, columns=columns)
    if options[RECALIBRATE]:
        yield Note.of("setting_unused", "The scorecard is not recalibrated, since its scale fixes each score's odds.")


def seconds(training: Training, options: Options, rows: int, warm: bool) -> float:
    columns = len(training.layout.columns)
    return 2e-3 + columns * (1e-3 + 4e-8 * rows) + 1e-7 * min(columns, MOST_ON_CARD) * min(rows, 2 * FITTED_ROWS)


def count_parameters(training: Training, fitted: Pipeline) -> int:
    """The start, and a number for each bin with training rows but one in each column."""
    card = fitted.final
    assert isinstance(card, Scorecard)
    on_card = (column for name, column in card.evidence.items() if name not in card.left_out)
    return 1 + sum(int(column.counts.any(axis=1).sum()) - 1 for column in on_card)
