"""What a table holds, column by column, and how each column is spread over the classes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.errors import format_number, quoted
from engine.features.design import Design
from engine.features.encoding import POOLED, Feature
from engine.settings import KINDS
from engine.tables.lookup import numbers
from engine.tables.ordering import natural_places
from engine.tables.table import Table

_BINS = 30
_MOST_BARS = 12
_TAIL = 0.025
_RANKED_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class ClassHistogram:
    """Rows of each class, shape (K, bars), in each bin of a number column or at each level of another."""

    name: str
    counts: np.ndarray
    edges: np.ndarray | None = None
    levels: tuple[str, ...] = ()
    outside: np.ndarray | None = None  # each class's rows beyond the edges
    log_axis: bool = False


def column_summary(table: Table) -> pd.DataFrame:
    rows = []
    for name, column in table.frame.items():
        kind, is_number = table.kinds[name], column.dtype.kind == "f"
        values = column.to_numpy()[np.isfinite(column.to_numpy())] if is_number else column.dropna()
        if not len(values):
            holds = "nothing"
        elif is_number:
            holds = f"{format_number(values.min(), 6)} to {format_number(values.max(), 6)}"
        elif kind == "date":
            holds = f"{values.min():%Y-%m-%d} to {values.max():%Y-%m-%d}"
        else:
            holds = quoted(values.cat.categories if kind == "categorical" else values.iloc[:3], 5)
        rows.append({"Column": name, "Type": KINDS[kind], "Blanks": len(column) - len(values), "Values": holds[:200]})
    return pd.DataFrame(rows)


def preview(table: Table, positions: np.ndarray, most_cells: int = 10_000) -> pd.DataFrame:
    """Some rows, indexed by their lines in the file, and cut down to a size that is quick to send to a browser."""
    positions = positions[: max(most_cells // len(table.kinds), 50)]
    frame = table.frame.iloc[:, : most_cells // 50].iloc[positions]
    return text_cut_short(frame.set_index(pd.Index(table.lines[positions], name="Line")), 300)


def text_cut_short(frame: pd.DataFrame, length: int) -> pd.DataFrame:
    """For a screen. Categories become text, so that no unused ones are sent, and dates, so that none gains a time."""
    return frame.apply(lambda cells: cells if cells.dtype.kind in "iuf" else cells.astype("str").str.slice(0, length))


def features_by_separation(design: Design) -> list[str]:
    """The features, from the one whose values differ most between the classes. It only orders pictures."""
    step = -(-len(design.train.truth) // _RANKED_ROWS)
    positions, truth = design.train.positions[::step], design.train.truth[::step]

    def explained(feature: Feature) -> float:
        """The share of variance that lies between the classes; for categories, Cramér's V squared."""
        values = feature.transform(design.train.table, feature.name, positions)[0]
        known = np.isfinite(values) if feature.kind == "numeric" else values >= 0
        values, classes = values[known], truth[known]
        if not len(values):
            return 0.0
        sizes = np.bincount(classes)
        if feature.kind == "numeric":
            centred = values - values.mean()
            return np.nansum(np.bincount(classes, centred) ** 2 / sizes) / (centred @ centred)
        cells = np.bincount(values * len(sizes) + classes, minlength=(values.max() + 1) * len(sizes))
        cells = cells.reshape(-1, len(sizes))
        return (np.nansum(cells**2 / np.outer(cells.sum(axis=1), sizes)) - 1) / max(min(cells.shape) - 1, 1)

    with np.errstate(all="ignore"):
        shares = np.nan_to_num([explained(feature) for feature in design.features])
    return [design.features[place].name for place in np.argsort(-shares, kind="stable")]


def _bulk_range(values: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """All the values, unless a long tail would squash the rest. The middle half of every class is always inside."""
    middles = [np.quantile(values[truth == k], [0.25, 0.75], method="nearest") for k in np.unique(truth)]
    low = min(np.quantile(values, _TAIL, method="higher"), np.min(middles))
    high = max(np.quantile(values, 1 - _TAIL, method="lower"), np.max(middles))
    if low >= high:
        return values.min(), values.max()
    reach = (high - low) * 0.75
    near = values[(values >= low - reach) & (values <= high + reach)]
    return near.min(), near.max()


def spread_by_class(design: Design, name: str, log_axis: bool = False) -> ClassHistogram:
    """`log_axis` applies to a column whose values are all above zero."""
    table, which, truth = design.train.table, design.train.which, design.train.truth
    sampling = design.train.sampling
    feature = next(feature for feature in design.features if feature.name == name)
    if feature.kind == "numeric":
        values = feature.transform(table, name, which)[0] if feature.log else numbers(table, name)[which]
        known = np.isfinite(values)
        values, truth, sampling = values[known], truth[known], sampling[known]
        log_axis = log_axis and not feature.log and bool(values.min() > 0)
        values = np.log10(values) if log_axis else values
        low, high = _bulk_range(values, truth)
        if high - low <= _BINS and not log_axis and (values % 1 == 0).all():
            edges = np.arange(low - 0.5, high + 1)
        else:
            edges = np.linspace(low, high, _BINS + 1)
        members = (truth == k for k in range(len(design.classes)))
        counts = np.array([np.histogram(values[it], edges, weights=sampling[it].weights)[0] for it in members])
        outside = np.rint(sampling.tally(truth, len(counts)) - counts.sum(axis=1)).astype(int)
        title = f"log of {name}" if feature.log else name
        return ClassHistogram(title, counts, 10**edges if log_axis else edges, outside=outside, log_axis=log_axis)
    codes, levels = feature.transform(table, name, which)[0], feature.column.levels
    cells = (truth * len(levels) + codes)[codes >= 0]
    table_of_counts = sampling[codes >= 0].tally(cells, len(design.classes) * len(levels)).reshape(-1, len(levels))
    if len(levels) <= _MOST_BARS:
        order = natural_places(levels)
        return ClassHistogram(name, table_of_counts[:, order], levels=tuple(levels[level] for level in order))
    shown, rest = np.split(np.argsort(-table_of_counts.sum(axis=0), kind="stable"), [_MOST_BARS - 1])
    merged = np.column_stack([table_of_counts[:, shown], table_of_counts[:, rest].sum(axis=1)])
    return ClassHistogram(name, merged, levels=(*(levels[level] for level in shown), POOLED))
