"""What a saved model keeps of its past: the figures that it had at development, and the model that it came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, FiniteFloat

from engine.evaluation.assessment import Assessment
from engine.evaluation.folds import EvaluatedRows
from engine.scoring.overlap import RowSketch

RANKING_KEYS = ("auc", "gini", "ks")
CALIBRATION_KEYS = ("observed_expected", "calibration_slope", "calibration_intercept", "brier", "log_loss")
THRESHOLD_KEYS = ("recall", "specificity", "precision", "npv", "error")
FOLLOWED_KEYS = (*RANKING_KEYS, *CALIBRATION_KEYS, *THRESHOLD_KEYS)


@dataclass(frozen=True)
class Figures:
    """A model's performance on one set of rows. An undefined metric is left out."""

    rows: Annotated[int, Field(ge=1)]
    measured_on: str
    held_out: bool
    threshold: FiniteFloat | None  # at which `confusion` and the THRESHOLD_KEYS were counted
    confusion: tuple[tuple[Annotated[FiniteFloat, Field(ge=0)], ...], ...]  # [true class][predicted class]
    metrics: Mapping[str, FiniteFloat]
    intervals: Mapping[str, tuple[FiniteFloat, FiniteFloat]]

    @classmethod
    def of(cls, assessment: Assessment, evaluated: EvaluatedRows, threshold: float | None) -> Self:
        """Under cross-validation the AUC is that within folds, since pooling biases it down."""
        metrics, intervals = dict(assessment.metrics), dict(assessment.intervals)
        if evaluated.split.has_folds and (auc := metrics["auc_within_folds"]) is not None:
            metrics |= {"auc": auc, "gini": 2 * auc - 1}
            if ends := intervals.get("auc_within_folds"):
                intervals |= {"auc": ends, "gini": (2 * ends[0] - 1, 2 * ends[1] - 1)}
        return cls(
            evaluated.observations,
            evaluated.measured_on,
            evaluated.split.holds_out,
            threshold,
            tuple(map(tuple, assessment.confusion.astype(float).tolist())),
            {key: value for key in FOLLOWED_KEYS if (value := metrics[key]) is not None},
            {key: ends for key in FOLLOWED_KEYS if (ends := intervals.get(key)) and ends[1] - ends[0] < 1e100},
        )


@dataclass(frozen=True, eq=False)
class Parent:
    """The model that this one recalibrates: new score of class k = intercepts[k] + slope x the parent's."""

    fingerprint: Annotated[str, Field(pattern="^[0-9a-f]{8}$")]
    rows: Annotated[int, Field(ge=1)]  # that the line was fitted to
    intercepts: tuple[FiniteFloat, ...]
    slope: Annotated[FiniteFloat, Field(gt=0)]
    sketch: RowSketch  # of those rows
