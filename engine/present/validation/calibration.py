"""Whether the probabilities can be taken at face value."""

from collections.abc import Mapping

import pandas as pd

from engine.analysis.decisions import assessments_at_threshold, rankings_of
from engine.analysis.result import Result
from engine.errors import Note, joined
from engine.evaluation.assessment import Assessment
from engine.evaluation.calibration import CalibrationBands, calibration, smooth_calibration
from engine.evaluation.metrics import percent
from engine.evaluation.scored import HeldOutScores
from engine.present.charts.validation import calibration_chart
from engine.present.sections import Block, Caption, Grid, Notes, Panels, Section
from engine.present.validation.figures import ONE_SIDED, metrics_caption, metrics_grid
from engine.settings import MODEL_NAMES, model_name

_KEYS = ("calibration_slope", "calibration_intercept", "observed_expected", "brier")
# A figure is remarked on only if its whole interval lies outside these bounds.
_SLOPES, _RATIOS = (0.9, 1.1), (0.95, 1.05)


def calibration_section(result: Result, model: str | None = None) -> Section:
    """Of every model side by side, or of the one named."""
    if not rankings_of(result):
        return Section.not_applicable("Calibration", ONE_SIDED)
    models = result.scored if model is None else {model: result.scored[model]}
    assessments = {key: assessments_at_threshold(result)[key] for key in models}
    return Section("Calibration", calibration_blocks(models, assessments, result.focus))


def calibration_warnings(result: Result) -> list[Note]:
    """A note for each model whose probabilities are clearly off."""
    bands = {model: calibration(scored, result.focus) for model, scored in result.scored.items()}
    return list(_warnings(result.scored, bands, result.focus).values())


def calibration_blocks(
    models: Mapping[str, HeldOutScores], assessments: Mapping[str, Assessment], focus: int
) -> list[Block | str]:
    evaluated = next(iter(models.values())).evaluated
    bands = {model: calibration(scored, focus) for model, scored in models.items()}
    warnings = _warnings(models, bands, focus)
    if sound := [model_name(model) for model in models if model not in warnings]:
        summary = f"For {joined(sound)}, these rows show no clear gap between the probabilities and what happened."
    else:
        summary = "The probabilities do not match how often the class occurs. They may still rank the rows well."
    figures = [
        calibration_chart(model, bands[model].bands, smooth_calibration(scored, focus, bands[model]))
        for model, scored in models.items()
    ]
    grid = metrics_grid(assessments, _KEYS)
    gaps = pd.DataFrame({MODEL_NAMES[model]: it.gap for model, it in bands.items()}, ["Average gap"])
    return [
        summary,
        Notes(list(warnings.values())) if warnings else "",
        Panels(figures, 4 if len(figures) > 2 else 2),
        Caption(
            f"On the dotted line, a 30% probability of '{evaluated.classes[focus]}' comes true 30% of the time. The "
            "curve is smoothed through all rows, with its 95% band. Points are sets of rows with like probabilities, "
            "and the average gap is their mean distance from the dotted line."
        ),
        Grid(pd.concat([grid.frame, gaps.map(percent)]), values=pd.concat([grid.values, gaps])),
        metrics_caption(assessments, _KEYS, evaluated),
    ]


def _warnings(
    models: Mapping[str, HeldOutScores], bands: Mapping[str, CalibrationBands], focus: int
) -> dict[str, Note]:
    notes = {}
    for model, scored in models.items():
        label = scored.evaluated.classes[focus]
        if findings := " ".join(filter(None, [*_drifts(scored, focus), bands[model].evidence(label)])):
            message = f"Do not take {model_name(model)}'s probabilities at face value. {findings}"
            notes[model] = Note("miscalibrated", message)
    return notes


def _drifts(scored: HeldOutScores, focus: int) -> list[str]:
    (slope, slopes), _, (ratio, ratios) = scored.calibration(focus)
    found, label = [], scored.evaluated.classes[focus]
    if ratios and (ratios[1] < _RATIOS[0] or ratios[0] > _RATIOS[1]):
        found.append(f"'{label}' occurs {ratio:.2f} times as often as they expect.")
    if slopes and (slopes[1] < _SLOPES[0] or slopes[0] > _SLOPES[1]):
        found.append(f"They are too {'extreme' if slope < 1 else 'cautious'} (calibration slope {slope:.2f}).")
    return found
