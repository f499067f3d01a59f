"""The Error analysis and Predict pages, without a browser."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import engine
from engine.scoring.format import to_json
from tests.app import answer, charts, checked, draws, errors, go_to, linked, open_page, upload, words
from tests.said import facts, states

TABS = ("threshold", "slices", "columns", "rows", "calibration", "gains", "stability")


def show(app, **controls):
    app.session_state.workspace.controls.update({name.replace("_", "."): value for name, value in controls.items()})
    return checked(app.run())


def give(app, name, data, place=-1):
    return checked(app.main.file_uploader[place].set_value((name, data, "application/octet-stream")).run())


@pytest.mark.parametrize(
    ("sample", "settings"),
    [
        ("default", {"goal": "f1", "base_rate": 0.1, "miss_cost": 3, "validation": "holdout"}),
        ("smarket", {"goal": "fpr", "models": ["qda"]}),
        ("penguins", {"goal": "cost", "costs": [[0, 1, 1], [5, 0, 1], [9, 2, 0]], "group": "year"}),
        ("iris", {"validation": "loo", "models": ["lda", "nb"]}),
        ("wine", {"validation": "train", "goal": "recall", "min_recall": 1.0}),
        ("smarket", {"tune": True, "goal": "youden", "models": ["logistic", "nb"]}),
    ],
)
def test_every_tab_draws(sample, settings):
    app = open_page("errors", sample, **settings)
    for tab in TABS:
        show(app, errors_tab=tab)
        assert not errors(app), tab
        assert "catches" in words(app)
    go_to(app, "predict")
    assert facts(answer(show(app, predict_tab="case")))


def test_a_goal_gives_each_model_a_threshold():
    app = open_page("errors", controls={"model": "lda"})
    app.selectbox("setting.goal").set_value("recall").run()
    checked(app.number_input("setting.min_recall").set_value(90.0).run())
    expected = engine.compare(engine.load_sample("default"), **app.session_state.workspace.settings.to_dict())
    marks = [expit(model["cuts"][-1]) for model in linked(app)["models"]]
    assert marks == pytest.approx(list(expected.thresholds.values()))
    assert states(words(app), 90, "Yes")
    assert f"{expected.thresholds['qda']:.3g}" in words(go_to(app, "compare"))
    go_to(app, "errors").selectbox("setting.goal").set_value("hand").run()
    checked(app.number_input("setting.threshold").set_value(0.2).run())
    assert "At 0.20, LDA catches" in words(app)


def test_an_impossible_goal_leaves_its_controls_on_the_page():
    app = open_page("errors", goal="count", review_count=20_000)
    assert "only 10,000 are measured" in errors(app)[0]
    assert not errors(checked(app.number_input("setting.review_count").set_value(500).run()))


def test_every_list_and_a_rows_explanation():
    app = open_page("errors", controls={"errors.tab": "rows"})
    for kind in ("misses", "alarms", "caught", "cleared", "errors", "cell", "all", "disagree"):
        assert len(show(app, errors_list=kind).dataframe[0].value) > 0, kind
    show(app, errors_line=str(app.dataframe[0].value["Line"][0]))
    assert "The average training row" in words(app)
    assert [trace["name"] for trace in charts(app)[0]["data"]] == ["Logistic regression", "LDA", "QDA", "Naive Bayes"]


def test_awkward_columns_stay_text_on_every_tab():
    random, rows = np.random.default_rng(0), 300
    x = random.normal(size=rows)
    frame = {
        "<b>x</b> $1$": x,
        "Line": random.choice(["*a*", "=b", None], rows),
        "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
        "id": [f"P{number:04}" for number in range(rows)],
        "empty": np.nan,
        "class": np.where(x + random.normal(size=rows) > 0, "<i>y</i>", "**n**"),
    }
    app = upload(open_page("errors"), "odd.csv", pd.DataFrame(frame).to_csv(index=False).encode())
    app.session_state.workspace.change(features=list(frame)[:3])
    go_to(app, "errors")
    for tab in TABS:
        assert not errors(show(app, errors_tab=tab))
    for name in list(frame)[1:5]:
        assert draws(show(app, errors_tab="columns", errors_by=name, errors_and=""))
        assert draws(show(app, errors_and="<b>x</b> $1$"))
        assert draws(show(app, errors_tab="rows", errors_list="points", errors_across=name))
    assert "from '<b>x</b> $1$', 'Line' and 'when'" in words(show(go_to(app, "predict"), predict_tab="case"))
    assert not errors(app)
    assert len(app.date_input) == 1


def test_a_typed_case():
    app = open_page("predict", controls={"predict.tab": "case", "model": "lda"}, threshold=0.2)
    assert states(answer(app), "lda", "No")
    assert states(answer(checked(app.number_input("predict.case.balance").set_value(1900.0).run())), "lda", "Yes")
    assert "far outside" in words(checked(app.number_input("predict.case.balance").set_value(19_000.0).run()))
    assert "average stands in" in words(checked(app.number_input("predict.case.balance").set_value(None).run()))


def test_a_file_is_scored_at_the_current_threshold_and_a_missing_column_is_named():
    app = give(open_page("predict"), "new.csv", b"student,income\nNo,1\n")
    assert "lacks 'balance'" in errors(app)[0]
    assert states(answer(give(app, "new.csv", b"balance,student\n2300,No\n1700,No\n10,Yes\n")), 1, 3)
    assert app.dataframe[0].value["logistic_predicted"].tolist() == ["Yes", "No", "No"]
    assert "flags 2 of the 3 rows" in words(checked(app.select_slider("threshold").set_value(0.1).run()))


def test_a_saved_model_is_opened_whatever_table_is_loaded():
    result = engine.compare(engine.load_sample("iris"), "species", models=["qda"])
    saved = to_json(engine.FittedModel.from_comparison(result).contents).encode()
    app = give(open_page("predict", controls={"predict.source": "saved"}), "iris.json", saved[:300])
    assert "damaged" in errors(app)[0]
    give(app, "iris.json", saved)
    give(app, "rows.csv", engine.load_sample("iris")[:50].to_csv(index=False).encode())
    assert states(answer(app), 50, "qda", 50, "setosa")


def test_the_bootstrap_runs_on_request():
    app = open_page("errors", "iris", controls={"errors.tab": "stability", "model": "lda"})
    assert "200" not in words(app)
    checked(next(button for button in app.button if "bootstrap" in button.label).click().run())
    assert "200" in words(app)


@pytest.mark.parametrize("stored", ["700 to 800", "over 700, up to 800"])
@pytest.mark.parametrize(("second", "more"), [("", ""), ("student", " and student: No")])
def test_a_link_of_any_release_lists_its_group(stored, second, more):
    view = {"errors.tab": "columns", "errors.by": "balance", "errors.and": second}
    app = open_page("errors", controls=view | {"errors.group": f"balance: {stored}{more}"})
    assert f"rows with balance: over 700, up to 800{more}." in words(app)


def test_a_column_can_be_the_cost_on_every_page_and_the_number_comes_back():
    app = open_page("errors", goal="cost", miss_cost=12, alarm_cost=300, models=["lda", "scorecard"])
    before = words(app)
    checked(app.selectbox("setting.miss_cost.column").set_value("balance").run())
    expected = engine.compare(engine.load_sample("default"), **app.session_state.workspace.settings.to_dict())
    assert f"{expected.to_dict()['goal']['money']['approve_all']['total_cost']:,.0f}" in words(app)
    for tab in TABS:
        assert not errors(show(app, errors_tab=tab)), tab
    show(app, errors_tab="threshold", models_tab="scorecard", scorecard_view="cut-offs", predict_tab="case")
    for page in ("compare", "boundaries", "models", "predict", "review", "errors"):
        assert not errors(go_to(app, page)), page
    assert words(checked(app.selectbox("setting.miss_cost.column").set_value("").run())) == before
