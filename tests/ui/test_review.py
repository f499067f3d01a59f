import re

import pytest

from engine.present.comparison import comparison_text
from engine.present.review import headline_of, who, who_can_open
from engine.reviews import Audience, Bundle, read_bundle, schema, write_bundle
from engine.reviews.failures import DatabaseUnavailableError
from engine.reviews.store import Store
from tests.app import checked, draws, errors, go_to, plain, upload, words
from tests.generate import loans
from tests.reviews.examples import assert_same_table
from tests.said import facts, states
from tests.ui.reviewing import (
    DATA,
    analyst,
    choose,
    comment,
    decide,
    downloads,  # noqa: F401
    fill,
    finish_sharing,
    labelled,
    noticed,
    open_view_of_comment,
    opened,
    press,
    reload,
    set_threshold,
    share,
    tab,
    visit,
)
from ui.review import polling

SEPARATE = {"Share_it_as": "A separate review"}


@pytest.fixture
def author():
    return analyst()


def has_authors_tab(app):
    app.session_state.workspace.controls["review.tab"] = "author"
    return any("Links and deletion" in each.options for each in go_to(app, "review").get("button_group"))


def offers_way_back(app):
    return "Back to the shared version" in [each.label for each in app.button]


def test_nothing_is_stored_until_the_link_is_made_and_the_visitor_is_told_what_will_be(author, tmp_path, monkeypatch):
    press(author, "Share")
    assert facts(plain(author.info[-1].value)) == [4, "income", "ratio", "region", "late"]
    assert who_can_open(Audience(), Audience(), is_author=True, data="stored", private_source=False) in words(author)
    assert "sign in" not in words(author).lower()
    assert not (tmp_path / "reviews").exists()
    assert not author.warning
    monkeypatch.setenv("FOURFOLD_DISK_LASTS", "no")
    assert len(author.run().warning) == 1
    assert list(Store().tables(finish_sharing(author).token)[0].kinds)[-1] == "late"
    assert "author" not in author.query_params


def test_a_recipient_sees_when_they_leave_the_snapshot_and_a_comment_restores_its_view(author):
    colleague = visit("errors", share(author).public)
    assert opened(colleague).review.snapshot.title in words(colleague)
    comment(colleague, "As it is.")
    assert offers_way_back(set_threshold(go_to(colleague, "errors"), 0.6))
    assert "threshold 0.60" in words(comment(colleague, "Stricter?"))
    assert "Threshold 0.3 0.6" in words(tab(colleague, "beside"))
    assert not offers_way_back(press(colleague, "Back to the shared version"))
    assert open_view_of_comment(noticed(author), 1).number_input("setting.threshold").value == 0.6
    assert "Shared version" in words(open_view_of_comment(author, 0))


def test_decisions_keep_their_history_and_a_colleague_answers_the_latest(author):
    share(author)
    for reason in ("Simplest.", "Cheapest."):
        decide(author, reason)
    assert re.search(r"threshold 0\.30 \(fingerprint \w{8}\)\. Cheapest\.", words(author))
    assert "Simplest." in words(author)
    assert errors(fill(author, "sign_off", "", "Approve", "Manager"))
    assert opened(author).review.decision.status == "open"
    fill(author, "sign_off", "Too few cases.", "Send back", "Auditor")
    assert opened(author).review.decision.status == "sent back"
    assert who("Auditor", None) in words(author)


def test_a_decision_is_not_offered_on_models_that_the_snapshot_lacks(author):
    share(author)
    author.session_state.workspace.change(features=["ratio"], threshold=0.9)
    assert "first share them as a new version" in words(decide(author, "On which?"))
    assert opened(author).review.decision.threshold == 0.3


def test_a_link_with_settings_only_asks_for_the_same_file_once(author):
    link = share(author, What_to_share="Settings only")
    assert Store().open(link.token).digest is None
    colleague = visit("compare", link.public)
    assert not draws(colleague)
    colleague.file_uploader[0].set_value(("loans.csv", DATA + b"\n", "text/csv")).run()
    assert facts(errors(colleague)[0]) == ["loans.csv"]
    colleague.file_uploader[0].set_value(("renamed.csv", DATA, "text/csv")).run()
    assert draws(checked(colleague)) == draws(go_to(author, "compare")) == draws(reload(colleague, "compare"))


