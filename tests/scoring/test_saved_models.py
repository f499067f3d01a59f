"""A saved model reproduces its fit, keeps every row, and refuses a damaged file in words."""

import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import engine
from engine import FittedModel, FourfoldError
from engine.models.registry import DEFAULT_MODELS
from engine.scoring.format import from_json, to_json
from engine.scoring.scoring import one_case, score

FORMAT_1 = Path(__file__).parent / "format_1"
EVERY_STEP = {
    "features": ["size", "wait", "visits", "grade", "smooth", "town", "member", "joined"],
    "log": ["size", "wait"],
    "densities": {"visits": "poisson", "grade": "categorical", "smooth": "kernel"},
    "types": {"town": "categorical"},
}


def messy(rows=600):
    random = np.random.default_rng(0)
    k = random.integers(3, size=rows)
    frame = {
        "size": random.lognormal(k / 2),
        "wait": random.exponential(1 + k).round(1),
        "visits": random.poisson(2 + k),
        "grade": random.binomial(4, 0.3 + k / 5),
        "smooth": np.where(random.random(rows) < 0.1, np.nan, random.normal(k)),
        "town": np.where(
            random.random(rows) < 0.1, random.integers(3, 40, rows), (k + random.integers(2, size=rows)) % 3
        ),
        "member": random.integers(2, size=rows),
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows) + 50 * k, "D"),
        "kind": np.array(["가", "b", "c, d"])[k],
    }
    return pd.DataFrame(frame).assign(town=lambda own: "town " + own["town"].astype(str))


def reloaded(result, model=None):
    return FittedModel(from_json(to_json(FittedModel.from_comparison(result, model).contents)))


@pytest.fixture(scope="module")
def credit():
    settings = {"features": ["balance", "student"], "models": ["lda"], "threshold": 0.2, "estimator": "mle"}
    return reloaded(engine.compare(engine.load_sample("default"), "default", **settings))


@pytest.mark.parametrize("model", DEFAULT_MODELS)
def test_a_saved_model_reproduces_the_fit_to_all_rows(model, tmp_path):
    frame, shared = messy(), {"models": [model], **EVERY_STEP}
    FittedModel.from_comparison(engine.compare(frame, "kind", validation="holdout", **shared)).save(tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_bytes())["features"][5]["has_other"]
    expected = engine.compare(frame, "kind", validation="train", **shared).predictions()
    frame.iloc[:, ::-1].to_csv(tmp_path / "rows.csv", index=False)
    found = FittedModel.load(tmp_path / "m.json").predict(tmp_path / "rows.csv")
    columns = list(expected.filter(like=":"))
    assert list(found.columns[-3:]) == columns
    assert found[columns].to_numpy() == pytest.approx(expected[columns].to_numpy(), abs=1e-10)
    assert found[f"{model}_predicted"].tolist() == expected[f"{model}_predicted"].tolist()


def test_the_probabilities_are_scikit_learns_and_the_threshold_is_kept(credit):
    frame = engine.load_sample("default").set_axis(range(5, 10_005))
    numbers = np.column_stack([frame["balance"], frame["student"] == "Yes"])
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(numbers, frame["default"]).predict_proba(numbers)[:, 1]
    found = credit.predict(frame)
    assert found["lda:Yes"].to_numpy() == pytest.approx(expected)
    assert ((found["lda_predicted"] == "Yes") == (expected > 0.2)).all()
    assert found.index.equals(frame.index)


@pytest.mark.parametrize(
    "decision",
    [
        {"goal": "count", "review_count": 20},
        {"goal": "cost", "costs": [[0, 1, 1], [5, 0, 1], [9, 2, 0]], "base_rate": 0.6},
        {"goal": "recall", "min_recall": 0},
    ],
)
def test_the_decision_rule_is_saved(decision):
    result = engine.compare(messy(), "kind", models=["qda"], validation="train", **decision)
    found = reloaded(result).predict(messy())
    assert found["qda_predicted"].tolist() == result.predictions()["qda_predicted"].tolist()


def test_a_threshold_that_rounds_to_one_is_saved_exactly():
    frame = engine.load_sample("breast-cancer")
    result = engine.compare(frame, "diagnosis", models=["nb"], validation="train", goal="count", review_count=50)
    assert (reloaded(result).predict(frame)["nb_predicted"] == "malignant").sum() == 50


