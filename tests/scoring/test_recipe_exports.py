"""An export takes raw rows, and applies the model's recipe as `predict` does."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

import engine
from engine.present.prediction import case_fields, score_case
from engine.scoring.exports.files import export_python, export_sql
from tests.expressions.targets import TABLE, run_python, run_query
from tests.generate import LOAN_RECIPE, loan_book


def dated(rows, seed):
    book = loan_book(rows, seed)
    days = np.random.default_rng(seed).integers(0, 9000, (2, rows)).astype("timedelta64[D]")
    born, issued = np.datetime64("1965-01-01") + days[0], np.datetime64("2000-01-01") + days[1]
    return book.assign(born=born.astype(str), issued=issued.astype(str))


@pytest.mark.parametrize("model", ["lda", "scorecard"])
def test_exports_derive_the_columns_that_predict_does(model, tmp_path):
    more = {"age": "YEARS_BETWEEN(born, issued)", "far": "region = '서울'", "half": "IF(age > 30, 0.5, 1.5)"}
    settings = LOAN_RECIPE | {"derive": LOAN_RECIPE["derive"] | more, "exclude": ["recovered", "months", "region"]}
    fitted = engine.FittedModel.from_comparison(engine.compare(dated(900, 0), models=model, folds=3, **settings))
    later = dated(60, 1).drop(columns=["status", "recovered"])
    later.loc[7, "region"] = "Seoul"
    warned = fitted.predict(later)["warnings"].astype("str").str.contains("region")
    reads_region = "far" in [feature.name for feature in fitted.contents.features]
    assert list(np.flatnonzero(warned)) == [7] * reads_region
    assert reads_region or model == "scorecard"
    expected, source = fitted.predict(later)[f"{model}:yes"], export_python(fitted.contents).decode()
    with closing(sqlite3.connect(":memory:")) as connection:
        queried = run_query(connection, "sqlite", export_sql(fitted.contents, "sqlite", TABLE).decode(), later)
    for found in (queried, run_python(source, later, tmp_path)):
        np.testing.assert_allclose(found[f"{model}:yes"].astype(float), expected, atol=1e-9)
        assert list(found["warnings"].astype("str").str.contains("region")) == list(warned)
    exec(source, printed := {})
    printed["self_test"]()


def test_one_case_is_typed_as_a_raw_row():
    more = {"age": "DAYS_BETWEEN(born, issued)", "far": "region = '서울'"}
    settings = LOAN_RECIPE | {"derive": LOAN_RECIPE["derive"] | more, "exclude": ["recovered", "months", "region"]}
    fitted = engine.FittedModel.from_comparison(engine.compare(dated(900, 0), models="lda", folds=3, **settings))
    fields, later = case_fields(fitted.contents), dated(3, 1)
    assert {field.name for field in fields} == set(fitted.contents.schema.kinds) >= {"months", "region"}
    for place, expected in enumerate(fitted.predict(later)["lda:yes"]):
        typed = {field.name: later.loc[place, field.name] for field in fields}
        assert score_case(fitted.contents, typed).frame()["lda:yes"][0] == pytest.approx(expected)
    assert len(score_case(fitted.contents, {field.name: field.typical for field in fields}).frame()) == 1