def test_deletion_takes_the_data_from_open_pages_and_from_reshared_snapshots(author):
    link = share(author)
    watcher, colleague = (visit("compare", link.public) for _ in range(2))
    reshared = share(colleague, **SEPARATE)
    comment(colleague, "Kept.")
    assert not has_authors_tab(watcher)
    assert "1 other review" in tab(noticed(author), "author").radio("author.take_back").label
    assert "were deleted" in words(press(author, "Yes, delete it"))
    assert errors(noticed(watcher))
    assert watcher.session_state.reviews.link_error.code == "deleted"
    for app in (noticed(colleague), visit("review", reshared.public)):
        assert opened(app).review.data == "deleted"
        assert opened(app).review.data_gone in words(app)
        assert "Kept." in words(app)
        assert not draws(go_to(app, "compare"))


def test_a_comment_is_kept_and_the_analysis_goes_on_while_the_database_is_down(author, monkeypatch):
    def down(*arguments, **options):
        raise DatabaseUnavailableError("The database cannot be reached.")

    share(author)
    with monkeypatch.context() as outage:
        outage.setattr(Store, "_transaction", down)
        assert "cannot be reached" in errors(comment(noticed(author), "Do not lose this."))[0]
        assert author.text_area(key="comment.text").value == "Do not lose this."
        assert draws(go_to(author, "compare"))
    assert go_to(author, "review").text_area(key="comment.text").value == "Do not lose this."
    press(author, "Post the comment")
    assert [each.text for each in opened(author).review.comments] == ["Do not lose this."]


def test_a_bundle_opens_on_the_data_page_without_storing_anything_and_can_become_a_review(author):
    link = share(author)
    comment(author, "From elsewhere.")
    other = visit("review")
    other.main.file_uploader[0].set_value(("a.fourfold", b"not a bundle", "application/zip")).run()
    assert "damaged" in errors(other)[0]
    bundle: Bundle = read_bundle(Store().bundle_file(link.token))
    assert "From elsewhere." in words(upload(other, "renamed.zip", write_bundle(bundle)))
    assert opened(other).stored is None
    assert draws(go_to(other, "compare")) == draws(go_to(author, "compare"))
    press(go_to(other, "review"), "Store it and make a link")
    assert Store().open(opened(other).stored.link.token).comments[0].text == "From elsewhere."


def test_a_recipient_can_correct_a_type(author):
    colleague = visit("data", share(author).public)
    colleague.session_state.workspace.controls["data.tab"] = "columns"
    colleague.run().selectbox(key="data.column").set_value("region").run()
    colleague.selectbox(key="data.type").set_value("text").run()
    assert "from 'income' and 'ratio'" in words(go_to(colleague, "compare"))


def test_the_snippet_reproduces_the_analysis(author, tmp_path, monkeypatch, capsys):
    (tmp_path / "loans.csv").write_bytes(DATA)
    monkeypatch.chdir(tmp_path)
    exec(go_to(author, "review").code[0].value, {})
    assert capsys.readouterr().out.strip() == comparison_text(author.session_state.workspace.comparison())


def test_downloads_hold_what_was_said_after_the_page_was_drawn_and_only_the_shared_columns(author, downloads):  # noqa: F811
    author.session_state.workspace.change(types={"account": "text"})
    link = share(author)
    comment(author, "Mine.")
    tab(author, "away")
    colleague = visit("review", link.public)
    comment(colleague, "Said later.")
    decide(colleague, "Decided later.")
    bundle, report = read_bundle(downloads["analysis.fourfold"]()), downloads["report.html"]()
    assert (bundle.comments[1].text, bundle.decisions[0].reason) == ("Said later.", "Decided later.")
    assert "Said later." in report
    assert "Decided later." in report
    assert list(bundle.table.kinds) == ["income", "ratio", "region", "late"]
    assert (
        "account" not in f"{bundle.snapshot}{bundle.comments}{set_threshold(go_to(author, 'errors'), 0.4).query_params}"
    )


