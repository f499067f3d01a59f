"""Where the mistakes are: in slices, by column and row by row. Each tab ends in a list of the measured rows."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import streamlit as st

from engine.analysis import Progress, Result, decision_key
from engine.errors import counted
from engine.present import Figure, Section
from engine.present.decisions import (
    MEASURES,
    RowList,
    break_down,
    breakdown_columns,
    breakdown_section,
    points_section,
    row_section,
    weak_slices,
    weak_slices_section,
)
from engine.present.report import subgroup_section
from engine.scoring import with_model_names
from engine.settings import MODEL_NAMES
from engine.tables import read_options_for_test
from ui import controls, show, withholding
from ui.faults import callback
from ui.progress import with_progress
from ui.workspace import Workspace

_GROUP = "errors.group"
_PICKED = "picked_rows"
_SHOWN = 200
_LINE = "errors.line"


def slices_tab(work: Workspace, result: Result, model: str) -> None:
    label = result.classes[result.focus]
    kinds = {"errors": "All errors", "misses": f"Missed '{label}'", "alarms": "False alarms"}
    kind = controls.choice("errors.kind", "Kind of mistake", kinds, buttons=True)

    def search(progress: Progress) -> list[Any]:
        return weak_slices(result, model, kind, lambda share: progress(share, "Searching"))

    key = decision_key(result), model, kind
    found = work.derived("slices", key, partial(with_progress, search), "Looking for weak spots")
    show.section(weak_slices_section(result, model, kind, found), titled=False)
    rules = {each.rule: each for each in found}
    if rules and (rule := controls.choice("errors.slice", "List the rows where", list(rules))):
        _list_rows(work, RowList.in_slice(result, model, kind, rules[rule]), "rows-slice")


def columns_tab(work: Workspace, result: Result, model: str) -> None:
    columns = breakdown_columns(result)
    with st.container(horizontal=True):
        measure = controls.choice("errors.measure", "Rate", MEASURES, width=220)
        first = controls.choice("errors.by", "By", columns, width=250)
        others = {"": "None"} | {name: name for name in columns if name != first}
        second = controls.choice("errors.and", "Second column (heat map)", others, width=250)
    names, models = ([first, second], [model]) if second else ([first], list(result.scored))
    key = (decision_key(result), measure, tuple(names), tuple(models))
    found = work.derived("breakdown", key, lambda: break_down(result, names, measure, models))
    cells = {found.cell_text(cell): cell for cell in found.sizes.nonzero()[0].tolist()}
    if (linked := found.find_cell(work.controls.get(_GROUP, ""))) is not None:
        work.controls[_GROUP] = found.cell_text(linked)

    def picked(figure: Figure, points: list[dict[str, Any]]) -> None:
        cell = found.cell_at(round(points[-1]["x"]), round(points[-1]["y"]))
        work.controls[_GROUP] = found.cell_text(cell)

    show.section(breakdown_section(result, found, model), "breakdown", picked=picked)
    if not second:
        subgroups = work.derived(
            "subgroups", (decision_key(result), model, first), partial(subgroup_section, result, model, names)
        )
        show.section(Section(subgroups.title, subgroups.blocks, folded=True))
    options = {"": "Choose a group, or click the chart"} | {text: text for text in cells}
    if group := controls.choice(_GROUP, "List the rows of", options):
        _list_rows(work, RowList.in_group(result, model, found, cells[group]), "rows-group")


def rows_tab(work: Workspace, result: Result, model: str) -> None:
    label = result.classes[result.focus]
    lists = {
        "misses": f"Missed '{label}'",
        "alarms": "False alarms",
        "caught": f"Caught '{label}'",
        "cleared": "Correctly not flagged",
        "errors": "Most confident mistakes",
        "cell": "One cell of the confusion matrix",
        **({"all": "Wrong in every model", "disagree": "Where two models disagree"} if len(result.scored) > 1 else {}),
        "points": "Points picked on a chart",
    }
    with st.container(horizontal=True):
        kind = controls.choice("errors.list", "Rows to list", lists, "misses" if result.binary else "errors", width=290)
        if kind == "points":
            across = controls.choice("errors.across", "Across", breakdown_columns(result), width=220)
        elif kind == "disagree":
            others = {other: MODEL_NAMES[other] for other in result.scored if other != model}
            other = controls.choice("errors.other", "The other model", others, width=220)
            listed = RowList.disagreeing(result, model, other)
        elif kind == "cell":
            actual = controls.choice("errors.truth", "True class", result.classes, label, width=220)
            guess = controls.choice("errors.predicted", "Predicted class", result.classes, width=220)
            listed = RowList.in_cell(result, model, actual, guess)
        else:
            listed = RowList.of_kind(result, model, kind)
    if kind == "points":
        _points(work, result, model, across)
    else:
        _list_rows(work, listed, f"rows-{kind}")


def _points(work: Workspace, result: Result, model: str, across: str) -> None:
    key = (decision_key(result), model, across)
    picture = (work.tables_key(), work.settings, key)  # a pick never outlives the points that it was made on

    def picked(figure: Figure, points: list[dict[str, Any]]) -> None:
        st.session_state[_PICKED] = picture, tuple(sorted(point["customdata"][0] for point in points))

    show.text("Drag a box round some points to list them.")
    show.section(work.derived("points", key, lambda: points_section(result, model, across)), "points", picked=picked)
    picked_on, positions = st.session_state.get(_PICKED, (None, ()))
    if picked_on == picture:
        _list_rows(work, RowList.picked(result, model, positions), "rows-points", positions)


def _list_rows(work: Workspace, listed: RowList, file: str, key: Hashable = None) -> None:
    """`key` identifies the list where its description does not."""
    result, model = listed.result, listed.models[0]
    rows = work.derived("listed rows", (decision_key(result), model, listed.what, key), listed.rows)
    if not len(rows):
        show.text(f"There are no rows {listed.what}.")
        return
    withheld, source = withholding.withheld(work), work.test or work.source
    cells = partial(source.cells, read_options_for_test(work.settings) if work.test else work.settings.reading)
    with st.container(horizontal=True, vertical_alignment="center"):
        show.download_rows(
            "Download these rows",
            lambda: with_model_names(listed.in_full(rows, withheld, cells), result),
            f"{file}.csv",
        )
        show.text(f"{counted(len(rows), 'row')} {listed.what}.")
    withholding.say_left_out(withheld)
    if not (source.can_be_reread or source.sample):
        show.caption("This table came without its file, so dates and amounts are as they were read.")
    frame = listed.on_screen(rows[:_SHOWN])
    lines = [str(line) for line in frame["Line"]]

    def picked() -> None:
        for place, _ in st.session_state["listed"]["selection"]["cells"]:
            work.controls[_LINE] = lines[min(place, len(lines) - 1)]

    height = min(35 * len(frame) + 38, 318)
    st.dataframe(
        frame, hide_index=True, height=height, key="listed", on_select=callback(picked), selection_mode="single-cell"
    )
    cut = len(rows) > _SHOWN or frame.shape[1] < len(result.evaluated.table.kinds)
    more = " Only the first rows and columns are shown; the download has them all." * cut
    show.caption(f"The most confident mistakes come first. 'Line' is the row's line in the file.{more}")
    options = {"": "Choose a line, or click a row"} | {line: f"Line {line}" for line in lines}
    if line := controls.choice(_LINE, "Explain one row", options, width=260):
        with st.spinner("Finding the fits that scored this row"):
            explanation = row_section(result, model, int(rows[lines.index(line)]))
        show.section(explanation, "row")
