"""The one control that downloads a model: as Fourfold's own file, or as a program for another system."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from engine.errors import FourfoldError
from engine.scoring import (
    DEFAULT_TABLE,
    DIALECTS,
    SavedModel,
    export_python,
    export_sql,
    export_workbook,
    file_stem,
    to_json,
)
from ui import controls, show
from ui.workspace import Workspace

_FORMS: dict[str, str] = {
    "json": "A Fourfold model file",
    "xlsx": "A spreadsheet with live formulas",
    **{dialect: f"SQL for {name}" for dialect, name in DIALECTS.items()},
    "py": "A Python file",
}
_EXPORTED = "It takes raw rows, and gives each one's probabilities, class and warnings. Run its self-test first."


def model_download(work: Workspace, saved: SavedModel, what: str = "the model", name: str = "download") -> None:
    """`name` keeps its controls apart from those of another model on the page."""
    stem = file_stem(saved)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        form = controls.choice(f"{name}.form", "Download as", _FORMS, width=290)
        if form == "json":
            show.download(f"Download {what}", partial(to_json, saved), f"{stem}.json", "application/json")
            return
        table, suffix = "", form
        export: Callable[[SavedModel], bytes] = export_workbook if form == "xlsx" else export_python
        if form in DIALECTS:
            typed = controls.entry(st.text_input, f"{name}.table", "Table to score", DEFAULT_TABLE, str, width=200)
            table, suffix = (typed or "").strip() or DEFAULT_TABLE, f"{form}.sql"
            export = partial(export_sql, dialect=form, table=table)
        try:  # now, since a download that has begun cannot say why it failed
            with st.spinner("Writing the formulas"):
                data = work.hold(("export", name), (stem, form, table), lambda: export(saved))
        except FourfoldError as error:
            show.warning(error.text)
            return
        mime = show.XLSX if form == "xlsx" else "text/plain"
        show.download(f"Download {what}", lambda: data, f"{stem}.{suffix}", mime)
    show.caption(_EXPORTED)
