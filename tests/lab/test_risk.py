import numpy as np
import pytest
from scipy import stats

from engine import compare
from engine.lab.population import DEGREES_OF_FREEDOM, SHAPES, ClassDistribution, Population
from engine.lab.presets import PRESETS
from engine.lab.repeats import N_REPEATS, excess_error_curves, repeat_sampling
from engine.lab.risk import COARSE, Quadrature, error_rate, exact_confusion
from engine.lab.simulation import Simulation, decision_function, fit_all, training_of
from engine.lab.trial import compare_with_bayes
from engine.models.registry import DEFAULT_MODELS


def bayes_error(population):
    return error_rate(Quadrature(population).confusion(population.log_joint))


def test_two_unit_gaussians():
    bayes = compare_with_bayes(
        Simulation(Population((ClassDistribution(-1.25), ClassDistribution(1.25)), dimensions=1))
    ).bayes
    assert bayes.boundary == pytest.approx([0], abs=1e-12)
    assert round(bayes.error, 5) == 0.10565
    assert bayes.missed == pytest.approx([stats.norm.cdf(-1.25)] * 2, rel=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_lda_cuts_at_the_midpoint_of_the_class_means(seed):
    simulation = Simulation(PRESETS["line"].population, 40, seed)
    midpoint = simulation.frame().groupby("class")["x1"].mean().mean()
    assert compare_with_bayes(simulation).models["lda"].boundary == pytest.approx([midpoint], abs=1e-10)


def test_unequal_priors_move_the_true_cut_toward_the_rare_class():
    bayes = compare_with_bayes(
        Simulation(Population((ClassDistribution(-1, weight=90), ClassDistribution(1, weight=10)), 1))
    ).bayes
    cut = np.log(9) / 2
    assert bayes.boundary == pytest.approx([cut])
    assert bayes.error == pytest.approx(0.9 * stats.norm.sf(cut + 1) + 0.1 * stats.norm.cdf(cut - 1))


def test_identical_classes_have_no_boundary():
    bayes = compare_with_bayes(
        Simulation(Population((ClassDistribution(0, weight=70), ClassDistribution(0, weight=30)), 1))
    ).bayes
    assert len(bayes.boundary) == 0
    assert bayes.error == pytest.approx(0.3)


@pytest.mark.parametrize("name", ["shared", "correlated", "heavy", "separated", "few"])
def test_quadrature_matches_the_closed_form_for_a_shared_covariance(name):
    population = PRESETS[name].population
    a, b = population.groups
    half = np.linalg.norm(np.linalg.solve(a.factor, [b.mean_1 - a.mean_1, b.mean_2 - a.mean_2])) / 2
    exact = stats.t.sf(half, DEGREES_OF_FREEDOM) if population.shape == "heavy" else stats.norm.sf(half)
    assert abs(bayes_error(population) - exact) < min(1e-6, 1e-3 * exact)


def test_quadrature_matches_the_closed_form_for_a_circle():
    squared_radius = 8 * np.log(4) / 3
    exact = (stats.chi2.sf(squared_radius, 2) + stats.chi2.cdf(squared_radius / 4, 2)) / 2
    assert bayes_error(Population((ClassDistribution(0), ClassDistribution(0, 0, 2, 2)))) == pytest.approx(
        exact, abs=1e-6
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_quadrature_matches_the_exact_errors_in_one_dimension(shape):
    population = Population(PRESETS["unequal"].groups, 1, shape)
    training, quadrature = training_of(Simulation(population)), Quadrature(population)
    for scores in [population.log_joint, *(decision_function(training, rule) for rule in fit_all(training).values())]:
        np.testing.assert_allclose(quadrature.confusion(scores), exact_confusion(population, scores), atol=5e-5)


@pytest.mark.parametrize("name", ["unequal", "heavy", "mixture", "three"])
def test_errors_are_those_that_the_other_pages_measure_on_new_rows(name):
    simulation = PRESETS[name].simulation
    new_rows = Simulation(simulation.population, 100_000, seed=99).frame()
    measured = compare(simulation.frame(), target="class", test=new_rows).to_dict()["models"]
    for model, outcome in compare_with_bayes(simulation).models.items():
        assert outcome.error == pytest.approx(measured[model]["metrics"]["error"], abs=0.005)


def test_noise_columns_cost_a_rule_that_uses_them_what_theory_says():
    quadrature = Quadrature(PRESETS["line"].population, extra=3)
    predictions = (quadrature.points.sum(axis=0) > 0).astype(int)  # the sum has a spread of 2
    assert quadrature.excess(predictions) == pytest.approx(stats.norm.sf(1.25 / 2) - stats.norm.sf(1.25), abs=0.003)


SUITED = {
    "shared": {"logistic", "lda", "qda"},
    "unequal": {"qda"},
    "independent": {"qda", "nb"},
    "correlated": {"logistic", "lda", "qda"},
    "three": {"logistic", "lda", "qda"},
    "overtaking": {"logistic", "lda", "qda"},
    "heavy": set(),
    "mixture": set(),
}


@pytest.mark.parametrize("name", PRESETS)
def test_excess_error_vanishes_where_assumptions_hold(name):
    population, suited = PRESETS[name].population, SUITED.get(name, set(DEFAULT_MODELS))
    assert {model for model in DEFAULT_MODELS if not population.breaks(model)} == suited
    for model, excess in compare_with_bayes(Simulation(population, 50_000)).excess.items():
        if model in suited:
            assert excess < 1e-4
        elif name != "heavy":  # whose symmetry makes the true boundary straight all the same
            assert excess > 0.005


def test_logistic_regression_wanders_on_separated_classes_and_lda_does_not():
    simulation = PRESETS["separated"].simulation
    plain, penalised = repeat_sampling(simulation), repeat_sampling(simulation, penalise=True)
    assert plain.separated == N_REPEATS
    wander = plain.models["logistic"].disagreement
    assert wander > 5 * plain.models["lda"].disagreement
    assert wander > 2 * penalised.models["logistic"].disagreement


def test_redrawing_tells_bias_from_variance():
    models = repeat_sampling(PRESETS["unequal"].simulation).models
    assert models["lda"].consensus_excess > 0.9 * models["lda"].excess.mean()
    assert models["qda"].consensus_excess < 0.2 * models["qda"].excess.mean()


def test_disagreement_is_the_mass_between_two_cuts():
    simulation = PRESETS["line"].simulation
    spread = repeat_sampling(simulation).models["lda"]
    below = simulation.population.mass_below(np.concatenate(spread.boundaries)).sum(axis=0)
    between = np.abs(below[:, None] - below).sum() / (N_REPEATS * (N_REPEATS - 1))
    assert spread.disagreement == pytest.approx(between, abs=1 / COARSE)


def test_more_rows_help_until_assumptions_bind_and_noise_hurts_qda_most():
    population = PRESETS["shared"].population
    plain, noisy = excess_error_curves(population, repeats=6), excess_error_curves(population, extra=10, repeats=6)
    assert plain.mean("lda")[-1] < plain.mean("lda")[0] / 50
    assert plain.mean("nb")[-1] > 0.03
    low, high = plain.band("lda")
    assert ((low > 0) & (low < plain.mean("lda")) & (plain.mean("lda") < high)).all()
    at_200 = plain.sizes.index(200)
    assert noisy.mean("qda")[at_200] > 2 * noisy.mean("lda")[at_200] > 4 * plain.mean("lda")[at_200]
