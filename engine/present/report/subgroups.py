"""One model's performance in each subgroup of the measured rows."""

from collections.abc import Sequence

import pandas as pd

from engine.analysis.result import Result
from engine.analysis.subgroups import FEWEST_ROWS, Subgroup, subgroups, usual_subgroup_columns
from engine.evaluation.metrics import METRICS, percent
from engine.present.comparison.tables import figure_with_interval
from engine.present.sections import Caption, Grid, Section
from engine.present.wording import measured_on
from engine.settings import model_name

TITLE = "Performance by subgroup"


def subgroup_section(result: Result, model: str, columns: Sequence[str] = ()) -> Section:
    """A table for each of `columns`: by default the demographic ones and the short categories."""
    columns = columns or usual_subgroup_columns(result)
    if not columns:
        return Section.not_applicable(TITLE, "The table has no column of categories or numbers to make subgroups from.")
    rule = (
        "its threshold for new rows"
        if result.binary
        else "its predicted classes, and recall is averaged over the classes present"
    )
    caption = (
        f"{measured_on(result)} Rates are {model_name(model)}'s at {rule}. Small figures are 95% intervals, each for "
        f"one subgroup alone, so among many some will stand apart by chance. A subgroup of under {FEWEST_ROWS} rows is "
        "only counted."
    )
    return Section(TITLE, [*(_by_column(result, model, column) for column in columns), Caption(caption)])


def _by_column(result: Result, model: str, column: str) -> Section:
    found = subgroups(result, model, column)
    keys = (
        ("auc", "recall", "specificity", "precision", "observed_expected")
        if result.binary
        else ("auc", "recall", "error")
    )
    table = pd.DataFrame({"Rows": [f"{each.rows:,}" for each in found]}, [each.label for each in found])
    if result.binary:
        table[f"'{result.positive}'"] = [f"{each.positives:,}\n{percent(each.positives / each.rows)}" for each in found]
    for key in keys:
        table[METRICS[key].name] = [each.assessment and figure_with_interval(each.assessment, key) for each in found]
    return Section(f"By '{column}'", [_range_text(found), Grid(table.fillna(""))])


def _range_text(found: Sequence[Subgroup]) -> str | None:
    measured = [(each.assessment.metrics["auc"], each.label) for each in found if each.assessment]
    ranked = sorted((auc, label) for auc, label in measured if auc is not None)
    if len(ranked) < 2:
        return None
    (low, worst), (high, best) = ranked[0], ranked[-1]
    return f"AUC runs from {low:.3f} ('{worst}') to {high:.3f} ('{best}')."
