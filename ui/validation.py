"""The Predict page's tab that measures a model on later rows, and offers a report and a recalibrated version."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from engine.errors import FourfoldError
from engine.present import Answer, Section
from engine.present.monitoring import (
    SCORE,
    bins_section,
    curves_sections,
    figures_section,
    periods_section,
    recalibration_text,
    standing_answer,
)
from engine.present.prediction import file_notes, stability_of_file
from engine.present.report import ValidationReport
from engine.scoring import (
    SEEN_CODES,
    LaterValidation,
    date_columns,
    file_stem,
    recalibrated,
    score_labelled_file,
    validated,
)
from ui import controls, show
from ui.downloads import model_download
from ui.faults import callback
from ui.predict import ChosenModel, read_rows, show_notes
from ui.recovery import lasting_upload
from ui.workspace import Workspace

T = TypeVar("T")
_FILE = "predict.later"


def validation_tab(work: Workspace, chosen: ChosenModel) -> Answer:
    saved = chosen.saved
    why = f"It needs the model's columns and '{saved.target}'. With a column of dates, it is also shown by month."
    if not (file := lasting_upload(_FILE, "Upload later rows whose classes are known", show.md(why))):
        if scored := st.session_state.get("predict.rows"):
            label = show.md(f"Use {scored.name}")
            st.button(label, "predict.same", on_click=callback(st.session_state.update), args=({_FILE: scored},))
        return Answer(f"Upload later rows that have '{saved.target}', to see whether the model still holds.")
    scores = read_rows(work, chosen, file, score_labelled_file, lambda it: it.table.detected)

    def held(kind: str, compute: Callable[[], T], *key: Hashable) -> T:
        return work.hold(("validation", kind), (chosen.key, saved.policy, saved.chosen, scores, *key), compute)

    name = scores.table.detected.label(file.name)
    found = held("found", lambda: validated(scores.under(saved), name))
    show_notes(note for note in file_notes(found.scores) if note.code not in SEEN_CODES)  # those are the answer
    if (dates := date_columns(scores.table)) and dates != [found.monitor.date]:
        options = ({} if found.monitor.date else {"": "No column"}) | {name: name for name in dates}
        date = controls.choice("predict.date", "Date column", options, found.monitor.date, width=290)
        if date and date != found.monitor.date:
            found = held("by date", lambda: validated(scores.under(saved), name, date), date)
    date_key = found.monitor.date
    _report_buttons(ValidationReport(found))
    if found.is_new:
        _recalibration(work, found, partial(held, "recalibrated"))
    if by_period := held("periods", lambda: periods_section(found), date_key):
        show.section(by_period)
    figures = figures_section(found)
    show.section(figures if found.is_new else Section("Figures that include training rows", figures.blocks, True))
    show.section(stability_of_file(found.scores))
    if columns := found.monitor.columns:
        names = {str(k): SCORE if name is None else name for k, name in enumerate(columns)}
        column = columns[int(controls.choice("predict.bins", "Show the bins of", names, width=290))]
        show.section(held("bins", lambda: bins_section(found, column), date_key, column), "bins", titled=False)
    for curve in held("curves", lambda: curves_sections(found)):
        show.section(Section(curve.title, curve.blocks, folded=True))
    return standing_answer(found)


def _report_buttons(report: ValidationReport) -> None:
    stem = f"validation-of-{file_stem(report.found.scores.saved)}"
    with st.container(horizontal=True):
        show.download("Report (web page)", report.html, f"{stem}.html", "text/html")
        show.download("Report (Word)", report.docx, f"{stem}.docx", show.DOCX)
        show.download("Tables (Excel)", report.xlsx, f"{stem}.xlsx", show.XLSX)


def _recalibration(work: Workspace, found: LaterValidation, held: Callable[..., Any]) -> None:
    with st.expander("Recalibrate as a new version", found.standing.status == "miscalibrated"):
        try:
            new = held(lambda: recalibrated(found))
        except FourfoldError as error:
            show.text(error.text)
            return
        if found.standing.status != "miscalibrated":
            worse = found.standing.status == "ranks_worse"
            show.text(
                "It corrects the probabilities, but cannot improve the ranking."
                if worse
                else "These rows show no need for it."
            )
        show.text(recalibration_text(found.scores.saved, new))
        model_download(work, new, "the new version", "version")
