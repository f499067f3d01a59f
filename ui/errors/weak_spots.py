"""Ask where to look for mistakes."""

from typing import Any

import streamlit as st

from engine.analysis import Result, decision_key
from engine.present import Figure, Section
from engine.present.decisions import MEASURES, RowList, break_down, breakdown_section, weak_slices, weak_slices_section
from engine.present.report import subgroup_section
from ui import controls, show
from ui.errors.listing import list_rows, other_columns
from ui.progress import progress_bar
from ui.workspace import Workspace

_GROUP = "errors.group"


def slices_tab(work: Workspace, result: Result, model: str) -> None:
    label = result.classes[result.focus]
    kinds = {"errors": "All errors", "misses": f"Missed '{label}'", "alarms": "False alarms"}
    kind = controls.choice("errors.kind", "Search for", kinds, buttons=True)

    def search() -> list[Any]:
        with progress_bar() as progress:
            return weak_slices(result, model, kind, lambda share: progress(share, "Searching"))

    found = work.derived("slices", (decision_key(result), model, kind), search, "Looking for weak spots")
    show.section(weak_slices_section(result, model, kind, found), titled=False)
    rules = {own.rule: own for own in found}
    if rules and (rule := controls.choice("errors.slice", "List the rows where", list(rules))):
        list_rows(work, RowList.in_slice(result, model, kind, rules[rule]), "rows-slice")


def columns_tab(work: Workspace, result: Result, model: str) -> None:
    columns = other_columns(result)
    with st.container(horizontal=True):
        measure = controls.choice("errors.measure", "Rate", MEASURES, width=220)
        first = controls.choice("errors.by", "By", columns, width=250)
        others = {"": "Nothing else"} | {name: name for name in columns if name != first}
        second = controls.choice("errors.and", "And by, as a heat map", others, width=250)
    names, models = ([first, second], [model]) if second else ([first], list(result.scored))
    key = (decision_key(result), measure, tuple(names), tuple(models))
    found = work.derived("breakdown", key, lambda: break_down(result, names, measure, models))
    cells = {found.cell_text(cell): cell for cell in found.sizes.nonzero()[0].tolist()}

    def picked(figure: Figure, points: list[dict[str, Any]]) -> None:
        work.controls[_GROUP] = found.cell_text(found.cell_at(round(points[-1]["x"]), round(points[-1]["y"])))

    show.section(breakdown_section(result, found, model), "breakdown", picked=picked)
    if not second:
        subgroups = work.derived(
            "subgroups", (decision_key(result), model, first), lambda: subgroup_section(result, model, [first])
        )
        show.section(Section(subgroups.title, subgroups.blocks, folded=True))
    options = {"": "Choose a group, or click the chart"} | {text: text for text in cells}
    if group := controls.choice(_GROUP, "List the rows of", options):
        list_rows(work, RowList.in_group(result, model, found, cells[group]), "rows-group")
