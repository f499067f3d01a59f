import pytest

from tests.app import checked, go_to, open_page, upload, words
from tests.present.comparison.test_yardsticks import ages
from ui import tuning


def after_upload(bend):
    return go_to(upload(open_page("data"), "ages.csv", ages(500, bend).to_csv(index=False).encode()), "compare")


def switch(app):
    return next(group for group in app.get("button_group") if group.key == "setting.tune")


def test_a_link_opens_on_the_textbook_models_with_the_recommendation_and_any_priors():
    app = open_page("compare", priors="equal")
    assert not app.session_state.workspace.settings.tune
    assert "is recommended" in words(app)
    assert "Tuning" not in words(app)
    assert [warning for warning in app.warning if "priors" in warning.value]


@pytest.mark.parametrize(("bend", "said"), [(True, "improved"), (False, "no clear gain")])
def test_tuning_waits_to_be_asked_for_says_what_it_gained_and_can_be_undone(bend, said):
    app = after_upload(bend)
    assert not app.session_state.workspace.settings.tune
    assert said in words(checked(switch(app).set_value(True).run()))
    checked(switch(app).set_value(False).run())
    go_to(go_to(app, "data"), "compare")
    assert not app.session_state.workspace.settings.tune


def test_slow_tuning_waits_for_a_button_that_gives_the_wait(monkeypatch):
    monkeypatch.setattr(tuning.comparison, "tuning_seconds", lambda result: 41.0)
    app = after_upload(bend=True)
    assert not app.session_state.workspace.settings.tune
    (button,) = (button for button in app.button if button.label == "Tune the models (about 40 seconds)")
    assert "Tuning improved" in words(checked(button.click().run()))


def test_the_ceiling_is_measured_on_request():
    app = open_page("compare", "smarket")
    assert "yardstick" not in words(app)
    app.session_state.workspace.change(ceiling=True)
    assert "yardstick" in words(checked(app.run()))
