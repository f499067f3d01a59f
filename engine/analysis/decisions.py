"""What a result's scores come to under its threshold or goal: predicted classes, metrics and the verdict."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from engine.analysis.compare import development_scores
from engine.analysis.result import Result, once
from engine.errors import FourfoldError, Note, unknown
from engine.evaluation import performance
from engine.evaluation.assessment import Assessment, assess, assess_baseline
from engine.evaluation.decisions import DecisionRule, GoalOutcome, meet_goal
from engine.evaluation.goal_winner import best_for_goal, rechosen_test
from engine.evaluation.goals import Goal
from engine.evaluation.intervals import hull
from engine.evaluation.metrics import METRICS
from engine.evaluation.mistakes import Mistakes
from engine.evaluation.performance import Performance
from engine.evaluation.ranking import Ranking
from engine.evaluation.verdict import Verdict, decide
from engine.settings import Settings, Stage, model_name


@once
def goal_of(result: Result) -> Goal:
    return Goal.of(result.settings, result.classes, result.focus, result.prepared.baseline.shares)


def decision_key(result: Result) -> tuple[int, Settings]:
    """What the predicted classes depend on, besides the fits."""
    return result.focus, result.settings.at(Stage.DECIDE)


@once
def outcomes_of(result: Result) -> dict[str, GoalOutcome]:
    """Each model's answer to the goal, or nothing if the threshold is set by hand."""
    goal = goal_of(result)
    if goal.kind is None:
        return {}
    frozen = goal.reads_classes and result.evaluated.split.external
    development = development_scores(result) if frozen else {}
    return {model: meet_goal(scored, goal, development.get(model)) for model, scored in result.scored.items()}


def is_cross_fitted(result: Result) -> bool:
    """Whether the measured rows chose the thresholds, so that what these give differs from what new rows can expect."""
    return goal_of(result).reads_classes and not result.evaluated.split.external


def _cross_fitted(result: Result) -> dict[str, np.ndarray]:
    return {model: outcome.cross_fitted for model, outcome in outcomes_of(result).items()}


def goal_cuts(result: Result) -> dict[str, float]:
    return {model: cut for model, outcome in outcomes_of(result).items() if (cut := outcome.rule.cut) is not None}


def decision_rule(result: Result, model: str) -> DecisionRule:
    """How this model classifies new rows."""
    if outcomes := outcomes_of(result):
        return outcomes[model].rule
    cut = float(logit(result.settings.threshold)) if result.binary else None
    return DecisionRule(result.focus, cut, shift=goal_of(result).shift)


def thresholds_of(result: Result) -> dict[str, float]:
    """Each model's threshold for new rows."""
    chosen = {model: float(expit(cut)) for model, cut in goal_cuts(result).items()}
    return dict.fromkeys(result.scored, result.settings.threshold) | chosen


def cuts_of(result: Result) -> dict[str, float]:
    """The thresholds as log-odds, which stay exact where a probability rounds to 0 or 1."""
    return dict.fromkeys(result.scored, float(logit(result.settings.threshold))) | goal_cuts(result)


def predicted_by(result: Result, model: str) -> np.ndarray:
    """Each evaluated row's predicted class number, at the threshold that is named."""
    if outcomes := outcomes_of(result):
        return outcomes[model].predicted
    return result.scored[model].predicted(result.focus, result.settings.threshold)


def mistakes_of(result: Result, model: str, kind: str = "errors") -> Mistakes:
    return Mistakes.of(result.scored[model], predicted_by(result, model), result.focus, kind)


def rankings_of(result: Result) -> dict[str, Ranking]:
    """Each model's ranking of the class in focus, or nothing if the rows lack that class or any other."""
    rankings = {model: scored.ranking(result.focus) for model, scored in result.scored.items()}
    return {model: ranking for model, ranking in rankings.items() if ranking.defined}


@once
def assessments_at_threshold(result: Result) -> dict[str, Assessment]:
    """What each model's named threshold itself gives on the measured rows."""
    predicted = {model: outcome.predicted for model, outcome in outcomes_of(result).items()}
    return {model: _assess(result, model, predicted.get(model)) for model in result.scored}


@once
def assessments_of(result: Result) -> dict[str, Assessment]:
    """What to expect on new rows. Cross-fitted intervals also take in those of the threshold that will be used."""
    named = assessments_at_threshold(result)
    if not is_cross_fitted(result):
        return named
    found = {model: _assess(result, model, predicted) for model, predicted in _cross_fitted(result).items()}
    return {model: replace(it, intervals=hull(it.intervals, named[model].intervals)) for model, it in found.items()}


def _assess(result: Result, model: str, predicted: np.ndarray | None) -> Assessment:
    return assess(result.scored[model], result.focus, thresholds_of(result)[model], predicted)


@once
def baseline_of(result: Result) -> Assessment:
    return assess_baseline(result.prepared.baseline, result.focus, result.settings.threshold)


@once
def performances_at_threshold(result: Result) -> dict[str, Performance]:
    """What each model's named threshold achieves for the class in focus against the rest."""
    goal, evaluated = goal_of(result), result.evaluated

    def measure(model: str) -> Performance:
        scored, cut = result.scored[model], cuts_of(result)[model]
        if outcomes := outcomes_of(result):
            return performance.of_predictions(goal, evaluated, outcomes[model].predicted)
        if evaluated.groups is None:
            return performance.of_confusion(goal, scored.ranking(result.focus).confusion(cut))
        return performance.of_predictions(
            goal, evaluated, DecisionRule(result.focus, cut).classify(scored.log_posterior)
        )

    return {model: measure(model) for model in result.scored}


@once
def performances_of(result: Result) -> dict[str, Performance]:
    """The same, as it is to be expected on new rows."""
    named = performances_at_threshold(result)
    if not is_cross_fitted(result):
        return named
    goal, evaluated = goal_of(result), result.evaluated
    found = {model: performance.of_predictions(goal, evaluated, it) for model, it in _cross_fitted(result).items()}
    return {model: replace(it, intervals=hull(it.intervals, named[model].intervals)) for model, it in found.items()}


@once
def baseline_performance(result: Result) -> Performance:
    if result.evaluated.groups is None and result.binary:
        return performance.of_confusion(
            goal_of(result), performance.against_rest(baseline_of(result).confusion, result.focus)
        )
    always = np.full(len(result.evaluated), result.prepared.baseline.commonest)
    return performance.of_predictions(goal_of(result), result.evaluated, always)


def is_priced(result: Result) -> bool:
    """Whether the predicted classes have a cost to report."""
    return goal_of(result).priced and (result.binary or result.settings.goal is not None)


@once
def goal_leaders(result: Result) -> tuple[str, ...]:
    """The model that serves the goal best, and then those that it does not clearly beat."""
    if not outcomes_of(result) or not result.evaluated.split.holds_out:
        return ()
    return best_for_goal(goal_of(result), result.scored, outcomes_of(result))


@once
def verdict_of(result: Result) -> Verdict:
    baseline, settings, thresholds = result.prepared.baseline, result.settings, thresholds_of(result)
    judge = partial(decide, result.scored, baseline, settings.metric, result.focus, thresholds, _cross_fitted(result))
    if result.scored and is_cross_fitted(result) and (metric := METRICS[settings.metric]).of_counts:
        return judge(second_test=rechosen_test(goal_of(result), result.scored, metric))
    return judge()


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
