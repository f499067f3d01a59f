"""Which rows each model is fitted on, and which it is measured on: a class for each way of splitting them."""

from dataclasses import replace

from engine.errors import FourfoldError, setting
from engine.evaluation.splits.external import LaterRows, SeparateTable
from engine.evaluation.splits.internal import CrossValidation, Holdout, LeaveOneOut, PredefinedFolds, TrainingRows
from engine.evaluation.splits.split import Split
from engine.features.design import Design
from engine.features.resampling import stratified_folds as stratified_folds
from engine.settings import VALIDATIONS

SPLITS: dict[str, type[Split]] = {}


def register(*splits: type[Split]) -> None:
    SPLITS.update({split.key: split for split in splits})
    VALIDATIONS.update({split.key: split.label for split in splits if split.needs is None})


register(CrossValidation, Holdout, LeaveOneOut, PredefinedFolds, LaterRows, SeparateTable, TrainingRows)


def split_rows(design: Design) -> Split:
    asked = {words: split for split in SPLITS.values() if (words := split.asked_by(design))}
    if len(asked) > 1:
        first, second, *_ = asked
        raise FourfoldError(f"Both {first} and {second} say which rows to measure on. Choose one of them.")
    return next(iter(asked.values()), CrossValidation).of(design)


def development_split(design: Design, outer: Split) -> tuple[Design, Split]:
    """Cross-validation inside the training rows of a single split."""
    train, resampling = outer.cohorts(design)[0], outer.resampling[outer.fold == 0]
    fold = resampling.folds(train.truth, design.settings.folds, design.settings.seed)
    if fold.max() == 0:
        raise FourfoldError(
            "A threshold cannot be chosen on the training rows, because they are all one group. "
            f"Set the threshold by hand {setting('threshold')}."
        )
    measured_on = f"development rows ({fold.max() + 1}-fold cross-validation)"
    return replace(design, train=train, test=None), CrossValidation(fold, measured_on, resampling)
