"""What the models learned, against published figures, scikit-learn and scipy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import engine
from engine.analysis.fitted import full_fit
from engine.analysis.inspection import gaussians, naive, sizes
from engine.analysis.inspection.discriminants import held_out_discriminants
from engine.analysis.inspection.effects import partial_dependence
from engine.analysis.inspection.terms import RegressionTerms
from engine.models.classifier import softmax
from tests.analysis.examples import classifier_of, compare_messy, messy, sample


def test_iris_projection():
    result, frame = sample("iris"), engine.load_sample("iris")
    found, x = (
        gaussians.projection(full_fit(result, "lda"), RegressionTerms(full_fit(result, "lda"))),
        frame.drop(columns="species"),
    )
    assert f"{found.shares[0]:.2%}" == "99.12%"
    peer = LinearDiscriminantAnalysis().fit(x, frame["species"])
    np.testing.assert_allclose(
        found.weights["Discriminant 1"], [-0.8293776, -1.5344731, 2.2012117, 2.8104603], rtol=1e-6
    )
    np.testing.assert_allclose(found.shares, peer.explained_variance_ratio_)
    scores = x @ found.weights + found.constants
    np.testing.assert_allclose(scores.mean(), 0, atol=1e-10)
    held_out = held_out_discriminants(result).scores.T
    assert np.abs(held_out - scores.to_numpy()[result.evaluated.positions]).mean(axis=0).max() < 0.1
    both = pd.concat([x, scores], axis=1)
    within = (both - both.groupby(frame["species"]).transform("mean")).corr()
    np.testing.assert_allclose(found.loadings, within.loc[x.columns, scores.columns], atol=1e-10)


def test_priors_means_and_covariances_are_in_the_users_units():
    result, frame = sample("penguins"), engine.load_sample("penguins")
    terms = RegressionTerms(full_fit(result, "lda"))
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
    functions = gaussians.discriminant_functions(full_fit(result, "lda"), RegressionTerms(full_fit(result, "lda")))
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(x, frame["species"])
    np.testing.assert_allclose(functions, np.vstack([peer.intercept_, peer.coef_.T]))


@pytest.mark.parametrize("kind", ["gaussian", "kernel", "poisson", "categorical"])
def test_each_density_against_scipy(kind):
    frame = messy(3)[["visits", "outcome"]]
    result = compare_messy(frame, models=["nb"], densities={"visits": kind})
    fitted = naive.fitted_density(full_fit(result, "nb"), classifier_of(result, "nb"), 0)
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
        if fitted.histogram is not None:
            assert fitted.histogram[k] @ np.diff(fitted.edges) == pytest.approx(1)


def test_only_densities_that_a_column_can_take_are_offered():
    fit = full_fit(compare_messy(messy(rows=1200), models=["nb"]), "nb")
    assert naive.possible_densities(fit, 1) == ["gaussian", "kernel"]
    assert naive.possible_densities(fit, 3) == ["gaussian", "kernel", "poisson", "categorical"]
    assert naive.possible_densities(fit, 4) == ["gaussian", "kernel", "categorical"]


def test_the_sigmoid_of_the_prior_and_the_terms_is_the_posterior():
    result = compare_messy(messy(3), models=["nb"], densities={"visits": "poisson"})
    classifier, data = classifier_of(result, "nb"), result.prepared.folds.whole.data
    sums, shares = (
        naive.log_odds_terms(full_fit(result, "nb"), 2, 0),
        softmax(classifier.scores(data.rows[data.truth != 1])),
    )
    np.testing.assert_allclose(expit(sums.odds), np.sort(shares[2] / (shares[0] + shares[2])))
    assert sums.prior == pytest.approx(np.log(np.sum(data.truth == 2) / np.sum(data.truth == 0)))
    assert sums.steps(7, most=3).sum() == pytest.approx(sums.odds[7])


def test_with_one_column_and_equal_spreads_naive_bayes_and_lda_have_one_term():
    values = np.random.default_rng(0).normal(50, 7, 100)
    result = engine.compare(pd.DataFrame({"x": [*values, *values + 9], "y": ["A"] * 100 + ["B"] * 100}), "y")
    naive_term, straight = (partial_dependence(full_fit(result, model), 0, 1, 0) for model in ("nb", "lda"))
    x = straight.values.x
    np.testing.assert_allclose(naive_term.log_odds, straight.log_odds, atol=1e-9)
    np.testing.assert_allclose(straight.log_odds, 9 / values.var(ddof=1) * (x - x[straight.values.typical]), atol=1e-9)


def test_parameter_counts():
    result = sample("penguins")  # three classes, four numbers and one two-level category
    counts = {model: sizes.parameter_count(full_fit(result, model)) for model in result.scored}
    assert counts == {"logistic": 2 * 6, "lda": 2 + 15 + 15, "qda": 2 + 3 * 20, "nb": 2 + 3 * 9}
    assert sizes.binary_table_sizes(30, 2) == (2_147_483_646, 60)
