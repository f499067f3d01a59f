"""Where a table comes from. The server holds each uploaded file once, and only while its visitor still uses it."""

import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import streamlit as st

from engine.errors import unknown
from engine.limits import check_memory
from engine.reviews import fingerprint
from engine.settings import Settings
from engine.tables import SAMPLES, Table, open_path, read_file, read_path, rows_as_written, typed_rows, with_types
from ui.faults import callback
from ui.streamlit_internals import release_upload

# A larger file waits on disk, in case it must be read again. It has no name there, and ends with this object.
_IN_MEMORY = 2**16


class Upload:
    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.size, self.digest, self._lock = name, len(data), fingerprint(data), threading.Lock()
        self.start = data[:512]
        self._file: BinaryIO = io.BytesIO(data)
        if len(data) > _IN_MEMORY:
            with suppress(OSError):  # without a disk to write to, it stays in memory
                file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, file.close)
                file.write(data)
                file.flush()
                self._file = file

    def data(self) -> bytes:
        check_memory(self.size, "Opening this file", "Use a smaller one.")
        with self._lock:
            self._file.seek(0)
            return self._file.read()

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        with self._lock:
            yield self._file

    def read(self, options: Settings, *schema: Any) -> Table:
        with self.opened() as file:
            return read_file(file, self.name, options, *schema)


def kept_upload(name: str, label: str, why: str | None = None) -> Upload | None:
    """The latest file given to this uploader, until it is forgotten. The widget itself is left empty for the next."""
    turn = st.session_state.setdefault(f"{name}.turn", 0)

    def take() -> None:
        """Until the browser has the next uploader, each click reports this one's file again, now as deleted."""
        if st.session_state[f"{name}.turn"] == turn and (file := st.session_state[f"{name}.{turn}"]):
            st.session_state[name] = Upload(file.name, file.getvalue())
            st.session_state[f"{name}.turn"] += 1
            release_upload(file)

    st.file_uploader(label, key=f"{name}.{turn}", on_change=callback(take), help=why)
    return st.session_state.get(name)


def forget_upload(name: str) -> None:
    st.session_state.pop(name, None)


def forget_uploads() -> None:
    for name in [name for name, value in st.session_state.items() if isinstance(value, Upload)]:
        del st.session_state[name]


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    digest: str  # of the content; it keys the cache
    read: Callable[..., Table]  # given the settings, and for a second table the first one's schema
    sample: str | None = None  # set if an address can hold this table
    file: Upload | None = None
    check: Callable[[], None] | None = None  # raises if the visitor may no longer see this table

    @property
    def is_file(self) -> bool:
        return self.file is not None

    @property
    def can_be_reread(self) -> bool:
        """A simulation and a shared table were never text."""
        return self.is_file or self.sample in SAMPLES

    def label(self, table: Table) -> str:
        return table.detected.label(self.name)

    def cells(self, options: Settings, table: Table, rows: np.ndarray) -> pd.DataFrame:
        """For a download: rows of the table that these options gave, as the file has them."""
        if not self.can_be_reread:
            return typed_rows(table, rows)
        with self.file.opened() if self.file else open_path(SAMPLES[self.sample or ""].path) as file:
            return rows_as_written(file, self.name, options, table, rows)


def uploaded(file: Upload) -> Source:
    return Source(file.name, file.digest, file.read, file=file)


def bundled(name: str) -> Source:
    if name not in SAMPLES:
        raise unknown("sample", name, SAMPLES)
    return Source(SAMPLES[name].title, f"sample {name}", partial(read_path, SAMPLES[name].path), sample=name)


def shared(name: str, digest: str, load: Callable[[], Table], check: Callable[[], None] | None = None) -> Source:
    """A table from a review or a bundle. It was read and typed before it was shared, so only types can change."""
    return Source(name, digest, lambda options, *like: with_types(load(), options.types, *like), check=check)
