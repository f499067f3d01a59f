"""A row of weight w is w rows, in the moments and in the solver."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from engine.models.logistic import newton
from engine.models.moments import Moments

SEEDS = range(30)


def drawn(seed):
    """Rows sorted by class, with whole weights that include zeros. Small or distant classes are often separated."""
    random = np.random.default_rng(seed)
    classes, columns, rows = random.integers(2, 5), random.integers(1, 5), random.choice([16, 60, 300])
    truth = np.sort(np.arange(rows) % classes)
    matrix = random.normal(size=(columns, rows)) + random.normal(size=(columns, classes))[:, truth] * (1 + seed % 3)
    weights = random.integers(0, 5, rows)
    weights[np.searchsorted(truth, range(classes))] = 2
    return np.vstack([matrix, np.ones(rows)]), truth, weights, random.normal(size=(classes - 1, rows))


def bounds(truth):
    return np.searchsorted(truth, range(truth.max() + 2))


def assert_same_moments(found, expected, factor=1):
    np.testing.assert_allclose(found.count / factor, expected.count)
    np.testing.assert_allclose(found.mean, expected.mean, atol=1e-12)
    np.testing.assert_allclose(found.scatter / factor, expected.scatter, atol=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_weighted_moments_are_those_of_repeated_rows_and_merge_at_any_scale(seed):
    matrix, truth, weights, _ = drawn(seed)
    repeated = Moments.of(matrix.repeat(weights, axis=1), bounds(truth.repeat(weights)))
    assert_same_moments(Moments.of(matrix, bounds(truth), weights), repeated)
    odd = np.arange(len(truth)) % 2
    first, second = (Moments.of(matrix, bounds(truth), 1e-6 * weights * part) for part in (odd, 1 - odd))
    assert_same_moments(first + second, repeated, 1e-6)


@pytest.mark.parametrize("ridge", [0, 0.5])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_weighted_fit_is_that_of_repeated_rows_at_any_scale(seed, ridge):
    matrix, truth, weights, offset = drawn(seed)
    start, each = np.zeros((len(offset), len(matrix))), np.arange(len(truth)).repeat(weights)
    fit = partial(newton.minimise, start=start, record_losses=True)
    repeated = fit(matrix[:, each], truth[each], offset=offset[:, each], ridge=ridge)
    for scale in (1, 1e-12, 1e9):
        found = fit(matrix, truth, sample_weight=scale * weights, offset=offset, ridge=scale * ridge)
        assert (found.separated_rows is None) == (repeated.separated_rows is None)
        if found.separated_rows is None:
            np.testing.assert_allclose(found.parameters, repeated.parameters, rtol=1e-6, atol=1e-8)
            np.testing.assert_allclose(found.information / scale, repeated.information, rtol=1e-4, atol=1e-6)
            assert found.losses[-1] / scale == pytest.approx(repeated.losses[-1])
        else:
            assert not found.separated_rows[weights == 0].any()


def test_fractional_weights_match_scikit_learn_and_an_offset_is_a_fixed_coefficient():
    random = np.random.default_rng(0)
    x, weights = random.normal(size=(2, 400)), random.exponential(size=400)
    matrix, truth = np.vstack([x, np.ones(400)]), (random.random(400) < expit(x[0] - x[1])).astype(int)
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(x.T, truth, weights)
    expected = np.append(peer.coef_, peer.intercept_)
    np.testing.assert_allclose(newton.minimise(matrix, truth, sample_weight=weights).parameters[0], expected)
    rest = newton.minimise(matrix[1:], truth, sample_weight=weights, offset=expected[0] * x[0])
    np.testing.assert_allclose(rest.parameters[0], expected[1:])


def test_an_offset_that_separates_the_rows_leaves_the_estimate_finite():
    found = newton.minimise(np.ones((1, 2)), np.array([0, 1]), offset=np.array([-2.0, 8.0]))
    assert found.separated_rows is None
    assert found.parameters[0, 0] == pytest.approx(-3)
