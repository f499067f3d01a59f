"""The recipe's controls write formulas, read them back to be edited, and leave no trace once they are removed."""

import numpy as np
import pandas as pd
import pytest

from engine.settings import Settings
from tests.app import charts, checked, errors, go_to, open_page, upload, words
from tests.generate import loan_book

pytestmark = pytest.mark.slow


def press(app, label, place=0):
    return checked([button for button in app.button if button.label == label][place].click().run())


def put(app, kind, name, value):
    widget = next(it for it in app.get(kind) if it.key == f"recipe.{name}")
    return checked(widget.set_value(value).run())


def settings(app):
    return app.session_state.workspace.settings


def test_a_new_column_is_added_edited_used_and_removed():
    app = open_page("data", controls=[("data.recipe", "columns")])
    before = settings(app)
    press(app, "Add this column")
    assert settings(app).derive == ("balance per income=balance / income",)
    assert "Add this column" not in [button.label for button in app.button]
    assert "Add this column" in [button.label for button in press(app, "Add another column").button]
    put(press(app, "Edit"), "selectbox", "right", "balance")
    put(put(app, "selectbox", "left", "income"), "text_input", "name", "cover")
    press(app, "Save the change")
    assert settings(app).derive == ("cover=income / balance",)
    assert "cover" in [feature.name for feature in app.session_state.workspace.design().features]
    assert settings(press(app, "Remove")) == before


def test_a_step_that_another_uses_stays_and_a_wrong_formula_changes_nothing():
    app = open_page("data", controls=[("data.recipe", "columns")], derive="half=balance/2", where="half > 100")
    before = settings(app)
    assert "half" in errors(press(app, "Remove"))[0]
    put(press(app, "Edit"), "text_area", "formula", "balanse / 2")
    assert "'balance'" in errors(app)[0]
    assert settings(app) == before
    for page in ("compare", "errors", "models", "boundaries", "predict"):
        assert not errors(go_to(app, page))


def test_a_number_is_cut_before_it_is_predicted():
    app = open_page("data")
    before = settings(app)
    checked(app.selectbox("target").set_value("income").run())
    assert settings(app) == before
    put(app, "number_input", "cut.income", 50_000.0)
    rich = (app.session_state.workspace.table().frame["income"] >= 50_000).sum()
    assert f"yes {rich:,}" in words(app)
    assert [trace["name"] for trace in charts(app)[0]["data"]] == ["Not the event", "Event"]
    press(app, "Predict this outcome")
    assert settings(app).only(["target", "derive"]) == Settings(target="outcome", derive="outcome=income >= 50000")
    assert settings(press(app, "Remove this outcome")) == before


def test_a_file_of_numbers_alone_is_offered_a_cut():
    frame = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (200, 3)), columns=["a", "b", "y"])
    app = upload(open_page("data"), "numbers.csv", frame.to_csv(index=False).encode())
    checked(app.button("refused.cut").click().run())
    assert "200 rows to predict 'high y' from 2 features" in words(app)


def test_conditions_and_merged_levels_on_an_upload():
    book = loan_book().assign(day=pd.date_range("2020-01-01", periods=600, freq="12h"))
    app = upload(open_page("data"), "book.csv", book.to_csv(index=False).encode())
    app.session_state.workspace.controls["data.recipe"] = "rows"
    put(put(checked(app.run()), "selectbox", "column", "day"), "selectbox", "test", "BETWEEN")
    press(put(app, "date_input", "end1.day", pd.Timestamp("2020-01-31").date()), "Add this condition")
    assert "62 rows used" in words(app)
    written = settings(app)
    assert settings(press(press(app, "Edit"), "Save the change")) == written
    app.session_state.workspace.controls["data.recipe"] = "columns"
    put(checked(app.run()), "button_group", "way", "merged")
    press(put(app, "multiselect", "group0.region", ["Öst", "서울"]), "Add this column")
    assert list(app.session_state.workspace.table().labels("region merged").categories) == [
        "Hunter's Bay",
        "Öst or 서울",
    ]
