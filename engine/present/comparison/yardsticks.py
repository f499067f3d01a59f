"""The models against two yardsticks on the same folds: their textbook selves, and boosted trees."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.analysis.compare import Progress, compare_models, no_progress
from engine.analysis.decisions import assessments_of, recommended_model
from engine.analysis.result import Result
from engine.analysis.tuning import boosted_tree_scores, describe_tuning
from engine.evaluation.metrics import METRICS, Metric
from engine.evaluation.paired import paired_difference, usable_metric
from engine.evaluation.scored import HeldOutScores
from engine.evaluation.verdict import sentence
from engine.models.boosted_trees import BOOSTED_TREES
from engine.present.charts.learning_curves import metric_dot_plot
from engine.present.sections import Blocks, Bullets, Caption, Chart, Grid, Notes, Section, titled
from engine.present.wording import measured_on
from engine.settings import MODEL_NAMES, model_name

_TUNING = "Before and after tuning"


def _value(scores: HeldOutScores, key: str) -> float:
    return scores.losses[key] if key in scores.losses else getattr(scores, key)


def _why_incomparable(result: Result) -> str | None:
    if not result.evaluated.split.holds_out:
        return "On training rows the more flexible fit always looks better. Measure on held-out rows to compare."
    return None if np.ptp(result.evaluated.truth) else "The measured rows hold only one class."


@dataclass(frozen=True)
class Improvement:
    """How much better one set of scores is than another, so that a positive value is good for any metric."""

    metric: Metric
    before: float
    after: float
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, after: HeldOutScores, before: HeldOutScores, asked: str) -> "Improvement":
        found = paired_difference(after, before, asked)
        metric = METRICS[found.metric]
        sign = 1 if metric.higher_is_better else -1
        low, high = sorted((sign * found.low, sign * found.high))
        return cls(metric, _value(before, metric.key), _value(after, metric.key), sign * found.value, low, high)

    @property
    def clear(self) -> bool:
        return self.low > 0 and self.value >= 0.0005

    @property
    def cell(self) -> str:
        return f"{self.value:+z.3f}\n{self.interval}"

    @property
    def interval(self) -> str:
        return f"{self.low:z.3f} to {self.high:z.3f}"


def _metrics(*scores: HeldOutScores) -> list[str]:
    """AUC and log loss, or what has to stand in for them with these scores."""
    return list(dict.fromkeys(usable_metric(asked, scores)[0] for asked in ("auc", "log_loss")))


def _best_gain(tuned: Result, textbook: Result, key: str) -> Improvement:
    """Between the best of each kind, so that tuning gets no credit for mending a model that nobody would use."""
    best = max if METRICS[key].higher_is_better else min
    by = "auc_within_folds" if key == "auc" else key
    after, before = (best(each.scored.values(), key=lambda scores: _value(scores, by)) for each in (tuned, textbook))
    return Improvement.of(after, before, key)


@dataclass(frozen=True, eq=False)
class TuningOutcome:
    helped: bool  # whether the best tuned model clearly beats the best textbook one
    sentence: str
    section: Section


def tuning_outcome(tuned: Result, with_chart: bool = True) -> TuningOutcome:
    """The textbook models are fitted here, which is quick beside tuning. A process's first chart is not."""
    textbook = compare_models(tuned.prepared, tuned.settings.replace(tune=False, ceiling=False))
    models = [model for model in tuned.scored if model in textbook.scored]
    if why := _why_incomparable(tuned) or (not models and "No model could be fitted both ways."):
        return TuningOutcome(False, why, Section(_TUNING, [_choices(tuned)]))
    keys = _metrics(*tuned.scored.values(), *textbook.scored.values())
    overall = [_best_gain(tuned, textbook, key) for key in keys]
    told = next((gain for gain in overall if gain.clear), overall[0])
    change = f"from {told.before:.3f} to {told.after:.3f}"
    if told.clear:
        gain = f"better by {told.value:.3f} (95% interval {told.interval})"
        text = f"Tuning improved the best {told.metric.label} {change}, {gain}."
        if phrases := describe_tuning(tuned, best := recommended_model(tuned))[:2]:
            text += f" In {model_name(best)}, {'; '.join(phrases)}."
    else:
        text = f"Tuning made no clear difference. The best {told.metric.label} went {change}."
    gains = [
        {model: Improvement.of(tuned.scored[model], textbook.scored[model], key) for model in models} for key in keys
    ]
    after, before = ({model: getattr(gain, side) for model, gain in gains[0].items()} for side in ("after", "before"))
    blocks: Blocks = [
        Section("As a table", [_gains_grid(gains), Caption("Small figures are 95% intervals.")], folded=True),
        _choices(tuned),
    ]
    if with_chart:
        blocks[:0] = [
            Chart(metric_dot_plot(overall[0].metric.name, after, {}, before, {})),
            Caption(f"Rings are the textbook models and dots the tuned ones. {measured_on(tuned)}"),
        ]
    return TuningOutcome(told.clear, text, Section(_TUNING, blocks))


