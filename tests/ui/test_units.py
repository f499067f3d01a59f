"""A changed unit is converted or confirmed where the file was given, and the choice can be taken back."""

import engine
from tests.app import checked, errors, open_page
from tests.ui.test_errors_page import give
from ui.sources import Upload, uploaded

ROWS = engine.load_sample("default")[:300]
IN_CENTS = ROWS.assign(balance=100 * ROWS["balance"]).to_csv(index=False).encode()


def test_rows_to_score_wait_for_the_unit():
    app = give(open_page("predict", models=["lda"]), "june.csv", ROWS.to_csv(index=False).encode())
    expected = app.dataframe[0].value["lda:Yes"].tolist()
    give(app, "july.csv", IN_CENTS)
    assert "balance=0.01" in errors(app)[0]
    assert not app.dataframe
    checked(app.selectbox("predict.reading.units.balance").set_value("0.01").run())
    assert app.dataframe[0].value["lda:Yes"].tolist() == expected
    checked(app.selectbox("predict.reading.units.balance").set_value("same").run())
    assert app.dataframe[0].value["warnings"].notna().any()
    checked(app.selectbox("predict.reading.units.balance").set_value(None).run())
    assert errors(app)
    assert not app.dataframe


def test_a_test_file_waits_for_the_unit():
    app = open_page("compare", models=["lda"])
    work = app.session_state.workspace
    work.set_exactly(work.settings, uploaded(Upload("july.csv", IN_CENTS)))
    assert "balance=0.01" in errors(checked(app.run()))[0]
    checked(app.selectbox("test.units.balance").set_value("0.01").run())
    assert not errors(app)
    assert work.test_table().frame["balance"].max() < 3000
