"""The Models page, and the reason on Compare."""

import numpy as np
import pytest

import engine
from engine.models.registry import DEFAULT_MODELS
from engine.present.models import ASSUMPTIONS, verdict_reason
from tests.analysis.examples import bent, messy, one_class_ward, sample, two_classes
from tests.app import charts, checked, errors, go_to, open_page, upload, words
from tests.generate import preset_frame
from tests.said import states
from tests.scoring.test_equations import assert_reproduces

VIEWS = [
    *({"models.check": key} for key in ASSUMPTIONS),
    *({"models.tab": "learned", "model": model} for model in DEFAULT_MODELS),
    *({"models.tab": "columns", "model": model} for model in DEFAULT_MODELS),
    {"models.tab": "evidence"},
    {"models.tab": "rows"},
]


def with_table(frame, target, **settings):
    app = upload(open_page("data"), "table.csv", frame.to_csv(index=False).encode())
    app.session_state.workspace.change(target=target, **settings)
    return app


def visit_all(app):
    for view in VIEWS:
        app.session_state.workspace.controls = dict(view)
        assert not errors(go_to(app, "models")), view
        assert sum(len(chart.proto.spec) for chart in app.get("plotly_chart")) < 400_000
        yield words(app)


def test_iris_opens_with_its_checks_and_box_m():
    app = open_page("models", "iris", {"models.check": "covariances"})
    assert states(words(app), 140.94, 20)
    assert [trace["name"] for trace in charts(app)[0]["data"]] == ["setosa", "versicolor", "virginica"]


def test_iris_projection_draws_every_row_and_gives_the_proportion_of_trace():
    app = open_page("models", "iris", {"models.tab": "learned", "model": "lda"})
    assert [trace["name"] for trace in charts(app)[0]["data"]] == ["setosa", "versicolor", "virginica"]
    assert "99.12" in words(app)


def test_credit_default_coefficients_and_a_change_of_unit():
    app = open_page("models", "default", {"models.tab": "learned", "model": "logistic"})
    for figure in ("-10.7495 0.3692", "0.0057381 0.00023186", "-0.714878 0.14752"):
        assert figure in words(app)
    assert states(words(app), "balance", 100, "Yes", 1.78)
    checked(app.number_input("models.step.balance").set_value(500.0).run())
    checked(app.text_input("models.step.balance.name").set_value("dollars").run())
    checked(app.selectbox("models.unit").set_value("student").run())
    checked(app.selectbox("models.reference.student").set_value("Yes").run())
    assert charts(app)[0]["data"][0]["x"] == pytest.approx(np.exp([500 * 0.0057381, 0.71488]), rel=1e-4)
    settings = app.session_state.workspace.settings
    assert (settings.per, settings.reference) == ((("balance", "500 dollars"),), (("student", "Yes"),))
    assert "balance, per 500 dollars" in words(app)


def test_a_unit_in_a_stored_link_is_shown_and_can_be_set_back():
    app = open_page("models", "default", {"models.tab": "learned", "model": "logistic", "models.step.balance": "500.0"})
    assert "balance, per 500" in words(app)
    assert "balance, per 100" in words(checked(app.number_input("models.step.balance").set_value(100.0).run()))
    assert app.session_state.workspace.settings.per == ()


def test_the_reference_of_merged_levels_is_a_setting_too():
    app = with_table(one_class_ward(), "outcome", merge_separating=["ward"])
    work = app.session_state.workspace
    work.controls = {"models.tab": "learned", "model": "logistic", "models.unit": "ward (merged)"}
    checked(go_to(app, "models").selectbox("models.reference.ward (merged)").set_value("surgery").run())
    assert work.settings.reference == (("ward", "surgery"),)
    checked(app.selectbox("models.reference.ward (merged)").set_value("burns + general").run())
    assert work.settings.reference == ()


@pytest.mark.parametrize("model", DEFAULT_MODELS)
def test_the_equation_on_the_page_gives_the_probabilities(model):
    app = open_page("models", "penguins", {"models.tab": "learned", "model": model})
    assert_reproduces(sample("penguins"), model, engine.load_sample("penguins").head(30), app.code[0].value)


