"""Logistic regression's table, against published figures, refits by scikit-learn, and simulation."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import engine
from benchmarks.inference import CLAIMS, rate
from engine.analysis.fitted import full_fit
from engine.analysis.inspection.coefficients import coefficient_table, separating_levels, with_odds_ratios
from engine.analysis.inspection.export import explanation_dict
from engine.analysis.inspection.inference import infer
from engine.analysis.inspection.likelihood import fit_statistics, likelihood_ratio_tests, wald_tests
from engine.analysis.inspection.terms import RegressionTerms
from engine.analysis.reference import Increment
from tests.analysis.examples import ODD, compare_messy, messy, one_class_ward, sample


def coefficients(result, k=1, against=0, references=None, steps=None):
    fit = full_fit(result, "logistic")
    terms = RegressionTerms(fit, references)
    return with_odds_ratios(coefficient_table(fit, infer(fit), terms, k, against), terms, steps or {}).set_index("term")


def test_credit_default_coefficients_and_standard_errors():
    table = coefficients(sample("default"))
    assert list(table.index) == ["Constant", "balance", "student = Yes"]
    assert [f"{value:.{digits}g}" for value, digits in zip(table["estimate"], (6, 5, 5), strict=True)] == [
        "-10.7495",
        "0.0057381",
        "-0.71488",
    ]
    np.testing.assert_allclose(table["std_error"], [0.3692, 0.00023186, 0.14752], rtol=1e-4)
    assert table["p_value"]["student = Yes"] == pytest.approx(2 * stats.norm.sf(0.71488 / 0.14752), rel=1e-3)


def test_odds_ratios_follow_the_chosen_unit_reference_and_class():
    table = coefficients(sample("default"), references={"student": "Yes"}, steps={"balance": Increment(250)})
    ends = 250 * (0.0057381 + np.array([0, -1.95996, 1.95996]) * 0.00023186)
    np.testing.assert_allclose(
        table.loc["balance", ["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]].astype(float),
        np.exp(ends),
        rtol=1e-4,
    )
    assert list(table["per"]) == ["", "+250", "against Yes"]
    assert table["odds_ratio"]["student = No"] == pytest.approx(np.exp(0.71488), rel=1e-4)
    assert table["estimate"]["Constant"] == pytest.approx(-10.7495 - 0.71488, abs=1e-4)
    assert coefficients(sample("default"), 0, 1)["estimate"]["balance"] == pytest.approx(-0.0057381, rel=1e-4)


def test_a_logged_columns_odds_ratio_is_for_a_doubling():
    row = coefficients(compare_messy(messy(), log=["income"])).loc["ln(income)"]
    assert (row["per"], row["odds_ratio"]) == ("×2", pytest.approx(2 ** row["estimate"]))


def test_three_classes_against_any_reference():
    frame = messy(3)[["visits", "grade", "outcome"]].dropna()
    x = np.column_stack([np.ones(len(frame)), frame[["visits", "grade"]]])
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(x[:, 1:], frame["outcome"])
    shares = peer.predict_proba(x[:, 1:])[:, [0, 2]]
    information = sum(
        np.kron(np.diag(p) - np.outer(p, p), np.outer(row, row)) for p, row in zip(shares, x, strict=True)
    )
    table = coefficients(compare_messy(frame), 2, 1)
    np.testing.assert_allclose(table["estimate"][1:], peer.coef_[2] - peer.coef_[1], rtol=1e-5)
    np.testing.assert_allclose(table["std_error"], np.sqrt(np.diag(np.linalg.inv(information)))[3:], rtol=1e-5)


@pytest.mark.parametrize("scheme", ["cv", "holdout", "test"])
def test_rows_repeated_inside_groups_do_not_shrink_the_errors(scheme):
    once = messy()[["tiny", "grade", "outcome"]].assign(patient=lambda frame: [f"p{n}" for n in frame.index])
    how = {"test": once} if scheme == "test" else {"validation": scheme}

    def errors(frame, **settings):
        return coefficients(engine.compare(frame, "outcome", features=["tiny", "grade"], **settings))["std_error"]

    robust = errors(pd.concat([once] * 4), group="patient", **how)
    np.testing.assert_allclose(robust, errors(once, group="patient"), rtol=1e-5)
    np.testing.assert_allclose(robust, errors(once), rtol=0.2)
    np.testing.assert_allclose(errors(pd.concat([once] * 4)), errors(once) / 2, rtol=1e-5)


@pytest.mark.parametrize(("name", "changes", "why"), [("iris", {}, "separated"), ("default", {"ridge": 1.0}, "ridge")])
def test_a_penalised_fit_has_no_errors_or_p_values(name, changes, why):
    table = coefficients(sample(name, **changes))
    assert table[["std_error", "statistic", "p_value", "lower", "upper"]].isna().all(axis=None)
    assert table["estimate"].notna().all()
    assert why in infer(full_fit(sample(name, **changes), "logistic")).reason


def test_levels_that_say_the_same_thing_have_no_error_of_their_own():
    frame = messy().dropna()[["tiny", ODD, "outcome"]]
    frame.insert(2, "side", np.where(frame[ODD] == "north", "up", np.where(np.arange(len(frame)) % 2, "left", "right")))
    errors = coefficients(compare_messy(frame))["std_error"]
    assert list(errors.index[errors.isna()]) == [f"{ODD} = north", "side = up"]


def test_the_cross_entropy_falls_to_the_training_log_loss():
    frame, losses = engine.load_sample("default"), infer(full_fit(sample("default"), "logistic")).losses
    fitted = expit(-10.7495 + 0.0057381 * frame["balance"] - 0.71488 * (frame["student"] == "Yes"))
    assert (np.diff(losses) <= 1e-12).all()
    assert losses[-1] == pytest.approx(log_loss(frame["default"], fitted), rel=1e-6)


def deviance(frame, columns):
    x = pd.get_dummies(frame[columns], drop_first=True).astype(float)
    x = (x - x.mean()) / x.std()
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(x, frame["outcome"])
    return 2 * log_loss(frame["outcome"], peer.predict_proba(x), normalize=False)


@pytest.mark.parametrize("classes", [2, 3])
def test_deviance_and_each_columns_test_equal_refits_on_the_complete_rows(classes):
    frame, columns = messy(classes), ["huge", "tiny", ODD, "smoker"]
    found = infer(full_fit(compare_messy(frame[[*columns, "outcome"]], models=["logistic"]), "logistic"))
    complete = frame.dropna(subset=columns)
    whole, tests, full = fit_statistics(found), likelihood_ratio_tests(found), deviance(complete, columns)
    counts = complete["outcome"].value_counts()
    assert (whole.rows, whole.parameters, whole.events_per_parameter) == (
        len(complete),
        5 * (classes - 1),
        counts.min() / 5,
    )
    assert (whole.deviance, whole.aic) == pytest.approx((full, full + 12 * (classes - 1)))
    assert whole.chi_squared == pytest.approx(2 * len(complete) * stats.entropy(counts) - full)
    rises = [deviance(complete, [other for other in columns if other != name]) - full for name in columns]
    np.testing.assert_allclose(tests["statistic"], rises, rtol=1e-6)
    np.testing.assert_allclose(
        tests["p_value"], stats.chi2.sf(rises, np.array([1, 1, 2, 1]) * (classes - 1)), rtol=1e-4
    )


def test_with_blanks_the_table_is_that_of_the_complete_rows():
    frame = messy()[["huge", "tiny", ODD, "outcome"]]
    frame.loc[frame["huge"].isna(), ODD] = "only with blanks"
    filled, complete = coefficients(compare_messy(frame, ridge=0.0)), coefficients(compare_messy(frame.dropna()))
    shared = ["estimate", "std_error", "p_value", "odds_ratio_lower"]
    np.testing.assert_allclose(filled.loc[complete.index, shared], complete[shared], rtol=1e-6)
    assert filled.loc[f"{ODD} = only with blanks", shared].isna().all()
    assert filled["in_model"].notna().all()
    assert filled["in_model"]["tiny"] != pytest.approx(filled["estimate"]["tiny"], rel=1e-3)


def test_too_few_complete_rows_give_no_p_values():
    frame = messy()[["tiny", "grade", "outcome"]]
    frame.loc[:197, "tiny"] = frame.loc[200:, "grade"] = np.nan
    assert "blank" in infer(full_fit(compare_messy(frame), "logistic")).reason


def test_a_column_that_others_partly_repeat_is_tested_on_what_it_adds():
    frame = messy().dropna()[["tiny", ODD, "outcome"]]
    frame.insert(2, "side", np.where(frame[ODD] == "north", "up", np.where(np.arange(len(frame)) % 2, "left", "right")))
    tests = likelihood_ratio_tests(infer(full_fit(compare_messy(frame), "logistic")))
    rise = deviance(frame, ["tiny", ODD]) - deviance(frame.assign(side=frame["side"] == "left"), ["tiny", ODD, "side"])
    assert list(tests.loc["side", ["df", "statistic"]]) == pytest.approx([1, rise], rel=1e-5)


@pytest.mark.parametrize("priors", ["shares", "equal"])
def test_cluster_errors_are_near_the_jackknife_of_refits(priors):
    frame = messy(rows=1500)[["tiny", "grade", "outcome"]].assign(site=[f"s{n % 12}" for n in range(1500)])
    how = {"features": ["tiny", "grade"], "models": ["logistic"]} | ({"priors": priors} if priors == "equal" else {})
    result = engine.compare(frame, "outcome", group="site", **how)
    table = coefficients(result)
    without = (
        coefficients(engine.compare(frame[frame["site"] != site], "outcome", **how)) for site in set(frame["site"])
    )
    jackknife = np.sqrt(11 / 12 * sum((other["estimate"] - table["estimate"]) ** 2 for other in without))
    np.testing.assert_allclose(table["std_error"], jackknife, rtol=0.02)
    np.testing.assert_allclose(table["p_value"], 2 * stats.t.sf(table["statistic"].abs(), 11))
    np.testing.assert_allclose(wald_tests(infer(full_fit(result, "logistic")))["p_value"], table["p_value"][1:])


def test_a_level_inside_one_group_has_no_cluster_error():
    frame = messy(rows=1200)[["tiny", "outcome"]].assign(site=[f"s{n % 12}" for n in range(1200)])
    result = engine.compare(frame.assign(pilot=frame["site"] == "s0"), "outcome", group="site")
    assert list(coefficients(result)["std_error"].isna()) == [False, False, True]
    assert list(wald_tests(infer(full_fit(result, "logistic")))["p_value"].isna()) == [False, True]


def test_set_priors_take_the_shares_variance_out_of_the_constant():
    plain, equal = (coefficients(sample("default", **how))["std_error"] ** 2 for how in ({}, {"priors": "equal"}))
    np.testing.assert_allclose(plain - equal, [1 / 333 + 1 / 9667, 0, 0], atol=1e-9)


def test_a_one_class_level_is_named_and_firth_gives_it_a_profile_interval():
    (level,) = separating_levels(full_fit(compare_messy(one_class_ward()), "logistic"))
    assert level == ("ward", "burns", 6, ["yes"])
    table = coefficients(compare_messy(one_class_ward(), firth=True), references={"ward": "general"})
    burns = table.loc["ward = burns"]
    assert list(table["profiled"]) == [False, True, True, True]
    assert burns["upper"] - burns["estimate"] > 1.5 * (burns["estimate"] - burns["lower"]) > 0
    assert burns["p_value"] < 1e-4


@pytest.mark.parametrize("how", [{"tune": True}, {"max_features": 1}, {"auto_ridge": True}, {"merge_levels": ["ward"]}])
def test_a_fit_that_chose_its_form_has_no_p_values(how):
    found = explanation_dict(compare_messy(one_class_ward(), models=["logistic"], **how), "logistic")
    assert {row["p_value"] for row in found["coefficients"]} == {None}
    assert {row["drop_deviance"] for row in found["importance"]} == {None}


def test_the_json_has_coefficients_for_logistic_regression_and_importance_for_all():
    found = {model: explanation_dict(sample("default"), model) for model in ("logistic", "qda")}
    logistic, qda = json.loads(json.dumps(found, allow_nan=False)).values()
    balance = logistic["coefficients"][1]
    assert (balance["term"], balance["class"], balance["estimate"]) == ("balance", "Yes", pytest.approx(0.0057381))
    # The deviances of the textbook's models: 1,596.45 with balance alone, 1,571.68 with both, 2,908.68 with student.
    assert [row["drop_deviance"] for row in logistic["importance"]] == pytest.approx([1337.0, 24.77], abs=0.01)
    assert list(qda) == ["importance"]
    assert [row["column"] for row in qda["importance"]] == ["balance", "student"]


@pytest.mark.slow
@pytest.mark.parametrize("claim", CLAIMS)
def test_a_claim_is_seldom_wrong_and_usually_finds_what_is_there(claim):
    simulation, effect = CLAIMS[claim]
    assert rate(simulation, 0.0, 120) <= 0.1
    assert rate(simulation, effect, 30) >= 0.65
