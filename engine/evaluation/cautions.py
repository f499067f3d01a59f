"""Notes on what the rows cannot support: blanks, small classes, unseen levels, and columns that some fits lose."""

import numpy as np

from engine.errors import Note, phrase
from engine.evaluation.folds import Folds
from engine.features.encoding import unseen_note
from engine.features.matrix import column_names


def cautions(folds: Folds, usual_folds: int) -> list[Note]:
    notes = [
        *_blanks(folds),
        *_small_classes(folds, usual_folds),
        *_unseen_levels(folds),
        *_constant_or_collinear(folds),
    ]
    return [*notes, *folds.evaluated.split.cautions]


def _blanks(folds: Folds) -> list[Note]:
    rows = folds.whole.data.rows
    if not rows.layout.with_blanks:
        return []
    flags, sampling = rows.matrix[rows.layout.width : -1], folds.whole.data.sampling
    repeats = sampling.weighted(np.ones(1, int)) if sampling.is_frequency else 1
    columns = zip(column_names(rows.layout, rows.layout.with_blanks), (flags * repeats).sum(axis=1), strict=True)
    each = [phrase("{blanks:,} in {column}", blanks=int(count), column=name) for name, count in columns]
    message = (
        "Blank or infinite values occur in {rows:row}: {each}. The rows were kept. "
        "Blanks were filled with the training rows' average, except in naive Bayes, which skips them."
    )
    return [Note.of("missing_values", message, rows=(flags.any(axis=0) * repeats).sum(), each=each)]


def _small_classes(folds: Folds, usual_folds: int) -> list[Note]:
    whole, evaluated = folds.whole, folds.evaluated
    least = min(len(folds.parts), usual_folds) if evaluated.split.has_folds else usual_folds
    parts = [part.count for part in folds.parts] or [whole.count - 1]
    measured, learned = evaluated.class_observations, whole.class_observations
    notes = []
    for k, fewest in enumerate(np.min(parts, axis=0)):
        label, count, tested = evaluated.classes[k], learned[k], measured[k]
        if count >= least and fewest > 0 and tested > 0 and k not in evaluated.rare_classes:
            continue
        message = "{label} has {rows:row} to learn from."
        if fewest == 0:
            message += " A fit that has none of them cannot predict it, so log loss is undefined."
        elif tested == 0:
            message += " None is held out, so nothing about it is measured."
        else:
            message += " It was kept, but its spread, recall and AUC cannot be estimated with any precision."
        if k in evaluated.rare_classes:
            message += " With {measured:row} measured, it is left out of the mean AUC."
        notes.append(Note.of("small_class", message, label=label, rows=int(count), measured=int(tested)))
    return notes


def _unseen_levels(folds: Folds) -> list[Note]:
    whole, notes = folds.whole, []
    for index, column in enumerate(whole.layout.columns):
        if not column.levels:
            continue
        counts = whole.level_counts(index).sum(axis=0)
        lacking = np.zeros(len(counts), bool) if folds.parts else counts == 1
        for part in folds.parts:
            lacking |= ~part.level_counts(index).any(axis=0)
        if lacking.any():
            levels = [column.levels[level] for level in np.flatnonzero(lacking)]
            notes.append(unseen_note(column.name, levels, int(np.ceil(counts[lacking].sum()))))
    return notes


def _constant_or_collinear(folds: Folds) -> list[Note]:
    """Columns that are constant, or collinear, in some training part only."""
    whole, notes = folds.whole, []
    if lost := sorted({index for part in folds.parts for index in whole.places.keys() - part.places.keys()}):
        message = "The training rows of some fits never vary in {columns}; those fits leave {columns:it|them} out."
        notes.append(Note.of("constant", message, columns=column_names(whole.layout, lost)))
    if whole.span is None and any(part.span is not None and not part.wide for part in folds.parts):
        message = "In the training rows of some fits, one column can be worked out exactly from others. Logistic "
        notes.append(Note.of("collinear", message + "regression, LDA and QDA count what they share once."))
    return notes
