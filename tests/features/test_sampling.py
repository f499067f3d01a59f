"""Counts give the answers of the longer table, and a survey those of its design."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import engine
from benchmarks.surveys import DESIGN, coverage, survey
from engine import compare
from engine.analysis import bootstrap_optimism
from engine.analysis.characteristics import characteristics, rows_by_class
from engine.analysis.learning_curves import learning_curves
from engine.analysis.subgroups import subgroups
from engine.features import sampling
from engine.present.report import Report
from tests.counts import cross_tabulation, written_out
from tests.generate import codes, note_of
from tests.said import refused

EVERY_MODEL = ["logistic", "lda", "qda", "nb", "scorecard"]


@pytest.fixture
def as_weights(monkeypatch):
    """Small counts then take the route of large ones, so that the longer table can be set beside them."""
    monkeypatch.setattr(sampling, "MOST_WRITTEN_OUT", 0)


def coefficients(result):
    return pd.DataFrame(result.to_dict(explain=True)["models"]["logistic"]["coefficients"]).set_index("term")


def assert_same_figures(first, second, tolerance=1e-7):
    assert not first.failures
    pd.testing.assert_frame_equal(first.metrics(), second.metrics(), rtol=tolerance, atol=tolerance)
    for model, found in first.to_dict()["models"].items():
        other = second.to_dict()["models"][model]
        assert found["confusion"] == other["confusion"]
        for key, ends in found["intervals"].items():
            assert ends == pytest.approx(other["intervals"][key], abs=100 * tolerance), (model, key)


@pytest.mark.parametrize("settings", [{}, {"tune": True, "folds": 2}, {"validation": "holdout", "goal": "f1"}])
def test_counts_give_the_answers_of_the_longer_table(settings):
    table = cross_tabulation()
    short = compare(table, "y", counts="n", models=EVERY_MODEL, **settings)
    assert_same_figures(short, compare(written_out(table), "y", models=EVERY_MODEL, **settings))
    assert short.to_dict()["rows"]["used"] == note_of(short, "counts").figures["rows"] == table["n"].sum()
    assert note_of(short, "zero_weight").figures["rows"] == (table["n"] == 0).sum()


@pytest.mark.usefixtures("as_weights")
@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {"models": EVERY_MODEL}),
        (3, {"priors": "equal", "densities": {"dose": "poisson", "score": "categorical"}}),
        (2, {"ridge": 5.0, "qda_shrinkage": 0.3, "blank_flags": True, "merge_levels": ["site"]}),
    ],
)
def test_counts_that_are_not_written_out_give_them_too(classes, settings):
    table, settings = cross_tabulation(classes=classes), {"validation": "train", **settings}
    short, long = compare(table, "y", counts="n", **settings), compare(written_out(table), "y", **settings)
    assert short.evaluated.weights.max() > 1
    assert_same_figures(short, long, 1e-6)
    pd.testing.assert_frame_equal(coefficients(short), coefficients(long), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("settings", [{}, {"validation": "holdout"}, {"tune": True, "folds": 2}])
def test_large_counts_cost_only_their_lines_and_folds_divide_the_people(settings):
    table = cross_tabulation(100_000)
    result = compare(table, "y", counts="n", models=EVERY_MODEL, **settings)
    assert len(result.prepared.folds.whole.data.truth) <= 11 * len(table)
    assert result.to_dict()["rows"]["used"] == table["n"].sum()
    # With so many people every training part is like the whole, which it would not be if whole lines were held out.
    apparent = compare(table, "y", counts="n", validation="train").metrics()["log_loss"]
    held_out = result.metrics()["log_loss"][apparent.index]
    assert (
        (held_out < apparent + 5e-4).all() if "tune" in settings else held_out.values == pytest.approx(apparent, 1e-3)
    )


@pytest.mark.parametrize("validation", ["cv", "holdout", "train"])
def test_a_threshold_is_cross_fitted_on_the_people_of_large_counts(validation):
    table = cross_tabulation(10_000)
    found = compare(table, "y", counts="n", models=["lda"], goal="youden", validation=validation).to_dict()["models"][
        "lda"
    ]
    assert found["metrics"]["recall"] == pytest.approx(found["at_threshold"]["metrics"]["recall"], abs=0.01)


def test_leaving_out_one_unit_at_a_time_takes_each_stratums_own():
    result = compare(survey(strata=4), "y", models=["lda"], validation="loo", **DESIGN)
    assert len(result.evaluated.folds) == 8


def taylor_errors(frame, inside):
    """Written out from the textbook, on the whole design."""
    x = np.column_stack([np.ones(len(frame)), frame["age"], frame["sex"] == "male"])
    y, w = (frame["y"] == "yes").to_numpy(), frame["w"].to_numpy() * inside
    slopes = (
        LogisticRegression(C=np.inf, solver="newton-cholesky", fit_intercept=False, tol=1e-12).fit(x, y, w).coef_[0]
    )
    p = expit(x @ slopes)
    bread = np.linalg.inv((x.T * w * p * (1 - p)) @ x)
    totals = pd.DataFrame(x * (w * (y - p))[:, None]).groupby([frame["stratum"], frame["unit"]]).sum()
    meat = sum(len(units) * np.cov(units.T) for _, units in totals.groupby(level=0))
    return slopes, np.sqrt(np.diag(bread @ meat @ bread))


@pytest.mark.parametrize("where", ["age > 0", "age > 68"])
def test_standard_errors_come_from_the_whole_design_and_a_condition_is_a_domain_of_it(where):
    frame = survey(people=12)
    inside = frame.eval(where)
    assert (frame[inside].groupby(["stratum", "unit"]).ngroups < 40) == (where == "age > 68")
    found = coefficients(compare(frame, "y", where=[where], validation="train", models=["logistic"], **DESIGN))
    slopes, errors = taylor_errors(frame, inside.to_numpy())
    assert found["estimate"].to_numpy() == pytest.approx(slopes, rel=1e-6)
    assert found["std_error"].to_numpy() == pytest.approx(errors, rel=1e-6)


def test_intervals_cover_the_population_under_an_informative_design_and_do_not_without_the_weights():
    found = coverage(60)
    assert (found["covers"] >= 0.86).all()
    assert 0.92 <= found["covers"].mean() <= 0.985
    assert found.loc["sex = male", "excludes"] > 0.8
    assert coverage(10, {}).loc["sex = male", "covers"] <= 0.2


def test_figures_are_weighted_and_folds_keep_units_together():
    frame = survey()
    result = compare(frame, "y", **DESIGN)
    ill, chance = frame["y"] == "yes", result.predictions()["lda:yes"]
    assert result.metrics().loc["lda", "auc"] == pytest.approx(roc_auc_score(ill, chance, sample_weight=frame["w"]))
    assert result.metrics().loc["lda", "log_loss"] == pytest.approx(log_loss(ill, chance, sample_weight=frame["w"]))
    assert result.metrics().loc["baseline", "error"] == pytest.approx(np.average(ill, weights=frame["w"]))
    effective = frame["w"].sum() ** 2 / np.square(frame["w"]).sum()
    assert result.to_dict()["rows"] == pytest.approx(
        {"read": len(frame), "used": len(frame), "evaluated": len(frame), "effective": effective}
    )
    folds = (
        frame.iloc[result.evaluated.positions].assign(fold=result.evaluated.fold).groupby(["stratum", "unit"])["fold"]
    )
    assert (folds.nunique() == 1).all()
    assert result.evaluated.fold.max() == 9

    age, sex = characteristics(result.prepared.design.features, list(rows_by_class(result).values()), 9)
    cases = frame[ill]
    assert age.statistics[1, 0] == pytest.approx(np.average(cases["age"], weights=cases["w"]))
    assert sex.counts[1, 1] == (cases["sex"] == "male").sum()
    assert sex.shares[1, 1] == pytest.approx(np.average(cases["sex"] == "male", weights=cases["w"]))
    men, is_man = subgroups(result, "lda", "sex")[1], frame["sex"] == "male"
    assert men.assessment.metrics["auc"] == pytest.approx(
        roc_auc_score(ill[is_man], chance[is_man], sample_weight=frame["w"][is_man])
    )
    weak, wrong = result.slices("lda").iloc[0], result.predictions()["lda_predicted"] != frame["y"]
    assert weak["errors"] / weak["share_of_errors"] == pytest.approx(
        len(frame) * np.average(wrong, weights=frame["w"]), rel=0.02
    )


@pytest.mark.parametrize("settings", [{"tune": True}, {"max_features": 1}, {"densities": {"age": "kernel"}}, {}])
def test_every_model_learns_the_population_and_not_the_sample(settings):
    """Two fifths of the sample are ill, and a fifth of the population. Men are the more ill only in the population."""
    frame = survey(people=60)
    result = compare(frame, "y", weights="w", exclude=["stratum", "unit"], folds=3, models=EVERY_MODEL, **settings)
    assert result.metrics()["observed_expected"].to_numpy() == pytest.approx(1, abs=0.06)
    if "max_features" not in settings:
        by_sex = result.predictions().filter(regex=":yes").groupby(frame["sex"]).mean()
        assert (by_sex.loc["male"] > by_sex.loc["female"] + 0.02).all()


@pytest.mark.parametrize("settings", [{"goal": "recall", "ridge": 3.0}, {"validation": "holdout", "metric": "f1"}])
def test_the_scale_of_the_weights_changes_nothing(settings):
    frame, settings = survey(people=20), {"models": EVERY_MODEL, **DESIGN, **settings}
    assert_same_figures(compare(frame, "y", **settings), compare(frame.assign(w=frame["w"] * 3e-9), "y", **settings))


def test_a_test_table_is_weighted_by_its_own_column():
    train, test = survey(0), survey(1)
    result = compare(train, "y", test=test.assign(w=test["w"] * 7), goal="youden", **DESIGN)
    wanted = roc_auc_score(test["y"] == "yes", result.predictions()["qda:yes"], sample_weight=test["w"])
    assert result.metrics().loc["qda", "auc"] == pytest.approx(wanted)
    with pytest.raises(engine.FourfoldError, match="'w'"):
        compare(train, "y", test=test.drop(columns="w"), **DESIGN)


def changed(frame, column, value, rows=3):
    return frame.assign(**{column: frame[column].astype(float).mask(frame.index.isin(np.atleast_1d(rows)), value)})


@pytest.mark.parametrize(
    ("code", "change", "settings"),
    [
        ("negative_weights", lambda it: changed(it, "w", -1), DESIGN),
        ("blank_weights", lambda it: changed(it, "w", np.nan), DESIGN),
        ("blank_weights", lambda it: changed(it, "stratum", np.nan), DESIGN),
        ("zero_weights", lambda it: it.assign(w=0), DESIGN),
        ("lonely_unit", lambda it: it[(it["stratum"] > 1) | (it["unit"] == 1)], DESIGN),
        ("weights_not_numbers", lambda it: it, {"weights": "sex"}),
        ("fractional_counts", lambda it: it, {"counts": "w"}),
        ("too_many_counted", lambda it: it.assign(w=10**8), {"counts": "w"}),
        ("counts_and_weights", lambda it: it, {"counts": "unit", "weights": "w"}),
        ("needs_unweighted", lambda it: it, {"weights": "w", "validation": "loo"}),
        ("needs_unweighted", lambda it: it, {"weights": "w", "goal": "recall", "recall_confidence": 0.9}),
    ],
)
def test_what_cannot_be_weighted_is_refused(code, change, settings):
    with refused(code=code):
        compare(change(survey(people=10)), "y", **settings)


def test_rows_outside_the_domain_or_of_no_weight_need_no_more():
    frame = survey(people=10)
    assert not compare(changed(frame, "w", np.nan), "y", where=["w IS NOT NULL"], **DESIGN).failures
    assert note_of(compare(changed(frame, "w", 0, [3, 4]), "y", **DESIGN), "zero_weight").figures["rows"] == 2
    assert list(compare(frame, "y", firth=True, **DESIGN).failures) == ["logistic"]


def test_work_that_draws_single_rows_is_weighted_for_a_survey_and_refused_for_large_counts():
    frame = survey(people=15)
    result = compare(frame, "y", models=["lda"], **DESIGN)
    apparent = compare(frame, "y", models=["lda"], validation="train", **DESIGN).metrics().loc["lda", "brier"]
    assert bootstrap_optimism(result, "lda", 5).apparent["brier"] == pytest.approx(apparent)
    assert learning_curves(result).values["brier"]["lda"][-2].mean() == pytest.approx(apparent, abs=0.02)
    large = compare(cross_tabulation(1000), "y", counts="n", models=["lda"])
    for work in (lambda: bootstrap_optimism(large, "lda", 5), lambda: learning_curves(large)):
        with refused(code="needs_unweighted"):
            work()


def hints(frame, **settings):
    result = compare(frame, "y", models=["lda"], validation="train", **settings)
    found = {note.column: note.code for note in result.notes if note.code.startswith("likely_")}
    assert not found.keys() & {feature["name"] for feature in result.to_dict()["features"]}
    return found


def test_columns_that_look_like_counts_or_a_design_are_no_features_unasked():
    frame, roles = survey(people=10), ["likely_weights", "likely_strata", "likely_group"]
    for names in (["w", "stratum", "unit"], ["WTMEC2YR", "SDMVSTRA", "SDMVPSU"], ["survey_weight", "Strata", "psu"]):
        assert hints(frame.set_axis([*frame.columns[:3], *names], axis=1)) == dict(zip(names, roles, strict=True))
    assert hints(frame, weights="w") == {"stratum": "likely_strata", "unit": "likely_group"}
    assert hints(frame, features=["age", "w"]) == hints(frame, defaults_version=1) == {}
    for name in ("n", "Freq", "count"):
        assert hints(cross_tabulation().rename(columns={"n": name})) == {name: "likely_counts"}
    assert compare(cross_tabulation().assign(n=lambda it: it["n"] % 3 + 1), validation="train").target == "y"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("weight", lambda random, size: random.normal(75, 12, size).round(1)),
        ("weight", lambda random, size: random.integers(1600, 5000, size)),
        ("wt", lambda random, size: random.normal(3.2, 0.8, size).round(2)),
        ("w", lambda random, size: random.uniform(1, 40, size)),
        ("birth weight", lambda random, size: random.integers(900, 4500, size)),
        ("frequency", lambda random, size: random.poisson(4, size)),
        ("N", lambda random, size: random.integers(0, 140, size)),
        ("stratum", lambda random, size: random.integers(1, 4, size)),
        ("unit", lambda random, size: random.integers(1, 6, size)),
    ],
)
def test_ordinary_columns_with_such_names_stay_features(name, values):
    frame = survey(people=10)[["age", "sex", "y"]]
    for others in (frame, frame.assign(age=frame["age"] // 20)):
        assert hints(others.assign(**{name: values(np.random.default_rng(0), len(frame))})) == {}


@pytest.mark.parametrize(("frame", "settings"), [(survey(), DESIGN), (cross_tabulation(1000), {"counts": "n"})])
def test_the_report_says_what_the_rows_stand_for_and_shows_no_fraction_of_one(frame, settings):
    result = compare(frame, "y", goal="cost", miss_cost=4, models=EVERY_MODEL, **settings)
    text = re.sub(r"(?s)<(svg|script|style).*?</\1>|<[^>]*>", " ", Report(result, model="logistic").html())
    assert not re.findall(r".{30}(?:\d,\d{3}\.\d{3}|\d\.\d{9,} ).{30}", text)
    assert ("effective sample size" in text) == ("survey" in codes(result))


@pytest.mark.parametrize("estimator", [engine.LogisticRegression, engine.LDA, engine.QDA, engine.NaiveBayes])
def test_the_classes_take_counts_or_relative_weights(estimator):
    table, frame = cross_tabulation(), survey()
    X, long = table[["dose", "site", "score"]], written_out(table)
    wanted = estimator().fit(long[X.columns], long["y"]).predict_proba(X)
    assert estimator().fit(X, table["y"], sample_weight=table["n"]).predict_proba(X) == pytest.approx(wanted)
    X = frame[["age", "sex"]]
    found = estimator().fit(X, frame["y"], sample_weight=frame["w"] / 1e6).predict_proba(X)[:, 1]
    result = compare(frame, "y", validation="train", models=[estimator._model], **DESIGN)
    assert found == pytest.approx(result.predictions().filter(regex=":yes").iloc[:, 0])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", [engine.LogisticRegression(), engine.LDA(), engine.LDA(max_features=2)])
def test_the_linear_classes_have_coefficients_in_the_columns_own_units(estimator, classes):
    long = written_out(cross_tabulation(classes=classes)).dropna()
    X = long[["dose", "site"]].assign(high=np.where(long["score"] > 3, 7, 2), same=1.0)
    fitted = estimator.fit(X, long["y"])
    terms = X.assign(**{f"site = {level}": X["site"] == level for level in "bc"})[fitted.terms_].to_numpy(float)
    assert (terms @ fitted.coef_.T + fitted.intercept_).squeeze() == pytest.approx(fitted.decision_function(X))
    assert not hasattr(engine.LDA(), "coef_")
