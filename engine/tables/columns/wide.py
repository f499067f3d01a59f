"""Wide tables, where a Python call for each column would cost more than the cells do."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from engine.tables.columns import identifiers, missing_codes
from engine.tables.columns.cells import Cells

WIDE = 200  # columns
_CELLS_AT_ONCE = 2**20


def ordinary_numeric_columns(columns: Mapping[str, Cells]) -> set[str]:
    """The number columns on which none of the rules of typing has a bearing, screened many at a time."""
    numbers = {
        name: cells.numbers
        for name, cells in columns.items()
        if cells.numbers is not None and cells.text is None and not (cells.value_labels or cells.durations)
    }
    names, plain = list(numbers), set()
    step = _CELLS_AT_ONCE // len(numbers[names[0]]) + 1 if names else 1
    for start in range(0, len(names), step):
        part = names[start : start + step]
        values = np.array([numbers[name] for name in part])
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        whole = ~(np.floor(values) < values).any(axis=1)
        naming = whole & (values[:, -1] == values[:, 0] + values.shape[1] - 1)
        naming |= whole & (low >= identifiers.LONG_NUMBER)
        clear = (low < high) & ~naming & ~missing_codes.may_be_codes(low, high)
        for name, is_clear, is_whole, least in zip(part, clear.tolist(), whole.tolist(), low.tolist(), strict=True):
            if is_clear and not ((is_whole or least >= 10_000) and identifiers.is_code_or_date_name(name)):
                plain.add(name)
    return plain


def to_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    """A long table's arrays are shared. A wide one's floats are copied to one block, which pandas handles as one."""
    floats = {name: it for name, it in columns.items() if isinstance(it, np.ndarray) and it.dtype == np.float64}
    size = len(next(iter(columns.values())))
    if len(floats) < WIDE or size > len(columns) * 10:
        return pd.DataFrame(columns, copy=False)
    others = pd.DataFrame({name: it for name, it in columns.items() if name not in floats}, pd.RangeIndex(size))
    block = pd.DataFrame(np.array(list(floats.values())).T, columns=list(floats), copy=False)
    return pd.concat([block, others], axis=1)[list(columns)]
