import sqlite3
from contextlib import closing

import engine
from engine.scoring import fingerprint, from_json
from tests.app import checked, open_page
from tests.ui.reviewing import downloads  # noqa: F401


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
