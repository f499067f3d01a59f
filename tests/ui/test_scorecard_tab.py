from tests.app import checked, errors, open_page, words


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
