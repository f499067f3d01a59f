"""What a column, or a few together, do to the log-odds: partial dependence, which any classifier has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.analysis.fitted import FullFit
from engine.analysis.inspection.terms import axis_name
from engine.errors import format_number
from engine.features.matrix import DesignMatrix
from engine.features.steps import sources_of, transformed
from engine.features.trees import TreeTerms
from engine.models.classifier import FittedClassifier
from engine.models.pipeline import Pipeline
from engine.models.training import Training
from engine.threads import one_blas_thread

_POINTS = 25
_BULK = np.linspace(0.02, 0.98, 13)
_MOST_MAPS = 3
_BINS = 30
_MOST_VALUES = 20_000
# The other columns take their values from at most this many training rows, and from fewer when rows are long.
_BACKGROUND = 200
_BACKGROUND_CELLS = 20_000


@dataclass(frozen=True, eq=False)
class ColumnValues:
    """Values to try in one column, and how the training rows are spread over it."""

    column: int
    name: str
    levels: tuple[str, ...]
    x: np.ndarray  # in the user's units, or level numbers
    typical: int  # the place of the median or of the commonest level
    edges: np.ndarray
    shares: np.ndarray  # of the rows between the edges
    blank_share: float

    def label(self, place: int) -> str:
        return self.levels[place] if self.levels else format_number(self.x[place], 3, beside=np.ptp(self.x))


@dataclass(frozen=True, eq=False)
class PartialDependence:
    values: ColumnValues
    log_odds: np.ndarray  # at each value, less that at the typical one
    blank_log_odds: float | None


@dataclass(frozen=True, eq=False)
class JointDependence:
    across: ColumnValues
    up: ColumnValues
    held: ColumnValues | None  # a third column, at a few of its values
    log_odds: np.ndarray  # (held or 1, up, across), less that at the typical values


def columns_by_effect(fit: FullFit) -> list[int]:
    """The user's columns that the model uses, from the one that moves its scores most."""
    rows = fit.sample_rows(int(np.clip(10**6 // (fit.whole.layout.width + len(fit.classifier.fill)), 20, 500)))
    parts = fit.scorer.contributions(rows, fit.whole.present.tolist())[1]
    strength = np.abs(parts - parts.mean(axis=0) - (parts - parts.mean(axis=0)).mean(axis=2, keepdims=True)).mean(
        (0, 2)
    )
    used = used_columns(fit.scorer, rows)
    return [
        j
        for j in np.argsort(-strength, kind="stable").tolist()
        if j in used and fit.whole.variance[rows.layout.spans[j]].any()
    ]


def used_columns(classifier: FittedClassifier, rows: DesignMatrix) -> set[int]:
    """The places of the user's columns that reach the classifier after its steps."""
    made = transformed(rows[:1], Pipeline.of(classifier).steps).layout.columns
    return {rows.layout.places[name] for column in made for name in sources_of(column)}


def interactions(fit: FullFit) -> list[tuple[int, ...]]:
    """The sets of the user's columns that a step has joined. Those that tuning chose come the strongest first."""
    joined = [term["columns"] for term in fit.chosen.get("terms", [])] or fit.chosen.get("pairs", [])
    joined = [*joined, *((link["column"], link["on"]) for link in fit.chosen.get("dependencies", []))]
    known = fit.whole.layout.places
    places = (tuple(dict.fromkeys(known[name] for name in names if name in known)) for names in joined)
    return [columns for columns in places if len(columns) > 1]


def column_values(fit: FullFit, j: int, quantiles: np.ndarray | None = None) -> ColumnValues:
    """Every level, or else these quantiles: by default enough of them, and of even steps, to draw the bulk."""
    whole, feature = fit.whole, fit.inputs[j]
    blank_share = round(1 - whole.observed[:, j].sum() / whole.total, 12)
    if levels := feature.column.levels:
        shares, x = whole.level_counts(j).sum(axis=0) / whole.total, np.arange(len(levels))
        edges = np.arange(len(levels) + 1) - 0.5
        return ColumnValues(j, feature.name, levels, x, int(shares.argmax()), edges, shares, blank_share)
    values = _known_values(whole, j, blank_share)
    low, median, high = np.quantile(values, [0.005, 0.5, 0.995], method="nearest")
    low, high = (low, high) if low < high else (values.min(), values.max())
    x = np.quantile(values, np.linspace(0.005, 0.995, _POINTS) if quantiles is None else quantiles, method="nearest")
    if quantiles is None or x[0] == x[-1]:
        x = np.append(x, np.linspace(low, high, _POINTS if quantiles is None else 2))
    if quantiles is None and len(cuts := _steps_in(fit, feature.column.name)):  # so that each is drawn upright
        sides = np.append(cuts - 1e-4 * (high - low), cuts + 1e-4 * (high - low))
        x = np.append(x, sides[(low < sides) & (sides < high)])
    x = np.unique(np.append(x, median))
    edges = np.linspace(low, high, _BINS + 1)
    shares = np.histogram(values, edges)[0] / len(values)
    return ColumnValues(j, axis_name(feature), (), x, int(np.searchsorted(x, median)), edges, shares, blank_share)


def _steps_in(fit: FullFit, name: str) -> np.ndarray:
    """Where a step function of this number column alone may jump."""
    for step in fit.steps:
        if isinstance(step, TreeTerms) and any(term.columns == (name,) for term in step.terms):
            return next((it.edges for it in step.bins if it.column == name and it.edges is not None), np.zeros(0))
    return np.zeros(0)


def _known_values(whole: Training, j: int, blank_share: float) -> np.ndarray:
    """Enough of them to show how the column is spread."""
    if whole.data.weights is None:
        values = whole.data.rows[slice(whole.size) if blank_share > 0.5 else whole.spaced_rows(_MOST_VALUES)].decoded(j)
        return values[~np.isnan(values)]
    values = whole.data.rows[: whole.size].decoded(j)
    known = np.flatnonzero(~np.isnan(values))
    return whole.data.sampling[known].quantiles(values[known], np.linspace(0, 1, _MOST_VALUES))


def partial_dependence(fit: FullFit, j: int, k: int, against: int) -> PartialDependence:
    values = column_values(fit, j)
    tried = np.append(values.x, np.nan) if values.blank_share else values.x
    odds = _mean_log_odds(fit.scorer, _background(fit), {j: tried}, k, against)
    odds -= odds[values.typical]
    return PartialDependence(values, odds[: len(values.x)], float(odds[-1]) if values.blank_share else None)


def joint_dependence(fit: FullFit, columns: Sequence[int], k: int, against: int) -> JointDependence:
    """Of two or three columns. Of three, the one that loses least by it is held at a few values."""
    axes = [column_values(fit, j, _BULK) for j in columns]
    held = min(reversed(axes), key=lambda values: len(values.x)) if len(axes) > 2 else None
    across, up = (values for values in axes if values is not held)
    held = held and _few_values(fit, held)
    axes = [held, up, across] if held else [up, across]
    grids = np.meshgrid(*(values.x for values in axes), indexing="ij")
    tried = {values.column: grid.ravel() for values, grid in zip(axes, grids, strict=True)}
    rows = _background(fit, max(grids[0].size // 40, 4))
    odds = _mean_log_odds(fit.scorer, rows, tried, k, against).reshape(grids[0].shape)
    odds -= odds[tuple(values.typical for values in axes)]
    return JointDependence(across, up, held, odds.reshape(-1, *odds.shape[-2:]))


def _few_values(fit: FullFit, values: ColumnValues) -> ColumnValues:
    if len(values.x) <= _MOST_MAPS:
        return values
    if not values.levels:
        return column_values(fit, values.column, np.array([0.15, 0.85]))
    commonest = np.argsort(-values.shares, kind="stable")[:_MOST_MAPS]
    return replace(values, levels=tuple(values.levels[at] for at in commonest), x=commonest, typical=0)


def log_odds_at(fit: FullFit, tried: dict[int, np.ndarray], k: int, against: int) -> np.ndarray:
    """Of made-up rows, which `tried` gives a value in every column that the model uses."""
    return _mean_log_odds(fit.scorer, fit.sample_rows(1), tried, k, against)


def stability(
    fit: FullFit, refits: Sequence[FittedClassifier], columns: Sequence[int], k: int, against: int
) -> pd.DataFrame:
    """For each column, the log odds ratio between the two values in the bulk that the full fit puts farthest apart.

    Beside it stand its least and greatest among the refits, and how many of those use the column and agree in sign.
    """
    rows, found = _background(fit), {}
    refits = [refit for refit in refits if np.isfinite(refit.intercept[[k, against]]).all()]
    used = [used_columns(refit, rows) for refit in refits]
    for j in columns:
        values = column_values(fit, j, _BULK)
        odds = _mean_log_odds(fit.scorer, rows, {j: values.x}, k, against)
        ends = sorted([int(odds.argmin()), int(odds.argmax())]) if np.ptp(odds) else [0, len(odds) - 1]
        whole = odds[ends[1]] - odds[ends[0]]
        each = np.array([np.diff(_mean_log_odds(refit, rows, {j: values.x[ends]}, k, against))[0] for refit in refits])
        found[values.name] = {
            "from": values.label(ends[0]),
            "to": values.label(ends[1]),
            "log_odds_ratio": whole,
            "least": min(each, default=np.nan),
            "greatest": max(each, default=np.nan),
            "same_sign": int((each * whole > 1e-12).sum()),
            "used": sum(j in columns_used for columns_used in used),
            "folds": len(refits),
        }
    return pd.DataFrame.from_dict(found, orient="index")


def _background(fit: FullFit, thinning: int = 1) -> DesignMatrix:
    return fit.sample_rows(max(min(_BACKGROUND_CELLS // fit.whole.layout.width, _BACKGROUND) // thinning, 1))


@one_blas_thread()
def _mean_log_odds(
    classifier: FittedClassifier, rows: DesignMatrix, tried: dict[int, np.ndarray], k: int, against: int
) -> np.ndarray:
    """Over the rows, with some columns set to each of their tried values in turn. NaN is a blank."""
    count, layout = len(next(iter(tried.values()))), rows.layout
    matrix = np.tile(rows.matrix, count)
    for j, values in tried.items():
        column, values = layout.columns[j], np.repeat(values, len(rows))
        if column.levels:
            matrix[layout.spans[j]] = values == np.arange(column.width)[:, None]
        else:
            matrix[layout.spans[j]] = np.nan_to_num((values - column.centre) / column.scale)
        if j in layout.flags:
            matrix[layout.flags[j]] = np.isnan(values)
    scores = classifier.scores(DesignMatrix(layout, matrix))
    return (scores[k] - scores[against]).reshape(count, -1).mean(axis=1)
