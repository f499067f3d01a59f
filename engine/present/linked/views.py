"""All that a browser needs to move the threshold by itself, as JSON values whose size does not depend on the rows."""

from typing import Any

import numpy as np
from scipy.special import logit

from engine.analysis.decisions import (
    assessments_at_threshold,
    cuts_of,
    goal_of,
    performances_at_threshold,
    rankings_of,
    thresholds_of,
)
from engine.analysis.result import Result
from engine.evaluation.confusion import whole_rows
from engine.models.registry import MODELS
from engine.present.decisions.goals import model_threshold, points_suffix
from engine.present.decisions.threshold import counts_text, matrix_labels
from engine.present.linked.curves import Cuts, class_errors_panel, cost_panel, errors_panel, roc_panel
from engine.present.linked.panels import Panel, empty_panel
from engine.present.palette import class_item, model_colour
from engine.present.wording import NO_CURVES, auc_key, measured_on, threshold_text
from engine.settings import MODEL_NAMES
from engine.tables.ordering import natural_places

# Steps of 0.01, and finer at the ends, where a rare class or a dear mistake puts the threshold.
_STOPS = np.r_[0:20, 20:50:5, 50:950:10, 950:980:5, 980:1001] / 1000
_FARTHEST_CUT = 1e7
_MOST_CLASSES = 8


def threshold_stops(current: float) -> dict[float, str]:
    """Where a slider can stand, and how each place is written. The current threshold is one, so it is never rounded."""
    by_text = {threshold_text(stop): stop for stop in [*_STOPS.tolist(), current]}
    return dict(sorted((stop, text) for text, stop in by_text.items()))


def linked_views(result: Result, model: str, in_depth: bool = False) -> dict[str, Any]:
    """`model` is in front. `in_depth` adds its sentence at each stop and any costs, and among many classes lets the
    threshold set the one in focus against the rest.

    What follows the threshold is a list with an entry for each stop, and a last one for the rule in use.
    """
    goal, thresholds = goal_of(result), thresholds_of(result)
    movable = (result.binary or in_depth) and not goal.by_expected_cost
    stops = threshold_stops(thresholds[model]) if movable else {}
    cuts = {key: np.append(logit(list(stops)), cut) for key, cut in cuts_of(result).items()}
    matrices = _flagged_matrices(result, cuts) if movable else _class_matrices(result)
    aucs = {key: found.metrics[auc_key(result)] for key, found in assessments_at_threshold(result).items()}
    models = [
        {
            "key": key,
            "name": MODEL_NAMES[key],
            "colour": model_colour(key),
            "dash": MODELS[key].dash,
            "auc": f"AUC {aucs[key]:.3f}" if aucs[key] is not None else "",
            "threshold": model_threshold(result, key, in_points=False) if movable and goal.kind else "",
            "cuts": cuts[key].clip(-_FARTHEST_CUT, _FARTHEST_CUT).tolist(),
        }
        for key in result.scored
    ]
    slider = {
        "label": f"Flag a row as '{goal.label}' when its probability is above",
        "short": f"Threshold for '{goal.label}'",
        "threshold": thresholds[model],
        "stops": list(stops),
        "words": [*stops.values(), model_threshold(result, model, in_points=False)],
        "sentences": _sentences(result, model, stops) if in_depth else None,
    }
    return {
        "front": model,
        "models": models,
        "slider": slider if movable else None,
        "panels": _panels(result, cuts if movable else dict.fromkeys(cuts, np.empty(0)), in_depth and movable),
        "matrices": matrices,
        "measured": measured_on(result),
    }


def _panels(result: Result, cuts: Cuts, in_depth: bool) -> list[Panel]:
    if not rankings_of(result):
        return [empty_panel("ROC curves", NO_CURVES)]
    by_threshold, goal = result.binary or in_depth, goal_of(result)
    errors = errors_panel(result, cuts) if by_threshold else class_errors_panel(result, _classes_shown(result))
    priced = in_depth and goal.has_costs and not goal.by_row
    return [errors, roc_panel(result, cuts), *([cost_panel(result, cuts)] if priced else [])]


def _classes_shown(result: Result) -> list[int]:
    if result.binary:
        return [1 - result.focus, result.focus]
    commonest = np.argsort(-np.asarray(result.evaluated.class_counts), kind="stable")[:_MOST_CLASSES]
    return [k for k in natural_places(result.classes) if k in commonest]


def _flagged_matrices(result: Result, cuts: Cuts) -> dict[str, Any]:
    counts = {}
    for model, performance in performances_at_threshold(result).items():
        caught, alarms = whole_rows(np.array(result.scored[model].ranking(result.focus).flagged(cuts[model][:-1])))
        negatives, positives = performance.counts.sum(axis=1)
        at_stops = np.column_stack([negatives - alarms, alarms, positives - caught, caught]).clip(0)
        counts[model] = [*at_stops.tolist(), performance.counts.ravel().tolist()]
    return {
        "classes": [{"number": number, "label": label} for number, label in enumerate(matrix_labels(result))],
        "totals": [int(negatives), int(positives)],
        "counts": counts,
        # Without a goal, the lists of more than two classes follow the likeliest class and not the slider.
        "clickable": result.binary or result.settings.goal is not None,
    }


def _class_matrices(result: Result) -> dict[str, Any]:
    shown = _classes_shown(result)
    confusions = {model: found.confusion for model, found in assessments_at_threshold(result).items()}
    items = {k: class_item(result.classes, k) for k in shown}
    return {
        "classes": [
            {"number": k, "label": label} | ({} if result.binary else {"glyph": glyph, "colour": colour})
            for k, (glyph, colour, label) in items.items()
        ],
        "totals": next(iter(confusions.values())).sum(axis=1)[shown].tolist(),
        "counts": {model: [counts[np.ix_(shown, shown)].ravel().tolist()] for model, counts in confusions.items()},
        "clickable": True,
        "aside": f"the {len(shown)} commonest of {len(result.classes):,} classes" * (len(shown) < len(result.classes)),
    }


def _sentences(result: Result, model: str, stops: dict[float, str]) -> list[str]:
    ranking = result.scored[model].ranking(result.focus)
    return [
        counts_text(result, model, f"At {at}{points_suffix(result, model, cut)}", whole_rows(ranking.confusion(cut)))
        for at, cut in zip(stops.values(), logit(list(stops)), strict=True)
    ]