def _choices(tuned: Result) -> Section:
    lines = [
        f"{MODEL_NAMES[model]}: {'; '.join(describe_tuning(tuned, model)) or 'nothing was changed'}."
        for model in tuned.scored
    ]
    return Section("What tuning did", [Bullets(lines)], True)


def _gains_grid(gains: Iterable[dict[str, Improvement]]) -> Grid:
    rows = {}
    for each in gains:
        metric = next(iter(each.values())).metric
        rows[f"{metric.name}, textbook"] = {model: metric.format(gain.before) for model, gain in each.items()}
        rows[f"{metric.name}, tuned"] = {model: metric.format(gain.after) for model, gain in each.items()}
        rows[f"Improvement in {metric.label}"] = {model: gain.cell for model, gain in each.items()}
    return Grid(pd.DataFrame(rows).T.rename(columns=MODEL_NAMES))


def _leads_grid(leads: Iterable[dict[str, Improvement]]) -> Grid:
    rows, trees = {}, BOOSTED_TREES.name
    for each in leads:
        metric, theirs = next((lead.metric, lead.after) for lead in each.values())
        values = {model: lead.before for model, lead in each.items()} | {trees: theirs}
        rows[metric.name] = {model: metric.format(value) for model, value in values.items()}
        rows[f"The trees' lead in {metric.label}"] = {model: lead.cell for model, lead in each.items()} | {trees: ""}
    return Grid(pd.DataFrame(rows).T.rename(columns=MODEL_NAMES))


@titled("Would a black box do better?")
def ceiling_section(result: Result, progress: Progress = no_progress) -> Blocks:
    """It opens with its answer, about the recommended model."""
    if why := _why_incomparable(result):
        return [Caption(why)]
    trees = boosted_tree_scores(result, progress)
    keys = _metrics(trees, *result.scored.values())
    gains = [{model: Improvement.of(trees, scores, key) for model, scores in result.scored.items()} for key in keys]
    model = recommended_model(result)
    lead, key = gains[0][model], gains[0][model].metric.key
    references = {BOOSTED_TREES.name: lead.after, "Baseline": _value(result.prepared.baseline, key)}
    values = {each: gain.before for each, gain in gains[0].items()}
    intervals = {each: assessments_of(result)[each].intervals.get(key) for each in values}
    caption = (
        f"{BOOSTED_TREES.name} {BOOSTED_TREES.description.method}. They are for comparison only."
        f" Bars and small figures are 95% intervals. {measured_on(result)}"
    )
    return [
        _ceiling_sentence(model, lead),
        Chart(metric_dot_plot(lead.metric.name, values, intervals, {}, references)),
        _leads_grid(gains),
        Notes(trees.notes),
        Caption(caption),
    ]


def _ceiling_sentence(model: str, lead: Improvement) -> str:
    name, unit = sentence(model_name(model)), "AUC" if lead.metric.key.startswith("auc") else f"in {lead.metric.label}"
    gap = f"{max(abs(lead.value), 0.001):.3f} {unit}"
    if lead.clear:
        return f"{name} is {gap} behind boosted trees (95% interval {lead.interval})."
    if lead.high < 0:
        return f"{name} is {gap} ahead of boosted trees, so a black box would not do better here."
    return f"{name} is within {gap} of boosted trees. The 95% interval for their lead is {lead.interval}."
