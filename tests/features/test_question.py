"""From a table to the question: target, classes, features and rows."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.tables.samples import SAMPLES
from tests.generate import codes, loans, note_of, probabilities


def kinds(result):
    return {feature["name"]: feature["kind"] for feature in result.to_dict()["features"]}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_default_target_of_each_sample_is_its_class(name):
    result = engine.compare(engine.load_sample(name), models=["lda"])
    assert result.target == SAMPLES[name].settings.target
    assert note_of(result, "target").columns == (result.target,)


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [("Yes", "No", "Yes"), (True, False, "True"), (1, 0, "1"), (1, -1, "1"), ("paid", "late", "late"), (1, 2, "2")],
)
def test_the_positive_class_is_the_evident_one_else_the_rarer(common, rare, positive):
    frame = loans()
    assert engine.compare(frame.assign(late=frame.late.map({"no": common, "yes": rare})), "late").positive == positive


def test_booleans_and_two_valued_numbers_are_categorical():
    frame = loans().assign(owner=np.arange(240) % 2 == 0, term=np.resize([36, 60, 60], 240), age=np.arange(240) % 7)
    found = kinds(engine.compare(frame, "late"))
    assert [found[name] for name in ("owner", "term", "age")] == ["categorical", "categorical", "numeric"]


def test_identifiers_and_dates_are_set_aside_unless_named():
    frame = loans().assign(account=[f"AC-{7000 + i}" for i in range(240)], opened=pd.date_range("2020", periods=240))
    result = engine.compare(frame, "late")
    assert list(kinds(result)) == ["income", "ratio", "region"]
    assert {"identifier", "date"} <= codes(result)
    assert kinds(engine.compare(frame, "late", features=["opened", "income"]))["opened"] == "numeric"


def test_rows_without_a_class_are_counted_with_their_lines():
    frame = loans()
    frame.loc[[3, 9], "late"] = None
    result = engine.compare(frame, "late")
    assert result.to_dict()["rows"] == {"read": 240, "used": 238, "evaluated": 238}
    assert note_of(result, "missing_target").figures["rows"] == 2
    assert set(range(1, 241)) - set(result.predictions().line) == {4, 10}


def test_complete_rows_only():
    frame = loans()
    frame.loc[:9, "income"] = np.nan
    result = engine.compare(frame, "late", complete_rows=True, validation="train")
    assert note_of(result, "incomplete_rows").figures["rows"] == 10
    np.testing.assert_allclose(
        probabilities(result), probabilities(engine.compare(frame[10:], "late", validation="train"))
    )


def test_a_logged_column():
    frame = loans()
    wanted = engine.compare(frame.assign(income=np.log(frame.income)), "late")
    np.testing.assert_allclose(probabilities(engine.compare(frame, "late", log=["income"])), probabilities(wanted))


def test_rare_levels_are_pooled():
    frame = loans(600).assign(town=[f"t{i % 4}" if i < 520 else f"rare{i % 40}" for i in range(600)])
    result = engine.compare(frame, "late", validation="train")
    assert note_of(result, "rare_levels").figures.items() >= {"pooled": 40, "rows": 80}.items()
    wanted = engine.compare(frame.assign(town=frame.town.str[:2]), "late", validation="train")
    np.testing.assert_allclose(probabilities(result), probabilities(wanted), atol=1e-9)


def test_a_hundred_classes():
    random, truth = np.random.default_rng(0), np.arange(3000) % 100
    frame = pd.DataFrame(random.normal(size=(3000, 2)) + random.normal(size=(100, 2))[truth]).assign(code=truth)
    result = engine.compare(frame, "code", folds=3, types={"code": "categorical"})
    assert len(result.classes) == 100
    assert (result.metrics()["auc"][:4] > 0.75).all()


def test_the_memory_budget_is_checked_before_fitting(monkeypatch):
    frame = loans(60_000)
    monkeypatch.setenv("FOURFOLD_MEMORY_MB", "10")
    with pytest.raises(engine.FourfoldError, match=r"budget is 10 MB.*sample"):
        engine.compare(frame, "late")
    assert engine.compare(frame, "late", sample=2000).to_dict()["rows"]["used"] == 2000


def test_the_callers_frame_is_untouched():
    frame = loans()
    engine.compare(frame, "late", log=["income"])
    pd.testing.assert_frame_equal(frame, loans())


@pytest.mark.parametrize(
    ("change", "settings", "said"),
    [
        ({}, {"target": "laet"}, "Did you mean 'late'"),
        ({}, {"target": "income"}, "'income' holds measurements.*'region' and 'late'"),
        ({"late": "no"}, {}, "'late' has only one class, 'no'"),
        ({}, {"features": ["late"]}, "is the target"),
        ({}, {"features": []}, "No column is left"),
        ({}, {"positive": "maybe"}, "no class called 'maybe'"),
        ({}, {"threshold": 1.5}, "from 0 to 1"),
        ({}, {"folds": 1}, "from 2 to 100"),
        ({}, {"models": ["svm"]}, "no choice of models called 'svm'"),
        ({}, {"fold": 3}, "Did you mean 'folds'"),
        ({}, {"priors": {"no": 0.5, "yes": 0.4}}, "add up to 0.9"),
        ({}, {"priors": {"no": 0.5, "maybe": 0.5}}, "the classes are 'no' and 'yes'"),
        ({"ratio": np.arange(240) % 7 - 3}, {"log": ["ratio"]}, "goes down to -3"),
    ],
)
def test_a_question_that_cannot_be_asked_is_explained(change, settings, said):
    with pytest.raises(engine.FourfoldError, match=said):
        engine.compare(loans().assign(**change), **{"target": "late", **settings})


def test_a_level_called_none_is_still_a_level_in_a_few_new_rows(tmp_path):
    frame = loans().replace({"region": {"east": "None"}, "late": {"no": "NA"}})
    frame.to_csv(tmp_path / "train.csv", index=False)
    few = frame[(frame.region == "None") & (frame.late == "NA")][:2].assign(ratio=[0.3, "n/a"])
    few.to_csv(tmp_path / "few.csv", index=False)
    result = engine.compare(tmp_path / "train.csv", "late", test=tmp_path / "few.csv", models=["lda"])
    assert list(result.predictions().truth) == ["NA", "NA"]
    note = note_of(result, "missing_values")
    assert (note.columns, note.figures) == (("ratio",), {"rows": 1, "blanks": [1]})
    scored = engine.FittedModel.from_comparison(result).predict(tmp_path / "few.csv")
    assert scored["lda:yes"].tolist() == pytest.approx(result.predictions()["lda:yes"].tolist())
