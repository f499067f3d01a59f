"""A file as a typed table."""

import io
import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from engine.errors import FourfoldError
from engine.settings import ReadOptions
from engine.tables.frames import table_from_frame
from engine.tables.table import Detected, Table


def read_table(data: bytes, name: str = "", options: ReadOptions = ReadOptions()) -> Table:  # noqa: B008
    """Read a file's bytes."""
    try:
        frame = pd.read_csv(io.BytesIO(data), float_precision="round_trip")
    except ValueError as error:
        raise FourfoldError(f"The file is empty or cannot be read: {error}") from error
    table = table_from_frame(frame, options)
    return replace(table, lines=table.lines + 1, detected=Detected("text", "utf-8", ",", 1, "."))


def read_path(path: str | os.PathLike[str], options: ReadOptions = ReadOptions()) -> Table:  # noqa: B008
    """Read a file on disk."""
    try:
        return read_table(Path(path).read_bytes(), Path(path).name, options)
    except OSError as error:
        raise FourfoldError(f"'{os.fspath(path)}' cannot be read: {error.strerror}.") from error
