"""Firth's estimates against their closed form in a two-by-two table, and against a general optimiser."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import chi2

from engine.models.logistic import firth


def penalised_loss(parameters, design, truth):
    p = expit(parameters @ design)
    information = (design * p * (1 - p)) @ design.T
    return -np.log(np.where(truth, p, 1 - p)).sum() - np.linalg.slogdet(information)[1] / 2


def separated():
    random = np.random.default_rng(0)
    x, level = random.normal(size=60), np.arange(60) < 6
    return np.array([x, level, np.ones(60)]), ((x > random.logistic(size=60)) | level).astype(int)


def test_in_a_two_by_two_table_it_adds_a_half_to_every_cell():
    exposed, truth = np.repeat([1, 1, 0, 0], [6, 0, 11, 23]), np.repeat([1, 0, 1, 0], [6, 0, 11, 23])
    found = firth.estimate(np.array([exposed, np.ones(40)]), truth)
    assert found.parameters == pytest.approx([np.log(6.5 / 0.5 * 23.5 / 11.5), np.log(11.5 / 23.5)], rel=1e-6)


def test_the_estimate_maximises_the_penalised_likelihood():
    design, truth = separated()
    peer = minimize(penalised_loss, np.zeros(3), (design, truth), tol=1e-9)
    assert firth.estimate(design, truth).parameters == pytest.approx(peer.x, abs=1e-5)


def test_the_profile_interval_ends_where_the_test_rejects():
    design, truth = separated()
    best, contrast = firth.estimate(design, truth), np.array([0.0, 1, 0])

    def statistic(value):
        profile = minimize(lambda free: penalised_loss(np.insert(free, 1, value), design, truth), np.zeros(2))
        return 2 * (profile.fun - best.losses[-1])

    low, high = firth.profile_interval(design, truth, best, contrast)
    assert [statistic(low), statistic(high)] == pytest.approx([chi2.ppf(0.95, 1)] * 2, abs=1e-4)
    assert high - best.parameters[1] > 1.5 * (best.parameters[1] - low)
    assert firth.p_value(design, truth, best, contrast) == pytest.approx(chi2.sf(statistic(0), 1), rel=1e-4)


def test_profile_intervals_cover_a_rare_levels_effect_and_often_find_it():
    random, level, ends = np.random.default_rng(0), np.arange(80) < 8, []
    for _ in range(150):
        design = np.array([level, random.normal(size=80), np.ones(80)])
        truth = (np.array([3, 1, -1]) @ design > random.logistic(size=80)).astype(int)
        ends.append(firth.profile_interval(design, truth, firth.estimate(design, truth), np.array([1.0, 0, 0])))
    low, high = np.transpose(ends)
    assert np.mean((low < 3) & (high > 3)) >= 0.93
    assert np.mean(low > 0) >= 0.8
