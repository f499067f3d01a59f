from tests.app import checked, errors, go_to, open_page, upload, words
from tests.generate import loan_book, loans

RECIPE = {"where": ["status <> 'Current'"], "derive": {"bad": "status <> 'Fully Paid'"}, "target": "bad"}


def csv(frame):
    return frame.to_csv(index=False).encode()


def january():
    app = upload(open_page("data"), "january.csv", csv(loan_book()))
    app.session_state.workspace.change(**RECIPE, exclude=["recovered"], threshold=0.3, folds=4)
    return checked(app.run())


def test_a_newer_file_keeps_the_analysis_and_shows_both_months():
    app = january()
    work = app.session_state.workspace
    before = work.settings
    february = loan_book(seed=1).assign(fee=range(600, 0, -1)).replace({"Öst": "Nord"})
    upload(app, "february.csv", csv(february.assign(fee=february["fee"] % 97 / 3)))
    assert work.source.name == "february.csv"
    assert work.settings.replace(features=None, positive=None) == before
    assert "fee" not in work.settings.features
    assert {"'fee'", "'Nord'.", "'Öst'."} <= set(words(app).split())
    auc = work.choices.earlier_analysis.metrics["lda"]["auc_within_folds"]
    assert f"{auc:.3f} → " in words(go_to(app, "compare"))
    assert not work.settings.tune
    assert "'Threshold'" not in words(app)
    work.change(threshold=0.4)
    assert "'Threshold'" in words(checked(app.run()))


def test_it_starts_afresh_when_asked_to_and_for_another_kind_of_table():
    app = january()
    upload(app, "other.csv", csv(loans()))
    work = app.session_state.workspace
    assert (work.settings.target, work.settings.threshold, work.choices.earlier_analysis) == ("late", 0.5, None)
    assert "january.csv" in app.info[0].value.replace("\\", "").replace("\u2060", "")
    work.change(threshold=0.2)
    checked(app.checkbox("reuse.wanted").uncheck().run())
    upload(app, "again.csv", csv(loans(seed=1)))
    assert (work.source.name, work.settings.threshold) == ("again.csv", 0.5)


def test_a_file_that_the_analysis_fails_on_waits_and_can_be_opened_without_it():
    app = january()
    work = app.session_state.workspace
    work.change(where=["amount < 50000"])
    upload(app, "february.csv", csv(loan_book(seed=1).assign(amount=lambda it: it["amount"] * 1000)))
    assert work.source.name == "january.csv"
    assert errors(app)
    checked(next(button for button in app.button if "without" in button.label).click().run())
    assert (work.source.name, work.settings.where) == ("february.csv", ())
