"""A set of smooth terms with their penalties, fitted in every inner fold, and the moves that tuning makes from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from engine.limits import check_memory
from engine.models.logistic.terms import LINEAR, AdditiveTerms
from engine.models.tuning.inner import InnerFolds, local_grid_search
from engine.models.tuning.ridge import (
    INTERCEPT_PENALTY,
    ROUGH,
    RidgeFits,
    RidgeProblems,
    one_hot_targets,
    probabilities_and_losses,
)

# A richer model must lower the inner loss by this share.
LEAST_GAIN = 1e-3
PATH = 3.0 ** np.arange(-7, 8)
# The degrees of freedom with which a term's own penalty is drawn toward the one that its kind shares.
_PRIOR_DEGREES = 0.3


@dataclass(frozen=True, eq=False)
class Candidate:
    """Some terms, fitted in every inner fold and on all the searched rows."""

    terms: AdditiveTerms
    problems: RidgeProblems
    penalties: np.ndarray  # (problems, terms)
    fits: RidgeFits

    @classmethod
    def solved(
        cls,
        terms: AdditiveTerms,
        problems: RidgeProblems,
        penalties: np.ndarray,
        start: np.ndarray,
        tolerance: float = ROUGH,
    ) -> Self:
        by_design_column = np.repeat(penalties, terms.sizes, axis=1) / terms.variances
        by_design_column = np.column_stack([np.full(len(by_design_column), INTERCEPT_PENALTY), by_design_column])
        return cls(terms, problems, penalties, problems.solve(by_design_column, start, tolerance))

    @cached_property
    def probabilities(self) -> np.ndarray:
        """The probabilities of the fit to all the searched rows."""
        return probabilities_and_losses(self.fits.odds[-1:], self.problems.targets)[0][0]

    def with_penalties(self, penalties: np.ndarray, tolerance: float = ROUGH) -> Self:
        return self.solved(self.terms, self.problems, penalties, self.fits.coefficients, tolerance)

    def better_of(self, other: Self) -> Self:
        return other if other.fits.loss < self.fits.loss * (1 - LEAST_GAIN) else self

    def along_path(self, kind: int) -> Self:
        """With the best penalty for one kind of term. Each fit starts from its neighbour's answer."""
        found, moving = {1.0: self}, self.terms.kinds == kind

        def loss(factor: float) -> float:
            if factor not in found:
                near = found[min(found, key=lambda other: abs(np.log(other / factor)))]
                found[factor] = near.with_penalties(self.penalties * np.where(moving, factor, 1))
            return found[factor].fits.loss

        path = PATH if kind == LINEAR else 1 / PATH
        return found[local_grid_search(loss, path.tolist(), gain=LEAST_GAIN)[0]]

    def extended(self, terms: AdditiveTerms, folds: InnerFolds, penalty: float) -> Self:
        problems = ridge_problems(folds, terms.design_columns(folds.sample.rows, self.problems.design_columns))
        coefficients = np.pad(
            self.fits.coefficients,
            [(0, 0), (0, 0), (0, len(problems.design_columns) - len(self.problems.design_columns))],
        )
        added = len(terms.sizes) - len(self.terms.sizes)
        penalties = np.pad(self.penalties, [(0, 0), (0, added)], constant_values=penalty)
        return self.solved(terms, problems, penalties, coefficients)

    def with_only_pairs(self, kept: np.ndarray, folds: InnerFolds) -> Self:
        """Fitted again without the pairs for which `kept` is false. Their design columns are written over."""
        if kept.all():
            return self
        of_terms = np.append(np.ones(len(self.terms.sizes) - len(kept), bool), kept)
        of_columns = np.append(True, of_terms.repeat(self.terms.sizes))
        terms = replace(self.terms, pairs=tuple(compress(self.terms.pairs, kept)))
        design_columns = self.problems.design_columns
        for place, source in enumerate(np.flatnonzero(of_columns).tolist()):
            design_columns[place] = design_columns[source]
        problems = ridge_problems(folds, design_columns[: of_columns.sum()])
        return self.solved(terms, problems, self.penalties[:, of_terms], self.fits.coefficients[:, :, of_columns])

    def rises_without_pairs(self) -> np.ndarray:
        """How much the inner loss rises when each pair alone is left out."""
        stops, rises = 1 + np.cumsum(self.terms.sizes), []
        for term in range(len(stops) - len(self.terms.pairs), len(stops)):
            block = slice(stops[term - 1], stops[term])
            odds = self.fits.odds - self.fits.coefficients[:, :, block] @ self.problems.design_columns[block]
            rises.append(self.problems.tested_loss(probabilities_and_losses(odds, self.problems.targets)[1]))
        return np.array(rises) - self.fits.loss

    def with_adaptive_penalties(self, ridge_is_set: bool) -> Self:
        """With a penalty for each term by MacKay's update: its degrees of freedom over its squared weights.

        Each inner fold uses its own weights, so the inner loss judges the update fairly.
        """
        terms, coefficients = self.terms, self.fits.coefficients
        starts = np.cumsum(terms.sizes) - terms.sizes
        squares = np.add.reduceat(np.square(coefficients[:, :, 1:]).sum(axis=1) / terms.variances, starts, axis=1)
        assert self.problems.preconditioner
        by_design_column = self.problems.preconditioner.factorise(self.fits.penalties[-1, 0]).effective_degrees()
        effective_degrees = np.add.reduceat(by_design_column[1:], starts) * max(coefficients.shape[1] - 1, 1)
        penalties = (effective_degrees + _PRIOR_DEGREES) / (squares + _PRIOR_DEGREES / self.penalties)
        return self.with_penalties(np.where((terms.kinds == LINEAR) & ridge_is_set, self.penalties, penalties))


def ridge_problems(folds: InnerFolds, design_columns: np.ndarray) -> RidgeProblems:
    classes = len(folds.present) if len(folds.present) > 2 else 1
    numbers = 3 * design_columns.size + classes * (
        2 * len(design_columns) * min(design_columns.shape) + 60 * design_columns.shape[1]
    )
    check_memory(4 * numbers, "Tuning logistic regression", "Choose fewer columns, or merge some classes.")
    return RidgeProblems(design_columns, one_hot_targets(folds.truth, len(folds.present)), folds, folds.sample.weights)
