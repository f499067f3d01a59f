import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.media_file_storage import MediaFileStorageError
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage

from engine import threads
from engine.analysis import compare
from engine.limits import LEDGER, Job
from engine.memory import CURRENT_JOB
from tests.app import checked, errors, go_to, open_page, upload, words
from tests.generate import loans
from ui import streamlit_internals, workspace

VIEWS = [
    *(("data", {"data.tab": tab}) for tab in ("spread", "columns", "reading")),
    *((page, {}) for page in ("compare", "boundaries", "errors", "models", "predict", "review")),
    ("errors", {"errors.tab": "rows", "errors.list": "errors"}),
]


def reclaim_all():
    for reclaim in LEDGER.reclaimers[:2]:
        reclaim()
    gc.collect()


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setattr(workspace, "_LARGE_CELLS", 0)
    gc.freeze()  # so that each collection passes over what earlier tests left
    yield upload(open_page("data", "iris"), "loans.csv", loans(251).to_csv(index=False).encode())
    gc.unfreeze()


def test_no_open_page_pins_its_table_when_memory_is_reclaimed(app):
    work, pinned = app.session_state.workspace, []
    for page, work.controls in VIEWS:
        table = weakref.ref(go_to(app, page).session_state.workspace.table())
        reclaim_all()
        pinned += [(page, work.controls)] * (table() is not None)
    assert not pinned


def test_work_under_way_does_not_pin_what_was_held_before_it():
    work = workspace.Workspace()
    work.change(models=["lda"], seed=917)
    prepared = weakref.ref(work.comparison().prepared)
    assert work.hold("scores", ("another file",), lambda: reclaim_all() or [prepared()]) == [None]


def test_a_control_still_works_after_its_callback_was_let_go(app):
    reclaim_all()
    checked(app.selectbox(key="positive").set_value("no").run())
    assert "whether 'late' is 'no'" in words(go_to(app, "compare"))


def test_a_comparison_that_cannot_fit_offers_a_sample_and_keeps_the_settings(monkeypatch):
    app = upload(open_page("data", "iris"), "large.csv", loans(30_000).to_csv(index=False).encode())
    monkeypatch.setenv("FOURFOLD_MEMORY_MB", "5")
    app.selectbox(key="scheme").set_value("holdout").run()
    assert "budget is 5 MB" in errors(go_to(app, "errors"))[0]
    assert not errors(checked(app.button(key="less").click().run()))
    assert "a random 25%" in words(app)


def test_a_page_that_is_crowded_out_starts_again_and_finishes(app, monkeypatch):
    fit, claims = compare.held_out_posteriors, []

    def crowded_at_first(*arguments):
        claims.append((job := CURRENT_JOB.get()).claim)
        return job.restart() if len(claims) == 1 else fit(*arguments)

    monkeypatch.setattr(compare, "held_out_posteriors", crowded_at_first)
    app.session_state.workspace.change(seed=916)
    assert not errors(go_to(app, "errors"))
    assert claims == [16 * app.session_state.workspace.table().frame.size, *[float("inf")] * 4]


def test_a_changed_setting_stops_the_old_fit_before_the_new_one_starts(monkeypatch):
    work, fit, events = workspace.Workspace(), compare.held_out_posteriors, []
    fitting, stale = threading.Event(), threading.Event()

    def endless_at_first(*arguments):
        if fitting.is_set():
            events.append("new fit")
            return fit(*arguments)
        fitting.set()
        while True:
            threads.checkpoint()

    def interrupt():
        if stale.is_set():
            events.append("stopped")
            raise TimeoutError

    def old_run():
        with LEDGER.running(Job(interrupt)):
            work.comparison()

    monkeypatch.setattr(compare, "held_out_posteriors", endless_at_first)
    work.change(models=["lda"], seed=914)
    with ThreadPoolExecutor(1) as pool:
        old = pool.submit(old_run)
        assert fitting.wait(60)
        work.change(seed=915)
        threading.Timer(0.3, stale.set).start()
        assert work.comparison().settings.seed == 915
    assert isinstance(old.exception(), TimeoutError)
    assert events == ["stopped", "new fit"]


def test_a_download_clicked_during_a_redraw_is_served_and_then_let_go_by_an_idle_server(monkeypatch):
    monkeypatch.setattr(streamlit_internals, "_REDRAW_SECONDS", 1)
    files, freed = MediaFileManager(MemoryMediaFileStorage("/media")), threading.Event()
    weakref.finalize(make := lambda: b"rows", freed.set)
    clicked = files.add_deferred(make, "text/csv", "place")
    del make
    files.clear_session_refs()
    files.remove_orphaned_files()
    assert files.execute_deferred(clicked)
    assert freed.wait(30)


def test_a_finished_download_outlasts_other_visitors_runs_unless_memory_is_short(monkeypatch):
    monkeypatch.setattr(streamlit_internals, "_REDRAW_SECONDS", 3600)
    files = MediaFileManager(storage := MemoryMediaFileStorage("/media"))
    name = files.execute_deferred(files.add_deferred(lambda: b"report", "text/csv", "place")).rpartition("/")[2]
    for _ in range(3):
        files.remove_orphaned_files()
    assert storage.get_file(name).content == b"report"
    server = SimpleNamespace(exists=lambda: True, get_instance=lambda: SimpleNamespace(media_file_mgr=files))
    monkeypatch.setattr(streamlit_internals, "runtime", server)
    streamlit_internals.release_downloads()
    with pytest.raises(MediaFileStorageError):
        storage.get_file(name)
