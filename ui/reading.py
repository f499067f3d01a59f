"""The controls that correct how a file is read: the table's, the test file's, or that of rows to score."""

from collections.abc import Callable, Collection
from typing import Any

import streamlit as st

from engine.settings import SETTINGS, Setting, Settings, Stage
from engine.tables import Detected
from ui.controls import field_control

_ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp949", "cp932", "gb18030", "cp950")
_SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Spaces"}


def reading_controls(
    key: str,
    options: Settings,
    detected: Detected | None,
    change: Callable[..., None],
    only: Collection[str] | None = None,
) -> None:
    """A box for each of the options that the file's format has, showing what was detected; all if nothing was.

    `change` is given the changed option as a keyword. By default, options that pick rows or name columns are left out.
    """
    fields = [field for field in SETTINGS.values() if field.stage == Stage.READ]
    usual = [field.name for field in fields if not field.columns and field.name != "sample"]
    lists = {"sheet": detected.sheets if detected else (), "encoding": _ENCODINGS, "separator": _SEPARATORS}

    def control(field: Setting[Any]) -> None:
        value = getattr(detected, field.name, None) if options[field] is None else options[field]
        if value is None and field.name in ("sheet", "encoding", "separator", "header_row", "decimal") and detected:
            return
        more: dict[str, Any] = {"width": 190}
        if listed := lists.get(field.name):
            more |= {"options": list(listed), "format_func": lambda it: _SEPARATORS.get(it, it)}
        elif field.name == "missing":
            more |= {"placeholder": "The usual: NA, -, ?"}
        field_control(field, f"{key}.{field.name}", value, lambda new: change(**{field.name: new}), **more)

    with st.container(horizontal=True):
        for field in sorted(fields, key=lambda field: field.name != "sheet"):
            if field.name in (only or usual):
                control(field)
