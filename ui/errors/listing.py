"""A list of measured rows, its download, and the explanation of any one of them."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from engine.analysis import explain, row_lists
from engine.analysis.decisions import decision_key
from engine.analysis.result import Result
from engine.errors import counted
from engine.present.charts.failures import model_key, parts_chart
from engine.present.charts.style import Figure
from ui import controls, show
from ui.workspace import Workspace

SHOWN = 200
_LINE = "errors.line"
_CLICKS = "chart_clicks"


def clickable_chart(figure: Figure, name: str, act: Callable[[int, int], None]) -> None:
    """Hand the rounded x and y of a clicked point to `act`."""
    # A new name after each click clears the selection, which would dim the chart and make a second click undo it.
    name = f"{name}.{st.session_state.setdefault(_CLICKS, 0)}"

    def clicked() -> None:
        if points := st.session_state[f"chart.{name}"]["selection"]["points"]:
            st.session_state[_CLICKS] += 1
            act(round(points[-1]["x"]), round(points[-1]["y"]))

    show.chart(figure, name, on_select=clicked, selection_mode="points")


def list_rows(
    work: Workspace,
    result: Result,
    models: Sequence[str],
    key: Hashable,
    choose: Callable[[], np.ndarray],
    what: str,
    file: str,
) -> None:
    """The rows where `choose()` holds, which `key` identifies and `what` describes. The first model orders them."""
    key = (decision_key(result), models[0], key)
    rows = work.derived("listed rows", key, lambda: row_lists.surest_first(result, models[0], choose()))
    if not len(rows):
        show.text(f"There are no rows {what}.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        everything = partial(row_lists.rows_frame, result, rows, result.scored)
        show.download_rows("Download these rows", everything, f"{file}.csv")
        show.text(f"{counted(len(rows), 'row')} {what}.")
    frame = row_lists.screen_frame(result, rows[:SHOWN], models)
    lines = [str(line) for line in frame["Line"]]

    def picked() -> None:
        for place, _ in st.session_state["listed"]["selection"]["cells"]:
            work.controls[_LINE] = lines[min(place, len(lines) - 1)]

    height = min(35 * len(frame) + 38, 318)
    st.dataframe(frame, hide_index=True, height=height, key="listed", on_select=picked, selection_mode="single-cell")
    cut = len(rows) > SHOWN or frame.shape[1] == row_lists.SCREEN_COLUMNS
    more = f" Up to {SHOWN} rows and {row_lists.SCREEN_COLUMNS} columns are shown; the download has them all." * cut
    show.caption(f"The most confident mistakes come first. 'Line' is the row's line in the file.{more}")
    options = {"": "Choose a line, or click a row"} | {line: f"Line {line}" for line in lines}
    if line := controls.choice(_LINE, "Explain one row", options, width=260):
        _explanation(work, result, models[0], int(rows[lines.index(line)]))


def _explanation(work: Workspace, result: Result, model: str, row: int) -> None:
    evaluated = result.evaluated
    truth = int(evaluated.truth[row])
    pair = explain.contrast(result.scored[model].log_posterior[:, row], result.focus, truth)

    def memo(key: Any, compute: Callable[[], Any], /) -> Any:
        return work.derived(key[:-1], key[-1], compute, "Finding the fits that scored this row")

    found = explain.explain_row(result, row, *pair, memo)
    names = [feature.name for feature in result.prepared.design.features]
    labels = explain.feature_labels(evaluated.table, names, int(evaluated.positions[row]))
    first, second = (result.classes[k] for k in pair)
    show.text(f"This row is '{result.classes[truth]}'. Each bar is a feature's push toward '{first}' or '{second}'.")
    show.key(model_key(found))
    show.chart(parts_chart(explain.parts_table(found, labels), first, second), "parts")
    show.table(explain.sum_table(found, labels))
    show.caption(
        f"Log-odds of '{first}' against '{second}', from the fits that scored this row. 0 is an even chance, and each "
        "+0.69 doubles the odds. QDA's term for a pair of features is split equally between them."
    )
