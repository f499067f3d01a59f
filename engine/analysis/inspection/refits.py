"""One model fitted on several training parts, each with the rows that it never saw."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from engine.analysis.compare import Progress, model_options, no_progress
from engine.analysis.fitted import fit_part
from engine.analysis.result import Result
from engine.errors import FourfoldError
from engine.models.classifier import FittedClassifier
from engine.models.pipeline import fit_model, fit_parts
from engine.models.registry import MODELS
from engine.models.training import Training
from engine.threads import one_blas_thread

FOLDS = 5


class FoldFits(NamedTuple):
    classifiers: Iterable[FittedClassifier]  # to be read once
    held_out: list[np.ndarray]  # for each, places in the matrix of all rows
    measured_on: str


@one_blas_thread()
def fold_fits(result: Result, model: str, progress: Progress = no_progress) -> FoldFits:
    """The comparison's own fits under cross-validation. Any other split gets folds of the training table."""
    spec, folds = MODELS[model], result.prepared.folds
    options = model_options(result.prepared.design, result.settings, model)
    if folds.evaluated.split.has_folds:
        held = [np.arange(run.start, run.stop) for run in folds.evaluated.folds]
        fits = fit_parts(spec, folds.whole, folds.parts, options)
    else:
        held = _new_folds(folds.whole, result.settings.seed)
        fits = (fit_model(spec, _without(folds.whole, rows), options) for rows in held)

    def each() -> Iterator[FittedClassifier]:
        for done in range(len(held)):
            progress(done / len(held), "Refitting on each fold")
            yield next(fits)

    # A fit to a wide table can be as large as the table, so those are never held all at once.
    kept = each() if folds.whole.wide else result.cache.get(("fold fits", model), options.settings, lambda: [*each()])
    return FoldFits(kept, held, f"held-out rows of {len(held)}-fold cross-validation")


def held_out_fits(result: Result, model: str, progress: Progress = no_progress) -> FoldFits:
    """As `fold_fits`, but a single split keeps its own fit and rows."""
    folds, evaluated = result.prepared.folds, result.evaluated
    if not evaluated.split.single:
        return fold_fits(result, model, progress)
    fitted = fit_part(result, model, folds.parts[0])
    return FoldFits([fitted], [folds.first + np.arange(len(evaluated))], evaluated.measured_on)


def _new_folds(whole: Training, seed: int) -> list[np.ndarray]:
    data = whole.data[: whole.size]
    fold = data.resampling.folds(data.truth, FOLDS, seed)
    if fold.max() == 0:
        raise FourfoldError("The training rows all belong to one group, so none of them can be held out.")
    return [np.flatnonzero(fold == f) for f in range(fold.max() + 1)]


def _without(whole: Training, rows: np.ndarray) -> Training:
    kept = np.delete(np.arange(whole.size), rows)
    return Training.of(whole.data[kept[np.argsort(whole.data.truth[kept], kind="stable")]])
