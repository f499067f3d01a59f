"""The parts of the Predict page: which model scores, and its tabs, each of which returns the page's answer."""

import io
import math
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any, BinaryIO, TypeVar

import streamlit as st

from engine.errors import FourfoldError, Note
from engine.present import Section
from engine.present.prediction import (
    CaseField,
    case_fields,
    case_section,
    case_text,
    file_notes,
    score_case,
    stability_of_file,
    table_text,
)
from engine.present.validation import calibration_warnings
from engine.scoring import (
    SavedModel,
    file_stem,
    from_json,
    model_of,
    score_file,
    with_decision,
)
from engine.settings import Settings
from engine.tables import Detected, detect, unit_changes
from ui import controls, show
from ui.downloads import model_download
from ui.navigation import page_file
from ui.page import fitted
from ui.reading import reading_controls
from ui.recovery import lasting_upload
from ui.sources import Upload
from ui.workspace import Workspace

T = TypeVar("T")
_SHOWN = 200
_REASONS = 3
_MOST_WARNINGS = 3
_MOST_FIELDS = 60


@dataclass(frozen=True, eq=False)
class ChosenModel:
    key: Hashable  # identifies the fit, whatever its threshold
    saved: SavedModel


def from_analysis(work: Workspace) -> ChosenModel:
    result = fitted(work)
    model = controls.model_choice(result)
    if result.binary:
        controls.threshold_slider(result, model)

    save = partial(model_of, result, model)
    saved = with_decision(work.derived("model to save", (model, result.focus), save, "Fitting on all rows"), result)
    st.page_link(page_file("errors"), label="Choose the threshold by a goal", icon=":material/tune:")
    model_download(work, saved)
    alone = replace(result, scored={model: result.scored[model]})
    show.notes(work.derived("calibration warning", (model, result.focus), lambda: calibration_warnings(alone)))
    return ChosenModel((work.fit_key(), model, result.focus, saved.policy.by_row), saved)


def from_file(work: Workspace) -> ChosenModel | None:
    why = "A JSON file from this page, or from fourfold compare --save-model."
    file = lasting_upload("predict.saved", "Open a saved model", why)
    if file is None:
        return None
    saved = work.hold("saved model", (file.digest,), lambda: from_json(file.data()))
    show.caption(f"Opened {file.name}.")
    model_download(work, saved)
    return ChosenModel(file.digest, saved)


def show_notes(notes: Iterable[Note]) -> None:
    found = list(notes)
    urgent = [note for note in found if note.code in ("far_outside", "stray_values")][:_MOST_WARNINGS]
    for note in urgent:
        show.warning(note.text)
    show.notes(note for note in found if note not in urgent)


def file_tab(work: Workspace, chosen: ChosenModel) -> str:
    why = "It needs the model's columns, in any order. Other columns are carried along, and every row is kept."
    if not (file := lasting_upload("predict.rows", "Upload the rows to score", why)):
        return ""
    scored = read_rows(work, chosen, file, score_file, lambda it: it.scores.table.detected).under(chosen.saved)
    show_notes(file_notes(scored.scores))
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(width="content")
        why = "The columns that push each row most toward its class, compared with the average training row."
        reasons = _REASONS * controls.toggle("predict.reasons", "Add the main reasons for each row", help=why)
    with button:
        name = f"scored-by-{file_stem(chosen.saved)}.csv"
        show.download("Download the scored rows", lambda: scored.csv(reasons), name, "text/csv")
    st.dataframe(scored.preview(_SHOWN, reasons), hide_index=True, placeholder="")
    more = f" The first {_SHOWN} rows are shown; the download has them all." * (len(scored.scores.table) > _SHOWN)
    example = f"{chosen.saved.model}:{chosen.saved.classes[-1]}"
    show.caption(f"A column such as '{example}' is that class's probability.{more}")
    if reasons:
        show.caption("A reason is blank where no further column pushes the row that way from the average training row.")
    stability = stability_of_file(scored.scores)
    show.section(Section(stability.title, stability.blocks, folded=True))
    return table_text(scored.scores, scored.scores.table.detected.label(file.name))


def _options(file: Upload) -> Settings:
    """Corrections belong to one file, and the next starts without them."""
    return st.session_state.setdefault("predict.reading", {}).get(file.digest, Settings())


def read_rows(
    work: Workspace,
    chosen: ChosenModel,
    file: Upload,
    score: Callable[[SavedModel, BinaryIO, str, Settings], T],
    detected_in: Callable[[T], Detected],
) -> T:
    """What `score` makes of the file. The controls that correct its reading are drawn even if it is refused."""
    options = _options(file)

    def compute() -> T:
        with st.spinner("Scoring the rows"):
            return score(chosen.saved, io.BytesIO(file.data()), file.name, options)

    def change(**changes: Any) -> None:
        st.session_state["predict.reading"][file.digest] = _options(file).replace(**changes)

    def draw(detected: Detected | None, refusal: FourfoldError | None) -> None:
        name = detected.label(file.name) if detected else file.name
        with st.expander(show.md(f"How the file is read: {name}"), bool(refusal) or options != Settings()):
            reading_controls("predict.reading", options, detected, change, unit_changes=unit_changes(refusal))

    try:
        found = work.hold("scores", (chosen.key, file.digest, options, score.__name__), compute)
    except FourfoldError as refusal:
        detected = None
        with suppress(FourfoldError):
            key = file.digest, options.only(["sheet"])
            detected = work.hold("rows as detected", (key,), lambda: detect(io.BytesIO(file.data()), file.name, key[1]))
        draw(detected, refusal)
        raise
    draw(detected_in(found), None)
    return found


def case_tab(saved: SavedModel) -> str:
    if (count := len(saved.features)) > _MOST_FIELDS:
        show.text(f"The model has {count:,} features, which is too many for a form. Score a file instead.")
        return ""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = {field.name: _entry(field) for field in case_fields(saved)}
    show.caption("The form starts at a typical training row. Clear a box if its value is unknown.")
    scores = score_case(saved, typed)
    show_notes(scores.notes)
    show.section(case_section(scores), "case")
    return case_text(scores)


def _entry(field: CaseField) -> Any:
    named, levels = (f"predict.case.{field.name}"[:200], show.md(field.name), field.typical), field.levels
    if levels:
        options: dict[str, Any] = {"options": levels, "index": None, "placeholder": "Unknown", "width": 210}
        return controls.entry(st.selectbox, *named, controls.one_of(levels), help=field.help, **options)
    options = {"value": None, "help": field.help, "width": 210}
    if field.kind == "categorical":
        return controls.entry(st.text_input, *named, str, placeholder="Unknown", **options) or None
    if field.kind == "date":
        return controls.entry(
            st.date_input, *named, date.fromisoformat, min_value=date.min, max_value=date.max, **options
        )
    return controls.entry(
        st.number_input, *named, _finite, step=field.step, format="%g", placeholder="Unknown", **options
    )


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value
