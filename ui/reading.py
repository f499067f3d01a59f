"""The controls that correct how a file is read: the table's, the test file's, or that of rows to score."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import streamlit as st

from engine.settings import SETTINGS, Setting, Settings, Stage
from engine.tables import SAME_UNIT, Detected, UnitChange, chosen_units, conversion_text
from ui.controls import field_control, select
from ui.show import md, warning

_ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp949", "cp932", "gb18030", "cp950")
_SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Spaces"}


def reading_controls(
    key: str,
    options: Settings,
    detected: Detected | None,
    change: Callable[..., None],
    only: Collection[str] | None = None,
    unit_changes: Sequence[UnitChange] = (),
) -> None:
    """A box for each of the options that the file's format has, showing what was detected; all if nothing was.

    `change` is given the changed option as a keyword. By default, options that pick rows or name columns are left out.
    """
    fields = [field for field in SETTINGS.values() if field.stage == Stage.READ]
    usual = [field.name for field in fields if not field.columns and field.name not in ("sample", "defaults_version")]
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

    _unit_controls(key, chosen_units(options), unit_changes, change)
    with st.container(horizontal=True):
        for field in sorted(fields, key=lambda field: field.name != "sheet"):
            if field.name in (only or usual) and field.name != "units":
                control(field)


def _unit_controls(key: str, chosen: dict[str, str], found: Sequence[UnitChange], change: Callable[..., None]) -> None:
    """A box for each column whose unit seems to have changed. It stays once answered, so that it can be undone."""

    def choose(column: str, how: str | None) -> None:
        change(units={name: it for name, it in (chosen | {column: how}).items() if it})

    def wording(how: str) -> str:
        return "The values are right as they are" if how == SAME_UNIT else f"Convert {conversion_text(how)}"

    for it in found:
        warning(f"'{it.column}' {it.evidence}. Has its unit changed?")
    offered = {it.column: it.conversions for it in found}
    for column in sorted({*offered, *chosen}):
        select(
            f"{key}.units.{column}"[:200],
            chosen.get(column),
            partial(choose, column),
            md(f"The unit of '{column}'"),
            list(dict.fromkeys([*offered.get(column, ()), chosen.get(column, SAME_UNIT), SAME_UNIT])),
            format_func=wording,
            index=None,
            placeholder="Convert it, or confirm it",
            accept_new_options=True,
            help="You can also type a factor, such as 0.001, or two units, such as lb:kg.",
            width=400,
        )
