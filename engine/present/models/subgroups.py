"""The subgroups of a tuned QDA, in words and numbers."""

from collections.abc import Sequence

import pandas as pd

from engine.analysis.fitted import FullFit
from engine.analysis.inspection.effects import used_columns
from engine.analysis.inspection.subgroups import Subgroup, subgroups_of
from engine.evaluation.metrics import percent
from engine.present.models.shared import number_grid
from engine.present.sections import Caption, Grid, Method, Section

MEANING = "Subgroups describe a class's shape. They overlap, and need not be distinct kinds of row."


def subgroup_grid(subgroups: Sequence[Subgroup], classes: Sequence[str]) -> Grid:
    cells = [
        (it.number, classes[it.k], percent(it.share), ", ".join(it.traits) or "typical of its class")
        for it in sorted(subgroups, key=lambda it: (it.k, -it.share))
    ]
    frame = pd.DataFrame(cells, columns=["Subgroup", "Class", "Share of class", "What sets it apart"]).astype(str)
    return Grid(frame, index=False, words=True)


def subgroups_section(fit: FullFit, k: int | None = None) -> Section:
    """Those of class k, or of every class."""
    subgroups = [it for it in subgroups_of(fit.scorer, fit.whole) if k in (None, it.k)]
    averages = pd.DataFrame({f"Subgroup {it.number}": it.averages() for it in subgroups})
    used = len(used_columns(fit.scorer, fit.whole.data.rows))
    units = Caption("A category counts as 1 or 0, so its average is its share of the subgroup.")
    method = (
        "Each class is a mixture of Gaussians on the columns' normal scores, fitted by EM and then adjusted to tell "
        "the classes apart. A class's score is the log of the sum over its subgroups. A training row counts toward "
        "each subgroup as far as it belongs there, and one with fewer than five rows is not listed."
    )
    return Section(
        "Subgroups" if k is None else f"The subgroups of '{fit.classes[k]}'",
        [
            "One bell curve for each class predicted less well, so QDA gives each class one for each of its subgroups."
            + f" They use {used} of the {len(fit.inputs):,} columns, which tell the classes apart best."
            * (used < len(fit.inputs)),
            subgroup_grid(subgroups, fit.classes),
            Caption(MEANING),
            Method(method),
            Section("Each subgroup's averages", [*number_grid(averages, 4), units], folded=True) if subgroups else None,
        ],
    )
