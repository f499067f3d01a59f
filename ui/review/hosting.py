"""What the host has configured: the database, who may use the app, and how large an upload can be."""

import os
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit import config

from engine.limits import MAX_FILE_BYTES, server_budget
from engine.reviews import FOLDER_VARIABLE, SIGN_IN_VARIABLE, URL_VARIABLE, Audience, storage_lasts
from ui import show

if TYPE_CHECKING:
    from engine.reviews.store import Store

# Streamlit buffers an upload before any memory can be reserved for it, and reading it takes several times its size.
_UPLOAD_SHARE = 1 / 8


def configured(name: str) -> Any:
    """From the environment or the secrets. Streamlit copies no switch or list from the one to the other."""
    return os.environ.get(name) or (st.secrets.get(name) if st.secrets.load_if_toml_exists() else None)


def gate() -> Audience:
    """Who may use the app at all."""
    return Audience.required_by_host(configured(SIGN_IN_VARIABLE))


def limit_uploads() -> None:
    """To a share of the memory budget, unless the host has set a limit. A file of options cannot work that out."""
    if not config.is_manually_set("server.maxUploadSize"):
        most_bytes = min(_UPLOAD_SHARE * server_budget(), MAX_FILE_BYTES)
        config.set_option("server.maxUploadSize", max(1, int(most_bytes) >> 20))


def servers_store() -> "Store":
    return _store(configured(URL_VARIABLE), os.environ.get(FOLDER_VARIABLE))


@lru_cache(maxsize=1)
def _store(url: str | None, folder: str | None) -> "Store":
    """`folder` is where the default database lies. SQLAlchemy is loaded only once someone shares."""
    from engine.reviews.store import Store

    return Store(url)


def warn_if_storage_does_not_last() -> None:
    if not storage_lasts(configured(URL_VARIABLE)):
        show.warning(
            "This server has no database and its disk does not last: the link may stop working at any restart. "
            "To keep the analysis, download a bundle from the Review page."
        )
