from dataclasses import replace

from engine.reviews import link_query
from tests.app import checked, go_to, open_page, upload, words
from tests.generate import loans
from tests.said import states
from tests.ui.reviewing import DATA, reload, visit
from ui import show
from ui.sources import Upload, uploaded

NAME = "<b>*Ratio* alone</b>"


def change(app, **changes):
    work = app.session_state.workspace
    work.set_exactly(work.settings.replace(**changes), work.test)
    work.controls["compare.tab"] = "history"
    return go_to(app, "compare")


def numbers(app):
    return [int(it.key.rpartition(".")[2]) for it in app.button if (it.key or "").startswith("run.restore.")]


def with_two_runs():
    app = change(upload(visit("data"), "loans.csv", DATA), threshold=0.3)
    app = change(app, features=["ratio"], threshold=0.4)
    return checked(app.text_input("run.name.2").set_value(NAME).run())


def test_a_run_is_restored_as_it_was_left_and_none_is_added():
    app = with_two_runs()
    assert states(words(app), NAME, 2, 1)
    checked(app.button("run.restore.1").click().run())
    settings = app.session_state.workspace.settings
    assert (settings.features, settings.threshold) == (None, 0.3)
    assert numbers(app) == [2, 1]
    assert app.button("run.restore.1").disabled


def test_the_last_run_can_be_restored_from_settings_that_give_no_model():
    app = change(with_two_runs(), where=["ratio > 1000"])
    assert app.error
    assert numbers(app) == [2, 1]
    checked(app.button("run.restore.2").click().run())
    assert not app.error
    assert (app.session_state.workspace.settings.where, app.button("run.restore.2").disabled) == ((), True)


def test_picking_the_other_sides_run_swaps_the_two():
    app = with_two_runs()
    checked(app.selectbox("run.pair.0").set_value(2).run())
    assert app.selectbox("run.pair.1").value == 1
    assert "Run 1 is better" in words(app)


def test_the_history_returns_to_its_own_browser_until_it_is_forgotten():
    app = reload(with_two_runs(), "compare")
    assert app.text_input("run.name.2").value == NAME
    assert numbers(change(upload(visit("data"), "loans.csv", DATA))) == [1]
    checked(go_to(app, "data").button("forget").click().run())
    assert numbers(change(upload(app, "loans.csv", DATA))) == [1]


def test_each_table_has_its_own_history():
    app = upload(with_two_runs(), "other.csv", loans(seed=1).to_csv(index=False).encode())
    assert numbers(change(app)) == [1]
    assert numbers(change(upload(app, "loans.csv", DATA), features=None))[-2:] == [2, 1]


def test_a_runs_test_file_returns_with_it_and_stays_at_hand_without_it():
    app = with_two_runs()
    work, later = app.session_state.workspace, uploaded(Upload("july.csv", loans(seed=2).to_csv(index=False).encode()))
    work.set_exactly(work.settings, later)
    assert "july.csv" in words(change(app))
    checked(app.button("run.restore.2").click().run())
    assert (work.test, work.choices.test) == (None, later)
    work.resume(work.source, replace(work.choices, test=None), work.applied)
    checked(app.button("run.restore.3").click().run())
    assert work.test is later
    assert numbers(app) == [3, 2, 1]


def test_only_the_number_of_runs_leaves_in_a_report_and_nothing_in_a_link(monkeypatch):
    buttons = {}
    monkeypatch.setattr(show, "download", lambda label, make, name, mime: buttons.update({name: make}))
    app = change(change(open_page("compare", "iris"), models=["lda"]), models=["qda"])
    before = link_query(app.session_state.workspace.view())
    checked(app.text_input("run.name.2").set_value("Secret plan").run())
    checked(app.selectbox("run.pair.0").set_value(1).run())
    assert dict(app.query_params) == before
    del app.session_state.workspace.controls["compare.tab"]
    go_to(app, "compare")
    report = buttons["report.html"]()
    assert "3 runs" in report
    assert "Secret plan" not in report
