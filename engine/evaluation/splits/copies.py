"""Keep a row and its copies on one side of every division, so that no model is measured on what it learned by heart."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from engine.errors import Note, phrase
from engine.evaluation.splits.internal import CrossValidation, Holdout, LeaveOneOut
from engine.evaluation.splits.split import Split
from engine.features.copies import copied_rows
from engine.features.design import Design
from engine.features.resampling import Resampling

# Copies can chain declared groups into one. Past this share of the rows, no fair folds are left.
_LARGEST_GROUP = 0.5


def with_copies_together(design: Design, split: Split) -> Split:
    """The split itself if the table has no copied rows."""
    if (copies := copied_rows(design)) is None:
        return split
    groups = _joined(copies, split.resampling.groups, len(split.fold))
    if split.resampling.groups is not None and groups.max() == split.resampling.groups.max():
        return split  # the user's groups hold them together already
    if design.settings.defaults_version == 1:
        done = phrase("This analysis keeps the folds of its own release {setting:defaults_version}.")
    elif np.bincount(groups).max() > _LARGEST_GROUP * len(groups):
        done = phrase("They tie most of the groups to one another, so they could not be kept together.")
    else:
        of_copies = split.resampling.groups is None
        split, done = _dealt_again(design, split, replace(split.resampling, groups=groups, of_copies=of_copies))
    fold = split.fold[: len(copies)]
    if parted := np.count_nonzero(pd.Series(fold).groupby(copies).transform("nunique") > 1):
        risk = phrase("{parted:row} lie in another fold than their copies, so the figures are too good.", parted=parted)
    else:
        risk = phrase("They still count as rows, which shifts the probabilities. Remove them unless they are meant.")
    note = Note.of(
        "repeated_rows",
        "{copies:,} of the {rows:,} rows repeat another in the class and every feature, far more than chance explains. "
        "{done} {risk}",
        copies=len(copies) - int(copies.max()) - 1,
        rows=len(copies),
        done=done,
        risk=risk,
    )
    return replace(split, notes=(*split.notes, note))


def _joined(copies: np.ndarray, declared: np.ndarray | None, rows: int) -> np.ndarray:
    """Groups that hold copies of one row become one. A test table's rows follow, and each is its own."""
    groups = np.concatenate([copies, copies.max() + 1 + np.arange(rows - len(copies))])
    if declared is None:
        return groups
    size = rows + int(declared.max()) + 1
    links = coo_array((np.ones(rows), (groups, rows + declared)), shape=(size, size))
    return pd.factorize(connected_components(links, directed=False)[1][groups])[0]


def _dealt_again(design: Design, split: Split, resampling: Resampling) -> tuple[Split, Note]:
    settings, truth = design.settings, design.train.truth
    if type(split) is Holdout:
        fold = resampling.holdout(truth, settings.holdout, settings.seed)
        split = replace(split, fold=fold, measured_on=Holdout.rows_measured(settings, fold), resampling=resampling)
        return split, phrase("Each was kept on the same side as its copies.")
    if type(split) not in (CrossValidation, LeaveOneOut):
        return replace(split, resampling=resampling), phrase("Tuning and intervals keep each with its copies.")
    fold = resampling.folds(truth, settings.folds, settings.seed)
    dealt = CrossValidation(fold, CrossValidation.rows_measured(settings, int(fold.max()) + 1), resampling, split.notes)
    if type(split) is LeaveOneOut:
        return dealt, phrase(
            "Leave-one-out would separate them, so cross-validation kept each in one fold with its copies."
        )
    return dealt, phrase("Each was kept in one fold with its copies.")
