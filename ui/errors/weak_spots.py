"""Where mistakes gather: found by a search, or shown by the columns that the user picks."""

import streamlit as st

from engine.analysis import breakdown
from engine.analysis.decisions import decision_key, mistakes_of
from engine.analysis.result import Result
from engine.analysis.slices import PAIRED_COLUMNS, SEARCHED_ROWS, Slice, find_slices
from engine.present import findings, summary
from engine.present.charts.failures import breakdown_chart, heat_map, model_key
from ui import controls, show
from ui.errors.listing import clickable_chart, list_rows
from ui.errors.rows import other_columns
from ui.progress import progress_bar
from ui.workspace import Workspace

_GROUP = "errors.group"


def slices_tab(work: Workspace, result: Result, model: str) -> None:
    label = result.classes[result.focus]
    kinds = {"errors": "All errors", "misses": f"Missed '{label}'", "alarms": "False alarms"}
    kind = controls.choice("errors.kind", "Search for", kinds, buttons=True)

    def search() -> list[Slice]:
        with progress_bar() as progress:
            mistakes = mistakes_of(result, model, kind)
            return find_slices(result.evaluated, result.target, mistakes, lambda share: progress(share, "Searching"))

    found = work.derived("slices", (decision_key(result), model, kind), search, "Looking for weak spots")
    show.text(findings.slices_text(found, model, kind))
    if found:
        show.table(findings.slices_table(found, kind))
    show.caption(_how_searched(result, kind, bool(found)))
    rules = {own.rule: own for own in found}
    if rules and (rule := controls.choice("errors.slice", "List the rows where", list(rules))):
        inside = rules[rule]
        choose = lambda: inside.met(result.evaluated) & mistakes_of(result, model, kind).at_risk  # noqa: E731
        list_rows(work, result, [model], (kind, rule), choose, f"{_among(result, kind)}where {rule}", "rows-slice")


def _among(result: Result, kind: str) -> str:
    label = result.classes[result.focus]
    return {"misses": f"of '{label}' ", "alarms": f"other than '{label}' "}.get(kind, "")


def _how_searched(result: Result, kind: str, found: bool) -> str:
    parts = ["Rules over every column but the target were tried, and the test allows for their number."]
    if len(result.evaluated.table.kinds) > PAIRED_COLUMNS + 1:
        parts.append(f"Only the {PAIRED_COLUMNS} most promising columns were tried in pairs.")
    if len(result.evaluated) > SEARCHED_ROWS:
        parts.append(f"The search used up to {SEARCHED_ROWS:,} rows, drawn at random; the figures use them all.")
    if found:
        parts.append("'Excess' counts mistakes beyond the overall rate. Small figures are 95% intervals.")
        parts += [f"Only rows {_among(result, kind)}count."] * (kind != "errors")
    return " ".join([*parts, summary.measured_on(result)])


def columns_tab(work: Workspace, result: Result, model: str) -> None:
    columns = other_columns(result)
    with st.container(horizontal=True):
        measure = controls.choice("errors.measure", "Rate", breakdown.MEASURES, width=220)
        first = controls.choice("errors.by", "By", columns, width=250)
        others = {"": "Nothing else"} | {name: name for name in columns if name != first}
        second = controls.choice("errors.and", "And by, as a heat map", others, width=250)
    names, models = ([first, second], [model]) if second else ([first], list(result.scored))
    key = (decision_key(result), measure, tuple(names), tuple(models))
    found = work.derived("breakdown", key, lambda: breakdown.break_down(result, names, measure, models))
    cells = {found.cell_text(cell): cell for cell in found.sizes.nonzero()[0].tolist()}

    def clicked(x: int, y: int) -> None:
        work.controls[_GROUP] = found.cell_text(found.cell_at(x, y))

    show.text(breakdown.breakdown_text(result, found, model))
    if second:
        clickable_chart(heat_map(found, model), "heat", clicked)
        show.caption(
            f"Click a cell to list its rows. One with very few shows its counts. {summary.measured_on(result)}"
        )
    else:
        show.key(model_key(models))
        clickable_chart(breakdown_chart(found), "breakdown", clicked)
        show.caption(f"Bars are 95% intervals. Click a point to list its rows. {summary.measured_on(result)}")
        with st.expander("The same as a table"):
            show.table(breakdown.breakdown_table(found))
    options = {"": "Choose a group"} | {text: text for text in cells}
    if group := controls.choice(_GROUP, "List the rows of", options):
        choose = lambda: breakdown.cells_of(result, found.columns) == cells[group]  # noqa: E731
        list_rows(work, result, [model], (tuple(names), group), choose, f"with {group}", "rows-group")
