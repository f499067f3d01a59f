"""What the host has configured: the database, who may use the app, and how large an upload can be."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from engine.errors import FourfoldError
from engine.limits import MAX_FILE_BYTES, server_budget
from engine.reviews import FOLDER_VARIABLE, SIGN_IN_VARIABLE, URL_VARIABLE, Audience, read_toml, storage_lasts
from ui import show
from ui.faults import LOG
from ui.streamlit_internals import default_upload_limit

if TYPE_CHECKING:
    from engine.reviews.store import Store

# Streamlit buffers an upload before any memory can be reserved for it, and reading it takes several times its size.
_UPLOAD_SHARE = 1 / 8


def configured(name: str) -> Any:
    """From the environment or the secrets. Streamlit copies no switch or list from the one to the other."""
    in_secrets = _secrets().get(name)
    return os.environ.get(name) or in_secrets


def _secrets() -> Mapping[str, Any]:
    """Secrets that cannot be read may require sign-in or name a database, so nothing goes on without them."""
    try:
        return st.secrets.to_dict()
    except (StreamlitSecretNotFoundError, OSError, ValueError) as error:
        if getattr(error, "error_id", None) == "no-secrets-found":
            return {}
        LOG.error("Nobody is let in. %s", _fault_in_secrets() or error)
    raise FourfoldError(
        "This app is closed, since its configuration cannot be read. Tell whoever runs it: the log names the cause."
    )


def _fault_in_secrets() -> str | None:
    """In the words of `fourfold check`."""
    try:
        for path in filter(Path.is_file, map(Path, st.get_option("secrets.files"))):
            read_toml(path)
    except FourfoldError as error:
        return error.text
    return None


def app_audience() -> Audience:
    """Who may use the app at all."""
    return Audience.required_by_host(configured(SIGN_IN_VARIABLE))


def limit_uploads() -> None:
    """To a share of the memory budget, unless the host has set a limit. A file of options cannot work that out."""
    most_bytes = min(_UPLOAD_SHARE * server_budget(), MAX_FILE_BYTES)
    default_upload_limit(max(1, int(most_bytes) >> 20))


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
