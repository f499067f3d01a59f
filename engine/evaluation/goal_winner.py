"""Which model serves a goal best, by a paired bootstrap that chooses every threshold again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy.special import stdtr

from engine.evaluation.confusion import ClassCounts
from engine.evaluation.goals import Goal, choose_cut
from engine.evaluation.metrics import OfCounts
from engine.evaluation.paired import ALPHA, PairedTest, holm
from engine.evaluation.performance import row_costs
from engine.evaluation.rules import Rule
from engine.evaluation.scores import ModelScores
from engine.evaluation.summaries import AnySummary, ScoredRows, Sums

RESAMPLES = 300
# Rows or groups are dealt at random into at most this many blocks, which are what is resampled. With the candidate
# thresholds thinned too, a resample costs the same for any number of rows.
_BLOCKS = 256
_CANDIDATES_EACH_SIDE = 120

_GoalTest = tuple[dict[str, float], Callable[[str, str], float]]  # each model's merit, and the p-value of a lead


@dataclass(frozen=True)
class _CountsByCandidate:
    """The summary that is resampled: rows by [is positive, block, stretch between two candidate thresholds]."""

    k: int
    candidates: tuple[float, ...]  # each is the lowest score that it flags
    blocks: np.ndarray = field(compare=False)  # of each unit

    def __call__(self, rows: ScoredRows) -> np.ndarray:
        # Summed from the right, column 0 holds all rows, column j those from candidate j - 1 up, and the last none.
        shape = (2, min(len(self.blocks), _BLOCKS), len(self.candidates) + 2)
        blocks = self.blocks if rows.units is None else self.blocks[rows.units]
        bins = np.searchsorted(self.candidates, rows.log_odds(self.k), side="right")
        return rows.count(((rows.truth == self.k) * shape[1] + blocks) * shape[2] + bins, shape)


def _bootstrap_summaries(goal: Goal, models: Mapping[str, ModelScores]) -> dict[str, _CountsByCandidate]:
    blocks, summaries = np.random.RandomState(0).permutation(next(iter(models.values())).unit_count) % _BLOCKS, {}
    for model, scores in models.items():
        ranking = scores.ranking_for(goal)
        positives, offsets = ranking.positives, np.geomspace(1, ranking.positives.total, _CANDIDATES_EACH_SIDE).round()
        ranks = positives.count_below(choose_cut(ranking, goal)) + np.r_[-offsets, 0, offsets]
        summaries[model] = _CountsByCandidate(goal.focus, tuple(np.unique(positives.at_rank(ranks)).tolist()), blocks)
    return summaries


def contest_summaries(
    goal: Goal, models: Mapping[str, ModelScores], rules: Mapping[str, Rule]
) -> Mapping[str, AnySummary]:
    """What `best_for_goal` and `rechosen_test` will ask of each model's scores, besides its confusion matrix."""
    if goal.by_expected_cost:
        return {model: Sums(row_costs(goal, scores, rules[model])) for model, scores in models.items()}
    return _bootstrap_summaries(goal, models)


def best_for_goal(goal: Goal, models: Mapping[str, ModelScores], rules: Mapping[str, Rule]) -> tuple[str, ...]:
    """The model that serves the goal best under its cross-fitted rule, and then those that it does not clearly beat."""
    objectives, p_value = (_by_costs if goal.by_expected_cost else _by_bootstrap)(goal, models, rules)
    leader, *rivals = ranked = sorted(objectives, key=lambda model: -objectives[model])
    p_values = [p_value(first, second) for first, second in combinations(ranked, 2)]
    if all(p < ALPHA for p in p_values[: len(rivals)]):
        return (leader,)
    return (leader, *(model for model, adjusted in zip(rivals, holm(p_values), strict=False) if adjusted >= ALPHA))


def _by_costs(goal: Goal, models: Mapping[str, ModelScores], rules: Mapping[str, Rule]) -> _GoalTest:
    """Deciding by expected cost tunes nothing, so the rows' costs are compared as they stand."""
    test = PairedTest(next(iter(models.values())).evaluated, "cost", 1)
    found = {model: test.of_losses(scores, row_costs(goal, scores, rules[model])) for model, scores in models.items()}
    objectives = {model: -estimate.value for model, estimate in found.items()}
    return objectives, lambda first, second: test.difference(found[first], found[second]).p_value


