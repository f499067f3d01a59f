from tests.app import checked, go_to, open_page, words

LEARNED = {"models.tab": "learned", "model": "logistic"}


def test_one_click_imputes_and_another_goes_back():
    app = open_page("data", "penguins", {"data.tab": "blanks", **LEARNED}, target="island", features=("sex", "year"))
    assert "11 of 344 rows" in words(app)
    checked(next(button for button in app.button if button.label == "Use multiple imputation").click().run())
    assert "Complete rows 333 rows" in " ".join(words(go_to(app, "models")).split())
    checked(
        next(button for button in go_to(app, "data").button if button.label == "Turn off multiple imputation")
        .click()
        .run()
    )
    assert "Missing information" not in words(go_to(app, "models"))


def test_a_reference_level_comes_from_a_link_old_or_new_and_can_be_set_back():
    controls = {"models.unit": "student", **LEARNED}
    for app in (
        open_page("models", "default", controls, reference={"student": "Yes"}),
        open_page("models", "default", controls | {"models.reference.student": "Yes"}),
    ):
        assert "student = No" in words(app)
        assert "student = No" not in words(checked(app.selectbox("models.reference.student").set_value("No").run()))
