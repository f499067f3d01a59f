import gc
import weakref

import pytest

from engine.limits import LEDGER
from tests.app import checked, errors, go_to, open_page, upload, words
from tests.generate import loans
from ui import workspace

VIEWS = [
    *(("data", {"data.tab": tab}) for tab in ("spread", "columns", "reading")),
    *((page, {}) for page in ("compare", "boundaries", "errors", "models", "predict", "review")),
    ("errors", {"errors.tab": "rows", "errors.list": "errors"}),
]


def reclaim_all():
    for reclaim in LEDGER.reclaimers:
        reclaim()
    gc.collect()


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setattr(workspace, "_LARGE_CELLS", 0)
    return upload(open_page("data", "iris"), "loans.csv", loans(251).to_csv(index=False).encode())


def test_no_open_page_pins_its_table_when_memory_is_reclaimed(app):
    work, pinned = app.session_state.workspace, []
    for page, work.controls in VIEWS:
        table = weakref.ref(go_to(app, page).session_state.workspace.table())
        reclaim_all()
        pinned += [(page, work.controls)] * (table() is not None)
    assert not pinned


def test_a_control_still_works_after_its_callback_was_let_go(app):
    reclaim_all()
    checked(app.selectbox(key="positive").set_value("no").run())
    assert "whether 'late' is 'no'" in words(go_to(app, "compare"))


def test_a_comparison_that_cannot_fit_offers_a_sample_and_keeps_the_settings(monkeypatch):
    app = upload(open_page("data", "iris"), "large.csv", loans(30_000).to_csv(index=False).encode())
    monkeypatch.setenv("FOURFOLD_MEMORY_MB", "5")
    app.selectbox(key="scheme").set_value("holdout").run()
    assert "budget is 5 MB" in errors(go_to(app, "compare"))[0]
    assert not errors(checked(app.button(key="less").click().run()))
    assert "a random 25%" in words(app)
