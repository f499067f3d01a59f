"""What holds for every model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import discriminant_analysis, linear_model, naive_bayes
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

import engine
from tests.generate import clustered, loans, probabilities

CLASSIFIERS = {"logistic": engine.LogisticRegression, "lda": engine.LDA, "qda": engine.QDA, "nb": engine.NaiveBayes}
NAMES = {"no": "z", "yes": "정상", "very": "A b", "east": "4", "north": "x", "west": "<b>", "south": "a"}
every_model = pytest.mark.parametrize("classifier", CLASSIFIERS.values())


@every_model
def test_scikit_learns_estimator_checks(classifier):
    # The array API check skips itself unless SciPy was imported in a special mode.
    checks = [pair for pair in estimator_checks_generator(classifier()) if "array_api" not in repr(pair[1])]
    assert len(checks) > 40
    for estimator, check in checks:
        check(estimator)


@every_model
def test_it_works_in_a_pipeline(classifier):
    iris = engine.load_sample("iris")
    scores = cross_val_score(make_pipeline(StandardScaler(), classifier()), iris.iloc[:, :4], iris.species)
    assert scores.mean() > 0.94


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_the_classifier_is_the_model_that_compare_fits(model):
    frame = loans(classes=3)
    frame.loc[:5, "income"], frame.loc[4:9, "region"] = np.nan, None
    features = frame.drop(columns="late")
    fitted = CLASSIFIERS[model]().fit(features, frame.late)
    wanted = probabilities(engine.compare(frame, "late", validation="train"), model)
    np.testing.assert_allclose(fitted.predict_proba(features), wanted, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (engine.LogisticRegression(), linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)),
        (engine.LogisticRegression(ridge=20), linear_model.LogisticRegression(C=0.05, solver="newton-cg", tol=1e-11)),
        (engine.LDA(estimator="mle"), discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr")),
        (engine.QDA(estimator="mle"), discriminant_analysis.QuadraticDiscriminantAnalysis()),
        (engine.NaiveBayes(estimator="mle"), naive_bayes.GaussianNB(var_smoothing=0)),
    ],
)
def test_scikit_learn_agrees(ours, theirs, classes):
    frame = loans(classes=classes)
    features = frame[["income", "ratio"]].pipe(lambda x: (x - x.mean()) / x.std())
    wanted = theirs.fit(features, frame.late).predict_proba(features)
    np.testing.assert_allclose(ours.fit(features, frame.late).predict_proba(features), wanted, atol=1e-8)


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_set_priors_reweight_the_posterior(model):
    frame = loans()
    observed = probabilities(engine.compare(frame, "late", validation="train"), model)
    weights = observed * [0.1, 0.9] / frame.late.value_counts(normalize=True).sort_index().to_numpy()
    given = engine.compare(frame, "late", validation="train", priors={"yes": 0.9, "no": 0.1})
    np.testing.assert_allclose(probabilities(given, model), weights / weights.sum(axis=1, keepdims=True), atol=1e-10)


def test_full_shrinkage_turns_qda_into_lda_and_lda_into_independent_columns():
    frame = loans().drop(columns="region")
    result = engine.compare(frame, "late", validation="train", qda_shrinkage=1)
    np.testing.assert_allclose(probabilities(result, "qda"), probabilities(result, "lda"), atol=1e-10)
    features, groups = frame[["income", "ratio"]], frame.groupby("late")[["income", "ratio"]]
    variance = ((features - groups.transform("mean")) ** 2).sum() / (len(frame) - 2)
    no, yes = groups.mean().to_numpy()
    odds = (features - (no + yes) / 2) @ ((yes - no) / variance) + np.log(groups.size()["yes"] / groups.size()["no"])
    np.testing.assert_allclose(engine.LDA(shrinkage=1).fit(features, frame.late).decision_function(features), odds)


@pytest.mark.parametrize(
    "classifier",
    [
        engine.LDA(shrinkage=2),
        engine.QDA(estimator="best"),
        engine.LDA(priors=[0.5, 0.1]),
        engine.NaiveBayes(priors=[1]),
    ],
)
def test_bad_parameters_are_refused_when_fitting(classifier):
    with pytest.raises(engine.FourfoldError):
        classifier.fit(loans()[["income"]], loans().late)


def awkward(seed, trouble):
    frame = loans(rows=14 if trouble == "few rows" else 90, classes=2 + seed % 2, seed=seed)
    if trouble == "blanks":
        frame.loc[::9, "income"], frame.loc[::11, "region"] = np.nan, None
    if trouble == "separated":
        frame["ratio"] += 5 * (frame.late == "yes")
    if trouble == "lacking level":
        frame.loc[frame.index[frame.late == "no"][:4], "region"] = "south"
    if trouble == "flat in a class":
        frame.loc[frame.late == "yes", "ratio"] = 0.5
    if trouble == "few rows":
        frame = frame.join(pd.DataFrame(np.random.default_rng(seed).normal(size=(14, 20))).add_prefix("x"))
    return frame


@settings(max_examples=60)
@given(
    seed=st.integers(0, 1000),
    trouble=st.sampled_from(["none", "blanks", "separated", "lacking level", "flat in a class", "few rows"]),
    options=st.sampled_from([{}, {"ridge": 3, "lda_shrinkage": 0.3, "qda_shrinkage": 0.2}]),
    scale=st.sampled_from([1e-150, 1e-9, -2.54, 1e12, 1e150]),
    shift=st.sampled_from([0, -40, 1e5]),
)
def test_order_units_and_spelling_change_no_probability(seed, trouble, options, scale, shift):
    frame, random = awkward(seed, trouble), np.random.default_rng(seed)
    order = random.permutation(len(frame))
    changed = frame.iloc[order, random.permutation(frame.shape[1])].assign(
        income=lambda x: (x.income + 1e4 * shift) * scale,
        ratio=lambda x: x.ratio / scale,
        late=lambda x: x.late.map(NAMES),
        region=lambda x: x.region.map(NAMES),
    )
    before, after = (engine.compare(x, "late", validation="train", **options).predictions() for x in (frame, changed))
    for column in before.filter(like=":"):
        model, label = column.split(":")
        np.testing.assert_allclose(after[f"{model}:{NAMES[label]}"], before[column].to_numpy()[order], atol=1e-6)


@pytest.mark.parametrize("pool", [True, False])
def test_the_classes_and_compare_prepare_rows_alike(pool):
    frame = loans(300).assign(branch=[f"b{n}" for n in np.random.default_rng(0).geometric(0.07, 300).clip(1, 40)])
    result = engine.compare(frame, "late", validation="train", types={"branch": "categorical"}, pool_rare_levels=pool)
    assert ("rare_levels" in {note.code for note in result.notes}) == pool
    x = frame.drop(columns="late")
    classes = {"logistic": engine.LogisticRegression, "lda": engine.LDA, "qda": engine.QDA, "nb": engine.NaiveBayes}
    for model, kind in classes.items():
        found = kind(pool_rare_levels=pool).fit(x, frame["late"]).predict_proba(x)
        np.testing.assert_allclose(found, probabilities(result, model), atol=1e-8)


def on_all_rows(frame, rows, **settings):
    """Every model's probabilities for `rows`, from its fit to the whole of `frame`."""
    result = engine.compare(frame, "late", features=[name for name in frame if name in rows], **settings)
    scored = (engine.FittedModel.from_comparison(result, model).predict(rows) for model in CLASSIFIERS)
    return pd.concat(scored, axis=1).filter(like=":")


