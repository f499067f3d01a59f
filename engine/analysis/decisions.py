"""What a result's scores come to under its threshold or goal: predicted classes, metrics and the verdict."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from scipy.special import expit, logit

from engine.analysis.amounts import row_costs_of
from engine.analysis.compare import development_scores
from engine.analysis.result import Result, cached
from engine.analysis.tuning import selected_columns
from engine.errors import FourfoldError, Note, unknown
from engine.evaluation.assessment import Assessment, assess, assess_baseline, metric_summaries
from engine.evaluation.decisions import GoalOutcome, meet_goal
from engine.evaluation.goal_winner import best_for_goal, contest_summaries, rechosen_test
from engine.evaluation.goals import Goal
from engine.evaluation.intervals import widened
from engine.evaluation.metrics import METRICS
from engine.evaluation.mistakes import Mistakes
from engine.evaluation.performance import Performance, performance, performance_summaries
from engine.evaluation.ranking import Ranking
from engine.evaluation.rules import DecisionRule, Rule
from engine.evaluation.summaries import AnySummary
from engine.evaluation.verdict import MANY_COLUMNS, Verdict, decide, with_columns_used
from engine.models.options import TUNE
from engine.settings import Settings, Stage, model_name

Figures = TypeVar("Figures", Assessment, Performance)


@cached
def goal_of(result: Result) -> Goal:
    by_row = row_costs_of(result.prepared, result.settings, result.focus)
    return Goal.of(result.settings, result.classes, result.focus, result.prepared.baseline.shares, by_row)


def decision_key(result: Result) -> tuple[int, Settings]:
    """What the predicted classes depend on, besides the fits."""
    return result.focus, result.settings.at(Stage.DECIDE)


@cached
def outcomes_of(result: Result) -> dict[str, GoalOutcome]:
    """Each model's answer to the goal, or nothing if the threshold is set by hand."""
    goal = goal_of(result)
    if goal.kind is None:
        return {}
    frozen = goal.is_learned and result.evaluated.split.external
    development = development_scores(result) if frozen else {}
    return {
        model: meet_goal(scored, goal, development.get(model, scored.population))
        for model, scored in result.scored.items()
    }


def is_cross_fitted(result: Result) -> bool:
    """Whether the measured rows chose the thresholds, so that what these give differs from what new rows can expect."""
    return goal_of(result).is_learned and not result.evaluated.split.external


def _cross_fitted_rules(result: Result) -> dict[str, Rule]:
    outcomes = outcomes_of(result)
    return {
        model: outcomes[model].cross_fitted if outcomes else decision_rule(result, model) for model in result.scored
    }


def goal_cuts(result: Result) -> dict[str, float]:
    if (goal := goal_of(result)).by_row and goal.decides_by_row:
        return dict.fromkeys(result.scored, goal.by_row.usual_cut - goal.shift)
    return {model: cut for model, outcome in outcomes_of(result).items() if (cut := outcome.rule.cut) is not None}


def decision_rule(result: Result, model: str) -> DecisionRule:
    """How this model classifies new rows."""
    if outcomes := outcomes_of(result):
        return outcomes[model].rule
    return DecisionRule.at_threshold(
        result.focus, result.settings.threshold, len(result.classes), goal_of(result).shift
    )


def thresholds_of(result: Result) -> dict[str, float]:
    """Each model's threshold for new rows. Where each row has its own, that of a row with the average costs."""
    chosen = {model: float(expit(cut)) for model, cut in goal_cuts(result).items()}
    return dict.fromkeys(result.scored, result.settings.threshold) | chosen


def single_threshold(result: Result, model: str) -> float | None:
    """None unless one threshold decides every row."""
    return None if decision_rule(result, model).cut is None else thresholds_of(result)[model]


def at_threshold(result: Result, model: str, threshold: float | None) -> Result:
    """The result under a threshold that was decided on for one model, unless that is its own already."""
    own = single_threshold(result, model)
    if threshold is None or not result.binary or (own is not None and math.isclose(threshold, own, rel_tol=1e-12)):
        return result
    return result.with_settings(threshold=threshold, goal=None)


def cuts_of(result: Result) -> dict[str, float]:
    """The thresholds as log-odds, which stay exact where a probability rounds to 0 or 1."""
    return dict.fromkeys(result.scored, float(logit(result.settings.threshold))) | goal_cuts(result)


def predicted_by(result: Result, model: str) -> np.ndarray:
    """Each evaluated row's predicted class number, at the threshold that is named."""
    return decision_rule(result, model).predict(result.scored[model].rows)


def mistakes_of(result: Result, model: str, kind: str = "errors") -> Mistakes:
    return Mistakes.of(result.scored[model], predicted_by(result, model), result.focus, kind)


def rankings_of(result: Result) -> dict[str, Ranking]:
    """Each model's ranking of the class in focus, or nothing if the rows lack that class or any other."""
    rankings = {model: scored.ranking(result.focus) for model, scored in result.scored.items()}
    return {model: ranking for model, ranking in rankings.items() if ranking.defined}


