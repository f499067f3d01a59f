"""The panels of errors, ROC curves and costs. `cuts` are each model's log-odds at the stops and then in use."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from engine.analysis.decisions import assessments_at_threshold, goal_of, rankings_of
from engine.analysis.result import Result
from engine.errors import format_number
from engine.evaluation.confusion import ratio
from engine.evaluation.curves import cost_axis, ranking_curve, rates_at, trade_off
from engine.evaluation.metrics import percent
from engine.evaluation.performance import cost_curve
from engine.present.linked.panels import Axis, Frame, Mark, Panel
from engine.present.palette import NEUTRAL, KeyItem
from engine.present.wording import cost_text

Cuts = Mapping[str, np.ndarray]
_RATES = {"fnr": ("—", "Missed", "solid"), "fpr": ("- -", "False alarms", "dash"), "error": ("···", "Overall", "dot")}
_BAYES: KeyItem = ("◆", NEUTRAL, "Cheapest in theory (Bayes)")


def errors_panel(result: Result, cuts: Cuts) -> Panel:
    thresholds = Axis("Threshold", -0.02, 1.02, [(tick, f"{tick:g}") for tick in (0, 0.25, 0.5, 0.75, 1)])
    frame, marks = Frame(thresholds, Axis.of_shares("Error rate")), list[Mark]()
    for model, ranking in rankings_of(result).items():
        curve, at = trade_off(ranking), rates_at(ranking, cuts[model])
        for rate, (_, _, dash) in _RATES.items():
            only_in_front = rate == "error"
            marks.append(frame.mark("line", curve["threshold"], curve[rate], model=model, dash=dash, shy=only_in_front))
            if len(at) and not only_in_front:
                labels = {"labels": at[rate].map(percent).tolist(), "left": rate == "fnr"}  # off its rising line
                marks.append(frame.mark("dot", at["threshold"], at[rate], model=model, **labels))
    key: list[KeyItem] = [(glyph, "inherit", name) for glyph, name, _ in _RATES.values()]
    alt = "The share missed, the share wrongly flagged and the overall error of each model, against the threshold"
    return frame.panel("Errors by threshold", alt, marks, key, drag="across")


def class_errors_panel(result: Result, classes: list[int]) -> Panel:
    """For more than two classes, which no threshold divides."""
    missed = {
        model: np.nan_to_num(1 - ratio(np.diag(found.confusion), found.confusion.sum(axis=1)), nan=-1)[classes]
        for model, found in assessments_at_threshold(result).items()
    }
    worst, places = max(shares.max() for shares in missed.values()), np.arange(len(classes))
    names = [(place, result.classes[k]) for place, k in enumerate(classes)]
    top = next(top for top in (0.04, 0.1, 0.2, 0.4, 1) if worst <= top)
    frame = Frame(Axis.of_shares("Missed", top), Axis("", len(classes) - 0.5, -0.5, names))
    marks = [
        frame.mark("points", shares, places + 0.14 * (order - (len(missed) - 1) / 2), model=model, shape="circle")
        for order, (model, shares) in enumerate(missed.items())
    ]
    return frame.panel("Errors by class", "The share of each class that each model misses", marks)


def roc_panel(result: Result, cuts: Cuts) -> Panel:
    frame = Frame(Axis.of_shares("False alarms (1 − specificity)"), Axis.of_shares("Caught (sensitivity)"))
    marks = [frame.mark("line", [0, 1], [0, 1], colour=NEUTRAL, dash="dot")]
    for model, ranking in rankings_of(result).items():
        curve, at = ranking_curve(ranking, 80), rates_at(ranking, cuts[model])
        marks.append(frame.mark("line", curve["fpr"], curve["recall"], model=model))
        if len(at):
            marks.append(frame.mark("dot", at["fpr"], at["recall"], model=model))
    aside = "" if result.binary else f"'{result.classes[result.focus]}' against the rest"
    return frame.panel("ROC curves", "The ROC curve of each model", marks, aside=aside, drag="along")


def cost_panel(result: Result, cuts: Cuts) -> Panel:
    goal, rankings = goal_of(result), rankings_of(result)
    grid, ticks = cost_axis([at[-1] for at in cuts.values()], goal.bayes_cut)
    costs = {model: cost_curve(ranking, goal, grid)["cost"] for model, ranking in rankings.items()}
    at = {model: cost_curve(ranking, goal, cuts[model])["cost"] for model, ranking in rankings.items()}
    top = max(max(3 * curve.min(), curve.median(), at[model].iloc[-1]) for model, curve in costs.items())
    low = min(0, *(curve.min() for curve in costs.values()))
    shown = [(cut, format_number(expit(cut), 6)) for cut in ticks if grid[0] <= cut <= grid[-1]]
    frame = Frame(
        Axis("Threshold", grid[0], grid[-1], shown), Axis.between("Cost per row", 1.1 * low, max(1.1 * top, 0) or 1)
    )
    marks = []
    for model, ranking in rankings.items():
        labels = at[model].map(cost_text).tolist()
        marks.append(frame.mark("line", grid, costs[model], model=model))
        marks.append(frame.mark("dot", cuts[model], at[model], model=model, labels=labels))
        if goal.bayes_cut is not None:
            cost = cost_curve(ranking, goal, np.array([goal.bayes_cut]))["cost"]
            marks.append(frame.mark("points", [goal.bayes_cut], cost, model=model, shape="diamond", shy=True))
    alt, key = "The cost of each model against the threshold", [_BAYES] * (goal.bayes_cut is not None)
    return frame.panel("Cost by threshold", alt, marks, key, drag="across")
