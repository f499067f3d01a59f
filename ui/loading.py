"""Bring in a table: upload a file or pick a sample, and correct how a file is read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from engine.analysis import check_size, question
from engine.errors import FourfoldError, quoted
from engine.limits import LEDGER, MemoryBudgetError
from engine.reuse import EarlierAnalysis
from engine.reviews import is_bundle
from engine.settings import KINDS, SETTINGS, Settings, Stage
from engine.tables import SAMPLES, Detected, Table, forms
from ui import controls, remedies, reuse, show, sources
from ui.choices import UserChoices
from ui.controls import select
from ui.faults import callback
from ui.reading import reading_controls
from ui.recipe.draft import PANEL
from ui.replacing import replace_table
from ui.review.opening import switch_to_bundle
from ui.review.state import session
from ui.sources import Source, forget_upload, kept_upload
from ui.workspace import Workspace

_REFUSED, _RETRY = "refused_file", "refused_file_retry"


@dataclass(frozen=True)
class RefusedFile:
    """A file that could not be used as it was read. It waits here for corrections, and the current table stays."""

    source: Source
    settings: Settings
    why: str
    detected: Detected | None
    columns: list[str]  # if it could be read
    sample: int | None  # a number of rows that may fit, if it was refused for want of memory
    cut: forms.Condition | None  # one that would give it a target, if it has only numbers to predict
    analysis: EarlierAnalysis | None  # that was to be used on it


def _try_to_open(
    work: Workspace, source: Source, settings: Settings, earlier: bool = False, analysis: EarlierAnalysis | None = None
) -> bool:
    """`earlier` settings were made for another copy of the file, and need not all apply to this one.

    Nor need those of an `analysis`, which is given up if the file is about something else.
    """
    table = None
    try:
        choices = replace(UserChoices.of(settings), earlier_analysis=analysis)
        applied = work.apply(source, choices).settings if earlier or analysis else settings
        table = work.read(source, applied)
        if analysis and not analysis.suits(work.prepared(source, applied, applied)):
            if opened := _try_to_open(work, source, Settings()):
                session().notice = (
                    f"{source.name} has different columns from {analysis.name}, so the settings were reset."
                )
            return opened
        if analysis and not settings.features:
            choices = choices.changed(features=analysis.same_features(table, applied).features)
        target = question.ask(table, applied).target
        question.require_classes(work.prepared(source, applied, applied), applied)
        choices = choices.changed(target=target)
        ready = work.apply(source, choices)
        check_size(work.design_of(source, ready.settings), settings.folds)
    except FourfoldError as error:
        rows = settings.sample if table is None else len(table)
        sample = remedies.rows_that_fit(error, rows) if isinstance(error, MemoryBudgetError) else None
        detected, columns = (None, []) if table is None else (table.detected, list(table.kinds))
        amounts = [name for name in columns if table and error.code == "needs_cut" and table.kinds[name] == "numeric"]
        name = settings.target if settings.target in amounts else next(reversed(amounts), None)
        cut = question.usual_cut(table, name) if table and name else None
        st.session_state[_REFUSED] = RefusedFile(source, settings, error.text, detected, columns, sample, cut, analysis)
        return False
    forget_refused()
    work.open(source, settings)
    work.resume(source, choices, ready)
    return True


def forget_refused() -> None:
    st.session_state.pop(_REFUSED, None)


def upload_table(work: Workspace, settings: Settings | None = None) -> bool:
    """The uploader. Says whether a file was opened just now."""
    formats = "CSV and other delimited text, Excel, ODS, Parquet, SPSS, Stata, SAS or ARFF, or a review's bundle."
    if not work.is_large:  # Streamlit takes in a file before the app hears of it
        LEDGER.keep_free(st.get_option("server.maxUploadSize") * 2**20)
    file = kept_upload("upload", "Upload your table", formats)
    if file is None:
        return False
    opened = True
    if is_bundle(file.name, file.start):
        switch_to_bundle(work, file)
    elif settings is None and (analysis := reuse.analysis_to_reuse(work)):
        opened = _try_to_open(work, sources.uploaded(file), analysis.settings, analysis=analysis)
    else:
        opened = _try_to_open(work, sources.uploaded(file), settings or Settings(), settings is not None)
    forget_upload("upload")
    return opened


def choose_table(work: Workspace) -> None:
    def open_sample(name: str) -> None:
        forget_refused()
        work.open(sources.bundled(name), SAMPLES[name].settings)

    def pick(name: str | None) -> None:
        if name is not None:
            replace_table(work, f"the sample '{SAMPLES[name].title}'", partial(open_sample, name))

    left, right = st.columns([3, 2], gap="medium")
    with left:
        if upload_table(work):
            st.rerun()
        reuse.reuse_choice(work)
    with right:
        sample = SAMPLES.get(work.source.sample or "")
        titles = {name: each.title for name, each in SAMPLES.items()}
        select("sample", sample and sample.name, pick, "Or try a sample", titles, placeholder="Choose a sample")
        if sample:
            show.caption(f"{sample.shows} Source: {sample.source}. Licence: {sample.licence}.")
    refusal(work, st.rerun, f" You are still looking at {work.source.name}.")


def refusal(work: Workspace, on_opened: Callable[[], object], meanwhile: str = "") -> None:
    """Why the latest file was refused, if it was, and other ways to read it."""

    def retry(**changes: Any) -> None:
        st.session_state[_RETRY] = st.session_state[_REFUSED].settings.replace(**changes)

    def take_cut(cut: forms.Condition) -> None:
        retry(derive={f"high {cut.column}": cut.formula()}, target=f"high {cut.column}")

    def afresh() -> None:
        st.session_state.update({_REFUSED: replace(st.session_state[_REFUSED], analysis=None), _RETRY: Settings()})

    def correction(name: str, **kwargs: Any) -> None:
        field = replace(SETTINGS[name], columns=False)  # its columns are not the current table's
        value = st.session_state[_REFUSED].settings[field]
        controls.field_control(field, f"refused.{name}", value, lambda new: retry(**{name: new}), **kwargs)

    if (refused := st.session_state.get(_REFUSED)) is None:
        return
    if _RETRY in st.session_state:
        opened = _try_to_open(work, refused.source, st.session_state[_RETRY], analysis=refused.analysis)
        del st.session_state[_RETRY]
        if opened:
            work.controls |= {PANEL: "outcome"} if refused.cut and work.settings.derive else {}
            on_opened()
        refused = st.session_state[_REFUSED]
    show.error(f"{refused.source.name} cannot be used. {refused.why}{meanwhile}")
    if refused.analysis:
        st.button(show.md(f"Open it without the analysis of {refused.analysis.name}"), on_click=callback(afresh))
    if rows := refused.sample:
        st.button(f"Use a sample of {rows:,} rows", "refused.less", on_click=callback(retry), kwargs={"sample": rows})
    if cut := refused.cut:
        label = show.md(f"Predict whether {cut.words()}")
        st.button(label, "refused.cut", "You can then move the cut.", on_click=callback(take_cut), args=(cut,))
    with st.expander("Change how that file is read", expanded=rows is not None):
        reading_controls("refused", refused.settings, refused.detected, retry)
        with st.container(horizontal=True):
            correction("sample", placeholder="All rows")
            correction("columns", placeholder="a, b, c")
            correction("target", **{"options": refused.columns} if refused.columns else {})
        if refused.columns:
            show.caption(f"Its columns are {quoted(refused.columns, 40)}.")
        st.button("Discard that file", on_click=callback(forget_refused))


def reading_options(work: Workspace, table: Table) -> None:
    def reread(**changes: Any) -> None:
        if "sheet" in changes:
            work.choose(work.choices.with_sheet(table.detected.sheet, changes["sheet"]))
        else:
            work.change(**changes)

    show.caption("Each box shows what was detected. Change any that is wrong.")
    plain = [name for name, field in SETTINGS.items() if field.stage == Stage.READ and not field.columns]
    reading_controls("reading", work.settings, table.detected, reread, plain)
    if columns := work.settings.columns:
        show.caption(f"Only these columns were read: {', '.join(columns)}.")
        controls.change_button("Read every column", {"columns": None})


def type_correction(work: Workspace, table: Table) -> None:
    def retype(kind: str) -> None:
        work.choose(work.choices.with_type(column, kind))

    left, right = st.columns(2)
    with left:
        column = controls.choice("data.column", "Column to correct", list(table.kinds))
    with right:
        select("data.type", table.kinds[column], retype, "Type", KINDS)


def column_readings(work: Workspace) -> None:
    """The reading options that name columns. This is also where a code that was counted as missing is restored."""
    if work.source.can_be_reread:
        with st.container(horizontal=True):
            field, codes = replace(SETTINGS["missing_codes"], columns=False), work.settings[SETTINGS["missing_codes"]]
            apply = controls.setter("missing_codes")
            controls.field_control(field, "setting.missing_codes", codes, apply, placeholder="glucose=0, age=-999")
            controls.setting("several_answers")
