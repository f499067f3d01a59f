"""On a wide table, every tuned model keeps the same few columns where that beats using them all.

Otherwise a model that picks its columns would lead the others for that reason alone.
"""

from engine.features.steps import steps_wanted
from engine.models.naive_bayes.screened import best_size
from engine.models.options import MAX_FEATURES, TUNE, Options
from engine.models.training import Training
from engine.models.tuning.gaussian import DIAGONALS, ShrinkageSearch
from engine.models.tuning.inner import MAX_TRANSFORMED_COLUMNS, InnerFolds

_MOST_KEPT = 100
_LEAST_GAIN = 0.05  # in log loss; on so few rows a smaller lead is often luck


def screened_size(training: Training, options: Options) -> int | None:
    """How many of the columns that differ most by class to keep, or None for all.

    Naive Bayes on the best few is set against shrunken LDA on all, which wins where many columns share the signal.
    """
    settings, columns = options.settings, len(training.layout.columns)
    is_ours_to_choose = options[TUNE] and not (options[MAX_FEATURES] or steps_wanted(settings))
    if (
        not is_ours_to_choose
        or settings.defaults_version == 1
        or columns <= max(MAX_TRANSFORMED_COLUMNS, training.size)
    ):
        return None
    if not (folds := InnerFolds.of(training.rows_to_tune(settings))):
        return None
    size, few = best_size(folds)
    if size > _MOST_KEPT:
        return None
    search = ShrinkageSearch(folds, options, True)
    return size if few.loss + _LEAST_GAIN < search.at(search.best([1.0], DIAGONALS)).loss else None
