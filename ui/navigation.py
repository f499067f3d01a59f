"""The list of pages."""

from pathlib import Path
from typing import Any

import streamlit as st

from engine.reviews import PAGE_TITLES

_FOLDER = Path(__file__).resolve().parents[1] / "pages"
_DECLARED = "pages_declared"


def page_file(name: str) -> Path:
    return _FOLDER / f"{name}.py"


def navigation() -> Any:
    st.session_state[_DECLARED] = True
    pages = [st.Page(page_file(name), title=title, default=name == "compare") for name, title in PAGE_TITLES.items()]
    return st.navigation(pages, position="top")


def ensure_navigation() -> None:
    """A fresh server runs a deep link's page without the entry script, until navigation has been declared once."""
    if _DECLARED not in st.session_state:
        navigation()
        st.rerun()
