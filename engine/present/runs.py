"""The history of runs in words: what changed, what each run scored, and how two compare."""

from collections.abc import Sequence

import pandas as pd

from engine.analysis.runs import History, Run, RunComparison, RunGap, Setup, compare_runs, deciding_metric
from engine.errors import counted, joined, quoted
from engine.evaluation.metrics import METRICS
from engine.evaluation.verdict import sentence
from engine.present.sections import Answer, Caption, Grid, Section
from engine.present.wording import with_interval
from engine.settings import MODEL_NAMES, SETTINGS, Choices, Formulas, Names, Setting, Stage, Switch, model_name

__all__ = ["change_text", "figures_text", "run_label", "tried_text", "two_runs_section"]

_MOST_NAMED, _MOST_CHANGES = 3, 4
# The features and the target are described by what they came to. The boosted trees change no model.
_NOT_DESCRIBED = ("features", "exclude", "target", "ceiling")
_OUTCOMES = {"better": "Better", "worse": "Worse", "unclear": "Could be chance"}
_OBSTACLES = {
    "rows": (
        "were measured on different rows or outcomes",
        "A better figure may only mean an easier question, so neither is called better.",
    ),
    "folds": (
        "split the rows differently",
        "Part of any difference is the luck of the split. To test it, measure both in the same way with the same seed.",
    ),
    "training_rows": (
        "cannot be ranked",
        "Figures from training rows are optimistic. Measure both on held-out rows.",
    ),
    "too_few": ("cannot be ranked", "Too few rows of a class were measured, so any figure may be luck."),
}


def run_label(run: Run) -> str:
    return f"Run {run.number}: {run.name}" if run.name else f"Run {run.number}"


def _called(run: Run) -> str:
    return f"'{run.name}' (run {run.number})" if run.name else f"run {run.number}"


def tried_text(tried: int) -> str:
    """Nothing for a single run."""
    if tried < 2:
        return ""
    return (
        f"{counted(tried, 'run')} were tried on this table. The best of many looks better than it will on new rows, "
        "so confirm your choice on rows that no run has used."
    )


def changes(before: Setup, after: Setup) -> list[str]:
    """Clauses such as "added 'income'"."""
    found = []
    if before.target != after.target:
        found.append(f"predicted '{after.target}' instead of '{before.target}'")
    targets = {before.target, after.target}
    found += _added_and_removed(*([f"'{it}'" for it in of.features if it not in targets] for of in (before, after)))
    if before.test_file != after.test_file:
        found.append(f"tested on {after.test_file}" if after.test_file else f"stopped testing on {before.test_file}")
    for name, field in SETTINGS.items():
        old, new = before.settings[field], after.settings[field]
        if old != new and field.stage <= Stage.COMPARE and name not in _NOT_DESCRIBED:
            found += _setting_changes(field, old, new)
    return found


def _only_in(these: Sequence[str], others: Sequence[str]) -> str:
    known = set(others)
    return joined(items, _MOST_NAMED) if (items := [it for it in these if it not in known]) else ""


def _added_and_removed(old: Sequence[str], new: Sequence[str]) -> list[str]:
    both = {"added": _only_in(new, old), "removed": _only_in(old, new)}
    return [f"{verb} {items}" for verb, items in both.items() if items]


def _setting_changes(field: Setting[object], old: object, new: object) -> list[str]:
    label = field.label if field.label[:2].isupper() else field.label[0].lower() + field.label[1:]
    if field.name == "tune":
        return ["tuned the models" if new else "went back to the textbook models"]
    if field.name == "max_features":
        return [f"used at most {counted(new, 'column')}" if isinstance(new, int) else "removed the limit on columns"]
    if isinstance(field, Switch):
        return [f"turned {'on' if new else 'off'} “{field.label}”"]
    if isinstance(field, Choices) and isinstance(old, tuple) and isinstance(new, tuple):
        return _added_and_removed(*([model_name(it) for it in models] for models in (old, new)))
    if isinstance(field, Names | Formulas) and isinstance(old, tuple) and isinstance(new, tuple):
        added, undone = _only_in(new, old), _only_in(old, new)
        return [it for it in (added and f"{label}: {added}", undone and f"undid “{field.label}: {undone}”") if it]
    return [f"{label}: {field.describe(new)} (was {field.describe(old)})"]


