"""Tune logistic regression: a penalty, curves, pairs and step functions, each kept only if the inner loss falls."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from engine.features.curves import CURVES, shares_with_tails
from engine.features.matrix import Layout, column_names
from engine.features.pairs import named_pairs
from engine.features.steps import places_from, sources_of
from engine.models.logistic.boosting import Boosting, Columns, is_boosted
from engine.models.logistic.candidates import LEAST_GAIN, PATH, Candidate, ridge_problems
from engine.models.logistic.fitting import RIDGE
from engine.models.logistic.screening import significant_pairs
from engine.models.logistic.terms import LINEAR, PAIR, SPLINE, AdditiveTerms, CompactDesign, SmoothAxis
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
)
from engine.settings import Number, Stage

# Pairs are added a few at a time, since what the first ones explain is no longer there for their near copies to find.
PAIRS_PER_ROUND, PAIR_ROUNDS = 6, 3
# Pairs are searched for among at most this many numbers and levels, and past half as many numbers curves are coarser.
MOST_PAIRED = 400
# A curve is said to bend if a straight line in its place would add this much deviance.
NONLINEAR_DEVIANCE = 9.0
# Bounds on the work of one Hessian, in multiplications, and on the numbers in the design columns. They go by
# `defaults_version`, and are lower where step functions supply the fine detail.
_MOST_WORK, _MOST_NUMBERS = {1: 3e10, 2: 1.2e10}, {1: 2**25, 2: 10**7}

MAX_TERMS = Number[int | None](
    None,
    "Use at most N terms",
    "Tuned logistic regression keeps only this many of its interactions and step functions: those that help most.",
    Stage.MODEL,
    name="max_terms",
    low=0,
    high=100,
    unset="all",
)


def _linear_candidate(folds: InnerFolds, terms: AdditiveTerms, ridge: float, start: float) -> Candidate:
    problems = ridge_problems(folds, terms.design_columns(folds.sample.rows))
    penalties = np.full((len(problems.train_mask), len(terms.sizes)), ridge or start)
    found = Candidate.solved(terms, problems, penalties, problems.null_coefficients())
    return found if ridge else found.along_path(LINEAR)


def _in_span(folds: InnerFolds, terms: AdditiveTerms, ridge: float) -> tuple[float, np.ndarray]:
    """The penalty and the weights for more columns than rows. They lie in the span of the rows, so are found there."""
    design_columns = terms.standardiser.transform(folds.sample.rows)
    points = in_row_span(design_columns)
    problems = ridge_problems(folds, np.vstack([np.ones(len(folds.truth)), points], dtype=SINGLE))
    start, found = len(design_columns) / 100, dict[float, RidgeFits]()

    def solve(penalty: float, tolerance: float = ROUGH) -> float:
        near = min(found, key=lambda other: abs(np.log(other / penalty)), default=None)
        coefficients = problems.null_coefficients() if near is None else found[near].coefficients
        found[penalty] = problems.solve(
            np.append(INTERCEPT_PENALTY, np.full(len(points), penalty)), coefficients, tolerance
        )
        return found[penalty].loss

    ridge = ridge or local_grid_search(solve, (start * PATH[3:-3] * 9).tolist(), gain=LEAST_GAIN)[0]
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


def _max_design_columns(rows: int, classes: int, version: int) -> int:
    work = _MOST_WORK[version]
    by_work = max((work / classes / rows) ** 0.5, work / classes / rows**2)
    return int(min(by_work, _MOST_NUMBERS[version] / rows))


def _with_splines(best: Candidate, folds: InnerFolds, options: Options) -> Candidate:
    rows, named = folds.sample.rows, places_from(folds.sample.rows.layout, options[CURVES])
    numeric = np.flatnonzero(~rows.layout.categorical).tolist()
    most = _max_design_columns(len(rows), len(best.problems.targets), options.settings.defaults_version)
    room = most * 3 // 4 - len(best.problems.design_columns)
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
    most = _max_design_columns(len(rows), len(best.problems.targets), options.settings.defaults_version)
    for _ in range(PAIR_ROUNDS if searched and len(axes) > 1 else 0):
        if len(best.problems.design_columns) > most:
            break
        found = significant_pairs(folds.sample, list(axes.values()), best.probabilities, best.problems.targets)
        found = [pair for pair in found if pair not in best.terms.pairs][:PAIRS_PER_ROUND]
        if not found or best.better_of(paired := adding(found)) is best:
            break
        best = paired
    return best


def _pair_columns(best: Candidate) -> list[Columns]:
    return [tuple(sorted([a.axis.column, b.axis.column])) for a, b in best.terms.pairs]


def _with_terms(
    additive: Candidate, folds: InnerFolds, options: Options
) -> tuple[Candidate, Boosting, dict[Columns, float]]:
    """With pairs and step functions, and what each term takes off the inner loss, the most first."""
    best, layout, most = _with_pairs(additive, folds, options), folds.sample.rows.layout, options[MAX_TERMS]
    if best.terms.pairs:
        best = best.better_of(best.with_adaptive_penalties(bool(options[RIDGE])))
    named = [tuple(sorted(column_names(layout, pair))) for pair in named_pairs(layout, options.settings)]
    is_current = options.settings.defaults_version > 1
    if is_current:
        is_named = np.array([pair in named for pair in _pair_columns(best)], bool)
        best = best.with_only_pairs(is_named | (best.rises_without_pairs() > 0), folds)
    boosting = Boosting.of(folds, best.fits.odds)
    boosting.search(None if is_current else ())
    falls = _falls(additive, best, boosting)
    if most is not None and len(falls) > most:
        kept = list(dict.fromkeys([*named, *falls]))[: max(most, len(named))]
        best = best.with_only_pairs(np.array([pair in kept for pair in _pair_columns(best)], bool), folds)
        grown, boosting = boosting.falls, Boosting.of(folds, best.fits.odds)
        boosting.search([columns for columns in kept if columns in grown])
        falls = _falls(additive, best, boosting)
    return best, boosting, falls


def _falls(additive: Candidate, best: Candidate, boosting: Boosting) -> dict[Columns, float]:
    """The pairs were fitted together, so they share what they achieved by how much each would be missed."""
    missed = best.rises_without_pairs().clip(min=1e-12)
    shares = missed / missed.sum() * (additive.fits.loss - best.fits.loss)
    falls = dict(zip(_pair_columns(best), shares.tolist(), strict=True))
    tested = float(boosting.stack.weights[boosting.stack.trained :].sum())
    falls |= {columns: falls.get(columns, 0) + fall / tested for columns, fall in boosting.falls.items()}
    return dict(sorted(falls.items(), key=lambda item: -item[1]))


def _on_all_rows(best: Candidate, folds: InnerFolds) -> RidgeFits:
    """From the search's answer and with its Hessian. After a search on a sample, its design columns are let go."""
    searched, data, tolerance = best.problems, folds.data, FINE
    if folds.sample is data:
        problems = RidgeProblems(searched.design_columns, searched.targets, weights=data.weights)
        problems.preconditioner = searched.preconditioner
    else:
        mask = searched.train_mask[-1] * SINGLE(data.class_counts.sum() / folds.sample.class_counts.sum())
        preconditioner = Preconditioner(searched.design_columns, best.probabilities, mask, searched.thinned)
        searched.design_columns = searched.preconditioner = None
        targets = one_hot_targets(np.searchsorted(folds.present, data.truth), len(folds.present))
        problems = RidgeProblems(CompactDesign(best.terms, data.rows), targets, weights=data.weights)
        problems.preconditioner, tolerance = preconditioner, FINE if searched.thinned else ROUGH / 5  # as links had it
    return problems.solve(best.fits.penalties[-1], best.fits.coefficients[-1:], tolerance)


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
    best, boosting, falls = _with_terms(best, folds, options)

    def sources(names: Iterable[str]) -> list[str]:
        return [sources_of(rows.layout.column(name))[0] for name in sorted(names, key=rows.layout.places.__getitem__)]

    curvature = folds.sample.sampling.weighted(best.probabilities * (1 - best.probabilities) + 1e-9)
    splines = best.terms.nonlinear_deviances(best.fits.coefficients[-1], best.problems.design_columns, curvature)
    curved = (best.terms.splines[j] for j in np.argsort(-splines) if splines[j] > NONLINEAR_DEVIANCE)
    chosen["curves"] = [sources([spline.axis.column])[0] for spline in curved]
    if len(splines) and not chosen["curves"]:
        chosen["slight_curves"] = len(splines)
    chosen["pairs"] = [sources(term) for term in dict.fromkeys([*_pair_columns(best), *falls]) if len(term) == 2]
    chosen["terms"] = [{"columns": sources(term), "log_loss_fall": fall} for term, fall in falls.items()]
    on_all_rows = _on_all_rows(best, folds)
    trees = boosting.fitted(folds, on_all_rows.odds[0]) if boosting.falls else None
    return TunedFit(*best.terms.fitted(on_all_rows.coefficients[0], folds, trees), chosen)


def seconds(rows: int, layout: Layout, classes: int, defaults_version: int) -> float:
    classes, design_columns = classes if classes > 2 else 1, layout.width
    if len(layout.columns) <= MAX_TRANSFORMED_COLUMNS:
        ramps_each = 7 if 2 * design_columns > MOST_PAIRED else 20 if rows >= AMPLE_ROWS else 14
        design_columns += min(
            int((~layout.categorical).sum()) * ramps_each, _max_design_columns(rows, classes, defaults_version)
        )
    elif design_columns > rows:
        return 0.02 + design_columns * rows * (4e-8 + 1e-10 * rows) + 1e-8 * classes * rows**2.5
    boosted = defaults_version > 1 and is_boosted(rows, len(layout.columns))
    return (
        0.012
        + 6e-5 * design_columns
        + classes**0.7 * rows * (6e-6 + design_columns * (6e-8 + 2e-11 * min(design_columns, rows)))
        + classes**0.3 * rows * (1.5e-5 + 3e-7 * len(layout.columns)) * boosted
    )
