"""Which model serves a goal best, by a paired bootstrap that chooses every threshold again."""

from collections.abc import Callable, Mapping
from itertools import combinations

import numpy as np
from scipy.special import stdtr

from engine.evaluation.decisions import GoalOutcome
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.goals import Goal, choose_cut
from engine.evaluation.paired import ALPHA, PairedTest, holm
from engine.evaluation.scored import HeldOutScores

RESAMPLES = 300
# Rows or groups are dealt at random into at most this many bundles, which are what is resampled. With the candidate
# thresholds thinned too, a resample costs the same for any number of rows.
_BUNDLES = 256
_CANDIDATES_EACH_SIDE = 120


def best_for_goal(
    goal: Goal, models: Mapping[str, HeldOutScores], outcomes: Mapping[str, GoalOutcome]
) -> tuple[str, ...]:
    """The model that serves the goal best, and then those that it does not clearly beat."""
    merits, p_value = (_by_costs if goal.by_matrix else _by_bootstrap)(goal, models, outcomes)
    leader, *rivals = ranked = sorted(merits, key=lambda model: -merits[model])
    p_values = [p_value(first, second) for first, second in combinations(ranked, 2)]
    if all(p < ALPHA for p in p_values[: len(rivals)]):
        return (leader,)
    return (leader, *(model for model, adjusted in zip(rivals, holm(p_values), strict=False) if adjusted >= ALPHA))


Contest = tuple[dict[str, float], Callable[[str, str], float]]  # each model's merit, and the p-value of a lead


def _by_costs(goal: Goal, models: Mapping[str, HeldOutScores], outcomes: Mapping[str, GoalOutcome]) -> Contest:
    """A cost matrix tunes nothing, so the rows' costs are compared as they stand."""
    evaluated = next(iter(models.values())).evaluated
    test, costs = (
        PairedTest(evaluated, "cost", 1),
        goal.costs * goal.weights(evaluated.fold_counts.sum(axis=0))[:, None],
    )
    found = {model: test.of_losses(costs[evaluated.truth, outcome.predicted]) for model, outcome in outcomes.items()}
    merits = {model: -estimate.value for model, estimate in found.items()}
    return merits, lambda first, second: test.difference(found[first], found[second]).p_value


def _by_bootstrap(goal: Goal, models: Mapping[str, HeldOutScores], outcomes: Mapping[str, GoalOutcome]) -> Contest:
    evaluated = next(iter(models.values())).evaluated
    positive = evaluated.truth == goal.focus
    if positive.all() or not positive.any():
        return dict.fromkeys(models, 0.0), lambda first, second: 1.0
    bundles, draws = _resamples(evaluated, positive)
    count, merits = draws.shape[1], {}
    for model, outcome in outcomes.items():
        flagged = outcome.cross_fitted == goal.focus
        counts = (np.count_nonzero(rows) for rows in (flagged & positive, flagged & ~positive, positive, ~positive))
        merits[model] = float(goal.merit(*map(np.asarray, counts)))
    best = {model: _best_merits(goal, scored, positive, bundles, draws) for model, scored in models.items()}

    def p_value(first: str, second: str) -> float:
        """The lead has to show both in the reported figures and with each model held exactly to the goal."""
        gaps = best[first] - best[second]
        lead = min(merits[first] - merits[second], gaps[0])
        if lead < 1e-12 or count < 2:
            return 1.0
        return 2 * float(stdtr(count - 1, -lead / max(gaps.std() * np.sqrt(count / (count - 1)), 1e-12)))

    return merits, p_value


def _resamples(evaluated: EvaluatedRows, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's bundle, and how often each resample with both classes holds each bundle. The first is the sample."""
    random = np.random.RandomState(0)
    units = np.arange(len(evaluated)) if evaluated.groups is None else evaluated.groups
    count = min(int(units.max()) + 1, _BUNDLES)
    bundles = (random.permutation(int(units.max()) + 1) % count)[units]
    draws = np.vstack([np.ones(count), random.multinomial(count, np.full(count, 1 / count), RESAMPLES)])
    sizes = draws @ np.bincount(2 * bundles + positive, minlength=2 * count).reshape(count, 2)
    return bundles, draws[sizes.all(axis=1)]


def _best_merits(
    goal: Goal, scored: HeldOutScores, positive: np.ndarray, bundles: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """In each resample, the merit of the threshold that it would choose."""
    ranking, settings = scored.ranking(goal.focus), goal.settings
    rows, chosen = len(ranking.positives), np.searchsorted(ranking.positives, choose_cut(ranking, goal))
    offsets = np.geomspace(1, rows, _CANDIDATES_EACH_SIDE).round().astype(int)
    lowest = np.unique(ranking.positives[np.clip(chosen + np.r_[-offsets, 0, offsets], 0, rows - 1)])
    # Column 0 holds all rows, column j those from the score lowest[j - 1] up, and the last one none.
    shape = (2, draws.shape[1], len(lowest) + 2)
    cells = (positive * shape[1] + bundles) * shape[2] + np.searchsorted(lowest, scored.odds(goal.focus), side="right")
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    alarms, caught = draws @ counts[..., ::-1].cumsum(axis=-1, dtype=float)[..., ::-1]
    positives, negatives = caught[:, :1], alarms[:, :1]
    merits = goal.merit(caught, alarms, positives, negatives)
    if goal.kind == "recall":
        merits[caught * rows < goal.needed(rows) * positives] = -np.inf
    elif goal.kind == "fpr":
        merits[alarms > settings.max_fpr * negatives + 1e-9] = -np.inf
    elif goal.kind == "count":
        merits[(caught + alarms) * len(positive) > settings.review_count * (positives + negatives)] = -np.inf
    return merits.max(axis=1)
