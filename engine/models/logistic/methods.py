"""Which estimate logistic regression takes: the textbook's, or Firth's."""

from collections.abc import Iterable, Iterator

import numpy as np

from engine.errors import FourfoldError, setting
from engine.models.classifier import LinearClassifier
from engine.models.logistic import firth, fitting
from engine.models.options import Options
from engine.models.training import Training
from engine.settings import Stage, Switch

FIRTH = Switch(
    False,
    "Firth's correction",
    "Reduces logistic regression's bias with few events, and keeps it finite when a column separates two classes.",
    Stage.MODEL,
    name="firth",
)


def estimate(training: Training, options: Options) -> fitting.Estimate:
    if not options[FIRTH]:
        return fitting.estimate(training, options)
    subject = f"Firth's correction {setting('firth')}"
    if len(training.count) > 2:
        raise FourfoldError(f"{subject} is for two classes, and there are {len(training.count)}. Turn it off.")
    if options[fitting.RIDGE]:
        raise FourfoldError(f"{subject} cannot be combined with a ridge penalty {setting('ridge')}. Choose one.")
    if training.wide:
        raise FourfoldError(
            f"{subject} needs more rows than coefficients, and {training.size:,} training rows are too few for "
            f"{training.dimensions + 1:,}. Use fewer columns {setting('max_features')}, or a ridge penalty instead."
        )
    if len(training.present) < 2:
        return fitting.estimate(training, options)
    kept, data = training.kept(), training.data
    found = firth.estimate((fitting.basis(training).T @ data.rows.matrix)[:, kept], data.truth[kept])
    return fitting.Estimate(found.parameters[np.newaxis], 0.0, found.losses)


def fit(training: Training, options: Options) -> LinearClassifier:
    found = estimate(training, options)
    return fitting.as_classifier(training, options, found.parameters, found.ridge)


def fit_parts(whole: Training, parts: Iterable[Training], options: Options) -> Iterator[LinearClassifier]:
    return (fit(part, options) for part in parts) if options[FIRTH] else fitting.fit_batched(whole, parts, options)


def seconds(training: Training, options: Options, rows: int, warm: bool) -> float:
    return (
        3 * fitting.seconds(training, options, rows, False)
        if options[FIRTH]
        else fitting.seconds(training, options, rows, warm)
    )
