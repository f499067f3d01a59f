import pandas as pd
import pytest

from engine.lab import PRESETS, compare_with_bayes, excess_error_curves
from engine.settings import Settings
from tests.app import answer, charts, checked, errors, go_to, new_app, open_address, open_page, upload, words
from tests.generate import loans
from tests.said import facts, refused, states
from ui import browser
from ui.lab import on_screen, simulated

AWKWARD = {
    "rows": "10",
    "classes": "3",
    "B.weight": "1",
    "A.correlation": "0.99",
    "A.spread_1": "0.2",
    "shape": "heavy",
}
IDENTICAL = {"preset": "line", "A.mean_1": "1.25", "A.weight": "90"}


def open_lab(**controls):
    return open_page("lab", controls={f"lab.{name}": value for name, value in controls.items()})


def test_the_page_opens_with_the_bayes_error():
    app = open_lab(preset="line")
    assert "wrong for 10.6% of rows" in words(app)
    assert PRESETS["line"].notice in words(app)
    assert "Bayes classifier 10.56% 10.6% 10.6% 0.000" in words(app)


@pytest.mark.parametrize("tab", ["boundaries", "redraw", "optimisers", "prior"])
@pytest.mark.parametrize(
    "controls", [AWKWARD, IDENTICAL, {"preset": "mixture", "classes": "3"}], ids=["awkward", "identical", "mixture"]
)
def test_every_tab_draws_and_stays_light(tab, controls):
    app = open_lab(tab=tab, **controls)
    assert charts(app)
    assert not errors(app)
    assert sum(len(chart.proto.spec) for chart in app.get("plotly_chart")) < 450_000


def test_extra_features_reach_the_curves():
    app = open_lab(tab="sizes", extra="2", **AWKWARD)
    assert "with 4 features" in words(app)
    assert "Assumptions hold" not in words(app)


def test_the_address_holds_the_whole_simulation():
    app = open_lab(preset="rare")
    app.slider("lab.B.mean_1").set_value(2.0).run()
    app.number_input("lab.seed").set_value(7).run()
    assert PRESETS["rare"].notice not in words(checked(app))
    assert charts(open_address("lab", dict(app.query_params))) == charts(app)


def test_a_preset_resets_the_other_controls():
    app = open_lab(rows="50", classes="3", tab="prior", **{"A.mean_1": "3.0"})
    checked(app.selectbox("lab.preset").set_value("few").run())
    assert app.session_state.workspace.controls == {"lab.preset": "few", "lab.tab": "prior"}
    assert app.number_input("lab.rows").value == 14


def test_impossible_values_in_a_link_give_way_to_the_preset():
    app = open_lab(preset="none", rows="99999999", dimensions="7", **{"A.correlation": "1", "B.spread_1": "nan"})
    assert charts(app) == charts(open_lab())


def test_sent_rows_become_the_table_and_stay_as_they_were():
    app = open_lab(preset="three")
    checked(app.button("send").click().run())
    assert app.success
    checked(app.selectbox("lab.preset").set_value("line").run())
    assert not app.success
    work = go_to(app, "compare").session_state.workspace
    assert (work.source.sample, work.source.name in words(app)) == ("lab", True)
    assert states(words(app), 300, 3)
    assert not errors(app)
    linked = simulated(dict(work.view().controls))
    assert (linked.digest, linked.sample) == (work.source.digest, "lab")
    expected = PRESETS["three"].simulation.frame()
    pd.testing.assert_frame_equal(linked.read(Settings()).frame.astype({"class": "str"}), expected)


def test_a_link_that_lacks_its_simulation_is_refused():
    with refused("classes", 2, 3):
        simulated({"lab.preset": "rare"})


def test_naive_bayes_leads_on_few_rows_and_is_overtaken():
    app = open_lab()
    checked(app.selectbox("lab.preset").set_value("overtaking").run())
    assert states(words(app), 50, "nb")
    assert states(words(app), "nb", "logistic")
    assert not {"nb", "logistic"} & set(facts(answer(app))), "the one sample has no noise, and ranks them otherwise"


def test_the_crossing_presets_sentence_holds_with_the_noise_and_without():
    preset = PRESETS["overtaking"]
    curves = excess_error_curves(preset.population, preset.seed, preset.extra, repeats=10)
    noise, *leading = (it for it in facts(preset.notice) if isinstance(it, float))
    assert noise == preset.extra
    assert {curves.leader(curves.sizes.index(rows)) for rows in leading} == {"nb"}
    assert curves.overtaking("nb").keys() == {"logistic", "lda", "qda"}
    excess = compare_with_bayes(preset.simulation).excess
    assert max(excess, key=excess.get) == "nb"


def test_beside_an_upload_the_address_holds_the_simulation_and_nothing_of_the_table(monkeypatch):
    app = go_to(upload(open_page("data"), "loans.csv", loans().to_csv(index=False).encode()), "lab")
    checked(app.selectbox("lab.preset").set_value("rare").run())
    query = dict(app.query_params)
    assert not any(name in str(query) for name in ("loans", "late", "ratio"))
    checked(app.selectbox("lab.preset").set_value("few").run())

    monkeypatch.setattr(browser, "tab_note", lambda: "")
    stranger = open_address("lab", query)
    assert PRESETS["rare"].notice in words(stranger)
    assert not stranger.session_state.workspace.has_upload

    owner = new_app(query)
    owner.session_state.browser_id = app.session_state.browser_id
    assert PRESETS["rare"].notice in words(go_to(owner, "lab"))
    assert owner.session_state.workspace.source.name == "loans.csv"


def test_the_lab_on_screen_is_a_view_of_its_own_simulation():
    controls = {"lab.preset": "rare", "lab.classes": "3", "lab.A.weight": "50"}
    table = simulated(dict(on_screen(controls).controls)).read(Settings())
    assert table.frame["class"].value_counts().tolist() == pytest.approx([536, 32, 32], abs=1)


def test_the_five_views_share_four_tabs():
    assert len(open_lab(tab="prior").tabs) == 4
