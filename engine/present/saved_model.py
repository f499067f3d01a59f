"""A saved model in words. Scoring a file needs no more of `present` than this."""

from engine.errors import counted, quoted
from engine.present.wording import threshold_text
from engine.scoring import SavedModel
from engine.scoring.identity import version_text
from engine.settings import MODEL_NAMES


def model_text(saved: SavedModel) -> str:
    features = quoted((feature.name for feature in saved.features), 5)
    fitted = f"fitted on {counted(saved.rows, 'row')}"
    name = f"{MODEL_NAMES[saved.model]} ({version_text(saved)})"
    return f"{name}, {fitted}, predicts '{saved.target}' from {features}."


def decision_rule_text(saved: SavedModel) -> str:
    policy = saved.policy
    if (cut_off := saved.cut_off) is not None:
        return f"A row is '{saved.classes[policy.focus]}' below {cut_off:,} points, a cut-off chosen {saved.chosen}."
    if policy.by_row:
        return f"Each row has its own threshold, chosen {saved.chosen}."
    if policy.costs is not None:
        return "Each row gets the class of least expected cost."
    if saved.threshold is None:
        return "Each row gets its likeliest class."
    threshold = threshold_text(saved.threshold, policy.cut)
    return f"A row is '{saved.classes[policy.focus]}' above {threshold}, a threshold chosen {saved.chosen}."
