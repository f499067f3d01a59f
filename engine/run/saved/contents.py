"""All that a saved model holds."""

from dataclasses import dataclass

import numpy as np

from engine.evaluation.decisions import Policy
from engine.models.rule import Rule
from engine.tables.features import Feature, numbers
from engine.tables.table import Table

# A value is far outside the training range once it is this share of the range's width beyond either end.
FAR = 0.25


@dataclass(frozen=True)
class Seen:
    """A numeric feature's training values in the user's units, with dates as days since 1970."""

    low: float
    typical: float
    high: float

    @classmethod
    def of(cls, table: Table, name: str, which: slice | np.ndarray) -> "Seen":
        values = numbers(table, name)[which]
        return cls(*np.quantile(values[np.isfinite(values)], [0, 0.5, 1], method="lower").tolist())

    def far(self, values: np.ndarray, log: str | None) -> np.ndarray:
        """Which of a feature's values, after any logarithm, lie far outside."""
        ends = np.array([self.low, self.high])
        low, high = (np.log(ends) if log == "log" else np.log1p(ends) if log else ends).tolist()
        return np.isfinite(values) & ((values < low - FAR * (high - low)) | (values > high + FAR * (high - low)))


@dataclass(frozen=True, eq=False)
class Contents:
    model: str
    target: str
    classes: tuple[str, ...]
    rows: int  # in the training table
    features: tuple[Feature, ...]
    seen: tuple[Seen | None, ...]  # for each feature; None for a categorical one
    missing: tuple[str, ...] | None  # the marks that meant "missing" in the training table, if they were set
    rule: Rule
    policy: Policy
    threshold: float | None  # the policy's cut as a probability
    chosen: str  # how the policy was chosen, such as "by hand"
    base_rate: float | None
