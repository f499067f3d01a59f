"""A list of measured rows, its download, and the explanation of any one of them."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import streamlit as st

from engine.analysis import Result, decision_key
from engine.errors import counted
from engine.present.decisions import RowList, row_section
from ui import controls, show
from ui.workspace import Workspace

SHOWN = 200
_LINE = "errors.line"


def other_columns(result: Result) -> list[str]:
    """Every column but the target, the features first."""
    table = result.evaluated.table
    features = [feature.name for feature in result.prepared.design.features if feature.name in table.kinds]
    return list(
        dict.fromkeys([*features, *(name for name in table.kinds if name.casefold() != result.target.casefold())])
    )


def list_rows(work: Workspace, listed: RowList, file: str, key: Hashable = None) -> None:
    """`key` identifies the list where its description does not."""
    result, model = listed.result, listed.models[0]
    rows = work.derived("listed rows", (decision_key(result), model, listed.what, key), listed.rows)
    if not len(rows):
        show.text(f"There are no rows {listed.what}.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        show.download_rows("Download these rows", partial(listed.in_full, rows), f"{file}.csv")
        show.text(f"{counted(len(rows), 'row')} {listed.what}.")
    frame = listed.on_screen(rows[:SHOWN])
    lines = [str(line) for line in frame["Line"]]

    def picked() -> None:
        for place, _ in st.session_state["listed"]["selection"]["cells"]:
            work.controls[_LINE] = lines[min(place, len(lines) - 1)]

    def memo(key: Any, compute: Callable[[], Any], /) -> Any:
        return work.derived(key[:-1], key[-1], compute, "Finding the fits that scored this row")

    height = min(35 * len(frame) + 38, 318)
    st.dataframe(frame, hide_index=True, height=height, key="listed", on_select=picked, selection_mode="single-cell")
    cut = len(rows) > SHOWN or frame.shape[1] < len(result.evaluated.table.kinds)
    more = " Only the first rows and columns are shown; the download has them all." * cut
    show.caption(f"The most confident mistakes come first. 'Line' is the row's line in the file.{more}")
    options = {"": "Choose a line, or click a row"} | {line: f"Line {line}" for line in lines}
    if line := controls.choice(_LINE, "Explain one row", options, width=260):
        show.section(row_section(result, model, int(rows[lines.index(line)]), memo), "row")
