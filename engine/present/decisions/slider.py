"""All that a browser needs to move the threshold by itself."""

from typing import Any

import numpy as np
from scipy.special import logit

from engine.analysis.decisions import goal_of, performances_at_threshold, thresholds_of
from engine.analysis.result import Result
from engine.evaluation.confusion import whole_rows
from engine.evaluation.curves import rates_at
from engine.evaluation.performance import cost_curve
from engine.present.decisions.goals import model_threshold, points_suffix
from engine.present.decisions.threshold import counts_text, matrix_labels
from engine.present.palette import model_colour
from engine.present.wording import measured_on, threshold_text
from engine.settings import MODEL_NAMES

# Steps of 0.01, and finer at the ends, where a rare class or a dear mistake puts the threshold.
_STOPS = np.r_[0:20, 20:50:5, 50:950:10, 950:980:5, 980:1001] / 1000


def threshold_stops(current: float) -> dict[float, str]:
    """Where a slider can stand, and how each place is written. The current threshold is one, so it is never rounded."""
    by_text = {threshold_text(stop): stop for stop in [*_STOPS.tolist(), current]}
    return dict(sorted((stop, text) for text, stop in by_text.items()))


def slider_data(result: Result, model: str) -> dict[str, Any]:
    """JSON values, whose size does not depend on the rows. The headlines are about `model`."""
    stops = threshold_stops(thresholds_of(result)[model])
    cuts, goal, models = logit(list(stops)), goal_of(result), {}
    for key, performance in performances_at_threshold(result).items():
        ranking = result.scored[key].ranking(result.focus)
        series = rates_at(ranking, cuts)[["threshold", "caught", "alarms", "recall", "fpr"]].assign(
            cut=cuts.clip(-99, 99)
        )
        series[["caught", "alarms"]] = whole_rows(series[["caught", "alarms"]].to_numpy())
        if goal.has_costs and not goal.by_row and ranking.defined:
            series["cost"] = cost_curve(ranking, goal, cuts)["cost"]
        models[key] = {
            "key": key,
            "name": MODEL_NAMES[key],
            "colour": model_colour(key),
            "words": model_threshold(result, key, in_points=False),
            "counts": performance.counts.ravel().tolist(),
            "series": series.fillna(0).round(6).to_dict("list"),
        }
    words, ranking = list(stops.values()), result.scored[model].ranking(result.focus)
    headlines = [
        counts_text(result, model, f"At {at}{points_suffix(result, model, cut)}", whole_rows(ranking.confusion(cut)))
        for at, cut in zip(words, cuts, strict=True)
    ]
    return {
        "label": f"Flag a row as '{goal.label}' when its probability is above",
        "labels": matrix_labels(result),
        "threshold": thresholds_of(result)[model],
        "words": models[model]["words"],
        "detail": measured_on(result),
        "stops": {"thresholds": list(stops), "words": words, "headlines": headlines},
        "models": list(models.values()),
    }
