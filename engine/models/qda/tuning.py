"""Tune QDA: raw columns, normal scores or curves, covariances blended and shrunk or mixtures, and recalibration."""

import numpy as np

from engine.features.matrix import Layout
from engine.models.covariance import Covariance, as_matrix, blend, covariances_of
from engine.models.options import RECALIBRATE, Options
from engine.models.qda import subgroups
from engine.models.qda.fitting import QDA_SHRINKAGE, as_classifier, class_covariances
from engine.models.training import Training
from engine.models.tuning import gaussian
from engine.models.tuning.gaussian import DIAGONALS, POOLINGS, ShrinkageSearch, regularise
from engine.models.tuning.inner import InnerFolds, TunedFit


def choose_shrinkage(folds: InnerFolds, options: Options) -> float:
    return ShrinkageSearch(folds, options, options[RECALIBRATE]).best(POOLINGS, DIAGONALS[:1]).pooling


def _covariances(training: Training, options: Options, pooling: float, diagonal: float) -> dict[int, Covariance]:
    within, variances, of_class = covariances_of(training, options)
    return {k: blend(blend(of_class(k), within, pooling), variances, diagonal) for k in training.present.tolist()}


def covariance_matrices(training: Training, options: Options, among: np.ndarray | None = None) -> dict[int, np.ndarray]:
    """Of the tuned model if the options hold its choices, and else of the textbook one."""
    if (diagonal := options.chosen.get("diagonal_shrinkage")) is None:
        covariances = class_covariances(training, options).covariances
    else:
        covariances = _covariances(training, options, options[QDA_SHRINKAGE], diagonal)
    return {k: as_matrix(covariance, among) for k, covariance in covariances.items()}


def tune(folds: InnerFolds, options: Options) -> TunedFit:
    poolings = [by_hand] if (by_hand := options[QDA_SHRINKAGE]) else POOLINGS
    best = regularise(folds, options, poolings, DIAGONALS)
    may_mix = options.settings.defaults_version > 1 and not by_hand
    if may_mix and (mixture := subgroups.tune(folds, best.tested_losses())):
        return mixture
    training, (pooling, diagonal), whitenings = best.training(folds), best.shrinkage, {}
    for k, covariance in _covariances(training, options, pooling, diagonal).items():
        if (whitening := training.whitening(covariance)) is None:
            raise FloatingPointError("a shrunk covariance is singular")
        whitenings[k] = whitening
    chosen = best.chosen | {"diagonal_shrinkage": diagonal}
    chosen |= {} if by_hand else {"qda_shrinkage": pooling}
    return TunedFit(best.steps, as_classifier(training, options, whitenings), chosen)


def seconds(rows: int, layout: Layout, classes: int, defaults_version: int) -> float:
    searches = 2 if defaults_version > 1 else 1  # the second is for subgroups
    return searches * (1 + classes / 4) * gaussian.seconds(rows, layout, classes, defaults_version)
