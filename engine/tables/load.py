"""A table from whatever a caller of the library gives."""

import os
from typing import TypeAlias

import pandas as pd

from engine.errors import FourfoldError
from engine.settings import Settings
from engine.tables.frames import table_from_frame
from engine.tables.read import read_path
from engine.tables.table import Precedent, Table

Data: TypeAlias = pd.DataFrame | str | os.PathLike[str]


def load_table(data: Data, options: Settings, precedent: Precedent | None = None) -> Table:
    if isinstance(data, pd.DataFrame):
        return table_from_frame(data, options, precedent)
    if isinstance(data, str | os.PathLike):
        return read_path(data, options, precedent)
    raise not_a_table(data)


def not_a_table(data: object) -> FourfoldError:
    return FourfoldError(f"The table must be a pandas DataFrame or a file's path, not a {type(data).__name__}.")
