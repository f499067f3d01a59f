"""Score an uploaded file, or validate the model on it. Each returns the page's answer."""

import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, BinaryIO, TypeVar

import streamlit as st

from engine.errors import FourfoldError, Note, spelled
from engine.present import Section, Text
from engine.present.prediction import file_notes, stability_of_file, table_text, validation_section
from engine.settings import Settings
from engine.sharing.saved import SavedModel, score_file, score_labelled_file, validated
from engine.tables import Detected, detect
from ui import controls, show
from ui.predict.choose import ChosenModel
from ui.reading import reading_controls
from ui.uploads import Upload, kept_upload
from ui.workspace import Workspace

T = TypeVar("T")
_SHOWN = 200
_REASONS = 3
_MOST_WARNINGS = 3


def show_notes(notes: Iterable[Note]) -> None:
    found = list(notes)
    urgent = [note for note in found if note.code in ("far_outside", "stray_values")][:_MOST_WARNINGS]
    for note in urgent:
        st.warning(show.md(spelled(note.text, show.as_control)), icon=":material/warning:")
    show.notes(note for note in found if note not in urgent)


def file_tab(work: Workspace, chosen: ChosenModel) -> str:
    why = "It needs the model's columns, in any order. Other columns are carried along, and every row is kept."
    if not (file := kept_upload("predict.rows", "Upload the rows to score", why)):
        return ""
    scored = _read(work, chosen, file, score_file, lambda it: it.scores.table.detected).under(chosen.saved)
    show_notes(file_notes(scored.scores))
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(width="content")
        why = "The columns that push each row most toward its class, compared with the average training row."
        reasons = _REASONS * controls.toggle("predict.reasons", "Add the main reasons for each row", help=why)
    with button:
        show.download("Download the scored rows", lambda: scored.csv(reasons), "scored.csv", "text/csv")
    st.dataframe(scored.preview(_SHOWN, reasons), hide_index=True, placeholder="")
    more = f" The first {_SHOWN} rows are shown; the download has them all." * (len(scored.scores.table) > _SHOWN)
    show.caption(
        f"A column such as '{chosen.saved.model}:{chosen.saved.classes[-1]}' is that class's probability.{more}"
    )
    if reasons:
        show.caption("A reason is blank where no further column pushes the row that way from the average training row.")
    stability = stability_of_file(scored.scores)
    show.section(Section(stability.title, stability.blocks, folded=True))
    return table_text(scored.scores, file.name)


def validation_tab(work: Workspace, chosen: ChosenModel) -> str:
    saved = chosen.saved
    why = f"It needs the model's columns and '{saved.target}'. The model and its threshold stay as they are."
    if not (file := kept_upload("predict.rows", "Upload later rows whose classes are known", show.md(why))):
        return f"Upload later rows that have '{saved.target}', to see how the model holds up."
    scores = _read(work, chosen, file, score_labelled_file, lambda it: it.table.detected).under(saved)
    found = validated(scores, file.name)
    if file.digest == chosen.trained_on and _options(file).sheet == work.settings.sheet:
        st.warning("This is the file that the model learned from, so the figures are too good. Use later rows.")
    show_notes(file_notes(found.scores))
    summary, *blocks = validation_section(found).blocks
    show.section(Section("", [*blocks, stability_of_file(scores)]), "validation")
    return summary.words if isinstance(summary, Text) else ""


def _options(file: Upload) -> Settings:
    """Corrections belong to one file, and the next starts without them."""
    digest, options = st.session_state.get("predict.reading", (None, None))
    return options if digest == file.digest else Settings()


def _read(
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
        st.session_state["predict.reading"] = file.digest, _options(file).replace(**changes)

    def draw(detected: Detected | None, refused: bool) -> None:
        sheet = f", sheet '{detected.sheet}'" if detected and len(detected.sheets) > 1 else ""
        with st.expander(show.md(f"How {file.name} is read{sheet}"), refused or options != Settings()):
            reading_controls("predict.reading", options, detected, change)

    try:
        found = work.hold("scores", (chosen.key, file.digest, options, score.__name__), compute)
    except FourfoldError:
        detected = None
        with suppress(FourfoldError):
            key = file.digest, options.only(["sheet"])
            detected = work.hold("rows as detected", (key,), lambda: detect(io.BytesIO(file.data()), file.name, key[1]))
        draw(detected, True)
        raise
    draw(detected_in(found), False)
    return found
