"""Logistic regression's table, against published figures, refits by scikit-learn, and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import engine
from engine.analysis.fitted import full_fit
from engine.analysis.learned.coefficients import coefficient_table, with_odds_ratios
from engine.analysis.learned.inference import infer
from engine.analysis.learned.terms import Terms
from tests.analysis.examples import ODD, compare_messy, messy, sample


def coefficients(result, k=1, against=0, references=None, steps=None):
    fit = full_fit(result, "logistic")
    terms = Terms(fit, references)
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
    table = coefficients(sample("default"), references={"student": "Yes"}, steps={"balance": 250})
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
    assert why in infer(full_fit(sample(name, **changes), "logistic")).because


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
