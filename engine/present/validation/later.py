"""A saved model's figures on a later file whose classes are known."""

import numpy as np

from engine.evaluation.assessment import assess
from engine.evaluation.metrics import METRICS
from engine.evaluation.scored import HeldOutScores
from engine.present.sections import Caption, Section
from engine.present.validation.calibration import calibration_blocks
from engine.present.validation.figures import ONE_SIDED, metrics_grid, rows_measured
from engine.present.validation.net_benefit import decision_blocks
from engine.present.wording import threshold_text
from engine.settings import model_name

_KEYS = ("auc", "gini", "ks", "error", "recall", "specificity", "precision", "npv", "log_loss")


def later_validation_section(
    model: str, scores: HeldOutScores, focus: int, threshold: float, predicted: np.ndarray | None = None
) -> Section:
    """`scores` come from `labelled_scores`. `predicted` are the saved rule's classes, if not by the threshold."""
    assessment, evaluated = assess(scores, focus, threshold, predicted), scores.evaluated
    models, assessments, label = {model: scores}, {model: assessment}, evaluated.classes[focus]
    confusion = assessment.confusion
    caught, actual, flagged = confusion[focus, focus], confusion[focus].sum(), confusion[:, focus].sum()
    rule = f"At its saved threshold of {threshold_text(threshold)}" if scores.binary else "By its saved rule"
    summary = (
        f"{rule}, {model_name(model)} catches {caught:,} of {actual:,} '{label}' and wrongly flags "
        f"{flagged - caught:,} of {len(evaluated) - actual:,} others."
    )
    if ends := assessment.intervals.get("auc"):
        auc, low, high = map(METRICS["auc"].format, (assessment.metrics["auc"], *ends))
        summary += f" Its AUC is {auc} (95% interval {low} to {high})."
    rates = f"Rates are for '{label}'." if scores.binary else "Rates and AUC are means over the classes."
    caption = Caption(f"{rates} Small figures are 95% intervals. Nothing was refitted. {rows_measured(evaluated)}")
    details = [Section.not_applicable("Calibration and decision curve", ONE_SIDED)]
    if scores.ranking(focus).defined:
        details = [
            Section("Calibration", calibration_blocks(models, assessments, focus)),
            Section("Decision curve", decision_blocks(models, assessments, focus, {model: threshold}, model)),
        ]
    return Section("Validation", [summary, metrics_grid(assessments, _KEYS), caption, *details])
