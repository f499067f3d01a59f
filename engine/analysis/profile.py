"""What a table holds, column by column, and how each column is spread over the classes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.errors import quoted
from engine.features.design import Design
from engine.features.encoding import POOLED
from engine.settings import KINDS
from engine.tables.lookup import blanks, numbers
from engine.tables.table import Table

_BINS = 30
_MOST_BARS = 12


@dataclass(frozen=True, eq=False)
class ClassHistogram:
    """Rows of each class, shape (K, bars), in each bin of a number column or at each level of another."""

    name: str
    counts: np.ndarray
    edges: np.ndarray | None = None
    levels: tuple[str, ...] = ()


def column_summary(table: Table) -> pd.DataFrame:
    rows = []
    for name, kind in table.kinds.items():
        values, blank = table.frame[name], blanks(table, name)
        if blank.all():
            holds = "nothing"
        elif values.dtype.kind == "f":
            finite = values.to_numpy()[~blank]
            holds = f"{finite.min():,.6g} to {finite.max():,.6g}"
        elif kind == "date":
            holds = f"{values.min():%Y-%m-%d} to {values.max():%Y-%m-%d}"
        else:
            holds = quoted(values.cat.categories if kind == "categorical" else values.dropna().iloc[:3], 5)
        rows.append({"Column": name, "Type": KINDS[kind], "Blanks": int(blank.sum()), "Values": holds[:200]})
    return pd.DataFrame(rows)


def preview(table: Table, positions: np.ndarray, most_cells: int = 10_000) -> pd.DataFrame:
    """Some rows, indexed by their lines in the file, and cut down to a size that is quick to send to a browser."""
    positions = positions[: max(most_cells // len(table.kinds), 10)]
    frame = table.frame.iloc[positions, : most_cells // 10].set_index(pd.Index(table.lines[positions], name="Line"))
    text = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "fM"]
    return frame.assign(**{name: frame[name].astype("str").str.slice(0, 300) for name in text})


def spread_by_class(design: Design, name: str) -> ClassHistogram:
    table, which, truth = design.train.table, design.train.which, design.train.truth
    feature = next(feature for feature in design.features if feature.name == name)
    if feature.kind == "numeric":
        values = feature.transform(table, name, which)[0] if feature.log else numbers(table, name)[which]
        finite = np.isfinite(values)
        low, high = values[finite].min(), values[finite].max()
        if high - low <= _BINS and (values[finite] % 1 == 0).all():
            edges = np.arange(low - 0.5, high + 1)
        else:
            edges = np.linspace(low, high, _BINS + 1)
        counts = [np.histogram(values[finite & (truth == k)], edges)[0] for k in range(len(design.classes))]
        return ClassHistogram(f"log of {name}" if feature.log else name, np.array(counts), edges)
    codes, levels = feature.transform(table, name, which)[0], feature.column.levels
    cells = (truth * len(levels) + codes)[codes >= 0]
    table_of_counts = np.bincount(cells, minlength=len(design.classes) * len(levels)).reshape(-1, len(levels))
    if len(levels) <= _MOST_BARS:
        return ClassHistogram(name, table_of_counts, levels=levels)
    shown, rest = np.split(np.argsort(-table_of_counts.sum(axis=0), kind="stable"), [_MOST_BARS - 1])
    merged = np.column_stack([table_of_counts[:, shown], table_of_counts[:, rest].sum(axis=1)])
    return ClassHistogram(name, merged, levels=(*(levels[level] for level in shown), POOLED))