def test_asking_about_a_marker_leaves_a_reviews_decision_standing_in_the_report(author, downloads):  # noqa: F811
    share(author)
    decide(author, "Simplest.")
    for changes, differs in (({"marker": ["ratio"]}, False), ({"folds": 4}, True)):
        author.session_state.workspace.change(**changes)
        tab(author, "away")
        report = downloads["report.html"]()
        assert ("Does this marker" in report, "differ from those that were reviewed" in report) == (True, differs)


def test_a_colleague_gets_the_authors_tuned_figures_and_no_download_names_a_withheld_column(downloads):  # noqa: F811
    table = loans().assign(religion=["a", "b", None] * 80, products=["card;loan", "card", "loan;fund", "fund"] * 60)
    table.loc[::9, "income"] = -9
    author = upload(visit("data"), "loans.csv", table.to_csv(index=False).encode())
    work = author.session_state.workspace
    work.change(target="late", several_answers=["products"], missing_codes={"income": ["-9"]}, models="lda,nb", folds=3)
    work.change(tune=True, features=[each.name for each in work.design().features if each.name != "religion"])
    labelled(press(author, "Share").multiselect, "Other columns to include").set_value([]).run()
    colleague = visit("compare", finish_sharing(author).public)
    assert "Shared version" in words(colleague)
    assert headline_of(colleague.session_state.workspace.comparison()) == opened(author).review.snapshot.headline
    tab(author, "away")
    assert "religion" not in downloads["report.html"]()
    assert "religion" not in read_bundle(downloads["analysis.fourfold"]()).table.kinds


def test_after_a_change_the_bundle_keeps_its_title_and_the_decision_its_own_settings(author, downloads):  # noqa: F811
    labelled(press(author, "Share").text_input, "Title").set_value("Late loans")
    finish_sharing(author)
    decide(author, "Simplest.")
    author.session_state.workspace.change(features=["ratio"])
    assert "changes since are not in it" in words(tab(author, "away"))
    bundle = read_bundle(downloads["analysis.fourfold"]())
    assert (bundle.snapshot.title, bundle.snapshot.view.settings.features) == ("Late loans", None)
    assert bundle.decisions[0].reason == "Simplest."


def test_versions_know_each_other_and_the_second_outlives_the_first(author):
    first = share(author)
    comment(author, "On the first.")
    colleague = visit("compare", first.public)
    author.session_state.workspace.change(validation="holdout")
    second = share(author)
    assert (second.token, second.version) == (first.token, 2)
    assert "On the first." not in words(tab(author, "comments"))
    assert states(words(noticed(colleague)), 1, 2)
    compared = words(press(colleague, "Compare with version 2"))
    assert "Measure on Cross-validation A random holdout" in compared
    assert "Caution" in compared
    assert "undefined" not in compared
    assert "Version 2, shared" in words(press(go_to(colleague, "review"), "Open version 2"))

    colleague.session_state.workspace.change(threshold=0.5)
    assert share(colleague).version == 3
    which = labelled(tab(noticed(author), "author").selectbox, "Which version")
    assert (which.value, labelled(author.button, "Delete it").disabled) == (None, True)
    press(which.set_value(1).run(), "Yes, delete version 1")
    assert (errors(author), labelled(author.selectbox, "Which version").value) == ([], None)
    assert_same_table(Store().tables(first.token, 2)[0], Store().tables(first.token, 3)[0])
    late = visit("compare", first.public)
    assert facts(plain(late.info[0].value)) == [1, 3]
    assert draws(late)


def test_deleting_the_open_version_turns_to_the_newest_that_is_left(author):
    share(author)
    author.session_state.workspace.change(threshold=0.5)
    share(author)
    press(labelled(tab(author, "author").selectbox, "Which version").set_value(2).run(), "Yes, delete version 2")
    assert (errors(author), opened(author).review.number, list(opened(author).review.history)) == ([], 1, [1])
    assert author.session_state.workspace.settings.threshold == 0.3


