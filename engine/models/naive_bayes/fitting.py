"""Fit naive Bayes: a density for each column and class."""

import numpy as np

from engine.errors import FourfoldError, Note
from engine.features.matrix import column_names
from engine.features.sampling import Sampling
from engine.models.covariance import FLAT_VARIANCE, LEAST_REMAINDER
from engine.models.naive_bayes.classifier import NaiveBayesClassifier
from engine.models.naive_bayes.densities import Density, Gaussian, Kernel, Levels, Poisson, Values, smoothed_log_shares
from engine.models.options import Options
from engine.models.training import Training
from engine.settings import Pairs, Stage

MOST_VALUES = 1000
DENSITIES = Pairs(
    (),
    "Naive Bayes distributions",
    "The shape that naive Bayes gives a number column inside each class.",
    Stage.MODEL,
    name="densities",
    flag="--density",
    columns=True,
    choices={
        "gaussian": "Gaussian (a bell curve)",
        "kernel": "Kernel (follows any shape)",
        "poisson": "Poisson (for counts)",
        "categorical": "Categorical (a share for each value)",
    },
)


def fit(training: Training, options: Options) -> NaiveBayesClassifier:
    layout, kinds = training.layout, dict(options[DENSITIES])
    variances, flat, amounts = _variances(training, options)
    densities: list[Density | None] = [None] * len(layout.columns)
    shrunk: list[int] = []
    notes: list[Note] = []
    varies, means = (training.variance > 0).tolist(), training.class_mean.T
    level_counts = training.tallied(training.sums[:, : layout.width]) * layout.categorical[layout.owner]
    log_shares = smoothed_log_shares(level_counts / training.one[:, None], layout.widths)
    for index, (column, span) in enumerate(zip(layout.columns, layout.spans, strict=True)):
        kind, position = kinds.get(column.name, "gaussian"), span.start
        if column.levels:
            densities[index] = Levels(log_shares[:, span])
        elif not varies[position]:
            continue
        elif kind == "categorical":
            densities[index] = _values(training, index)
        elif kind == "poisson":
            densities[index] = _poisson(training, index, notes)
        else:
            if flat[position]:
                shrunk.append(index)
            if kind == "kernel":
                densities[index] = _kernel(training, index, np.sqrt(variances[:, position]))
            else:
                densities[index] = Gaussian(means[position], variances[:, position])
    if shrunk:
        most = amounts[np.ix_(training.present, [layout.spans[index].start for index in shrunk])].max()
        message = (
            "The spread of {columns} cannot be estimated inside every class, because in some class it never varies. "
            "So each class's variance was blended with their average (up to {shrinkage:.1%})."
        )
        notes.append(Note.of("shrinkage", message, columns=column_names(layout, shrunk), shrinkage=most))
    return NaiveBayesClassifier(training.fill, options.log_priors(training.count), densities, notes=tuple(notes))


