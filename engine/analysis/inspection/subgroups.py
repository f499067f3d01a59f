"""The subgroups of a QDA that takes each class to be a mixture, described by the training rows that they hold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.analysis.disclosure import FEWEST_IN_LEVEL
from engine.features.matrix import DesignMatrix
from engine.features.steps import sources_of, transformed
from engine.models.classifier import FittedClassifier, softmax
from engine.models.pipeline import Pipeline
from engine.models.qda.classifier import MixtureClassifier
from engine.models.training import Training

_MOST_ROWS, _MOST_TRAITS = 10_000, 3
# A trait moves a mean rank, or the share of a category, by this many of the class's standard deviations.
_MARKED = 0.3


@dataclass(frozen=True, eq=False)
class Subgroup:
    number: int  # from 1, as in the equation
    k: int
    share: float  # of its class
    traits: tuple[str, ...]  # such as "high age", the most marked first
    rows: DesignMatrix  # of its class, in the user's columns
    weights: np.ndarray  # how much of each row it accounts for
    columns: list[int]  # those that the model uses

    def averages(self) -> pd.Series:
        """Each number's mean and each category's share, where it is not blank."""
        found: dict[str, float] = {}
        for j in self.columns:
            column, blank = self.rows.layout.columns[j], self.rows.blank(j)
            weights = self.weights if blank is None else self.weights * ~blank
            means = (
                self.rows.values(j) @ weights / weights.sum() if _is_many(weights) else np.full(column.width, np.nan)
            )
            names = [f"{column.name} = {level}" for level in column.levels] or [column.name]
            found |= dict(zip(names, column.centre + column.scale * means, strict=True))
        return pd.Series(found)

    def outline(self, columns: list[int], log: tuple[bool, ...]) -> np.ndarray | None:
        """Its centre along one or two number columns, and then for two the ellipse that holds about half its rows."""
        values = np.array([self.rows.decoded(j) for j in columns])
        values[list(log)] = np.log(np.where(values > 0, values, np.nan))[list(log)]
        known = np.isfinite(values).all(axis=0)
        if not _is_many(weights := self.weights[known]):
            return None
        points = np.average(values[:, known], axis=1, weights=weights)[:, None]
        if len(columns) == 2:
            units = np.maximum(np.ptp(values[:, known], axis=1), 1e-300)[:, None]
            variances, axes = np.linalg.eigh(np.cov(values[:, known] / units, aweights=weights))
            angles, radii = np.linspace(0, 2 * np.pi, 41), np.sqrt(2 * np.log(2) * variances.clip(min=0))
            points = np.hstack([points, points + units * (axes * radii) @ [np.cos(angles), np.sin(angles)]])
        points[list(log)] = np.exp(points[list(log)])
        return points


def _is_many(weights: np.ndarray) -> bool:
    """Whether a weighted mean tells of no one person."""
    return bool(min(weights.sum(), weights.sum() ** 2 / max(weights @ weights, 1e-300)) >= FEWEST_IN_LEVEL)


def _standardised_traits(rows: DesignMatrix, columns: list[int]) -> tuple[list[str], np.ndarray]:
    """What a row may have more of than its class: a high or low rank in a number, a category, or a blank."""
    traits: dict[str, np.ndarray] = {}
    for j in columns:
        column = rows.layout.columns[j]
        if column.levels:
            traits |= dict(zip((f"{column.name} = {level}" for level in column.levels), rows.values(j), strict=True))
        else:
            ranks = pd.Series(rows.decoded(j)).rank(pct=True).fillna(0.5).to_numpy()
            traits |= {f"high {column.name}": ranks, f"low {column.name}": -ranks}
        if (blank := rows.blank(j)) is not None:
            traits[f"blank {column.name}"] = blank
    values = np.array([*traits.values()], float)
    return list(traits), (values - values.mean(axis=1, keepdims=True)) / (values.std(axis=1, keepdims=True) + 0.05)


def subgroups_of(fitted: FittedClassifier, whole: Training) -> list[Subgroup]:
    """None unless the fit is a mixture. One that accounts for only a few rows is left out."""
    pipeline, found = Pipeline.of(fitted), list[Subgroup]()
    if not isinstance(mixture := pipeline.final, MixtureClassifier):
        return found
    for k in sorted(set(mixture.owners)):
        places = np.flatnonzero(whole.data.truth[: whole.size] == k)
        sampling = whole.data.sampling[places]
        rows = whole.data.rows[places[sampling.draw(len(places), _MOST_ROWS, np.random.default_rng(0))]]
        made = transformed(rows, pipeline.steps)
        columns = sorted({rows.layout.places[name] for column in made.layout.columns for name in sources_of(column)})
        (names, traits), numbers = _standardised_traits(rows, columns), np.flatnonzero(np.equal(mixture.owners, k)) + 1
        for number, weights in zip(numbers.tolist(), softmax(mixture.subgroups(k).scores(made)), strict=True):
            if _is_many(weights):
                gaps = traits @ weights / weights.sum()
                marked = tuple(names[at] for at in np.argsort(-gaps)[:_MOST_TRAITS] if gaps[at] > _MARKED)
                found.append(Subgroup(number, k, weights.mean(), marked, rows, weights, columns))
    return found
