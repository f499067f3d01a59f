"""Put words, notes, tables and charts on a page. Users' text goes through here, and stays text."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from engine.errors import Note, spelled
from engine.limits import reserved
from engine.present import (
    Answer,
    Bullets,
    Caption,
    Chart,
    Code,
    Figure,
    Flow,
    Grid,
    Key,
    Method,
    Notes,
    Panels,
    Section,
    Text,
    alt_text,
    flow_html,
    key_html,
    table_html,
)
from engine.settings import SETTINGS
from engine.tables import to_csv_bytes
from ui.callbacks import releasable_download
from ui.faults import callback

Picked = Callable[[Figure, list[dict[str, Any]]], None]
DOWNLOADS_OFF = "downloads_off"  # in the session's state: the reason, while nothing may be downloaded
DOWNLOAD_CHECK = "download_check"  # in the session: a function that raises if the visitor may no longer have the table
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_PICKS = "chart_picks"
_LONG_CODE = 1000  # characters, past which it scrolls in a box
_JOINER = "\u2060"
# Escaping does not stop Streamlit from making emoji, arrows, dashes and links of these. An invisible joiner does.
_STILL_READ = re.compile(r"(:(?=[^\s\d])|:(?=\w+:)|@(?=\w)|(?<=www)(?=\.)|-(?=[->])|[<>~](?=[-=]))", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>#$~|&]|^[-+=]|(?<=\d)[.)](?= )")
_PROMINENT = (
    "leak",
    "failed",
    "ambiguous",
    "repeated_subjects",
    "repeated_rows",
    "priors",
    "extreme_value",
    "absent_label",
    "percent_in_formula",
    "miscalibrated",
    "population_shift",
)
_CHART = {
    "displaylogo": False,
    "modeBarButtonsToRemove": ["autoScale2d", "zoomIn2d", "zoomOut2d"],
    "toImageButtonOptions": {"format": "svg"},
}


def md(text: object) -> str:
    """Text for any place where Streamlit reads Markdown: labels, captions, alerts, tabs and radio options."""
    return _MARKUP.sub(r"\\\g<0>", _STILL_READ.sub(rf"\g<0>{_JOINER}", " ".join(str(text).split())))


def _as_control(name: str) -> str:
    """How a message refers to a setting here."""
    return f"see '{SETTINGS[name].label}'"


def section(shown: Section, name: str = "", level: int = 2, titled: bool = True, picked: Picked | None = None) -> None:
    """Draw a section. `name`, by default its title, keeps its charts apart from any others on the page.

    `picked` is handed a chart and the points that the visitor clicks or boxes on it.
    """
    name = name or shown.title
    if shown.title and titled and not shown.folded:
        (st.header if level == 2 else st.subheader)(md(shown.title), anchor=False)
        level += 1
    with st.expander(md(shown.title)) if shown.folded and titled else nullcontext():
        for number, block in enumerate(shown.blocks):
            match block:
                case Section():
                    section(block, f"{name}.{number}", level, picked=picked)
                case Answer(headline, detail):
                    answer(headline, detail)
                case Text(words):
                    text(words)
                case Method(words):
                    method(words)
                case Caption(words):
                    caption(words)
                case Bullets(lines):
                    st.html(_listed(lines))
                case Notes(found):
                    notes(found)
                case Code(source, language):
                    st.code(source, language, wrap_lines=True, height=300 if len(source) > _LONG_CODE else "content")
                case Flow():
                    st.html(flow_html(block))
                case Grid(frame, index, sentences):
                    st.html(table_html(frame, index, sentences))
                case Key(items):
                    st.html(key_html(items))
                case Chart(figure):
                    chart(figure, f"{name}.{number}", picked)
                case Panels(figures, per_row):
                    _panels(figures, f"{name}.{number}", per_row, picked)


def _listed(lines: Iterable[str]) -> str:
    return f'<ul class="ff-notes">{"".join(f"<li>{escape(line)}</li>" for line in lines)}</ul>'


def answer(headline: str, detail: str = "") -> None:
    """The one or two sentences that a page opens with."""
    more = f"<p>{escape(detail)}</p>" if detail else ""
    st.html(f'<div class="ff-answer" role="status"><p><strong>{escape(headline)}</strong></p>{more}</div>')


def verdict(sentences: str) -> None:
    """A stored verdict, whose first sentence is its headline."""
    headline, stop, detail = sentences.partition(". ")
    answer(headline + stop.strip(), detail)


def text(words: str) -> None:
    """A paragraph that keeps its line breaks."""
    st.html(f'<p class="ff-text">{escape(words)}</p>')


def caption(words: str) -> None:
    st.caption(md(words))


def method(words: str) -> None:
    st.caption("How this was worked out", help=md(words), width="content")


def info(words: str) -> None:
    st.info(md(words), icon=":material/info:")


def warning(words: str) -> None:
    st.warning(md(spelled(words, _as_control)), icon=":material/warning:")


def error(words: str) -> None:
    st.error(md(spelled(words, _as_control)), icon=":material/error:")


def is_prominent(note: Note) -> bool:
    return note.code in _PROMINENT


def notes(found: Iterable[Note]) -> None:
    """Warnings stand out. Other notes are listed quietly, and folded away when there are many."""
    quiet = []
    for note in dict.fromkeys(found):
        if is_prominent(note):
            warning(note.text)
        else:
            quiet.append(spelled(note.text, _as_control))
    listed = _listed(quiet)
    if len(quiet) > 2:
        st.expander(f"{len(quiet)} notes on what was done", icon=":material/info:").html(listed)
    elif quiet:
        st.html(listed)


def chart(figure: Figure, name: str, picked: Picked | None = None) -> None:
    """`name` is unique on the page, and lets the browser update the chart in place."""
    key = f"chart.{name}"
    selection: dict[str, Any] = {}
    if picked:
        # A new key after each pick clears the selection, which would dim the chart and make a second click undo it.
        key += f".{st.session_state.setdefault(_PICKS, 0)}"

        def selected() -> None:
            if points := st.session_state[key]["selection"]["points"]:
                st.session_state[_PICKS] += 1
                picked(figure, points)

        selection = {
            "on_select": callback(selected),
            "selection_mode": "box" if figure.layout.dragmode == "select" else "points",
        }
    st.plotly_chart(figure, key=key, alt=md(alt_text(figure)), config=_CHART, **selection)


def _panels(figures: Sequence[Figure], name: str, per_row: int, picked: Picked | None) -> None:
    """Figures side by side. They wrap on a narrow screen."""
    with st.container(key=f"panels-{name}"):
        for first in range(0, len(figures), per_row):
            row = zip(st.columns(per_row), figures[first : first + per_row], strict=False)
            for place, (column, figure) in enumerate(row, first):
                with column:
                    chart(figure, f"{name}.{place}", picked)


def download(label: str, make: Callable[[], bytes | str], file_name: str, mime: str) -> None:
    """`make` runs only when the button is pressed, on another thread: it must not touch Streamlit or the workspace."""
    check = st.session_state.get(DOWNLOAD_CHECK)

    def checked() -> bytes | str:
        if check:
            check()
        with reserved(0, "The download", "Try again in a moment."):
            return make()

    key, icon = f"download.{file_name}", ":material/download:"
    if why_not := st.session_state.get(DOWNLOADS_OFF):
        st.button(label, f"off.{key}", md(spelled(why_not, _as_control)), icon=icon, disabled=True)
    else:
        st.download_button(
            label, file_name=file_name, mime=mime, key=key, icon=icon, **releasable_download(key, checked)
        )


def download_rows(label: str, make: Callable[[], pd.DataFrame], file_name: str) -> None:
    download(label, lambda: to_csv_bytes(make()), file_name, "text/csv")
