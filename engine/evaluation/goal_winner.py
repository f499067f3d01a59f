"""Which model serves a goal best, by a paired bootstrap that chooses every threshold again."""

from collections.abc import Callable, Mapping
from itertools import combinations

import numpy as np
from scipy.special import stdtr

from engine.evaluation.confusion import ClassCounts
from engine.evaluation.decisions import GoalOutcome
from engine.evaluation.folds import EvaluatedRows
from engine.evaluation.goals import Goal, choose_cut
from engine.evaluation.metrics import Metric
from engine.evaluation.paired import ALPHA, PairedTest, holm
from engine.evaluation.scored import HeldOutScores

RESAMPLES = 300
# Rows or groups are dealt at random into at most this many bundles, which are what is resampled. With the candidate
# thresholds thinned too, a resample costs the same for any number of rows.
BUNDLES = 256
CANDIDATES_EACH_SIDE = 120


def best_for_goal(
    goal: Goal, models: Mapping[str, HeldOutScores], outcomes: Mapping[str, GoalOutcome]
) -> tuple[str, ...]:
    """The model that serves the goal best, and then those that it does not clearly beat."""
    return leaders(*(_by_costs if goal.by_matrix else _by_bootstrap)(goal, models, outcomes))


def leaders(merits: dict[str, float], p_value: Callable[[str, str], float]) -> tuple[str, ...]:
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
    bundles, merits = _bundles(evaluated), {}
    for model, outcome in outcomes.items():
        flagged = outcome.cross_fitted == goal.focus
        counts = (np.count_nonzero(rows) for rows in (flagged & positive, flagged & ~positive, positive, ~positive))
        merits[model] = float(goal.merit(*map(np.asarray, counts)))
    return bootstrap(
        goal, merits, {model: _counts(goal, scored, positive, bundles) for model, scored in models.items()}
    )


def bootstrap(goal: Goal, merits: dict[str, float], counts: Mapping[str, np.ndarray]) -> Contest:
    """A model's `counts` are its rows by [is positive, bundle, stretch between two candidate thresholds]."""
    draws = _resamples(next(iter(counts.values())).sum(axis=2).T)
    best = {model: goal.merit(*_rechosen(goal, each, draws)) for model, each in counts.items()}

    def p_value(first: str, second: str) -> float:
        """The lead has to show both in the reported figures and with each model held exactly to the goal."""
        gaps = best[first] - best[second]
        return _p_value(min(merits[first] - merits[second], gaps[0]), gaps, draws.shape[1])

    return merits, p_value


def rechosen_test(
    goal: Goal, models: Mapping[str, HeldOutScores], metric: Metric
) -> Callable[[str, str, float], float]:
    """The p-value of two models' difference in a metric of counts, allowing for the luck of their thresholds."""
    evaluated = next(iter(models.values())).evaluated
    positive, bundles, values = evaluated.truth == goal.focus, _bundles(evaluated), {}
    assert metric.of_counts
    for model, scored in models.items():
        counts = _counts(goal, scored, positive, bundles)
        caught, alarms, positives, negatives = _rechosen(goal, counts, _resamples(counts.sum(axis=2).T))
        confusions = np.column_stack([negatives - alarms, alarms, positives - caught, caught]).reshape(-1, 2, 2)
        values[model] = np.nan_to_num(metric.of_counts(ClassCounts.of(confusions), 1))
    return lambda first, second, gap: _p_value(abs(gap), values[first] - values[second], int(bundles.max()) + 1)


def _p_value(lead: float, gaps: np.ndarray, bundles: int) -> float:
    if lead < 1e-12 or bundles < 2:
        return 1.0
    return 2 * float(stdtr(bundles - 1, -lead / max(gaps.std() * np.sqrt(bundles / (bundles - 1)), 1e-12)))


def _bundles(evaluated: EvaluatedRows) -> np.ndarray:
    units = np.arange(len(evaluated)) if evaluated.groups is None else evaluated.groups
    return (np.random.RandomState(0).permutation(int(units.max()) + 1) % BUNDLES)[units]


def _resamples(sizes: np.ndarray) -> np.ndarray:
    """How often each resample with both classes holds each bundle. The first is the sample."""
    count = len(sizes)
    draws = np.vstack(
        [np.ones(count), np.random.RandomState(1).multinomial(count, np.full(count, 1 / count), RESAMPLES)]
    )
    return draws[(draws @ sizes).all(axis=1)]


def _counts(goal: Goal, scored: HeldOutScores, positive: np.ndarray, bundles: np.ndarray) -> np.ndarray:
    ranking = scored.ranking(goal.focus)
    rows, chosen = len(ranking.positives), np.searchsorted(ranking.positives, choose_cut(ranking, goal))
    offsets = np.geomspace(1, rows, CANDIDATES_EACH_SIDE).round().astype(int)
    lowest = np.unique(ranking.positives[np.clip(chosen + np.r_[-offsets, 0, offsets], 0, rows - 1)])
    # Column 0 holds all rows, column j those from the score lowest[j - 1] up, and the last one none.
    shape = (2, int(bundles.max()) + 1, len(lowest) + 2)
    cells = (positive * shape[1] + bundles) * shape[2] + np.searchsorted(lowest, scored.odds(goal.focus), side="right")
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def _rechosen(goal: Goal, counts: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, ...]:
    """In each resample: the rows caught and wrongly flagged at the threshold that it chooses, and each class's rows."""
    rows, settings = int(counts[1].sum()), goal.settings
    alarms, caught = draws @ counts[..., ::-1].cumsum(axis=-1, dtype=float)[..., ::-1]
    positives, negatives = caught[:, :1], alarms[:, :1]
    merits = goal.merit(caught, alarms, positives, negatives)
    if goal.kind == "recall":
        merits[caught * rows < goal.needed(rows) * positives] = -np.inf
    elif goal.kind == "fpr":
        merits[alarms > settings.max_fpr * negatives + 1e-9] = -np.inf
    elif goal.kind == "count":
        merits[(caught + alarms) * counts.sum() > settings.review_count * (positives + negatives)] = -np.inf
    chosen = np.arange(len(draws)), merits.argmax(axis=1)
    return caught[chosen], alarms[chosen], positives[:, 0], negatives[:, 0]
