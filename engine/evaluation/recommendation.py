"""One model to use, even when the verdict names none: of those that tie, the better calibrated, then the simpler."""

from collections.abc import Mapping, Sequence

from engine.errors import joined
from engine.evaluation.intervals import quantile
from engine.evaluation.metrics import METRICS, Metric
from engine.evaluation.paired import paired_difference, usable_metric
from engine.evaluation.scores import ModelScores
from engine.models.registry import MODELS
from engine.settings import MODEL_NAMES, model_name

# A loss ties with the best one if it is within a standard error of it, held between these shares of the best.
_MIN_TOLERANCE, _MAX_TOLERANCE = 0.01, 0.1
_POOR_LOSS_RATIO = 1.25


def recommend(
    models: Mapping[str, ModelScores], baseline: ModelScores, tied: Sequence[str], metric: Metric, outcome: str
) -> tuple[str | None, str]:
    """A model among the `tied`, which all beat the baseline on `metric`, and a sentence that says why."""
    if not tied:
        return None, ""
    loss = METRICS[usable_metric("log_loss", models.values())[0]]
    losses = {model: scored.losses[loss.key] for model, scored in models.items()}
    best = min(tied, key=losses.__getitem__)

    def is_as_good(model: str) -> bool:
        share = losses[model] / max(losses[best], 1e-12) - 1
        if not _MIN_TOLERANCE < share <= _MAX_TOLERANCE:
            return share <= _MIN_TOLERANCE
        gap = paired_difference(models[model], models[best], loss.key)
        return gap.value <= (gap.high - gap.value) / quantile()

    as_good = [model for model in tied if is_as_good(model)]
    chosen = min(as_good, key=lambda model: MODELS[model].complexity)
    worse, equal = [model for model in tied if model not in as_good], [model for model in as_good if model != chosen]

    def beside(other: str) -> str:
        return (
            f"{loss.label} {loss.format(losses[chosen])}, against {loss.format(losses[other])} for {model_name(other)}"
        )

    reasons = []
    if worse:
        reasons.append(f"its probabilities are more accurate ({beside(max(worse, key=losses.__getitem__))})")
    if equal:
        reasons.append(f"it is simpler than {joined(map(model_name, equal))}, with probabilities as accurate")
    if reasons:
        why = f"among the models that tie, {', and '.join(reasons)}"
    elif outcome == "winner":
        why = f"it has clearly the best {metric.label}"
    else:
        why = (
            "it beats the baseline" if outcome == "only_model" else "of the leading models, it alone beats the baseline"
        )
    text = f"{MODEL_NAMES[chosen]} is recommended: {why}."
    rival = min(losses, key=losses.__getitem__)
    if losses[chosen] > (baseline_loss := baseline.losses[loss.key]):
        text += (
            f" Use it to rank rows, and do not take its probabilities at face value: their {loss.label} is worse than "
            f"the baseline's {loss.format(baseline_loss)}."
        )
    elif losses[chosen] > _POOR_LOSS_RATIO * losses[rival] + 0.01:
        text += f" Do not take its probabilities at face value ({beside(rival)})."
    return chosen, text
