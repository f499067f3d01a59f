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
from engine.models.logistic.screening import pairs_past_chance
from engine.models.logistic.terms import BEND, PAIR, STRAIGHT, AdditiveTerms, SmoothAxis, StreamedLines
from engine.models.options import Options
from engine.models.tuning.inner import AMPLE_ROWS, MOST_RESHAPED, InnerFolds, TunedFit, descend, in_row_span
from engine.models.tuning.ridge import (
    FINE,
    INTERCEPT_PENALTY,
    ROUGH,
    SINGLE,
    Preconditioner,
    RidgeFits,
    RidgeProblems,
    shares_and_losses,
    targets_of,
)

# Pairs are added a few at a time, since what the first ones explain is no longer there for their near copies to find.
PAIRS_A_ROUND, PAIR_ROUNDS = 6, 3
# Pairs are searched for among at most this many numbers and levels, and past half as many numbers curves are coarser.
MOST_PAIRED = 400
# A richer model must lower the inner loss by this share.
LEAST_GAIN = 1e-3
# A curve is said to bend if a straight line in its place would add this much deviance.
CLEAR_BEND = 9.0
_PATH = 3.0 ** np.arange(-7, 8)
# The degrees of freedom with which a term's own penalty is drawn toward the one that its kind shares.
_SHARED_FREEDOM = 0.3
# Bounds on the work of one Hessian, in multiplications, and on the numbers in the lines.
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
        by_line = np.repeat(penalties, terms.sizes, axis=1) / terms.variances
        by_line = np.column_stack([np.full(len(by_line), INTERCEPT_PENALTY), by_line])
        return cls(terms, problems, penalties, problems.solve(by_line, start, tolerance))

    @cached_property
    def shares(self) -> np.ndarray:
        """The probabilities of the fit to all the searched rows."""
        return shares_and_losses(self.fits.odds[-1:], self.problems.targets)[0][0]

    def under(self, penalties: np.ndarray, tolerance: float = ROUGH) -> Self:
        return self.solved(self.terms, self.problems, penalties, self.fits.weights, tolerance)

    def unless_beaten_by(self, rival: Self) -> Self:
        return rival if rival.fits.loss < self.fits.loss * (1 - LEAST_GAIN) else self

    def along_path(self, kind: int) -> Self:
        """With the best penalty for one kind of term. Each fit starts from its neighbour's answer."""
        found, moving = {1.0: self}, self.terms.kinds == kind

        def loss(factor: float) -> float:
            if factor not in found:
                near = found[min(found, key=lambda other: abs(np.log(other / factor)))]
                found[factor] = near.under(self.penalties * np.where(moving, factor, 1))
            return found[factor].fits.loss

        path = _PATH if kind == STRAIGHT else 1 / _PATH
        return found[descend(loss, path.tolist(), gain=LEAST_GAIN)[0]]

    def extended(self, terms: AdditiveTerms, folds: InnerFolds, penalty: float) -> Self:
        problems = _problems(folds, terms.lines(folds.sample.rows, self.problems.lines))
        weights = np.pad(self.fits.weights, [(0, 0), (0, 0), (0, len(problems.lines) - len(self.problems.lines))])
        added = len(terms.sizes) - len(self.terms.sizes)
        penalties = np.pad(self.penalties, [(0, 0), (0, added)], constant_values=penalty)
        return self.solved(terms, problems, penalties, weights)

    def adapted(self, ridge_is_set: bool) -> Self:
        """With a penalty for each term by MacKay's update: its degrees of freedom over its squared weights.

        Each inner fold uses its own weights, so the inner loss judges the update fairly.
        """
        terms, weights = self.terms, self.fits.weights
        starts = np.cumsum(terms.sizes) - terms.sizes
        squares = np.add.reduceat(np.square(weights[:, :, 1:]).sum(axis=1) / terms.variances, starts, axis=1)
        assert self.problems.preconditioner
        by_line = self.problems.preconditioner.factorise(self.fits.penalties[-1, 0]).freedom()
        freedom = np.add.reduceat(by_line[1:], starts) * max(weights.shape[1] - 1, 1)
        penalties = (freedom + _SHARED_FREEDOM) / (squares + _SHARED_FREEDOM / self.penalties)
        return self.under(np.where((terms.kinds == STRAIGHT) & ridge_is_set, self.penalties, penalties))


