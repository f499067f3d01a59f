"""Bring in a table: upload a file or pick a sample, and correct how a file is read."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from engine.errors import FourfoldError
from engine.evaluation.folds import check_size
from engine.features.design import build_design
from engine.models.naive_bayes.fitting import DENSITIES
from engine.settings import KINDS, Settings
from engine.tables.samples import SAMPLES
from engine.tables.table import Detected, Table
from ui import controls, show, sources
from ui.controls import bound
from ui.sources import Source
from ui.uploads import forget_upload, kept_upload
from ui.workspace import Workspace

_ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp949", "cp932", "gb18030", "cp950")
_SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Spaces"}
_DECIMALS = {".": "Point (1.5)", ",": "Comma (1,5)"}
_READING = ("encoding", "separator", "header_row", "decimal", "sheet", "missing", "columns", "sample")
_REFUSED = "refused_file"


@dataclass(frozen=True)
class Refused:
    """A file that could not be used as it was read. It waits here for corrections, and the current table stays."""

    source: Source
    settings: Settings
    why: str
    detected: Detected | None


def try_to_open(work: Workspace, source: Source, settings: Settings) -> None:
    table = None
    try:
        table = work.read(source, settings)
        design = build_design(table, settings)
        check_size(design, settings.folds)
        settings = settings.replace(target=design.target)
    except FourfoldError as error:
        st.session_state[_REFUSED] = Refused(
            source, settings, error.text, table.detected if table is not None else None
        )
    else:
        st.session_state.pop(_REFUSED, None)
        work.open(source, settings)


def choose_table(work: Workspace) -> None:
    def pick(name: str) -> None:
        if name is not None:
            st.session_state.pop(_REFUSED, None)
            work.open(sources.bundled(name), SAMPLES[name].settings)

    left, right = st.columns([3, 2], gap="medium")
    formats = "CSV and other delimited text, Excel, ODS, Parquet, SPSS or Stata. Nothing is kept unless you share it."
    with left:
        if file := kept_upload("upload", "Upload your table", formats):
            try_to_open(work, sources.uploaded(file), Settings())
            forget_upload("upload")
            st.rerun()
    with right:
        sample = SAMPLES.get(work.source.sample or "")
        options = {"format_func": lambda name: SAMPLES[name].title, "placeholder": "Choose a sample"}
        bound(st.selectbox, "sample", sample and sample.name, pick, "Or try a sample", list(SAMPLES), **options)
        if sample:
            show.caption(f"{sample.shows} Source: {sample.source}. Licence: {sample.licence}.")
    if refused := st.session_state.get(_REFUSED):
        _refusal(work, refused)


def _refusal(work: Workspace, refused: Refused) -> None:
    def retry(**changes: Any) -> None:
        try_to_open(work, refused.source, refused.settings.replace(**changes))

    show.error(f"{refused.source.name} cannot be used. {refused.why} You are still looking at {work.source.name}.")
    with st.expander("Read that file another way"):
        _reading_controls("refused", refused.settings, refused.detected, retry)
        left, right = st.columns(2)
        with left:
            columns = ", ".join(refused.settings.columns or ())
            apply = lambda new: retry(columns=_listed(new))  # noqa: E731
            bound(st.text_input, "refused.columns", columns, apply, "Read only these columns", placeholder="a, b, c")
        with right:
            why = "A sample keeps this column's classes in proportion."
            apply = lambda new: retry(target=new.strip() or None)  # noqa: E731
            bound(st.text_input, "refused.target", refused.settings.target or "", apply, "Column to predict", help=why)
        st.button("Forget that file", on_click=st.session_state.pop, args=(_REFUSED, None))


def reading_options(work: Workspace, table: Table) -> None:
    def reread(**changes: Any) -> None:
        """Keep the analysis if its columns are still there. If the new reading fails, nothing changes."""
        settings = work.settings.replace(**changes)
        try:
            same = list(work.read(work.source, settings).kinds) == list(table.kinds)
        except FourfoldError:
            if not settings.types:
                raise
            same = False
        if not same:
            work.read(work.source, settings := settings.only(_READING))
        work.settings = settings

    show.caption("Each box shows what was detected. Change any that is wrong.")
    _reading_controls("reading", work.settings, table.detected, reread)


def _listed(text: str) -> list[str] | None:
    return [part.strip() for part in text.split(",")] if text.strip() else None


def _reading_controls(name: str, settings: Settings, detected: Detected | None, change: Any) -> None:
    """With nothing detected every control is offered; otherwise those that the file's format has."""
    found = detected or Detected()
    lists = {
        "sheet": ("Sheet", {sheet: sheet for sheet in found.sheets}),
        "encoding": ("Encoding", {encoding: encoding for encoding in _ENCODINGS}),
        "separator": ("Separator", _SEPARATORS),
        "decimal": ("Decimal mark", _DECIMALS),
    }
    with st.container(horizontal=True):
        for field, (label, words) in lists.items():
            value = getattr(settings, field) or getattr(found, field)
            if value is not None or (words and detected is None):
                words = words if value is None or value in words else {value: value, **words}
                options = {"format_func": words.get, "placeholder": "Detect", "width": 190}
                bound(st.selectbox, f"{name}.{field}", value, _setter(change, field), label, list(words), **options)
        numbers = {
            "header_row": ("Header row", "Detect", "The line with the column names, or 0 if there is none."),
            "sample": ("Use a sample of", "All rows", "This many rows at random, with the classes in proportion."),
        }
        for field, (label, placeholder, why) in numbers.items():
            value = getattr(found, field, None) if getattr(settings, field) is None else getattr(settings, field)
            if field == "sample" or value is not None or detected is None:
                options = {"value": None, "placeholder": placeholder, "help": why, "width": 190}
                bound(
                    st.number_input,
                    f"{name}.{field}",
                    value,
                    _setter(change, field),
                    label,
                    *controls.limits(field),
                    **options,
                )
        marks, label = ", ".join(settings.missing or ()), "Marks for 'missing'"
        options = {"placeholder": "The usual: NA, -, ?", "width": 190}
        bound(st.text_input, f"{name}.missing", marks, lambda new: change(missing=_listed(new)), label, **options)


def _setter(change: Any, field: str) -> Any:
    return lambda new: change(**{field: new})


def type_correction(work: Workspace, table: Table) -> None:
    def retype(kind: str) -> None:
        settings = work.settings.replace(types=dict(work.settings.types) | {column: kind})
        if kind != "numeric":
            densities = {name: density for name, density in settings[DENSITIES] if name != column}
            settings = settings.replace(log=[name for name in settings.log if name != column], densities=densities)
        work.read(work.source, settings)
        work.settings = settings

    left, right = st.columns(2)
    with left:
        column = controls.choice("data.column", "Correct the type of", list(table.kinds))
    with right:
        bound(st.selectbox, "data.type", table.kinds[column], retype, "Type", list(KINDS), format_func=KINDS.get)
