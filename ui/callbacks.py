"""Callbacks that do not pin a table in memory.

Streamlit keeps a widget's callback, and so every result that it closes over, for as long as the tab stays open. It is
given a stand-in, so that a server short of memory can let the real one go. The page's next run makes it again.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from engine.errors import FourfoldError
from ui import faults
from ui.workspace import Workspace, workspace

_DOWNLOAD_SECONDS = 150


def releasable(name: str, callback: Callable[..., object]) -> Callable[..., None]:
    """A stand-in for a widget's callback. A call that came while it was released is made now, before the widget."""
    work, callback = workspace(), faults.callback(callback)
    work.callbacks[name] = callback
    if name in work.late_calls:
        callback(*work.late_calls.pop(name))
        st.rerun()
    return partial(_call, work, name)


def _call(work: Workspace, name: str, *args: Any) -> None:
    if callback := work.callbacks.get(name):
        callback(*args)
    else:
        work.late_calls[name] = args


def releasable_download(name: str, make: Callable[[], object]) -> dict[str, Any]:
    """A download button's `data` and `on_click`. Beside a large table, a press also reruns the page to renew `make`."""
    work = workspace()
    if not work.is_large:
        return {"data": faults.deferred_download(make), "on_click": "ignore"}
    work.callbacks[name] = make
    return {"data": faults.deferred_download(partial(_make_when_renewed, work, name)), "on_click": "rerun"}


def _make_when_renewed(work: Workspace, name: str) -> Any:
    deadline = time.monotonic() + _DOWNLOAD_SECONDS
    while (make := work.callbacks.get(name)) is None:
        if time.monotonic() > deadline:
            raise FourfoldError("The server is still busy. Press the button again.")
        time.sleep(0.1)
    with work.computing:  # or the rerun would refit what was let go, in the memory that the download needs
        return make()
