"""Data that break the textbook estimators get a good classifier and the right note. Clean data get no note."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import engine
from tests.generate import codes, loans, note_of, probabilities

LINEAR = ["logistic", "lda", "qda"]


def fit(frame, **settings):
    return engine.compare(frame, "late", **{"validation": "train", **settings})


def errors(result):
    assert not result.failures
    return result.metrics()["error"].drop("baseline")


@pytest.mark.parametrize("seed", range(5))
def test_clean_data_get_no_notes(seed):
    assert codes(engine.compare(loans(300, 2 + seed % 2, seed), "late")) == set()


@pytest.mark.parametrize("value", [2024, "same", np.nan, np.resize([0.3, 0.1 + 0.2], 240)])
def test_a_constant_column_is_left_out(value):
    result = fit(loans().assign(year=value))
    assert "year" in note_of(result, "constant").columns
    np.testing.assert_allclose(probabilities(result), probabilities(fit(loans())), atol=1e-12)


@pytest.mark.parametrize("ridge", [0, 5])
@pytest.mark.parametrize(
    "copy",
    [
        lambda x: x.income / 12,
        lambda x: 3 - x.income / 1e4 + 7 * x.ratio,
        lambda x: x.region.str.upper() + "!",
        lambda x: x.region == "east",
        lambda x: x.region.map({"east": 1.5, "north": 2, "west": 7}),
        lambda x: x.ratio + (x.region == "west"),
    ],
)
def test_a_collinear_column_is_as_if_absent(copy, ridge):
    result = fit(loans().assign(extra=copy), models=LINEAR, ridge=ridge)
    assert note_of(result, "collinear").column == "extra"
    assert codes(result) == {"collinear", "optimistic"}
    np.testing.assert_allclose(
        probabilities(result), probabilities(fit(loans(), models=LINEAR, ridge=ridge)), atol=1e-8
    )


def test_columns_that_share_only_one_level_count_it_once():
    frame = loans(400)
    frame["branch"] = np.where(frame.region == "east", "city", np.resize(["coast", "hills"], 400))
    result = fit(frame, models=LINEAR)
    assert note_of(result, "collinear").columns == ("region", "branch")
    wanted = fit(frame.assign(branch=frame.branch == "hills"), models=LINEAR)
    np.testing.assert_allclose(probabilities(result), probabilities(wanted), atol=1e-8)


def test_strong_correlation_is_not_collinearity():
    year = np.resize(np.arange(2001, 2006), 240)
    assert codes(fit(loans().assign(year=year, squared=year**2))) == {"optimistic"}


def test_a_column_that_is_constant_in_one_fold_is_noted():
    frame = loans().assign(fees=0.0, fold=np.arange(240) % 4)
    frame.loc[[0, 4, 8, 12], "fees"] = [1, 2, 3, 4]
    result = engine.compare(frame, "late", fold_column="fold")
    assert "fees" in note_of(result, "constant").columns
    assert np.isfinite(probabilities(result)).all()


def separable(features, truth):
    """By linear programming: is there a direction that lowers no row's margin over any class and raises some?"""
    rows, classes = np.column_stack([features, np.ones(len(truth))]), np.eye(truth.max() + 1)
    margins = np.einsum("iok,ij->iokj", classes[truth, None] - classes, rows).reshape(len(rows) * len(classes), -1)
    return -linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun > 1e-6


def test_separation_is_reported_exactly_when_no_finite_estimate_exists():
    random, outcomes = np.random.default_rng(0), []
    for _ in range(250):
        rows, classes = random.integers(10, 60), random.integers(2, 4)
        truth = np.arange(rows) % classes
        features = random.normal(size=(rows, random.integers(1, 5))) + random.uniform(0, 2.5) * truth[:, None]
        features = np.round(features) if random.random() < 0.5 else features  # ties make it quasi-complete
        noted = "separation" in {note.code for note in engine.LogisticRegression().fit(features, truth).notes_}
        assert noted == separable(features, truth)
        outcomes.append(noted)
    assert 0.2 < np.mean(outcomes) < 0.8


