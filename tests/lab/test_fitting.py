import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from engine.lab.optimisers import compare_optimisers, ridge_path
from engine.lab.presets import PRESETS
from engine.lab.simulation import training_of
from engine.models.classifier import softmax


@pytest.mark.parametrize("name", ["shared", "line", "three"])
def test_both_optimisers_reach_the_maximum_likelihood(name):
    simulation = PRESETS[name].simulation
    points, truth = simulation.sample()
    expected = LogisticRegression(C=np.inf, solver="newton-cg", tol=1e-10).fit(points.T, truth).predict_proba(points.T)
    found = compare_optimisers(training_of(simulation), rate=3.0)
    assert found.least == pytest.approx(log_loss(truth, expected))
    assert found.arrival("newton") < 7 < found.arrival("gradient")
    np.testing.assert_allclose(softmax(found.paths["newton"].at(200)(points)).T, expected, atol=1e-6)
    for path in found.paths.values():
        assert path.losses[0] == pytest.approx(np.log(truth.max() + 1))
        assert path.losses[2] == pytest.approx(log_loss(truth, softmax(path.at(2)(points)).T))
        assert not path.overshoots


def test_the_first_gradient_step_follows_the_formula():
    simulation = PRESETS["shared"].simulation
    points, truth = simulation.sample()
    standard = (points.T - points.mean(axis=1)) / points.std(axis=1, ddof=1)
    scores = compare_optimisers(training_of(simulation), rate=0.3).paths["gradient"].at(1)(points)
    np.testing.assert_allclose(scores[1] - scores[0], standard @ (0.3 * (truth - 0.5) @ standard / 200), atol=1e-12)


def test_too_high_a_rate_overshoots():
    assert compare_optimisers(training_of(PRESETS["unequal"].simulation), rate=30.0).paths["gradient"].overshoots


def test_separated_rows_have_no_optimum_but_any_prior_gives_one():
    simulation = PRESETS["few"].simulation
    found, study = compare_optimisers(training_of(simulation), rate=1.0), ridge_path(simulation)
    assert found.least is None
    assert found.arrival("newton") is None
    assert study.separated
    assert study.bayes_log_loss < study.posterior[study.best_strength].log_loss < study.likelihood.log_loss / 10


def test_map_is_scikit_learns_ridge_on_standardised_columns():
    simulation = PRESETS["shared"].simulation
    (points, truth), study = simulation.sample(), ridge_path(simulation)
    spread = points.std(axis=1, ddof=1)
    for strength, fit in [(1e-12, study.likelihood), (1, study.posterior[1]), (100, study.posterior[100])]:
        peer = LogisticRegression(C=1 / strength, solver="newton-cg", tol=1e-10).fit(points.T / spread, truth)
        np.testing.assert_allclose(fit.slopes, peer.coef_ / spread, rtol=1e-5)
    lengths = [np.linalg.norm(fit.slopes * spread) for fit in study.posterior.values()]
    assert lengths == sorted(lengths, reverse=True)
