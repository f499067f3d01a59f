"""Naive Bayes: inside a class the columns are independent, each with a density of its own."""

from dataclasses import dataclass

import numpy as np

from engine.errors import FourfoldError, Note, quoted
from engine.models.densities import Density, Gaussian, Kernel, Levels, Poisson, Values
from engine.models.lda import FLAT_VARIANCE, LEAST_REMAINDER
from engine.models.rows import Rows, blocks, names
from engine.models.rule import Rule
from engine.models.training import Options, Training

MOST_VALUES = 1000


@dataclass(frozen=True, eq=False)
class NaiveRule(Rule):
    """score_k = intercept_k + the sum of the log densities of the columns that are not blank"""

    densities: dict[int, Density]  # by column number; a column that is constant in training has none

    def term(self, rows: Rows, column: int) -> np.ndarray:
        """One column's part of the scores, shape (K, rows)."""
        term = self.densities[column].log_density(rows.values(column))
        if (blank := rows.blank(column)) is not None:
            term[:, blank] = 0
        return term

    def scores(self, rows: Rows) -> np.ndarray:
        """Most terms are polynomials of the matrix's lines, which two matrix products add up far faster than `term`."""
        layout, classes = rows.layout, len(self.intercept)
        squared, linear = np.zeros((2, classes, layout.height))
        others = dict(self.densities)
        for column, density in self.densities.items():
            span = layout.spans[column]
            if isinstance(density, Levels):
                linear[:, span] = density.log_share
                del others[column]
            elif isinstance(density, Gaussian) and density.expands_safely:
                squared[:, span.start], linear[:, span.start], constant = density.coefficients()
                linear[:, -1] += constant
                if column in layout.flags:
                    linear[:, layout.flags[column]] = -constant
                del others[column]
        scores = np.empty((classes, len(rows)))
        for block in blocks(len(rows), layout.height):
            lines = rows.matrix[:, block]
            scores[:, block] = squared @ np.square(lines) + linear @ lines
        for column in others:
            scores += self.term(rows, column)
        return scores + self.intercept[:, None]


def fit(training: Training, options: Options) -> NaiveRule:
    layout = training.layout
    variances, flat, amounts = _variances(training, options)
    densities: dict[int, Density] = {}
    shrunk: list[int] = []
    notes: list[Note] = []
    for index, (column, span) in enumerate(zip(layout.columns, layout.spans, strict=True)):
        kind, line = options.densities.get(column.name, "gaussian"), span.start
        if column.levels:
            densities[index] = Levels.smoothed(training.level_counts(index))
        elif training.variance[line] == 0:
            continue
        elif kind == "categorical":
            densities[index] = _values(training, index)
        elif kind == "poisson":
            densities[index] = _poisson(training, index, notes)
        else:
            if flat[line]:
                shrunk.append(index)
            if kind == "kernel":
                densities[index] = Kernel.estimate(_by_class(training, index), np.sqrt(variances[:, line]))
            else:
                densities[index] = Gaussian(training.class_mean[:, line], variances[:, line])
    if shrunk:
        most = amounts[np.ix_(training.present, [layout.spans[index].start for index in shrunk])].max()
        message = (
            f"The spread of {quoted(names(layout, shrunk))} cannot be estimated inside every class, because in some "
            f"class it never varies. Its class variances were shrunk up to {most:.1%} of the way toward their average."
        )
        notes.append(Note("shrinkage", message))
    return NaiveRule(training.fill, options.log_priors(training.count), densities, notes=tuple(notes))


