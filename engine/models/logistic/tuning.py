"""Tune logistic regression: a ridge penalty, then curves, then pairs, each kept only if the inner loss falls."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from engine.features.curves import CURVES, shares_with_tails
from engine.features.matrix import Layout
from engine.features.pairs import named_pairs
from engine.features.steps import places_from, sources_of
from engine.limits import check_memory
from engine.models.logistic.fitting import RIDGE
from engine.models.logistic.screening import significant_pairs
from engine.models.logistic.terms import LINEAR, PAIR, SPLINE, AdditiveTerms, SmoothAxis, StreamedDesign
from engine.models.options import Options
from engine.models.tuning.inner import (
    AMPLE_ROWS,
    MAX_TRANSFORMED_COLUMNS,
    InnerFolds,
    TunedFit,
    in_row_span,
    local_grid_search,
)
from engine.models.tuning.ridge import (
    FINE,
    INTERCEPT_PENALTY,
    ROUGH,
    SINGLE,
    Preconditioner,
    RidgeFits,
    RidgeProblems,
    one_hot_targets,
    probabilities_and_losses,
)

# Pairs are added a few at a time, since what the first ones explain is no longer there for their near copies to find.
PAIRS_PER_ROUND, PAIR_ROUNDS = 6, 3
# Pairs are searched for among at most this many numbers and levels, and past half as many numbers curves are coarser.
MOST_PAIRED = 400
# A richer model must lower the inner loss by this share.
LEAST_GAIN = 1e-3
# A curve is said to bend if a straight line in its place would add this much deviance.
NONLINEAR_DEVIANCE = 9.0
_PATH = 3.0 ** np.arange(-7, 8)
# The degrees of freedom with which a term's own penalty is drawn toward the one that its kind shares.
_PRIOR_DEGREES = 0.3
# Bounds on the work of one Hessian, in multiplications, and on the numbers in the design columns.
_MOST_WORK, _MOST_NUMBERS = 3e10, 2**25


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

        path = _PATH if kind == LINEAR else 1 / _PATH
        return found[local_grid_search(loss, path.tolist(), gain=LEAST_GAIN)[0]]

    def extended(self, terms: AdditiveTerms, folds: InnerFolds, penalty: float) -> Self:
        problems = _problems(folds, terms.design_columns(folds.sample.rows, self.problems.design_columns))
        coefficients = np.pad(
            self.fits.coefficients,
            [(0, 0), (0, 0), (0, len(problems.design_columns) - len(self.problems.design_columns))],
        )
        added = len(terms.sizes) - len(self.terms.sizes)
        penalties = np.pad(self.penalties, [(0, 0), (0, added)], constant_values=penalty)
        return self.solved(terms, problems, penalties, coefficients)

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


def _problems(folds: InnerFolds, design_columns: np.ndarray) -> RidgeProblems:
    classes = len(folds.present) if len(folds.present) > 2 else 1
    numbers = 3 * design_columns.size + classes * (
        2 * len(design_columns) * min(design_columns.shape) + 60 * design_columns.shape[1]
    )
    check_memory(4 * numbers, "Tuning logistic regression", "Choose fewer columns, or merge some classes.")
    return RidgeProblems(design_columns, one_hot_targets(folds.truth, len(folds.present)), folds, folds.sample.weights)


def _linear_candidate(folds: InnerFolds, terms: AdditiveTerms, ridge: float, start: float) -> Candidate:
    problems = _problems(folds, terms.design_columns(folds.sample.rows))
    penalties = np.full((len(problems.train_mask), len(terms.sizes)), ridge or start)
    found = Candidate.solved(terms, problems, penalties, problems.null_coefficients())
    return found if ridge else found.along_path(LINEAR)


def _in_span(folds: InnerFolds, terms: AdditiveTerms, ridge: float) -> tuple[float, np.ndarray]:
    """The penalty and the weights for more columns than rows. They lie in the span of the rows, so are found there."""
    design_columns = terms.standardiser.transform(folds.sample.rows)
    points = in_row_span(design_columns)
    problems = _problems(folds, np.vstack([np.ones(len(folds.truth)), points], dtype=SINGLE))
    start, found = len(design_columns) / 100, dict[float, RidgeFits]()

    def solve(penalty: float, tolerance: float = ROUGH) -> float:
        near = min(found, key=lambda other: abs(np.log(other / penalty)), default=None)
        coefficients = problems.null_coefficients() if near is None else found[near].coefficients
        found[penalty] = problems.solve(
            np.append(INTERCEPT_PENALTY, np.full(len(points), penalty)), coefficients, tolerance
        )
        return found[penalty].loss

    ridge = ridge or local_grid_search(solve, (start * _PATH[3:-3] * 9).tolist(), gain=LEAST_GAIN)[0]
    solve(ridge, FINE)
    coefficients = found[ridge].coefficients[-1].astype(float)
    return ridge, np.column_stack(
        [coefficients[:, 0], np.linalg.lstsq(points, coefficients[:, 1:].T)[0].T @ design_columns.T]
    )


def choose_ridge(folds: InnerFolds, options: Options) -> float:
    terms = AdditiveTerms.of(folds.sample)
    if terms.layout.width > len(folds.truth):
        return _in_span(folds, terms, 0)[0]
    return float(_linear_candidate(folds, terms, 0, 10.0).penalties[0, 0])


def _max_design_columns(rows: int, classes: int) -> int:
    by_work = max((_MOST_WORK / classes / rows) ** 0.5, _MOST_WORK / classes / rows**2)
    return int(min(by_work, _MOST_NUMBERS / rows))


def _with_splines(best: Candidate, folds: InnerFolds, options: Options) -> Candidate:
    rows, named = folds.sample.rows, places_from(folds.sample.rows.layout, options[CURVES])
    numeric = np.flatnonzero(~rows.layout.categorical).tolist()
    room = _max_design_columns(len(rows), len(best.problems.targets)) * 3 // 4 - len(best.problems.design_columns)
    pieces = min(folds.pieces if 2 * len(numeric) <= MOST_PAIRED else 3, room // max(len(numeric), 1) - 4)
    numeric, quantiles = (numeric, shares_with_tails(pieces)) if pieces >= 2 else (named, shares_with_tails(4))
    splines = tuple(
        spline for j in numeric if (spline := SmoothAxis.of(rows, j, quantiles)) and spline.axis.knots is not None
    )
    if not splines:
        return best
    curved = best.extended(replace(best.terms, splines=splines), folds, max(best.penalties[0, 0], 3)).along_path(SPLINE)
    if named or best.better_of(curved) is curved:
        return curved if options[RIDGE] else curved.along_path(LINEAR)
    return best


def _with_pairs(best: Candidate, folds: InnerFolds, options: Options) -> Candidate:
    rows = folds.sample.rows
    grid, named = np.linspace(0, 1, 7 if len(rows) >= AMPLE_ROWS else 5), named_pairs(rows.layout, options.settings)
    searched = rows.layout.width <= MOST_PAIRED
    places = range(len(rows.layout.columns)) if searched else sorted({j for pair in named for j in pair})
    axes = {j: axis for j in places if (axis := SmoothAxis.of(rows, j, grid))}

    def adding(pairs: list[tuple[SmoothAxis, SmoothAxis]]) -> Candidate:
        terms = replace(best.terms, pairs=(*best.terms.pairs, *pairs))
        if best.terms.pairs:
            return best.extended(terms, folds, best.penalties[-1, -1])
        return best.extended(terms, folds, 1.0).along_path(PAIR)

    if asked := [(axes[a], axes[b]) for a, b in named if a in axes and b in axes]:
        best = adding(asked)
    for _ in range(PAIR_ROUNDS if searched and len(axes) > 1 else 0):
        if len(best.problems.design_columns) > _max_design_columns(len(rows), len(best.problems.targets)):
            break
        found = significant_pairs(folds.sample, list(axes.values()), best.probabilities, best.problems.targets)
        found = [pair for pair in found if pair not in best.terms.pairs][:PAIRS_PER_ROUND]
        if not found or best.better_of(paired := adding(found)) is best:
            break
        best = paired
    return best


def _on_all_rows(best: Candidate, folds: InnerFolds) -> np.ndarray:
    """The weights, from the search's answer and with its Hessian."""
    rows, searched = folds.data.rows, best.problems
    design_columns, targets, preconditioner = searched.design_columns, searched.targets, searched.preconditioner
    if folds.sample is not folds.data:
        preconditioner = Preconditioner(
            design_columns,
            best.probabilities,
            searched.train_mask[-1] * SINGLE(folds.data.class_counts.sum() / folds.sample.class_counts.sum()),
        )
        design_columns = (
            StreamedDesign(best.terms, rows)
            if len(design_columns) * len(rows) > _MOST_NUMBERS
            else best.terms.design_columns(rows)
        )
        targets = one_hot_targets(np.searchsorted(folds.present, folds.data.truth), len(folds.present))
    problems = RidgeProblems(design_columns, targets, weights=folds.data.weights)
    problems.preconditioner = preconditioner
    tolerance = FINE if folds.sample is folds.data else ROUGH / 5
    return problems.solve(best.fits.penalties[-1], best.fits.coefficients[-1:], tolerance).coefficients[0]