def test_a_version_points_to_the_decision_before_it_until_it_has_its_own(author, downloads):  # noqa: F811
    share(author)
    decide(author, "Simplest.")
    author.session_state.workspace.change(threshold=0.5)
    share(author)
    assert "Simplest." in words(tab(author, "away"))
    assert "Simplest." in downloads["report.html"]()
    assert "Simplest." not in words(decide(author, "Stricter."))
    assert "Simplest." in words(tab(author, "beside"))


def test_a_comment_is_withdrawn_by_its_writer_or_removed_by_the_author(author):
    link = share(author)
    colleague = comment(comment(visit("review", link.public), "Too soon."), "Names a patient.")
    assert not [each for each in visit("review", link.public).button if each.label.startswith("Yes, ")]
    assert "Too soon." not in words(press(reload(colleague, "review"), "Yes, withdraw it"))
    assert "Names a patient." not in words(press(tab(noticed(author), "comments"), "Yes, remove it"))
    assert [each.withdrawn_by for each in opened(noticed(colleague)).review.comments] == ["writer", "author"]


def test_a_new_file_can_be_the_next_version(author):
    first = share(author)
    press(upload(author, "later.csv", DATA[: DATA.rindex(b"\n", 0, -2) + 1]), "Share")
    choose(author, "Share it as", labelled(author.radio, "Share it as").options[0])
    assert finish_sharing(author).version == 2
    assert [len(Store().tables(first.token, number)[0]) for number in (1, 2)] == [240, 239]


def test_a_copied_address_holds_the_model_the_tab_and_any_changed_setting(author):
    colleague = visit("errors", share(author).public)
    chosen = {"model": "qda", "errors.tab": "slices"}
    colleague.session_state.workspace.controls |= chosen
    copy = visit("errors", dict(colleague.run().query_params))
    assert (copy.session_state.workspace.controls, "Shared version" in words(copy)) == (chosen, True)
    colleague.session_state.workspace.change(threshold=0.6)
    copy = visit("errors", dict(colleague.run().query_params))
    assert (copy.session_state.workspace.settings.threshold, offers_way_back(copy)) == (0.6, True)


def test_the_authors_controls_survive_a_reload_in_their_own_browser_until_they_ask_to_be_forgotten(author):
    link = share(author)
    assert not has_authors_tab(visit("review", dict(author.query_params)))
    assert has_authors_tab(reload(visit("review", link), "review"))
    again = reload(author, "review")
    assert has_authors_tab(again)
    assert not has_authors_tab(press(tab(again, "author"), "Remove my author access from this browser"))


def test_sharing_from_the_lab_shares_the_simulation_and_leaves_the_upload(author):
    author.session_state.workspace.controls["lab.rows"] = "120"
    link = share(go_to(author, "lab"))
    review = Store().open(link.token)
    assert (review.snapshot.title[:5], review.snapshot.headline["rows"], review.data) == ("Lab: ", 120, "sample")
    assert author.session_state.workspace.source.name == "loans.csv"
    assert draws(visit("lab", link.public)) == draws(go_to(author, "lab"))


def test_a_damaged_comment_leaves_the_rest_with_a_note(author):
    link = share(author)
    for text in ("Lost.", "Whole."):
        comment(author, text)
    with Store().database.transaction(write=True) as connection:
        connection.execute(
            schema.entries.update().where(schema.entries.c.document.contains("Lost")).values(document="{")
        )
    shown = words(visit("review", link.public))
    assert "1 comment could not be read" in shown
    assert "Whole." in shown


def test_polling_slows_down_and_stops_until_someone_comes_back(author, monkeypatch):
    paces = []
    monkeypatch.setattr(polling.st, "fragment", lambda run_every: paces.append(run_every) or (lambda poll: poll))
    share(author)
    state = go_to(author, "review").session_state.reviews
    for idle in (121, 480, 1200):
        state.active_at -= idle
        state.rerun_by_polling = True
        author.run()
    assert paces == [2, 15, 60]
    assert "stopped looking" in words(author)
    press(author, "Check for new comments")
    assert paces[3:] == [2]
