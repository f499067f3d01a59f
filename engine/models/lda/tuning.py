"""Tune LDA: raw columns, normal scores or curves, the covariance shrunk toward its diagonal, and recalibration."""

from engine.models.lda.fitting import LDA_SHRINKAGE, fit
from engine.models.options import RECALIBRATE, Options
from engine.models.tuning.gaussian import DIAGONALS, ShrinkageSearch, regularise
from engine.models.tuning.inner import InnerFolds, TunedFit


def choose_shrinkage(folds: InnerFolds, options: Options) -> float:
    return ShrinkageSearch(folds, options, options[RECALIBRATE]).best([1.0], DIAGONALS).diagonal


def tune(folds: InnerFolds, options: Options) -> TunedFit:
    by_hand = options[LDA_SHRINKAGE]
    best = regularise(folds, options, [1.0], [by_hand] if by_hand else DIAGONALS)
    diagonal = best.shrinkage.diagonal
    final = fit(best.training(folds), options.replace(lda_shrinkage=diagonal))
    return TunedFit(best.steps, final, best.chosen | ({} if by_hand else {"lda_shrinkage": diagonal}))
