"""What the models learned, against published figures, scikit-learn and scipy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import engine
from engine.analysis.fitted import full_fit
from engine.analysis.learned import gaussians, naive, sizes
from engine.analysis.learned.coefficients import coefficient_table, fit_logistic
from engine.analysis.learned.terms import Terms
from engine.models.classifier import softmax
from tests.analysis.examples import ODD, compare_messy, messy, rule_of, sample


def coefficients(result, k=1, against=0, references=None, steps=None):
    terms = Terms(full_fit(result, "logistic"), references)
    table = coefficient_table(
        fit_logistic(full_fit(result, "logistic")), result.prepared.folds.whole, terms, k, against, steps
    )
    return table.set_index("term")


def test_credit_default_coefficients_and_standard_errors():
    table = coefficients(sample("default"))
    assert list(table.index) == ["Constant", "balance", "student = Yes"]
    assert [f"{value:.{digits}g}" for value, digits in zip(table["coefficient"], (6, 5, 5), strict=True)] == [
        "-10.7495",
        "0.0057381",
        "-0.71488",
    ]
    np.testing.assert_allclose(table["standard_error"], [0.3692, 0.00023186, 0.14752], rtol=1e-4)
    assert table["p"]["student = Yes"] == pytest.approx(2 * stats.norm.sf(0.71488 / 0.14752), rel=1e-3)


def test_odds_ratios_follow_the_chosen_unit_reference_and_class():
    table = coefficients(sample("default"), references={"student": "Yes"}, steps={"balance": 250})
    ends = 250 * (0.0057381 + np.array([0, -1.95996, 1.95996]) * 0.00023186)
    np.testing.assert_allclose(
        table.loc["balance", ["odds_ratio", "low", "high"]].astype(float), np.exp(ends), rtol=1e-4
    )
    assert list(table["per"]) == ["", "+250", "against Yes"]
    assert table["odds_ratio"]["student = No"] == pytest.approx(np.exp(0.71488), rel=1e-4)
    assert table["coefficient"]["Constant"] == pytest.approx(-10.7495 - 0.71488, abs=1e-4)
    assert coefficients(sample("default"), 0, 1)["coefficient"]["balance"] == pytest.approx(-0.0057381, rel=1e-4)


def test_a_logged_columns_odds_ratio_is_for_a_doubling():
    row = coefficients(compare_messy(messy(), log=["income"])).loc["ln(income)"]
    assert (row["per"], row["odds_ratio"]) == ("×2", pytest.approx(2 ** row["coefficient"]))


def test_three_classes_against_any_reference():
    frame = messy(3)[["visits", "grade", "outcome"]].dropna()
    x = np.column_stack([np.ones(len(frame)), frame[["visits", "grade"]]])
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(x[:, 1:], frame["outcome"])
    shares = peer.predict_proba(x[:, 1:])[:, [0, 2]]
    information = sum(
        np.kron(np.diag(p) - np.outer(p, p), np.outer(row, row)) for p, row in zip(shares, x, strict=True)
    )
    table = coefficients(compare_messy(frame), 2, 1)
    np.testing.assert_allclose(table["coefficient"][1:], peer.coef_[2] - peer.coef_[1], rtol=1e-5)
    np.testing.assert_allclose(table["standard_error"], np.sqrt(np.diag(np.linalg.inv(information)))[3:], rtol=1e-5)


@pytest.mark.parametrize("scheme", ["cv", "holdout", "test"])
def test_rows_repeated_inside_groups_do_not_shrink_the_errors(scheme):
    once = messy()[["tiny", "grade", "outcome"]].assign(patient=lambda frame: [f"p{n}" for n in frame.index])
    how = {"test": once} if scheme == "test" else {"validation": scheme}

    def errors(frame, **settings):
        return coefficients(engine.compare(frame, "outcome", features=["tiny", "grade"], **settings))["standard_error"]

    robust = errors(pd.concat([once] * 4), group="patient", **how)
    np.testing.assert_allclose(robust, errors(once, group="patient"), rtol=1e-5)
    np.testing.assert_allclose(robust, errors(once), rtol=0.2)
    np.testing.assert_allclose(errors(pd.concat([once] * 4)), errors(once) / 2, rtol=1e-5)


@pytest.mark.parametrize(("name", "changes", "why"), [("iris", {}, "separated"), ("default", {"ridge": 1.0}, "ridge")])
def test_a_penalised_fit_has_no_errors_or_p_values(name, changes, why):
    table = coefficients(sample(name, **changes))
    assert table[["standard_error", "z", "p", "low", "high"]].isna().all(axis=None)
    assert table["coefficient"].notna().all()
    assert why in fit_logistic(full_fit(sample(name, **changes), "logistic")).errors


def test_levels_that_say_the_same_thing_have_no_error_of_their_own():
    frame = messy().dropna()[["tiny", ODD, "outcome"]]
    frame.insert(2, "side", np.where(frame[ODD] == "north", "up", np.where(np.arange(len(frame)) % 2, "left", "right")))
    errors = coefficients(compare_messy(frame))["standard_error"]
    assert list(errors.index[errors.isna()]) == [f"{ODD} = north", "side = up"]


def test_the_cross_entropy_falls_to_the_training_log_loss():
    frame, losses = engine.load_sample("default"), fit_logistic(full_fit(sample("default"), "logistic")).losses
    fitted = expit(-10.7495 + 0.0057381 * frame["balance"] - 0.71488 * (frame["student"] == "Yes"))
    assert (np.diff(losses) <= 1e-12).all()
    assert losses[-1] == pytest.approx(log_loss(frame["default"], fitted), rel=1e-6)


def test_iris_projection():
    result, frame = sample("iris"), engine.load_sample("iris")
    found, x = (
        gaussians.projection(full_fit(result, "lda"), Terms(full_fit(result, "lda"))),
        frame.drop(columns="species"),
    )
    assert f"{found.shares[0]:.2%}" == "99.12%"
    peer = LinearDiscriminantAnalysis().fit(x, frame["species"])
    np.testing.assert_allclose(found.weights["Axis 1"], [-0.8293776, -1.5344731, 2.2012117, 2.8104603], rtol=1e-6)
    np.testing.assert_allclose(found.shares, peer.explained_variance_ratio_)
    scores = x @ found.weights + found.constants
    np.testing.assert_allclose(scores.mean(), 0, atol=1e-10)
    np.testing.assert_allclose(np.sort(found.points[0]), np.sort(scores["Axis 1"]), atol=1e-10)
    both = pd.concat([x, scores], axis=1)
    within = (both - both.groupby(frame["species"]).transform("mean")).corr()
    np.testing.assert_allclose(found.loadings, within.loc[x.columns, scores.columns], atol=1e-10)


def test_priors_means_and_covariances_are_in_the_users_units():
    result, frame = sample("penguins"), engine.load_sample("penguins")
    terms = Terms(full_fit(result, "lda"))
    x = frame[terms.names[:-1]].assign(male=(frame["sex"] == "male").astype(float).mask(frame["sex"].isna()))
    classes = x.fillna(x.mean()).groupby(frame["species"])
    np.testing.assert_allclose(gaussians.priors(full_fit(result, "lda")), classes.size() / len(x))
    np.testing.assert_allclose(gaussians.class_means(full_fit(result, "lda"), terms), classes.mean().T)
    np.testing.assert_allclose(gaussians.covariance(full_fit(result, "qda"), terms, 2), classes.cov().loc["Gentoo"])
    pooled = sum((len(rows) - 1) * rows.cov() for _, rows in classes) / (len(x) - 3)
    np.testing.assert_allclose(gaussians.covariance(full_fit(result, "lda"), terms), pooled)


def test_discriminant_functions():
    frame = engine.load_sample("iris")
    result, x = sample("iris", estimator="mle"), frame.drop(columns="species")
    functions = gaussians.discriminant_functions(full_fit(result, "lda"), Terms(full_fit(result, "lda")))
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(x, frame["species"])
    np.testing.assert_allclose(functions, np.vstack([peer.intercept_, peer.coef_.T]))


@pytest.mark.parametrize("kind", ["gaussian", "kernel", "poisson", "categorical"])
def test_each_density_against_scipy(kind):
    frame = messy(3)[["visits", "outcome"]]
    result = compare_messy(frame, models=["nb"], densities={"visits": kind})
    fitted = naive.fitted_density(full_fit(result, "nb"), rule_of(result, "nb"), 0)
    for k, (_, values) in enumerate(frame.dropna().groupby("outcome")["visits"]):
        bandwidth = 0.9 * min(values.std(), stats.iqr(values) / 1.34) * len(values) ** -0.2
        counts = values.value_counts().reindex(np.rint(fitted.x), fill_value=0)
        expected = {
            "gaussian": stats.norm(values.mean(), values.std()).pdf(fitted.x),
            "kernel": stats.gaussian_kde(values, bandwidth / values.std())(fitted.x),
            "poisson": stats.poisson(values.mean()).pmf(fitted.x),
            "categorical": (counts + 1) / (len(values) + frame["visits"].nunique()),
        }[kind]
        np.testing.assert_allclose(np.exp(fitted.log_density[k]), expected, rtol=5e-3 if kind == "kernel" else 1e-9)
        if fitted.seen is not None:
            assert fitted.seen[k] @ np.diff(fitted.edges) == pytest.approx(1)


def test_only_densities_that_a_column_can_take_are_offered():
    fit = full_fit(compare_messy(messy(rows=1200), models=["nb"]), "nb")
    assert naive.possible_densities(fit, 1) == ["gaussian", "kernel"]
    assert naive.possible_densities(fit, 3) == ["gaussian", "kernel", "poisson", "categorical"]
    assert naive.possible_densities(fit, 4) == ["gaussian", "kernel", "categorical"]


def test_the_sigmoid_of_the_prior_and_the_terms_is_the_posterior():
    result = compare_messy(messy(3), models=["nb"], densities={"visits": "poisson"})
    rule, data = rule_of(result, "nb"), result.prepared.folds.whole.data
    sums, shares = naive.sums(full_fit(result, "nb"), rule, 2, 0), softmax(rule.scores(data.rows[data.truth != 1]))
    np.testing.assert_allclose(expit(sums.odds), np.sort(shares[2] / (shares[0] + shares[2])))
    assert sums.steps(7, most=3).sum() == pytest.approx(sums.odds[7])


def test_with_one_column_and_equal_spreads_naive_bayes_and_lda_have_one_term():
    values = np.random.default_rng(0).normal(50, 7, 100)
    result = engine.compare(pd.DataFrame({"x": [*values, *values + 9], "y": ["A"] * 100 + ["B"] * 100}), "y")
    fitted = naive.fitted_density(full_fit(result, "nb"), rule_of(result, "nb"), 0)
    curves = naive.term_curves(full_fit(result, "nb"), fitted, 0, {"lda": rule_of(result, "lda")}, 1, 0)
    np.testing.assert_allclose(curves["nb"], curves["lda"], atol=1e-9)
    np.testing.assert_allclose(curves["lda"], 9 / values.var(ddof=1) * (fitted.x - values.mean() - 4.5), atol=1e-9)


def test_parameter_counts():
    result = sample("penguins")  # three classes, four numbers and one two-level category
    counts = sizes.parameter_counts(full_fit(result, model) for model in result.scored)["parameters"]
    assert counts.to_dict() == {"logistic": 2 * 6, "lda": 2 + 15 + 15, "qda": 2 + 3 * 20, "nb": 2 + 3 * 9}
    assert sizes.binary_table_sizes(30, 2) == (2_147_483_646, 60)
