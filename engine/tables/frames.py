"""A pandas frame as a typed table."""

import numpy as np
import pandas as pd

from engine.settings import ReadOptions
from engine.tables.table import Table


def table_from_frame(frame: pd.DataFrame, options: ReadOptions = ReadOptions()) -> Table:  # noqa: B008
    """Type each column of a frame, which is left as it is."""
    columns, kinds = {}, {}
    for name, values in frame.reset_index(drop=True).items():
        kind = dict(options.types).get(str(name), "numeric" if values.dtype.kind in "iuf" else "categorical")
        kinds[str(name)] = kind
        columns[str(name)] = values.astype(float) if kind == "numeric" else values.astype("str").astype("category")
    return Table(pd.DataFrame(columns, copy=False), kinds, np.arange(1, len(frame) + 1))
