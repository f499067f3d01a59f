"""The sections that a validator asks for: discrimination, calibration, net benefit and optimism."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from engine.analysis.decisions import assessments_at_threshold, rankings_of, recommended_model, thresholds_of
from engine.analysis.optimism import OPTIMISM_METRICS, Optimism, apparent_metrics
from engine.analysis.result import Result
from engine.errors import Note, joined
from engine.evaluation.assessment import Assessment
from engine.evaluation.calibration import CalibrationBands, calibration, smooth_calibration
from engine.evaluation.curves import decision_curve, decision_thresholds
from engine.evaluation.metrics import METRICS, percent
from engine.evaluation.scored import HeldOutScores
from engine.present.charts.curves import calibration_chart, decision_curve_chart
from engine.present.sections import Blocks, Caption, Chart, Grid, Method, Notes, Panels, Section
from engine.present.wording import auc_key, measured_on, metric_cell, threshold_text
from engine.settings import MODEL_NAMES, model_name

__all__ = [
    "calibration_section",
    "calibration_warnings",
    "decision_curve_section",
    "discrimination_section",
    "optimism_section",
]

_ONE_SIDED = "The measured rows do not hold both this class and another."
_CALIBRATION_METHOD = (
    "The curve is smoothed through all rows, with its 95% band. Each point is a group of rows with similar "
    "probabilities, and the average gap is the points' mean distance from the dotted line."
)
_CALIBRATION_KEYS = ("calibration_slope", "calibration_intercept", "observed_expected", "brier")
# A figure is remarked on only if its whole interval lies outside these bounds.
_SLOPES, _RATIOS = (0.9, 1.1), (0.95, 1.05)


def _metrics_grid(assessments: Mapping[str, Assessment], keys: Iterable[str]) -> Grid:
    """A row for each metric and a column for each model."""
    cells: dict[str, dict[str, str]] = {}
    values: dict[str, dict[str, float | None]] = {}
    for metric in (METRICS[key] for key in keys):
        for model, assessment in assessments.items():
            name, value, ends = MODEL_NAMES[model], assessment.metrics[metric.key], assessment.intervals.get(metric.key)
            cells.setdefault(metric.name, {})[name] = metric_cell(assessment, metric.key)
            numbers = zip((name, f"{name}, low", f"{name}, high"), (value, *(ends or (None, None))), strict=True)
            values.setdefault(metric.name, {}).update(numbers)
    return Grid(pd.DataFrame(cells).T, values=pd.DataFrame(values, dtype=float).T)


def _small_print(assessments: Mapping[str, Assessment], keys: Iterable[str], rows: str, *method: str) -> Blocks:
    """Why a metric is undefined, and what each one means."""
    undefined, sentences = [], [*method]
    for metric in (METRICS[key] for key in keys):
        sentences.append(f"{metric.name}: {metric.meaning}")
        if any(assessment.metrics[metric.key] is None for assessment in assessments.values()):
            undefined.append(f"{metric.name} is undefined where {metric.undefined}.")
    return [Caption(" ".join([*undefined, "Small figures are 95% intervals.", rows])), Method(" ".join(sentences))]


def discrimination_section(result: Result) -> Section:
    title, assessments = "Discrimination", assessments_at_threshold(result)
    if not rankings_of(result):
        return Section.not_applicable(title, _ONE_SIDED)
    keys = list(dict.fromkeys(["auc", auc_key(result), "gini", "ks"]))
    label = result.classes[result.focus]
    many = "" if result.binary else f"AUC and Gini are means over the classes. KS sets '{label}' against the rest."
    return Section(
        title, [many, _metrics_grid(assessments, keys), *_small_print(assessments, keys, measured_on(result))]
    )


def calibration_section(result: Result, model: str | None = None) -> Section:
    """Of every model side by side, or of the one named."""
    if not rankings_of(result):
        return Section.not_applicable("Calibration", _ONE_SIDED)
    models = result.scored if model is None else {model: result.scored[model]}
    assessments = {key: assessments_at_threshold(result)[key] for key in models}
    return Section("Calibration", _calibration_blocks(models, assessments, result.focus))


def calibration_warnings(result: Result) -> list[Note]:
    """A note for each model whose probabilities are clearly off."""
    bands = {model: calibration(scored, result.focus) for model, scored in result.scored.items()}
    return list(_warnings(result.scored, bands, result.focus).values())


def _calibration_blocks(
    models: Mapping[str, HeldOutScores], assessments: Mapping[str, Assessment], focus: int
) -> Blocks:
    first = next(iter(models.values()))
    label = first.evaluated.classes[focus]
    bands = {model: calibration(scored, focus) for model, scored in models.items()}
    warnings = _warnings(models, bands, focus)
    if sound := [model_name(model) for model in models if model not in warnings]:
        summary = f"For {joined(sound)}, there is no clear gap between the probabilities and what happened."
    else:
        summary = "The probabilities do not match how often the class occurs. They may still rank the rows well."
    figures = [
        calibration_chart(model, bands[model].bands, smooth_calibration(scored, focus, bands[model]))
        for model, scored in models.items()
    ]
    grid = _metrics_grid(assessments, _CALIBRATION_KEYS)
    gaps = pd.DataFrame({MODEL_NAMES[model]: it.gap for model, it in bands.items()}, ["Average gap"])
    return [
        summary,
        Notes(list(warnings.values())) if warnings else "",
        Panels(figures, 4 if len(figures) > 2 else 2),
        Caption(f"On the dotted line, a 30% probability of '{label}' comes true 30% of the time."),
        Grid(pd.concat([grid.frame, gaps.map(percent)]), values=pd.concat([grid.values, gaps])),
        *_small_print(assessments, _CALIBRATION_KEYS, measured_on(first), _CALIBRATION_METHOD),
    ]


def _warnings(
    models: Mapping[str, HeldOutScores], bands: Mapping[str, CalibrationBands], focus: int
) -> dict[str, Note]:
    notes = {}
    for model, scored in models.items():
        label = scored.evaluated.classes[focus]
        if findings := " ".join(filter(None, [*_miscalibration_findings(scored, focus), bands[model].evidence(label)])):
            message = "Do not take {model!s}'s probabilities at face value. {findings!s}"
            notes[model] = Note.of("miscalibrated", message, model=model_name(model), findings=findings)
    return notes


def _miscalibration_findings(scored: HeldOutScores, focus: int) -> list[str]:
    (slope, slopes), _, (ratio, ratios) = scored.calibration(focus)
    found, label = [], scored.evaluated.classes[focus]
    if ratios and (ratios[1] < _RATIOS[0] or ratios[0] > _RATIOS[1]):
        found.append(f"'{label}' occurs {ratio:.2f} times as often as they expect.")
    if slopes and (slopes[1] < _SLOPES[0] or slopes[0] > _SLOPES[1]):
        found.append(f"They are too {'extreme' if slope < 1 else 'cautious'} (calibration slope {slope:z.2f}).")
    return found


def decision_curve_section(result: Result, model: str | None = None) -> Section:
    """Every model is drawn. The sentence is about the one named, by default the recommended one."""
    title = "Decision curve"
    if not rankings_of(result):
        return Section.not_applicable(title, _ONE_SIDED)
    assessments, thresholds = assessments_at_threshold(result), thresholds_of(result)
    blocks = _decision_blocks(result.scored, assessments, result.focus, thresholds, model or recommended_model(result))
    return Section(title, blocks)


def _decision_blocks(
    models: Mapping[str, HeldOutScores],
    assessments: Mapping[str, Assessment],
    focus: int,
    thresholds: Mapping[str, float],
    subject: str,
) -> Blocks:
    evaluated, rankings = models[subject].evaluated, {model: scored.ranking(focus) for model, scored in models.items()}
    grid = decision_thresholds(rankings[subject], thresholds[subject])
    curves = {model: decision_curve(ranking, grid) for model, ranking in rankings.items()}
    curve, label = curves[subject], evaluated.classes[focus]
    useful = _longest_run((curve["net_benefit"] > curve["treat_all"].clip(lower=0) + 1e-12).to_numpy())
    alternatives = "more net benefit than treating everyone or no one"
    if len(useful) > 1:
        span = f"from {100 * grid[useful[0]]:.3g}% to {100 * grid[useful[-1]]:.3g}%"
        summary = f"On these rows, acting on {model_name(subject)} gives {alternatives} at thresholds {span}."
    else:
        summary = f"On these rows, there is no range of thresholds in which {model_name(subject)} gives {alternatives}."
    has_figure = any(it.metrics["net_benefit"] is not None for it in assessments.values())
    table = _metrics_grid(assessments, ["net_benefit"])
    table.frame.loc["At the threshold"] = {MODEL_NAMES[model]: threshold_text(thresholds[model]) for model in models}
    return [
        summary,
        Chart(decision_curve_chart(curves)),
        table if has_figure else None,
        Caption(f"Small figures are 95% intervals. {measured_on(models[subject])}"),
        Method(
            f"A threshold says how many false alarms one '{label}' is worth: at 20%, four. Net benefit is the "
            f"'{label}' caught per row, less the false alarms at that rate, so 0.05 is as good as catching 5 in every "
            "100 rows with no false alarm. It holds for these rows' mix of classes."
        ),
    ]


def _longest_run(holds: np.ndarray) -> np.ndarray:
    places = np.flatnonzero(holds)
    return max(np.split(places, np.flatnonzero(np.diff(places) > 1) + 1), key=len)


def optimism_section(result: Result, model: str, optimism: Optimism | None = None) -> Section:
    """`optimism` comes from `bootstrap_optimism`, which is slow and so is run on request."""
    apparent = apparent_metrics(result, model) if optimism is None else optimism.apparent
    evaluated, auc, columns = result.evaluated, METRICS["auc"].format, {"Apparent": apparent}
    summary = [f"On the rows that it learned from, {model_name(model)} has an AUC of {auc(apparent['auc'])}."]
    caption = [
        f"Apparent figures are measured on the {result.prepared.folds.development.observations:,} "
        "training rows themselves."
    ]
    method = None
    if optimism is not None:
        columns |= {"Optimism": optimism.mean, "Corrected": optimism.corrected}
        summary.append(f"Corrected for optimism, it is {auc(optimism.corrected['auc'])}.")
        units = "rows" if result.settings.group is None else f"whole groups of '{result.settings.group}'"
        fitted = f"{len(optimism.gaps):,} bootstrap resamples of {units}"
        if lost := optimism.asked - len(optimism.gaps):
            fitted += f" ({lost:,} more lacked a class or could not be fitted)"
        method = Method(
            "Optimism is how much better a fit does on its own resample than on the training rows, averaged over "
            f"{fitted}. Each repeats the whole fit, with any filling, tuning and choice of columns. Where a model "
            "nearly memorises its rows, the bootstrap corrects too little."
        )
    if evaluated.split.holds_out:
        metrics = dict(assessments_at_threshold(result)[model].metrics)
        metrics["auc"] = metrics[auc_key(result)] or metrics["auc"]  # as in the verdict
        columns["Held out"] = pd.Series({key: metrics[key] for key in OPTIMISM_METRICS}, dtype=float)
        summary.append(f"On held-out rows it is {auc(metrics['auc'])}.")
        caption.append(f"Held-out figures are measured on {evaluated.observations:,} {evaluated.measured_on}.")
    values = pd.DataFrame(columns)
    cells = values.apply(lambda row: row.map(METRICS[str(row.name)].format), axis=1)
    names = {key: METRICS[key].name for key in OPTIMISM_METRICS}
    table = Grid(cells.rename(index=names), values=values.rename(index=names))
    return Section("Apparent and validated performance", [" ".join(summary), table, Caption(" ".join(caption)), method])


def later_curves_sections(
    model: str, scores: HeldOutScores, assessment: Assessment, focus: int, threshold: float
) -> list[Section]:
    """`scores` come from `labelled_scores`."""
    if not scores.ranking(focus).defined:
        return [Section.not_applicable("Calibration and decision curve", _ONE_SIDED)]
    models, assessments = {model: scores}, {model: assessment}
    return [
        Section("Calibration", _calibration_blocks(models, assessments, focus)),
        Section("Decision curve", _decision_blocks(models, assessments, focus, {model: threshold}, model)),
    ]