def respelled(frame):
    labels = {name: frame[name].map(NAMES) for name in ("late", "region") if name in frame}
    return frame.assign(income=(frame.income + 1e5) * 1e-9, ratio=frame.ratio * 2.54, **labels).iloc[:, ::-1]


@pytest.mark.parametrize(
    ("trouble", "declared"),
    [
        ("blanks", {}),
        ("coarse", {}),
        ("long", {}),
        ("clustered", {}),
        ("none", {"max_features": 2}),
        ("none", {"group": "person"}),
        ("none", {"weights": "weight"}),
        ("coarse", {"counts": "count"}),
    ],
)
def test_one_table_gives_one_tuned_model(trouble, declared, monkeypatch):
    """Whatever the order of its rows and columns, its units, its spelling and the way that the models are measured."""
    frame, random = awkward(int(trouble == "blanks"), trouble), np.random.default_rng(0)
    if trouble == "long":
        frame = loans(900)
    if trouble == "clustered":  # which QDA follows with subgroups, and naive Bayes with a link
        frame = clustered(classes=3).set_axis(["income", "ratio", "noise", "region", "late"], axis=1)
        frame = frame.replace({"a": "east", "b": "north", "c": "west", "ill": "yes", "well": "no", "gone": "very"})
    if trouble == "coarse":
        frame = frame.assign(income=(frame.income / 2e4).round(), ratio=frame.ratio.round(1))
    monkeypatch.setattr("engine.models.tuning.inner.SEARCH_ROWS", 500)
    rows, size = frame.drop(columns="late"), len(frame)
    frame = frame.assign(
        person=np.arange(size) // 3, weight=random.uniform(1, 3, size), count=random.integers(1000, 3000, size)
    )
    before = on_all_rows(frame, rows, tune=True, validation="train", **declared)
    changed = respelled(frame).iloc[random.permutation(size)]
    after = on_all_rows(changed, respelled(rows), tune=True, folds=2, seed=5, **declared)
    assert before.shape[1] == 4 * frame.late.nunique()
    for column in before:
        model, label = column.split(":")
        np.testing.assert_allclose(after[f"{model}:{NAMES[label]}"], before[column], atol=2e-3, err_msg=model)


def test_row_order_changes_no_tuned_model_of_a_perfectly_symmetric_table():
    cells = pd.MultiIndex.from_product([["a", "b"], ["c", "d"], range(20)], names=["first", "second", "copy"])
    frame = cells.to_frame(index=False)
    frame["late"] = ((frame["first"] == "a") == (frame.second == "c")) ^ (frame["copy"] < 4)
    rows = frame[["first", "second"]]
    before, after = (on_all_rows(x, rows, tune=True, validation="train") for x in (frame, frame.iloc[::-1]))
    np.testing.assert_allclose(after, before, atol=1e-6)


@pytest.mark.parametrize("narrow", [1, 1e-5])
def test_qda_scores_many_rows_at_once_as_it_scores_a_few(narrow):
    frame = loans(2000)
    frame["ratio"] *= np.where(frame.late == "yes", narrow, 1)
    x = frame.drop(columns="late")
    fitted = engine.QDA().fit(x, frame.late)
    few = np.concatenate([fitted.decision_function(x[start : start + 200]) for start in range(0, 2000, 200)])
    np.testing.assert_allclose(fitted.decision_function(x), few, rtol=1e-8, atol=1e-8)
