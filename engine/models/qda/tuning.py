"""Tune QDA: raw columns or normal scores, covariances blended with the pooled one and shrunk, and recalibration."""

from engine.models.covariance import blend, covariances_of
from engine.models.options import RECALIBRATE, Options
from engine.models.qda.fitting import QDA_SHRINKAGE, as_classifier
from engine.models.training import Training
from engine.models.tuning.gaussian import DIAGONALS, POOLINGS, ShrinkageSearch, regularise
from engine.models.tuning.inner import InnerFolds, TunedFit


def choose_shrinkage(folds: InnerFolds, options: Options) -> float:
    return ShrinkageSearch(folds, options, options[RECALIBRATE]).best(POOLINGS, DIAGONALS[:1]).pooling


def tune(folds: InnerFolds, options: Options) -> TunedFit:
    by_hand = options[QDA_SHRINKAGE]
    folds, steps, (pooling, diagonal) = regularise(folds, options, [by_hand] if by_hand else POOLINGS, DIAGONALS)
    training = Training.of(folds.data)
    terms, whitenings = covariances_of(training, options), {}
    for k in training.present.tolist():
        whitening = training.whitening(blend(blend(terms.of_class(k), terms.within, pooling), terms.diagonal, diagonal))
        if whitening is None:
            raise FloatingPointError("a shrunk covariance is singular")
        whitenings[k] = whitening
    chosen = {"normal_scores": len(steps) > 1, "diagonal_shrinkage": diagonal}
    chosen |= {} if by_hand else {"qda_shrinkage": pooling}
    return TunedFit(steps, as_classifier(training, options, whitenings), chosen)