def _variances(training: Training, options: Options) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Class variances, the design columns where some class has none, and how far each was shrunk.

    There every class gains one imaginary row with the pooled variance, as add-one smoothing does for levels.
    """
    one = training.one[:, None]
    observed, squares = training.observed[:, training.layout.owner] / one, training.class_squares / one
    degrees = np.maximum(observed - options.ddof, 0)
    pooled = squares.sum(axis=0) / np.maximum(degrees.sum(axis=0), 1)
    pooled = np.where(pooled > 0, pooled, FLAT_VARIANCE * training.variance)
    flat = (squares[training.present] == 0).any(axis=0)
    amounts = flat / (degrees + 1)
    variances = (1 - amounts) * squares / np.maximum(degrees, 1) + amounts * pooled
    return np.where(observed > 0, variances, training.variance), flat, amounts


def _observed(training: Training, column: int) -> tuple[np.ndarray, np.ndarray, Sampling]:
    kept, blank = training.kept(), training.data.rows.blank(column)
    if blank is not None:
        kept &= ~blank
    return training.data.rows.values(column)[0, kept], training.data.truth[kept], training.data.sampling[kept]


def _kernel(training: Training, column: int, spreads: np.ndarray) -> Kernel:
    values, truth, sampling = _observed(training, column)
    members = [(truth == k) | (count == 0) for k, count in enumerate(training.observed[:, column])]
    return Kernel.estimate([values[rows] for rows in members], spreads, [sampling[rows] for rows in members])


def _values(training: Training, column: int) -> Values:
    values, truth, sampling = _observed(training, column)
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) > MOST_VALUES:
        raise FourfoldError(
            f"'{training.layout.columns[column].name}' has {len(distinct):,} different values, and a categorical "
            f"density takes at most {MOST_VALUES:,}. Choose the Gaussian or the kernel density for it."
        )
    counts = np.zeros((len(training.count), len(distinct)))
    np.add.at(counts, (truth, codes), sampling.weighted(1 / training.one[truth]))
    return Values(distinct, smoothed_log_shares(counts, np.array([len(distinct)])))


def _poisson(training: Training, index: int, notes: list[Note]) -> Poisson:
    column = training.layout.columns[index]
    values, truth, sampling = _observed(training, index)
    values = column.centre + column.scale * values
    counts = np.rint(values)
    wrong = (counts < 0) | (np.abs(values - counts) > 1e-9 * (1 + counts))
    if wrong.any():
        raise FourfoldError(
            f"A Poisson density needs counts (0, 1, 2 and so on), and '{column.name}' holds {values[wrong][0]:.6g}. "
            "Choose another density for it."
        )
    totals = np.bincount(truth, sampling.weighted(counts), len(training.count)) / training.one
    observed, mean = training.observed[:, index] / training.one, np.average(counts, weights=sampling.weights)
    if (totals[training.present] == 0).any():
        message = (
            "{columns} is never above 0 in some class. Every class's Poisson rate was shrunk toward the overall mean, "
            "by adding one imaginary row with that value."
        )
        notes.append(Note.of("shrinkage", message, columns=[column.name]))
        totals, observed = totals + mean, observed + 1
    return Poisson(np.where(observed > 0, totals / np.maximum(observed, 1e-300), mean), column.centre, column.scale)


def leave_one_out(training: Training, options: Options) -> tuple[np.ndarray, np.ndarray] | None:
    """As LDA's update. Each of the row's terms is replaced, in its own class, by one estimated without it."""
    fitted = fit(training, options)
    if fitted.notes or not all(isinstance(density, Gaussian | Levels) for density in fitted.used.values()):
        return None
    rows, truth = training.data.rows, training.data.truth
    scores, inexact, each = np.zeros((len(training.count), len(rows))), np.zeros(len(rows), bool), np.arange(len(rows))
    for index in fitted.used:
        values, others = rows.values(index), np.maximum(training.observed[truth, index] - 1, 1)
        if rows.layout.columns[index].levels:
            counts, level = training.level_counts(index), values.argmax(axis=0)
            left_out = np.log(np.maximum(counts[truth, level], 1) / (others + counts.any(axis=0).sum()))
            fragile = (counts.sum(axis=0)[level] <= 1) | (others < 2)
        else:
            position = rows.layout.spans[index].start
            gap, squares = values[0] - training.class_mean[truth, position], training.class_squares[truth, position]
            rest = squares - gap**2 * (others + 1) / others
            fragile = rest < LEAST_REMAINDER * squares
            variance = np.maximum(rest, LEAST_REMAINDER * squares) / np.maximum(others - options.ddof, 1)
            left_out = -0.5 * (np.log(2 * np.pi * variance) + (gap * (others + 1) / others) ** 2 / variance)
        term = fitted.term(rows, index)
        if (blank := rows.blank(index)) is not None:
            left_out[blank], fragile[blank] = 0, False
        term[truth, each] = left_out
        scores += term
        inexact |= fragile
    return scores, inexact


def seconds(training: Training, options: Options, rows: int, warm: bool) -> float:
    kernels = sum(kind == "kernel" for _, kind in options[DENSITIES])
    return kernels * (1.5e-5 * len(training.count) * min(rows, 2000) + 1e-7 * rows * warm)


def count_parameters(training: Training, fitted: NaiveBayesClassifier) -> int:
    """A kernel density counts for its bandwidth, though it also keeps a whole curve."""
    each = (
        density.log_share.shape[1] - 1 if isinstance(density, Levels | Values) else 1 + isinstance(density, Gaussian)
        for density in fitted.used.values()
    )
    return len(training.present) * (1 + sum(each)) - 1
