import io
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import engine
from engine.analysis import compare_tables
from engine.scoring import fingerprint, from_json, model_of
from tests.app import checked, open_page, words
from tests.ui.reviewing import analyst, decide, downloads, labelled, opened, press, share, tab  # noqa: F401


def test_every_form_is_the_model_on_the_page_at_its_threshold(downloads):  # noqa: F811
    app = open_page("predict", threshold=0.2, models=["lda"])
    (name,) = downloads
    model = engine.FittedModel(from_json(downloads[name]()))
    stem = f"lda-at-0.2-{fingerprint(model.contents)}"
    assert name == f"{stem}.json"
    for form in ("py", "xlsx", "duckdb", "postgres", "sqlite"):
        checked(app.selectbox("download.form").set_value(form).run())
    assert {name.removeprefix(stem) for name in downloads} >= {".py", ".xlsx", ".duckdb.sql", ".postgres.sql"}

    assert app.text_input("download.table").set_value("a..b").run().warning
    checked(app.text_input("download.table").set_value("loans").run())
    rows = engine.load_sample("default")[:500]
    with closing(sqlite3.connect(":memory:")) as connection:
        rows.to_sql("loans", connection)
        query = downloads[f"{stem}.sqlite.sql"]().decode()
        found = [label for (label,) in connection.execute(f"SELECT lda_predicted FROM ({query})")]
    assert found == model.predict(rows)["lda_predicted"].tolist()


def test_held_out_predictions_name_each_model(downloads):  # noqa: F811
    open_page("compare", threshold=0.2, models=["lda", "nb"])
    rows = pd.read_csv(io.BytesIO(downloads["predictions.csv"]()))
    open_page("predict", controls={"model": "nb"}, threshold=0.2, models=["lda", "nb"])
    assert f"{rows['nb_model'].unique().item()}.json" in downloads


@pytest.mark.parametrize("has_other_fits", [False, True])
def test_a_decision_names_the_fingerprint_of_the_model_at_its_threshold(has_other_fits):
    share(app := analyst())
    settings = opened(app).settings
    if has_other_fits:
        app.session_state.workspace.change(log=["income"])
    labelled(tab(app, "decision").number_input, "Threshold").set_value(0.37)
    app.text_area(key="decision.text").set_value("It is the cheapest.")
    app.text_input(key="decision.name").set_value("Manager")
    decision = opened(press(app, "Record the decision")).review.decision
    assert decision.threshold == 0.37
    result = compare_tables(app.session_state.workspace.table(), settings.replace(threshold=0.37, goal=None))
    assert decision.fingerprint == fingerprint(model_of(result, decision.model))
    assert decision.fingerprint in words(app)
