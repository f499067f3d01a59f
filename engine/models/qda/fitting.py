"""Fit QDA from the class moments."""

from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from engine.errors import Note, phrase
from engine.features.matrix import block_pairs, column_names
from engine.models.algebra import Whitening, product
from engine.models.classifier import LowRankQuadraticClassifier, QuadraticClassifier
from engine.models.covariance import (
    LEAST_REMAINDER,
    Covariance,
    PooledCovariance,
    blend,
    covariances_of,
    flat_columns,
    pooled_covariance,
    regularised_covariance,
    shrinkage_note,
)
from engine.models.options import Options
from engine.models.span import LowRankCovariance, LowRankWhitening
from engine.models.training import Training
from engine.settings import Number, Stage

QDA_SHRINKAGE = Number(
    0.0,
    "QDA shrinkage",
    "Makes the classes' spreads more alike, which helps with few rows. At 1, QDA is LDA.",
    Stage.MODEL,
    name="qda_shrinkage",
    low=0.0,
    high=1.0,
    step=0.05,
)
# With fewer rows than this for each dimension, the pooled covariance is too noisy to be a target as it stands.
_AMPLE_ROWS = 10


class ClassCovariances(NamedTuple):
    """By class number, for the classes that have training rows."""

    covariances: dict[int, Covariance]
    whitenings: dict[int, Whitening]
    notes: tuple[Note, ...] = ()


def class_covariances(training: Training, options: Options) -> ClassCovariances:
    """Each class's covariance, shrunk toward the pooled one by the amount asked, or as far as the classes need."""
    of_class, lacking = covariances_of(training, options).of_class, _lacking_levels(training)
    unshrunk = {k: of_class(k) for k in training.present.tolist()}
    pooled = pooled_covariance(training, options) if options[QDA_SHRINKAGE] else None
    asked = {k: blend(c, pooled.covariance, options[QDA_SHRINKAGE]) if pooled else c for k, c in unshrunk.items()}
    sizes = training.count / training.one
    possible = [k for k in asked if pooled or sizes[k] > training.dimensions]
    whitenings = {k: whitening for k in possible if (whitening := training.whitening(asked[k]))}
    singular = [k for k in asked if k not in whitenings or (k in lacking and pooled is None)]
    notes = (shrinkage_note(training, pooled),) if pooled and pooled.singular else ()
    if not singular:
        return ClassCovariances(asked, whitenings, notes)

    noisy = training.observations < _AMPLE_ROWS * training.dimensions
    pooled = regularised_covariance(training, options) if noisy else pooled or pooled_covariance(training, options)
    # As if every class had p + 1 more rows with the pooled covariance, so small classes move far and large ones little.
    borrowed = len(pooled.covariance) + 1
    amounts = {k: max(options[QDA_SHRINKAGE], borrowed / (borrowed + sizes[k] - 1)) for k in asked}
    shrunk = {}
    for k, covariance in unshrunk.items():
        if k in lacking:
            covariance = covariance + _variance_of_lacking(training, k, lacking[k], pooled.covariance)
        shrunk[k] = blend(covariance, pooled.covariance, amounts[k])
        whitenings[k] = training.whitening(shrunk[k]) or pooled.whitening
    note = _shrinkage_note(training, min(singular, key=lambda k: sizes[k]), lacking, amounts, pooled)
    return ClassCovariances(shrunk, whitenings, (note,))


def _lacking_levels(training: Training) -> dict[int, np.ndarray]:
    """For each class that has any, the indicators of the levels that other classes have in training and it lacks."""
    layout = training.layout
    occurs = training.tallied(training.sums[:, : layout.width]) > 0
    absent = ~occurs & occurs.any(axis=0) & (layout.categorical & (training.widths > 0))[layout.owner]
    return {k: np.flatnonzero(absent[k]) for k in training.present.tolist() if absent[k].any()}


def _variance_of_lacking(training: Training, k: int, indicators: np.ndarray, pooled: Covariance) -> Covariance:
    """The other classes' variance in the levels that class k lacks.

    Left near zero, that variance would make the class's density tall for every row at another level, and one rare
    level would tip all predictions toward whichever class happens to lack it.
    """
    # A class adds nothing to the pooled variance of a level that it lacks, so this is the other classes' variance.
    others = pooled * (training.total / (training.total - training.count[k]))
    # The contrasts A of m levels out of L have A A' = I - J / L, so the projection onto them is A'(I + J / (L - m))A.
    columns, first, lacked = np.unique(training.layout.owner[indicators], return_index=True, return_counts=True)
    weights = np.repeat(np.maximum(training.widths[columns] + 1 - lacked, 1) ** -0.5, lacked)
    contrasts = training.coordinates[indicators]
    sums = sparse.csr_array((weights, np.arange(len(indicators)), np.append(first, len(indicators)))) @ contrasts
    projection = contrasts.T @ contrasts + sums.T @ sums
    if isinstance(others, LowRankCovariance):
        return others.projected(projection)
    return product(projection, product(projection, others * np.equal.outer(training.owner, training.owner)).T)


