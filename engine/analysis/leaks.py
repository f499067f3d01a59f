"""What the columns that are known only afterwards do to the figures."""

import math
from collections.abc import Collection

from engine.analysis.compare import compare_tables
from engine.analysis.result import Result
from engine.errors import FourfoldError
from engine.evaluation.leaks import find_suspects
from engine.limits import MemoryBudgetError
from engine.settings import Settings, Stage
from engine.tables.table import Table


def unused_leaks(result: Result) -> list[str]:
    """The suspects that are no features. The first defaults knew of none."""
    design = result.prepared.design
    features = {feature.name for feature in design.features}
    suspects = result.cache.get("suspects", (), lambda: find_suspects(design))
    return [it.column for it in suspects if it.column not in features and result.settings.defaults_version > 1]


def auc_without(table: Table, settings: Settings, test: Table | None, excluded: Collection[str]) -> float | None:
    """Of the textbook logistic regression under the chosen validation. None if it cannot be fitted or measured."""
    settings = settings.through(Stage.SPLIT).replace(exclude=list(excluded), models=["logistic"])
    if settings.validation == "loo":  # whose AUC is biased
        settings = settings.replace(validation="cv")
    try:
        result = compare_tables(table, settings, test)
    except MemoryBudgetError:
        raise
    except FourfoldError:
        return None
    scores = result.scored.get("logistic")
    return None if scores is None or math.isnan(scores.auc_within_folds) else scores.auc_within_folds
