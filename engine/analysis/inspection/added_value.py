"""Does a marker add anything? One model with and without some columns, on the same rows and folds."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from engine.analysis.compare import Progress, model_options, no_progress, score_model
from engine.analysis.result import Result
from engine.errors import FourfoldError, Note, unknown
from engine.evaluation.folds import gather_folds
from engine.evaluation.paired import Difference, PairedTest, usable_metric
from engine.threads import one_blas_thread

# The first decides. AUC is slow to notice a marker that joins a model which is already good.
_METRICS = ("log_loss", "auc", "brier")


@dataclass(frozen=True)
class AddedValue:
    with_marker: float
    without: float
    difference: Difference  # with, less without


@one_blas_thread()
def added_value(
    result: Result, model: str, columns: Collection[str], progress: Progress = no_progress
) -> list[AddedValue]:
    """For each metric that these rows can judge, the deciding one first."""
    design = result.prepared.design
    names = [feature.name for feature in design.features]
    if stray := sorted(set(columns) - set(names)):
        raise unknown("feature", stray[0], names)
    if not result.evaluated.split.holds_out:
        raise FourfoldError("On training rows any column seems to help. Choose a validation that holds rows out.")
    if not (kept := tuple(feature for feature in design.features if feature.name not in columns)):
        raise FourfoldError("That would leave no column. Compare shows how each model does against having none.")
    folds = gather_folds(replace(design, features=kept), result.evaluated.split)
    options = model_options(design, result.settings, model)
    without = score_model(folds, model, options, lambda share: progress(share, "Refitting without these columns"))
    if isinstance(without, Note):
        raise FourfoldError(without.text)
    both, gains = (result.scored[model], without), []
    for metric in dict.fromkeys(usable_metric(asked, both)[0] for asked in _METRICS):
        # Losses are paired by row or group. The verdict's allowance for overlapping folds would halve the power, and is
        # not needed here, since a useless column makes the held-out loss worse.
        test = PairedTest(
            result.evaluated if metric == "auc" else result.evaluated.as_one_test_set(), metric, result.focus
        )
        first, second = (test.at_threshold(scored, 0.5) for scored in both)
        gains.append(AddedValue(first.value, second.value, test.difference(first, second)))
    return gains
