"""One model fitted on several training parts, each with the rows that it never saw."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine.analysis.compare import Memo, Progress, model_options, no_memo, no_progress
from engine.analysis.result import Result
from engine.errors import FourfoldError
from engine.evaluation.splits import stratified_folds
from engine.models.classifier import FittedClassifier
from engine.models.pipeline import fit_model, fit_parts
from engine.models.registry import MODELS
from engine.models.training import Training
from engine.threads import checkpoint, one_blas_thread

FOLDS = 5


class Refit(NamedTuple):
    classifier: FittedClassifier
    held_out: np.ndarray  # places in the matrix of all rows


def fold_fits(result: Result, model: str, memo: Memo = no_memo, progress: Progress = no_progress) -> list[Refit]:
    """The comparison's own fits under cross-validation. Any other scheme gets folds of the training table."""
    spec, folds = MODELS[model], result.prepared.folds
    options = model_options(result.prepared.design, result.settings, model)

    @one_blas_thread()
    def refit() -> list[Refit]:
        if folds.evaluated.scheme == "cv":
            held = [np.arange(run.start, run.stop) for run in folds.evaluated.folds]
            fits = fit_parts(spec, folds.whole, folds.parts, options)
        else:
            held = _new_folds(folds.whole, result.settings.seed)
            fits = (fit_model(spec, part, options) for part in _complements(folds.whole, held))
        found: list[Refit] = []
        for rows in held:
            checkpoint()
            progress(len(found) / len(held), "Refitting on each fold")
            found.append(Refit(next(fits), rows))
        return found

    return memo(("fold fits", model, spec.fit_key(result.settings)), refit)


def held_out_fits(
    result: Result, model: str, memo: Memo = no_memo, progress: Progress = no_progress
) -> tuple[list[Refit], str]:
    """Fits and the rows that they never saw, which are the comparison's where it has them; and those rows in words."""
    spec, folds = MODELS[model], result.prepared.folds
    evaluated = folds.evaluated
    if evaluated.scheme in ("cv", "loo", "train"):
        fits = fold_fits(result, model, memo, progress)
        return fits, f"held-out rows of {len(fits)}-fold cross-validation"
    options = model_options(result.prepared.design, result.settings, model)
    fitted = memo(("part fit", model, spec.fit_key(result.settings)), lambda: fit_model(spec, folds.parts[0], options))
    return [Refit(fitted, folds.first + np.arange(len(evaluated)))], evaluated.measured_on


def _new_folds(whole: Training, seed: int) -> list[np.ndarray]:
    data = whole.data[: whole.size]
    if data.groups is None:
        fold = stratified_folds(data.truth, FOLDS, seed)
    else:
        fold = np.unique(data.groups, return_inverse=True)[1] % FOLDS
    if fold.max() == 0:
        raise FourfoldError("The training rows all belong to one group, so none of them can be held out.")
    return [np.flatnonzero(fold == f) for f in range(fold.max() + 1)]


def _complements(whole: Training, held: list[np.ndarray]) -> Iterator[Training]:
    for rows in held:
        kept = np.delete(np.arange(whole.size), rows)
        yield Training.of(whole.data[kept[np.argsort(whole.data.truth[kept], kind="stable")]])
