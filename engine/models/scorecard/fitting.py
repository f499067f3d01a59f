"""Fit a scorecard: bin each column, choose among them, and weigh their evidence by logistic regression."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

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
from engine.models.scorecard.evidence import (
    BinnedColumn,
    SortedValues,
    WeightedValues,
    bin_levels,
    bin_numbers,
    given_edges,
)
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
    "Your own boundaries for a column's bins.",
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
_PARTS_AT_ONCE = 16


def fit(training: Training, options: Options) -> Pipeline:
    return next(fit_parts(training, [training], options))


def fit_parts(whole: Training, parts: Iterable[Training], options: Options) -> Iterator[Pipeline]:
    """Several parts of the same rows share the sorting of each column."""
    remaining, chosen, rows = iter(parts), _chosen_by_user(whole.layout, options), whole.data.rows
    while batch := list(islice(remaining, _PARTS_AT_ONCE)):
        for part in batch:
            _check(part)
        bin_column = partial(_binned, batch, options, chosen)
        by_column = in_parallel(bin_column, range(len(rows.layout.columns)), rows.matrix.size)
        for part, binned in zip(batch, zip(*by_column, strict=True), strict=True):
            yield _card(part, binned, chosen, options)


def _card(training: Training, binned: Sequence[BinnedColumn], chosen: set[str], options: Options) -> Pipeline:
    rows, order = training.data.rows, [1 - options.focus, options.focus]
    members = [np.flatnonzero(training.kept() & (training.data.truth == k)) for k in order]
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
    columns = [evidence[name] for name in usable[:most]]
    intercept, weights, notes = _regress(columns, training.data, members, log_priors, options)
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
        tuple(float(each @ it.counts.sum(axis=1) / training.total) for each, it in zip(points, on_card, strict=True)),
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
        raise FourfoldError(
            "A scorecard needs both classes in the training rows of every fit. Add rows of the rarer class."
        )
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


def _binned(parts: list[Training], options: Options, chosen: set[str], j: int) -> list[BinnedColumn]:
    """Column j in each part."""
    data, order = parts[0].data, [1 - options.focus, options.focus]
    column, blank = data.rows.layout.columns[j], data.rows.blank(j)
    feature = options.features.get(column.name) or Feature(column, "categorical" if column.levels else "numeric")
    text, least_bins = dict(options[CUT_POINTS]).get(column.name, ""), 1 + (column.name in chosen)
    given = given_edges(feature, text) if text.strip() else None
    counted = int if data.sampling.is_frequency else float
    if column.levels:
        tables = (np.column_stack([part.level_counts(j), part.count - part.observed[:, j]]) for part in parts)
        return [bin_levels(feature, table[order].T.astype(counted), least_bins) for table in tables]
    values, found = data.rows.values(j)[0], []
    known = np.ones(len(values), bool) if blank is None else ~blank
    among = known, known & (data.truth == options.focus)
    ordered = [np.sort(values[rows]) for rows in among]
    for part in parts:
        if data.weights is None:
            held_out = (np.sort(values[part.held_out][rows[part.held_out]]) for rows in among)
            of_all, of_bad = map(SortedValues, ordered, held_out)
        else:
            of_all, of_bad = (WeightedValues.of(values[rows], data.weights[rows]) for rows in among & part.kept())
        sizes: np.ndarray = part.count[order].astype(counted)
        found.append(bin_numbers(feature, of_all, of_bad, sizes, given, options[MONOTONE], least_bins))
    return found


def _regress(
    columns: list[BinnedColumn], data: LabelledRows, members: list[np.ndarray], log_priors: np.ndarray, options: Options
) -> tuple[float, dict[str, float], tuple[Note, ...]]:
    """The intercept and the weights for the log-odds of the good class.

    A column whose points would run against its own weight of evidence is dropped, as lenders require.
    """
    codes = [(column, column.bins.codes(data.rows)) for column in columns]
    if columns and data.weights is None and any(len(each) > FITTED_ROWS for each in members):
        summed = np.zeros(len(data.truth))
        for column, bins in codes:
            summed += column.woe.take(bins, mode="clip")
        members = [_evenly_spaced(each, summed) for each in members]
    truth, sample = np.repeat(np.arange(2, dtype=np.int16), [len(each) for each in members]), np.concatenate(members)
    woe = {column.feature.name: column.woe.take(bins.take(sample)) for column, bins in codes}
    while woe:
        design = DesignMatrix(Layout(tuple(map(Column, woe))), np.array([*woe.values(), np.ones(len(truth))]))
        training = Training.of(LabelledRows(design, truth, ("good", "bad"), sampling=data.sampling[sample]))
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