def test_a_pure_level_is_separation_and_barely_moves_the_other_rows():
    frame = loans(3000)
    pure = frame.index[frame.late == "yes"][:5]
    result = fit(frame.assign(region=frame.region.mask(frame.index.isin(pure), "south")))
    assert codes(result, "logistic") == {"separation"}
    assert codes(result, "qda") == {"shrinkage"}
    np.testing.assert_allclose(
        np.delete(probabilities(result), pure, 0), probabilities(fit(frame.drop(pure))), atol=0.03
    )


@pytest.mark.parametrize("far", [1e3, 1e6, 1e9])
def test_a_far_outlier_is_not_separation(far):
    frame = loans()
    frame.loc[frame.index[frame.late == "no"][0], "income"] = 1e4 * far
    assert codes(fit(frame), "logistic") == set()


def test_extreme_imbalance_with_a_rare_level_has_a_finite_estimate():
    frame = loans(40_000).assign(late="no")
    frame.loc[:39, "late"] = "yes"
    frame.loc[35:40, "region"] = "south"
    result = fit(frame)
    assert codes(result, "logistic") == set()
    assert probabilities(result, "logistic")[35:41, 1].mean() == pytest.approx(5 / 6, abs=1e-6)


@pytest.mark.parametrize("classes", [2, 4])
def test_more_columns_than_rows(classes):
    random, truth = np.random.default_rng(0), np.arange(48) % classes
    frame = pd.DataFrame(random.normal(size=(48, 300)) + 0.55 * random.normal(size=(classes, 300))[truth])
    result = engine.compare(frame.assign(late=truth), "late")
    assert codes(result) == {"shrinkage", "separation"}
    assert len(result.to_dict()["features"]) == 300
    assert errors(result).max() < 0.1


def test_a_copy_is_still_collinear_among_more_columns_than_rows():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 40))).assign(late=np.arange(20) % 2)
    result = fit(frame.assign(copy=2 * frame[3]), models=LINEAR)
    assert "copy" in note_of(result, "collinear").columns
    np.testing.assert_allclose(probabilities(result), probabilities(fit(frame, models=LINEAR)), atol=1e-8)


@pytest.mark.parametrize("validation", ["cv", "loo", "holdout", "train"])
@pytest.mark.parametrize("rows", [1, 2, 3])
def test_a_tiny_class_is_kept(rows, validation):
    result = engine.compare(engine.load_sample("iris")[: 100 + rows], "species", validation=validation)
    assert note_of(result, "small_class").labels == ("virginica",)
    assert "shrinkage" in codes(result, "qda")
    assert errors(result).max() < 0.08
    undefined = rows == 1 and validation in ("cv", "loo")
    assert (result.to_dict()["models"]["lda"]["metrics"]["log_loss"] is None) == undefined
    assert ("undefined_metric" in codes(result, "lda")) == undefined


def test_a_column_that_is_constant_inside_one_class_is_shrunk():
    frame = loans(400)
    frame["arrears"] = (frame.late == "yes") * np.random.default_rng(0).exponential(100, 400)
    result = engine.compare(frame, "late")
    assert codes(result, "qda") == codes(result, "nb") == {"shrinkage"}
    assert codes(result, "lda") == set()
    assert errors(result)[["qda", "nb"]].max() < 0.08


