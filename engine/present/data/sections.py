"""What a table holds and what is asked of it, and the options. These come before any fit."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from engine.analysis.profile import spread_by_class
from engine.errors import counted
from engine.evaluation.confusion import whole_rows
from engine.evaluation.metrics import percent
from engine.features.design import Design
from engine.features.steps import STEPS
from engine.models.registry import MODELS
from engine.present.charts.distributions import class_balance_chart, class_histogram_chart
from engine.present.palette import class_key
from engine.present.sections import Answer, Caption, Chart, Key, Panels, Section
from engine.settings import SETTINGS, Setting, Stage

PREPARATION, SHARED = "Preparing the columns", "All models"
CHARTS_AT_ONCE = 12


def _class_sizes(design: Design) -> np.ndarray:
    return design.train.sampling.tally(design.train.truth, len(design.classes))


def _weighted(design: Design) -> str:
    return "" if design.train.sampling.is_frequency else " (weighted)"


def overview_section(design: Design, table_name: str) -> Section:
    counts = _class_sizes(design)
    rarest = int(counts.argmin())
    least = "rarer" if len(counts) == 2 else "rarest"
    balance = (
        f"and '{design.classes[rarest]}' is the {least}, at {percent(counts[rarest] / counts.sum())}{_weighted(design)}"
    )
    answer = Answer(
        f"{design.train.table.detected.label(table_name)}: {counted(design.train.observations, 'row')} "
        f"to predict '{design.target}' from {counted(len(design.features), 'feature')}.",
        f"There are {len(counts)} classes, {balance if np.ptp(counts) else 'all the same size'}.",
    )
    return Section("", [answer])


def balance_section(design: Design) -> Section:
    return Section(
        f"Rows in each class{_weighted(design)}",
        [Chart(class_balance_chart(design.classes, whole_rows(_class_sizes(design))))],
    )


def distributions_section(design: Design, names: Sequence[str], log_axes: bool = False) -> Section:
    spreads = [spread_by_class(design, name, log_axes) for name in names]
    caption = f"All {counted(design.train.observations, 'row')}{_weighted(design)}. Each class adds up to 100%."
    if any(spread.outside is not None and spread.outside.any() for spread in spreads):
        caption += " Extreme values are counted, but not drawn."
    figures = [class_histogram_chart(spread, design.classes) for spread in spreads]
    panels = Panels(figures, 2 if len(names) < 5 else 3)
    return Section("Features by class", [Key(class_key(design.classes)), panels, Caption(caption)])


def option_groups(models: Collection[str]) -> dict[str, list[Setting[Any]]]:
    """Each option that a fit of these models reads, under its one model's name, or PREPARATION, or SHARED."""
    groups: dict[str, list[Setting[Any]]] = {PREPARATION: [], SHARED: []} | {MODELS[key].name: [] for key in models}
    of_steps = [option for step in STEPS.values() for option in step.options]
    for field in SETTINGS.values():
        readers = [spec for spec in MODELS.values() if field in spec.options]
        if field.stage not in (Stage.FIT, Stage.MODEL, Stage.COMPARE):
            continue
        if readers and not any(spec.key in models for spec in readers):
            continue
        readers = [spec for spec in readers if spec.by_default or spec.key in models]
        groups[readers[0].name if len(readers) == 1 else PREPARATION if field in of_steps else SHARED].append(field)
    return {title: fields for title, fields in groups.items() if fields}
