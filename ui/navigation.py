"""The list of pages."""

from pathlib import Path
from typing import Any

import streamlit as st

from engine.reviews import PAGE_TITLES

MENU = ("data", "compare", "errors", "models", "predict", "review", "lab")  # the job in its order, and then the Lab
_FOLDER = Path(__file__).resolve().parents[1] / "pages"
_DECLARED = "pages_declared"


def page_file(name: str) -> Path:
    return _FOLDER / f"{name}.py"


def navigation() -> Any:
    st.session_state[_DECLARED] = True
    pages = [
        st.Page(
            page_file(name),
            title=PAGE_TITLES[name],
            icon=":material/science:" if name == "lab" else None,
            default=name == "compare",
            visibility="visible" if name in MENU else "hidden",
        )
        for name in dict.fromkeys([*MENU, *PAGE_TITLES])
    ]
    return st.navigation(pages, position="top")


def ensure_navigation() -> None:
    """A fresh server runs a deep link's page without the entry script, until navigation has been declared once."""
    if _DECLARED not in st.session_state:
        navigation()
        st.rerun()
