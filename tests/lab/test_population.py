import numpy as np
import pytest
from scipy import stats

from engine.errors import FourfoldError
from engine.lab.population import CLUMP_OFFSET, DEGREES_OF_FREEDOM, SHAPES, ClassDistribution, Population
from engine.lab.presets import PRESETS
from engine.lab.simulation import Simulation
from tests.generate import preset_frame

GROUPS = (
    ClassDistribution(-1, 0.5, 0.7, 2, 0.6, 20),
    ClassDistribution(1.5, -1, 1.4, 0.5, -0.3, 70),
    ClassDistribution(0, 2, weight=10),
)


def scale_matrix(group):
    spreads = np.array([group.spread_1, group.spread_2])
    return np.outer(spreads, spreads) * [[1, group.correlation], [group.correlation, 1]]


@pytest.mark.parametrize("dimensions", [1, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_densities_match_scipy(shape, dimensions):
    points = np.random.default_rng(0).normal(0, 3, (50, dimensions))
    found = np.exp(Population(GROUPS, dimensions, shape).log_joint(points.T))
    for k, group in enumerate(GROUPS):
        mean, scale = np.array([group.mean_1, group.mean_2])[:dimensions], scale_matrix(group)[:dimensions, :dimensions]
        shift = np.array([CLUMP_OFFSET, 0])[:dimensions]
        bells = {
            "gaussian": [stats.multivariate_normal(mean, scale)],
            "heavy": [stats.multivariate_t(mean, scale, df=DEGREES_OF_FREEDOM)],
            "clumps": [stats.multivariate_normal(mean + side * shift, scale) for side in (-1, 1)],
        }[shape]
        np.testing.assert_allclose(found[k], group.weight / 100 * np.mean([b.pdf(points) for b in bells], axis=0))


@pytest.mark.parametrize("shape", SHAPES)
def test_samples_follow_the_distribution_function(shape):
    population = Population(GROUPS, 2, shape)
    points, truth = Simulation(population, 20_000).sample()
    assert np.bincount(truth).tolist() == [4000, 14_000, 2000]
    for k, prior in enumerate(population.priors):
        quantiles = population.mass_below(points[0, truth == k])[k] / prior
        assert stats.kstest(quantiles, "uniform").pvalue > 0.001


def test_samples_have_the_covariance_asked_for():
    points, truth = Simulation(Population(GROUPS), 200_000).sample()
    for k, group in enumerate(GROUPS):
        np.testing.assert_allclose(np.cov(points[:, truth == k]), scale_matrix(group), atol=0.06)


def test_a_rare_class_always_has_rows_enough_for_a_spread():
    population = Population(
        (ClassDistribution(0, weight=1), ClassDistribution(1, weight=100), ClassDistribution(2, weight=1))
    )
    assert population.counts(10).tolist() == [2, 6, 2]


def test_a_seed_keeps_its_sample():
    """Links rely on these very rows."""
    frame = preset_frame("rare", 10)
    assert frame.iloc[[0, 4]].to_numpy().tolist() == [[0.96405, -0.35596, "A"], [1.2106, -0.3541, "B"]]
    assert not frame.equals(preset_frame("rare", 10, seed=1))


@pytest.mark.parametrize("name", PRESETS)
def test_a_simulation_survives_as_text(name):
    simulation = PRESETS[name].simulation
    assert Simulation.from_text(simulation.to_text()) == simulation


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rows", "1000000000"),
        ("rows", "20.5"),
        ("rows", "5"),
        ("A.spread_2", "0"),
        ("A.weight", "0"),
        ("A.correlation", "1"),
        ("B.mean_1", "nan"),
        ("classes", "4"),
        ("seed", "-1"),
        ("shape", "square"),
    ],
)
def test_text_beyond_the_limits_is_refused(name, text):
    with pytest.raises(FourfoldError, match=name):
        Simulation.from_text(PRESETS["shared"].simulation.to_text() | {name: text})
