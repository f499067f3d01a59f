"""Put words, notes, tables and charts on a page. Users' text goes through here, and stays text."""

import re
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from engine.errors import Note, spelled
from engine.present.charts.markup import KeyItem, key_html, table_html
from engine.present.charts.style import Figure, alt_text
from engine.tables.export import to_csv_bytes

_JOINER = "\u2060"
# Escaping does not stop Streamlit from making emoji, arrows, dashes and links of these. An invisible joiner does.
_STILL_READ = re.compile(r"(:(?=[^\s\d])|:(?=\w+:)|@(?=\w)|(?<=www)(?=\.)|-(?=[->])|[<>~](?=[-=]))", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>#$~|&]|^[-+=]|(?<=\d)[.)](?= )")
_PROMINENT = ("leak", "failed", "ambiguous")
_CHART = {"displaylogo": False, "modeBarButtonsToRemove": ["autoScale2d", "zoomIn2d", "zoomOut2d"]}


def md(text: object) -> str:
    """Text for any place where Streamlit reads Markdown: labels, captions, alerts, tabs and radio options."""
    return _MARKUP.sub(r"\\\g<0>", _STILL_READ.sub(rf"\g<0>{_JOINER}", " ".join(str(text).split())))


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


def error(words: str) -> None:
    st.error(md(spelled(words)), icon=":material/error:")


def notes(found: Iterable[Note], most_open: int = 2) -> None:
    """Warnings stand out. Other notes are listed quietly, and folded away when there are many."""
    quiet = []
    for note in dict.fromkeys(found):
        if note.code in _PROMINENT:
            st.warning(md(note.message), icon=":material/warning:")
        else:
            quiet.append(f"<li>{escape(note.message)}</li>")
    listed = f'<ul class="ff-notes">{"".join(quiet)}</ul>'
    if len(quiet) > most_open:
        st.expander(f"{len(quiet)} notes on what was done", icon=":material/info:").html(listed)
    elif quiet:
        st.html(listed)


def table(frame: pd.DataFrame, index: bool = True, words: bool = False) -> None:
    """A small table of formatted values. For rows of data use st.dataframe."""
    st.html(table_html(frame, index, words))


def key(items: Iterable[KeyItem]) -> None:
    st.html(key_html(items))


def chart(figure: Figure, name: str, **selection: Any) -> Any:
    """`name` is unique on the page, and lets the browser update the chart in place."""
    return st.plotly_chart(figure, key=f"chart.{name}", alt=md(alt_text(figure)), config=_CHART, **selection)


def panels(figures: Sequence[Figure], name: str, per_row: int = 4) -> None:
    """Figures side by side. They wrap on a narrow screen."""
    with st.container(key=f"panels-{name}"):
        for first in range(0, len(figures), per_row):
            row = zip(st.columns(per_row), figures[first : first + per_row], strict=False)
            for place, (column, figure) in enumerate(row, first):
                with column:
                    chart(figure, f"{name}.{place}")


def download(label: str, make: Callable[[], bytes | str], file_name: str, mime: str) -> None:
    """`make` runs only when the button is pressed, on another thread: it must not touch Streamlit or the workspace."""
    st.download_button(
        label, make, file_name, mime, f"download.{file_name}", on_click="ignore", icon=":material/download:"
    )


def download_rows(label: str, make: Callable[[], pd.DataFrame], file_name: str) -> None:
    download(label, lambda: to_csv_bytes(make()), file_name, "text/csv")
