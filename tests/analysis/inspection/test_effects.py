"""Effect curves, heat maps and stability, against the truth that made the rows."""

from functools import cache

import numpy as np
import pytest

from engine.analysis.fitted import full_fit
from engine.analysis.inspection import effects, gaussians, naive
from engine.analysis.inspection.refits import fold_fits
from engine.analysis.inspection.terms import RegressionTerms
from engine.models.classifier import softmax
from engine.present.charts.effects import effect_charts, interaction_charts
from engine.present.models.learned import parameters_section
from engine.present.sections import Section
from tests.analysis.examples import ODD, bent, compare_messy, sample


@cache
def tuned():
    return compare_messy(bent(3000), tune=True)


def test_a_straight_models_effect_is_its_coefficient():
    fit = full_fit(sample("default"), "logistic")
    balance, student = (effects.partial_dependence(fit, j, 1, 0) for j in (0, 1))
    x = balance.values.x
    np.testing.assert_allclose(balance.log_odds, 0.0057381 * (x - x[balance.values.typical]), rtol=1e-4)
    np.testing.assert_allclose(student.log_odds, [0, -0.71488], atol=1e-5)
    figures = effect_charts([{"logistic": student}, {"logistic": balance}])
    assert figures[0].layout.yaxis.range == figures[1].layout.yaxis.range
    bars, line = figures[0].data
    np.testing.assert_allclose(bars.customdata, [0.7056, 0.2944], atol=1e-6)
    np.testing.assert_allclose(line.y, student.log_odds, atol=1e-6)


def test_tuned_curves_blanks_and_pairs_follow_the_truth():
    fit = full_fit(tuned(), "logistic")
    age = effects.partial_dependence(fit, 0, 1, 0)
    inside = np.abs(age.values.x - 50) < 17
    np.testing.assert_allclose(age.log_odds[inside], ((age.values.x[inside] - 50) / 10) ** 2, atol=0.6)
    assert effects.partial_dependence(fit, 3, 1, 0).blank_log_odds == pytest.approx(1.5, abs=0.4)
    assert effects.columns_by_effect(fit)[-1] == 4
    assert effects.interactions(fit) == [(1, 2)]
    pair = effects.joint_dependence(fit, (1, 2), 1, 0)
    (figure,) = interaction_charts(pair, 1, 0)
    assert np.corrcoef(np.ravel(figure.data[0].z), np.outer(pair.up.x, pair.across.x).ravel())[0, 1] > 0.95


def test_stability_counts_the_folds_that_chose_a_column():
    result = compare_messy(bent().drop(columns=["age", "first", "second"]), max_features=1, models=["logistic"])
    refits = fold_fits(result, "logistic").classifiers
    found = effects.stability(full_fit(result, "logistic"), refits, [1, 2], 1, 0)
    assert list(found["used"]) == list(found["same_sign"]) == [0, 3]
    ward = found.loc[ODD]
    assert ward["least"] < ward["log_odds_ratio"] < ward["greatest"]
    assert (ward["to"], ward["log_odds_ratio"]) == ("south", pytest.approx(0.7, abs=0.35))


@pytest.mark.parametrize("model", ["logistic", "qda"])
def test_the_fold_fits_are_those_that_were_measured(model):
    result = tuned()
    for classifier, rows in zip(*fold_fits(result, model)[:2], strict=True):
        shares = softmax(classifier.scores(result.prepared.folds.whole.data.rows[rows]))
        np.testing.assert_allclose(shares, np.exp(result.scored[model].log_posterior[:, rows]), atol=1e-6)


def test_a_tuned_models_covariances_and_terms_are_those_that_it_uses():
    mixture = full_fit(tuned(), "qda")
    assert "subgroups" in mixture.chosen
    for k in (None, 1):
        titles = [it.title for it in parameters_section(tuned(), mixture, k).walk() if isinstance(it, Section)]
        assert len(titles) == 1
        assert "covariance" not in titles[0]
    # Without the pair that interacts, one Gaussian a class is enough.
    fit = full_fit(compare_messy(bent(3000).drop(columns=["first", "second"]), tune=True, models=["qda"]), "qda")
    terms = RegressionTerms(fit)
    whitening = terms.slopes(fit.classifier.whitening[1])
    np.testing.assert_allclose(gaussians.covariance(fit, terms, 1), np.linalg.inv(whitening.T @ whitening), atol=1e-8)
    fit = full_fit(tuned(), "nb")
    sums = naive.log_odds_terms(fit, 1, 0)
    np.testing.assert_allclose(sums.odds, np.diff(fit.scorer.scores(sums.rows), axis=0)[0])
