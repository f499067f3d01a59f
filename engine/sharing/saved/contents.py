"""All that a saved model holds."""

from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.decisions import decision_rule, goal_of, thresholds_of
from engine.analysis.result import Result
from engine.evaluation.decisions import DecisionRule
from engine.evaluation.goals import Goal
from engine.features.design import Design
from engine.features.encoding import Feature
from engine.models.classifier import FittedClassifier
from engine.tables.lookup import numbers
from engine.tables.table import Table

# A value is far outside the training range once it is this share of the range's width beyond either end.
FAR = 0.25


@dataclass(frozen=True)
class TrainingRange:
    """A numeric feature's training values in the user's units, with dates as days since 1970."""

    low: float
    typical: float
    high: float

    @classmethod
    def of(cls, table: Table, name: str, which: slice | np.ndarray) -> "TrainingRange":
        values = numbers(table, name)[which]
        return cls(*np.quantile(values[np.isfinite(values)], [0, 0.5, 1], method="lower").tolist())

    def far(self, values: np.ndarray, log: str | None) -> np.ndarray:
        """Which of a feature's values, after any logarithm, lie far outside."""
        ends = np.array([self.low, self.high])
        low, high = (np.log(ends) if log == "log" else np.log1p(ends) if log else ends).tolist()
        return np.isfinite(values) & ((values < low - FAR * (high - low)) | (values > high + FAR * (high - low)))


@dataclass(frozen=True, eq=False)
class SavedModel:
    model: str
    target: str
    classes: tuple[str, ...]
    rows: int  # in the training table
    features: tuple[Feature, ...]
    seen: tuple[TrainingRange | None, ...]  # for each feature; None for a categorical one
    missing: tuple[str, ...] | None  # the marks that meant "missing" in the training table, if they were set
    rule: FittedClassifier
    policy: DecisionRule
    threshold: float | None  # the policy's cut as a probability
    chosen: str  # how the policy was chosen, such as "by hand"
    base_rate: float | None


def training_values(design: Design) -> tuple[TrainingRange | None, ...]:
    train = design.train
    return tuple(
        None if own.column.levels else TrainingRange.of(train.table, own.name, train.which) for own in design.features
    )


def saved_model(
    result: Result, model: str, rule: FittedClassifier, seen: tuple[TrainingRange | None, ...]
) -> SavedModel:
    """`rule` is the model's fit to all rows."""
    design, policy = result.prepared.design, decision_rule(result, model)
    train, counts = design.train, result.prepared.folds.whole.count
    # This fit's priors come from all rows, and not from the training part of a single split.
    policy = replace(policy, shift=Goal.of(result.settings, result.classes, result.focus, counts / counts.sum()).shift)
    return SavedModel(
        model,
        result.target,
        result.classes,
        len(train.truth),
        design.features,
        seen,
        result.settings.missing,
        rule,
        policy,
        None if policy.cut is None else thresholds_of(result)[model],
        goal_of(result).text,
        result.settings.base_rate,
    )
