"""Whether a model still holds: its figures on later rows, tested against those at development.

A finding must be beyond chance and large enough to matter. Of the 5% of false alarms that are allowed, half go to the
AUC, and a quarter each to the level and the slope of the probabilities.
"""

import math
from dataclasses import dataclass
from typing import Literal

from scipy.special import ndtri

from engine.evaluation.intervals import quantile
from engine.scoring.development import Figures

LEAST_FALL = 0.02  # in AUC, that is reported
RULED_OUT_FALL = 0.05  # that the rows must exclude before a model is said to hold
_TOLERATED = {"observed_expected": 0.9, "calibration_slope": 0.8}  # as ratios, either way
Status = Literal["holds", "miscalibrated", "ranks_worse", "no_skill", "inconclusive"]


@dataclass(frozen=True)
class Standing:
    status: Status
    worse: tuple[str, ...] = ()  # the metrics that are clearly worse than at development
    possible_fall: float | None = None  # the greatest fall in AUC that the rows allow, with 95% confidence


def standing(development: Figures | None, later: Figures) -> Standing:
    worse = tuple(key for key in _TOLERATED if _drifted(key, development, later))
    if "auc" not in later.intervals:
        return Standing("inconclusive")
    possible_fall = None
    if development and "auc" in development.intervals and "auc" in development.metrics:
        fall = development.metrics["auc"] - later.metrics["auc"]
        (below, above), (later_below, later_above) = _errors("auc", development), _errors("auc", later)
        possible_fall = fall + float(ndtri(0.95)) * math.hypot(above, later_below)
        if fall >= LEAST_FALL and fall > ndtri(1 - 0.025) * math.hypot(below, later_above):
            return Standing("ranks_worse", ("auc", *worse), possible_fall)
    low, high = later.intervals["auc"]
    if low <= 0.5:
        return Standing("no_skill" if high < 0.5 + 2 * RULED_OUT_FALL else "inconclusive", worse, possible_fall)
    if worse:
        return Standing("miscalibrated", worse, possible_fall)
    holds = possible_fall is not None and possible_fall < RULED_OUT_FALL
    return Standing("holds" if holds else "inconclusive", (), possible_fall)


def _errors(key: str, figures: Figures) -> tuple[float, float]:
    """The standard errors below and above a figure, recovered from its interval, after Zou and Donner."""
    value = figures.metrics[key]
    low, high = figures.intervals.get(key, (value, value))
    return (value - low) / quantile(), (high - value) / quantile()


def _drifted(key: str, development: Figures | None, later: Figures) -> bool:
    """Whether a figure whose ideal is 1 lies clearly beyond both that and its value at development."""
    if key not in later.intervals or key not in later.metrics:
        return False
    value, references = later.metrics[key], [(1.0, (0.0, 0.0))]
    if development and key in development.metrics:
        references.append((development.metrics[key], _errors(key, development)))
    (below, above), critical = _errors(key, later), ndtri(1 - 0.0125 / 2)
    if value < 1:
        return all(
            value < min(_TOLERATED[key] * it, it - critical * math.hypot(above, ses[0])) for it, ses in references
        )
    return all(value > max(it / _TOLERATED[key], it + critical * math.hypot(below, ses[1])) for it, ses in references)
