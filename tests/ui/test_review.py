import pytest

from engine.present.summary import comparison_text
from engine.sharing.bundle import Bundle, write_bundle
from engine.sharing.database import DatabaseUnavailableError
from engine.sharing.links import link_query
from engine.sharing.store import Store
from tests.app import charts, checked, errors, go_to, open_address, open_page, upload, words
from tests.generate import loans
from ui.review.store import store

DATA = loans().assign(account=[f"AC-{7000 + i}" for i in range(240)]).to_csv(index=False).encode()


def press(app, label):
    return checked(next(button for button in app.button if button.label == label).click().run())


def share(app, settings_only=False):
    press(app, "Share")
    if settings_only:
        next(radio for radio in app.radio if radio.label == "Share").set_value("Settings only").run()
    press(app, "Create the link")
    del app.session_state["sharing"]
    return app.session_state.workspace.opened.link


def tab(app, name):
    app.session_state.workspace.controls["review.tab"] = name
    return go_to(app, "review")


def comment(app, text):
    tab(app, "comments").text_area(key="comment.text").set_value(text)
    app.text_input(key="comment.name").set_value("Analyst")
    return press(app, "Post the comment")


def noticed(app):
    """Without waiting for the next poll."""
    app.session_state.workspace.opened.next_poll = 0
    return checked(app.run())


@pytest.fixture
def author():
    app = go_to(upload(open_page("data"), "loans.csv", DATA), "errors")
    return app.slider(key="setting.threshold").set_value(0.3).run()


def test_nothing_is_stored_until_the_link_is_made_and_the_visitor_is_told_what_will_be(author, tmp_path):
    press(author, "Share")
    assert "every row of 4 columns ('income', 'ratio', 'region' and 'late')" in words(author)
    assert "until you delete it. Anyone with the link" in words(author)
    assert not (tmp_path / "reviews").exists()
    assert not author.warning
    press(author, "Create the link")
    assert list(store().tables(author.session_state.workspace.opened.link.token)[0].kinds)[-1] == "late"
    assert "author" not in author.query_params


def test_a_disk_that_does_not_last_is_mentioned_first(author, monkeypatch):
    monkeypatch.setenv("FOURFOLD_DISK_LASTS", "no")
    assert "may stop working" in press(author, "Share").warning[0].value


def test_a_recipient_sees_when_they_leave_the_snapshot_and_a_comment_restores_its_view(author):
    colleague = open_address("errors", link_query(share(author).public))
    assert "Shared snapshot: Predicting 'late'" in words(colleague)
    assert "At 0.30" in words(colleague)
    colleague.slider(key="setting.threshold").set_value(0.6).run()
    assert "You have left the snapshot" in words(colleague)
    assert "threshold 0.60" in words(comment(colleague, "Stricter?"))
    assert "Threshold 0.3 0.6" in words(tab(colleague, "beside"))
    assert "left the snapshot" not in words(press(colleague, "Back to the snapshot"))
    press(tab(noticed(author), "comments"), "Open this view")
    assert "At 0.60" in words(author)


def test_decisions_keep_their_history(author):
    share(author)
    for reason in ("Simplest.", "Cheapest."):
        tab(author, "decision").text_area(key="decision.reason").set_value(reason)
        author.text_input(key="decision.name").set_value("Lead")
        press(author, "Record the decision")
    assert "at threshold 0.30. Cheapest." in author.success[0].value.replace("\\", "")
    assert "Simplest." in words(author)


def test_a_link_with_settings_only_asks_for_the_same_file(author):
    link = share(author, settings_only=True)
    assert store().open(link.token).digest is None
    colleague = open_address("errors", link_query(link.public))
    assert not charts(colleague)
    colleague.file_uploader[0].set_value(("loans.csv", DATA + b"\n", "text/csv")).run()
    assert "not the file" in errors(colleague)[0]
    colleague.file_uploader[0].set_value(("renamed.csv", DATA, "text/csv")).run()
    assert charts(checked(colleague)) == charts(go_to(author, "errors"))


def test_deletion_takes_the_data_from_open_pages_and_from_reshared_snapshots(author):
    link = share(author)
    watcher, colleague = (open_address("compare", link_query(link.public)) for _ in range(2))
    reshared = share(colleague)
    comment(colleague, "Kept.")
    assert "Links and deletion" not in [each.label for each in go_to(watcher, "review").tabs]
    press(tab(author, "author"), "Yes, delete it")
    assert "were deleted" in words(author)
    assert "deleted by its author" in errors(noticed(watcher))[0]
    for app in (noticed(colleague), open_address("review", link_query(reshared.public))):
        assert "The data is gone" in words(app)
        assert "Kept." in words(app)
        assert not charts(go_to(app, "compare"))


def test_a_comment_is_kept_and_the_analysis_goes_on_while_the_database_is_down(author, monkeypatch):
    def down(*arguments, **options):
        raise DatabaseUnavailableError("The database cannot be reached.")

    share(author)
    with monkeypatch.context() as outage:
        outage.setattr(Store, "_transaction", down)
        assert "cannot be reached" in errors(comment(noticed(author), "Do not lose this."))[0]
        assert author.text_area(key="comment.text").value == "Do not lose this."
        assert charts(go_to(author, "compare"))
    assert go_to(author, "review").text_area(key="comment.text").value == "Do not lose this."
    press(author, "Post the comment")
    assert [each.text for each in author.session_state.workspace.opened.review.comments] == ["Do not lose this."]


def test_a_bundle_opens_without_storing_anything_and_can_become_a_review(author):
    link = share(author)
    comment(author, "From elsewhere.")
    other = open_page("review")
    other.main.file_uploader[0].set_value(("a.fourfold", b"not a bundle", "application/zip")).run()
    assert "damaged" in errors(other)[0]
    bundle: Bundle = store().bundle(link.token)
    other.main.file_uploader[0].set_value(("a.fourfold", write_bundle(bundle), "application/zip")).run()
    assert "From elsewhere." in words(checked(other))
    assert charts(go_to(other, "errors")) == charts(go_to(author, "errors"))
    press(go_to(other, "review"), "Store it and make a link")
    assert store().open(other.session_state.workspace.opened.link.token).comments[0].text == "From elsewhere."


def test_a_recipient_can_correct_a_type(author):
    colleague = open_address("data", link_query(share(author).public))
    colleague.session_state.workspace.controls["data.tab"] = "columns"
    colleague.run().selectbox(key="data.column").set_value("region").run()
    colleague.selectbox(key="data.type").set_value("text").run()
    assert "from 'income' and 'ratio'" in words(go_to(colleague, "compare"))


def test_the_snippet_reproduces_the_analysis(author, tmp_path, monkeypatch, capsys):
    (tmp_path / "loans.csv").write_bytes(DATA)
    monkeypatch.chdir(tmp_path)
    exec(go_to(author, "review").code[0].value, {})
    assert capsys.readouterr().out.strip() == comparison_text(author.session_state.workspace.comparison())