@pytest.mark.parametrize(
    "leak",
    [
        lambda x: x.late.str[0] + "_code",
        lambda x: (x.late == "yes") * 5 + (x.late == "very") * 2,
        lambda x: x.ratio + x.late.map({"no": 0, "very": 3, "yes": 6}),
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_leak_is_kept_with_a_warning(leak, classes):
    result = engine.compare(loans(classes=classes).assign(letter=leak), "late")
    assert result.notes[0].code == "leak"
    assert result.notes[0].column == "letter"
    assert errors(result).max() <= 0.02


def test_leaks_among_the_samples_and_in_blanks():
    assert note_of(engine.compare(engine.load_sample("smarket"), "Direction"), "leak").column == "Today"
    assert note_of(fit(loans().assign(paid=lambda x: x.income.where(x.late == "no") ** 2)), "leak").column == "paid"
    for name in ("iris", "wine", "penguins", "breast-cancer", "default"):
        assert "leak" not in codes(engine.compare(engine.load_sample(name), models=["lda"]))


def test_blanks_are_filled_from_the_training_rows_only():
    train, test = loans(), loans(30, seed=1)
    train.loc[:20, "income"], test.loc[:9, "income"] = np.nan, np.inf
    result = engine.compare(train, "late", test=test)
    note = note_of(result, "missing_values")
    assert dict(zip(note.columns, note.figures["blanks"], strict=True))["income"] == 31
    filled = (x.replace(np.inf, np.nan).fillna({"income": train.income.mean()}) for x in (train, test))
    wanted = engine.compare(next(filled), "late", test=next(filled), models=LINEAR)
    np.testing.assert_allclose(probabilities(result)[:, :6], probabilities(wanted), atol=1e-9)
    without = engine.compare(train.drop(columns="income"), "late", test=test)
    np.testing.assert_allclose(probabilities(result, "nb")[:10], probabilities(without, "nb")[:10], atol=1e-12)


def test_an_unseen_level_counts_as_blank():
    test = loans(20, seed=1)
    result = engine.compare(loans(), "late", test=test.assign(region=["south"] * 5 + list(test.region[5:])))
    assert note_of(result, "unseen_level").labels == ("south",)
    blank = engine.compare(loans(), "late", test=test.assign(region=[None] * 5 + list(test.region[5:])))
    np.testing.assert_allclose(probabilities(result), probabilities(blank), atol=1e-12)


def test_posteriors_that_round_to_one_are_still_ranked_and_scored():
    far = pd.DataFrame({"ratio": np.arange(100.0, 120), "late": ["no"] * 10 + ["yes"] * 10})
    result = engine.compare(loans(), "late", features=["ratio"], test=far, models=["logistic", "lda"])
    assert (probabilities(result, "lda")[:, 1] == 1).all()
    assert list(result.metrics()["auc"][:2]) == [1, 1]
    assert 100 < result.metrics()["log_loss"]["lda"] < 2000


CELLS = st.sampled_from([0, 1, 1, 2, -1, 0.5, 1e-300, 1e300, -1e308, 1e15, np.nan, np.inf])
WORDS = st.sampled_from(["a", "b", "b", "A ", "c", "None", "", None, "1", "=1+1"])


@settings(max_examples=400)
@given(st.data(), st.integers(0, 14), st.sampled_from(["cv", "cv", "loo", "holdout", "train"]))
def test_any_small_table_gives_a_sound_result_or_the_engines_error(data, rows, validation):
    kinds = data.draw(
        st.lists(st.sampled_from([CELLS, WORDS, st.integers(0, 5), st.booleans()]), min_size=1, max_size=4)
    )
    kinds.append(st.sampled_from(["x", "y", "x", "y", "z", None]))
    frame = pd.DataFrame(
        {f"c{j}": data.draw(st.lists(kind, min_size=rows, max_size=rows)) for j, kind in enumerate(kinds)}
    )
    group = data.draw(st.sampled_from([None, None, None, "c0"]))
    metric = data.draw(st.sampled_from(["auc", "error", "f1", "mcc", "log_loss"]))
    try:
        result = engine.compare(frame, frame.columns[-1], validation=validation, group=group, metric=metric)
    except engine.FourfoldError:
        return
    json.dumps(result.to_dict(), allow_nan=False)
    assert str(result)
    by_model = probabilities(result).reshape(len(result.evaluated), len(result.scored), len(result.classes))
    np.testing.assert_allclose(by_model.sum(axis=2), 1)


def test_qda_does_not_borrow_a_pooled_covariance_that_is_mostly_noise():
    random, truth = np.random.default_rng(0), np.arange(1060) % 2
    frame = pd.DataFrame(random.normal(size=(1060, 40)) + 0.63 * truth[:, None]).assign(late=truth)
    result = engine.compare(frame[:60], "late", test=frame[60:])
    assert codes(result, "lda") == set()
    assert errors(result)["qda"] < errors(result)["lda"]  # which uses that covariance as it stands
