"""What the columns that are known only afterwards do to the figures."""

import math
from collections.abc import Collection

from engine.analysis.compare import compare_tables
from engine.errors import FourfoldError
from engine.limits import MemoryBudgetError
from engine.settings import Settings, Stage
from engine.tables.table import Table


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
