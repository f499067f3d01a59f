from types import SimpleNamespace

import streamlit as st
from streamlit.runtime.uploaded_file_manager import DeletedFile

from ui import sources


def test_a_click_before_the_next_uploader_is_drawn_keeps_the_file(monkeypatch):
    state, uploader = {}, {}
    monkeypatch.setattr(st, "session_state", state)
    monkeypatch.setattr(st, "file_uploader", lambda label, **options: uploader.update(options))
    monkeypatch.setattr(sources, "release_upload", lambda file: None)
    assert sources.kept_upload("table", "Upload") is None
    for reported in (SimpleNamespace(name="loans.csv", getvalue=lambda: b"a,b\n1,2\n"), DeletedFile("released")):
        state[uploader["key"]] = reported
        uploader["on_change"]()
    assert sources.kept_upload("table", "Upload").data() == b"a,b\n1,2\n"
    assert not state.get("kept_errors")
