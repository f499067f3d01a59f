"""The tuned models: what they find, what they keep, and that nothing leaks."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import engine
from engine.analysis.fitted import fit_all_rows
from engine.analysis.tuning import selected_columns, tuned_parameters, tuning_phrases
from engine.models.registry import DEFAULT_MODELS
from engine.models.tuning import inner
from engine.models.tuning.calibration import fit_weights
from engine.threads import heartbeat
from tests.generate import codes, loans, probabilities

CLASSIFIERS = {"logistic": engine.LogisticRegression, "lda": engine.LDA, "qda": engine.QDA, "nb": engine.NaiveBayes}


def patients(rows=1200, seed=0):
    """Age bends, the dose acts only with the drug, a blank income matters, and the rest is noise."""
    random = np.random.default_rng(seed)
    age, dose, noise = random.normal(size=(3, rows))
    drug, blank = random.random(rows) < 0.5, random.random(rows) < 0.2
    odds = 1.2 * age**2 - 1.6 + 1.5 * dose * (2 * drug - 1) + 1.5 * blank
    return pd.DataFrame(
        {
            "age": 50 + 10 * age,
            "dose": dose,
            "drug": np.where(drug, "new", "old"),
            "income": np.where(blank, np.nan, random.lognormal(10, 1, rows)),
            "noise": noise,
            "ward": random.choice(list("abcd"), rows),
            "y": np.where(random.random(rows) < expit(odds), "ill", "well"),
        }
    ), expit(odds)


def noise(rows, columns, seed):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(y=np.resize(["a", "b"], rows))


def awkward(rows=150, classes=3):
    frame = loans(rows, classes)
    frame.loc[::9, "income"], frame.loc[::11, "region"] = np.nan, None
    return frame.assign(copy=frame.ratio * 2, mostly_zero=np.where(np.arange(rows) % 10, 0, np.arange(rows)))


def test_tuning_finds_the_curve_the_pair_and_the_blank():
    frame, chance = patients()
    textbook, tuned = (engine.compare(frame, "y", folds=3, tune=tune) for tune in (False, True))
    chosen = tuned_parameters(tuned, "logistic")
    assert chosen["curves"] == ["age"]
    assert tuned_parameters(tuned, "lda")["curves"] == ["age"]
    assert chosen["pairs"] == [["dose", "drug"]]
    assert chosen["telling_blanks"] == ["income"]
    least = -np.log(np.where(frame.y == "ill", chance, 1 - chance)).mean()
    assert tuned.metrics().log_loss["logistic"] < least + 0.04 < textbook.metrics().log_loss["logistic"] - 0.15
    assert (tuned.metrics().log_loss < textbook.metrics().log_loss + 0.01).all()
    assert json.loads(json.dumps([tuned_parameters(tuned, model) for model in DEFAULT_MODELS]))[0] == chosen


def test_pairs_and_curves_are_seldom_found_where_there_are_none():
    found = []
    for seed in range(30):
        frame = noise(400, 6, seed)
        frame["y"] = np.random.default_rng(seed + 99).random(400) < expit(frame.x0 - frame.x1)
        found.append(engine.LogisticRegression(tune=True).fit(frame.drop(columns="y"), frame.y).chosen_)
    assert sum("pairs" in chosen for chosen in found) <= 3
    assert sum("curves" in chosen for chosen in found) <= 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{"tune": True}, {"max_features": 5}, {"tune": True, "max_features": 3, "models": ["lda", "nb"]}]
)
def test_noise_gives_an_auc_of_a_half(settings):
    """Choosing five of these columns before the split gives about 0.8."""
    results = [engine.compare(noise(100, 400, seed), "y", folds=2, **settings).metrics() for seed in range(3)]
    mean = sum(results).drop("baseline") / len(results)
    assert mean.auc.between(0.4, 0.6).all()
    assert "tune" not in settings or (mean.log_loss < 0.8).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"tune": True},
        {"tune": True, "max_features": 2},
        {"max_features": 2, "recalibrate": True, "auto_ridge": True, "auto_shrinkage": True, "blank_flags": True},
        {"merge_levels": ["region"], "curves": ["income"], "pair": ["ratio", "region"]},
    ],
)
def test_the_classes_of_held_out_rows_change_none_of_their_scores(settings):
    frame = awkward().assign(fold=lambda x: np.arange(len(x)) % 2)
    changed = frame.copy()
    changed.loc[frame.fold == 0, "late"] = np.roll(frame.late[frame.fold == 0], 1)
    before, after = (probabilities(engine.compare(x, "late", fold_column="fold", **settings)) for x in (frame, changed))
    assert before.shape[1] == 12
    np.testing.assert_allclose(after[::2], before[::2], atol=1e-10)
    assert np.abs(after[1::2] - before[1::2]).max() > 0.1


@pytest.mark.parametrize(
    "validation",
    [
        {"validation": "holdout"},
        {"validation": "train"},
        {"group": "person", "folds": 3},
        {"time_column": "year", "split_at": "2015"},
        {"time_column": "year", "split_at": "2015", "group": "person"},
        {"test": awkward(60, 4)},
    ],
)
def test_every_validation(validation):
    frame = awkward(200).assign(person=lambda x: np.arange(len(x)) // 2, year=lambda x: 2000 + np.arange(len(x)) // 10)
    result = engine.compare(frame, "late", tune=True, features=list(awkward().drop(columns="late")), **validation)
    assert not result.failures
    assert "too_few_to_tune" not in codes(result)
    assert (result.metrics().auc.drop("baseline") > 0.6).all()


def test_leave_one_out_refits_or_declines():
    result = engine.compare(loans(30), "late", tune=True, validation="loo", models=["lda"])
    alone = engine.LDA(tune=True).fit(loans(30).iloc[1:, :3], loans(30).late[1:])
    np.testing.assert_allclose(probabilities(result)[0], alone.predict_proba(loans(30).iloc[:1, :3])[0], atol=1e-6)
    large = engine.compare(loans(8000), "late", tune=True, validation="loo", models=["logistic"])
    assert "Leave-one-out" in large.failures["logistic"].text


def folds_of(frame, **settings):
    return inner.InnerFolds.of(engine.compare(frame, "late", **settings).prepared.folds.parts[0].rows_by_class())


def test_inner_folds_keep_groups_together_and_never_learn_from_the_future():
    frame = loans(300).assign(person=np.arange(300) // 7, year=2000 + np.arange(300) // 15)
    grouped, timed = folds_of(frame, group="person"), folds_of(frame, group="person", time_column="year", split_at=2016)
    assert (len(grouped.once().tests), len(timed.tests)) == (5, 3)
    for folds in (grouped, timed):
        for train, test in zip(folds.trains, folds.tests, strict=True):
            assert not set(folds.sample.groups[train]) & set(folds.sample.groups[test])
            assert (
                folds is grouped
                or folds.sample.resampling.times[train].max() < folds.sample.resampling.times[test].min()
            )


def test_groups_stop_copies_of_a_row_from_flattering_a_fit():
    frame = noise(40, 60, 0).loc[np.arange(40).repeat(5)]
    x, y = frame.drop(columns="y"), frame.y
    fooled, grouped = (engine.LogisticRegression(tune=True).fit(x, y, groups) for groups in (None, frame.index))
    assert grouped.chosen_["ridge"] > 30 * fooled.chosen_["ridge"]


def test_an_option_set_by_hand_is_kept():
    frame, by_hand = patients(400)[0], {"ridge": 1e6, "lda_shrinkage": 0.37, "qda_shrinkage": 1.0}
    result = engine.compare(
        frame, "y", tune=True, folds=2, densities={"age": "kernel"}, pair=["noise", "ward"], **by_hand
    )
    fits = {model: fit_all_rows(result.prepared, result.settings, model) for model in DEFAULT_MODELS}
    assert not any(name in fit.chosen for fit in fits.values() for name in by_hand)
    assert ["noise", "ward"] in fits["logistic"].chosen["pairs"]
    assert np.abs(fits["logistic"].final.weights[1, :6]).max() < 1e-3
    np.testing.assert_allclose(*fits["qda"].final.whitening)
    assert [density.kind for density in fits["nb"].final.densities].count("kernel") == 1
    firth = engine.compare(frame.drop(columns="income"), "y", tune=True, firth=True, models=["logistic"], folds=2)
    alone = engine.compare(frame.drop(columns="income"), "y", firth=True, models=["logistic"], folds=2)
    assert "setting_unused" in codes(firth)
    np.testing.assert_allclose(probabilities(firth), probabilities(alone), atol=1e-6)


def test_too_few_rows_get_a_stated_default():
    tuned = engine.compare(loans(18), "late", tune=True, folds=3)
    stated = engine.compare(loans(18), "late", ridge=1, lda_shrinkage=0.5, qda_shrinkage=0.5, folds=3)
    assert all("too_few_to_tune" in codes(tuned, model) for model in DEFAULT_MODELS)
    np.testing.assert_allclose(probabilities(tuned), probabilities(stated), atol=1e-7)


@pytest.mark.parametrize("settings", [{"tune": True}, {"recalibrate": True}, {"auto_ridge": True, "max_features": 2}])
def test_set_priors_reweight_the_posterior(settings):
    frame = loans()
    observed, given = (
        probabilities(engine.compare(frame, "late", validation="train", priors=priors, **settings)).reshape(-1, 4, 2)
        for priors in ("observed", {"yes": 0.9, "no": 0.1})
    )
    weights = observed * [0.1, 0.9] / frame.late.value_counts(normalize=True).sort_index().to_numpy()
    np.testing.assert_allclose(given, weights / weights.sum(axis=2, keepdims=True), atol=1e-9)


def test_units_and_spelling_change_no_tuned_probability():
    frame = patients(500)[0]
    changed = frame.assign(
        age=frame.age * 1e-9, income=frame.income * 1e12 + 5, y=frame.y.map({"ill": "z", "well": "a"})
    )
    before, after = (probabilities(engine.compare(x, "y", tune=True, validation="train")) for x in (frame, changed))
    np.testing.assert_allclose(after[:, 1::2], before[:, ::2], atol=2e-3)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("shape", [(200, 3), (40, 70), (40, 300)])
def test_an_automatic_option_gives_the_textbook_fit_at_that_value(classes, shape):
    frame = loans(shape[0], classes).join(noise(*shape, 0).drop(columns="y"))
    result = engine.compare(frame, "late", validation="train", auto_ridge=True, auto_shrinkage=True)
    chosen = {name: value for model in DEFAULT_MODELS for name, value in tuned_parameters(result, model).items()}
    assert chosen.pop("inner_folds") == 5
    assert chosen.pop("inner_repeats", 1) == (2 if shape == (40, 300) else 3)
    assert set(chosen) == {"ridge", "lda_shrinkage", "qda_shrinkage"}
    by_hand = engine.compare(frame, "late", validation="train", **chosen)
    np.testing.assert_allclose(probabilities(result), probabilities(by_hand), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_wide_tuned_fit_is_the_textbook_ridge_estimate(classes):
    frame = loans(60, classes).join(noise(60, 1100, 0).drop(columns="y"))
    x, y = frame.drop(columns="late"), frame.late
    tuned = engine.LogisticRegression(tune=True).fit(x, y)
    textbook = engine.LogisticRegression(ridge=tuned.chosen_["ridge"]).fit(x, y)
    np.testing.assert_allclose(
        tuned.predict_proba(x.iloc[::-1].assign(x0=1.5)), textbook.predict_proba(x.iloc[::-1].assign(x0=1.5)), atol=2e-3
    )


def test_recalibration_mends_naive_bayes_on_repeated_columns():
    frame, random = loans(600), np.random.default_rng(1)
    frame = frame.assign(**{f"again {n}": frame.income + 500 * random.normal(size=600) for n in range(8)})
    plain, mended = (engine.compare(frame, "late", models=["nb"], folds=3, recalibrate=on) for on in (False, True))
    assert mended.metrics().log_loss["nb"] < 0.6 * plain.metrics().log_loss["nb"]
    assert 0.08 < tuned_parameters(mended, "nb")["temperature"] < 0.18


def test_a_long_table_is_searched_on_a_sample_and_fitted_on_all(monkeypatch):
    frame, chance = patients(6000)
    x, y = frame.drop(columns="y"), frame.y
    monkeypatch.setattr(inner, "SEARCH_ROWS", 600)
    held = engine.LogisticRegression(tune=True).fit(x, y).predict_proba(x)[:, 0]
    few = engine.LogisticRegression(tune=True).fit(x[:600], y[:600]).predict_proba(x)[:, 0]
    assert np.abs(held - chance).mean() < 0.65 * np.abs(few - chance).mean()
    monkeypatch.setattr("engine.models.logistic.tuning.CompactDesign", lambda terms, rows: terms.design_columns(rows))
    np.testing.assert_allclose(engine.LogisticRegression(tune=True).fit(x, y).predict_proba(x)[:, 0], held, atol=2e-3)
    for kind in (engine.LDA, engine.QDA, engine.NaiveBayes):
        assert abs(kind(tune=True).fit(x, y).predict_proba(x)[:, 0].mean() - chance.mean()) < 0.03


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_the_class_is_the_model_that_compare_fits_and_it_saves_and_explains(model, tmp_path):
    frame = patients(500)[0].assign(y=lambda x: x.y.where(x.noise < 1, "gone"))
    x = frame.drop(columns="y")
    result = engine.compare(frame, "y", validation="train", tune=True, models=[model])
    wanted = probabilities(result)
    np.testing.assert_allclose(CLASSIFIERS[model](tune=True).fit(x, frame.y).predict_proba(x), wanted, atol=1e-6)
    engine.FittedModel.from_comparison(result, model).save(tmp_path / "model.json")
    scored = engine.FittedModel.load(tmp_path / "model.json").predict(x)
    np.testing.assert_allclose(scored.filter(like=f"{model}:"), wanted, atol=1e-9)
    fitted, rows = fit_all_rows(result.prepared, result.settings, model), result.prepared.folds.whole.data.rows
    average, parts = fitted.contributions(rows, [0, 1, 2])
    np.testing.assert_allclose(average[:, None] + parts.sum(axis=1), fitted.scores(rows), atol=1e-8)


def test_max_features_keeps_the_columns_that_matter_and_a_category_whole():
    frame = patients()[0].assign(y=lambda x: x.y.where((x.ward != "c") | (x.noise.abs() % 0.01 > 0.007), "ill"))
    tuned = engine.compare(frame, "y", max_features=3, tune=True, folds=2)
    assert selected_columns(tuned, "logistic") == selected_columns(tuned, "nb") == ["age", "income", "ward"]
    one = engine.compare(frame, "y", max_features=1, validation="train", models=["logistic", "lda"])
    only = engine.compare(frame, "y", features=["ward"], validation="train", models=["logistic", "lda"])
    np.testing.assert_allclose(probabilities(one), probabilities(only), atol=1e-7)


def test_a_near_copy_of_a_chosen_column_is_passed_over():
    frame = loans(600).assign(again=lambda x: x.income + np.random.default_rng(0).normal(0, 300, 600))
    kept = engine.LogisticRegression(max_features=2).fit(frame.drop(columns="late"), frame.late).columns_
    assert len({"income", "again"} & set(kept)) == 1
    assert len(kept) == 2


@pytest.mark.parametrize("kind", CLASSIFIERS.values())
def test_one_tuned_fit_can_be_abandoned(kind, monkeypatch):
    monkeypatch.setattr("engine.threads._BEAT_SECONDS", -1)
    frame, beats = loans(), []

    def listener():
        beats.append(1)
        if len(beats) == 4:
            raise InterruptedError

    with heartbeat(listener), pytest.raises(InterruptedError):
        kind(tune=True).fit(frame.iloc[:, :3], frame.late)


@pytest.mark.parametrize(
    ("frame", "settings", "words"),
    [
        (loans(classes=3), {}, "two classes"),
        (loans(), {"ridge": 1}, "ridge="),
        (noise(20, 30, 0).rename(columns={"y": "late"}), {}, "more rows"),
    ],
)
def test_firth_says_when_it_does_not_apply(frame, settings, words):
    assert words in engine.compare(frame, "late", firth=True, folds=2, **settings).failures["logistic"].message


def test_naive_bayes_keeps_the_few_of_many_columns_that_matter(tmp_path):
    frame = noise(120, 1100, 0)
    frame.iloc[::2, :8] += 1.2
    frame["x8"] = np.where(frame.x8 + 2 * (frame.y == "a") > 1, "high", "low")
    frame.iloc[::5, [0, 8, 20]] = np.nan
    result = engine.compare(frame, "y", tune=True, models=["nb"], folds=3)
    assert set(frame.columns[:9]) <= set(selected_columns(result, "nb"))
    assert len(selected_columns(result, "nb")) <= 30
    assert result.metrics().log_loss["nb"] < np.log(2) / 2
    engine.FittedModel.from_comparison(result).save(tmp_path / "model.json")
    scored = engine.FittedModel.load(tmp_path / "model.json").predict(frame.drop(columns="y"))
    assert ((scored["nb:a"] > 0.5) == (frame.y == "a")).mean() > 0.9


def test_curves_that_only_help_together_are_not_passed_over_in_silence():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (400, 16))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=random.random(400) < expit(0.9 * (x**2 - 1 / 3).sum(axis=1)))
    result = engine.compare(frame, "y", models=["logistic"], validation="train", tune=True)
    chosen = tuned_parameters(result, "logistic")
    assert (chosen.get("curves"), chosen["slight_curves"]) == (None, 16)
    assert "16 columns" in tuning_phrases(chosen)[0]


@pytest.mark.parametrize("weighted", [False, True])
def test_many_terms_get_the_weights_that_they_would_get_from_the_full_hessian(weighted):
    """Each row taken twice at half its weight is nearly the same problem, with too many rows for the shortcut."""
    random = np.random.default_rng(0)
    scores, y = random.normal(size=(120, 3, 20)), np.arange(20) % 3
    weights = random.uniform(0.5, 2, 20) if weighted else np.ones(20)
    wide = fit_weights(scores, y, 0.1, 30.0, weights)[1]
    halves = np.concatenate([scores, scores], axis=2), np.tile(y, 2)
    np.testing.assert_allclose(wide, fit_weights(*halves, 0.1, 30.0, np.tile(weights / 2, 2))[1], atol=0.01)
    assert np.ptp(wide) > 0.15