def summaries_needed(result: Result) -> dict[str, list[AnySummary]]:
    """All that the figures below will ask of each model's scores, so that one pass over the rows can gather it."""
    goal, thresholds, cross_fitted = goal_of(result), thresholds_of(result), _cross_fitted_rules(result)
    contest = contest_summaries(goal, result.scored, cross_fitted) if goal.kind else {}
    needed: dict[str, list[AnySummary]] = {}
    for model, scored in result.scored.items():
        needed[model] = [contest[model]] if contest else []
        needed[model] += performance_summaries(goal, scored, _flagging_rule(result, model))
        for rule in (decision_rule(result, model), cross_fitted[model]):
            needed[model] += metric_summaries(scored, result.focus, thresholds[model], rule)
        if is_cross_fitted(result):
            needed[model] += performance_summaries(goal, scored, cross_fitted[model])
    return needed


@cached
def assessments_at_threshold(result: Result) -> dict[str, Assessment]:
    """What each model's named threshold itself gives on the measured rows."""
    return {model: _assess(result, model, decision_rule(result, model)) for model in result.scored}


@cached
def assessments_of(result: Result) -> dict[str, Assessment]:
    """What to expect on new rows."""
    named = assessments_at_threshold(result)
    if not is_cross_fitted(result):
        return named
    return _widened({model: _assess(result, model, rule) for model, rule in _cross_fitted_rules(result).items()}, named)


def _assess(result: Result, model: str, rule: Rule) -> Assessment:
    return assess(result.scored[model], result.focus, thresholds_of(result)[model], rule)


def _widened(cross_fitted: Mapping[str, Figures], named: Mapping[str, Figures]) -> dict[str, Figures]:
    """Cross-fitted intervals also take in those of the threshold that will be used."""
    return {key: replace(it, intervals=widened(it.intervals, named[key].intervals)) for key, it in cross_fitted.items()}


@cached
def baseline_of(result: Result) -> Assessment:
    return assess_baseline(result.prepared.baseline, result.focus, result.settings.threshold)


def _flagging_rule(result: Result, model: str) -> DecisionRule:
    """Even among many classes, a threshold that is set by hand flags the one in focus."""
    return decision_rule(result, model) if outcomes_of(result) else DecisionRule(result.focus, cuts_of(result)[model])


@cached
def performances_at_threshold(result: Result) -> dict[str, Performance]:
    """What each model's named threshold achieves for the class in focus against the rest."""
    goal = goal_of(result)
    return {model: performance(goal, scored, _flagging_rule(result, model)) for model, scored in result.scored.items()}


@cached
def performances_of(result: Result) -> dict[str, Performance]:
    """The same, as it is to be expected on new rows."""
    named = performances_at_threshold(result)
    if not is_cross_fitted(result):
        return named
    goal, rules = goal_of(result), _cross_fitted_rules(result)
    return _widened({model: performance(goal, result.scored[model], rule) for model, rule in rules.items()}, named)


@cached
def baseline_performance(result: Result) -> Performance:
    return performance(goal_of(result), result.prepared.baseline, result.prepared.baseline.rule)


def is_priced(result: Result) -> bool:
    """Whether the predicted classes have a cost to report."""
    return goal_of(result).has_costs and (result.binary or result.settings.goal is not None)


@cached
def goal_leaders(result: Result) -> tuple[str, ...]:
    """The model that serves the goal best, and then those that it does not clearly beat.

    Missing the goal saves false alarms, or gains catches, so among those a model that meets it comes first.
    """
    if not outcomes_of(result) or not result.evaluated.split.holds_out or result.evaluated.too_few:
        return ()
    leaders = best_for_goal(goal_of(result), result.scored, _cross_fitted_rules(result))
    return tuple(sorted(leaders, key=lambda model: not meets_goal(result, model)))


def meets_goal(result: Result, model: str) -> bool:
    """On rows that had no part in choosing its threshold. A rate that is undefined misses nothing."""
    rates = performances_of(result)[model].values
    return goal_of(result).is_met(1.0 if rates["recall"] is None else rates["recall"], rates["fpr"] or 0.0)


@cached
def verdict_of(result: Result) -> Verdict:
    metric = result.settings.metric
    judge = partial(decide, result.scored, result.prepared.baseline, metric, result.focus, _cross_fitted_rules(result))
    if result.scored and is_cross_fitted(result) and (of_counts := METRICS[metric].of_counts):
        verdict = judge(rechosen_test(goal_of(result), result.scored, of_counts))
    else:
        verdict = judge()
    if len(result.prepared.design.features) < MANY_COLUMNS or not result.settings[TUNE]:
        return verdict
    return with_columns_used(verdict, result.scored, lambda model: len(selected_columns(result, model)))


def model_notes(result: Result, model: str) -> tuple[Note, ...]:
    if model in result.failures:
        return (result.failures[model],)
    return result.scored[model].notes + (outcomes[model].notes if (outcomes := outcomes_of(result)) else ())


def require_a_fit(result: Result) -> None:
    """Refuse, with the models' reasons, if none of them could be fitted."""
    if not result.scored:
        raise FourfoldError(" ".join(dict.fromkeys(note.text for note in result.failures.values())))


def recommended_model(result: Result) -> str:
    """The model to show first: the recommended one, or where there is none the best."""
    return chosen_model(result, verdict_of(result).recommended)


def chosen_model(result: Result, model: str | None = None) -> str:
    """The key of a model that was fitted: the one named, or else the best."""
    if model is None:
        model = (
            next(iter(goal_leaders(result)), None) or verdict_of(result).leader or [*result.scored, *result.failures][0]
        )
    if model in result.failures:
        raise FourfoldError(f"There is no fit of {model_name(model)}. {result.failures[model].text}")
    if model not in result.scored:
        raise unknown("fitted model", model, result.scored)
    return model