def tune(folds: InnerFolds, options: Options) -> TunedFit:
    rows, ridge = folds.sample.rows, options[RIDGE]
    terms, named = AdditiveTerms.of(folds.sample), options[CURVES] or named_pairs(rows.layout, options.settings)
    if len(rows.layout.columns) > MAX_TRANSFORMED_COLUMNS and rows.layout.width > len(folds.data.truth) and not named:
        penalty, coefficients = _in_span(folds, terms, ridge)
        return TunedFit(*terms.fitted(coefficients, folds), {} if ridge else {"ridge": penalty})
    best = _linear_candidate(folds, terms, ridge, 10.0)
    if scores := folds.normal_scores():
        best = best.better_of(
            _linear_candidate(folds, AdditiveTerms.of(folds.sample, scores), ridge, best.penalties[0, 0])
        )
    best = _with_splines(best, folds, options) if scores or named else best
    chosen: dict[str, Any] = {"normal_scores": best.terms.scores is not None}
    chosen |= {} if ridge else {"ridge": float(best.penalties[0, 0])}
    best = best.better_of(best.with_adaptive_penalties(bool(ridge)))
    best = _with_pairs(best, folds, options)
    if best.terms.pairs:
        best = best.better_of(best.with_adaptive_penalties(bool(ridge)))
    steps, final = best.terms.fitted(_on_all_rows(best, folds), folds)

    def source(axis: SmoothAxis) -> str:
        return sources_of(rows.layout.column(axis.axis.column))[0]

    curvature = folds.sample.sampling.weighted(best.probabilities * (1 - best.probabilities) + 1e-9)
    splines = best.terms.nonlinear_deviances(best.fits.coefficients[-1], best.problems.design_columns, curvature)
    chosen["curves"] = [source(best.terms.splines[j]) for j in np.argsort(-splines) if splines[j] > NONLINEAR_DEVIANCE]
    if len(splines) and not chosen["curves"]:
        chosen["slight_curves"] = len(splines)
    chosen["pairs"] = [[source(a), source(b)] for a, b in best.terms.pairs]
    return TunedFit(steps, final, chosen)


def seconds(rows: int, layout: Layout, classes: int) -> float:
    classes, design_columns = classes if classes > 2 else 1, layout.width
    if len(layout.columns) <= MAX_TRANSFORMED_COLUMNS:
        ramps_each = 7 if 2 * design_columns > MOST_PAIRED else 20 if rows >= AMPLE_ROWS else 14
        design_columns += min(int((~layout.categorical).sum()) * ramps_each, _max_design_columns(rows, classes))
    elif design_columns > rows:
        return 0.02 + design_columns * rows * (4e-8 + 1e-10 * rows) + 1e-8 * classes * rows**2.5
    return (
        0.012
        + 6e-5 * design_columns
        + classes**0.7 * rows * (6e-6 + design_columns * (8e-8 + 2e-11 * min(design_columns, rows)))
    )
