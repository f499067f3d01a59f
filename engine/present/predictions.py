"""New rows' scores in words."""

import numpy as np
import pandas as pd

from engine.errors import counted, joined, quoted
from engine.evaluation.metrics import percent
from engine.present.goal_summary import threshold_text
from engine.settings import MODEL_NAMES, model_name
from engine.sharing.saved.contents import SavedModel
from engine.sharing.saved.scoring import Scores

_MOST_CLASSES = 10


def probability_text(probability: float) -> str:
    """A model is never certain, however its probability rounds."""
    return "under 0.01%" if probability < 1e-4 else "over 99.99%" if probability > 1 - 1e-4 else percent(probability)


def table_text(scores: Scores, name: str) -> str:
    contents = scores.contents
    counts, model = np.bincount(scores.predicted, minlength=len(contents.classes)), MODEL_NAMES[contents.model]
    rows = f"{counted(len(scores.table), 'row')} in {name}"
    if contents.threshold is not None:
        focus = contents.policy.focus
        return f"{model} flags {counts[focus]:,} of the {rows} as '{contents.classes[focus]}'."
    parts = [f"{counts[k]:,} '{contents.classes[k]}'" for k in np.argsort(-counts, kind="stable") if counts[k]]
    return f"Of the {rows}, {model_name(contents.model)} calls {joined(parts, 5)}{' classes' * (len(parts) > 5)}."


def case_text(scores: Scores) -> str:
    contents, predicted = scores.contents, int(scores.predicted[0])
    k = predicted if contents.threshold is None else contents.policy.focus
    chance = probability_text(float(np.exp(scores.log_posterior[k, 0])))
    text = f"{MODEL_NAMES[contents.model]} calls this case '{contents.classes[predicted]}'."
    text += f" Its probability of '{contents.classes[k]}' is {chance}."
    if contents.base_rate is not None:
        adjusted = probability_text(float(contents.policy.adjusted(scores.log_posterior)[0]))
        focus = contents.classes[contents.policy.focus]
        text += f" Where {100 * contents.base_rate:.4g}% are '{focus}', the chance of '{focus}' is {adjusted}."
    return text


def case_table(scores: Scores) -> pd.DataFrame:
    """The likeliest classes of the first row."""
    order = np.argsort(-scores.log_posterior[:, 0], kind="stable")[:_MOST_CLASSES]
    chances = {scores.contents.classes[k]: probability_text(float(np.exp(scores.log_posterior[k, 0]))) for k in order}
    return pd.DataFrame(chances, index=["Probability"])


def what_it_is(contents: SavedModel) -> str:
    features = quoted((feature.name for feature in contents.features), 5)
    fitted = f"fitted on {counted(contents.rows, 'row')}"
    return f"{MODEL_NAMES[contents.model]}, {fitted}, predicts '{contents.target}' from {features}."


def how_it_decides(contents: SavedModel) -> str:
    policy = contents.policy
    if policy.costs is not None:
        return "Each row gets the class of least expected cost."
    if contents.threshold is None:
        return "Each row gets its likeliest class."
    threshold = threshold_text(contents.threshold, policy.cut)
    return f"A row is '{contents.classes[policy.focus]}' above {threshold}, a threshold chosen {contents.chosen}."
