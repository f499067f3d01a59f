"""New rows' scores in words."""

import numpy as np

from engine.errors import counted, joined, quoted
from engine.evaluation.metrics import percent
from engine.present.wording import threshold_text
from engine.settings import MODEL_NAMES, model_name
from engine.sharing.saved import SavedModel, Scores


def probability_text(probability: float) -> str:
    """A model is never certain, however its probability rounds."""
    return "under 0.01%" if probability < 1e-4 else "over 99.99%" if probability > 1 - 1e-4 else percent(probability)


def table_text(scores: Scores, name: str) -> str:
    saved = scores.saved
    counts, model = np.bincount(scores.predicted, minlength=len(saved.classes)), MODEL_NAMES[saved.model]
    rows = f"{counted(len(scores.table), 'row')} in {name}"
    if saved.threshold is not None:
        focus = saved.policy.focus
        return f"{model} flags {counts[focus]:,} of the {rows} as '{saved.classes[focus]}'."
    parts = [f"{counts[k]:,} '{saved.classes[k]}'" for k in np.argsort(-counts, kind="stable") if counts[k]]
    return f"Of the {rows}, {model_name(saved.model)} calls {joined(parts, 5)}{' classes' * (len(parts) > 5)}."


def case_text(scores: Scores) -> str:
    saved, predicted = scores.saved, int(scores.predicted[0])
    k = predicted if saved.threshold is None else saved.policy.focus
    chance = probability_text(float(np.exp(scores.log_posterior[k, 0])))
    text = f"{MODEL_NAMES[saved.model]} calls this case '{saved.classes[predicted]}'."
    text += f" Its probability of '{saved.classes[k]}' is {chance}."
    if saved.base_rate is not None:
        adjusted = probability_text(float(saved.policy.adjusted(scores.log_posterior)[0]))
        focus = saved.classes[saved.policy.focus]
        text += f" Where {100 * saved.base_rate:.4g}% are '{focus}', the chance of '{focus}' is {adjusted}."
    return text


def what_it_is(saved: SavedModel) -> str:
    features = quoted((feature.name for feature in saved.features), 5)
    fitted = f"fitted on {counted(saved.rows, 'row')}"
    return f"{MODEL_NAMES[saved.model]}, {fitted}, predicts '{saved.target}' from {features}."


def how_it_decides(saved: SavedModel) -> str:
    policy = saved.policy
    if policy.costs is not None:
        return "Each row gets the class of least expected cost."
    if saved.threshold is None:
        return "Each row gets its likeliest class."
    threshold = threshold_text(saved.threshold, policy.cut)
    return f"A row is '{saved.classes[policy.focus]}' above {threshold}, a threshold chosen {saved.chosen}."
