"""Fit QDA from the class moments."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from engine.errors import Note, counted, quoted
from engine.features.matrix import column_names
from engine.models.algebra import Whitening, product
from engine.models.classifier import QuadraticClassifier
from engine.models.covariance import (
    LEAST_REMAINDER,
    PooledCovariance,
    flat_columns,
    pooled_covariance,
    regularised_covariance,
    shrinkage_note,
)
from engine.models.options import Options
from engine.models.training import Training
from engine.settings import Number, Stage

QDA_SHRINKAGE = Number(
    0.0,
    "QDA shrinkage",
    "Pulls each class's covariance toward the shared one. At 1, QDA is LDA.",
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

    covariances: dict[int, np.ndarray]
    whitenings: dict[int, Whitening]
    notes: tuple[Note, ...] = ()


def class_covariances(training: Training, options: Options) -> ClassCovariances:
    """Each class's covariance, shrunk toward the pooled one by the amount asked, or as far as the classes need."""
    own = {k: training.moments.scatter[k] / max(training.count[k] - options.ddof, 1) for k in training.present.tolist()}
    lacking = _lacking_levels(training)
    pooled = pooled_covariance(training, options) if options[QDA_SHRINKAGE] else None
    asked = own if pooled is None else {k: _blend(own[k], pooled.covariance, options[QDA_SHRINKAGE]) for k in own}
    possible = [k for k in asked if pooled or training.count[k] > training.dimensions]
    whitenings = {k: whitening for k in possible if (whitening := training.whitening(asked[k]))}
    singular = [k for k in own if k not in whitenings or (k in lacking and pooled is None)]
    notes = (shrinkage_note(training, pooled),) if pooled and pooled.singular else ()
    if not singular:
        return ClassCovariances(asked, whitenings, notes)

    noisy = training.size < _AMPLE_ROWS * training.dimensions
    pooled = regularised_covariance(training, options) if noisy else pooled or pooled_covariance(training, options)
    # As if every class had p + 1 more rows with the pooled covariance, so small classes move far and large ones little.
    borrowed = len(pooled.covariance) + 1
    amounts = {k: max(options[QDA_SHRINKAGE], borrowed / (borrowed + training.count[k] - 1)) for k in own}
    shrunk = {}
    for k, amount in amounts.items():
        # A class adds nothing to the pooled variance of a level that it lacks, so this is the other classes' variance.
        others = pooled.covariance * training.size / max(training.size - training.count[k], 1)
        covariance = own[k] + _variance_of_lacking(training, lacking[k], others) if k in lacking else own[k]
        shrunk[k] = _blend(covariance, pooled.covariance, amount)
        whitenings[k] = training.whitening(shrunk[k]) or pooled.whitening
    note = _shrinkage_note(training, min(singular, key=lambda k: training.count[k]), lacking, amounts, pooled)
    return ClassCovariances(shrunk, whitenings, (note,))


def _blend(covariance: np.ndarray, target: np.ndarray, amount: float) -> np.ndarray:
    return (1 - amount) * covariance + amount * target


def _lacking_levels(training: Training) -> dict[int, dict[int, np.ndarray]]:
    """class -> column -> the levels that other classes have in training and this one lacks"""
    lacking: dict[int, dict[int, np.ndarray]] = {}
    for column in training.places:
        if training.layout.columns[column].levels:
            counts = training.level_counts(column)
            absent = (counts == 0) & counts.any(axis=0)
            for k in training.present[absent[training.present].any(axis=1)]:
                lacking.setdefault(k, {})[column] = absent[k]
    return lacking


def _variance_of_lacking(training: Training, lacking: dict[int, np.ndarray], others: np.ndarray) -> np.ndarray:
    """The other classes' variance in the levels that a class lacks.

    Left near zero, that variance would make the class's density tall for every row at another level, and one rare
    level would tip all predictions toward whichever class happens to lack it.
    """
    added = np.zeros_like(others)
    for column, absent in lacking.items():
        place = training.places[column]
        directions = orth(training.coordinates[training.layout.spans[column], place][absent].T, rcond=1e-8)
        projection = directions @ directions.T
        added[place, place] = projection @ others[place, place] @ projection
    return added


def _shrinkage_note(
    training: Training,
    k: int,
    lacking: dict[int, dict[int, np.ndarray]],
    amounts: dict[int, float],
    pooled: PooledCovariance,
) -> Note:
    label, p = f"'{training.data.classes[k]}'", len(pooled.covariance)
    if training.count[k] <= p:
        cause = f"{label} has {counted(int(training.count[k]), 'training row')} for {counted(p, 'dimension')}"
    elif k in lacking:
        cause = f"some levels of {quoted(column_names(training.layout, lacking[k]))} never occur in {label}"
    elif flat := flat_columns(training, training.moments.scatter[k]):
        cause = f"{quoted(flat)} never {'varies' if len(flat) == 1 else 'vary'} inside {label}"
    else:
        cause = f"a combination of the columns never varies inside {label}"
    least, most = (f"{100 * amount:.2g}%".replace("1e+02", "100") for amount in np.sort([*amounts.values()])[[0, -1]])
    message = (
        f"A class's own covariance cannot be estimated as it stands, because {cause}. Each class's was shrunk "
        f"{most if least == most else f'{least} to {most}'} of the way toward the covariance that the classes share."
    )
    if lacking:
        message += " A class takes the others' variance for a level that it lacks."
    if pooled.shrinkage:
        message += f" The shared one was itself shrunk {pooled.shrinkage:.0%} toward uncorrelated columns."
    return Note("shrinkage", message)


def fit(training: Training, options: Options) -> QuadraticClassifier:
    _, whitenings, notes = class_covariances(training, options)
    classes, rank = len(training.count), whitenings[training.present[0]].matrix.shape[1]
    maps, centres = np.zeros((classes, rank, training.layout.width)), np.zeros((classes, rank))
    intercept = options.log_priors(training.count)
    for k, (matrix, log_determinant) in whitenings.items():
        maps[k] = product(training.coordinates, matrix).T
        centres[k] = training.moments.mean[k] @ matrix
        intercept[k] -= log_determinant / 2
    return QuadraticClassifier(training.fill, intercept, maps, centres, notes=notes)


def leave_one_out(training: Training, options: Options) -> tuple[np.ndarray, np.ndarray] | None:
    """As LDA's update. Only the row's own class changes, and its determinant shrinks by 1 - a |d|^2."""
    if options[QDA_SHRINKAGE] or training.layout.with_blanks:
        return None
    rule = fit(training, options)
    if rule.notes:
        return None
    truth, each = training.data.truth, np.arange(len(training.data.truth))
    log_priors = options.log_priors(training.count)
    scores = rule.scores(training.data.rows)
    distance = -2 * (scores[truth, each] - rule.intercept[truth])
    scores -= log_priors[:, None]
    count = training.count[truth]
    stretch, degrees = count / np.maximum(count - 1, 1), np.maximum(count - options.ddof, 2)
    remainder = 1 - stretch * distance / degrees
    safe = np.maximum(remainder, LEAST_REMAINDER)
    growth = np.log(safe) + rule.centre.shape[1] * np.log(degrees / (degrees - 1))
    scores[truth, each] += (distance - growth - stretch**2 * distance * (degrees - 1) / degrees / safe) / 2
    return scores, remainder < LEAST_REMAINDER
