"""A smaller model, and whether some columns add anything to the others."""

from collections.abc import Sequence

import pandas as pd

from engine.analysis.compare import Memo, Progress, no_memo, no_progress
from engine.analysis.learned.marker import marker_gains
from engine.analysis.result import Result
from engine.analysis.selection import SizeCurve, size_curve
from engine.errors import FourfoldError, counted, p_text, quoted
from engine.evaluation.metrics import METRICS
from engine.evaluation.paired import ALPHA
from engine.evaluation.verdict import sentence
from engine.models.registry import MODELS
from engine.present.charts.importance import size_chart
from engine.present.models.shared import MOST_ROWS, Blocks
from engine.present.sections import Caption, Chart, Grid, Section
from engine.settings import model_name


def smaller_model(
    result: Result, model: str, memo: Memo = no_memo, progress: Progress = no_progress
) -> tuple[Section, int | None]:
    """The section, and the number of columns that it suggests if that is fewer than all."""
    title, settings = "A smaller model", result.settings
    if result.evaluated.scheme == "train":
        return Section.not_applicable(title, "On training rows more columns always seem better. Hold some out."), None
    decides = (
        None if METRICS[settings.metric].of_rows or settings.metric == "auc" else (result.focus, settings.threshold)
    )
    key = MODELS[model].fit_key(settings.replace(max_features=None)), settings.metric, decides
    try:
        curve = memo(("size curve", model, key), lambda: size_curve(result, model, progress))
    except FourfoldError as error:
        return Section.not_applicable(title, error.text), None
    metric, values = METRICS[curve.metric], curve.points.set_index("columns")["value"]
    total, name = int(values.index[-1]), model_name(model)
    if curve.smallest == total:
        found = (
            f"{name} needs all its columns: no smaller model comes within one standard error of their {metric.label}."
        )
    else:
        found = (
            f"With {counted(curve.smallest, 'column')} ({quoted(curve.ranked[: curve.smallest], 8)}), {name}'s "
            f"{metric.label} is {metric.format(values[curve.smallest])}, against {metric.format(values[total])} with "
            f"all {total:,}. That is the smallest model within one standard error of the best."
        )
    blocks: Blocks = [
        sentence(found),
        Chart(size_chart(curve, model)),
        Caption(
            f"Measured on {curve.measured_on}, with bars of one standard error. The columns are chosen afresh inside "
            "each training part, by forward selection, and a category enters whole. The size is picked on the "
            "measured rows, so its figure is a little flattering."
        ),
        _frequencies(curve) if curve.smallest < total and len(curve.entries) > 1 else None,
    ]
    return Section(title, blocks), curve.smallest if curve.smallest < total else None


def _frequencies(curve: SizeCurve) -> Section:
    found, folds = curve.frequencies().set_index("column"), len(curve.entries)
    table = {
        "Chosen in": [f"{round(share * folds)} of {folds} folds" for share in found["share"]],
        "Chosen on all rows": ["Yes" if kept else "No" for kept in found["kept"]],
    }
    reading = "A column that few folds choose has rivals that would serve about as well."
    grid = Grid(pd.DataFrame(table, found.index).head(MOST_ROWS), values=found)
    return Section(f"How often each column was among the {curve.smallest} chosen", [grid, Caption(reading)])


def marker_section(result: Result, model: str, columns: Sequence[str], progress: Progress = no_progress) -> Section:
    title = "Does this marker add anything?"
    try:
        gains = marker_gains(result, model, columns, progress)
    except FourfoldError as error:
        return Section.not_applicable(title, error.text)
    rows = {}
    for gain in gains:
        metric, difference = METRICS[gain.difference.metric], gain.difference
        rows[metric.name] = {
            "With": f"{gain.with_marker:.4f}",
            "Without": f"{gain.without:.4f}",
            "Difference": f"{difference.value:+.4f}\n{difference.low:+.4f} to {difference.high:+.4f}",
            "p": p_text(difference.p_value),
        }
    first, names, name = gains[0].difference, quoted(columns), model_name(model)
    label, s = METRICS[first.metric].label, "s" * (len(columns) == 1)
    if first.p_value >= ALPHA:
        found = (
            f"Not clearly. These rows cannot tell {name} with {names} from {name} without. A gain in {label} of up to "
            f"{max(-first.low, 0):.4f} is still possible."
        )
    elif first.value < 0:
        found = f"Yes. {names} lower{s} {name}'s {label} by {-first.value:.4f}, beyond what the other columns give."
    else:
        found = f"No. {names} raise{s} {name}'s {label} by {first.value:.4f}, so it does better without."
    method = (
        f"The model is refitted without {names} and measured on the same {result.evaluated.measured_on}, with 95% "
        f"intervals of the paired difference. {sentence(label)} decides, since AUC is slow to notice a new marker. "
        "This asks whether predictions improve, which takes more rows to show than that a coefficient is not 0."
    )
    return Section(title, [found, Grid(pd.DataFrame.from_dict(rows, orient="index")), Caption(method)])
