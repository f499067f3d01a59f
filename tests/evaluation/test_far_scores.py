"""The calibration slope where one row's log-odds are enormous, as QDA's can be."""

import numpy as np
import pytest
from scipy.special import expit

from engine.evaluation.ranking import Ranking
from engine.evaluation.recalibration import fit_calibration
from engine.features.sampling import UNWEIGHTED


def slope(odds, positive):
    return fit_calibration(Ranking.of(odds, positive), 1).slope.with_interval(None, UNWEIGHTED)


@pytest.mark.parametrize("far", [1e3, 1e10, 1e25])
def test_a_far_row_on_its_own_side_leaves_the_slope_alone(far):
    random = np.random.default_rng(0)
    odds = random.normal(size=300)
    positive = random.random(300) < expit(0.3 * odds)
    without, found = slope(odds, positive), slope(np.append(odds, far), np.append(positive, True))
    assert (found.value, *found.interval) == pytest.approx((without.value, *without.interval), abs=1e-4)
