"""What a visitor is told when something fails. The app catches its own faults, since a host may show tracebacks.

Callbacks run before the page is drawn, and downloads after it. Their errors are kept for the top of the next page.
"""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from engine.errors import FourfoldError

LOG = logging.getLogger("fourfold")
if os.environ.get("FOURFOLD_DEBUG"):
    LOG.addHandler(logging.StreamHandler())
    LOG.setLevel(logging.DEBUG)


def error_message(error: Exception) -> str:
    """A fault of Fourfold's own goes to the log alone, since its words may hold paths or data."""
    if isinstance(error, FourfoldError):
        return error.text
    if isinstance(error, MemoryError):
        return "The server ran out of memory. On the Data page, use a sample of the rows or fewer columns."
    if os.environ.get("FOURFOLD_DEBUG"):
        raise error
    LOG.error("Fourfold failed", exc_info=error)
    return "Fourfold could not do this. That is its own fault, not yours. Your table and settings are safe."


def kept_errors() -> list[str]:
    """The messages that wait to be shown. A download's thread can be handed the list."""
    return st.session_state.setdefault("kept_errors", [])


@contextmanager
def errors_kept() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        kept_errors().append(error_message(error))


def callback(function: Callable[..., Any]) -> Callable[..., None]:
    """Every function that a widget is given goes through this."""
    return errors_kept()(function)


def deferred_download(make: Callable[[], Any]) -> Callable[[], Any]:
    """Streamlit says only that a download failed. The page then runs again, and gives the reason."""
    messages = kept_errors()

    def guarded_make() -> Any:
        try:
            return make()
        except Exception as error:
            messages.append(message := error_message(error))
            raise FourfoldError(message) from None

    return guarded_make
