"""The server's one connection to the review store."""

import os
from functools import lru_cache
from typing import TYPE_CHECKING

import streamlit as st

if TYPE_CHECKING:
    from engine.sharing.store import Store

URL_VARIABLE = "FOURFOLD_DATABASE_URL"


def database_url() -> str | None:
    if url := os.environ.get(URL_VARIABLE):
        return url
    return st.secrets.get(URL_VARIABLE) if st.secrets.load_if_toml_exists() else None


def store() -> "Store":
    return _store(database_url(), os.environ.get("FOURFOLD_DATA_DIR"))


@lru_cache(maxsize=1)
def _store(url: str | None, folder: str | None) -> "Store":
    """`folder` is where the default database lies. SQLAlchemy is loaded only once someone shares."""
    from engine.sharing.store import Store

    return Store(url)
