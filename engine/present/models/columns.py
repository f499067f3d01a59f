"""Which columns matter on held-out rows: their importance, and a smaller model."""

import pandas as pd

from engine.analysis.compare import Progress, no_progress
from engine.analysis.inspection.importance import RELATED, Importance, importance
from engine.analysis.result import Result
from engine.analysis.selection import SelectionCurve, selection_curve
from engine.errors import FourfoldError, counted, quoted
from engine.evaluation.metrics import METRICS
from engine.evaluation.paired import ALPHA
from engine.evaluation.verdict import sentence
from engine.models.registry import MODELS
from engine.present.charts.learned import importance_chart
from engine.present.charts.learning_curves import feature_count_chart
from engine.present.charts.style import MOST_BARS
from engine.present.models.shared import MOST_ROWS
from engine.present.sections import Blocks, Caption, Chart, Grid, Method, Section, titled
from engine.settings import model_name

_MOST_SETS = 3


@titled("Which columns matter")
def importance_section(result: Result, model: str, progress: Progress = no_progress) -> Blocks:
    found = importance(result, model, progress)
    columns, shown = found.columns, found.columns.head(MOST_ROWS)
    table = pd.DataFrame(
        {"Rise in log loss": shown["importance"].map("{:z.4f}".format), "95% interval": _interval(shown)}
    )
    cut = f" The first {MOST_BARS} of {len(columns):,} are drawn, and some may be first by luck."
    method = (
        f"Permutation importance: how far the log loss rises from {found.log_loss:.3f} when one column's values are "
        "shuffled, with 95% intervals. A row's loss is capped here, so a very overconfident model starts lower than on "
        "Compare. The model is not refitted, so this is what it relies on; it might do as well if refitted without the "
        "column."
    )
    return [
        _headline(found, model),
        Chart(importance_chart(columns.head(MOST_BARS), model)),
        Caption(f"Measured on {found.rows:,} {found.measured_on}.{cut * (len(columns) > MOST_BARS)}"),
        Method(method),
        *_related(found),
        Section("The importance of each column", [Grid(table, values=columns)], folded=True),
    ]


def _interval(table: pd.DataFrame) -> list[str]:
    return [
        "" if pd.isna(low) else f"{low:z.4f} to {high:z.4f}"
        for low, high in zip(table["lower"], table["upper"], strict=True)
    ]


def _headline(found: Importance, model: str) -> str:
    """Allowing for the number of columns tried, by Bonferroni's rule."""
    columns, name = found.columns, model_name(model)
    clear = list(columns.index[columns["p_value"] * len(columns) < ALPHA])
    if not clear:
        luck = f" Among {len(columns):,} columns, a few intervals miss 0 by luck alone."
        return f"No single column clearly matters to {name}.{luck * bool((columns['lower'] > 0).any())}"
    rest = len(columns) - len(clear)
    others = f" There is no clear gain from the other {counted(rest, 'column').removeprefix('1 ')}." * bool(rest)
    order = ", in that order" * (len(clear) > 1)
    return sentence(f"{name} relies on {quoted(clear)}{order}.{others}")


def _related(found: Importance) -> list[str]:
    sets = found.related.sort_values("importance", ascending=False).head(_MOST_SETS)
    return [
        f"{quoted(names)} are strongly related (a correlation of {RELATED} or more), so they can hide or offset one "
        f"another, and their own figures say little. Shuffled together, they raise the log loss by {rise:z.4f}"
        + (f" ({interval})." if interval else ".")
        for names, rise, interval in zip(sets.index, sets["importance"], _interval(sets), strict=True)
    ]


def smaller_model(result: Result, model: str, progress: Progress = no_progress) -> tuple[Section, int | None]:
    """The section, and the number of columns that it suggests if that is fewer than all."""
    title, settings = "A smaller model", result.settings
    if not result.evaluated.split.holds_out:
        return Section.not_applicable(title, "This needs held-out rows to judge by."), None
    decides = (
        None if METRICS[settings.metric].of_rows or settings.metric == "auc" else (result.focus, settings.threshold)
    )
    key = MODELS[model].fit_key(settings.replace(max_features=None)), settings.metric, decides
    try:
        curve = result.cache.get(("size curve", model), key, lambda: selection_curve(result, model, progress))
    except FourfoldError as error:
        return Section.not_applicable(title, error.text), None
    metric, values = METRICS[curve.metric], curve.points.set_index("columns")["value"]
    total, name = int(values.index[-1]), model_name(model)
    if curve.smallest == total:
        found = f"{name} needs all its columns: with fewer, its {metric.label} is worse."
    else:
        found = (
            f"With {counted(curve.smallest, 'column')} ({quoted(curve.ranked[: curve.smallest], 8)}), {name}'s "
            f"{metric.label} is {metric.format(values[curve.smallest])}, against {metric.format(values[total])} with "
            f"all {total:,}. That is the fewest that does about as well."
        )
    blocks: Blocks = [
        sentence(found),
        Chart(feature_count_chart(curve, model)),
        Caption(f"Measured on {curve.measured_on}. They also chose the size, so expect a little worse on new rows."),
        Method(
            "Bars are one standard error, and the suggested model is the smallest within one standard error of the "
            "best. Each fit chooses its own columns from its training rows, by forward selection, and a category "
            "enters whole."
        ),
        _frequencies(curve) if curve.smallest < total and len(curve.fold_rankings) > 1 else None,
    ]
    return Section(title, blocks), curve.smallest if curve.smallest < total else None


def _frequencies(curve: SelectionCurve) -> Section:
    found, folds = curve.frequencies().set_index("column"), len(curve.fold_rankings)
    table = {
        "Chosen in": [f"{round(share * folds)} of {folds} folds" for share in found["share"]],
        "Chosen on all rows": ["Yes" if kept else "No" for kept in found["kept"]],
    }
    reading = "If a column is seldom chosen, others would do about as well."
    grid = Grid(pd.DataFrame(table, found.index).head(MOST_ROWS), values=found)
    return Section(f"How often each column was among the {curve.smallest} chosen", [grid, Caption(reading)])
