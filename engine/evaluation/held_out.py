"""Fit one model on every training part, and score the rows that each left out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from engine.errors import FourfoldError, Note
from engine.evaluation.folds import Folds
from engine.features.matrix import blocks
from engine.models.classifier import FittedClassifier, log_softmax
from engine.models.moments import held_as_rows
from engine.models.options import Options
from engine.models.pipeline import choice_seconds, fit_model, fit_parts, has_fast_routes
from engine.models.spec import ModelSpec
from engine.models.training import Training
from engine.threads import heartbeat, in_parallel

LEAVE_ONE_OUT_SECONDS = 60
# Fits are scored several at once, to share out the work, unless each is large.
_AT_ONCE = 12
_NARROW = 256
Tick = Callable[[float], None]


def held_out_posteriors(folds: Folds, spec: ModelSpec, options: Options, tick: Tick) -> tuple[np.ndarray, list[Note]]:
    """Log posteriors, shape (K, evaluated rows), and the notes of the fits. `tick` hears the share that is done."""
    evaluated = folds.evaluated
    posteriors = np.empty((len(evaluated.classes), len(evaluated)))
    parts: Iterable[Training] = folds.parts
    held_out, fits = evaluated.folds, len(folds.parts)
    if not folds.parts:
        to_refit = _leave_one_out_by_update(folds, spec, options, posteriors)
        _check_leave_one_out_time(folds.whole, spec, options, len(to_refit))
        parts, held_out, fits = folds.without(to_refit), [slice(row, row + 1) for row in to_refit], len(evaluated)
    if len(held_out) > 1:
        classifiers = fit_parts(spec, folds.whole, parts, options)
    else:
        classifiers = (fit_model(spec, part, options) for part in parts)
    rows = folds.whole.data.rows[folds.first :]
    notes: list[tuple[Note, ...]] = []

    def score(fit: tuple[slice, FittedClassifier]) -> None:
        fold, fitted = fit
        for block in blocks(fold.stop, len(posteriors), fold.start):
            posteriors[:, block] = log_softmax(fitted.scores(rows[block]))

    pending, done = [], 0
    with heartbeat(lambda: tick(done / len(held_out))):
        for done, (fold, fitted) in enumerate(zip(held_out, classifiers, strict=True), 1):
            pending.append((fold, fitted))
            notes.append(fitted.notes)
            if len(pending) == _AT_ONCE or done == len(held_out) or rows.layout.height > _NARROW:
                in_parallel(score, pending, len(pending) * rows[fold].matrix.size)
                pending.clear()
            tick(done / len(held_out))
    if np.isnan(posteriors).any():
        raise FloatingPointError("some scores are undefined")
    return posteriors, merged_notes(notes, fits)


def merged_notes(by_fit: Sequence[Sequence[Note]], fits: int) -> list[Note]:
    """The first note of each code, which says so if only some of the fits had one."""
    merged: dict[str, Note] = {}
    times = Counter(code for notes in by_fit for code in {note.code for note in notes})
    for note in (note for notes in by_fit for note in notes):
        some = note.within("{note} This applies to {times:,} of the {fits:,} fits.", times=times[note.code], fits=fits)
        merged.setdefault(note.code, note if times[note.code] == fits else some)
    return list(merged.values())


def _leave_one_out_by_update(folds: Folds, spec: ModelSpec, options: Options, posteriors: np.ndarray) -> list[int]:
    """Fill in the posteriors that a rank-one update gives exactly, and return the rows that still need a fit."""
    whole, update = folds.whole, spec.leave_one_out
    found = update(whole, options) if update and has_fast_routes(options) else None
    if found is None:
        return list(range(whole.size))
    scores, inexact = found
    truth = whole.data.truth
    log_priors = np.array([options.log_priors(whole.count - one) for one in np.eye(len(whole.count))])
    posteriors[:] = log_softmax(scores + log_priors[truth].T)
    return np.flatnonzero(inexact | (whole.count[truth] <= 2)).tolist()


def _check_leave_one_out_time(whole: Training, spec: ModelSpec, options: Options, fits: int) -> None:
    """The estimate counts operations at nominal speeds, so that the same input is declined on every machine."""
    rows, height, classes = whole.size, whole.layout.height, len(whole.count)
    rank = rows if held_as_rows(height, rows) else height
    each = 5e-4 + 2e-5 * len(whole.layout.columns) + classes * (1e-4 + height * (1e-8 * rank + 3e-11 * rank**2))
    each += spec.seconds(whole, options, rows, has_fast_routes(options)) + choice_seconds(spec, whole, options)
    if not has_fast_routes(options):
        each += 2e-3 + rows * height * (3e-8 + 1e-10 * rank)
    if fits * each > LEAVE_ONE_OUT_SECONDS:
        raise FourfoldError(
            f"Leave-one-out would refit this model {fits:,} times, which would take about {fits * each / 60:,.0f} "
            f"min; the budget is {LEAVE_ONE_OUT_SECONDS} seconds. Use 10-fold cross-validation, which is quick and "
            "nearly as exact."
        )