def _problems(folds: InnerFolds, lines: np.ndarray) -> RidgeProblems:
    classes = len(folds.present) if len(folds.present) > 2 else 1
    numbers = 3 * lines.size + classes * (2 * len(lines) * min(lines.shape) + 60 * lines.shape[1])
    check_memory(4 * numbers, "Tuning logistic regression", "Choose fewer columns, or merge some classes.")
    return RidgeProblems(lines, targets_of(folds.truth, len(folds.present)), folds)


def _straight(folds: InnerFolds, terms: AdditiveTerms, ridge: float, start: float) -> Candidate:
    problems = _problems(folds, terms.lines(folds.sample.rows))
    penalties = np.full((len(problems.counted), len(terms.sizes)), ridge or start)
    found = Candidate.solved(terms, problems, penalties, problems.flat())
    return found if ridge else found.along_path(STRAIGHT)


def _in_span(folds: InnerFolds, terms: AdditiveTerms, ridge: float) -> tuple[float, np.ndarray]:
    """The penalty and the weights for more lines than rows. They lie in the span of the rows, so are found there."""
    lines = terms.standardiser.lines(folds.sample.rows)
    points = in_row_span(lines)
    problems = _problems(folds, np.vstack([np.ones(len(folds.truth)), points], dtype=SINGLE))
    start, found = len(lines) / 100, dict[float, RidgeFits]()

    def solve(penalty: float, tolerance: float = ROUGH) -> float:
        near = min(found, key=lambda other: abs(np.log(other / penalty)), default=None)
        weights = problems.flat() if near is None else found[near].weights
        found[penalty] = problems.solve(np.append(INTERCEPT_PENALTY, np.full(len(points), penalty)), weights, tolerance)
        return found[penalty].loss

    ridge = ridge or descend(solve, (start * _PATH[3:-3] * 9).tolist(), gain=LEAST_GAIN)[0]
    solve(ridge, FINE)
    weights = found[ridge].weights[-1].astype(float)
    return ridge, np.column_stack([weights[:, 0], np.linalg.lstsq(points, weights[:, 1:].T)[0].T @ lines.T])


def choose_ridge(folds: InnerFolds, options: Options) -> float:
    terms = AdditiveTerms.of(folds.sample.rows)
    if terms.layout.width > len(folds.truth):
        return _in_span(folds, terms, 0)[0]
    return float(_straight(folds, terms, 0, 10.0).penalties[0, 0])


def _most_lines(rows: int, classes: int) -> int:
    by_work = max((_MOST_WORK / classes / rows) ** 0.5, _MOST_WORK / classes / rows**2)
    return int(min(by_work, _MOST_NUMBERS / rows))


