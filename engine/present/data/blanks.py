"""The pattern of blanks."""

import numpy as np
import pandas as pd

from engine.analysis.blanks import BlankPatterns, blank_patterns
from engine.errors import counted, joined
from engine.evaluation.metrics import percent
from engine.features.design import Design
from engine.present.sections import Caption, Grid, Section

_TITLE = "The pattern of blanks"
_MOST_FEATURES, _MOST_PATTERNS, _MOST_NAMED = 30, 12, 8


def blanks_section(design: Design) -> Section:
    found = blank_patterns(design)
    if found.by_class.empty:
        return Section(_TITLE, ["No feature has a blank in the rows that are used."])
    total = int(found.class_sizes.sum())
    lead = (
        f"{found.incomplete:,.0f} of {counted(total, 'row')} ({percent(found.incomplete / total)}) "
        f"{'has' if found.incomplete == 1 else 'have'} a blank, in {counted(len(found.by_class), 'feature')}."
    )
    why = "If a column is blank more often in one class, the complete rows are not a random sample of all."
    cut = f" The {_MOST_FEATURES} features with the most blanks are shown." * (len(found.by_class) > _MOST_FEATURES)
    return Section(_TITLE, [lead, _by_class(found), Caption(why + cut), _together(found, total)])


def _share(count: float, size: float) -> str:
    return f"{count:,.0f} ({percent(count / size)})" if size else ""


def _by_class(found: BlankPatterns) -> Grid:
    counts = found.by_class.rename(columns="In '{}'".format)
    counts.insert(0, "Blank rows", counts.sum(axis=1))
    sizes, shown = [found.class_sizes.sum(), *found.class_sizes], counts.head(_MOST_FEATURES)
    cells = [list(map(_share, row, sizes)) for row in shown.to_numpy()]
    return Grid(pd.DataFrame(cells, shown.index, shown.columns), values=counts)


def _together(found: BlankPatterns, total: int) -> Grid:
    shown = found.patterns.head(_MOST_PATTERNS)
    names = [joined(shown.columns[row], _MOST_NAMED) if row.any() else "None: complete rows" for row in shown.values]
    sizes = found.sizes[:_MOST_PATTERNS]
    if rest := len(found.patterns) - len(shown):
        names, sizes = [*names, counted(rest, "other pattern")], np.append(sizes, total - sizes.sum())
    values = pd.DataFrame({"Columns that are blank together": names, "Rows": sizes})
    return Grid(values.assign(Rows=[_share(size, total) for size in sizes]), index=False, values=values)