def _listed(clauses: Sequence[str]) -> str:
    more = len(clauses) - _MOST_CHANGES
    return "; ".join([*clauses[:_MOST_CHANGES], f"and {more} more"] if more > 1 else clauses)


def change_text(run: Run) -> str:
    """How the run came about."""
    if run.origin is None:
        features = run.setup.features
        columns = quoted(features) if len(features) <= _MOST_NAMED else counted(len(features), "column")
        return f"Predicted '{run.setup.target}' from {columns}"
    number, before = run.origin
    listed = _listed(changes(before, run.setup)) or "used other data"
    return sentence(listed) if number == run.number - 1 else f"From run {number}: {listed}"


def figures_text(run: Run, metric: str) -> tuple[str, str]:
    """The run's best figure, and whose it is on which rows."""
    figures = run.figures
    key = deciding_metric(metric, figures)
    best = figures.best(key)
    rows = f"{figures.row_count:,} {'rows' if figures.holds_out else 'training rows'}"
    return f"{METRICS[key].name} {METRICS[key].format(figures.values(key)[best])}", f"{MODEL_NAMES[best]}, {rows}"


def two_runs_section(history: History, first: Run, second: Run, metric: str) -> Section:
    compared = compare_runs(first.figures, second.figures, metric)
    listed = _listed(changes(first.setup, second.setup))
    places = dict.fromkeys(f"{it.figures.row_count:,} {it.figures.measured_on}" for it in (first, second))
    notes = [f"Measured on {', then on '.join(places)}."]
    if compared.metric == "error":
        notes.append("Each row is given its likeliest class, whatever the threshold.")
    if not compared.obstacle:
        notes.append("Both runs had the same rows, split in the same way. Small figures are 95% intervals.")
        picking = ", but not for picking two runs out of many" * (history.tried > 2)
        notes.append(f"They are widened to allow for testing several models{picking}.")
    return Section(
        "",
        [
            _answer(compared, first, second),
            listed and f"From {_called(first)} to {_called(second)}: {listed}.",
            Grid(_table(compared, first, second)),
            Caption(" ".join(notes)),
        ],
    )


def _answer(compared: RunComparison, first: Run, second: Run) -> Answer:
    metric, best = METRICS[compared.metric], compared.gaps[0]
    both = sentence(f"{_called(first)} and {_called(second)}")
    before, after = map(metric.format, best.values)
    went = f"is {after} in both" if before == after else f"went from {before} to {after}"
    moved = f"The best {metric.label} {went}."
    if compared.obstacle:
        fact, advice = _OBSTACLES[compared.obstacle]
        return Answer(f"{both} {fact}.", f"{moved} {advice}")
    if best.outcome != "unclear":
        headline = f"{_called(second)} is {'slightly ' * (before == after)}{best.outcome} than {_called(first)}."
        return Answer(sentence(headline), f"{moved} The difference is more than chance explains.")
    details = [moved]
    for outcome in ("better", "worse"):
        if models := [model_name(gap.models[0]) for gap in compared.gaps if gap.outcome == outcome]:
            details.append(sentence(f"{joined(models)} did clearly {outcome} in {_called(second)}."))
    return Answer(f"{both} may differ only by chance.", " ".join(details))


def _table(compared: RunComparison, first: Run, second: Run) -> pd.DataFrame:
    metric = METRICS[compared.metric]

    def signed(value: float) -> str:
        return f"{100 * value:+z.1f} points" if metric.is_share else f"{value:+z.{metric.decimals}f}"

    def row(gap: RunGap) -> dict[str, str]:
        whose = [f"\n{MODEL_NAMES[it]}" if len(set(gap.models)) > 1 else "" for it in gap.models]
        cells = {
            f"{metric.name}\n{run_label(run)}": metric.format(value) + model
            for run, value, model in zip((first, second), gap.values, whose, strict=True)
        }
        ends = (gap.difference.low, gap.difference.high) if gap.difference else None
        cells["Change"] = with_interval(gap.values[1] - gap.values[0], ends, signed)
        return cells | ({"Verdict": _OUTCOMES[gap.outcome]} if gap.difference else {})

    order = [None, *MODEL_NAMES]
    rows = {gap.models[0] if len(set(gap.models)) == 1 else None: row(gap) for gap in compared.gaps}
    named = {MODEL_NAMES[model] if model else "Best of each run": rows[model] for model in order if model in rows}
    return pd.DataFrame.from_dict(named, orient="index")
