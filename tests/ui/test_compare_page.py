import numpy as np
import pandas as pd
import pytest

from tests.app import checked, go_to, open_page, upload, words
from tests.present.comparison.test_yardsticks import ages
from ui import tuning


def after_upload(bend):
    return go_to(upload(open_page("data"), "ages.csv", ages(500, bend).to_csv(index=False).encode()), "compare")


def switch(app):
    return app.sidebar.toggle("setting.tune")


def test_a_link_opens_on_the_textbook_models_with_the_recommendation_and_any_priors():
    app = open_page("compare", priors="equal")
    assert not app.session_state.workspace.settings.tune
    assert "is recommended" in words(app)
    assert [warning for warning in app.warning if "priors" in warning.value]


@pytest.mark.parametrize(("bend", "said"), [(True, "improved"), (False, "no clear difference")])
def test_tuning_waits_to_be_asked_for_says_what_it_gained_and_can_be_undone(bend, said):
    app = after_upload(bend)
    assert not app.session_state.workspace.settings.tune
    assert said in words(checked(switch(app).set_value(True).run()))
    checked(switch(app).set_value(False).run())
    go_to(go_to(app, "data"), "compare")
    assert not app.session_state.workspace.settings.tune


def test_slow_tuning_says_how_long_it_would_take(monkeypatch):
    monkeypatch.setattr(tuning.comparison, "tuning_seconds", lambda result: 41.0)
    app = after_upload(bend=True)
    assert not app.session_state.workspace.settings.tune
    assert "about 40 seconds" in words(app)


def test_the_ceiling_is_measured_on_request():
    app = open_page("compare", "smarket")
    assert "for comparison only" not in words(app)
    app.session_state.workspace.change(ceiling=True)
    assert "for comparison only" in words(checked(app.run()))


def test_changing_one_axis_leaves_the_other_unless_they_change_places():
    app = open_page("boundaries", "wine")

    def axes():
        return app.selectbox("boundaries.x").value, app.selectbox("boundaries.y").value

    across, up = axes()
    checked(app.selectbox("boundaries.x").set_value("ash").run())
    assert axes() == ("ash", up)
    checked(app.selectbox("boundaries.x").set_value(up).run())
    assert axes() == (up, "ash")
    assert across not in axes()


def test_a_wide_table_is_offered_a_smaller_model_and_nothing_changes_until_it_is_taken():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 60)).round(3)).add_prefix("gene")
    frame["outcome"] = np.where(frame["gene3"] + frame["gene7"] > 0, "ill", "well")
    app = go_to(upload(open_page("data"), "genes.csv", frame.to_csv(index=False).encode()), "compare")
    checked(next(button for button in app.button if button.label == "Find a smaller model").click().run())
    work = app.session_state.workspace
    assert (work.page, work.settings.max_features) == ("models", None)
    assert [button for button in app.button if button.label.startswith("Use at most")]


@pytest.mark.parametrize(
    ("page", "view", "tab"),
    [("errors", "gains", "Probabilities"), ("errors", "columns", "Weak spots"), ("models", "rows", "Why this one")],
)
def test_a_link_to_a_view_that_shares_its_tab_opens_on_that_view(page, view, tab):
    app = open_page(page, controls={f"{page}.tab": view})
    assert app.session_state[f"{page}.tab"] == tab
    assert [group.value for group in app.get("button_group") if group.key.startswith(f"{page}.tab.")] == [view]
