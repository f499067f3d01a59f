"""The scikit-learn classes go by a column's values, however a frame stores them."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import engine

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "income": RANDOM.normal(50, 9, 200).round(3),
        "owner": RANDOM.integers(0, 2, 200),
        "region": RANDOM.choice(["east", "north", "west"], 200),
    }
)
X.loc[5, "income"] = np.nan
Y = RANDOM.normal(size=200) + X["income"].fillna(50) / 9 + X["owner"] > 6
STORED = {
    "plain": X,
    "objects": X.astype(object),
    "decimals": X.assign(income=[None if np.isnan(it) else Decimal(str(it)) for it in X["income"]]),
    "text": X.assign(income=X["income"].astype("str").fillna("?")),
    "floats": X.astype({"owner": float}),
    "bool": X.astype({"owner": bool}),
    "nullable bool": X.astype({"owner": "boolean"}),
    "bool objects": X.astype({"owner": bool}).astype(object),
    "bool category": X.astype({"owner": bool}).astype({"owner": "category"}),
}


@pytest.mark.parametrize("kind", [engine.LogisticRegression, engine.NaiveBayes])
@pytest.mark.parametrize("fitted", STORED)
def test_storage_changes_no_prediction(kind, fitted):
    expected, model = kind().fit(X, Y).predict_proba(X), kind().fit(STORED[fitted], Y)
    for rows in STORED.values():
        np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-9)
        np.testing.assert_allclose(model.predict_proba(rows[5:6]), expected[5:6], atol=1e-9)


def test_dates_are_days_and_codes_in_text_stay_categories():
    days = X["income"].round()
    dated = X.assign(
        income=pd.to_datetime(days, unit="D"), region=X["region"].map({"east": "1", "north": "2", "west": "3"})
    )
    expected = engine.LDA().fit(plain := X.assign(income=days), Y).predict_proba(plain)
    np.testing.assert_allclose(engine.LDA().fit(dated, Y).predict_proba(dated), expected, atol=1e-9)


def test_a_word_among_numbers_is_named():
    rows = X.astype(object)
    rows.loc[7, "income"] = "ask again"
    with pytest.raises(engine.FourfoldError, match=r"'income'.*'ask again'"):
        engine.LDA().fit(rows, Y)
    with pytest.raises(engine.FourfoldError, match=r"'income'.*'ask again'"):
        engine.LDA().fit(X, Y).predict(rows)
