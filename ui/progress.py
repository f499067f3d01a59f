"""What a visitor sees of long work: a progress bar, and a word while the work waits for memory."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NoReturn, TypeVar

import streamlit as st

from engine.analysis import Progress
from engine.limits import LEDGER, Job, in_a_job, stop_if_stale

T = TypeVar("T")
_QUIET_SECONDS = 0.3
_ALONE = "needs_the_server_alone"
_WAITING = "Waiting for memory: the server is busy with other large work. Yours starts by itself when that is done."


def with_progress(compute: Callable[[Progress], T]) -> T:
    """A bar appears only for work that takes a while. Each step is also a chance to abandon the work."""
    place, next_update = st.empty(), time.monotonic() + _QUIET_SECONDS

    def progress(share: float, doing: str) -> None:
        nonlocal next_update
        stop_if_stale()
        if share == 0 or time.monotonic() >= next_update:
            place.progress(min(max(share, 0.0), 1.0), doing)
            next_update = time.monotonic() + _QUIET_SECONDS

    try:
        return compute(progress)
    finally:
        place.empty()


@contextmanager
def server_job() -> Iterator[None]:
    """Inside, the engine's checks of memory reserve it, and its checkpoints end a run that has become stale."""
    if in_a_job():  # which may be a download's, on a thread that has no page
        yield
        return
    place, work = cache(st.empty), st.session_state.get("workspace")
    claim = math.inf if st.session_state.pop(_ALONE, False) else work.footprint if work else 0

    def announce(waiting: bool) -> None:
        if waiting:
            place().info(_WAITING, icon=":material/hourglass_top:")
        else:
            place().empty()

    def restart() -> NoReturn:
        st.session_state[_ALONE] = True
        st.rerun()

    # Streamlit ends a stale run when it next draws or looks at the session's state.
    with LEDGER.running(Job(lambda: "workspace" in st.session_state, announce, restart, claim)):
        yield
