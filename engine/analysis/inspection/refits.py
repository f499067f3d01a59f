"""One model fitted on several training parts, each with the rows that it never saw."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.analysis.compare import Progress, model_options, no_progress
from engine.analysis.fitted import fit_part
from engine.analysis.result import Result
from engine.errors import FourfoldError
from engine.features.sampling import counted_rows, deal_counts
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
    elif folds.whole.data.weights is not None and folds.whole.data.sampling.is_frequency and not result.settings.group:
        held, parts = _dealt_counts(folds.whole, result.settings.seed)
        fits = (fit_model(spec, part, options) for part in parts)
    else:
        held = _new_folds(folds.whole, result.settings.seed)
        fits = (fit_model(spec, _without(folds.whole, rows), options) for rows in held)

    def each() -> Iterator[FittedClassifier]:
        for done in range(len(held)):
            progress(done / len(held), "Refitting on each fold")
            yield next(fits)

    # A fit to a wide table can be as large as the table, so those are never held all at once.
    kept = each() if folds.whole.wide else result.cache.get(("fold fits", model), options.settings, lambda: [*each()])
    return FoldFits(kept, held, f"held-out rows ({len(held)}-fold cross-validation)")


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


def _dealt_counts(whole: Training, seed: int) -> tuple[list[np.ndarray], list[Training]]:
    """Folds of the rows that the lines count: the lines that each has rows of, and the training part without them."""
    order = np.argsort(whole.data.truth[: whole.size], kind="stable")
    data, held, parts = whole.data[order], [], []
    assert data.weights is not None
    lines, fold, dealt = deal_counts(data.weights, np.ones(FOLDS), seed)
    for f in range(FOLDS):
        places, rest = counted_rows(dealt[fold != f].tally(lines[fold != f]), written_out=False)
        held.append(order[lines[fold == f]])
        parts.append(Training.of(replace(data[places], sampling=rest)))
    return held, parts


def _without(whole: Training, rows: np.ndarray) -> Training:
    kept = np.delete(np.arange(whole.size), rows)
    return Training.of(whole.data[kept[np.argsort(whole.data.truth[kept], kind="stable")]])
