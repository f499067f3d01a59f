"""Which rows each model is fitted on, and which it is measured on: a class for each way of splitting them."""

from dataclasses import replace

import numpy as np

from engine.errors import FourfoldError, setting
from engine.evaluation.rules import PARTS
from engine.evaluation.splits.external import LaterRows, SeparateTable
from engine.evaluation.splits.internal import CrossValidation, Holdout, LeaveOneOut, PredefinedFolds, TrainingRows
from engine.evaluation.splits.split import Split
from engine.features.design import Design
from engine.features.resampling import Resampling
from engine.features.resampling import stratified_folds as stratified_folds
from engine.features.sampling import deal_counts
from engine.settings import VALIDATIONS

SPLITS: dict[str, type[Split]] = {}


def register(*splits: type[Split]) -> None:
    SPLITS.update({split.key: split for split in splits})
    VALIDATIONS.update({split.key: split.label for split in splits if split.needs is None})


register(CrossValidation, Holdout, LeaveOneOut, PredefinedFolds, LaterRows, SeparateTable, TrainingRows)


def divide(design: Design) -> tuple[Design, Split]:
    """The split, and the design with each counted line cut into the pieces that go to different folds.

    Without folds, the measured lines are cut for the parts in which a goal's threshold is cross-fitted.
    """
    kind, settings = _asked_for(design), design.settings
    if kind is LeaveOneOut and design.train.sampling.weights is not None and settings.group is None:
        raise FourfoldError(
            "Leave-one-out is for unweighted rows, and these have weights or large counts. Use cross-validation "
            f"{setting('validation')}.",
            code="needs_unweighted",
        )
    split: Split
    if kind is CrossValidation and _has_lines_to_cut(design):
        design, fold = _dealt(design, np.ones(settings.folds))
        split = CrossValidation(fold, CrossValidation.rows_measured(settings, settings.folds))
    elif kind is Holdout and _has_lines_to_cut(design):
        design, part = _dealt(design, np.append(1 - settings.holdout, np.full(PARTS, settings.holdout / PARTS)))
        split = Holdout(part.clip(max=1), f"held-out rows (a random {settings.holdout:.0%})")
    elif kind is TrainingRows and _has_lines_to_cut(design):
        split = split_rows(design := _dealt(design, np.ones(PARTS))[0])
    else:
        split = split_rows(design)
    return design, replace(split, counts=design.sampling.weights) if settings.counts else split


def _has_lines_to_cut(design: Design) -> bool:
    sampling = design.train.sampling
    return sampling.weights is not None and sampling.is_frequency and design.settings.group is None


def _dealt(design: Design, shares: np.ndarray) -> tuple[Design, np.ndarray]:
    counts = design.train.sampling.weights
    assert counts is not None
    lines, fold, sampling = deal_counts(counts, shares, design.settings.seed)
    return replace(design, train=replace(design.train[lines], sampling=sampling)), fold


def split_rows(design: Design) -> Split:
    return _asked_for(design).of(design)


def _asked_for(design: Design) -> type[Split]:
    asked = {words: split for split in SPLITS.values() if (words := split.asked_by(design))}
    if len(asked) > 1:
        first, second, *_ = asked
        raise FourfoldError(f"Both {first} and {second} say which rows to measure on. Choose one of them.")
    return next(iter(asked.values()), CrossValidation)


def development_split(design: Design, outer: Split) -> tuple[Design, Split]:
    """Cross-validation inside the training rows of a single split."""
    train, resampling = outer.cohorts(design)[0], outer.resampling[outer.fold == 0]
    design = replace(design, train=train, test=None)
    if _has_lines_to_cut(design):
        (design, fold), resampling = _dealt(design, np.ones(design.settings.folds)), Resampling()
    else:
        fold = resampling.folds(train.truth, design.settings.folds, design.settings.seed)
    if fold.max() == 0:
        raise FourfoldError(
            "A threshold cannot be chosen on the training rows, because they are all one group. "
            f"Set the threshold by hand {setting('threshold')}."
        )
    measured_on = f"development rows ({fold.max() + 1}-fold cross-validation)"
    return design, CrossValidation(fold, measured_on, resampling)
