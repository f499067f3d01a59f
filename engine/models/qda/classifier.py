"""A fitted QDA in which each class is a mixture of Gaussians, its subgroups."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import NonNegativeInt

from engine.expressions.tree import LARGEST_EXPONENT, Expression, apply, constant, guarded, named, total
from engine.features.arrays import Array
from engine.features.matrix import DesignMatrix, Layout
from engine.models.classifier import FittedClassifier, QuadraticClassifier, softmax


@dataclass(frozen=True, eq=False)
class MixtureClassifier(FittedClassifier):
    """score_k = intercept_k + log sum over its subgroups m of exp(height_m - |whitening_m x - centre_m|^2 / 2)"""

    owners: tuple[NonNegativeInt, ...]  # each subgroup's class. Those of a class are listed from the largest
    heights: Annotated[np.ndarray, Array(("subgroups",))]
    whitening: Annotated[np.ndarray, Array(("subgroups", "rank", "width"))]
    centre: Annotated[np.ndarray, Array(("subgroups", "rank"))]
    kind: Literal["mixture"] = "mixture"

    def subgroups(self, k: int | None = None) -> QuadraticClassifier:
        """Those of a class, or all, as if each were a class."""
        which = slice(None) if k is None else np.equal(self.owners, k)
        return QuadraticClassifier(self.fill, self.heights[which], self.whitening[which], self.centre[which])

    def scores(self, rows: DesignMatrix) -> np.ndarray:
        scores = np.zeros((len(self.intercept), len(rows)))
        for k in set(self.owners):
            scores[k] = _log_sum_exp(self.subgroups(k).scores(rows))
        return scores + self.intercept[:, None]

    def contributions(self, rows: DesignMatrix, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """A weighted mean of the subgroups' own.

        Weighting them by how well they fit the average row understates a score's change, and weighting them by how
        well they fit the row itself overstates it. So one blend of those weights adds up exactly.
        """
        averages, parts = self.intercept[classes], np.zeros((len(classes), len(rows.layout.columns), len(rows)))
        for place, k in enumerate(classes):
            if k not in self.owners:
                continue
            subgroups = self.subgroups(k)
            ends = subgroups.scores(rows)
            starts = subgroups.contributions(rows[:0], list(range(len(ends))))[0][:, None]
            before, after = softmax(starts), softmax(ends)
            least, most = ((weights * (ends - starts)).sum(axis=0) for weights in (before, after))
            blend = ((_log_sum_exp(ends) - _log_sum_exp(starts) - least) / np.maximum(most - least, 1e-300)).clip(0, 1)
            for m, weights in enumerate(before + blend * (after - before)):
                parts[place] += weights * subgroups.contributions(rows, [m])[1][0]
            averages[place] += _log_sum_exp(starts).item()
        return averages, parts

    def score_expressions(self, layout: Layout, values: Mapping[str, Expression]) -> list[Expression]:
        forms = enumerate(self.subgroups().score_expressions(layout, values), 1)
        each, scores = [named(f"Subgroup {number}", form) for number, form in forms], []
        for k, intercept in enumerate(self.intercept):
            own = [score for score, owner in zip(each, self.owners, strict=True) if owner == k]
            if len(own) < 2:
                scores.append(total([intercept, *own]) if own else constant(0))
                continue
            top = named(f"Top subgroup of class {k + 1}", apply("greatest", *own))
            whole = total(apply("exp", guarded(score - top, -LARGEST_EXPONENT, LARGEST_EXPONENT)) for score in own)
            scores.append(intercept + top + replace(apply("ln", whole), nullable=top.nullable))  # it is at least 1
        return scores

    def check(self, layout: Layout) -> None:
        trained = set(np.flatnonzero(np.isfinite(self.intercept)).tolist())
        if len(self.owners) != len(self.heights) or set(self.owners) != trained:
            raise ValueError("should have a class in 'owners' for each subgroup, and a subgroup for each class")


def _log_sum_exp(scores: np.ndarray) -> np.ndarray:
    top = scores.max(axis=0)
    return top + np.log(np.exp(scores - top).sum(axis=0))