def _by_bootstrap(goal: Goal, models: Mapping[str, ModelScores], rules: Mapping[str, Rule]) -> _GoalTest:
    if not next(iter(models.values())).ranking(goal.focus).defined:
        return dict.fromkeys(models, 0.0), lambda first, second: 1.0
    objectives = {}
    for model, scores in models.items():
        (tn, fp), (fn, tp) = scores.confusion_against_rest(rules[model], goal.focus).matrix
        objectives[model] = float(goal.objective(tp, fp, tp + fn, fp + tn))
    resampled, blocks = _bootstrap_counts(goal, models)
    best = {model: goal.objective(*counts) for model, counts in resampled.items()}

    def p_value(first: str, second: str) -> float:
        """The lead has to show both in the reported figures and with each model held exactly to the goal."""
        gaps = best[first] - best[second]
        return _p_value(min(objectives[first] - objectives[second], gaps[0]), gaps, blocks)

    return objectives, p_value


def rechosen_test(
    goal: Goal, models: Mapping[str, ModelScores], metric: OfCounts
) -> Callable[[str, str, float], float]:
    """The p-value of two models' difference in a metric of counts, allowing for the luck of their thresholds."""
    (resampled, blocks), values = _bootstrap_counts(goal, models), {}
    for model, (tp, fp, positives, negatives) in resampled.items():
        confusions = np.column_stack([negatives - fp, fp, positives - tp, tp]).reshape(-1, 2, 2)
        values[model] = np.nan_to_num(metric(ClassCounts.of(confusions), 1))
    return lambda first, second, gap: _p_value(abs(gap), values[first] - values[second], blocks)


def _bootstrap_counts(goal: Goal, models: Mapping[str, ModelScores]) -> tuple[dict[str, tuple[np.ndarray, ...]], int]:
    """Each model's `_retuned_counts` counts in the same resamples, and the number of blocks."""
    counts = {model: models[model].total(summary) for model, summary in _bootstrap_summaries(goal, models).items()}
    draws = _bootstrap_weights(next(iter(counts.values())).sum(axis=2).T)
    return {model: _retuned_counts(goal, each, draws) for model, each in counts.items()}, draws.shape[1]


def _p_value(lead: float, gaps: np.ndarray, blocks: int) -> float:
    if lead < 1e-12 or blocks < 2:
        return 1.0
    return 2 * float(stdtr(blocks - 1, -lead / max(gaps.std() * np.sqrt(blocks / (blocks - 1)), 1e-12)))


def _bootstrap_weights(sizes: np.ndarray) -> np.ndarray:
    """How often each resample with both classes holds each block. The first is the sample."""
    count = len(sizes)
    draws = np.vstack(
        [np.ones(count), np.random.RandomState(1).multinomial(count, np.full(count, 1 / count), RESAMPLES)]
    )
    return draws[(draws @ sizes).all(axis=1)]


def _retuned_counts(goal: Goal, counts: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, ...]:
    """In each resample: the true and the false positives at the threshold that it chooses, and each class's rows."""
    rows, settings = counts[1].sum(), goal.settings
    fp, tp = draws @ counts[..., ::-1].cumsum(axis=-1, dtype=float)[..., ::-1]
    positives, negatives = tp[:, :1], fp[:, :1]
    objectives = goal.objective(tp, fp, positives, negatives)
    if goal.kind == "recall":
        objectives[tp * rows < goal.needed(rows) * positives] = -np.inf
    elif goal.kind == "fpr":
        objectives[fp > settings.max_fpr * negatives + 1e-9] = -np.inf
    elif goal.kind == "count":
        objectives[(tp + fp) * counts.sum() > settings.review_count * (positives + negatives)] = -np.inf
    chosen = np.arange(len(draws)), objectives.argmax(axis=1)
    return tp[chosen], fp[chosen], positives[:, 0], negatives[:, 0]
