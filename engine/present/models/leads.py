"""What learning curves show: who leads at each size, where the lead changes hands, and whether more rows would help."""

from typing import Literal

import numpy as np
import pandas as pd

from engine.analysis.learning_curves import LearningCurves, mean_and_margin
from engine.errors import joined
from engine.evaluation.metrics import METRICS
from engine.evaluation.verdict import sentence
from engine.present.models.reasons import LEAST_GAP
from engine.settings import MODEL_NAMES, model_name

# Stricter than the bands, because many pairs are compared at many sizes.
_LEVEL = 0.99
# A gain in the metric below this, from doubling the rows, is not worth collecting them for.
_WORTHWHILE = 0.005


def _higher_is_better(curves: LearningCurves, metric: str) -> dict[str, np.ndarray]:
    """The values with higher as better, and NaN where they are not finite."""
    sign = 1 if METRICS[metric].higher_is_better else -1
    return {
        model: sign * np.where(np.isfinite(values), values, np.nan) for model, values in curves.values[metric].items()
    }


def _clearly_positive(gaps: np.ndarray, level: float = _LEVEL) -> bool:
    mean, margin = mean_and_margin(gaps, level)
    return bool(mean > margin and mean >= LEAST_GAP)


def leaders(curves: LearningCurves, metric: str) -> list[list[str]]:
    """At each size, the best model and then those that it does not clearly beat on the same rows."""
    merits, found = _higher_is_better(curves, metric), []
    for step in range(len(curves.sizes)):
        means = {
            model: mean for model, values in merits.items() if np.isfinite(mean := mean_and_margin(values[step])[0])
        }
        ranked = sorted(means, key=lambda model: -round(float(means[model]), 12))
        found.append([m for m in ranked if not _clearly_positive(merits[ranked[0]][step] - merits[m][step])])
    return found


def leaders_text(curves: LearningCurves, metric: str) -> str:
    """The lead has changed hands if the last leader was clearly behind another model at some smaller size."""
    ahead, merits, sizes = leaders(curves, metric), _higher_is_better(curves, metric), curves.sizes
    if not ahead[-1]:
        return f"{METRICS[metric].name} is undefined on these rows. Choose another measure."
    last = ahead[-1][0]
    if len(merits) == 1:
        return f"Only {model_name(last)} was fitted."
    behind = [step for step, level in enumerate(ahead) if level and last not in level]
    if behind:
        step, early = behind[-1], ahead[behind[-1]][0]
        if early not in ahead[-1]:
            gaps = mean_and_margin(merits[last] - merits[early])[0]
            step = int(np.flatnonzero(gaps <= 0)[-1])
            return sentence(
                f"{model_name(early)} leads with few rows, and {model_name(last)} overtakes it between "
                f"{sizes[step]:,} and {sizes[step + 1]:,} rows."
            )
        return sentence(
            f"{model_name(early)} is ahead with {sizes[step]:,} rows, and {model_name(last)} has caught up by "
            f"{sizes[step + 1]:,}."
        )
    if all(len(level) in (0, len(merits)) for level in ahead):
        return "No model is clearly ahead at any size."
    steady = [model for model in merits if all(model in level for level in ahead if level)]
    return sentence(f"{joined(map(model_name, steady))} {'is' if len(steady) == 1 else 'are'} never clearly beaten.")


def gain_from_more_rows(curves: LearningCurves, metric: str, model: str) -> Literal["worthwhile", "little", "unclear"]:
    """Judged from what the model gained between the last two sizes."""
    values = _higher_is_better(curves, metric)[model]
    gain, margin = mean_and_margin((values[-1] - values[-2]) / np.log2(curves.sizes[-1] / curves.sizes[-2]))
    if gain > margin and gain >= _WORTHWHILE:
        return "worthwhile"
    return "little" if gain + margin < _WORTHWHILE else "unclear"


def more_rows_text(curves: LearningCurves, metric: str) -> str:
    """About the model that leads at the last size."""
    ahead = leaders(curves, metric)[-1]
    if not ahead:
        return ""
    name, measure = model_name(ahead[0]), METRICS[metric]
    before, after = map(measure.format, mean_and_margin(curves.values[metric][ahead[0]][-2:])[0])
    moved = f"stayed at {after}" if before == after else f"went from {before} to {after}"
    change = f"from {curves.sizes[-2]:,} to {curves.sizes[-1]:,} rows, {name}'s {measure.label} {moved}"
    return {
        "worthwhile": f"More rows would probably help: {change}.",
        "little": f"More rows of the same kind would add little: {change}.",
        "unclear": f"It is unclear whether more rows would help: {change}, which could be chance.",
    }[gain_from_more_rows(curves, metric, ahead[0])]


def curve_table(curves: LearningCurves, metric: str) -> pd.DataFrame:
    """Formatted means by size, and the models that lead there."""
    measure, models = METRICS[metric], curves.values[metric]
    table = {
        MODEL_NAMES[model]: [measure.format(mean) for mean in mean_and_margin(values)[0]]
        for model, values in models.items()
    }
    names = [
        "Too close to call" if len(level) == len(models) > 1 else ", ".join(MODEL_NAMES[model] for model in level)
        for level in leaders(curves, metric)
    ]
    return pd.DataFrame({"Training rows": [f"{size:,}" for size in curves.sizes], **table, "In the lead": names})
