"""The decision curve: whether acting on a model does more good than treating all rows, or none."""

from collections.abc import Mapping

import numpy as np

from engine.analysis.decisions import assessments_at_threshold, rankings_of, recommended_model, thresholds_of
from engine.analysis.result import Result
from engine.evaluation.assessment import Assessment
from engine.evaluation.curves import decision_curve, decision_thresholds
from engine.evaluation.scored import HeldOutScores
from engine.present.charts.validation import decision_curve_chart
from engine.present.sections import Block, Caption, Chart, Grid, Section
from engine.present.validation.figures import ONE_SIDED, metrics_grid, rows_measured
from engine.present.wording import threshold_text
from engine.settings import MODEL_NAMES, model_name


def decision_curve_section(result: Result, model: str | None = None) -> Section:
    """Every model is drawn. The sentence is about the one named, by default the recommended one."""
    title = "Decision curve"
    if not rankings_of(result):
        return Section.not_applicable(title, ONE_SIDED)
    assessments, thresholds = assessments_at_threshold(result), thresholds_of(result)
    blocks = decision_blocks(result.scored, assessments, result.focus, thresholds, model or recommended_model(result))
    return Section(title, blocks)


def decision_blocks(
    models: Mapping[str, HeldOutScores],
    assessments: Mapping[str, Assessment],
    focus: int,
    thresholds: Mapping[str, float],
    subject: str,
) -> list[Block | str]:
    evaluated, rankings = models[subject].evaluated, {model: scored.ranking(focus) for model, scored in models.items()}
    grid = decision_thresholds(rankings[subject], thresholds[subject])
    curves = {model: decision_curve(ranking, grid) for model, ranking in rankings.items()}
    curve, label = curves[subject], evaluated.classes[focus]
    useful = _longest_run((curve["net_benefit"] > curve["treat_all"].clip(lower=0) + 1e-12).to_numpy())
    alternatives = "more net benefit than both treating every row and treating none"
    if len(useful) > 1:
        span = f"from {100 * grid[useful[0]]:.3g}% to {100 * grid[useful[-1]]:.3g}%"
        summary = f"On these rows, acting on {model_name(subject)} gives {alternatives} at thresholds {span}."
    else:
        summary = f"On these rows, there is no range of thresholds in which {model_name(subject)} gives {alternatives}."
    table = metrics_grid(assessments, ["net_benefit"])
    table.frame.loc["At the threshold"] = {MODEL_NAMES[model]: threshold_text(thresholds[model]) for model in models}
    return [
        summary,
        Chart(decision_curve_chart(curves)),
        Grid(table.frame, values=table.values),
        Caption(
            f"A threshold says how many false alarms one '{label}' is worth: at 20%, four. Net benefit is the "
            f"'{label}' caught per row, less the false alarms at that rate, so 0.05 is as good as catching 5 in every "
            "100 rows with no false alarm. It holds for these rows' mix of classes. Small figures are 95% intervals. "
            + rows_measured(evaluated)
        ),
    ]


def _longest_run(holds: np.ndarray) -> np.ndarray:
    places = np.flatnonzero(holds)
    return max(np.split(places, np.flatnonzero(np.diff(places) > 1) + 1), key=len)
