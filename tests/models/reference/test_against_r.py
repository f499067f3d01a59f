from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis.decisions import model_notes

CASES = {
    "default-train": ("default", {"target": "default", "features": ["balance", "student"], "validation": "train"}),
    "default-folds": ("default", {"target": "default"}),
    "smarket-test-file": (
        "smarket",
        {"target": "Direction", "features": ["Lag1", "Lag2"], "time_column": "Year", "split_at": 2005},
    ),
    "iris-loo": ("iris", {"target": "species", "validation": "loo"}),
    "iris-mle": ("iris", {"target": "species", "validation": "train", "estimator": "mle"}),
    "wine-folds": ("wine", {"target": "cultivar"}),
    "wine-softmax": ("wine", {"target": "cultivar", "features": ["alcohol", "malic_acid", "ash"]}),
    "cancer-folds": ("breast-cancer", {"target": "diagnosis"}),
}


@pytest.mark.parametrize("name", CASES)
def test_every_probability_is_rs(name):
    sample, settings = CASES[name]
    frame, wanted = engine.load_sample(sample), pd.read_csv(Path(__file__).with_name(f"{name}.csv.gz"))
    if "fold" in wanted:
        frame["fold"], settings = wanted.pop("fold"), {**settings, "fold_column": "fold"}
    result = engine.compare(frame, models={column.split(":")[0] for column in wanted}, **settings)
    tolerance = 1e-5 if name == "wine-softmax" else 1e-7  # nnet's optimiser stops early
    np.testing.assert_allclose(result.predictions()[wanted.columns], wanted, rtol=0, atol=tolerance)
    assert not [note for model in result.scored for note in model_notes(result, model)]


@pytest.mark.parametrize(
    ("settings", "confusion"),
    [
        ({}, [[9644, 23], [252, 81]]),
        ({"threshold": 0.2}, [[9432, 235], [138, 195]]),
        ({"threshold": 0.2, "estimator": "mle"}, [[9431, 236], [138, 195]]),
    ],
)
def test_the_textbook_tables_for_lda_on_credit_default(settings, confusion):
    result = engine.compare(engine.load_sample("default"), **CASES["default-train"][1], **settings).to_dict()
    assert result["models"]["lda"]["confusion"] == confusion
    assert result["models"]["lda"]["metrics"]["auc"] == pytest.approx(0.9495584, abs=1e-7)
    assert result["baseline"]["metrics"]["error"] == pytest.approx(0.0333)


def test_a_test_table_gives_what_the_split_in_time_gives():
    market, settings = engine.load_sample("smarket"), {"target": "Direction", "features": ["Lag1", "Lag2"]}
    result = engine.compare(market[market.Year < 2005], test=market[market.Year == 2005], **settings)
    wanted = pd.read_csv(Path(__file__).with_name("smarket-test-file.csv.gz"))
    np.testing.assert_allclose(result.predictions()[wanted.columns], wanted, rtol=0, atol=1e-7)
    assert result.to_dict()["models"]["qda"]["confusion"] == [[30, 81], [20, 121]]