def test_choosing_a_density_changes_the_analysis():
    app = open_page("models", "iris", {"models.tab": "learned", "model": "nb"})
    checked(app.selectbox("density.0").set_value("kernel").run())
    assert app.session_state.workspace.settings.densities == (("sepal_length", "kernel"),)
    assert "Its downloads hold all of it" in words(app)
    checked(app.selectbox("density.0").set_value("gaussian").run())
    assert app.session_state.workspace.settings.densities == ()


def test_a_density_that_fails_can_be_undone():
    app = open_page("models", "iris", {"models.tab": "evidence"}, densities={"petal_width": "poisson"})
    assert app.session_state.workspace.comparison().failures["nb"].message in words(app)
    assert not checked(app.main.button[0].click().run()).session_state.workspace.comparison().failures


def test_compare_gives_a_reason_only_with_evidence():
    app = with_table(preset_frame("unequal"), "class")
    reason = verdict_reason(app.session_state.workspace.comparison())
    assert reason in words(go_to(app, "compare"))
    assert reason in words(go_to(app, "models"))
    assert "probably because" not in words(open_page("compare"))


def click(app, label):
    return checked(next(button for button in app.main.button if button.label == label).click().run())


def test_a_one_class_level_is_named_with_two_remedies_that_can_be_undone():
    app = with_table(one_class_ward(), "outcome")
    app.session_state.workspace.controls = {"models.tab": "learned", "model": "logistic"}
    before = words(go_to(app, "models"))
    assert states(before, 6, "ward", "burns", "yes")
    assert "Standard error" not in before
    merged = words(click(app, "Merge that level"))
    assert "burns + general" in merged
    assert "Standard error" in merged
    assert words(click(app, "Undo the merge")) == before
    assert "profile of the penalised likelihood" in words(click(app, "Use Firth's estimates"))
    assert words(click(app, "Turn off Firth's estimates")) == before


def test_a_smaller_model_is_adopted_in_one_click_and_a_marker_is_judged():
    app = open_page("models", "default", {"models.tab": "columns", "model": "lda", "models.smaller": "True"})
    assert states(words(app), 1, "balance")
    assert "Yes. 'balance' improves" in words(checked(app.multiselect("models.marker").set_value(["balance"]).run()))
    assert click(app, "Use at most 1 column").session_state.workspace.settings.max_features == 1
    assert click(app, "Use all the columns again").session_state.workspace.settings.max_features is None


def test_a_percent_column_is_said_to_enter_as_a_fraction():
    frame = one_class_ward()[6:].assign(age=lambda frame: frame["age"].map("{:.1f}%".format))
    app = with_table(frame, "outcome")
    app.session_state.workspace.controls = {"models.tab": "learned", "model": "lda"}
    assert "'age' is a percentage, and enters as a fraction" in words(go_to(app, "models"))


def test_tuned_logistic_regression_shows_stability_curves_and_pairs():
    app = with_table(bent(), "outcome", tune=True, folds=3, models=["logistic"])
    app.session_state.workspace.controls = {"models.tab": "learned"}
    shown = words(go_to(app, "models"))
    assert "Range over refits" in shown
    assert "Standard error" not in shown
    assert [chart["data"][0]["type"] for chart in charts(app)] == ["bar"] * 6 + ["heatmap"]


def _noise(rows, columns):
    return two_classes(*np.random.default_rng(0).normal(size=(2, rows, columns))).rename(columns={"y": "outcome"})


TABLES = {
    "messy": (messy(3), {"log": ["income"], "densities": {"visits": "poisson", "grade": "categorical"}}),
    "tuned": (messy(3, 200), {"tune": True, "folds": 3}),
    "categories only": (messy()[["member", "smoker", "outcome"]], {"validation": "holdout"}),
    "more columns than rows": (_noise(6, 70), {"validation": "loo"}),
    "a leak and a lone row": (
        _noise(30, 1).assign(code=[1] * 30 + [2] * 29 + [3], outcome=["A"] * 30 + ["B"] * 29 + ["C"]),
        {},
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_every_view_of_an_awkward_table(name):
    frame, settings = TABLES[name]
    for text in visit_all(with_table(frame, "outcome", **settings)):
        assert " nan " not in text
