import pytest

from tests.app import checked, errors, go_to, open_page, words
from tests.ui.reviewing import analyst, decide, fill, opened, share


def test_cut_points_are_edited_refused_and_set_back():
    app = open_page("models", controls={"models.tab": "scorecard", "scorecard.view": "bins"})
    automatic = words(app)
    assert "over 1,000, up to 1,750" in words(checked(app.text_input("cuts.balance").set_value("1750, 1000").run()))
    assert "'ten'" in errors(app.text_input("cuts.balance").set_value("ten").run())[0]
    assert app.session_state.workspace.settings.cut_points == (("balance", "1750, 1000"),)
    assert words(checked(app.text_input("cuts.balance").set_value("").run())) == automatic


def test_points_follow_the_scale_and_cut_offs_the_costs():
    app = open_page("models", controls={"models.tab": "scorecard"})
    start = int(words(app).split("Start from ")[1][:3])
    assert f"Start from {start + 100}" in words(checked(app.number_input("setting.base_score").set_value(700).run()))
    checked(app.segmented_control("scorecard.view").set_value("cut-offs").run())
    assert "costs 12 and" in words(checked(app.number_input("setting.miss_cost").set_value(12.0).run()))


def test_three_classes_get_a_reason():
    assert "two classes" in words(open_page("models", "iris", controls={"models.tab": "scorecard"}))


def test_a_cut_off_in_points_is_the_one_that_predict_uses_and_can_be_set_back():
    app = open_page("models", controls={"models.tab": "scorecard", "scorecard.view": "cut-offs", "model": "scorecard"})
    before, usual = app.session_state.workspace.settings, app.number_input("scorecard.cut_off").value
    checked(app.number_input("scorecard.cut_off").set_value(560).run())
    checked(app.number_input("scorecard.cut_off").set_value(usual).run())
    assert app.session_state.workspace.settings == before
    checked(app.number_input("scorecard.cut_off").set_value(560).run())
    checked(next(button for button in app.button if button.label.startswith("Add the scorecard")).click().run())
    assert "below 560 points" in words(go_to(app, "predict"))


def test_the_card_follows_the_positive_class():
    app = open_page("models", controls={"models.tab": "learned"}, models=["scorecard"])
    first = words(app).split("Start from ")[1][:3]
    app.session_state.workspace.change(positive="No")
    assert int(words(checked(app.run())).split("Start from ")[1][:3]) < int(first) - 100


@pytest.mark.parametrize(
    ("page", "controls"),
    [
        ("compare", {}),
        ("boundaries", {}),
        *(("errors", {"errors.tab": tab}) for tab in ("threshold", "slices", "rows", "calibration", "stability")),
        *(("models", {"models.tab": tab}) for tab in ("assumptions", "learned", "columns", "evidence", "rows")),
        ("predict", {"predict.tab": "case"}),
    ],
)
def test_it_reaches_every_page(page, controls):
    app = open_page(page, controls=controls | {"model": "scorecard"}, models=["logistic", "scorecard"], folds=3)
    assert not errors(app)
    assert "scorecard" in words(app).lower() or controls["models.tab"] in ("assumptions", "evidence")


def test_it_is_shared_and_approved_in_a_review():
    author = analyst()
    author.session_state.workspace.change(models=["scorecard"], cut_points={"income": [45_000]})
    share(checked(author.run()))
    fill(decide(author, "Easy to explain."), "sign_off", "Agreed.", "Approve", "Auditor")
    decision = opened(author).review.decision
    assert (decision.model, decision.threshold, decision.status) == ("scorecard", 0.3, "approved")