def _variances(training: Training, options: Options) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Class variances, the lines where some class has none, and how far each was shrunk.

    On those lines every class gains one imaginary row with the pooled variance, as add-one smoothing does for levels.
    """
    observed, squares = training.observed[:, training.layout.owner], training.class_squares
    degrees = np.maximum(observed - options.lost, 0)
    pooled = squares.sum(axis=0) / np.maximum(degrees.sum(axis=0), 1)
    pooled = np.where(pooled > 0, pooled, FLAT_VARIANCE * training.variance)
    flat = (squares[training.present] == 0).any(axis=0)
    amounts = flat / (degrees + 1)
    variances = (1 - amounts) * squares / np.maximum(degrees, 1) + amounts * pooled
    return np.where(observed > 0, variances, training.variance), flat, amounts


def _observed(training: Training, column: int) -> tuple[np.ndarray, np.ndarray]:
    kept, blank = training.kept(), training.data.rows.blank(column)
    if blank is not None:
        kept &= ~blank
    return training.data.rows.values(column)[0, kept], training.data.truth[kept]


def _by_class(training: Training, column: int) -> list[np.ndarray]:
    values, truth = _observed(training, column)
    return [values[truth == k] if count else values for k, count in enumerate(training.observed[:, column])]


def _values(training: Training, column: int) -> Values:
    values, truth = _observed(training, column)
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) > MOST_VALUES:
        raise FourfoldError(
            f"'{training.layout.columns[column].name}' has {len(distinct):,} different values, and a categorical "
            f"density takes at most {MOST_VALUES:,}. Choose the Gaussian or the kernel density for it."
        )
    counts = np.zeros((len(training.count), len(distinct)))
    np.add.at(counts, (truth, codes), 1)
    return Values(distinct, Levels.smoothed(counts).log_share)


def _poisson(training: Training, index: int, notes: list[Note]) -> Poisson:
    column = training.layout.columns[index]
    values, truth = _observed(training, index)
    values = column.centre + column.scale * values
    counts = np.rint(values)
    wrong = (counts < 0) | (np.abs(values - counts) > 1e-9 * (1 + counts))
    if wrong.any():
        raise FourfoldError(
            f"A Poisson density needs counts (0, 1, 2 and so on), and '{column.name}' holds {values[wrong][0]:.6g}. "
            "Choose another density for it."
        )
    totals, observed = np.bincount(truth, counts, len(training.count)), training.observed[:, index]
    if (totals[training.present] == 0).any():
        message = f"'{column.name}' is never above 0 in some class. Every class's Poisson rate was shrunk toward the "
        notes.append(Note("shrinkage", message + "overall mean, by adding one imaginary row with that value."))
        totals, observed = totals + counts.mean(), observed + 1
    return Poisson(np.where(observed > 0, totals / np.maximum(observed, 1), counts.mean()), column.centre, column.scale)


def leave_one_out(training: Training, options: Options) -> tuple[np.ndarray, np.ndarray] | None:
    """As lda.leave_one_out. Each of the row's terms is replaced, in its own class, by one estimated without it."""
    rule = fit(training, options)
    if rule.notes or not all(isinstance(density, Gaussian | Levels) for density in rule.densities.values()):
        return None
    rows, truth = training.data.rows, training.data.truth
    scores, inexact, each = np.zeros((len(training.count), len(rows))), np.zeros(len(rows), bool), np.arange(len(rows))
    for index in rule.densities:
        values, others = rows.values(index), np.maximum(training.observed[truth, index] - 1, 1)
        if rows.layout.columns[index].levels:
            counts, level = training.level_counts(index), values.argmax(axis=0)
            own = np.log(np.maximum(counts[truth, level], 1) / (others + counts.any(axis=0).sum()))
            fragile = (counts.sum(axis=0)[level] <= 1) | (others < 2)
        else:
            line = rows.layout.spans[index].start
            gap, squares = values[0] - training.class_mean[truth, line], training.class_squares[truth, line]
            rest = squares - gap**2 * (others + 1) / others
            fragile = rest < LEAST_REMAINDER * squares
            variance = np.maximum(rest, LEAST_REMAINDER * squares) / np.maximum(others - options.lost, 1)
            own = -0.5 * (np.log(2 * np.pi * variance) + (gap * (others + 1) / others) ** 2 / variance)
        term = rule.term(rows, index)
        if (blank := rows.blank(index)) is not None:
            own[blank], fragile[blank] = 0, False
        term[truth, each] = own
        scores += term
        inexact |= fragile
    return scores, inexact