def test_doubtful_rows_are_kept_and_flagged(credit):
    rows = pd.DataFrame({"Student ": ["no", "Maybe", None, "Yes", "Yes"], "balance": [900, 900, np.nan, 90_000, 2700]})
    found = credit.predict(rows)
    assert found["warnings"].astype("str").fillna("").tolist() == [
        "",
        "student has a new level",
        "balance is blank; student is blank",
        "balance is far outside the training range",
        "",
    ]
    assert found["lda:Yes"].between(0, 1).all()
    typed = score(credit.contents, one_case(credit.contents, {"balance": 900.0, "student": "No"}))
    assert typed.frame()["lda:Yes"][0] == pytest.approx(found["lda:Yes"][0])


@pytest.mark.parametrize("model", DEFAULT_MODELS)
@pytest.mark.parametrize("choices", [{"tune": True}, {"max_features": 2}])
def test_a_tuned_or_narrowed_fit_is_saved_with_only_the_columns_that_it_needs(model, choices):
    frame = messy(300)
    result = engine.compare(frame, "kind", models=[model], validation="train", **choices)
    saved = reloaded(result)
    needed = [feature.name for feature in saved.contents.features]
    assert len(needed) <= choices.get("max_features", 8)
    found, expected = (it.filter(like=":").to_numpy() for it in (saved.predict(frame[needed]), result.predictions()))
    assert found == pytest.approx(expected, abs=1e-9)


def test_a_wide_fit_is_saved_without_a_matrix_of_columns_by_columns():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(30, 600))).add_prefix("g").assign(kind=["a", "b"] * 15)
    result = engine.compare(frame, "kind", models=["qda"], validation="train")
    saved = reloaded(result)
    assert saved.contents.classifier.stored_numbers < 600**2 / 10
    assert saved.predict(frame)["qda:a"].to_numpy() == pytest.approx(result.predictions()["qda:a"].to_numpy())


def test_a_missing_column_is_named(credit):
    with pytest.raises(FourfoldError, match="lacks 'balance'"):
        credit.predict(pd.DataFrame({"student": ["No"], "income": [1.0]}))


def test_marks_for_missing_are_part_of_the_model():
    frame = engine.load_sample("default")[:2000]
    model = reloaded(engine.compare(frame, "default", features=["balance"], models=["lda"], missing=["-999"]))
    assert model.predict(pd.DataFrame({"balance": [-999.0, 5.0]}))["warnings"][0] == "balance is blank"


@pytest.mark.parametrize("model", DEFAULT_MODELS)
def test_format_1_files_still_give_their_probabilities(model):
    stored = pd.read_csv(FORMAT_1 / "scored.csv")
    found = FittedModel.load(FORMAT_1 / f"{model}.json").predict(stored[EVERY_STEP["features"]])
    assert found.filter(like=":").to_numpy() == pytest.approx(stored.filter(like=f"{model}:").to_numpy(), abs=1e-12)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        of_objects = isinstance(value, list) and any(isinstance(item, dict) for item in value)
        for key in value if isinstance(value, dict) else range(len(value) if of_objects else min(len(value), 1)):
            yield from places(value[key], (*path, key))


def tuned_document():
    features = ["size", "smooth", "town"]
    result = engine.compare(messy(300), "kind", features=features, models=["logistic"], validation="train", tune=True)
    return to_json(FittedModel.from_comparison(result).contents)


@pytest.mark.parametrize("model", ["lda", "qda", "nb", "tuned"])
def test_any_damage_is_refused_in_words_or_does_no_harm(model):
    document = json.loads(tuned_document() if model == "tuned" else (FORMAT_1 / f"{model}.json").read_bytes())
    refused = 0
    for path in list(places(document))[1:]:
        for junk in (..., None, "x", -1, [], [[1], 2], float("nan"), 1e308, 10**400):
            holder = damaged = copy.copy(document)
            for key in path[:-1]:
                holder[key] = copy.copy(holder[key])
                holder = holder[key]
            holder.pop(path[-1]) if junk is ... else holder.__setitem__(path[-1], junk)
            try:
                contents = from_json(json.dumps(damaged))
                scores = score(contents, one_case(contents, {"size": 2.0, "smooth": 1.0}))
            except FourfoldError:
                refused += 1
            else:
                assert np.exp(scores.log_posterior).sum() == pytest.approx(1), path
    assert refused > 500


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:500], "breaks off"),
        (lambda data: b"\x80\x04\x95 a pickle", "not a saved Fourfold model"),
        (lambda data: b"[" * 100_000, "not a saved Fourfold model"),
        (lambda data: data.replace(b'"format": 1', b'"format": 4'), "Upgrade Fourfold"),
        (lambda data: data.replace(b'"weights"', b'"wait"'), "'rule.weights' is missing"),
    ],
)
def test_a_damaged_file_says_what_is_wrong(change, message):
    with pytest.raises(FourfoldError, match=message):
        from_json(change((FORMAT_1 / "lda.json").read_bytes()))