def _with_bends(best: Candidate, folds: InnerFolds, options: Options) -> Candidate:
    rows, named = folds.sample.rows, places_from(folds.sample.rows.layout, options[CURVES])
    numeric = np.flatnonzero(~rows.layout.categorical).tolist()
    room = _most_lines(len(rows), len(best.problems.targets)) * 3 // 4 - len(best.problems.lines)
    pieces = min(folds.pieces if 2 * len(numeric) <= MOST_PAIRED else 3, room // max(len(numeric), 1) - 4)
    numeric, shares = (numeric, shares_with_tails(pieces)) if pieces >= 2 else (named, shares_with_tails(4))
    bends = tuple(bend for j in numeric if (bend := SmoothAxis.of(rows, j, shares)) and bend.axis.knots is not None)
    if not bends:
        return best
    bent = best.extended(replace(best.terms, bends=bends), folds, max(best.penalties[0, 0], 3)).along_path(BEND)
    if named or best.unless_beaten_by(bent) is bent:
        return bent if options[RIDGE] else bent.along_path(STRAIGHT)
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
        if len(best.problems.lines) > _most_lines(len(rows), len(best.problems.targets)):
            break
        found = pairs_past_chance(rows, list(axes.values()), best.shares, best.problems.targets)
        found = [pair for pair in found if pair not in best.terms.pairs][:PAIRS_A_ROUND]
        if not found or best.unless_beaten_by(paired := adding(found)) is best:
            break
        best = paired
    return best


def _on_all_rows(best: Candidate, folds: InnerFolds) -> np.ndarray:
    """The weights, from the search's answer and with its Hessian."""
    rows, searched = folds.data.rows, best.problems
    lines, targets, preconditioner = searched.lines, searched.targets, searched.preconditioner
    if folds.sample is not folds.data:
        preconditioner = Preconditioner(lines, best.shares, np.full(lines.shape[1], len(rows) / lines.shape[1], SINGLE))
        lines = StreamedLines(best.terms, rows) if len(lines) * len(rows) > _MOST_NUMBERS else best.terms.lines(rows)
        targets = targets_of(np.searchsorted(folds.present, folds.data.truth), len(folds.present))
    problems = RidgeProblems(lines, targets)
    problems.preconditioner = preconditioner
    tolerance = FINE if folds.sample is folds.data else ROUGH / 5
    return problems.solve(best.fits.penalties[-1], best.fits.weights[-1:], tolerance).weights[0]


def tune(folds: InnerFolds, options: Options) -> TunedFit:
    rows, ridge = folds.sample.rows, options[RIDGE]
    terms, named = AdditiveTerms.of(rows), options[CURVES] or named_pairs(rows.layout, options.settings)
    if len(rows.layout.columns) > MOST_RESHAPED and rows.layout.width > len(folds.data.truth) and not named:
        penalty, weights = _in_span(folds, terms, ridge)
        return TunedFit(*terms.fitted(weights, folds), {} if ridge else {"ridge": penalty})
    best = _straight(folds, terms, ridge, 10.0)
    if scores := folds.normal_scores():
        best = best.unless_beaten_by(_straight(folds, AdditiveTerms.of(rows, scores), ridge, best.penalties[0, 0]))
    best = _with_bends(best, folds, options) if scores or named else best
    chosen: dict[str, Any] = {"normal_scores": best.terms.scores is not None}
    chosen |= {} if ridge else {"ridge": float(best.penalties[0, 0])}
    best = best.unless_beaten_by(best.adapted(bool(ridge)))
    best = _with_pairs(best, folds, options)
    if best.terms.pairs:
        best = best.unless_beaten_by(best.adapted(bool(ridge)))
    steps, final = best.terms.fitted(_on_all_rows(best, folds), folds)

    def source(axis: SmoothAxis) -> str:
        return sources_of(rows.layout.column(axis.axis.column))[0]

    bends = best.terms.departures(best.fits.weights[-1], best.problems.lines, best.shares * (1 - best.shares) + 1e-9)
    chosen["curves"] = [source(best.terms.bends[j]) for j in np.argsort(-bends) if bends[j] > CLEAR_BEND]
    if len(bends) and not chosen["curves"]:
        chosen["slight_curves"] = len(bends)
    chosen["pairs"] = [[source(a), source(b)] for a, b in best.terms.pairs]
    return TunedFit(steps, final, chosen)


def seconds(rows: int, layout: Layout, classes: int) -> float:
    classes, lines = classes if classes > 2 else 1, layout.width
    if len(layout.columns) <= MOST_RESHAPED:
        ramps_each = 7 if 2 * lines > MOST_PAIRED else 20 if rows >= AMPLE_ROWS else 14
        lines += min(int((~layout.categorical).sum()) * ramps_each, _most_lines(rows, classes))
    elif lines > rows:
        return 0.02 + lines * rows * (4e-8 + 1e-10 * rows) + 1e-8 * classes * rows**2.5
    return 0.012 + 6e-5 * lines + classes**0.7 * rows * (6e-6 + lines * (8e-8 + 2e-11 * min(lines, rows)))
