"""A progress bar that appears only for work that takes a while."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from engine.analysis.compare import Progress

_QUIET_SECONDS = 0.3


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Streamlit stops a stale run when it next draws, so each update is also a chance to abandon the work."""
    place, next_update = st.empty(), time.monotonic() + _QUIET_SECONDS

    def progress(share: float, doing: str) -> None:
        nonlocal next_update
        if share == 0 or time.monotonic() >= next_update:
            place.progress(min(max(share, 0.0), 1.0), doing)
            next_update = time.monotonic() + _QUIET_SECONDS

    try:
        yield progress
    finally:
        place.empty()
