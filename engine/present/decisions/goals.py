"""Thresholds, costs and goals in words and readable tables."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.analysis.cut_offs import EVERYONE, NOBODY, money_table
from engine.analysis.decisions import (
    baseline_of,
    cuts_of,
    goal_leaders,
    goal_of,
    is_cross_fitted,
    meets_goal,
    performances_at_threshold,
    performances_of,
    thresholds_of,
)
from engine.analysis.result import Result
from engine.errors import joined
from engine.evaluation.decisions import how_measured
from engine.evaluation.metrics import percent
from engine.evaluation.rules import DecisionRule
from engine.models.scorecard import SCORECARD
from engine.models.scorecard.card import Scaling
from engine.present.wording import cost_text, threshold_text, with_interval
from engine.settings import MODEL_NAMES, model_name

EXPECTED = "to expect on new rows"
_BEST = {
    "cost": "has the least cost",
    "recall": "raises the fewest false alarms",
    "fpr": "catches the most",
    "count": "catches the most",
    "f1": "has the best F1",
    "youden": "has the best Youden's J",
}


def base_rate_suffix(result: Result) -> str:
    """The ending for the name of a figure that a base rate has adjusted."""
    return "" if result.settings.base_rate is None else ", in real use"


def performance_cells(result: Result, name: str, key: str, write: Callable[[float], str]) -> dict[str, dict[str, str]]:
    """A row for a figure. If the measured rows chose the thresholds, a second row has what to expect."""
    expected = {
        MODEL_NAMES[model]: with_interval(found.values[key], found.intervals.get(key), write)
        for model, found in performances_of(result).items()
    }
    if not is_cross_fitted(result):
        return {name: expected}
    here = performances_at_threshold(result)
    measured = {MODEL_NAMES[model]: with_interval(found.values[key], None, write) for model, found in here.items()}
    return {name: measured, f"{name}\n{EXPECTED}": expected}


def threshold_cells(result: Result) -> dict[str, str]:
    return {MODEL_NAMES[model]: model_threshold(result, model) for model in result.scored}


def model_threshold(result: Result, model: str, in_points: bool = True) -> str:
    cut = cuts_of(result)[model]
    return threshold_text(thresholds_of(result)[model], cut) + points_suffix(result, model, cut) * in_points


def points_suffix(result: Result, model: str, cut: float) -> str:
    """What follows the scorecard's threshold, and nothing for another model."""
    if model != SCORECARD.key or not np.isfinite(cut):
        return ""
    points = Scaling.of(result.settings).cut_off(DecisionRule(result.focus, cut).classify, result.focus)
    return f" (a cut-off of {points:,} points)"


def goal_table(result: Result) -> pd.DataFrame:
    """A column for each model: its threshold, what that gives on these rows, and what to expect on new ones."""
    goal, real, rows = goal_of(result), base_rate_suffix(result), {}
    if not goal.by_expected_cost:
        rows["Threshold"] = threshold_cells(result)
    if real and not goal.by_expected_cost:
        shifted = {MODEL_NAMES[model]: cut + goal.shift for model, cut in cuts_of(result).items()}
        rows["The same, as a probability in real use"] = {
            name: threshold_text(expit(cut), cut) for name, cut in shifted.items()
        }
    if goal.has_costs:
        rows |= performance_cells(result, f"Cost per row{real}", "cost", cost_text)
    if goal.kind in ("f1", "youden"):
        rows |= performance_cells(
            result, f"F1{real}" if goal.kind == "f1" else "Youden's J", goal.kind, "{:z.3f}".format
        )
    rows |= performance_cells(result, f"'{goal.label}' caught (sensitivity, or recall)", "recall", percent)
    rows |= performance_cells(result, "Others wrongly flagged (1 − specificity)", "fpr", percent)
    for name, key in ((f"Flags that are right (precision){real}", "precision"), (f"Rows flagged{real}", "flagged")):
        rows[name] = performance_cells(result, name, key, percent)[name]
    return pd.DataFrame.from_dict(rows, orient="index")


def _best_constant_prediction(result: Result) -> tuple[str, float]:
    """The best that can be done without a model, which with a dear miss is not the commonest class."""
    goal, counts = goal_of(result), baseline_of(result).confusion.sum(axis=1)
    answers = [f"'{label}'" for label in result.classes]
    if not goal.by_matrix:
        counts = np.array([counts.sum() - counts[goal.focus], counts[goal.focus]])
        answers = [answers[1 - goal.focus] if result.binary else "another class", answers[goal.focus]]
    costs = counts * goal.class_weights(counts) @ goal.costs / counts.sum()
    if goal.by_row:
        costs = money_table(result)["total_cost"][[EVERYONE, NOBODY]].to_numpy() / result.evaluated.total
    return answers[int(costs.argmin())], float(costs.min())


def shortfall_text(result: Result, model: str) -> str:
    """Nothing if the model meets the goal."""
    if meets_goal(result, model):
        return ""
    goal, rates = goal_of(result), performances_of(result)[model].values
    verb, asked = (
        ("catches", goal.settings.min_recall) if goal.kind == "recall" else ("wrongly flags", goal.settings.max_fpr)
    )
    rate = rates[str(goal.kind)] or 0.0
    shown = f"{rate:.3%}" if percent(rate) == percent(asked) else percent(rate)
    return f"{MODEL_NAMES[model]} misses the goal of {100 * asked:.4g}%: it {verb} {shown} on new rows."


def goal_verdict(result: Result) -> str:
    """Which model serves the goal best, said only as firmly as the data allow."""
    if not goal_leaders(result) or len(result.scored) < 2:
        return ""
    leader, *level = goal_leaders(result)
    text = f"{MODEL_NAMES[leader]} {_BEST[str(goal_of(result).kind)]}"
    if shortfall := shortfall_text(result, leader):
        meeting = [model_name(model) for model in result.scored if meets_goal(result, model)]
        others = f" It is met by {joined(meeting)}, with clearly more mistakes of the other kind." if meeting else ""
        return f"No leading model meets the goal, so none is named the best. {shortfall}{others}"
    if missing := [model for model in level if not meets_goal(result, model)]:
        names = joined(model_name(model) for model in result.scored if model in missing)
        text += f" of the leading models that meet the goal, which {names} {'miss' if missing[1:] else 'misses'}"
        return f"{text}. The differences among the leading models could be chance."
    if goal_of(result).kind == "cost":
        cost, (answer, floor) = performances_of(result)[leader].values["cost"] or 0, _best_constant_prediction(result)
        text += f": {cost_text(cost)} a row on new rows, against {cost_text(floor)} for always answering {answer}"
    if not level:
        return f"{text}. Its lead over the other models is more than chance explains."
    names = joined(model_name(model) for model in result.scored if model in level)
    return f"{text}. Its lead over {names} could be chance."


def goal_caption(result: Result) -> str:
    goal, parts = goal_of(result), []
    if goal.kind:
        parts.append(how_measured(goal, result.evaluated))
    if (cut := goal.bayes_cut) is not None:
        bayes = threshold_text(float(expit(cut)), cut)
        parts.append(f"If the probabilities were exact, the costs alone would give {bayes}: the Bayes threshold.")
    if (rate := result.settings.base_rate) is not None:
        here = percent(baseline_of(result).confusion[result.focus].sum() / result.evaluated.total)
        parts.append(f"'{goal.label}' is {here} of these rows, and is taken to be {100 * rate:.4g}% in real use.")
    return " ".join(parts)
