"""Notes on what the rows cannot support: blanks, small classes, unseen levels, and columns that give the class away."""

from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from engine.errors import Note, phrase
from engine.evaluation.folds import Folds
from engine.features.encoding import unseen_note
from engine.features.matrix import column_names
from engine.models.training import Training

# A column is a leak if, alone, it makes at most this share of the baseline's mistakes.
LEAK_ERRORS = 0.02
_SCREEN_ROWS = 48


def cautions(folds: Folds, usual_folds: int) -> list[Note]:
    notes = [
        *_leaks(folds.whole),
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
        message = "The training rows of some fits never vary in {columns}; those fits do without."
        notes.append(Note.of("constant", message, columns=column_names(whole.layout, lost)))
    if whole.span is None and any(part.span is not None and not part.wide for part in folds.parts):
        message = "In the training rows of some fits, one column can be worked out exactly from others. Logistic "
        notes.append(Note.of("collinear", message + "regression, LDA and QDA count what they share once."))
    return notes


def _leaks(whole: Training) -> list[Note]:
    layout, count = whole.layout, whole.count[whole.present]
    baseline_errors = whole.size - count.max()
    # With few rows some column sorts the classes by luck: K! of all the orders of the labels do.
    log_p_value = (
        gammaln(len(count) + 1) + gammaln(count + 1).sum() - gammaln(whole.size + 1) + np.log(len(layout.columns))
    )
    if baseline_errors < 5 or log_p_value > np.log(1e-3):
        return []
    kept, suspects, notes = whole.kept(), _separating_columns(whole), []
    for index, column in enumerate(layout.columns):
        blank = whole.count - whole.observed[:, index]
        if column.levels:
            errors = _lookup_errors(np.column_stack([whole.level_counts(index), blank]))
        else:
            errors = _lookup_errors(np.column_stack([whole.observed[:, index], blank])) if blank.any() else np.inf
            if suspects[layout.spans[index].start]:
                flags = whole.data.rows.blank(index)
                usable = kept if flags is None else kept & ~flags
                values, truth = whole.data.rows.values(index)[0, usable], whole.data.truth[usable]
                errors = min(errors, _cut_errors(values, truth) + blank.sum() - blank.max())
        if errors <= LEAK_ERRORS * baseline_errors:
            message = (
                "{column} alone gives the class away, in {right:,} of {rows:,} rows. "
                "It was kept, but if it is only known after the outcome, take it off the features: "
                "these results would be too good to be true."
            )
            notes.append(
                Note.of("leak", message, column=column.name, right=round(whole.size - errors), rows=whole.size)
            )
    return notes


def _separating_columns(whole: Training) -> np.ndarray:
    """A screen on a few rows of each class: the columns along which the class seldom changes."""
    step = max(1, whole.size // 20_000)
    pool = np.flatnonzero(whole.kept())[::step]
    truth = whole.data.truth
    members = [pool[truth[pool] == k] for k in whole.present]
    few = np.concatenate([rows[:: max(1, len(rows) // _SCREEN_ROWS)] for rows in members])
    few = few[np.random.RandomState(0).permutation(len(few))]  # or tied values would look sorted
    ordered = truth[few][np.argsort(whole.data.rows.matrix[: whole.layout.width, few], axis=1, kind="stable")]
    return (np.diff(ordered, axis=1) != 0).sum(axis=1) <= 2 * len(members) + 0.12 * len(few)


def _lookup_errors(counts: np.ndarray) -> float:
    """Mistakes made by answering each level with its commonest class. A level seen once has predicted nothing."""
    sizes = counts.sum(axis=0)
    return float((sizes - counts.max(axis=0) * (sizes > 1)).sum())


def _cut_errors(values: np.ndarray, truth: np.ndarray) -> float:
    """Mistakes made by giving each class one stretch of the number line, or each of a few values one class."""
    samples = sorted((np.sort(values[truth == k]) for k in np.unique(truth)), key=np.median)
    errors = 0.0
    for lower, upper in pairwise(samples):
        above = len(lower) - np.searchsorted(lower, lower, side="right")
        errors += min(len(lower), (above + np.searchsorted(upper, lower, side="right")).min())
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) <= 30:
        counts = np.zeros((truth.max() + 1, len(distinct)))
        np.add.at(counts, (truth, codes), 1)
        errors = min(errors, _lookup_errors(counts))
    return errors
