"""Callbacks that do not pin a table in memory.

Streamlit keeps a widget's callback, and so every result that it closes over, for as long as the tab stays open. It is
given a stand-in, so that a server short of memory can let the real one go. The page's next run makes it again.
"""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st
from streamlit.runtime.media_file_manager import MediaFileManager

from engine.errors import FourfoldError
from ui.workspace import Workspace, workspace

_DOWNLOAD_SECONDS = 150
_REDRAW_SECONDS = 5


def releasable(name: str, callback: Callable[..., object]) -> Callable[..., None]:
    """A stand-in for a widget's callback. A call that came while it was released is made now, before the widget."""
    work = workspace()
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
        return {"data": make, "on_click": "ignore"}
    work.callbacks[name] = make
    return {"data": partial(_make_when_renewed, work, name), "on_click": "rerun"}


def _make_when_renewed(work: Workspace, name: str) -> Any:
    deadline = time.monotonic() + _DOWNLOAD_SECONDS
    while (make := work.callbacks.get(name)) is None:
        if time.monotonic() > deadline:
            raise FourfoldError("The server is still busy. Press the button again.")
        time.sleep(0.1)
    with work.computing:  # or the rerun would refit what was let go, in the memory that the download needs
        return make()


def _keep_downloads_through_redraws() -> None:
    """Each run gives a download a new id. Streamlit would drop the old one at once, and fail a click on its way."""
    if (drop := getattr(MediaFileManager, "_drop_deferred_id", None)) is None:
        return
    replaced_at: dict[str, float] = {}
    sweeps_due: set[MediaFileManager] = set()

    def sweep(manager: MediaFileManager) -> None:
        sweeps_due.discard(manager)
        manager.remove_orphaned_files()

    def drop_when_old(manager: MediaFileManager, file_id: str) -> None:
        """Every sweep calls this for each id that is no longer on a page."""
        now = time.monotonic()
        if now - replaced_at.setdefault(file_id, now) >= _REDRAW_SECONDS:
            del replaced_at[file_id]
            drop(manager, file_id)
        elif manager not in sweeps_due:  # an idle server never sweeps, and would keep a forgotten table
            sweeps_due.add(manager)
            timer = threading.Timer(_REDRAW_SECONDS, sweep, [manager])
            timer.daemon = True
            timer.start()

    MediaFileManager._drop_deferred_id = drop_when_old  # type: ignore[assignment]


_keep_downloads_through_redraws()
