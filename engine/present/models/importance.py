"""Which columns matter to a model on held-out rows."""

import pandas as pd

from engine.analysis.compare import Memo, Progress, no_memo, no_progress
from engine.analysis.learned.importance import RELATED, Importance, importance
from engine.analysis.result import Result
from engine.errors import FourfoldError, counted, quoted
from engine.evaluation.paired import ALPHA
from engine.present.charts.assumptions import MOST_BARS
from engine.present.charts.importance import importance_chart
from engine.present.models.shared import MOST_ROWS, Blocks
from engine.present.sections import Caption, Chart, Grid, Section
from engine.settings import model_name

_MOST_SETS = 3


def importance_section(result: Result, model: str, memo: Memo = no_memo, progress: Progress = no_progress) -> Section:
    title = "Which columns matter"
    try:
        found = importance(result, model, memo, progress)
    except FourfoldError as error:
        return Section.not_applicable(title, error.text)
    columns, shown = found.columns, found.columns.head(MOST_ROWS)
    table = pd.DataFrame(
        {"Rise in log loss": shown["importance"].map("{:.4f}".format), "95% interval": _interval(shown)}
    )
    cut = f" The first {MOST_BARS} of {len(columns):,} are drawn, and some may be first by luck." * (
        len(columns) > MOST_BARS
    )
    method = (
        f"Permutation importance: how far the log loss rises from {found.log_loss:.3f} when one column's values are "
        f"shuffled, with 95% intervals, on {counted(found.rows, 'row')} ({found.measured_on}). The model is not "
        f"refitted, so this is what it relies on; it might do as well if refitted without the column.{cut}"
    )
    blocks: Blocks = [
        _headline(found, model),
        Chart(importance_chart(columns.head(MOST_BARS), model)),
        Caption(method),
        *_related(found),
        Section("The importance of each column", [Grid(table, values=columns)], folded=True),
    ]
    return Section(title, blocks)


def _interval(table: pd.DataFrame) -> list[str]:
    return [
        "" if pd.isna(low) else f"{low:.4f} to {high:.4f}"
        for low, high in zip(table["lower"], table["upper"], strict=True)
    ]


def _headline(found: Importance, model: str) -> str:
    """Allowing for the number of columns tried, by Bonferroni's rule."""
    columns, name = found.columns, model_name(model)
    clear = list(columns.index[columns["p_value"] * len(columns) < ALPHA])
    if not clear:
        return f"No one column clearly matters to {name} on rows that it never saw."
    rest = len(columns) - len(clear)
    others = f" These rows show no clear gain from the other {counted(rest, 'column').removeprefix('1 ')}." * bool(rest)
    order = ", in that order" * (len(clear) > 1)
    return f"On rows that it never saw, {name} clearly relies on {quoted(clear)}{order}.{others}"


def _related(found: Importance) -> list[str]:
    sets = found.related.sort_values("importance", ascending=False).head(_MOST_SETS)
    return [
        f"{quoted(names)} are strongly related (a correlation of {RELATED} or more), so they can hide or offset one "
        f"another, and their own figures say little. Shuffled together, they raise the log loss by {rise:.4f}"
        + (f" ({interval})." if interval else ".")
        for names, rise, interval in zip(sets.index, sets["importance"], _interval(sets), strict=True)
    ]
