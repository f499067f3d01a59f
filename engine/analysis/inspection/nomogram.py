"""A nomogram: a model whose log-odds are a sum over the columns, restated as points to be read off rulers and added."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine.analysis.fitted import FullFit
from engine.analysis.inspection.effects import column_values, log_odds_at, used_columns
from engine.errors import FourfoldError, format_number
from engine.features.columns import BlankFlags, KeptColumns, MergedLevels
from engine.features.imputation import Imputation
from engine.features.steps import Recalibration

MOST_COLUMNS, MOST_LEVELS = 12, 12
FULL_POINTS = 100  # what the strongest column spans

_KEEP_EFFECTS_STRAIGHT = KeptColumns, BlankFlags, MergedLevels, Imputation, Recalibration
# A crowded ruler keeps those that come first.
_CHANCES = np.array([0.5, 0.1, 0.9, 0.01, 0.99, 0.001, 0.999, 0.3, 0.7, 0.05, 0.95, 0.2, 0.8, 0.4, 0.6])


class Ruler(NamedTuple):
    name: str
    labels: list[str]
    points: np.ndarray
    is_categorical: bool = False


@dataclass(frozen=True, eq=False)
class Nomogram:
    """The log-odds are `constant + log_odds_per_point * total`."""

    columns: list[Ruler]
    constant: float
    log_odds_per_point: float

    @property
    def most_points(self) -> float:
        return float(sum(ruler.points.max() for ruler in self.columns))

    @property
    def probability(self) -> Ruler:
        """Round probabilities that some total reaches, and those at the ends of a narrow range."""
        chances = _CHANCES
        ends = expit(np.clip(self.constant + self.log_odds_per_point * np.r_[0, self.most_points], -30, 30))
        if ((ends[0] <= chances) & (chances <= ends[1])).sum() < 4:
            chances = round_numbers(*ends)
        chances = chances[(ends[0] <= chances) & (chances <= ends[1])]
        totals = (logit(chances) - self.constant) / self.log_odds_per_point
        return Ruler("Probability", [f"{format_number(100 * chance, 6)}%" for chance in chances], totals)


def round_numbers(low: float, high: float, most_steps: int = 10) -> np.ndarray:
    """Evenly spaced, from at or below `low` to at or above `high`."""
    power = 10.0 ** np.floor(np.log10((high - low) / most_steps))
    step = next(power * times for times in (1, 2, 5, 10) if (high - low) / (power * times) <= most_steps * (1 + 1e-9))
    return step * np.arange(np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9) + 1) + 0.0


def _round_multiples(low: float, high: float) -> np.ndarray:
    """The same for a logarithmic scale: 1, 2, 5, 10 and so on."""
    if high < 10 * low:
        return (even := round_numbers(low, high))[even > 0]
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    ticks = np.outer(powers, [1, 2, 5] if high < 1e4 * low else [1]).ravel()
    first, last = np.searchsorted(ticks, [low * (1 + 1e-9), high * (1 - 1e-9)])
    return ticks[max(first - 1, 0) : last + 1]


def _ticks(fit: FullFit, j: int) -> tuple[np.ndarray, list[str]]:
    """Values as the model takes them, with their labels. They cover the bulk, and so show no one row's extreme."""
    values, feature = column_values(fit, j), fit.inputs[j]
    if values.levels:
        return values.x, list(values.levels)
    low, high = values.edges[[0, -1]]
    if feature.log == "log":
        x = np.log(ticks := _round_multiples(np.exp(low), np.exp(high)))
    elif feature.log:
        low, high = np.expm1([low, high])
        ticks = _round_multiples(max(low, 1), high) if high > 10 else round_numbers(low, high)
        x = np.log1p(ticks := np.unique(np.append(ticks, [0.0] * int(low < 1))))
    else:
        whole = np.allclose(values.x[[0, values.typical, -1]] % 1, 0, atol=1e-9) and high - low >= 1
        x = ticks = round_numbers(low, high, min(10, round(high - low)) if whole else 10)
    if feature.source == "date":
        return x, [str(day).removesuffix(" 00:00:00") for day in pd.to_datetime(ticks, unit="D").round("s")]
    return x, [format_number(tick, 12) for tick in ticks]


def nomogram(fit: FullFit, k: int, against: int) -> Nomogram:
    """Of the model that scores rows. Each column's lowest risk is 0 points, as in Harrell's rms."""
    if not all(isinstance(step, _KEEP_EFFECTS_STRAIGHT) for step in fit.steps):
        raise FourfoldError("A nomogram needs straight effects that add up, and this model has curves or interactions.")
    used = sorted(used_columns(fit.scorer, fit.sample_rows(1)))
    used = [j for j in used if fit.whole.variance[fit.whole.layout.spans[j]].any()]
    if len(used) > MOST_COLUMNS:
        raise FourfoldError(
            f"A nomogram has room for {MOST_COLUMNS} columns, and this model uses {len(used):,}. Choose fewer features."
        )
    if crowded := next((fit.inputs[j] for j in used if fit.inputs[j].column.width > MOST_LEVELS), None):
        raise FourfoldError(
            f"A nomogram has room for {MOST_LEVELS} levels of a column, and '{crowded.name}' has "
            f"{crowded.column.width:,}. Group its levels in a new column."
        )
    ticks = {j: _ticks(fit, j) for j in used}

    def log_odds(j: int) -> np.ndarray:
        others = {i: np.full(len(ticks[j][0]), x[0]) for i, (x, _) in ticks.items()}
        return log_odds_at(fit, others | {j: ticks[j][0]}, k, against)

    odds = {j: log_odds(j) for j in used}
    if (widest := max(map(np.ptp, odds.values()), default=0)) < 1e-9:
        raise FourfoldError("This model gives every row the same probability, so it has no nomogram.")
    unit = widest / FULL_POINTS
    rulers = [
        Ruler(fit.inputs[j].name, ticks[j][1], (line - line.min()) / unit, bool(fit.inputs[j].column.levels))
        for j, line in odds.items()
        if np.ptp(line) > 1e-9 * widest
    ]
    return Nomogram(rulers, odds[used[0]][0] - sum(line[0] - line.min() for line in odds.values()), unit)
