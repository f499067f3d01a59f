"""The calibration slope where one row's log-odds are enormous, as QDA's can be."""

import numpy as np
import pytest
from scipy.special import expit

from engine.evaluation.recalibration import WeightedScores, calibration_figures


@pytest.mark.parametrize("far", [1e3, 1e10, 1e25])
def test_a_far_row_on_its_own_side_leaves_the_slope_alone(far):
    random = np.random.default_rng(0)
    odds = random.normal(size=300)
    positive = random.random(300) < expit(0.3 * odds)
    without = calibration_figures(WeightedScores(odds, positive, np.ones(300))).slope
    found = calibration_figures(WeightedScores(np.append(odds, far), np.append(positive, True), np.ones(301))).slope
    assert (found.value, *found.interval) == pytest.approx((without.value, *without.interval), abs=1e-4)