def _shrinkage_note(
    training: Training, k: int, lacking: dict[int, np.ndarray], amounts: dict[int, float], pooled: PooledCovariance
) -> Note:
    label, rows, p = training.data.classes[k], round(training.count[k] / training.one[k]), len(pooled.covariance)
    if rows <= p:
        cause = phrase("{label} has {rows:training row} for {dimensions:column}", label=label, rows=rows, dimensions=p)
    elif k in lacking:
        columns = column_names(training.layout, np.unique(training.layout.owner[lacking[k]]))
        cause = phrase("some levels of {columns} never occur in {label}", columns=columns, label=label)
    elif flat := flat_columns(training, training.moments.squares[k]):
        cause = phrase("{columns} never {columns:varies|vary} inside {label}", columns=flat, label=label)
    else:
        cause = phrase("a combination of the columns never varies inside {label}", label=label)
    least, most = (float(f"{100 * amount:.2g}") for amount in np.sort([*amounts.values()])[[0, -1]])
    message = "Each class's own spread (covariance) cannot be estimated, because {cause}. "
    if least < 100:
        message += "So it was blended with the shared one ("
        message += "{most:g}% shared)." if least == most else "{least:g}% to {most:g}% shared)."
    else:
        message += "So the classes share one, as in LDA."
    if lacking:
        message += " A class takes the others' variance for a level that it lacks."
    if pooled.shrinkage:
        message += " Correlations between columns were also weakened by {shared:.0%}."
    return Note.of("shrinkage", message, cause=cause, least=least, most=most, shared=pooled.shrinkage)


def fit(training: Training, options: Options) -> QuadraticClassifier | LowRankQuadraticClassifier:
    _, whitenings, notes = class_covariances(training, options)
    return as_classifier(training, options, whitenings, notes)


def as_classifier(
    training: Training, options: Options, whitenings: dict[int, Whitening], notes: tuple[Note, ...] = ()
) -> QuadraticClassifier | LowRankQuadraticClassifier:
    """Gaussian classes, each with the covariance that its entry whitens."""
    layout, classes, any_matrix = training.layout, len(training.count), whitenings[training.present[0]].matrix
    intercept = options.log_priors(training.count)
    intercept[list(whitenings)] -= [whitening.log_determinant / 2 for whitening in whitenings.values()]
    if not isinstance(any_matrix, LowRankWhitening):
        rank = any_matrix.shape[1]
        maps, centres = np.zeros((classes, rank, layout.width)), np.zeros((classes, rank))
        for k, (matrix, _) in whitenings.items():
            maps[k], centres[k] = product(training.coordinates, matrix).T, training.moments.mean[k] @ matrix
        return QuadraticClassifier(training.fill, intercept, maps, centres, notes=notes)

    axes, pairs = any_matrix.axes.mixing.T @ training.data.rows.filled(training.fill).T, block_pairs(layout.widths)
    if len(axes) == 0:  # no class varies at all, and a saved array may not be empty
        axes = np.zeros((1, layout.width))
    precision, correction = np.zeros((classes, len(pairs[0]))), np.zeros((classes, len(axes), len(axes)))
    for k, whitening in whitenings.items():
        blocks, terms = cast(LowRankWhitening, whitening.matrix).woodbury_terms()
        precision[k] = (training.coordinates @ blocks @ training.coordinates.T).tocsr()[pairs]
        correction[k, : len(terms), : len(terms)] = terms
    blank_shares = 1 - training.observed[:, layout.owner] / np.maximum(training.count, 1)[:, None]
    means = training.class_mean + blank_shares * (training.fill - training.class_mean)
    return LowRankQuadraticClassifier(training.fill, intercept, means, precision, axes, correction, notes=notes)


def leave_one_out(training: Training, options: Options) -> tuple[np.ndarray, np.ndarray] | None:
    """As LDA's update. Only the row's own class changes, and its determinant shrinks by 1 - a |d|^2."""
    if training.wide or options[QDA_SHRINKAGE] or training.layout.with_blanks:
        return None
    fitted = fit(training, options)
    if fitted.notes or not isinstance(fitted, QuadraticClassifier):
        return None
    truth, each = training.data.truth, np.arange(len(training.data.truth))
    log_priors = options.log_priors(training.count)
    scores = fitted.scores(training.data.rows)
    distance = -2 * (scores[truth, each] - fitted.intercept[truth])
    scores -= log_priors[:, None]
    count = training.count[truth]
    stretch, degrees = count / np.maximum(count - 1, 1), np.maximum(count - options.ddof, 2)
    remainder = 1 - stretch * distance / degrees
    safe = np.maximum(remainder, LEAST_REMAINDER)
    growth = np.log(safe) + fitted.centre.shape[1] * np.log(degrees / (degrees - 1))
    scores[truth, each] += (distance - growth - stretch**2 * distance * (degrees - 1) / degrees / safe) / 2
    return scores, remainder < LEAST_REMAINDER
