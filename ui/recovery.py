"""After a reload or a dropped connection: bring back the visitor's table and settings, or ask for the file again."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace

import streamlit as st

from engine.errors import counted
from engine.reviews import View
from ui import browser, loading, show, sources
from ui.choices import UserChoices
from ui.faults import callback, errors_kept, kept_errors
from ui.kept import KEPT, KeptWork
from ui.sources import Upload, forget_uploads, kept_upload
from ui.workspace import TAB_KEY, TAB_KEY_IN_LINK, Workspace

_SOUGHT, _FORGOTTEN = "sought_tab", "uploads_forgotten"
_UPLOAD_RECORD = "upload."


@dataclass(frozen=True)
class TabNote:
    """What a tab remembers by itself, for when the server has let its file go. It holds none of the table's rows."""

    tab: str
    file: str
    view: View
    test_file: str | None

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"view": self.view.to_dict()})

    @classmethod
    def from_json(cls, text: str) -> "TabNote | None":
        with suppress(ValueError, TypeError, KeyError):
            values = json.loads(text)
            return cls(**values | {"view": View.from_dict(values["view"])})
        return None


def greet_browser(work: Workspace) -> None:
    """First on every page. It draws nothing."""
    sought = st.session_state.setdefault(_SOUGHT, st.query_params.get(TAB_KEY, st.query_params.get(TAB_KEY_IN_LINK)))
    note = "" if st.session_state.get(_FORGOTTEN) else None
    if work.view().sample is None and work.source.check is None:
        view = work.view().replace(sample=work.source.sample)
        test_file = work.test.name if work.test else None
        note = TabNote(work.tab, work.source.name, view, test_file).to_json()
    browser.exchange(note, ask=sought is not None)


def restore_or_keep(work: Workspace) -> None:
    """Stops the page for as long as the table that the address stands for is missing."""
    if sought := st.session_state[_SOUGHT]:
        if kept := KEPT.of_browser(browser.browser_id()).get(sought):
            linked = work.lab_controls
            kept.reopen_in(work)
            if TAB_KEY_IN_LINK in st.query_params:
                work.controls = {
                    name: it for name, it in work.controls.items() if name not in work.lab_controls
                } | linked
            st.session_state[_SOUGHT] = None
            st.rerun()
        _ask_for_file(work, sought)
        st.stop()
    if work.has_upload:
        kept = KeptWork(work.source, work.choices, work.applied, dict(work.controls))
        KEPT.keep(browser.browser_id(), work.tab, kept)
    if history := KEPT.history(browser.browser_id(), work.source.digest):
        KEPT.keep_history(browser.browser_id(), history)  # it lasts as long as its table, whichever page is open


def _ask_for_file(work: Workspace, sought: str) -> None:
    answer = browser.tab_note()
    note = TabNote.from_json(answer or "")
    note = note if note and note.tab == sought else None
    if answer is None:
        show.caption("Looking for your table")
    elif note is None and TAB_KEY_IN_LINK in st.query_params:  # someone else's link, which works without their table
        _go_on(work, None)
    elif note and note.view.sample:
        with errors_kept():
            work.open(sources.bundled(note.view.sample), note.view.settings)
        _go_on(work, note)
    else:
        st.title("Please upload your table again", anchor=False)
        if note:
            show.answer(
                f"The server no longer has {note.file}.", "Your settings are kept. Upload the file again to use them."
            )
        else:
            show.answer(
                "This link needs an uploaded table that this browser does not have.",
                "An address gives no access to a table. Upload the file, or ask its owner to press Share.",
            )
        if loading.upload_table(work, note.view.settings if note else None):
            _go_on(work, note)
        loading.refusal(work, lambda: _go_on(work, note))
    st.button("Open a sample instead", on_click=callback(st.session_state.update), args=({_SOUGHT: None},))


def _go_on(work: Workspace, note: TabNote | None) -> None:
    if note:
        work.controls = dict(note.view.controls)
        if note.test_file:
            work.choices = replace(UserChoices.of(note.view.settings), scheme="test")
            kept_errors().append(f"The server no longer has the test file {note.test_file}. Upload it in the sidebar.")
    st.session_state[_SOUGHT] = None
    st.rerun()


def lasting_upload(name: str, label: str, why: str) -> Upload | None:
    """As `kept_upload`, and also over a reload: the server keeps the file, and the tab remembers which one it was."""
    record, owner = _UPLOAD_RECORD + name, browser.browser_id()
    known = browser.recalled(record).get(record, "")
    digest, _, file_name = known.partition(" ")
    if name not in st.session_state and (kept := KEPT.files_of(owner).get(digest)):
        st.session_state[name] = kept
    if file := kept_upload(name, label, why):
        KEPT.keep_file(owner, file)
        if known != (text := f"{file.digest} {file.name}"):
            browser.remember(record, text, lasting=False)
            st.rerun()
    elif file_name:
        show.info(f"The server no longer has {file_name}. Upload it again.")
    return file


def kept_notice(work: Workspace) -> None:
    """For the Data page: what is kept and for how long, with ways to reopen it and to forget it."""
    kept = list(KEPT.of_browser(browser.browser_id()).values())
    files = KEPT.files_of(browser.browser_id())
    if not (kept or files or work.has_upload):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if kept or files:
            time = counted(KEPT.minutes, "minute")
            show.caption(f"Uploads and runs are kept for this browser alone, until {time} after you last use them.")
        if kept and not work.has_upload:
            label = show.md(f"Reopen {kept[-1].source.name}")
            st.button(label, "reopen", on_click=callback(kept[-1].reopen_in), args=(work,), icon=":material/history:")
        st.button("Forget my uploads", "forget", on_click=callback(_forget), args=(work,), icon=":material/delete:")


def _forget(work: Workspace) -> None:
    KEPT.forget(browser.browser_id())
    forget_uploads()
    work.history = None
    for record in browser.recalled(_UPLOAD_RECORD):
        browser.remember(record, "", lasting=False)
    loading.forget_refused()
    if work.has_upload:
        work.discard()
    st.session_state[_FORGOTTEN] = True
